"""Fei-Fei and Perona's theme model (2005).

A photo of class c draws theme proportions π ~ Dir(θ_c); each of its patches draws a theme z ~ π and a word
x ~ β_z, and all classes share β, whose rows have the prior Dir(ζ). Variational EM raises a bound on the
likelihood, and a photo goes to the class under which its bound is highest.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import digamma, gammaln

from fieldmark.classify.base import Classifier, ClassScores, fit_each
from fieldmark.classify.dirichlet import fit_dirichlet
from fieldmark.core.arrays import unit
from fieldmark.core.sampling import Split
from fieldmark.core.stage import learned, require, with_settings
from fieldmark.core.threads import thread_map
from fieldmark.core.types import Array
from fieldmark.kmeans import kmeans, nearest, sum_by

LEARNING_STEPS = 10
"""Of each E-step while learning; γ carries over from pass to pass."""
COMMON_PRIOR = 0.5
"""θ of every class and theme while shared themes form. Near 0.2 each photo keeps to one theme, and above 1 to none."""
COMMON_PASSES = 2 / 3
"""The share of the passes for which it holds. Classes that have their own θ sooner divide the themes among them."""
SHARED_PATCHES = 5
"""Shared themes count this many times `patches`. On fewer, a photo shows too little of its own proportions, so θ
grows without bound."""


@with_settings
class ThemeModel(Classifier):
    """The theme model on word counts. The counts of several regions are added.

    Parameters
    ----------
    themes : K
    shared : learn the themes with no labels, so that classes draw on the same ones. Otherwise each starts in one
        class, which is more accurate, and there are at least as many as classes
    patches : a photo's counts are scaled down to this many independent patches, or five times as many for shared
        themes; 0 leaves them whole
    smoothing : ζ
    max_iter : the most passes of EM; it stops once the bound rises by less than 1e-6 of itself
    steps : of the E-step for a new photo
    seed : for the starting themes
    """

    themes: int = 40
    shared: bool = False
    patches: int = 30
    smoothing: float = 2.0
    max_iter: int = 15
    steps: int = 15
    seed: int = 0

    dirichlets_: Array = learned()
    """θ, shape (classes, themes)."""
    word_weights_: Array = learned()
    """The posterior ξ of β, shape (words, themes)."""
    bounds_: Array = learned()
    """The bound after each pass, shape (passes,)."""

    def validate(self) -> None:
        require(self, "themes", 2 <= self.themes <= 1000, "from 2 to 1000")
        require(self, "patches", self.patches >= 0, "0 or more")
        require(self, "smoothing", self.smoothing > 0, "above 0")
        for name in ("max_iter", "steps"):
            require(self, name, getattr(self, name) >= 1, "1 or more")

    def _expected_logs(self) -> Array:
        return digamma(self.word_weights_) - digamma(self.word_weights_.sum(axis=0))

    def _tempered(self, counts: Array) -> Array:
        counts, most = np.asarray(counts, float), self.patches * (SHARED_PATCHES if self.shared else 1)
        return counts * most / np.maximum(counts.sum(axis=1, keepdims=True), most) if most else counts

    def _start(self, counts: Array, y: Array) -> tuple[Array, Array]:
        """ξ and θ. Themes start as clusters of all photos, or are dealt out to the classes and cluster their own."""
        rng, classes = np.random.default_rng(self.seed), y.max() + 1
        pool = np.zeros_like(y) if self.shared else y
        home = np.arange(max(self.themes, pool.max() + 1)) % (pool.max() + 1)
        words = rng.uniform(0.5, 1.5, (len(home), counts.shape[1])) * self.smoothing
        for number in range(pool.max() + 1):
            own, photos = np.flatnonzero(home == number), counts[pool == number]
            roots = unit(np.sqrt(photos, dtype=np.float32))
            words[own] += sum_by(nearest(roots, kmeans(roots, len(own), rng)), photos, len(own))
        if self.shared:
            return words.T, np.full((classes, len(home)), COMMON_PRIOR)
        return words.T, np.where(home == np.arange(classes)[:, None], 1, 0.05)

    def learn(self, X: Array, y: Array, groups: Array, splits: Sequence[Split]) -> list[ClassScores]:
        return fit_each(self, X, y, groups, splits, ThemeModel._solve, ThemeModel.class_scores)

    def _solve(self, X: Array, y: Array, groups: Array) -> None:
        from fieldmark.classify.theme_loops import e_step

        whole, zeta, bounds = X.sum(axis=1, dtype=float), self.smoothing, []
        counts = self._tempered(whole)
        repeats = max(whole.sum(), 1) / max(counts.sum(), 1)  # so that the themes still rest on every patch
        self.word_weights_, self.dirichlets_ = self._start(whole, y)
        gammas, (words, themes) = _first_gammas(self.dirichlets_[y], counts), self.word_weights_.shape
        common = int(COMMON_PASSES * self.max_iter) if self.shared else 0
        for number in range(self.max_iter):
            b, xi, expected = self._expected_logs(), self.word_weights_, np.zeros((words, themes))
            each, logs = e_step(
                counts, self.dirichlets_[y], np.ascontiguousarray(np.exp(b)), gammas, LEARNING_STEPS, expected
            )
            prior = themes * (gammaln(words * zeta) - words * gammaln(zeta))
            bounds.append(
                repeats * each.sum() + prior + ((zeta - xi) * b + gammaln(xi)).sum() - gammaln(xi.sum(axis=0)).sum()
            )
            self.word_weights_ = zeta + repeats * expected
            if number < common:
                continue
            self.dirichlets_ = fit_dirichlet(
                sum_by(y, logs, y.max() + 1) / np.bincount(y)[:, None], self.dirichlets_, 10
            )
            if number > common and bounds[-1] - bounds[-2] < 1e-6 * abs(bounds[-1]):
                break
        self.bounds_ = np.array(bounds)

    def class_bounds(self, counts: Array) -> Array:
        """L_c, the bound on ln p(photo | class), for word counts of shape (photos, words)."""
        from fieldmark.classify.theme_loops import e_step

        counts, exp_b = self._tempered(counts), np.ascontiguousarray(np.exp(self._expected_logs()))

        def under(theta: Array) -> Array:
            priors = np.tile(theta, (len(counts), 1))
            gammas, no_word_counts = _first_gammas(priors, counts), np.zeros((0, len(theta)))
            bounds, _ = e_step(counts, priors, exp_b, gammas, self.steps, no_word_counts)
            return bounds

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
