"""Choosing rows so that every class has its share: samples, and folds that keep each group together."""

import numpy as np

from fieldmark.core.types import Array

Split = tuple[Array, Array]
"""The rows to train on, and the rows to score."""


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


def stratified_sample(y: Array, count: int, seed: int) -> Array:
    """Up to `count` rows in rising order, dealt to the classes in turn and at random within each."""
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[np.argsort(y[order], kind="stable")]
    turn = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return np.sort(order[np.argsort(turn, kind="stable")[:count]])
