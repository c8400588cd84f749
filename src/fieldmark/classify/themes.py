"""Fei-Fei and Perona's theme model (2005).

A photo of class c draws theme proportions π ~ Dir(θ_c); each of its patches draws a theme z ~ π and a word
x ~ β_z, and all classes share β, whose rows have the prior Dir(ζ). Variational EM raises a bound on the
likelihood, and a photo goes to the class under which its bound is highest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import digamma, gammaln

from fieldmark.classify.base import Classifier, Verdict, fit_each
from fieldmark.classify.dirichlet import fit_dirichlet
from fieldmark.core.arrays import unit
from fieldmark.core.sampling import Split
from fieldmark.core.stage import require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.kmeans import kmeans, nearest, sum_by

LEARNING_STEPS = 10
"""Of each E-step while learning; γ carries over from pass to pass."""


@with_settings
class ThemeModel(Classifier):
    """The theme model on word counts. The counts of several regions are added.

    Parameters
    ----------
    themes : K; raised to the number of classes if that is larger
    patches : a photo's counts are scaled down to this many independent patches; 0 leaves them whole
    smoothing : ζ
    max_iter : the most passes of EM; it stops once the bound rises by less than 1e-6 of itself
    steps : of the E-step for a new photo
    seed : for the starting themes

    Attributes
    ----------
    dirichlets_ : θ, shape (classes, themes)
    word_weights_ : the posterior ξ of β, shape (words, themes)
    bounds_ : the bound after each pass
    """

    has_themes = True

    themes: int = 40
    patches: int = 30
    smoothing: float = 2.0
    max_iter: int = 15
    steps: int = 15
    seed: int = 0

    def validate(self) -> None:
        require(self, "themes", 2 <= self.themes <= 1000, "from 2 to 1000")
        require(self, "patches", self.patches >= 0, "0 or more")
        require(self, "smoothing", self.smoothing > 0, "above 0")
        for name in ("max_iter", "steps"):
            require(self, name, getattr(self, name) >= 1, "1 or more")

    def _expected_logs(self) -> Array:
        return digamma(self.word_weights_) - digamma(self.word_weights_.sum(axis=0))

    def _tempered(self, counts: Array) -> Array:
        counts = np.asarray(counts, float)
        return (
            counts * self.patches / np.maximum(counts.sum(axis=1, keepdims=True), self.patches)
            if self.patches
            else counts
        )

    def _start(self, counts: Array, y: Array) -> tuple[Array, Array]:
        """Themes are dealt out to the classes, and start as clusters of their class's photos."""
        rng, classes = np.random.default_rng(self.seed), y.max() + 1
        home = np.arange(max(self.themes, classes)) % classes
        words = rng.uniform(0.5, 1.5, (len(home), counts.shape[1])) * self.smoothing
        for label in range(classes):
            own, roots = np.flatnonzero(home == label), unit(np.sqrt(counts[y == label], dtype=np.float32))
            words[own] += sum_by(nearest(roots, kmeans(roots, len(own), rng)), counts[y == label], len(own))
        return words.T, np.where(home == np.arange(classes)[:, None], 1, 0.05)

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[Verdict]:
        return fit_each(self, X, y, groups, splits, ThemeModel._solve, ThemeModel.verdict)

    def _solve(self, X: Array, y: Array, groups: Array) -> None:
        from fieldmark.classify.theme_loops import e_step

        whole, zeta, bounds = X.sum(axis=1, dtype=float), self.smoothing, []
        counts = self._tempered(whole)
        repeats = max(whole.sum(), 1) / max(counts.sum(), 1)  # so that the themes still rest on every patch
        self.word_weights_, self.dirichlets_ = self._start(whole, y)
        gammas, (words, themes) = _first_gammas(self.dirichlets_[y], counts), self.word_weights_.shape
        for _ in range(self.max_iter):
            b, xi, expected = self._expected_logs(), self.word_weights_, np.zeros((words, themes))
            each, logs = e_step(
                counts, self.dirichlets_[y], np.ascontiguousarray(np.exp(b)), gammas, LEARNING_STEPS, expected
            )
            prior = themes * (gammaln(words * zeta) - words * gammaln(zeta))
            bounds.append(
                repeats * each.sum() + prior + ((zeta - xi) * b + gammaln(xi)).sum() - gammaln(xi.sum(axis=0)).sum()
            )
            self.word_weights_ = zeta + repeats * expected
            self.dirichlets_ = fit_dirichlet(
                sum_by(y, logs, y.max() + 1) / np.bincount(y)[:, None], self.dirichlets_, 10
            )
            if len(bounds) > 1 and bounds[-1] - bounds[-2] < 1e-6 * abs(bounds[-1]):
                break
        self.bounds_ = np.array(bounds)

    def class_bounds(self, counts: Array) -> Array:
        """L_c, the bound on ln p(photo | class), for word counts of shape (photos, words)."""
        from fieldmark.classify.theme_loops import e_step

        counts, exp_b = self._tempered(counts), np.ascontiguousarray(np.exp(self._expected_logs()))

        def under(theta: Array) -> Array:
            priors = np.tile(theta, (len(counts), 1))
            return e_step(counts, priors, exp_b, _first_gammas(priors, counts), self.steps, np.zeros((0, len(theta))))[
                0
            ]

        return np.column_stack(thread_map(under, self.dirichlets_))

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
        """Hellinger distances, from 0 to 1, between the word distributions that the classes' mixtures give."""
        return squareform(pdist(np.sqrt(self.mixtures @ self.theme_words / 2)))


def _first_gammas(priors: Array, counts: Array) -> Array:
    return priors * (1 + counts.sum(axis=1, keepdims=True) / priors.sum(axis=1, keepdims=True))
