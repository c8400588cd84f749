"""The label that a burst's frames give together.

Pooling needs only what a row of answers holds, so a file that was resumed or corrected pools as a fresh one does.
"""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from fieldmark.photos.readers.checked import is_checked

FADE = 0.5
"""Each further frame for a class counts this much of the one before, since a burst's frames are near-copies."""


class Naming(NamedTuple):
    """What one row says."""

    label: Any
    confidence: float
    status: str
    """`checked` for a person's label, whatever the model had said."""
    frame: str = ""
    """The path of its photo. Namings with none are each of a frame of their own."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Naming:
        label, status, confidence = row.get("label"), str(row.get("status") or "").lower(), 0.0
        label = None if label == "" else label if isinstance(label, Hashable) else str(label)
        checked = is_checked(row.get("checked", status == "checked"), f"The row of {row.get('path')}")
        frame = str(row.get("path") or "")
        if checked and label is not None:
            return cls(label, 1.0, "checked", frame)
        if status == "checked":  # a person has since taken the mark back
            status = "unsure"
        with suppress(ValueError):
            confidence = float(str(row.get("confidence")).replace(",", "."))
        return cls(label, confidence, status, frame)


def pool(namings: Sequence[Naming]) -> list[Any]:
    """Each frame's label in the light of its burst; None for a frame with no guess.

    A class that any frame shows for sure stays in all the frames that chose it. The other frames get the class
    with the most support, to which any number of copies of one view add less than that view itself.
    """
    confidences: dict[Any, list[float]] = {}
    for naming in namings:
        if naming.label is not None:
            confidences.setdefault(naming.label, []).append(naming.confidence)
    checked, ok = ({naming.label for naming in namings if naming.status == status} for status in ("checked", "ok"))

    def support(label: Any) -> tuple:
        faded = sum(confidence * FADE**n for n, confidence in enumerate(sorted(confidences[label], reverse=True)))
        return label in checked, label in ok, faded, str(label)

    best, kept = max(confidences, key=support, default=None), {None, *checked, *ok}
    return [naming.label if naming.label in kept else best for naming in namings]
