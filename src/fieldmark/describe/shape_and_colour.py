"""Shape and colour as separate cues at the same patches, for the systems that learn how to combine them."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import LocalFeatures
from fieldmark.describe.colour import colour_planes
from fieldmark.describe.local import LocalPatches
from fieldmark.describe.resizing import ShrinkingDescriber, fitted

CUES = ("colour", "colour_sift", "sift")


@with_settings
class ShapeAndColour(ShrinkingDescriber):
    """A channel for each of `cues`, on a dense grid.

    Parameters
    ----------
    cues : any of "sift", "colour_sift", and "colour" for the mean Lab at a patch's middle
    sizes, step, longest_side : as for `LocalPatches`
    """

    cues: Sequence[str] = CUES
    sizes: Sequence[int] = (16, 24)
    step: int = 4
    longest_side: int = 256

    def _patches(self, colour: bool) -> LocalPatches:
        return LocalPatches(sizes=self.sizes, step=self.step, colour=colour, longest_side=self.longest_side)

    def validate(self) -> None:
        require(self, "cues", 0 < len(self.cues) == len(set(self.cues) & set(CUES)), f"some of {CUES}")
        self._patches(False).validate()

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        picture = fitted(picture, self.longest_side)
        found = self._patches(False).channels(picture)
        if "colour_sift" in self.cues:
            found["colour_sift"] = self._patches(True).channels(picture)["sift"]
        points = found["sift"].points
        x, y = (points * picture.size).astype(int).T
        found["colour"] = LocalFeatures(cv2.blur(colour_planes(np.asarray(picture)), (5, 5))[y, x], points)
        return {cue: found[cue] for cue in sorted(self.cues)}
