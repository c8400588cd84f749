"""The label that a burst's frames give together.

Pooling needs only what a row of answers holds, so a file that was resumed or corrected pools as a fresh one does.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from heapq import nlargest
from typing import Any, NamedTuple

from fieldmark.photos.photo import IN_MEMORY
from fieldmark.record.checked import is_checked

FADE = 0.5
"""Each further frame for a class counts this much of the one before, since a burst's frames are near-copies."""
DEPTH = 30
"""Frames for a class beyond this many would add less than a billionth."""

type _Frame = dict[Any, list[Naming]]
"""A frame's namings under each label, the strongest first."""


class Naming(NamedTuple):
    """What one row says."""

    label: Any
    confidence: float
    status: str
    """`checked` for a person's label, whatever the model had said."""
    frame: str = ""
    """The path of its photo, or the hash of one in memory. Namings with none are each of a frame of their own."""

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Naming:
        label, status, confidence = row.get("label"), str(row.get("status") or "").lower(), 0.0
        label = None if label == "" else label if isinstance(label, Hashable) else str(label)
        checked = is_checked(row.get("checked", status == "checked"), f"The row of {row.get('path')}")
        frame = str(row.get("path") or "")
        if frame == IN_MEMORY:
            frame = str(row.get("file_hash") or "")
        if checked and label is not None:
            return cls(label, 1.0, "checked", frame)
        if status == "checked":  # a person has since taken the mark back
            status = "unsure"
        with suppress(ValueError):
            confidence = float(str(row.get("confidence")).replace(",", "."))
        return cls(label, confidence, status, frame)


def pool(namings: Sequence[Naming]) -> list[Any]:
    """Each object's label in the light of its burst; None for a row with no guess.

    A class that any frame shows for sure stays wherever it was chosen. Any other object gets the class with the most
    support from its own sightings, to which any number of copies of one view add less than that view itself.
    """
    sure = {naming.label for naming in namings if naming.status in ("checked", "ok")}
    if len(namings) == 1 or all(naming.label in sure for naming in namings):  # most bursts, so it saves time
        return [naming.label for naming in namings]
    frames: dict[str | int, _Frame] = {}
    for number, naming in enumerate(namings):
        if naming.label is not None:
            frames.setdefault(naming.frame or number, {}).setdefault(naming.label, []).append(naming)
    for frame in frames.values():
        for same in frame.values():
            same.sort(key=_strength, reverse=True)
    contents = {key: frozenset((label, len(same)) for label, same in frame.items()) for key, frame in frames.items()}

    @cache  # frames that hold as many of each class share the work
    def contest(content: frozenset, label: Any) -> tuple[list[Naming], tuple, Any]:
        """An object's sightings under its own label, and the support and name of the strongest other label."""
        sightings = _sightings(label, dict(content), frames.values())
        own = sightings.pop(label)
        supports = {rival: _support(seen) for rival, seen in sightings.items()}
        rival = max(supports, key=supports.__getitem__, default=None)
        return nlargest(DEPTH, own, key=_strength), supports.get(rival, ()), rival

    def pooled(number: int, naming: Naming) -> Any:
        if naming.label is None or naming.label in sure:
            return naming.label
        key = naming.frame or number
        shared, rival_support, rival = contest(contents[key], naming.label)
        stand_in = frames[key][naming.label][-1]  # what the shared sightings hold for this object's own frame
        own = [naming, *shared]
        if stand_in in shared:
            own.remove(stand_in)
        return rival if rival_support > _support(own) else naming.label

    return [pooled(number, naming) for number, naming in enumerate(namings)]


def _sightings(label: Any, counts: dict[Any, int], frames: Iterable[_Frame]) -> dict[Any, list[Naming]]:
    """The namings that may be of one object with this label, in a frame that holds `counts` of each class.

    In every frame, the strongest namings are set aside for the object's neighbours, one for each. If one with the
    object's label is left, that is the object; otherwise it may be the strongest that is left of any class.
    """
    found: dict[Any, list[Naming]] = {label: []}
    for frame in frames:
        if len(frame.get(label, ())) >= counts[label]:
            found[label].append(frame[label][counts[label] - 1])
            continue
        for rival, same in frame.items():
            neighbours = counts.get(rival, 0)
            if len(same) > neighbours:
                found.setdefault(rival, []).append(same[neighbours])
    return found


def _strength(naming: Naming) -> tuple[bool, bool, float]:
    return naming.status == "checked", naming.status == "ok", naming.confidence


def _support(sightings: list[Naming]) -> tuple:
    """Of namings with one label. The label itself settles a tie, so that their order does not matter."""
    statuses = {naming.status for naming in sightings}
    confidences = nlargest(DEPTH, (naming.confidence for naming in sightings))
    faded = sum(confidence * FADE**n for n, confidence in enumerate(confidences))
    return "checked" in statuses, "ok" in statuses, faded, str(sightings[0].label)
