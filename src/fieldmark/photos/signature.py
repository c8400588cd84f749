"""What is kept of each photo to tell copies, bursts and blanks: a thumbnail, and the camera and its clock."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.photos.decode import Picture

SIDE = 48
"""Of the thumbnail, in pixels."""
STOPPED_CLOCK = 10
"""More photos than this at one instant, under several labels, mean that the clock was never set."""
SMALL = 160
"""Below this many pixels a side, JPEG's blur and blocks show even in the thumbnail."""


@dataclass(frozen=True)
class Signature:
    thumbnail: Array
    taken: float
    camera: str
    size: tuple[int, int] = (SMALL, SMALL)
    """Of the whole original."""

    @classmethod
    def of(cls, picture: Picture) -> Signature:
        small = picture.image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return cls(np.asarray(small), picture.taken, picture.camera, picture.size)

    @property
    def blank(self) -> bool:
        """There is nothing to see in it."""
        return bool(np.abs(self.thumbnail.astype(np.int16) - self.thumbnail[0, 0]).max() <= 2)
