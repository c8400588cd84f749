"""Why one class and not another: the margin between their scores, shared out exactly among the regions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.model.examples import Examples
from fieldmark.model.notebook import figure
from fieldmark.model.part_names import part_numbers, part_title
from fieldmark.photos.photo import Box, Photo
from fieldmark.run.extractor import Encoded

EXAMPLES = 3
"""For each part and class."""
SHOWN = 3
"""Parts that are printed. More outlines would hide the photo."""
LEAST_SHARE, LEAST_LEAD = 0.15, 1.5
"""A part stands out with this share of the evidence, if that is also this many times any other part's. The first
keeps small change out where the whole photo decides, and the second the best of a few equal parts."""


@dataclass(frozen=True)
class Example:
    """The same part in a training photo."""

    label: Any
    path: str | None
    box: Box | None
    row: int
    """Which training photo it is."""


@dataclass(frozen=True)
class Part:
    name: str
    box: Box | None
    """None for the whole photo."""
    contribution: float
    examples: list[Example]
    """The closest of each of the two classes, the answer's first."""
    region: int
    number: int | None
    """What its badge shows and `--part` takes, whatever its name or rank; None for the whole photo."""
    share: float
    """Its contribution over the sum of all contributions' sizes: from −1, all for the rival, to 1."""

    @property
    def title(self) -> str:
        return part_title(self.name, self.number)


def standing_out(parts: list[Part]) -> Part | None:
    """The part that can fairly be said to have decided, of parts in `share_out`'s order."""
    placed = [part for part in parts if part.box]
    if not placed:
        return None
    others = max((abs(part.share) for part in placed[1:]), default=0)
    return placed[0] if placed[0].share >= max(LEAST_SHARE, LEAST_LEAD * others) else None


def percent(share: float) -> str:
    """A probability that never reads as certain or impossible."""
    return "over 99%" if share > 0.995 else "under 1%" if share < 0.005 else f"{share:.0%}"


@dataclass(frozen=True)
class Explanation:
    label: Any
    rival: Any
    margin: float
    """The label's score less the rival's: the sum of the parts' contributions."""
    parts: list[Part]
    """The visible parts, those most for the label first; the whole photo comes last."""
    confidence: float
    status: str
    photo: Photo = field(repr=False)
    training: Examples = field(repr=False)
    rival_probability: float
    box: Box
    """What was looked at, in the upright photo's pixels: all of it, or its box."""
    evidence: Array = field(repr=False, compare=False)
    """Rows and columns of cells over `box` that add up to `margin`. Above 0 is for the label."""

    @property
    def deciding(self) -> Part | None:
        """The part that stands out, if any does."""
        return standing_out(self.parts)

    @property
    def peak(self) -> tuple[float, float]:
        """(x, y) of the cell most for the label, or the middle one of several, in the upright photo's pixels."""
        x, y, width, height = self.box
        rows, columns = self.evidence.shape
        ties = np.argwhere(np.isclose(self.evidence, self.evidence.max(), rtol=1e-6, atol=0))
        row, column = ties[np.square(ties - ties.mean(axis=0)).sum(axis=1).argmin()].tolist()
        return x + (column + 0.5) * width / columns, y + (row + 0.5) * height / rows

    @property
    def summary(self) -> str:
        """A sentence on what decided."""
        part = self.deciding
        if part:
            return f"One part stands out: {part.title}, with {part.share:.0%} of the evidence."
        whole = sum(part.share for part in self.parts if not part.box)
        if not any(part.box for part in self.parts):
            return "This method judges the photo as a whole, and has no parts."
        if whole >= 0.5:
            return f"No part stands out: the photo as a whole carries {whole:.0%} of the evidence."
        return "No part stands out: the evidence is spread over several."

    @property
    def headline(self) -> str:
        odds = f"confidence {percent(self.confidence)}; the rival, {self.rival}: {percent(self.rival_probability)}"
        return f"{self.label} ({self.status}), {odds}"

    def __repr__(self) -> str:
        shown = [part for part in self.parts if part.box][:SHOWN] + [part for part in self.parts if not part.box]
        return "\n".join([self.headline, self.summary, *(f"{part.share:+5.0%}  {part.title}" for part in shown)])

    def _repr_html_(self) -> str:
        outlines = {part.number: part.box for part in self.parts[:SHOWN] if part.box}
        return figure(self.photo, repr(self), outlines, self.evidence)

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {
                "name": part.name,
                "number": part.number,
                "box": part.box and list(part.box),
                "contribution": part.contribution,
                "share": part.share,
                "examples": [{"label": e.label, "path": e.path, "box": e.box and list(e.box)} for e in part.examples],
            }
            for part in self.parts
        ]
        names = ("label", "rival", "margin", "confidence", "rival_probability", "status", "summary")
        return {name: getattr(self, name) for name in names} | {
            "deciding": self.deciding and self.deciding.name,
            "parts": parts,
            "box": list(self.box),
            "evidence": self.evidence.tolist(),
        }


def in_pixels(box: Array, frame: Any) -> Box:
    """A region's box, given in shares of a frame, in the original's pixels."""
    x, y, width, height = map(int, frame)
    scaled = box.astype(float) * [width, height, width, height]
    left, top, right, bottom = (int(n) for n in (*np.floor(scaled[:2] + 1e-3), *np.ceil(scaled[2:] - 1e-3)))
    return x + left, y + top, right - left, bottom - top


def share_out(
    encoded: Encoded, differences: Array, names: list[str], examples: Examples, classes: dict[int, Any]
) -> list[Part]:
    """The parts for each region's term in the margin between two `classes`, given by number and name."""
    sketch, whole = examples.sketch(encoded.vectors[None])[0], encoded.regions.whole
    numbers, total = part_numbers(names), float(np.abs(differences).sum()) or 1.0

    def example(row: int, region: int, label: Any) -> Example:
        path = examples.path(row) or examples.names[row]
        box = None if region == whole else in_pixels(examples.boxes[row, region], examples.frames[row])
        return Example(label, str(path) if path else None, box, row)

    parts = []
    for region, name in enumerate(names):
        contribution = float(differences[region])
        if encoded.regions.weights[region] <= 0 and contribution == 0:
            continue
        box = None if region == whole else in_pixels(encoded.regions.boxes[region], encoded.frame.box)
        closest = [
            example(row, region, label)
            for number, label in classes.items()
            for row in examples.closest(sketch, region, number, EXAMPLES)
        ]
        parts.append(Part(name, box, contribution, closest, region, numbers[region], share=contribution / total))
    return sorted(parts, key=lambda part: (part.box is None, -part.contribution))
