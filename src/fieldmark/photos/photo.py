"""A photo to work on, and a list of them with what was left out."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError

Box = tuple[int, int, int, int]
"""(x, y, width, height) in the upright original's pixels."""
MAX_PHOTOS = 250_000
"""For training, whose vectors then take 10 GB."""
NO_ANIMAL = "the detector found no animal in it"


@dataclass(frozen=True, slots=True)
class Photo:
    """A picture, or a box in one."""

    source: Any
    """A path, a file's bytes, a PIL image or an array."""
    box: tuple[float, float, float, float] | None = None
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

    @property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | os.PathLike) else None

    @property
    def name(self) -> str:
        return str(self.path or "A picture in memory")

    @property
    def company(self) -> str:
        """The `others` as a message."""
        found = " and ".join(f"a {other}" for other in self.others)
        return found and f"the detector found {found}{'' if self.empty else ' too'}"

    def pixel_box(self, size: tuple[int, int]) -> Box:
        """The box in whole pixels, clipped to a picture of this size."""
        if self.box is None:
            return 0, 0, *size
        x, y, width, height = (v * (side if self.relative else 1) for v, side in zip(self.box, size * 2, strict=True))
        if not (math.isfinite(x + y + width + height) and width > 0 and height > 0):
            raise PhotoError(f"its box {self.box} has no area")
        left, top = max(round(x), 0), max(round(y), 0)
        right = min(max(round(x + width), round(x) + 1), size[0])
        bottom = min(max(round(y + height), round(y) + 1), size[1])
        if right <= left or bottom <= top:
            raise PhotoError(f"its box {self.box} lies outside its {size[0]}x{size[1]} pixels")
        return left, top, right - left, bottom - top


def as_photo(item: object) -> Photo:
    return item if isinstance(item, Photo) else Photo(item)


def as_photos(items: Iterable[Any]) -> list[Photo]:
    one_array = isinstance(items, np.ndarray) and items.dtype.kind in "uif" and items.ndim == 3 and items.shape[2] <= 4
    if one_array or isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError("Give a list of photos, even if there is only one.")
    return [as_photo(item) for item in items]


@dataclass
class Listing:
    photos: list[Photo] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was passed over, for the user to read."""


def some(names: list[Any], most: int = 5) -> str:
    """The first few names, for a one-line message."""
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def too_many(subject: str, most: int) -> InputError:
    return InputError(f"{subject} more than the limit of {most:,} photos for training; use fewer a class.")
