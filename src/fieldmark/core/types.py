"""The plain types that pass between the stages.

Places are (x, y) from the top left, as shares of the picture's width and height.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CUE, MIRRORED_CUE = "cue", "mirrored_cue"
"""Channels that serve to locate regions, and are not encoded."""
WHOLE_PHOTO, WHOLE_BOX = "whole photo", (0.0, 0.0, 1.0, 1.0)
"""The name and box of the region that `Regions.whole` points to."""


@dataclass(frozen=True)
class LocalFeatures:
    """Descriptors at known places, whatever made them."""

    vectors: Array
    """Shape (n, dimensions)."""
    points: Array
    """Their centres, shape (n, 2)."""
    grid: tuple[int, int] | None = None
    """(rows, columns), when the points are a row-major grid."""
    summary: Array | None = None
    """A vector for the whole picture, when the descriptor has one."""
    salience: Array | None = None
    """How likely each point is to lie on the object, from 0 to 1, when the descriptor can tell."""
    weights: Array | None = None
    """How much each vector counts in a mean; None for equally."""
    patches: Array | None = None
    """Where a vector stands for several patches: every patch's box, shape (patches, 4)."""
    owners: Array | None = None
    """Each of those patches' row in `vectors`."""
    mirror: Callable[[], Array] | None = None
    """Gives the vectors of the same patches mirrored, when the descriptor can. Features with it cannot be stored."""


@dataclass(frozen=True)
class Regions:
    """Where each of a method's regions lies in one picture."""

    boxes: Array
    """(left, top, right, bottom), shape (regions, 4)."""
    weights: Array
    """How much each region counts; 0 when it is not visible."""
    members: Array | None = None
    """Each point's share in each region, shape (regions, n), for regions that are not plain boxes."""
    fitness: Array | None = None
    """How well each region matches its template, where any has one: above 0 is a match; NaN for no template."""
    whole: int | None = None
    """Which region is the whole photo, if any is."""
    mirrored: bool = False
    """Whether the object faces the other way, so that the features are to be mirrored before they are encoded."""

    @property
    def visible_boxes(self) -> Array:
        """The boxes, all 0 where a region is not visible."""
        return self.boxes * (self.weights[:, None] > 0)

    def shares(self, points: Array) -> Array:
        """Each point's share in each region: its `members`, or else whether its box holds the point."""
        return self.contain(points) if self.members is None else self.members

    def contain(self, points: Array) -> Array:
        """Whether each box holds each point, shape (regions, n). Right and bottom edges are inside."""
        left, top, right, bottom = (self.boxes[:, side, None] for side in range(4))
        rows = np.stack([points[:, 0], points[:, 1]])  # contiguous rows compare faster, and this can be traced
        x, y = rows[0], rows[1]
        return (x > left) & (x <= right) & (y > top) & (y <= bottom)


@dataclass(frozen=True)
class Description:
    """One picture on its way through the pipeline."""

    channels: dict[str, LocalFeatures]
    """In the order of their names, which is how encoders lay them end to end."""
    size: tuple[int, int]
    """The picture's (width, height) in pixels."""
    regions: Regions | None = None

    @property
    def evidence(self) -> dict[str, LocalFeatures]:
        """The channels to encode."""
        return {name: features for name, features in self.channels.items() if name not in (CUE, MIRRORED_CUE)}

    @property
    def main(self) -> LocalFeatures:
        """The channel that has the picture's summary, which is a backbone's deepest layer; or else the last."""
        channels = list(self.evidence.values())
        return next((features for features in channels if features.summary is not None), channels[-1])

    @property
    def extent(self) -> Array:
        """Width and height as shares of the longer side: multiplies places into comparable distances."""
        size = np.stack(self.size).astype(np.float32)
        return size / size.max()
