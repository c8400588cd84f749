"""The compiled loops of the edge detector."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array


@njit(cache=True, nogil=True, fastmath=True)
def cell_histograms(values: Array, shares: Array, cell: int) -> Array:
    """The mean of shares[bin, value] over each square cell, shape (bins, rows, columns)."""
    rows, columns = values.shape[0] // cell, values.shape[1] // cell
    out = np.empty((len(shares), rows, columns), np.float32)
    by_value = np.ascontiguousarray(shares.T) / np.float32(cell * cell)
    row = np.empty((columns, len(shares)), np.float32)
    for y in range(rows):
        row[:] = 0
        for dy in range(cell):
            for x in range(columns):
                for dx in range(cell):
                    value = values[y * cell + dy, x * cell + dx]
                    for b in range(len(shares)):
                        row[x, b] += by_value[value, b]
        for b in range(len(shares)):
            for x in range(columns):
                out[b, y, x] = row[x, b]
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def chi_squared(histograms: Array, weights: Array, offsets: Array, areas: Array, signed: Array) -> Array:
    """χ² between half discs. g + h is the whole disc at every orientation, and g − h is linear in the
    differences of opposite cells. Rows are laid end to end, with mirrored margins, to make long loops."""
    _, height, width = histograms.shape
    reach, block = np.abs(offsets).max(), 256
    stride = width + 2 * reach
    length = (height * stride + block - 1) // block * block
    out = np.zeros((len(signed), length), np.float32)
    plane = np.zeros(length + 2 * reach * (stride + 1), np.float32)
    differences = np.zeros(((len(offsets) + 4) // 5 * 5, block), np.float32)
    taps = np.zeros((len(signed), len(differences)), np.float32)
    taps[:, : len(offsets)] = signed
    total, gap = np.empty(block, np.float32), np.empty(block, np.float32)
    for b in range(len(histograms)):
        if weights[b] == 0 or histograms[b].max() < 1e-3:
            continue
        for y in range(height + 2 * reach):
            source, target = histograms[b, _mirror(y - reach, height)], plane[y * stride :]
            middle = target[reach:]
            for x in range(width):
                middle[x] = source[x]
            for x in range(reach):
                target[x] = source[_mirror(x - reach, width)]
                middle[width + x] = source[_mirror(width + x, width)]
        scale = weights[b] * np.float32(0.5)
        for start in range(0, length, block):
            centre = start + reach * (stride + 1)
            total[:] = 1e-6
            for p in range(len(offsets)):
                shift = offsets[p, 0] * stride + offsets[p, 1]
                one, other, difference, area = (
                    plane[centre + shift :],
                    plane[centre - shift :],
                    differences[p],
                    areas[p],
                )
                for i in range(block):
                    difference[i] = one[i] - other[i]
                    total[i] += area * (one[i] + other[i])
            for i in range(block):
                total[i] = scale / total[i]
            for angle in range(len(signed)):
                gap[:] = 0
                for p in range(0, len(differences), 5):
                    t, d = taps[angle, p:], differences[p:]
                    t0, t1, t2, t3, t4 = t[0], t[1], t[2], t[3], t[4]
                    for i in range(block):
                        gap[i] += t0 * d[0, i] + t1 * d[1, i] + t2 * d[2, i] + t3 * d[3, i] + t4 * d[4, i]
                result = out[angle, start:]
                for i in range(block):
                    result[i] += gap[i] * gap[i] * total[i]
    return out[:, : height * stride].copy().reshape(len(signed), height, stride)[:, :, :width].copy()


@njit(cache=True, nogil=True)
def _mirror(i: int, n: int) -> int:
    i %= 2 * n
    return i if i < n else 2 * n - 1 - i


@njit(cache=True, nogil=True, fastmath=True)
def ridges(oriented: Array) -> Array:
    """The strongest orientation's response where it peaks across the edge, and 0 elsewhere."""
    count, height, width = oriented.shape
    strength, best = oriented[0].copy(), np.zeros((height, width), np.int32)
    for angle in range(1, count):
        for y in range(height):
            for x in range(width):
                best[y, x] = angle if oriented[angle, y, x] > strength[y, x] else best[y, x]
                strength[y, x] = max(strength[y, x], oriented[angle, y, x])
    angles = np.arange(count) * np.pi / count
    dys, dxs = np.sin(angles), np.cos(angles)
    out = np.zeros((height, width), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            dy, dx = dys[best[y, x]], abs(dxs[best[y, x]])
            side, peak = 1 if dxs[best[y, x]] > 0 else -1, True
            for sign in (-1, 1):
                near = (1 - dx) * strength[y, x] + dx * strength[y, x + sign * side]
                far = (1 - dx) * strength[y + sign, x] + dx * strength[y + sign, x + sign * side]
                peak &= (1 - dy) * near + dy * far <= strength[y, x]
            out[y, x] = strength[y, x] * peak
    return out


@njit(cache=True, nogil=True, fastmath=True)
def diffuse(values: Array, across: Array, down: Array) -> Array:
    """Smooth by recursive filters in four directions; a link of 0 between neighbours lets nothing pass."""
    out = values.copy()
    for _ in range(2):
        _sweep(out, across)
        _sweep(out.T, down.T)
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(plane: Array, links: Array) -> None:
    for y in range(plane.shape[0]):
        for x in range(1, plane.shape[1]):
            plane[y, x] += links[y, x - 1] * (plane[y, x - 1] - plane[y, x])
        for x in range(plane.shape[1] - 2, -1, -1):
            plane[y, x] += links[y, x] * (plane[y, x + 1] - plane[y, x])
