"""The data sets of the accuracy benchmarks. FIELDMARK_DATA holds a folder for each."""

import os
from functools import cache
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from fieldmark import Photo, read_labelled

DATA = Path(os.environ.get("FIELDMARK_DATA", "data")).resolve()
NAMES = ("birds200", "leaves", "birds-uncropped", "dogs", "cars", "plankton", "seedlings")


def labels(photos: list[Photo]) -> np.ndarray:
    return np.array([photo.label for photo in photos])


def first(photos: list[Photo], count: int) -> list[Photo]:
    """The first photos of each class, as listed."""
    return [photo for _, same in groupby(photos, lambda photo: photo.label) for photo in islice(same, count)]


def at_most(photos: list[Photo], count: int) -> list[Photo]:
    """Evenly spaced, so that every class keeps its share."""
    return [photos[i] for i in np.linspace(0, len(photos) - 1, min(count, len(photos))).astype(int)]


def of_classes(photos: list[Photo], which: slice) -> list[Photo]:
    """Those of some of the classes, in the order of their names."""
    kept = set(np.unique(labels(photos))[which].tolist())
    return [photo for photo in photos if photo.label in kept]


def whole_split(name: str) -> tuple[list[Photo], list[Photo]]:
    return read_labelled(DATA / name, "train", boxes=False), read_labelled(DATA / name, "test", boxes=False)


def split(name: str) -> tuple[list[Photo], list[Photo]]:
    """Training and test photos, with no boxes. Dogs has 15 a class on both sides."""
    train, test = whole_split(name)
    return (first(train, 15), first(test, 15)) if name == "dogs" else (train, test)


@cache
def at_fifteen(name: str) -> tuple[list[Photo], list[Photo]]:
    """15 training photos a class, and up to 1,500 test photos; on birds200, all."""
    train, test = split(name)
    return first(train, 15), test if name == "birds200" else at_most(test, 1500)


def look_alikes(name: str, count: int = 30, test_photos: int = 200) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `at_fifteen`'s training and test photos, for a run of classes that are neighbours by name."""
    train, test = map(labels, at_fifteen(name))
    classes = np.unique(train)[max(len(set(train)) - count, 0) // 2 :][:count]
    tested = np.flatnonzero(np.isin(test, classes))
    return np.flatnonzero(np.isin(train, classes)), tested[:: -(-len(tested) // test_photos)]
