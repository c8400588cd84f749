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
        n, regions, dimensions = X.shape
        gram, means = np.zeros((n, n), np.float32), np.empty((regions, dimensions), np.float32)
        for region in range(regions):
            block = single(X[:, region])
            means[region] = block.mean(axis=0)
            block = block - means[region]
            gram += block @ block.T
        scale = max(float(np.diag(gram).mean()), 1e-12)
        duals, held_out = solve_splits(gram / np.float32(scale) + 1, y, self.cost, splits)
        weights = [(single(X[:, region]) - means[region]).T @ duals for region in range(regions)]
        self.weights_ = np.stack(weights) / np.float32(scale)
        self.offsets_ = duals.sum(axis=0) / regions - np.einsum("rd,rdc->rc", means, self.weights_)
        return held_out

    def contributions(self, X: Array) -> Array:
        return linear_terms(X, self.weights_, self.offsets_)
