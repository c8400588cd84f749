"""Photos in which a person marked every object, and whether they are enough to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.core.wording import counted
from fieldmark.find.boxes import sides, sizes
from fieldmark.find.merging import MOST_OBJECTS
from fieldmark.find.scales import TINIEST

FEWEST_PHOTOS, FEWEST_OBJECTS = 2, 5
"""With fewer, nothing is left to learn from when a photo is held out."""


@dataclass(frozen=True)
class Marked:
    """A photo with all its objects marked. One with no marks shows what is not an object."""

    name: str
    """For messages."""
    open: Callable[[], Image.Image]
    """Gives the upright RGB picture at full size. It is called a few times, so that no picture need be kept."""
    size: tuple[int, int]
    """That picture's (width, height)."""
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))
    points: Array = field(default_factory=lambda: np.zeros((0, 2)))
    """(x, y) of the objects that have no box."""
    group: str | None = None
    """Photos of one group are held out together."""

    @property
    def count(self) -> int:
        return len(self.boxes) + len(self.points)


def check_marks(photos: Sequence[Marked]) -> None:
    """Raise an `InputError` that says what to mark, unless these will do."""
    for photo in photos:
        _check_photo(photo)
    objects, with_objects = sum(photo.count for photo in photos), sum(photo.count > 0 for photo in photos)
    if objects < FEWEST_OBJECTS or with_objects < FEWEST_PHOTOS:
        raise InputError(
            f"There is too little to learn to find from: {counted(objects, 'marked object')} in "
            f"{counted(with_objects, 'photo')}. Mark every object in at least {FEWEST_PHOTOS} photos, and at least "
            f"{FEWEST_OBJECTS} in all; 10 photos with 100 objects are a good start."
        )
    boxes = np.concatenate([photo.boxes for photo in photos])
    if len(boxes) and np.median(sizes(boxes)) < TINIEST:
        raise InputError(
            f"The boxes are too small to learn from: the usual one is {np.median(sizes(boxes)):.2g} pixels across, and "
            f"{TINIEST} are needed. Draw each box around the whole object, in pixels, or mark closer or larger photos."
        )


def _check_photo(photo: Marked) -> None:
    if photo.count > MOST_OBJECTS:
        raise InputError(
            f"{photo.name} has {photo.count:,} marks, and the limit is {MOST_OBJECTS:,} a photo; cut it into pieces."
        )
    inside = photo.boxes.clip(0, photo.size * 2)
    bad_boxes = photo.boxes[~(np.isfinite(photo.boxes).all(axis=1) & (sides(inside) > 0).all(axis=1))]
    bad_points = photo.points[~((photo.points >= 0) & (photo.points <= photo.size)).all(axis=1)]
    for bad in (bad_boxes, bad_points):
        if len(bad):
            raise InputError(
                f"The mark at {bad[0, 0]:g},{bad[0, 1]:g} in {photo.name} covers none of its "
                f"{photo.size[0]}x{photo.size[1]} pixels; mark that object again."
            )


def fold_groups(photos: Sequence[Marked], most: int) -> tuple[Array, Array]:
    """Each photo's group and its fold. Every fold has objects, and about as many as the others.

    Where all the objects are in one group, each photo is its own, since something must be held out.
    """
    names = [f"photo {row}" if photo.group is None else f"group {photo.group}" for row, photo in enumerate(photos)]
    groups = np.unique(names, return_inverse=True)[1]
    counts = np.array([photo.count for photo in photos])
    if len(np.unique(groups[counts > 0])) < FEWEST_PHOTOS:
        groups = np.arange(len(photos))
    loads = np.bincount(groups, np.sqrt(counts))  # as views are dealt
    totals = np.zeros(min(most, int(np.count_nonzero(loads))))
    folds = np.zeros(len(loads), int)
    for group in np.argsort(-loads, kind="stable"):
        folds[group] = totals.argmin()
        totals[folds[group]] += max(loads[group], 1)
    return groups, folds[groups]
