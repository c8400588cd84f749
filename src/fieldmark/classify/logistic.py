"""Multinomial logistic regression: the usual head on a frozen backbone."""

import numpy as np

from fieldmark.classify.base import Classifier, balanced, linear_terms
from fieldmark.stage import require
from fieldmark.types import Array, flat, single


class Logistic(Classifier):
    """Scikit-learn's logistic regression on the regions' concatenated vectors, with balanced classes.

    Parameters
    ----------
    cost : C, the inverse of the penalty
    """

    def __init__(self, *, cost: float = 1.0) -> None:
        self.cost = cost

    def validate(self) -> None:
        require(self, "cost", self.cost > 0, "above 0")

    def learn(self, X: Array, y: Array, groups: Array) -> None:
        from sklearn.linear_model import LogisticRegression

        head = LogisticRegression(C=self.cost, max_iter=2000).fit(single(X).reshape(len(X), -1), y, balanced(y))
        halves = np.array([-0.5, 0.5]) if y.max() == 1 else 1.0
        self.weights_ = (head.coef_.T * halves).reshape(*flat(X).shape[1:], -1).astype(np.float32)
        self.offsets_ = head.intercept_ * halves / X.shape[1]

    def contributions(self, X: Array) -> Array:
        return linear_terms(X, self.weights_, self.offsets_)
