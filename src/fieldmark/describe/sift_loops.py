"""The compiled loops of dense SIFT."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array

f32 = np.float32


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _eighths(dy: np.float32, dx: np.float32) -> np.float32:
    """The angle of (dx, dy) in eighths of a turn, from 0 to 8, to 2e-5."""
    small, large = min(abs(dx), abs(dy)), max(abs(dx), abs(dy))
    t = small / (large + f32(1e-20))
    s = t * t
    a = t * (f32(1.273069) + s * (f32(-0.420550) + s * (f32(0.229363) + s * (f32(-0.108395) + s * f32(0.026528)))))
    a = f32(2) - a if abs(dy) > abs(dx) else a
    a = f32(4) - a if dx < 0 else a
    return f32(8) - a if dy < 0 else a


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def cells(padded: Array, size: int, pitch: int, x0: int, y0: int) -> Array:
    """The gradient histogram of every cell of `size` pixels whose corner is on a lattice of `pitch` from (x0, y0).

    `padded` has a margin of one pixel. A pixel's magnitude is shared linearly between two of 8 orientations,
    and falls linearly to 0 at `size` from the cell's centre. Shape (rows, columns, 8).
    """
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    rows, columns = (height - y0 - size) // pitch + 1, (width - x0 - size) // pitch + 1
    before = size // 2
    taps = np.maximum(1 - np.abs(np.arange(2 * size) - before - (size - 1) / 2) / size, 0).astype(np.float32)
    ring = 2 * size // pitch + 1
    strips = np.zeros((ring, 8, width + 2 * size), np.float32)
    magnitude, angle, plane = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    across = np.empty((width + 2 * size) * 8, np.float32)
    out = np.empty((rows, columns, 8), np.float32)
    done = 0
    for y in range(height):
        above, left, right, below = padded[y, 1:], padded[y + 1], padded[y + 1, 2:], padded[y + 2, 1:]
        for x in range(width):
            dx, dy = (right[x] - left[x]) * f32(0.5), (below[x] - above[x]) * f32(0.5)
            magnitude[x], angle[x] = np.sqrt(dx * dx + dy * dy), _eighths(dy, dx)
        last = min((y - y0 + before) // pitch, rows - 1)
        for o in range(8):
            for x in range(width):
                gap = abs(angle[x] - f32(o))
                plane[x] = magnitude[x] * max(f32(1) - min(gap, f32(8) - gap), f32(0))
            for row in range(done, last + 1):
                strip, tap = strips[row % ring, o, before:], taps[y - y0 + before - row * pitch]
                for x in range(width):
                    strip[x] += tap * plane[x]
        while done < rows and (y == height - 1 or y - y0 + before - done * pitch == 2 * size - 1):
            _sum_across(strips[done % ring], taps, pitch, x0, across, out[done])
            done += 1
    return out


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sum_across(strip: Array, taps: Array, pitch: int, x0: int, across: Array, out: Array) -> None:
    """Finish a row of cells and clear its strip. With orientations side by side, a cell is a run of memory."""
    for x in range(strip.shape[1]):
        for o in range(8):
            across[8 * x + o] = strip[o, x]
    strip[:] = 0
    for column in range(len(out)):
        a = b = c = d = e = f = g = h = f32(0)
        for t in range(len(taps)):
            v, tap = across[np.uint64(8 * (x0 + column * pitch + t)) :], taps[t]
            a, b, c, d = a + tap * v[0], b + tap * v[1], c + tap * v[2], d + tap * v[3]
            e, f, g, h = e + tap * v[4], f + tap * v[5], g + tap * v[6], h + tap * v[7]
        cell = out[column]
        cell[0], cell[1], cell[2], cell[3], cell[4], cell[5], cell[6], cell[7] = a, b, c, d, e, f, g, h


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def assemble(planes: Array, corners: Array, hop: int, window: Array, floor: float, root: bool, out: Array) -> None:
    """Fill a row of `out` for each (x, y) corner on the lattice with the 4×4 cells, `hop` apart, of each plane.

    A row is scaled to length 1, clipped at 0.2 and scaled again; with `root`, to the square root of its L1
    shares. One whose raw length is under `floor` is shorter in proportion.
    """
    length = 128 * len(planes)
    for n in range(len(corners)):
        row = out[n]
        for p in range(len(planes)):
            for i in range(4):
                line = planes[p, corners[n, 1] + i * hop]
                for j in range(4):
                    cell, target, weight = (
                        line[corners[n, 0] + j * hop],
                        row[np.uint64(128 * p + 32 * i + 8 * j) :],
                        window[i, j],
                    )
                    for o in range(8):
                        target[o] = weight * cell[o]
        raw = f32(0)
        for k in range(length):
            raw += row[k] * row[k]
        raw = np.sqrt(raw)
        limit, total, squares = f32(0.2) * raw, f32(1e-20), f32(1e-20)
        for k in range(length):
            row[k] = min(row[k], limit)
            total += row[k]
            squares += row[k] * row[k]
        scale = min(raw / f32(floor), f32(1)) / np.sqrt(total if root else squares)
        for k in range(length):
            row[k] = scale * (np.sqrt(row[k]) if root else row[k])
