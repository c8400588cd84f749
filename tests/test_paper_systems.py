"""parts-classic's stages, and the other systems of the paper's Table 3."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import card, specimen
from scipy.stats import entropy

from fieldmark.classify import kernels
from fieldmark.classify.rivals.forest import Forest
from fieldmark.classify.rivals.forest_loops import _entropy
from fieldmark.classify.rivals.mkl import MultipleKernels
from fieldmark.classify.rivals.portmanteau import PortmanteauSVM, divide
from fieldmark.core.arrays import unit
from fieldmark.core.types import CUE, MIRRORED_CUE, Description, LocalFeatures
from fieldmark.describe.colour import ColourCells, colour_cells
from fieldmark.describe.figure_patches import FigurePatches, facing_sift, sample_corners
from fieldmark.encode.fisher import EvenFisher, fisher_vectors, fit_mixture
from fieldmark.locate.figure_parts import FigureParts
from fieldmark.methods import configured


@given(st.integers(0, 10_000), st.sampled_from([16, 32]))
def test_a_patch_and_its_mirror_image_have_one_descriptor(seed, size):
    rng = np.random.default_rng(seed)
    planes, corner = rng.random((48, 64, 3), np.float32), rng.integers(0, 9, (1, 2)) * 2
    mirrored, other = np.ascontiguousarray(planes[:, ::-1]), np.array([[64 - size - corner[0, 0], corner[0, 1]]])
    assert colour_cells(planes, corner, size) == pytest.approx(colour_cells(mirrored, other, size), abs=1e-4)
    one, two = facing_sift(255 * planes[..., 0], corner, size), facing_sift(255 * mirrored[..., 0], other, size)
    assert one == pytest.approx(two, abs=2e-3)


def test_colour_cells_are_means_and_root_deviations(rng):
    planes = rng.random((40, 40, 3), np.float32) + np.linspace(0, 4, 40, dtype=np.float32)[:, None]
    cells = planes[7:19, 5:17].reshape(3, 4, 3, 4, 3)
    expected = np.concatenate([cells.mean(axis=(1, 3)), cells.std(axis=(1, 3)) ** 0.5], axis=2)
    assert colour_cells(planes, np.array([[3, 5]]), 16)[0] == pytest.approx(expected.ravel(), abs=1e-3)


def test_patches_are_as_dense_as_the_figure_is_likely():
    chance = np.zeros((56, 56))
    chance[:, 28:] = 0.96
    x = sample_corners(chance, (224, 224), 16, 1300)[:, 0] + 8
    assert len(x) == pytest.approx(1300, rel=0.03) and np.mean(x < 112) == pytest.approx(0.04 / 1.04, abs=0.01)


def test_figure_parts_lie_on_the_figure(rng):
    pictures = [np.array(specimen(0, rng, (96, 96))) for _ in range(4)]
    descriptions = FigurePatches(samples=50).transform(pictures)
    for description in FigureParts().fit_transform(descriptions):
        whole, *parts = description.regions.boxes
        assert whole.tolist() == [0, 0, 1, 1] and len(parts) == 9 and len(np.unique(parts, axis=0)) >= 7
        assert np.abs(np.reshape(parts, (-1, 2, 2)).mean(axis=(0, 1)) - 0.5).max() < 0.15
    assert len(FigurePatches().apply(card(2000, 9)).channels["sift"].points) > 1000


def test_even_fisher_rescales_each_gaussians_block(rng):
    vectors, inside = rng.normal(size=(400, 5)).astype(np.float32), np.arange(400)[None] < 150
    mixture = fit_mixture(vectors, 4, rng)
    plain = fisher_vectors(vectors, inside, **mixture).reshape(2, 4, 5)
    expected = np.stack([plain[:, k] / (np.linalg.norm(plain[:, k]) ** 0.85 + 1e-3) for k in range(4)], axis=1)
    assert EvenFisher().residuals(vectors, inside, mixture)[0] == pytest.approx(unit(expected.ravel()), abs=1e-5)


def test_mkl_finds_the_channel_that_matters_and_scores_by_its_formula(rng):
    y, X = np.arange(90) % 3, rng.dirichlet(np.ones(12), (90, 5, 2)).astype(np.float32)
    X[:, :, 1] = (X[:, :, 1] + np.eye(12)[y][:, None]) / 2
    model = MultipleKernels(levels=(1, 2), rounds=6).fit(X[:60], y[:60])
    assert model.weights_.sum() == pytest.approx(1) and model.weights_[1::2].sum() > 0.9
    blocks = [X[:, cells, channel].reshape(90, -1) for cells in (np.s_[:1], np.s_[1:]) for channel in (0, 1)]
    distances = [kernels.chi_squared(block, block[:60]) for block in blocks]
    gram = 1 + sum(w * np.exp(-d[60:] / d[:60].mean()) for w, d in zip(model.weights_, distances, strict=True))
    assert model.contributions(X[60:]).sum(axis=1) == pytest.approx(gram @ model.duals_, abs=1e-3)
    assert model.score(X[60:], y[60:]) == 1


@given(st.integers(0, 10_000))
def test_divisive_clustering_ends_with_each_pair_in_the_cluster_of_least_divergence(seed):
    rng = np.random.default_rng(seed)
    joint = rng.dirichlet(np.ones(4), 30) * rng.uniform(0.2, 1, (30, 1))
    owner = divide(joint, 5, rng, iterations=40)
    centres = {k: joint[owner == k].sum(axis=0) for k in set(owner.tolist())}
    assert [min(centres, key=lambda k: entropy(row, centres[k])) for row in joint] == owner.tolist()


@pytest.mark.parametrize(("alpha", "cue"), [(0.0, 0), (1.0, 1)])
def test_alpha_chooses_the_cue_that_compound_words_keep(alpha, cue, rng):
    y, X = np.arange(40) % 2, rng.integers(0, 6, (40, 1, 50, 2))
    X[..., cue] = X[..., cue] % 3 + 3 * y[:, None, None]
    model = PortmanteauSVM(compounds=8, alpha=alpha).fit(X, y)
    assert np.ptp(model.compound_of_, axis=1 - cue).max() == 0 and model.score(X, y) == 1


@given(st.integers(0, 10_000))
def test_a_splits_entropy(seed):
    rng = np.random.default_rng(seed)
    labels, right = rng.integers(0, 4, 30), np.arange(30) < rng.integers(1, 30)
    expected = sum(side.sum() * entropy(np.bincount(labels[side])) for side in (right, ~right))
    assert _entropy(labels, right, np.zeros((4, 2), int)) == pytest.approx(expected, abs=1e-6)


def test_the_forest_finds_and_credits_the_region_that_matters(rng):
    y, X = np.arange(240) % 4, rng.normal(size=(240, 6, 10))
    X[:, 3, :4] += 5 * np.eye(4)[y]
    forest = Forest(trees=40).fit(X[:160], y[:160])
    terms = forest.contributions(X[160:])
    assert forest.score(X[160:], y[160:]) > 0.95
    assert terms[np.arange(80), :, y[160:]].mean(axis=0).argmax() == 3
    frequencies = terms.sum(axis=1) + 1 / 4
    assert frequencies.min() > -1e-5 and frequencies.sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_colour_cells_on_a_grid_follow_the_colour_under_them():
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:, :48], pixels[:, 48:] = (200, 30, 30), (30, 200, 30)
    found = ColourCells().apply(pixels).channels["colour_cells"]
    redness, x = found.vectors[:, 1], found.points[:, 0]
    assert len(x) == 6 * 10 and x.mean() == pytest.approx(0.5)
    assert redness[x < 0.35].min() > 0.5 and redness[x > 0.65].max() < -0.5


def test_the_colour_weight_scales_that_channel_alone(rng):
    recipe = configured("fisher", {"words": 4, "colour_weight": 0.5})
    picture = rng.integers(0, 256, (96, 96, 3), np.uint8)
    channels = {name: f for each in recipe.describers[::-1] for name, f in each.apply(picture).channels.items()}
    photos = recipe.locator.transform([Description(channels, (96, 96))])
    colour, shape = np.split(recipe.encoder.fit_transform(photos)[0].astype(float), [2 * 4 * 56], axis=1)
    assert np.linalg.norm(colour, axis=1) == pytest.approx(0.5 * np.linalg.norm(shape, axis=1), rel=0.01)


@pytest.mark.parametrize("mirror_features", [True, False])
def test_templates_encode_a_photo_and_its_mirror_image_alike(mirror_features, rng):
    recipe = configured("templates", {"words": 8, "sizes": (2,), "counts": (4,), "mirror_features": mirror_features})
    pixels = cv2.resize(rng.integers(0, 256, (9, 9, 3), np.uint8), (72, 72), interpolation=cv2.INTER_CUBIC)
    photos = []
    for step in (1, -1):
        channels = recipe.describers[0].apply(pixels[:, ::step].copy()).channels
        cue = cv2.resize(pixels[..., 0] / np.float32(255), (24, 24))[:, ::step]
        for name, view in ((CUE, cue), (MIRRORED_CUE, cue[:, ::-1])):
            channels[name] = LocalFeatures(view.reshape(-1, 1), np.zeros((576, 2)), (24, 24))
        photos.append(Description(channels, (72, 72)))
    one, other = recipe.encoder.fit_transform(recipe.locator.fit_transform(photos)).astype(float)
    assert np.allclose(one, other, atol=0.01) == mirror_features
