"""Rectangles of any size and place, the same in every photo: the candidates of Yao's forest."""

import numpy as np

from fieldmark.core.stage import Locator, require, with_settings
from fieldmark.core.types import WHOLE_BOX, WHOLE_PHOTO, Description, Regions


@with_settings
class RandomRegions(Locator):
    """The whole photo, then rectangles whose sides span from a quarter to nearly all of it.

    Parameters
    ----------
    rectangles : how many regions in all
    seed : for their sizes and places
    """

    rectangles: int = 48
    seed: int = 0

    def validate(self) -> None:
        require(self, "rectangles", 1 <= self.rectangles <= 500, "from 1 to 500")

    def names(self) -> list[str]:
        return [WHOLE_PHOTO] + [f"region {k}" for k in range(1, self.rectangles)]

    def regions(self, description: Description) -> Regions:
        rng = np.random.default_rng(self.seed)
        sides = rng.uniform(0.25, 0.9, (self.rectangles - 1, 2))
        corners = (1 - sides) * rng.beta(2, 2, sides.shape)
        boxes = np.vstack([WHOLE_BOX, np.hstack([corners, corners + sides])]).astype(np.float32)
        return Regions(boxes, np.ones(len(boxes), np.float32), whole=0)
