"""A classifier of compact vectors that learns from a few labels and from the unlabelled pile around them.

A metric is learned as for a part: vectors are whitened by their scatter within classes, and stretched where class
means differ. A score mixes the cosine with the class's mean and a kernel ridge regression. The surest guesses
in the pile then help to learn the metric and the means again, but the regression sees only people's labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from fieldmark.classify.base import ClassScores
from fieldmark.classify.parts.metric import Blocks, learn_metric
from fieldmark.classify.ridge import solve_positive
from fieldmark.core.arrays import lengths, unit
from fieldmark.core.evidence import Pair
from fieldmark.core.sampling import Split, stratified_sample
from fieldmark.core.types import Array
from fieldmark.kmeans import sum_by
from fieldmark.model.calibration import margins

FLOOR = 0.45
"""The stretch of a direction in which the classes do not differ."""
SHARPNESS, PENALTY = 4.0, 0.05
"""Of the regression, whose kernel is exp(SHARPNESS (cosine − 1))."""
MEAN_SHARE = 0.3
"""Of a score. Means are steady with few labels, and the regression follows a class of several looks."""
SHRINKAGE, NOISE = 0.6, 0.4
"""Of the metric, as in `classify.parts.metric`, for vectors that are already partly whitened."""
SUPPORTS = 2500
"""The regression uses at most this many labels, which bounds the time for each photo."""
ROUNDS, TRUSTED, GUESS_WEIGHT = 5, 0.7, 0.3
"""Each round takes this share of each class's guesses, the surest, and weighs each as this much of a label."""
PLENTY = 20
"""Unlabelled photos for each class. With fewer, guesses are too few to average out their mistakes, and do harm."""
PILE_SAMPLE = 8000
"""More of the pile than this teaches nothing new."""


def trusted_guesses(scores: Array) -> Array:
    """The rows of each class's surest guesses."""
    guesses = scores.argmax(axis=1)
    order = np.lexsort((-margins(scores), guesses))
    rank = np.arange(len(order)) - np.searchsorted(guesses[order], guesses[order])
    return order[rank + 1 <= TRUSTED * np.bincount(guesses)[guesses[order]]]


@dataclass(frozen=True)
class Margin:
    """How the model judges one photo. One class's score less another's is `weights @ vector + offset`."""

    scores: Array
    """Of every class."""
    weights: Array
    """They hold for this photo alone, shape (dimensions,)."""
    offset: float


class UnsolvedPileModel:
    """The model before its regression is solved for every class, which is most of the work with thousands of them.

    `y` numbers the classes from 0, and each has a photo; there are at least two.
    """

    def __init__(self, labelled: Array, y: Array, pile: Array) -> None:
        self.uses_pile = len(pile) >= PLENTY * (y.max() + 1)
        pile, weights = pile[:: len(pile) // PILE_SAMPLE + 1], np.ones(len(y), np.float32)
        self._learn_means(labelled, y, weights)
        for _ in range(ROUNDS if self.uses_pile else 0):
            rows = trusted_guesses(scores := self.embed(pile) @ self.means.T)
            votes = np.concatenate([weights, np.full(len(rows), GUESS_WEIGHT, np.float32)])
            self._learn_means(np.vstack([labelled, pile[rows]]), np.r_[y, scores[rows].argmax(axis=1)], votes)
        rows = stratified_sample(y, max(SUPPORTS, y.max() + 1), 0)
        self.supports, self.support_classes = self.embed(labelled[rows]), y[rows]

    def _solve(self, targets: Array) -> Array:
        """The regression's coefficients for each column of `targets`, which has a row for each support."""
        y = self.support_classes
        gram, sizes = self._kernel(self.supports), np.sqrt(np.bincount(y))[y]  # large classes give way, but not fully
        gram[np.diag_indices(len(y))] += PENALTY * sizes / sizes.mean()
        return solve_positive(gram, targets)

    def _learn_means(self, vectors: Array, y: Array, weights: Array) -> None:
        block = Blocks(vectors, np.zeros(len(y), np.float32), weights, 1, vectors.shape[1])
        self.metric = learn_metric(block, y, FLOOR, SHRINKAGE, NOISE)
        self.means = unit(sum_by(y, self.embed(vectors) * weights[:, None], y.max() + 1))

    def _kernel(self, embedded: Array) -> Array:
        values = embedded @ (np.float32(SHARPNESS) * self.supports.T)
        values -= np.float32(SHARPNESS)
        return np.exp(values, out=values)

    def embed(self, vectors: Array) -> Array:
        """Unit vectors whose cosines tell the classes apart."""
        return unit(vectors @ self.metric)

    def margin(self, vector: Array, pair: Pair) -> Margin:
        """For one photo. The regression is symmetric, so one solve for the photo's kernel gives all its scores."""
        y, embedded = self.support_classes, self.embed(vector)
        targets = (y == pair[0]).astype(np.float32) - (y == pair[1])
        duals, influences = self._solve(np.column_stack([targets, self._kernel(embedded)])).T
        scores = MEAN_SHARE * (self.means @ embedded) + (1 - MEAN_SHARE) * np.bincount(y, influences)
        return Margin(scores, *self._as_linear(vector, pair, duals))

    def _as_linear(self, vector: Array, pair: Pair, duals: Array) -> tuple[Array, float]:
        """A margin's weights and offset, given the first class's `duals` less the second's.

        The kernel k of a cosine c is written k(0) + c · (k(c) − k(0)) / c, in which c is linear in the vector. So the
        offset is the margin of a photo that is like no labelled one.
        """
        mapped = (vector @ self.metric).astype(float)
        unrelated = np.exp(-SHARPNESS)
        slopes = unrelated * SHARPNESS * exprel(SHARPNESS * (self.supports @ unit(mapped)))
        by_means = self.means[pair[0]] - self.means[pair[1]]
        by_regression = (duals * slopes) @ self.supports
        weights = self.metric @ (MEAN_SHARE * by_means + (1 - MEAN_SHARE) * by_regression)
        return weights / max(lengths(mapped), 1e-12), float((1 - MEAN_SHARE) * unrelated * duals.sum())


class PileModel(UnsolvedPileModel):
    """Ready to score many photos."""

    def __init__(self, labelled: Array, y: Array, pile: Array) -> None:
        super().__init__(labelled, y, pile)
        self.duals = self._solve(np.eye(y.max() + 1, dtype=np.float32)[self.support_classes])

    def margin(self, vector: Array, pair: Pair) -> Margin:
        duals = self.duals[:, pair[0]] - self.duals[:, pair[1]]
        return Margin(self.scores(vector[None])[0], *self._as_linear(vector, pair, duals))

    def scores(self, vectors: Array) -> Array:
        """Shape (photos, classes), each from about 0 to 1."""
        embedded = self.embed(vectors)
        return MEAN_SHARE * (embedded @ self.means.T) + (1 - MEAN_SHARE) * (self._kernel(embedded) @ self.duals)


def held_out_scores(labelled: Array, y: Array, pile: Array, split: Split) -> ClassScores:
    """For a split's held-out rows, from a model that saw neither their labels nor their vectors."""
    present, inner = np.unique(y[split[0]], return_inverse=True)
    scores = PileModel(labelled[split[0]], inner, pile).scores(labelled[split[1]])
    return ClassScores.of(scores).among(present, y.max() + 1)
