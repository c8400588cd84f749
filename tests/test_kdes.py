from functools import reduce
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from fieldmark.describe.kdes import KINDS, KernelDescriptors, kernel_descriptors
from fieldmark.describe.kdes_basis import axes, projection

FIVE = np.linspace(0, 1, 5)
PLACES = np.array(list(product(FIVE, FIVE)))
BASES = {
    "gradient": (np.array(list(product(np.linspace(-1, 1, 10), repeat=2))), 5),
    "colour": (np.array(list(product(FIVE, repeat=3))), 5),
    "normalised_colour": (np.array(list(product(FIVE, repeat=3))), 5),
    # The bits in the order of the three groups, each with its highest bit first.
    "lbp": (np.array(list(product((0, 1), repeat=8)))[:, [2, 1, 0, 5, 4, 3, 7, 6]], 3),
}


def gaussian(a, b, gamma):
    return np.exp(-gamma * cdist(a, b, "sqeuclidean"))


def dense_projection(kind):
    factors = axes(kind)
    values, rows = projection(factors)
    attribute, place = (reduce(np.kron, [a.eigenvectors for a in part]) for part in (factors[:3], factors[3:]))
    return values, attribute @ rows.reshape(200, len(attribute), 25) @ place.T


def literal_attributes(kind, pixels):
    image = pixels / 255

    def correlate(plane, taps):
        return ndimage.correlate(plane, taps, mode="constant")

    if kind == "colour":
        return image, None
    if kind == "gradient":
        taps = np.outer(
            [0.021930, 0.228512, 0.499116, 0.228512, 0.021930], [0.464047, 0.535953, 0, -0.535953, -0.464047]
        )
        gradient = np.dstack([correlate(image, taps), correlate(image, taps.T)])
        magnitude = np.maximum(np.linalg.norm(gradient, axis=2), 1e-5)
        return gradient / magnitude[..., None], magnitude
    if kind == "lbp":
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1), (3, 3)).reshape(*image.shape, 9)
        return np.delete(windows, 4, axis=2) >= image[..., None], windows.std(axis=2, ddof=1)
    mean = np.full((5, 5), 1 / 25)
    gap = image - correlate(image.mean(axis=2), mean)[..., None]
    sigma = np.sqrt(correlate((gap**2).sum(axis=2), mean) + 0.001)
    return gap / (4 * sigma[..., None]), sigma


@pytest.mark.parametrize("kind", KINDS)
def test_matches_a_sum_over_pixels(kind, rng):
    pixels = ndimage.uniform_filter(rng.integers(0, 256, (29, 35, 3)), (2, 2, 1)).astype(np.uint8)
    pixels[:18, :20] //= 30  # a patch of too little contrast to be stretched
    pixels = pixels if "colour" in kind else pixels[..., 0].copy()
    (attributes, raw), (basis, gamma), rows = literal_attributes(kind, pixels), BASES[kind], dense_projection(kind)[1]
    expected = []
    for top, left in product((2, 10), (1, 9, 17)):
        patch, phi = np.s_[top : top + 16, left : left + 16], 0
        weight = np.full((16, 16), 1 / 256) if raw is None else raw[patch] / max(np.linalg.norm(raw[patch]), 0.8)
        for r, c in product(range(16), repeat=2):
            phi += weight[r, c] * np.outer(
                gaussian([attributes[patch][r, c]], basis, gamma), gaussian([[r / 16, c / 16]], PLACES, 3)
            )
        expected.append(np.tensordot(rows, phi))
    found = kernel_descriptors(kind, pixels)
    assert np.linalg.norm(found.vectors - expected) < 2e-3 * np.linalg.norm(expected)
    assert found.points[0] == pytest.approx([9.5 / 35, 10.5 / 29])


@pytest.mark.parametrize(
    ("kind", "first", "last"),
    [("gradient", 87.2022, 1.52825), ("colour", 105.9235, 2.06527), ("lbp", 13.1124, 8.80156)],
)
def test_bases_are_the_leading_eigenvectors_of_the_centred_gram_matrix(kind, first, last):
    (values, rows), (basis, gamma) = dense_projection(kind), BASES[kind]
    mapped = gaussian(basis, basis, gamma) @ rows @ gaussian(PLACES, PLACES, 3)
    mapped -= mapped.mean(axis=(1, 2), keepdims=True)
    assert np.abs(mapped - values[:, None, None] * rows).max() < 1e-3
    assert np.tensordot(rows, rows, ((1, 2), (1, 2))) == pytest.approx(np.eye(200), abs=1e-9)
    assert values[[0, -1]] == pytest.approx([first, last], rel=1e-4)


@pytest.mark.parametrize("kind", ["gradient", "colour", "lbp"])
def test_bases_do_not_depend_on_the_eigensolver(kind, monkeypatch, rng):
    ours, eigh = dense_projection(kind)[1], np.linalg.eigh

    def another(matrix):
        order = rng.permutation(len(matrix))
        values, vectors = eigh(matrix[np.ix_(order, order)])
        return values, vectors[np.argsort(order)] * rng.choice([-1, 1], len(matrix))

    monkeypatch.setattr(np.linalg, "eigh", another)
    assert np.abs(dense_projection(kind)[1] - ours).max() < 1e-5


@given(st.integers(1, 700), st.integers(1, 90), st.integers(0, 255))
def test_any_shape_gives_finite_descriptors(width, height, level):
    for features in KernelDescriptors().apply(Image.new("RGB", (width, height), (level, 0, 255))).channels.values():
        assert np.isfinite(features.vectors).all() and len(features.points) == np.prod(features.grid) > 0
        assert ((features.points > 0) & (features.points < 1)).all()


@pytest.mark.parametrize(("kind", "dimensions"), list(zip(KINDS, (199, 162, 200, 200), strict=True)))
def test_matches_the_authors_package(data, kind, dimensions):
    with Image.open(data / "kdes-reference" / ("colour.png" if "colour" in kind else "grey.png")) as image:
        features = kernel_descriptors(kind, np.asarray(image))
    with np.load(data / "kdes-reference" / "gram.npz") as reference:
        vectors = features.vectors[
            (reference["y"] // 8 * features.grid[1] + reference["x"] // 8).astype(int), :dimensions
        ]
        assert np.linalg.norm(vectors @ vectors.T - reference[kind]) < 1e-3 * np.linalg.norm(reference[kind])
