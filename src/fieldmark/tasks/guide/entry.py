"""What the guide says of one pair of classes."""

from dataclasses import dataclass, field
from typing import Any

from fieldmark.core.types import Array
from fieldmark.model.part_names import part_title
from fieldmark.photos.photo import Box, Photo

MARKS = 3
"""The most for a pair, which fill a printed page."""
FEWEST = 6
"""Independent photos of each class. With fewer, even a part that is always right may be so by chance."""


@dataclass(frozen=True)
class Sighting:
    """A part in one labelled photo."""

    photo: Photo
    name: str | None
    """Its path below the training folder."""
    shares: Array = field(compare=False)
    """The part's (left, top, right, bottom) in shares of the photo, or of the photo's own box."""
    box: Box
    """The same in the upright photo's pixels."""
    mirrored: bool = False
    """Whether it faces the other way than the rest, and so is best shown in mirror image."""


@dataclass(frozen=True)
class Mark:
    """One thing to look at: a part, the whole photo, the banner or the backdrop."""

    name: str
    right: int
    photos: int
    """It alone names `right` of these rightly, each held out."""
    rows: tuple[list[Sighting], list[Sighting]] = field(repr=False)
    """Typical photos of the two classes."""
    number: int | None = None
    """A part's, as in its explanations."""

    @property
    def accuracy(self) -> float | None:
        return self.right / self.photos if self.photos else None

    @property
    def title(self) -> str:
        return part_title(self.name, self.number)

    @property
    def record(self) -> str:
        return f"{self.right} of {self.photos} held-out photos"

    def to_dict(self, classes: tuple[Any, Any]) -> dict[str, Any]:
        examples = [
            {"label": label, "path": each.name, "box": list(each.box), "mirrored": each.mirrored}
            for label, row in zip(classes, self.rows, strict=True)
            for each in row
        ]
        facts = {name: getattr(self, name) for name in ("name", "number", "accuracy", "right", "photos")}
        return facts | {"examples": examples}


@dataclass(frozen=True, eq=False)
class Entry:
    classes: tuple[Any, Any]
    verdict: str
    """What separates them: `parts`, `whole`, `banner`, `backdrop` or `nothing`; or `too few` photos to tell."""
    whole: Mark
    parts: list[Mark] = field(default_factory=list)
    """Those that separate them, the best first."""
    banner: Mark | None = None
    backdrop: Mark | None = None
    """Each only if it separates them. The parts are then judged with the banner cut off."""

    @property
    def summary(self) -> str:
        if self.verdict == "banner" and self.banner:
            return (
                f"What separates them is a strip along the edge, such as a camera's banner: it alone is right for "
                f"{self.banner.record}. With it cut off, nothing does. "
                "Add photos of both classes from the same cameras."
            )
        if self.verdict == "backdrop" and self.backdrop:
            return (
                f"The backdrop separates them as well as any part: the colours at the photos' edges are right for "
                f"{self.backdrop.record}. {'The parts below may only reflect it. ' * bool(self.parts)}"
                "Add photos of both classes from the same places."
            )
        if self.parts:
            return f"Look at {self.parts[0].title}: it alone is right for {self.parts[0].record}."
        if self.verdict == "whole":
            return f"No single part separates them, but the whole photo is right for {self.whole.record}."
        if self.verdict == "too few":
            return f"There are too few photos to tell what separates them; it takes {FEWEST} independent ones of each."
        return (
            f"Nothing was found that separates them: no part is reliably right, and the whole photo is right for "
            f"{self.whole.record}. They may be one class, or differ in something that takes more or closer photos."
        )

    @property
    def warnings(self) -> list[str]:
        """Of a banner or backdrop that separates them beside what `summary` names."""
        return [
            f"The {mark.name} alone is right for {mark.record} too, so the model may lean on it. "
            f"Add photos of both classes from the same {source}."
            for mark, source in ((self.banner, "cameras"), (self.backdrop, "places"))
            if mark and mark.name != self.verdict
        ]

    @property
    def marks(self) -> list[Mark]:
        """What to show: the banner or backdrop if that is the verdict, and the parts; or else whole photos."""
        cause = {"banner": self.banner, "backdrop": self.backdrop}.get(self.verdict)
        return [*filter(None, [cause]), *self.parts][:MARKS] or [self.whole]

    def to_dict(self) -> dict[str, Any]:
        others = {"whole": self.whole, "banner": self.banner, "backdrop": self.backdrop}
        return {
            "classes": list(self.classes),
            "verdict": self.verdict,
            "summary": self.summary,
            "warnings": self.warnings,
            "parts": [part.to_dict(self.classes) for part in self.parts],
        } | {name: mark and mark.to_dict(self.classes) for name, mark in others.items()}

    @property
    def lines(self) -> list[str]:
        also = [f"Also {part.title}: {part.record}." for part in self.marks[1:]]
        return [
            f"{self.classes[0]} or {self.classes[1]}?",
            *(f"    {each}" for each in [self.summary, *also, *self.warnings]),
        ]

    def __repr__(self) -> str:
        return "\n".join(self.lines)
