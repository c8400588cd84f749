import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import norm

from fieldmark.classify.kernels import intersection
from fieldmark.core.types import Description, LocalFeatures
from fieldmark.encode.counts import WordCounts
from fieldmark.encode.emk import MatchKernel, match_features, whitening
from fieldmark.encode.fisher import Fisher, fisher_vectors, fit_mixture
from fieldmark.encode.inverted_file import InvertedFile
from fieldmark.encode.llc import LLC, llc_codes
from fieldmark.encode.vlad import VLAD, vlad
from fieldmark.encode.vocabulary import KDTreeSearch, descend, grow_tree
from fieldmark.kmeans import kmeans, nearest
from fieldmark.locate.pyramid import Pyramid

seeds = st.integers(0, 10_000)


def case(seed, words=7):
    """Descriptors, words, and regions of which the last is empty."""
    rng = np.random.default_rng(seed)
    inside = rng.random((4, 60)) < np.array([[1], [0.5], [0.2], [0]])
    return rng.random((60, 6), np.float32), rng.random((words, 6), np.float32), inside


def normalised(vector):
    return vector / (np.linalg.norm(vector) or 1)


def bag(rng, count=80):
    return Description(
        {"any": LocalFeatures(rng.random((count, 6), np.float32), rng.random((count, 2), np.float32))}, (9, 9)
    )


@given(seeds)
def test_exact_and_kd_tree_assignment_are_the_nearest_word(seed):
    vectors, words, _ = case(seed, 40)
    assert (
        nearest(vectors, words).tolist()
        == KDTreeSearch(words)(vectors).tolist()
        == cdist(vectors, words).argmin(1).tolist()
    )


def test_kmeans_ends_at_its_clusters_means_and_never_repeats_a_word(rng):
    vectors = rng.random((200, 3), np.float32)
    words = kmeans(vectors, 5, rng, iterations=200)
    assert words == pytest.approx(np.array([vectors[nearest(vectors, words) == k].mean(0) for k in range(5)]), abs=1e-5)
    assert len(kmeans(np.tile(vectors[:3], (9, 1)), 5, rng)) == 3


@given(seeds)
def test_match_kernel_features(seed):
    vectors, words, inside = case(seed)
    gram, distances = np.exp(-2 * cdist(words, words, "sqeuclidean")), cdist(vectors, words, "sqeuclidean")
    g = np.linalg.cholesky(np.linalg.inv(gram + 1e-6 * np.eye(7))).T
    for found, members in zip(match_features(vectors, inside, words, 2, whitening(words, 2)), inside, strict=True):
        rivals = [np.flatnonzero(members & (distances.argmin(1) == word)) for word in range(7)]
        kept = [rows[distances[rows, word].argmin()] for word, rows in enumerate(rivals) if len(rows)]
        assert found == pytest.approx(g @ np.exp(-2 * distances[kept]).mean(0) if kept else 0, abs=1e-4)


@given(seeds)
def test_llc_codes(seed):
    vectors, words, _ = case(seed, 12)
    for x, neighbours, code in zip(vectors, *llc_codes(vectors, words), strict=True):
        assert neighbours.tolist() == cdist([x], words)[0].argsort()[:5].tolist()
        c = (z := (words[neighbours] - x).astype(float)) @ z.T
        expected = np.linalg.solve(c + 1e-4 * np.trace(c) * np.eye(5), np.ones(5))
        assert code == pytest.approx(expected / expected.sum(), abs=5e-3)


@given(seeds)
def test_vlad(seed):
    vectors, words, inside = case(seed)
    for found, members in zip(vlad(vectors, inside, words), inside, strict=True):
        sums = np.zeros(words.shape)
        for x in vectors[members]:
            k = cdist([x], words).argmin()
            sums[k] += x - words[k]
        assert found == pytest.approx(
            normalised(np.concatenate([normalised(np.sign(s) * np.abs(s) ** 0.5) for s in sums])), abs=1e-3
        )


@given(seeds)
def test_fisher_vectors(seed):
    vectors, means, inside = case(seed)
    rng = np.random.default_rng(seed)
    priors, sigmas = rng.dirichlet(np.full(7, 5)), rng.uniform(0.25, 0.5, means.shape)
    for found, members in zip(fisher_vectors(vectors, inside, priors, means, sigmas**2), inside, strict=True):
        u, v = np.zeros((2, *means.shape))
        for x in vectors[members]:
            q, delta = priors * norm.pdf(x, means, sigmas).prod(axis=1), (x - means) / sigmas
            u += (q / q.sum() / np.sqrt(priors))[:, None] * delta / members.sum()
            v += (q / q.sum() / np.sqrt(2 * priors))[:, None] * (delta**2 - 1) / members.sum()
        raw = np.concatenate([u, v]).ravel()
        assert found == pytest.approx(normalised(np.sign(raw) * np.abs(raw) ** 0.5), abs=2e-3)


def test_the_mixture_recovers_planted_gaussians(rng):
    vectors = np.vstack([rng.normal((0, 0), (1, 0.5), (3000, 2)), rng.normal((5, 3), (0.5, 1), (1000, 2))]).astype(
        np.float32
    )
    mixture = fit_mixture(vectors, 2, rng)
    order = np.argsort(-mixture["priors"])
    assert mixture["priors"][order] == pytest.approx([0.75, 0.25], abs=0.01)
    assert mixture["means"][order] == pytest.approx(np.array([[0, 0], [5, 3]]), abs=0.1)
    assert mixture["variances"][order] == pytest.approx(np.array([[1, 0.25], [0.25, 1]]), abs=0.1)


def test_the_weighted_pyramid_gives_lazebniks_kernel(rng):
    photos = Pyramid(weighting="lazebnik").transform([bag(rng), bag(rng, 50)])
    encoder = WordCounts(words=4).fit(photos)

    def matches(n):
        cells = [np.zeros((n, n, 4)) for _ in photos]
        for cell, f in zip(cells, (photo.channels["any"] for photo in photos), strict=True):
            np.add.at(
                cell,
                (*(f.points.T * n).astype(int), cdist(f.vectors, encoder.channels_["any"]["words"]).argmin(1)),
                1 / len(f.points),
            )
        return np.minimum(*cells).sum()

    X = encoder.transform(photos).reshape(2, -1)
    assert intersection(X, X)[0, 1] == pytest.approx(
        matches(4) + (matches(2) - matches(4)) / 2 + (matches(1) - matches(2)) / 4
    )


@pytest.mark.parametrize(
    "encoder",
    [WordCounts(words=9, vocabulary=v) for v in ("exact", "kd-tree", "tree")]
    + [e(words=9) for e in (LLC, VLAD, Fisher, MatchKernel)],
    ids=repr,
)
def test_order_does_not_matter_and_no_descriptors_give_zeros(encoder, rng):
    photos = Pyramid(levels=(1, 2)).transform([bag(rng) for _ in range(4)] + [bag(rng, 0)])
    X, f = encoder.fit_transform(photos), photos[0].channels["any"]
    backwards = Description({"any": LocalFeatures(f.vectors[::-1], f.points[::-1])}, (9, 9), photos[0].regions)
    assert encoder.apply(backwards) == pytest.approx(X[0], abs=3e-3)
    assert X[0].any() and not X[4].any()


def test_the_tree_descends_greedily(rng):
    vectors = rng.random((300, 4), np.float32)
    centres = grow_tree(vectors, 3, 3, rng)
    for x, path in zip(vectors, descend(vectors, centres), strict=True):
        assert path.tolist() == [3 * node + 1 + cdist([x], centres[node]).argmin() for node in (0, *path[:-1])]
    assert len(np.unique(descend(vectors, centres)[:, -1])) > 24


def test_the_inverted_file_scores_tf_idf_in_l1(rng):
    pictures = [rng.integers(0, 30, (rng.integers(3, 9), 2)) for _ in range(12)]
    counts = np.array([np.bincount(p.ravel(), minlength=30) for p in pictures])
    vectors = counts * np.log(12 / np.maximum((counts > 0).sum(0), 1))
    vectors /= vectors.sum(axis=1, keepdims=True)
    index = InvertedFile(pictures, 30)
    assert index.distances(pictures) == pytest.approx(cdist(vectors, vectors, "cityblock"), abs=1e-5)
    assert (index.distances([np.zeros((0, 2), int)]) == 2).all()


def test_match_kernel_features_survive_an_ill_conditioned_vocabulary(rng):
    vectors, words = rng.random((400, 3), np.float32) - 0.5, rng.random((300, 3), np.float32) - 0.5
    g, distances = whitening(words, 0.5), cdist(vectors, words, "sqeuclidean")
    owners = distances.argmin(axis=1)
    kept = [np.flatnonzero(owners == w)[distances[owners == w, w].argmin()] for w in np.unique(owners)]
    found = match_features(vectors, np.ones((1, 400), bool), words, 0.5, g)[0]
    assert np.abs(found - g @ np.exp(-0.5 * distances[kept]).mean(axis=0)).max() < 2e-5


def test_the_kd_tree_is_built_once_and_keeps_to_its_slack(rng, monkeypatch):
    vectors, encoder = (
        rng.normal(size=(500, 16)).astype(np.float32),
        WordCounts(words=60, vocabulary="kd-tree", slack=2),
    )
    encoder.learn([{"sift": LocalFeatures(vectors, vectors[:, :2])}])
    owner, words = encoder.assign(vectors, learned := encoder.channels_["sift"])[0], learned["words"]
    ratios = np.linalg.norm(vectors - words[owner], axis=1) / (
        1e-6 + np.linalg.norm(vectors[:, None] - words, axis=2).min(axis=1)
    )
    assert 1.001 < ratios.max() <= 3
    monkeypatch.setattr("scipy.spatial.KDTree", None)
    assert np.array_equal(encoder.assign(vectors, learned)[0], owner)
