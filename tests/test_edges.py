import numpy as np
import pytest
from pictures import backdrop
from scipy import ndimage

from fieldmark.describe.edges.contours import merge_levels, watershed
from fieldmark.describe.edges.detector import (
    ANGLES,
    closed_contours,
    edge_map,
    half_discs,
    histogram_gradients,
    oriented_edges,
)
from fieldmark.describe.edges.figure import SIDE, figure


@pytest.mark.parametrize("radius", [2.5, 5])
def test_chi_squared_matches_explicit_half_discs(radius, rng):
    histograms, weights = rng.random((3, 13, 17), np.float32), np.array([1.0, 0.5, 2.0])
    offsets, areas, signed = half_discs(radius)
    padded = np.pad(histograms, ((0, 0), (6, 6), (6, 6)), mode="symmetric")
    found = histogram_gradients(histograms, weights, radius)
    for angle, y, x in np.ndindex(8, 13, 17):
        one, other = (padded[:, y + 6 + s * offsets[:, 0], x + 6 + s * offsets[:, 1]] for s in (1, -1))
        ahead, behind = (areas + signed[angle]) / 2, (areas - signed[angle]) / 2
        g, h = one @ ahead + other @ behind, one @ behind + other @ ahead
        assert found[angle, y, x] == pytest.approx(weights @ ((g - h) ** 2 / (g + h)) / 2, abs=1e-5)


@pytest.mark.parametrize("angle", range(8))
def test_a_step_is_found_at_its_angle(angle):
    y, x = np.mgrid[-32:32, -32:32] + 0.5
    pixels = np.where(
        (x * np.cos(ANGLES[angle]) + y * np.sin(ANGLES[angle]) > 0)[..., None], (200, 60, 60), (60, 140, 60)
    )
    assert oriented_edges(pixels.astype(np.uint8))[:, 30:34, 30:34].sum(axis=(1, 2)).argmax() == angle


@pytest.mark.parametrize("spectral", [False, True])
def test_the_border_of_a_texture_outweighs_its_stripes(spectral):
    y, x = np.mgrid[:96, :128]
    stripes = np.where(x < 64, y // 3, x // 3) % 2 * 120 + 60
    profile = edge_map(np.dstack([stripes] * 3).astype(np.uint8), spectral=spectral, thin=False)[16:80].mean(axis=0)
    assert abs(profile.argmax() - 64) <= 4 and profile.max() > 2 * profile[np.r_[20:48, 80:104]].max()


def test_a_flat_picture_has_no_edges():
    assert edge_map(np.full((45, 51, 3), 90, np.uint8)).max() < 1e-3
    assert edge_map(np.full((45, 51, 3), 90, np.uint8), spectral=True).max() < 1e-3
    assert closed_contours(np.full((45, 51, 3), 90, np.uint8)).max() < 1e-3


def test_each_basin_holds_one_minimum(rng):
    relief = rng.random((15, 19))
    basins, minima = watershed(relief), relief == ndimage.minimum_filter(relief, 3)
    assert sorted(basins[minima]) == list(range(basins.max() + 1))


@pytest.mark.parametrize("seed", range(5))
def test_merging_matches_a_search_of_all_borders_at_every_step(seed):
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(np.triu(rng.random((12, 12)) < 0.4, 1))
    lengths = rng.integers(1, 9, len(pairs))
    sums, region, expected = lengths * rng.random(len(pairs)), np.arange(12), np.zeros(len(pairs))
    while (sides := np.sort(region[pairs], axis=1)).size and (apart := sides[:, 0] != sides[:, 1]).any():
        borders = [(sides == side).all(axis=1) for side in sides[apart]]
        weakest = min(borders, key=lambda border: sums[border].sum() / lengths[border].sum())
        expected[weakest] = sums[weakest].sum() / lengths[weakest].sum()
        one, other = sides[weakest][0]
        region[region == other] = one
    assert merge_levels(pairs, sums, lengths) == pytest.approx(expected)


def test_a_contour_closes_over_a_gap_in_an_outline():
    pixels = np.full((96, 128, 3), 200, np.uint8)
    pixels[24:72, 30:96] = 40
    pixels[40:52, 60:] = np.linspace(40, 200, 68)[:, None]  # a ramp leads out of the box
    regions = ndimage.label(closed_contours(pixels) < 0.1)[0]
    assert 0 < regions[48, 45] != regions[5, 5] > 0


def test_the_figure_is_an_off_centre_object(rng):
    pixels = backdrop(rng, (2 * SIDE, 2 * SIDE))
    pixels[20:80, 44:96] = (200, 90, 30)
    chance, truth = figure(pixels, edge_map(pixels, thin=False)), np.zeros((SIDE, SIDE), bool)
    truth[10:40, 22:48] = True
    assert np.sum((chance > 0.5) & truth) > 0.8 * np.sum((chance > 0.5) | truth)
