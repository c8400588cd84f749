"""One-vs-rest support vector machines, solved in the dual on one Gram matrix that all classes and folds share.

Past `EXACT` photos, only `LANDMARKS` of them are supports, and the loss is squared error.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fieldmark.classify import four_bits
from fieldmark.classify.base import Classifier, ClassScores, balanced, linear_terms
from fieldmark.classify.ridge import LandmarkSums, ridge
from fieldmark.core.arrays import STRIP, as_float32, flat, strips
from fieldmark.core.evidence import LinearMargin, Pair
from fieldmark.core.paging import take
from fieldmark.core.protocols import LinearClassifier
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.scratch import empty_or_memmap
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array

TOLERANCE = 0.01
"""The largest violation of the optimum's conditions that ends the descent, in units of the margin."""
EXACT = 25_000
"""Photos, whose Gram matrix then takes 2.5 GB."""
LANDMARKS = 6144
"""Their kernel with the most photos that training takes is 6 GB."""
Solver = Callable[[Array, Array, Array, float], Array]


def support_rows(y: Array, seed: int) -> Array | slice:
    """Which photos a kernel machine compares new ones with."""
    return slice(None) if len(y) <= EXACT else stratified_sample(y, max(LANDMARKS, y.max() + 1), seed)


def one_vs_rest(gram: Array, y: Array, rows: Array, cost: float) -> Array:
    """Signed dual variables of machines trained on `rows`, shape (photos, classes among those rows)."""
    from fieldmark.classify.svm_loops import coordinate_descent

    costs = np.zeros(len(y))
    costs[rows] = cost * balanced(y[rows])

    def solve(label: int) -> Array:
        return coordinate_descent(gram, np.where(y == label, 1.0, -1.0), costs, TOLERANCE)

    return np.column_stack(thread_map(solve, np.unique(y[rows])))


def least_squares(gram: Array, y: Array, rows: Array, cost: float) -> Array:
    """As `one_vs_rest`, with squared error for the loss."""
    inner = np.unique(y[rows], return_inverse=True)[1]
    duals = np.zeros((len(y), inner.max() + 1), np.float32)
    duals[rows] = ridge(gram[np.ix_(rows, rows)], inner, 0.25 / cost)
    return duals


def landmark_least_squares(landmarks: Array | slice, gram: Array, y: Array, rows: Array, cost: float) -> Array:
    """As `least_squares`, where `gram` has a column only for each of the photos that are `landmarks`."""
    sums = LandmarkSums(gram[landmarks], np.unique(y[rows], return_inverse=True)[1])
    for strip in strips(len(rows)):
        sums.add(strip, gram[rows[strip]])
    return sums.ridge(0.25 / cost)


def solve_splits(
    gram: Array, supports: Array | slice, y: Array, cost: float, splits: Sequence[Split], solver: Solver = one_vs_rest
) -> tuple[Array, list[ClassScores]]:
    """The dual variables for all photos, and each split's held-out scores. `gram` has a column for each support."""
    if gram.shape[1] < len(y):
        solver = partial(landmark_least_squares, supports)
    held_out = []
    for train, test in splits:
        scores = ClassScores.of((gram @ solver(gram, y, train, cost))[test])
        held_out.append(scores.among(np.unique(y[train]), y.max() + 1))
    return solver(gram, y, np.arange(len(y)), cost), held_out


def linear_gram(X: Array, supports: Array | slice) -> tuple[Array, Array, float]:
    """The kernel between all rows and the `supports` among them, with the supports' mean and mean squared length.

    Where the supports are the first rows, their symmetric part costs half.
    """
    rows = np.arange(len(X))[supports]
    first = len(rows) if isinstance(supports, slice) else 0
    gram, means = empty_or_memmap((len(X), len(rows)), np.float32), np.empty(X.shape[1:], np.float32)
    gram[:] = 0
    for region in range(X.shape[1]):
        for columns in strips(X.shape[2], 8192):
            block, mean = as_float32(take(X[:, region, columns], rows)), means[region, columns]
            mean[:] = block.mean(axis=0)
            block -= mean
            if first:
                gram[:first] += block @ block.T
            for start in range(first, len(X), STRIP):
                others = take(X[:, region, columns], np.arange(start, min(start + STRIP, len(X))))
                gram[start : start + STRIP] += (as_float32(others) - mean) @ block.T
    scale = max(float(gram[rows, np.arange(len(rows))].mean()), 1e-12)
    gram /= np.float32(scale)
    gram += 1
    return gram, means, scale


@with_settings
class LinearSVM(Classifier, LinearClassifier):
    """A linear machine with squared hinge loss on the regions' concatenated vectors.

    Vectors are centred and scaled to a mean squared length of 1, and a constant 1 serves as the bias.

    Parameters
    ----------
    cost : C, the price of a margin violation
    compact : round the weights to four bits, for an eighth of their size in the file; it suits long vectors only
    seed : for the landmarks of a large training set
    """

    solver = staticmethod(one_vs_rest)

    cost: float = 10.0
    compact: bool = False
    seed: int = 0

    weights_: Array = learned()
    """Shape (regions, dimensions, classes)."""
    offsets_: Array = learned()
    """Each region's share of the bias, shape (regions, classes)."""

    def validate(self) -> None:
        require(self, "cost", self.cost > 0, "above 0")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        X, supports = flat(X), support_rows(y, self.seed)
        gram, means, scale = linear_gram(X, supports)
        duals, held_out = solve_splits(gram, supports, y, self.cost, splits, self.solver)
        self.weights_ = np.empty((*means.shape, duals.shape[1]), np.float32)
        for region, mean in enumerate(means):
            for columns in strips(len(mean), 8192):
                block = as_float32(take(X[:, region, columns], np.arange(len(X))[supports]))
                block -= mean[columns]
                self.weights_[region, columns] = block.T @ duals
        self.weights_ /= np.float32(scale)
        if self.compact:  # before the offsets, which then take up the errors' mean
            four_bits.unpack(**four_bits.pack(self.weights_), out=self.weights_)
        self.offsets_ = duals.sum(axis=0) / len(means) - np.einsum("rd,rdc->rc", means, self.weights_)
        return held_out

    def pack_learned(self, learned: Tree) -> Tree:
        return learned | {"weights_": four_bits.pack(learned["weights_"])} if self.compact else learned

    def unpack_learned(self, learned: Tree) -> Tree:
        return learned | {"weights_": four_bits.unpack(**learned["weights_"])} if self.compact else learned

    def contributions(self, X: Array) -> Array:
        return linear_terms(X, self.weights_, self.offsets_)

    def linear_margin(self, pair: Pair) -> LinearMargin:
        return LinearMargin.between(pair, self.weights_, self.offsets_)


class LinearRidge(LinearSVM, LinearClassifier):
    """`LinearSVM` with squared error for its loss, which does better on few photos of many classes."""

    solver = staticmethod(least_squares)
