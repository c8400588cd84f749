"""One-vs-rest support vector machines, solved in the dual on one Gram matrix that all classes and folds share."""

from collections.abc import Sequence

import numpy as np

from fieldmark.classify.base import Classifier, Split, Verdict, balanced, linear_terms, side_by_side
from fieldmark.stage import require
from fieldmark.types import Array, flat, single

TOLERANCE = 0.01


def one_vs_rest(gram: Array, y: Array, rows: Array, cost: float) -> Array:
    """Signed dual variables of machines trained on `rows`, shape (photos, classes among those rows)."""
    from fieldmark.classify.dual import coordinate_descent

    costs = np.zeros(len(y))
    costs[rows] = cost * balanced(y[rows])

    def solve(label: int) -> Array:
        return coordinate_descent(gram, np.where(y == label, 1.0, -1.0), costs, TOLERANCE)

    return np.column_stack(side_by_side(solve, np.unique(y[rows])))


def solve_splits(gram: Array, y: Array, cost: float, splits: Sequence[Split]) -> tuple[Array, list[Verdict]]:
    """The dual variables for all photos, and each split's held-out verdict."""
    held_out = []
    for train, test in splits:
        verdict = Verdict.of(gram[test] @ one_vs_rest(gram, y, train, cost))
        held_out.append(verdict.among(np.unique(y[train]), y.max() + 1))
    return one_vs_rest(gram, y, np.arange(len(y)), cost), held_out


def linear_gram(X: Array, trained: int) -> tuple[Array, Array, float]:
    """The kernel between all rows and the first `trained`, with those rows' mean and mean squared length."""
    gram, means = np.zeros((len(X), trained), np.float32), np.empty(X.shape[1:], np.float32)
    for region, mean in enumerate(means):
        block = single(X[:, region])
        mean[:] = block[:trained].mean(axis=0)
        block = block - mean
        gram[:trained] += block[:trained] @ block[:trained].T
        gram[trained:] += block[trained:] @ block[:trained].T
    scale = max(float(gram.diagonal().mean()), 1e-12)
    return gram / np.float32(scale) + 1, means, scale


class LinearSVM(Classifier):
    """A linear machine with squared hinge loss on the regions' concatenated vectors.

    Vectors are centred and scaled to a mean squared length of 1, and a constant 1 serves as the bias.

    Parameters
    ----------
    cost : C, the price of a margin violation
    """

    def __init__(self, *, cost: float = 10.0) -> None:
        self.cost = cost

    def validate(self) -> None:
        require(self, "cost", self.cost > 0, "above 0")

    def learn_with_splits(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        X = flat(X)
        gram, means, scale = linear_gram(X, len(X))
        duals, held_out = solve_splits(gram, y, self.cost, splits)
        regions = len(means)
        weights = [(single(X[:, region]) - means[region]).T @ duals for region in range(regions)]
        self.weights_ = np.stack(weights) / np.float32(scale)
        self.offsets_ = duals.sum(axis=0) / regions - np.einsum("rd,rdc->rc", means, self.weights_)
        return held_out

    def contributions(self, X: Array) -> Array:
        return linear_terms(X, self.weights_, self.offsets_)
