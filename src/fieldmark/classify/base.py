"""What the classifiers have in common: a class's score is a sum of one term for each region."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from fieldmark.blas import blas_limit, blas_threads
from fieldmark.errors import InputError
from fieldmark.types import Array, flat, single

Split = tuple[Array, Array]
"""The rows to train on, and the rows to score."""
Result = TypeVar("Result")


@dataclass(frozen=True)
class Verdict:
    scores: Array
    """Shape (photos, classes); −∞ for a class that a split did not train on."""
    clues: Array
    """A few numbers for each photo from which novelty is judged; the first is its top score."""

    @classmethod
    def of(cls, scores: Array) -> "Verdict":
        """The clues are the two highest scores."""
        return cls(scores, np.partition(scores, -2, axis=1)[:, :-3:-1])

    def among(self, present: Array, classes: int) -> "Verdict":
        """The verdict of a model that knew only the classes `present`, with a column for every class."""
        scores = np.full((len(self.scores), classes), -np.inf)
        scores[:, present] = self.scores
        return Verdict(scores, self.clues)


def by_region(X: Any) -> Array:
    """Vectors as (photos, regions, ...); plain rows count as one region each."""
    X = np.asarray(X)
    if X.ndim < 2:
        raise InputError(f"Expected (photos, dimensions) or (photos, regions, dimensions), not {X.shape}.")
    return X[:, None] if X.ndim == 2 else X


def balanced(y: Array) -> Array:
    """A weight for each photo that gives every class the same total.

    That total is the smallest class's size, so that large classes give way, but a stray class of a few
    photos does not bring it under 15.
    """
    sizes = np.bincount(y)
    present = sizes[sizes > 0]
    return min(np.median(present), max(present.min(), 15)) / sizes[y]


def linear_terms(X: Array, weights: Array, offsets: Array) -> Array:
    """Contributions under weights of shape (regions, dimensions, classes)."""
    return (single(flat(X)).transpose(1, 0, 2) @ weights).transpose(1, 0, 2) + offsets


def side_by_side(work: Callable[[Any], Result], items: Iterable[Any], most: int | None = None) -> list[Result]:
    """Spend the threads that BLAS may use on separate items instead, which suits many small products."""
    threads = blas_threads()
    if min(threads, most or threads) == 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(min(threads, most or threads))
    try:
        with blas_limit(1):
            return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


class Classifier(ClassifierMixin, BaseEstimator):
    def validate(self) -> None:
        """Raise `InputError` if a setting is out of range."""

    def learn(self, X: Array, y: Array, groups: Array) -> None:
        """Set the fitted attributes. `y` numbers the classes from 0, and each has a photo."""
        raise NotImplementedError

    def contributions(self, X: Array) -> Array:
        """Each region's term in each class's score, shape (photos, regions, classes)."""
        raise NotImplementedError

    def verdict(self, X: Array) -> Verdict:
        return Verdict.of(self.contributions(X).sum(axis=1))

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.fit_held_out(X, y, groups, [])
        return self

    def fit_held_out(self, X: Any, y: Any, groups: Any, splits: Sequence[Split]) -> list[Verdict]:
        """Fit on everything; also judge each split's held-out rows with a model that never saw their labels."""
        self.validate()
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("A classifier needs at least two classes.")
        return self.learn_with_splits(
            by_region(X), y, np.arange(len(y)) if groups is None else np.asarray(groups), splits
        )

    def learn_with_splits(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        """A classifier that can share work between the splits overrides this."""
        return self._held_out(X, y, groups, splits, lambda model, rows: model.verdict(rows))

    def _held_out(self, X: Any, y: Array, groups: Array, splits: Sequence[Split], judge: Callable) -> list[Verdict]:
        """Learn from all of X and, beside that, judge each split."""

        def one(split: Split | None) -> Any:
            if split is None:
                return self.learn(X, y, groups)
            (train, test), model = split, clone(self)
            present, inner = np.unique(y[train], return_inverse=True)
            model.learn(X[train], inner, groups[train])
            return judge(model, X[test]).among(present, y.max() + 1)

        most = min(len(splits) + 1, max(2, 200_000_000 // len(y) ** 2))  # each may hold a photos × photos matrix
        return side_by_side(one, [None, *splits], most)[1:]

    def decision_function(self, X: Any) -> Array:
        check_is_fitted(self)
        scores = self.verdict(by_region(X)).scores
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.classes_[self.verdict(by_region(X)).scores.argmax(axis=1)]
