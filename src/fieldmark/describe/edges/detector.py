"""The Berkeley edge detector (Arbeláez, Maire, Fowlkes and Malik 2011), made fast.

mPb(x, θ) is a weighted sum of χ² distances between the histograms of the two halves of a disc at x, cut at
angle θ, over L, a, b and textons and three radii each. Here the histograms live on a pyramid of summed
cells, so that every radius is the same small stencil on a coarser level.
"""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import dawsn

from fieldmark.core.types import Array

ORIENTATIONS = 8
ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS
"""The direction across each edge."""
TEXTONS = 32

# Rows are radii of 3, 5, 10 and 20 pixels; columns are L, a, b and textons. The authors' BSDS500 weights,
# for χ² between 0 and 8.
LOCAL_WEIGHTS = np.array(
    [[0.0146, 0, 0, 0], [0.0145, 0.0210, 0.0166, 0.0101], [0.0163, 0.0243, 0.0185, 0.0111], [0, 0.0287, 0.0204, 0.0141]]
)
SPECTRAL_SHARE = 0.3
CONTOUR_SHARES = 0.2, 0.45
"""The spectral step's share in where a contour runs, and in how strong it is: its grid is too coarse to place one.
Chosen on BSDS500's training photos."""


@cache
def _soft_bins(bins: int, sigma: float) -> Array:
    """Each 8-bit value's share in Gaussian bins, shape (bins, 256); `sigma` is in 25ths of the range."""
    distance = np.subtract.outer((np.arange(bins) + 0.5) / bins, np.arange(256) / 255)
    shares = np.exp(-0.5 * (distance * 25 / sigma) ** 2) + 1e-12
    return (shares / shares.sum(axis=0)).astype(np.float32)


@cache
def half_discs(radius: float) -> tuple[Array, Array, Array]:
    """A disc as pairs of opposite cells: offsets (y, x), areas, and signed areas for each orientation."""
    reach = int(radius + 0.5 - 1e-6)
    offsets = np.array([(y, x) for y in range(reach + 1) for x in range(-reach, reach + 1) if (y, x) > (0, 0)])
    fine = (np.arange(16) - 7.5) / 16
    y, x = offsets[:, 0, None, None] + fine[:, None], offsets[:, 1, None, None] + fine
    inside = np.hypot(y, x) <= radius
    area = inside.mean(axis=(1, 2))
    signed = np.array([(inside * np.sign(x * np.cos(a) + y * np.sin(a))).mean(axis=(1, 2)) for a in ANGLES])
    kept = area > 0.3
    total = area[kept].sum()
    return offsets[kept], (area[kept] / total).astype(np.float32), (signed[:, kept] / total).astype(np.float32)


def histogram_gradients(histograms: Array, weights: Array, radius: float) -> Array:
    """Σ_bins weight · ½(g − h)² / (g + h) for half discs g and h, shape (ORIENTATIONS, height, width)."""
    from fieldmark.describe.edges.loops import chi_squared

    offsets, areas, signed = half_discs(radius)
    return chi_squared(histograms, weights.astype(np.float32), offsets, areas, signed)


@cache
def _filter_bank() -> Array:
    """Even, odd and centre-surround filters of σ = 2 and 2√2 pixels, at half resolution; shape (81, 34)."""
    y, x = np.mgrid[-4:5, -4:5]
    filters = []
    for sigma in (1, np.sqrt(2)):
        for angle in ANGLES:
            across = (x * np.cos(angle) + y * np.sin(angle)) / (sigma / 2 * np.sqrt(2))
            envelope = np.exp(-((y * np.cos(angle) - x * np.sin(angle)) ** 2) / (2 * (1.5 * sigma) ** 2))
            # A Gaussian's second derivative, and its Hilbert transform by way of Dawson's function.
            filters.append(envelope * (4 * across**2 - 2) * np.exp(-(across**2)))
            filters.append(envelope * ((4 * across**2 - 2) * dawsn(across) - 2 * across))
        filters.append(np.exp(-(x**2 + y**2) / sigma**2) * 2 - np.exp(-(x**2 + y**2) / (2 * sigma**2)))
    bank = np.reshape(filters, (len(filters), -1))
    bank -= bank.mean(axis=1, keepdims=True)
    return (bank / np.abs(bank).sum(axis=1, keepdims=True)).T.astype(np.float32)


def _textons(grey: Array) -> Array:
    """Each pixel's texton: its filter responses, clustered within this picture from a fixed start."""
    windows = sliding_window_view(np.pad(grey, 4, mode="symmetric"), (9, 9))
    responses = windows.reshape(grey.size, -1) @ _filter_bank()
    responses = np.rint(4 * responses)  # or rounding errors would be clustered in flat areas
    sample = responses[np.linspace(0, grey.size - 1, 1024).astype(int)]
    by_energy = np.argsort(np.square(sample).sum(axis=1), kind="stable")
    centres = sample[by_energy[len(sample) // TEXTONS // 2 :: len(sample) // TEXTONS]]

    def nearest(vectors: Array) -> Array:
        return (vectors @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)

    for _ in range(4):
        members = np.eye(TEXTONS, dtype=np.float32)[nearest(sample)].T
        centres = (members @ sample + centres) / (members.sum(axis=1, keepdims=True) + 1)
    return nearest(responses).reshape(grey.shape)


def _halve(planes: Array) -> Array:
    tall = planes[:, 0::2] + planes[:, 1::2]
    return (tall[:, :, 0::2] + tall[:, :, 1::2]) * np.float32(0.25)


def _double(planes: Array) -> Array:
    return np.stack([cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC) for plane in planes])


@cache
def _smoothers() -> list[Array]:
    """For each orientation, a filter that smooths along the edge and little across it."""
    y, x = np.mgrid[-3:4, -3:4]
    filters = [
        np.exp(-0.5 * (((x * np.cos(a) + y * np.sin(a)) / 0.9) ** 2 + ((y * np.cos(a) - x * np.sin(a)) / 2) ** 2))
        for a in ANGLES
    ]
    return [(f / f.sum()).astype(np.float32) for f in filters]


def oriented_edges(pixels: Array) -> Array:
    """mPb of 8-bit RGB pixels, shape (ORIENTATIONS, height, width)."""
    from fieldmark.describe.edges.loops import cell_histograms

    height, width = pixels.shape[:2]
    pixels = np.pad(pixels, ((0, -height % 8), (0, -width % 8), (0, 0)), mode="symmetric")
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
    lightness = np.ascontiguousarray(lab[..., 0])
    chroma = _soft_bins(16, 1.25)[:, np.clip((np.arange(256) - 128 + 73) * 255 // 168, 0, 255)]
    textons = _textons(_halve(lightness[None].astype(np.float32))[0])
    cues = [
        cell_histograms(lightness, _soft_bins(8, 2.5), 2),
        cell_histograms(np.ascontiguousarray(lab[..., 1]), chroma.copy(), 2),
        cell_histograms(np.ascontiguousarray(lab[..., 2]), chroma.copy(), 2),
        cell_histograms(textons.astype(np.uint8), np.eye(TEXTONS, dtype=np.float32), 1),
    ]
    weights = 8 * np.repeat(LOCAL_WEIGHTS, [len(cue) for cue in cues], axis=1)
    half = np.concatenate(cues)
    quarter = _halve(half)
    edges = histogram_gradients(quarter, weights[3], 5) + histogram_gradients(quarter, weights[2], 2.5)
    edges = _double(edges) + histogram_gradients(half, weights[1], 2.5)
    edges = _double(edges) + histogram_gradients(cell_histograms(lightness, _soft_bins(8, 2.5), 1), weights[0], 2.5)
    smooth = [cv2.filter2D(plane, -1, taps) for plane, taps in zip(edges, _smoothers(), strict=True)]
    return np.stack(smooth)[:, :height, :width]


def edge_map(pixels: Array, *, spectral: bool = False, thin: bool = True) -> Array:
    """Edge strength from 0 to 1 for 8-bit RGB pixels.

    `spectral` adds gPb's global step, which favours long closed outlines. `thin` keeps only the ridges.
    """
    from fieldmark.describe.edges.loops import ridges

    oriented = oriented_edges(pixels)
    if spectral:
        from fieldmark.describe.edges.spectral import spectral_edges

        oriented += SPECTRAL_SHARE * (spectral_edges(oriented.max(axis=0), ANGLES) - oriented)
    return np.clip(1.2 * (ridges(oriented) if thin else oriented.max(axis=0)), 0, 1)


def closed_contours(pixels: Array) -> Array:
    """Thin edge strength from 0 to 1 by the full detector: mPb, the spectral step, and the merging of regions."""
    from fieldmark.describe.edges.contours import contour_map
    from fieldmark.describe.edges.loops import ridges
    from fieldmark.describe.edges.spectral import spectral_edges

    local = oriented_edges(pixels)
    change = spectral_edges(local.max(axis=0), ANGLES) - local
    relief, strength = (local + share * change for share in CONTOUR_SHARES)
    # A border that only climbs the flank of a strong edge lies on no ridge, and counts for nothing.
    on_ridge = cv2.dilate(ridges(relief), np.ones((3, 3), np.uint8)) > 0
    return np.clip(1.2 * contour_map(relief.max(axis=0), strength.max(axis=0) * on_ridge), 0, 1)
