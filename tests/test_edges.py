import numpy as np
import pytest
from pictures import backdrop

from fieldmark.describe.edges.detector import ANGLES, edge_map, half_discs, histogram_gradients, oriented_edges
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


def test_the_figure_is_an_off_centre_object(rng):
    pixels = backdrop(rng, (2 * SIDE, 2 * SIDE))
    pixels[20:80, 44:96] = (200, 90, 30)
    chance, truth = figure(pixels, edge_map(pixels, thin=False)), np.zeros((SIDE, SIDE), bool)
    truth[10:40, 22:48] = True
    assert np.sum((chance > 0.5) & truth) > 0.8 * np.sum((chance > 0.5) | truth)
