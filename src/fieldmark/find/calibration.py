"""From the head's scores on held-out photos to confidences, a threshold, and how far counts can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import Objects, areas, intersections, touching_pairs
from fieldmark.find.head import FAINTEST, sigmoid
from fieldmark.find.metrics import rates, tally

RESAMPLES, COVERAGE = 1000, 0.95
LEEWAY = 0.2
"""How far the count at the threshold may be off, in square roots of the count: well within its own chance error."""
MOST_GROUPS = 50
"""More are pooled into this many, which widens no interval much and keeps the time in proportion to the photos."""
APART = 0.3
"""A find that shares less than this of the smaller box with any mark is no loose box or piece of a marked object."""


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _logits(scores: Array) -> Array:
    scores = np.minimum(np.maximum(scores, 1e-6), 1 - 1e-6)
    return np.log(scores / (1 - scores))


def confidences(scores: Array, curve: Sequence[float]) -> Array:
    slope, shift = curve
    return sigmoid(slope * _logits(scores) + shift)


def fit_curve(scores: Array, right: Array) -> list[float]:
    """Platt's slope and shift. His softened targets keep the curve from being a step where no score was wrong."""
    from scipy.optimize import minimize

    logits = _logits(scores)
    wanted = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))

    def loss(curve: Array) -> float:
        z = curve[0] * logits + curve[1]
        return float((np.logaddexp(0, z) - wanted * z).sum())

    return minimize(loss, [1.0, 0.0], bounds=[(0.2, 6), (None, None)]).x.tolist()  # it must rise, and not saturate


def unbiased_threshold(scores: Array, marked: int) -> float:
    """The score that as many found objects pass as were marked, so that misses and false finds cancel.

    It is the middle of the scores at which that nearly holds. So it lies in the gap between objects and backdrop, if
    there is one, even where a person missed an object or two.
    """
    falling = np.concatenate([[1], np.sort(scores[scores > FAINTEST])[::-1], [FAINTEST]])
    passing, leeway = min(marked, len(falling) - 2), round(LEEWAY * marked**0.5)
    return float(falling.take([passing - leeway, passing + 1 + leeway], mode="clip").mean())


def unmarked(found: Objects, marked: Objects, threshold: float) -> Objects:
    """The finds that would be counted, are more likely right than not, and lie apart from every mark."""
    found = found[found.confidences >= max(threshold, 0.5)]
    rows, marks = touching_pairs(found.boxes, marked.boxes)
    one, other = found.boxes[rows], marked.boxes[marks]
    explained = rows[intersections(one, other) >= APART * np.minimum(areas(one), areas(other))]
    return found[np.setdiff1d(np.arange(len(found)), explained)]


def estimates(
    found: Sequence[Objects], marked: Sequence[Objects], groups: Array, overlap: float, rng: np.random.Generator
) -> dict[str, Estimate]:
    """The `rates` to expect of new photos, with intervals from resampling the groups.

    A group is counted at the threshold that the others give, since on all together the count is right by design.
    """
    groups = groups % MOST_GROUPS
    scores = np.concatenate([each.confidences for each in found])
    score_groups, counts = np.repeat(groups, [len(each) for each in found]), np.array([len(each) for each in marked])
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    tallies = np.zeros((len(found), 3), int)
    for rows in members:
        threshold = unbiased_threshold(scores[score_groups != groups[rows[0]]], counts.sum() - counts[rows].sum())
        tallies[rows] = [tally(found[row], marked[row], threshold, overlap) for row in rows.tolist()]

    draws = rng.integers(len(members), size=(RESAMPLES, len(members)))
    resampled = [rates(tallies[np.concatenate([members[k] for k in draw])]) for draw in draws]
    result = {}
    for name, value in rates(tallies).items():
        values = np.array([each[name] for each in resampled])
        values = values[~np.isnan(values)]
        low, high = np.quantile(values, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]) if len(values) else (value, value)
        result[name] = Estimate(value, float(low), float(high))
    return result
