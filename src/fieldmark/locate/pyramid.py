"""The spatial pyramid: the same grids on every photo."""

from collections.abc import Sequence

import numpy as np

from fieldmark.core.arrays import grid_points
from fieldmark.core.stage import Locator, require, with_settings
from fieldmark.core.types import WHOLE_PHOTO, Description, Regions


@with_settings
class Pyramid(Locator):
    """An n×n grid for each n in `levels`, coarse to fine and row by row.

    Parameters
    ----------
    levels : cells along a side at each level
    weighting : "area" weighs a level by n⁻² (Bo), "lazebnik" by its matches' fineness, "equal" not at all
    """

    levels: Sequence[int] = (1, 2, 4)
    weighting: str = "equal"

    def validate(self) -> None:
        rising = len(self.levels) > 0 and list(self.levels) == sorted(set(self.levels) & set(range(1, 17)))
        require(self, "levels", rising, "rising whole numbers from 1 to 16")
        require(self, "weighting", self.weighting in ("area", "lazebnik", "equal"), "area, lazebnik or equal")

    def names(self) -> list[str]:
        return [
            WHOLE_PHOTO if n == 1 else f"{n}x{n} row {cell // n + 1} column {cell % n + 1}"
            for n in self.levels
            for cell in range(n * n)
        ]

    def regions(self, description: Description) -> Regions:
        n = np.array(self.levels, float)
        if self.weighting == "area":
            weights = n**-2 / (n**-2).sum()
        elif self.weighting == "lazebnik":
            weights = np.diff(n, prepend=0) / n[-1]
        else:
            weights = np.ones(len(n))
        edges = [np.arange(side + 1) / side for side in self.levels]
        boxes = [np.hstack([grid_points(e[:-1], e[:-1]), grid_points(e[1:], e[1:])]) for e in edges]
        weights = np.repeat(weights, np.square(self.levels)).astype(np.float32)
        return Regions(np.concatenate(boxes), weights, whole=0 if self.levels[0] == 1 else None)
