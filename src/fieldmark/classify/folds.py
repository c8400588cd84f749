"""Folds that keep each group of photos together and spread each class evenly."""

import numpy as np

from fieldmark.classify.base import Split
from fieldmark.types import Array


def independent(y: Array, groups: Array) -> Array:
    """How many groups each class has photos in."""
    return np.bincount(np.unique(np.column_stack([y, groups]), axis=0)[:, 0], minlength=y.max() + 1)


def make_folds(y: Array, groups: Array, count: int, rng: np.random.Generator) -> list[Split]:
    """Up to `count` splits. A photo is scored only where its class, and another, is left to train on."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    movable = independent(y, groups)[y] > 1
    load, total, fold = np.zeros((count, y.max() + 1)), np.zeros(count), np.full(len(y), -1)
    for group in np.lexsort((rng.random(len(sizes)), -sizes)):
        rows = members[group]
        if movable[rows].any():
            fold[rows] = best = np.argmin(load[:, y[rows]].sum(axis=1) + total / (len(y) + 1))
            np.add.at(load[best], y[rows], 1)
            total[best] += len(rows)
    splits = []
    for k in range(count):
        train, held = np.flatnonzero(fold != k), np.flatnonzero(fold == k)
        test = held[np.isin(y[held], y[train])]
        if len(test) and len(np.unique(y[train])) > 1:
            splits.append((train, test))
    return splits


def withhold_classes(folds: list[Split], y: Array, rng: np.random.Generator) -> list[Split]:
    """Up to three folds again, each trained without another quarter of the classes, whose photos are all scored."""
    classes = rng.permutation(y.max() + 1)
    splits = []
    for (train, test), start in zip(folds[:3], range(3), strict=False):
        withheld = np.isin(y, classes[start::4])
        if len(np.unique(y[train][~withheld[train]])) > 1 and withheld.any():
            splits.append((train[~withheld[train]], np.union1d(test, np.flatnonzero(withheld))))
    return splits
