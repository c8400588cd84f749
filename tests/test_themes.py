import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import digamma, gammaln, softmax

from fieldmark.classify.dirichlet import fit_dirichlet
from fieldmark.classify.theme_loops import e_step
from fieldmark.classify.themes import ThemeModel

THEMES = np.kron(np.eye(4), np.full(5, 0.2))
THETA = np.array([[0.05, 0.05, 0.5, 0.5], [0.8, 0.2, 0.05, 0.05], [0.2, 0.8, 0.05, 0.05]])


def corpus(rng, per_class=100):
    y = np.repeat(range(3), per_class)
    return np.array([rng.multinomial(200, rng.dirichlet(THETA[c]) @ THEMES) for c in y]), y


@given(st.integers(0, 10_000))
def test_the_e_step_and_its_bound_match_the_full_formulas(seed):
    rng = np.random.default_rng(seed)
    n, theta, b = (
        rng.integers(0, 9, 6).astype(float),
        rng.uniform(0.05, 3, 3),
        np.log(rng.dirichlet(np.ones(6), 3)).T.copy(),
    )
    gamma = theta + 5
    for step in range(2):
        a = digamma(gamma) - digamma(gamma.sum())
        phi = softmax(a + b, axis=1)
        gamma = gamma if step else theta + n @ phi

    def log_dirichlet(parameters):
        return gammaln(parameters.sum()) - gammaln(parameters).sum() + (parameters - 1) @ a

    found, expected = (theta + 5)[None], np.zeros((6, 3))
    bound = e_step(n[None], theta[None], np.exp(b), found, 1, expected)[0][0]
    assert found[0] == pytest.approx(gamma) and expected == pytest.approx(n[:, None] * phi)
    assert bound == pytest.approx(
        log_dirichlet(theta) - log_dirichlet(gamma) + n @ (phi * (a + b - np.log(phi))).sum(1), abs=1e-6
    )


@given(st.lists(st.floats(0.02, 50), min_size=2, max_size=8))
def test_the_dirichlet_fit_inverts_the_expected_logs(theta):
    logs = digamma([theta]) - digamma(sum(theta))
    assert fit_dirichlet(logs, np.ones_like(logs))[0] == pytest.approx(theta, rel=1e-3)


@given(st.integers(0, 10_000), st.sampled_from([0, 5, 30]), st.booleans())
def test_the_bound_never_falls(seed, patches, shared):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.5, 6, (12, 15)))
    counts[0] = 0
    model = ThemeModel(themes=4, shared=shared, patches=patches, seed=seed)
    bounds = model.fit(counts, [0] * 6 + [1] * 5 + [2]).bounds_
    assert len(bounds) > 2 and np.diff(bounds).min() > -1e-6


@pytest.mark.parametrize("shared", [False, True])
def test_planted_themes_and_mixtures_are_recovered(shared, rng):
    model = ThemeModel(themes=4, shared=shared, patches=0, smoothing=0.1, max_iter=300).fit(*corpus(rng))
    distances = cdist(THEMES, model.theme_words, "cityblock")
    assert distances.min(axis=1).max() < 0.15  # of a possible 2
    assert model.mixtures[:, distances.argmin(axis=1)] == pytest.approx(
        THETA / THETA.sum(axis=1, keepdims=True), abs=0.08
    )
    assert model.class_distances[1, 2] < model.class_distances[0, 1]
    assert model.score(*corpus(rng)) > 0.8


def test_six_classes_can_share_four_themes(rng):
    pairs = np.array([np.eye(4)[[a, b]].mean(axis=0) for a in range(4) for b in range(a)])
    y = np.repeat(range(6), 30)
    counts = np.array([rng.multinomial(200, rng.dirichlet(0.05 + 8 * pairs[c]) @ THEMES) for c in y])
    model = ThemeModel(themes=4, shared=True).fit(counts, y)
    found = cdist(THEMES, model.theme_words, "cityblock").argmin(axis=1)
    assert model.mixtures[:, found] == pytest.approx(pairs, abs=0.12)
    assert model.score(counts, y) > 0.9
