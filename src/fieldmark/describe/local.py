"""The lecture's local features: where patches are sampled, and what describes them."""

import json
from collections.abc import Sequence

import numpy as np
from PIL import Image

from fieldmark.core.arrays import grid_points
from fieldmark.core.stage import require, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.describe.patches import pixel_patches
from fieldmark.describe.resizing import ShrinkingDescriber, fitted
from fieldmark.describe.sift import dense_sift, find_keypoints, keypoint_sift

SAMPLINGS = ("grid", "staggered", "random", "keypoints")
KEYPOINT_REACH = 6
"""A keypoint's patch is this many times its size across, as SIFT's is."""


def grid_corners(shape: tuple[int, int], size: int, step: int) -> Array:
    """The (x, y) corners of patches on a grid that is centred in a picture of this width and height."""
    return grid_points(*(np.arange((side - size) % step // 2, side - size + 1, step) for side in shape)).astype(int)


@with_settings
class LocalPatches(ShrinkingDescriber):
    """One channel of SIFT descriptors or pixel patches.

    Parameters
    ----------
    descriptor : "sift" or "patches"
    sampling : "grid"; "staggered", which adds a patch in the middle of each of the grid's squares; "random"; or
        "keypoints" for those of the difference of Gaussians
    sizes : the patches' sides in pixels, multiples of 4; keypoints have their own
    step : the grid's spacing in pixels
    samples : how many random patches, or at most how many keypoints
    colour : describe the two opponent colour planes as well as grey
    root : RootSIFT
    longest_side : larger pictures are shrunk to this many pixels
    """

    descriptor: str = "sift"
    sampling: str = "grid"
    sizes: Sequence[int] = (16,)
    step: int = 8
    samples: int = 500
    colour: bool = False
    root: bool = True
    longest_side: int = 400

    def validate(self) -> None:
        require(self, "descriptor", self.descriptor in ("sift", "patches"), "sift or patches")
        require(self, "sampling", self.sampling in SAMPLINGS, f"one of {', '.join(SAMPLINGS)}")
        fits = 0 < len(self.sizes) == len(set(self.sizes) & set(range(8, 129, 4)))
        require(self, "sizes", fits, "distinct multiples of 4 from 8 to 128")
        require(self, "step", 1 <= self.step <= 128, "from 1 to 128")
        require(self, "samples", 1 <= self.samples <= 100_000, "from 1 to 100000")
        super().validate()

    def cache_key(self) -> str | None:
        return f"local 1 {json.dumps(self.get_params())}" if self.sampling == "keypoints" else None

    def _corners(self, shape: tuple[int, int], size: int) -> Array:
        room = np.array(shape) - size
        if room.min() < 0:
            return np.zeros((0, 2), int)
        if self.sampling == "random":  # the same places in every picture of one shape, so answers repeat
            count = -(-self.samples // len(self.sizes))
            return np.random.default_rng(size).integers(0, room + 1, (count, 2))
        corners = grid_corners(shape, size, self.step)
        if self.sampling == "staggered":
            between = corners + self.step // 2
            return np.vstack([corners, between[(between <= room).all(axis=1)]])
        return corners

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        picture = fitted(picture, self.longest_side)
        grey = np.asarray(picture.convert("L"))
        planes, grid = [grey], None
        if self.colour:
            red, green, blue = np.moveaxis(np.asarray(picture, np.float32), 2, 0)
            planes += [red - green, (red + green) / 2 - blue]
        if self.sampling == "keypoints":
            keypoints = find_keypoints(grey, self.samples)
            centres = np.reshape([k.pt for k in keypoints], (-1, 2)) + 0.5
            sizes = KEYPOINT_REACH * np.array([k.size for k in keypoints])
        else:
            corners = [self._corners(picture.size, size) for size in self.sizes]
            sizes = np.repeat(self.sizes, [len(each) for each in corners])
            centres = np.concatenate(corners) + sizes[:, None] / 2
            if self.sampling == "grid" and len(self.sizes) == 1 and len(centres):
                columns = np.count_nonzero(centres[:, 1] == centres[0, 1])
                grid = (len(centres) // int(columns), int(columns))

        if self.descriptor == "patches":
            vectors = pixel_patches(planes, centres, sizes)
        elif self.sampling == "keypoints":
            vectors = keypoint_sift(planes, keypoints, root=self.root)
        else:
            vectors = np.zeros((len(centres), 128 * len(planes)), np.float32)
            planes = planes if any(plane.any() for plane in planes[1:]) else planes[:1]
            blocks = np.split(vectors, np.cumsum([len(each) for each in corners])[:-1])
            for each, size, block in zip(corners, self.sizes, blocks, strict=True):
                dense_sift(planes, each, size, root=self.root, out=block)
        return {self.descriptor: LocalFeatures(vectors, (centres / picture.size).astype(np.float32), grid)}
