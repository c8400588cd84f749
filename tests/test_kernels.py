from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldmark.classify import kernels
from fieldmark.classify.pyramid_match import PyramidMatch
from fieldmark.core.errors import InputError

seeds = st.integers(0, 10_000)


def histograms(seed, shape):
    rng = np.random.default_rng(seed)
    return (rng.random(shape) * (rng.random(shape) < 0.4)).astype(np.float32)


def point_sets(seed):
    rng = np.random.default_rng(seed)
    return [rng.integers(0, 8, (rng.integers(1, 30), 3)) for _ in range(8)]


@given(seeds, st.sampled_from([(1, 1), (5, 7), (270, 9), (4, 300)]))
def test_histogram_kernels_match_their_formulas(seed, shape):
    X, Y = histograms(seed, shape), histograms(seed + 1, (261, shape[1]))
    x, y = X[:, None].astype(float), Y[None]
    np.testing.assert_allclose(kernels.intersection(X, Y), np.minimum(x, y).sum(2), atol=1e-4)
    np.testing.assert_allclose(kernels.chi_squared(X, Y), ((x - y) ** 2 / (x + y + 1e-300)).sum(2) / 2, atol=1e-4)
    np.testing.assert_allclose(kernels.squared_euclidean(X, Y), ((x - y) ** 2).sum(2), atol=1e-4)


@given(seeds)
def test_kernels_are_positive_semi_definite(seed):
    X, sets = histograms(seed, (30, 6)), point_sets(seed)
    grams = [
        kernels.linear(X, X),
        kernels.intersection(X, X),
        PyramidMatch(sets, 3, np.array([[0, 3, 5], [7, 1, 2]]))(sets),
    ]
    grams += [kernels.generalised_gaussian(d(X, X), 0.7) for d in (kernels.chi_squared, kernels.squared_euclidean)]
    assert min(np.linalg.eigvalsh(gram.astype(float)).min() for gram in grams) > -1e-5


@given(seeds)
def test_pyramid_match_weighs_the_new_matches_of_each_level(seed):
    def literal(one, other):
        matched = [sum((Counter(map(tuple, one >> i)) & Counter(map(tuple, other >> i))).values()) for i in range(4)]
        assert matched[-1] == min(len(one), len(other))
        return np.diff(matched, prepend=0) @ 0.5 ** np.arange(4)

    sets, queries = point_sets(seed), point_sets(seed + 1)
    expected = [[literal(a, b) / np.sqrt(literal(a, a) * literal(b, b)) for b in sets] for a in queries]
    match = PyramidMatch(sets, 3, np.zeros((1, 3), int))
    assert match(queries) == pytest.approx(np.array(expected), abs=1e-6)
    assert not match([np.zeros((0, 3), int)]).any()


def test_negative_values_are_not_histograms():
    with pytest.raises(InputError, match="negative"):
        kernels.intersection(-np.ones((2, 2)), np.ones((2, 2)))
