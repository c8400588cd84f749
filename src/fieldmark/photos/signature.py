"""What is kept of each photo to tell copies, bursts and blanks: a thumbnail, and the camera and its clock."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from fieldmark.core.types import Array
from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import Picture

SIDE = 48
"""Of the thumbnail, in pixels."""
SMALL = 160
"""Below this many pixels a side, JPEG's blur and blocks show even in the thumbnail."""


@dataclass(frozen=True)
class Signature:
    thumbnail: Array
    shot: Shot
    camera: str
    """The make and model."""
    size: tuple[int, int] = (SMALL, SMALL)
    """Of the whole original."""

    @classmethod
    def of(cls, picture: Picture) -> Signature:
        small = picture.image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        return cls(np.asarray(small), Shot.of(picture.exif), picture.exif.camera, picture.size)

    @property
    def blank(self) -> bool:
        """There is nothing to see in it."""
        return bool(np.abs(self.thumbnail.astype(np.int16) - self.thumbnail[0, 0]).max() <= 2)
