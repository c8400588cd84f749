"""Multinomial logistic regression: the usual head on a frozen backbone."""

from collections.abc import Sequence

import numpy as np

from fieldmark.classify.base import Classifier, ClassScores, balanced, fit_each, linear_terms
from fieldmark.core.arrays import as_float32, flat
from fieldmark.core.evidence import LinearMargin, Pair
from fieldmark.core.protocols import LinearClassifier
from fieldmark.core.sampling import Split
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.types import Array


@with_settings
class Logistic(Classifier, LinearClassifier):
    """Scikit-learn's logistic regression on the regions' concatenated vectors, with balanced classes.

    Parameters
    ----------
    cost : C, the inverse of the penalty
    """

    cost: float = 1.0

    weights_: Array = learned()
    """Shape (regions, dimensions, classes)."""
    offsets_: Array = learned()
    """Each region's equal share of the bias, shape (classes,)."""

    def validate(self) -> None:
        require(self, "cost", self.cost > 0, "above 0")

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        return fit_each(self, X, y, groups, splits, Logistic._solve, Logistic.class_scores)

    def _solve(self, X: Array, y: Array, groups: Array) -> None:
        from sklearn.linear_model import LogisticRegression

        head = LogisticRegression(alpha=1 / self.cost, max_iter=2000)
        head.fit(as_float32(X).reshape(len(X), -1), y, sample_weight=balanced(y))
        halves = np.array([-0.5, 0.5]) if y.max() == 1 else 1.0
        self.weights_ = (head.coef_.T * halves).reshape(*flat(X).shape[1:], -1).astype(np.float32)
        self.offsets_ = head.intercept_ * halves / X.shape[1]

    def contributions(self, X: Array) -> Array:
        return linear_terms(X, self.weights_, self.offsets_)

    def linear_margin(self, pair: Pair) -> LinearMargin:
        return LinearMargin.between(pair, self.weights_, self.offsets_)
