"""What the classifiers have in common: a class's score is a sum of one term for each region."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fieldmark.core.arrays import as_float32, flat
from fieldmark.core.errors import InputError
from fieldmark.core.estimator import ClassifyingEstimator
from fieldmark.core.sampling import Split
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.graph.forms import largest


@dataclass(frozen=True)
class ClassScores:
    """What a classifier makes of some photos."""

    scores: Array
    """Shape (photos, classes); −∞ for a class that a split did not train on."""
    novelty_features: Array
    """A few numbers for each photo from which novelty is judged; the first is its top score."""

    @classmethod
    def of(cls, scores: Array) -> ClassScores:
        """The novelty features are the two highest scores."""
        return cls(scores, largest(scores, 2))

    @classmethod
    def joined(cls, batches: Sequence[ClassScores]) -> ClassScores:
        return cls(
            np.concatenate([each.scores for each in batches]),
            np.concatenate([each.novelty_features for each in batches]),
        )

    def among(self, present: Array, classes: int) -> ClassScores:
        """The scores of a model that knew only the classes `present`, with a column for every class."""
        scores = np.full((len(self.scores), classes), -np.inf, self.scores.dtype)
        scores[:, present] = self.scores
        return ClassScores(scores, self.novelty_features)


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
    return min(float(np.median(present)), max(int(present.min()), 15)) / sizes[y]


def linear_terms(X: Array, weights: Array, offsets: Array) -> Array:
    """Contributions under weights of shape (regions, dimensions, classes)."""
    return (as_float32(flat(X)).transpose(1, 0, 2) @ weights).transpose(1, 0, 2) + offsets


def fit_each[Model: Classifier](
    model: Model,
    X: Array,
    y: Array,
    groups: Array,
    splits: Sequence[Split],
    solve: Callable[[Model, Array, Array, Array], None],
    score: Callable[[Model, Array], ClassScores],
) -> list[ClassScores]:
    """`solve(model, X, y, groups)`; and beside it, the same on a copy for each split, then `score(copy, rows)`."""

    def fit_one(split: Split | None) -> ClassScores | None:
        if split is None:
            solve(model, X, y, groups)
            return None
        train, test = split
        copy = model.unfitted()
        present, renumbered = np.unique(y[train], return_inverse=True)
        solve(copy, X[train], renumbered, groups[train])
        return score(copy, X[test]).among(present, y.max() + 1)

    threads = min(len(splits) + 1, max(2, 200_000_000 // len(y) ** 2))  # each may hold a photos × photos matrix
    return [scores for scores in thread_map(fit_one, [None, *splits], threads) if scores is not None]


class Classifier(ClassifyingEstimator):
    """A subclass writes `learn` and `contributions`."""

    novelty_weights: Sequence[float] | None = None
    """What a standard deviation of each novelty feature says, where that is known; else training learns it."""
    classes_: Array
    """The labels, in the order of the scores' columns."""

    def validate(self) -> None:
        """Raise `InputError` if a setting is out of range."""

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        """Set the fitted attributes from all of X, and judge each split's held-out rows as a model would that never
        saw their labels. `y` numbers the classes from 0, and each has a photo. See `fit_each` for the usual way."""
        raise NotImplementedError

    def contributions(self, X: Array) -> Array:
        """Each region's term in each class's score, shape (photos, regions, classes)."""
        raise NotImplementedError

    def class_scores(self, X: Array) -> ClassScores:
        return ClassScores.of(self.contributions(X).sum(axis=1))

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self.fit_held_out(X, y, groups, [])
        return self

    def refit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit again after a small change to the photos or labels. A classifier may keep what changes slowly."""
        return self.fit(X, y, groups)

    def fit_held_out(self, X: Any, y: Any, groups: Any, splits: Sequence[Split]) -> list[ClassScores]:
        """`fit`, with the held-out scores of each split."""
        self.validate()
        self.classes_, y = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("A classifier needs at least two classes.")
        return self.learn(by_region(X), y, np.arange(len(y)) if groups is None else np.asarray(groups), splits)

    def decision_function(self, X: Any) -> Array:
        self.require_fitted()
        scores = self.class_scores(by_region(X)).scores
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        self.require_fitted()
        return self.classes_[self.class_scores(by_region(X)).scores.argmax(axis=1)]
