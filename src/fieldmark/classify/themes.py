"""Fei-Fei and Perona's theme model (2005).

A photo of class c draws theme proportions π ~ Dir(θ_c); each of its patches draws a theme z ~ π and a word
x ~ β_z, and all classes share β, whose rows have the prior Dir(ζ). Variational EM raises a bound on the
likelihood, and a photo goes to the class under which its bound is highest.
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import digamma, gammaln

from fieldmark.classify.base import Classifier, balanced, side_by_side
from fieldmark.classify.dirichlet import fit_dirichlet
from fieldmark.kmeans import sum_by
from fieldmark.stage import require
from fieldmark.types import Array

LEARNING_STEPS = 10
"""Of each E-step while learning; γ carries over from pass to pass."""
TEST_STEPS = 30


class ThemeModel(Classifier):
    """The theme model on word counts. The counts of several regions are added.

    Parameters
    ----------
    themes : K
    smoothing : ζ
    max_iter : the most passes of EM; it stops once the bound rises by less than 1e-5 of itself
    seed : for the starting themes

    Attributes
    ----------
    dirichlets_ : θ, shape (classes, themes)
    word_weights_ : the posterior ξ of β, shape (words, themes)
    bounds_ : the bound after each pass
    """

    def __init__(self, *, themes: int = 40, smoothing: float = 0.1, max_iter: int = 40, seed: int = 0) -> None:
        self.themes = themes
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.seed = seed

    def validate(self) -> None:
        require(self, "themes", 2 <= self.themes <= 1000, "from 2 to 1000")
        require(self, "smoothing", self.smoothing > 0, "above 0")
        require(self, "max_iter", self.max_iter >= 1, "1 or more")

    def _expected_logs(self) -> Array:
        return digamma(self.word_weights_) - digamma(self.word_weights_.sum(axis=0))

    def learn(self, X: Array, y: Array, groups: Array) -> None:
        from fieldmark.classify.theme_loops import e_step

        counts, rng, zeta = X.sum(axis=1, dtype=float), np.random.default_rng(self.seed), self.smoothing
        classes, words, chances = y.max() + 1, counts.shape[1], balanced(y)
        # Each theme starts from a photo, softened by its class; identical starts would never part.
        starts = rng.choice(len(y), self.themes, replace=len(y) < self.themes, p=chances / chances.sum())
        typical = sum_by(y, counts, classes) / np.bincount(y)[:, None]
        self.word_weights_ = 1 + (counts[starts] + typical[y[starts]]).T * rng.uniform(0.5, 1.5, (words, self.themes))
        self.dirichlets_, bounds = np.ones((classes, self.themes)), []
        gammas = self.dirichlets_[y] + counts.sum(axis=1, keepdims=True) / self.themes
        for _ in range(self.max_iter):
            b, xi, expected = self._expected_logs(), self.word_weights_, np.zeros((words, self.themes))
            each, logs = e_step(counts, self.dirichlets_[y], np.ascontiguousarray(np.exp(b)), gammas, LEARNING_STEPS, expected)
            prior = self.themes * (gammaln(words * zeta) - words * gammaln(zeta))
            bounds.append(each.sum() + prior + ((zeta - xi) * b + gammaln(xi)).sum() - gammaln(xi.sum(axis=0)).sum())
            self.word_weights_ = zeta + expected
            self.dirichlets_ = fit_dirichlet(sum_by(y, logs, classes) / np.bincount(y)[:, None], self.dirichlets_, 10)
            if len(bounds) > 1 and bounds[-1] - bounds[-2] < 1e-5 * abs(bounds[-1]):
                break
        self.bounds_ = np.array(bounds)

    def class_bounds(self, counts: Array) -> Array:
        """L_c, the bound on ln p(photo | class), for word counts of shape (photos, words)."""
        from fieldmark.classify.theme_loops import e_step

        counts, exp_b = np.asarray(counts, float), np.ascontiguousarray(np.exp(self._expected_logs()))

        def under(theta: Array) -> Array:
            priors = np.tile(theta, (len(counts), 1))
            gammas = priors + counts.sum(axis=1, keepdims=True) / self.themes
            return e_step(counts, priors, exp_b, gammas, TEST_STEPS, np.zeros_like(exp_b))[0]

        return np.column_stack(side_by_side(under, self.dirichlets_))

    def contributions(self, X: Array) -> Array:
        """Each class's bound less their mean, shared among the regions by their counts."""
        bounds, sizes = self.class_bounds(X.sum(axis=1)), X.sum(axis=2, dtype=float)
        shares = sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-12)
        return shares[:, :, None] * (bounds - bounds.mean(axis=1, keepdims=True))[:, None]

    @property
    def mixtures(self) -> Array:
        """Each class's expected theme proportions, shape (classes, themes)."""
        return self.dirichlets_ / self.dirichlets_.sum(axis=1, keepdims=True)

    @property
    def theme_words(self) -> Array:
        """Each theme's expected word distribution, shape (themes, words)."""
        return (self.word_weights_ / self.word_weights_.sum(axis=0)).T

    @property
    def class_distances(self) -> Array:
        """Euclidean distances between the classes' mixtures, each theme standardised across the classes."""
        return squareform(pdist(self.mixtures / np.maximum(self.mixtures.std(axis=0), 1e-12)))
