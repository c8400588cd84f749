import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone
from sklearn.svm import LinearSVC

from fieldmark.classify.kernel_svm import KernelSVM
from fieldmark.classify.logistic import Logistic
from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.classify.parts.metric import NOISE, SHRINKAGE, direction_axes, embed, kernel, learn_metric, project
from fieldmark.classify.parts.rules import add_gram, voted
from fieldmark.classify.ridge import ridge
from fieldmark.classify.svm import LinearSVM
from fieldmark.classify.themes import ThemeModel
from fieldmark.core.arrays import unit
from fieldmark.core.pca import principal_axes
from fieldmark.core.sampling import make_folds
from fieldmark.trust.calibration import fit_temperature
from fieldmark.trust.estimate import interval
from fieldmark.trust.validation import fit_and_validate, withhold_classes

FLOOR, SHARPNESS = PartKernels().floor, PartKernels().sharpness
CLASSIFIERS = [LinearSVM(), Logistic(), PartKernels(), ThemeModel(themes=5)]
CLASSIFIERS += [KernelSVM(kernel=k) for k in ("linear", "intersection", "chi2", "euclidean")]


def regions(rng, sizes=(15, 15, 15), signal=3.0):
    """Histograms of four regions, of which only region 2 tells the class."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.random((len(y), 4, 12), np.float32)
    X[np.arange(len(y)), 2, y] += signal
    return X, y


def test_the_svm_agrees_with_liblinear(rng):
    X, y = regions(rng, signal=0.5)
    flat = X.reshape(45, -1) - X.reshape(45, -1).mean(axis=0)
    flat /= np.sqrt(np.square(flat).sum(axis=1).mean())
    expected = LinearSVC(C=2, tol=1e-8, max_iter=100_000).fit(flat, y).decision_function(flat)
    assert LinearSVM(cost=2).fit(X, y).decision_function(X) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_contributions_add_up_and_point_at_the_region_that_tells(classifier, rng):
    model, (X, y) = clone(classifier).fit(*regions(rng)), regions(rng)
    terms, rows = model.contributions(X), np.arange(len(y))
    assert terms.sum(axis=1) == pytest.approx(model.decision_function(X), abs=1e-4)
    assert model.score(X, y) > 0.9
    assert (terms[rows, :, y] - terms[rows, :, (y + 1) % 3]).mean(axis=0).argmax() == 2


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_held_out_scores_never_see_their_labels(classifier, rng):
    (X, y), split = regions(rng), (np.arange(0, 45, 2), np.arange(1, 45, 2))
    changed = y.copy()
    changed[split[1]] = rng.permutation(y[split[1]])
    one, other = (clone(classifier).fit_held_out(X, labels, None, [split])[0].scores for labels in (y, changed))
    assert one == pytest.approx(other, abs=1e-5)


@pytest.mark.parametrize("classifier", [LinearSVM(), PartKernels(), Logistic()], ids=repr)
def test_a_small_class_is_not_drowned(classifier, rng):
    model = clone(classifier).fit(*regions(rng, (15, 3000), signal=0.8))
    assert model.score(*regions(rng, (100,), signal=0.8)) > 0.75


def test_the_part_kernel_matches_its_formula_in_the_full_space(rng):
    X, y = unit(rng.normal(size=(12, 1, 20))).astype(np.float32), np.arange(12) % 3
    mean, axes = direction_axes(X[:, 0], 128)
    new = unit(rng.normal(size=(5, 1, 20))).astype(np.float32)
    trained, fresh = (project(v, mean[None], axes[None], 1).pick(0) for v in (X, new))
    metric = learn_metric(trained, y, FLOOR)

    x = X[:, 0] - mean
    means = np.array([x[y == c].mean(axis=0) for c in range(3)])
    within = (x - means[y]).T @ (x - means[y])
    values, vectors = np.linalg.eigh(np.eye(20) + within / (np.trace(within) / 20) / SHRINKAGE)
    whiten = vectors / np.sqrt(values)
    between, directions = np.linalg.eigh((means @ whiten).T @ (means @ whiten))
    full = whiten @ directions * (FLOOR + (1 - FLOOR) * between / (between + NOISE * between.sum() / 3))
    expected = np.expm1(SHARPNESS * unit((new[:, 0] - mean) @ full) @ unit(x @ full).T) / np.expm1(SHARPNESS)
    assert kernel(embed(fresh, metric, FLOOR) @ embed(trained, metric, FLOOR).T, SHARPNESS) == pytest.approx(
        expected, abs=1e-4
    )


def test_ridge_solves_the_kernel_built_in_strips(rng):
    z, votes, y = unit(rng.normal(size=(300, 8))).astype(np.float32), rng.random(300, np.float32), np.arange(300) % 3
    strips, gram = np.zeros((300, 300), np.float32), voted(z, votes, z, votes, SHARPNESS)
    add_gram(strips, z, votes, SHARPNESS)
    expected = np.linalg.solve(gram + 0.5 * gram.diagonal().mean() * np.eye(300), np.eye(3)[y] - 1 / 3)
    assert ridge(strips, y, 0.5) == pytest.approx(expected, abs=1e-3)


def test_weights_go_to_the_channel_that_tells_and_a_hidden_part_does_not_vote(rng):
    X, y = regions(rng, (100, 100, 100), signal=0.7)
    X = np.stack([X, rng.random(X.shape, np.float32)], axis=2)
    model = PartKernels().fit(X, y)
    assert model.used_[model.weights_.argmax()] == 2 * 2
    X[0, 2] = 0
    assert not model.contributions(X[:1])[0, 2].any()


@given(st.integers(0, 10_000), st.integers(2, 40))
def test_folds_keep_groups_whole_and_score_only_trained_classes(seed, count):
    rng = np.random.default_rng(seed)
    y, groups = np.unique(rng.integers(0, 6, 50), return_inverse=True)[1], rng.integers(0, count, 50)
    folds = make_folds(y, groups, 5, rng)
    scored = [row for _, test in folds for row in test]
    assert len(scored) == len(set(scored)) > 0
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test]) and set(y[test]) <= set(y[train])
    for train, test in withhold_classes(folds, y, rng):
        assert not set(train) & set(test) and set(y[test]) - set(y[train])


def test_the_temperature_is_recovered(rng):
    scores = rng.normal(size=(4000, 5))
    y = (softmax(scores / 0.4, axis=1).cumsum(axis=1) > rng.random((4000, 1))).argmax(axis=1)
    assert fit_temperature(scores, y) == pytest.approx(0.4, rel=0.06)


def test_the_interval_is_wilsons_and_copies_do_not_narrow_it():
    right = np.arange(100) < 80
    assert interval(right, np.arange(100)) == pytest.approx([0.7112, 0.8666], abs=1e-3)
    assert interval(np.repeat(right, 3), np.repeat(np.arange(100), 3)) == pytest.approx([0.7112, 0.8666], abs=1e-3)


def test_labels_that_mean_nothing_are_estimated_at_chance(rng):
    X, y = rng.normal(size=(120, 6, 2, 200)).astype(np.float32), np.arange(120) % 4
    found = fit_and_validate(PartKernels(), X, y, np.arange(120), np.ones(120), 0)
    assert np.mean(found.guesses == y[found.rows]) < 0.4
    assert found.confidences.mean() < 0.4


@given(st.integers(0, 10_000), st.integers(3, 30), st.integers(3, 30))
def test_principal_axes_are_the_leading_singular_vectors(seed, rows, dimensions):
    centred = np.random.default_rng(seed).normal(size=(rows, dimensions))
    (axes, variances), (_, values, vectors) = principal_axes(centred, 2), np.linalg.svd(centred)
    assert np.abs(vectors[:2] @ axes) == pytest.approx(np.eye(2), abs=1e-6)
    assert variances == pytest.approx(values[:2] ** 2 / rows)


@pytest.mark.parametrize("classifier", [LinearSVM(), PartKernels()], ids=repr)
def test_a_refit_learns_a_new_class_and_on_the_same_photos_changes_nothing(classifier, rng):
    (X, y), (new, truths) = regions(rng, (15, 15, 15, 15)), regions(rng, (9, 9, 9, 9))
    before = (model := clone(classifier).fit(X[:45], y[:45])).decision_function(new)
    assert model.refit(X[:45], y[:45]).decision_function(new) == pytest.approx(before, abs=1e-3)
    assert model.refit(X, y).score(new, truths) > 0.9
