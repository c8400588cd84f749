"""Why one class and not another: the margin between their scores, shared out exactly among the regions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fieldmark.core.types import Array
from fieldmark.model.examples import Examples
from fieldmark.model.notebook import figure
from fieldmark.photos.photo import Box, Photo
from fieldmark.run.extractor import Encoded

EXAMPLES = 3
"""For each part and class."""
SHOWN = 3
"""Parts that are printed. More outlines would hide the photo."""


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

    def __repr__(self) -> str:
        lines = [f"{self.label} ({self.confidence:.0%}), {self.status}; ahead of {self.rival} by {self.margin:.3f}"]
        lines += [f"{n}. {part.name}: {part.contribution:+.3f}" for n, part in enumerate(self.parts[:SHOWN], 1)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return figure(self.photo, repr(self), [part.box for part in self.parts[:SHOWN] if part.box])

    def to_dict(self) -> dict[str, Any]:
        parts = [
            {
                "name": part.name,
                "box": part.box and list(part.box),
                "contribution": part.contribution,
                "examples": [{"label": e.label, "path": e.path, "box": e.box and list(e.box)} for e in part.examples],
            }
            for part in self.parts
        ]
        names = ("label", "rival", "margin", "confidence", "status")
        return {name: getattr(self, name) for name in names} | {"parts": parts}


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

    def example(row: int, region: int, label: Any) -> Example:
        path = examples.path(row) or examples.names[row]
        box = None if region == whole else in_pixels(examples.boxes[row, region], examples.frames[row])
        return Example(label, str(path) if path else None, box, row)

    parts = [
        Part(
            names[k],
            None if k == whole else in_pixels(encoded.regions.boxes[k], encoded.frame.box),
            float(differences[k]),
            [
                example(row, k, label)
                for c, label in classes.items()
                for row in examples.closest(sketch, k, c, EXAMPLES)
            ],
            k,
        )
        for k in range(len(names))
        if encoded.regions.weights[k] > 0 or differences[k] != 0
    ]
    return sorted(parts, key=lambda part: (part.box is None, -part.contribution))
