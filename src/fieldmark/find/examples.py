"""From marked photos to the examples that heads learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import centres, sizes
from fieldmark.find.descent import Example
from fieldmark.find.features import learn_axes
from fieldmark.find.finder import Finder, Spread
from fieldmark.find.marks import Marked
from fieldmark.find.points import boxes_at_points, excess_contrasts
from fieldmark.find.scales import LARGEST
from fieldmark.find.targets import targets
from fieldmark.find.views import View, random_view

AXES_VIEWS = 32
"""The views that the features' axes are learned from: some thousands of tokens."""
ZOOMED_OUT, STILL_FOUND = 0.8, 0.5
"""As shares of a small object's size at the finest scale: how small views make one, and down to where one is found."""


def with_boxes(photos: Sequence[Marked], rng: np.random.Generator) -> list[Marked]:
    """The photos with a box in place of each point, and every box cut to its picture."""
    boxed = [replace(photo, boxes=photo.boxes.astype(float)) for photo in photos]
    rows = [row for row, photo in enumerate(photos) if len(photo.points)]
    if rows:
        contrasts = [excess_contrasts(photos[row].open(), photos[row].points, rng) for row in rows]
        for row, boxes in zip(rows, boxes_at_points([photos[row].points for row in rows], contrasts), strict=True):
            boxed[row] = replace(photos[row], boxes=np.concatenate([photos[row].boxes, boxes]), points=np.zeros((0, 2)))
    return [replace(photo, boxes=photo.boxes.clip(0, photo.size * 2)) for photo in boxed]


def view_owners(photos: Sequence[Marked], folds: Array, count: int) -> Array:
    """Each view's photo, in rising order; every fold has one. A photo with more objects gets more views, but not in
    proportion, since it shows one scene."""
    shares = np.cumsum(np.sqrt([max(photo.count, 1) for photo in photos]))
    owners = np.searchsorted(shares, (np.arange(count) + 0.5) / count * shares[-1])
    return np.sort(np.concatenate([owners, np.unique(folds, return_index=True)[1]]))


def make_examples(
    finder: Finder, photos: Sequence[Marked], owners: Array, small: float, rng: np.random.Generator, spread: Spread
) -> list[Example]:
    """One for each of `owners`. It sets the finder's axes too. `small` is a small object's finest zoomed size."""

    def views_of(job: tuple[int, np.random.Generator]) -> list[View]:
        row, photo_rng = job
        picture, boxes = photos[row].open(), photos[row].boxes
        count = np.count_nonzero(owners == row)
        return [random_view(picture, boxes, finder.scales_, ZOOMED_OUT * small, photo_rng) for _ in range(count)]

    def example(view: View) -> Example:
        grid, size, middles = view.border.shape, sizes(view.boxes), centres(view.boxes)
        in_view = ((middles >= 0) & (middles <= view.pixels.shape[1::-1])).all(axis=1)
        sought = view.boxes[in_view & (size >= STILL_FOUND * small) & (size <= LARGEST)]
        described = finder.features(view.pixels, view.border).astype(np.float16)
        return Example(described, targets(view.boxes, grid, STILL_FOUND * small), grid, sought)

    rows = np.unique(owners).tolist()
    views = [view for some in spread(views_of, list(zip(rows, rng.spawn(len(rows)), strict=True))) for view in some]
    sample = [view.pixels for view in views[:: max(len(views) // AXES_VIEWS, 1)]]
    layers: Iterator[Sequence[Array]] = zip(*spread(finder.tokens, sample), strict=True)
    finder.means_, finder.axes_ = map(
        np.stack, zip(*(learn_axes(np.concatenate(each)) for each in layers), strict=True)
    )
    return list(spread(example, views))
