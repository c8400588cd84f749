"""A photo to work on, and a list of them with what was left out."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError

Box = tuple[int, int, int, int]
"""(x, y, width, height) in the upright original's pixels."""
Rectangle = tuple[float, float, float, float]
"""(x, y, width, height) in any unit."""
SIDEWAYS, MIRRORED = (5, 6, 7, 8), (2, 4, 5, 7)
"""The EXIF orientations that swap width and height, and those that mirror."""
IN_MEMORY = "A picture in memory"
NO_ANIMAL = "the detector found no animal in it"


@dataclass(frozen=True, slots=True)
class Photo:
    """A picture, or a box in one."""

    source: Any
    """A path, a file's bytes, a PIL image or an array."""
    box: Rectangle | None = None
    """(x, y, width, height) in the upright picture."""
    relative: bool = False
    """The box is in shares of the picture's sides, not in pixels."""
    label: str | None = None
    group: str | None = None
    """Photos of one group stay in one fold."""
    problem: str | None = None
    """Why it is already known to be unusable."""
    empty: bool = False
    """A detector found no animal in it."""
    others: tuple[str, ...] = ()
    """What else the detector found in the frame: "person", "vehicle" or both."""
    drawn_on: tuple[float, float] | None = None
    """The size of the picture on which a box in pixels was drawn, if the file may since have been resized."""
    unmirrored: bool = False
    """The box is from a tool that ignores the EXIF orientations that mirror, as MegaDetector does."""
    sequence: str | None = None
    """The burst that its source puts it in."""
    taken: float | None = None
    """The time that its source gives, in seconds on the camera's clock. It overrides the EXIF."""
    columns: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    """The source's own columns, such as the site. All photos of a table share one tuple of names."""
    utc_offset: float | None = None
    """Seconds by which `taken` is ahead of UTC, if its source says."""

    @property
    def details(self) -> dict[str, str]:
        return dict(zip(self.columns, self.cells, strict=True))

    @property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | os.PathLike) else None

    @property
    def name(self) -> str:
        return str(self.path or IN_MEMORY)

    @property
    def company(self) -> str:
        """The `others` as a message."""
        found = " and ".join(f"a {other}" for other in self.others)
        return found and f"the detector found {found}{'' if self.empty else ' too'}"

    def pixel_box(self, size: tuple[int, int], orientation: int = 1) -> Box:
        """The box in whole pixels, clipped to an upright picture of this size, whose file has this orientation."""
        if self.box is None:
            return 0, 0, *size
        x, y, width, height = self._upright_box(self.box, size, orientation)
        if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
            raise PhotoError(f"its box {self.box} has no area")
        left, top = max(round(x), 0), max(round(y), 0)
        right = min(max(round(x + width), round(x) + 1), size[0])
        bottom = min(max(round(y + height), round(y) + 1), size[1])
        if right <= left or bottom <= top:
            raise PhotoError(f"its box {self.box} lies outside its {size[0]}x{size[1]} pixels")
        return left, top, right - left, bottom - top

    def _upright_box(self, box: Rectangle, size: tuple[int, int], orientation: int) -> Rectangle:
        canvas = (1, 1) if self.relative else self.drawn_on or size
        if (canvas[0] - canvas[1]) * (size[0] - size[1]) < 0:  # one stands and the other lies
            if orientation not in SIDEWAYS:
                raise PhotoError(
                    f"its box was drawn on {canvas[0]:g}x{canvas[1]:g} pixels, and it has since been turned or "
                    f"cropped to {size[0]}x{size[1]}"
                )
        elif not (self.unmirrored and orientation in MIRRORED):
            return scaled(box, size[0] / canvas[0], size[1] / canvas[1])
        return scaled(turned(scaled(box, 1 / canvas[0], 1 / canvas[1]), orientation), *size)


def is_point(photo: Photo) -> bool:
    """Whether it marks an object by a box of no size, which only finding can use."""
    return photo.box is not None and photo.box[2] == photo.box[3] == 0


def scaled(box: Rectangle, across: float, down: float) -> Rectangle:
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def turned(box: Rectangle, orientation: int) -> Rectangle:
    """A box in shares of a file's stored pixels, as it lies once this EXIF orientation has been applied."""
    x, y, width, height = (box[1], box[0], box[3], box[2]) if orientation in SIDEWAYS else box
    x = 1 - x - width if orientation in (2, 3, 6, 7) else x
    y = 1 - y - height if orientation in (3, 4, 7, 8) else y
    return x, y, width, height


def typed_box(text: str) -> Rectangle:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InputError(f"A box is four numbers, X,Y,WIDTH,HEIGHT, not {text!r}.") from None
    return x, y, width, height


def as_photo(item: object) -> Photo:
    return item if isinstance(item, Photo) else Photo(item)


def as_photos(items: Iterable[Any]) -> list[Photo]:
    one_array = isinstance(items, np.ndarray) and items.dtype.kind in "uif" and items.ndim == 3 and items.shape[2] <= 4
    if one_array or isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError("Give a list of photos, even if there is only one.")
    return [as_photo(item) for item in items]
