"""The data sets of the accuracy benchmarks. Set FIELDMARK_DOGS to Stanford Dogs' train and test folders."""

import os
from functools import cache
from itertools import groupby, islice

import numpy as np
from common import DATA

from fieldmark import Photo, read_labelled

NAMES = ("birds200", "leaves", "birds-uncropped", "dogs", "cars", "plankton", "seedlings")


def labels(photos: list[Photo]) -> np.ndarray:
    return np.array([photo.label for photo in photos])


def first(photos: list[Photo], count: int) -> list[Photo]:
    """The first photos of each class, as listed."""
    return [photo for _, same in groupby(photos, lambda photo: photo.label) for photo in islice(same, count)]


def at_most(photos: list[Photo], count: int) -> list[Photo]:
    """Evenly spaced, so that every class keeps its share."""
    return [photos[i] for i in np.linspace(0, len(photos) - 1, min(count, len(photos))).astype(int)]


def split(name: str) -> tuple[list[Photo], list[Photo]]:
    """Training and test photos, with no boxes. Dogs has 15 a class on both sides."""
    if name == "dogs":
        train, test = (first(read_labelled(os.environ["FIELDMARK_DOGS"], part), 15) for part in ("train", "test"))
    else:
        train, test = (read_labelled(DATA / name, part, boxes=False) for part in ("train", "test"))
    return train, test


@cache
def at_fifteen(name: str) -> tuple[list[Photo], list[Photo]]:
    """15 training photos a class, and up to 1,500 test photos; on birds200, all."""
    train, test = split(name)
    return first(train, 15), test if name == "birds200" else at_most(test, 1500)
