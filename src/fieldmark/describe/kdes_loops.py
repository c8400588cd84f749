"""The compiled loops of kernel descriptors. They release the GIL, so photos run side by side on threads."""

import numpy as np
from numba import njit

from fieldmark.core.types import Array
from fieldmark.describe.kdes_basis import PATCH, STRIDE


@njit(cache=True, nogil=True, fastmath=True)
def binary_patterns(padded: Array) -> tuple[Array, Array]:
    """LBP codes as three groups of bits, and the 3×3 standard deviation, of 8-bit grey padded by 1."""
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    codes = np.zeros((3, height, width), np.uint16)
    deviation = np.empty((height, width), np.float32)
    total, squares = np.empty(width, np.int32), np.empty(width, np.int32)
    for y in range(height):
        centre = padded[y + 1, 1:]
        total[:], squares[:] = 0, 0
        for place in range(9):
            neighbour = padded[y + place // 3, place % 3 :]
            for x in range(width):
                total[x] += neighbour[x]
                squares[x] += np.int32(neighbour[x]) * np.int32(neighbour[x])
            if place != 4:
                bit = place - (place > 4)
                group, value = codes[bit // 3, y], np.uint16(1 << bit % 3)
                for x in range(width):
                    group[x] += value * (neighbour[x] >= centre[x])
        for x in range(width):
            deviation[y, x] = np.sqrt(np.float32(9 * squares[x] - total[x] * total[x]) / np.float32(72 * 255**2))
    return codes, deviation


@njit(cache=True, nogil=True, fastmath=True)
def pool(
    levels: Array, weight: Array, tables: Array, used: Array, position: Array, terms: Array, coefficients: Array
) -> Array:
    """E φ for every patch, shape (rows, outputs, columns), before contrast normalisation.

    `levels` (3, height, width) indexes `tables`; both sides are multiples of STRIDE. The picture is read
    once, a strip at a time, and a strip is the lower half of one row of patches and the upper half of the
    next. Sorted terms let each plane (a product of attribute functions) and each line (a plane summed down
    the strip) be computed once.
    """
    height, width = weight.shape
    rows, columns = height // STRIDE - 1, width // STRIDE - 1
    out = np.zeros((rows, terms[:, 5].max() + 1, columns), np.float32)
    size = STRIDE * width
    functions = np.empty((3, used.max(), size), np.float32)
    plane = np.empty(size, np.float32)
    upper = np.zeros((len(terms), width), np.float32)
    line, term = np.empty(width, np.float32), np.empty(columns, np.float32)
    flat_levels, flat_weight = levels.reshape(3, -1), weight.reshape(-1)
    for strip in range(rows + 1):
        start = strip * size
        for axis in range(3):
            level = flat_levels[axis, start : start + size]
            for f in range(used[axis]):
                table, function = tables[axis, f], functions[axis, f]
                for i in range(size):
                    function[i] = table[level[i]]
        strip_weight = flat_weight[start : start + size]
        lines = 0
        for t in range(len(terms)):
            shared = 0
            while t and shared < 5 and terms[t, shared] == terms[t - 1, shared]:
                shared += 1
            if shared < 3:
                a, b, c = functions[0, terms[t, 0]], functions[1, terms[t, 1]], functions[2, terms[t, 2]]
                for i in range(size):
                    plane[i] = strip_weight[i] * a[i] * b[i] * c[i]
            if shared < 4:
                _sum_down(plane.reshape(STRIDE, width), position[terms[t, 3]], upper[lines], line)
                lines += 1
            if strip:
                if shared < 5:
                    _sum_across(line, position[terms[t, 4]], term)
                target, coefficient = out[strip - 1, terms[t, 5]], coefficients[t]
                for column in range(columns):
                    target[column] += coefficient * term[column]
    return out


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sum_down(plane: Array, h: Array, upper: Array, line: Array) -> None:
    """Finish the patch row whose upper half is in `upper`, and start the next one there."""
    r0, r1, r2, r3, r4, r5, r6, r7 = plane[0], plane[1], plane[2], plane[3], plane[4], plane[5], plane[6], plane[7]
    for half in range(2):
        g = h[STRIDE * (1 - half) :]
        g0, g1, g2, g3, g4, g5, g6, g7 = g[0], g[1], g[2], g[3], g[4], g[5], g[6], g[7]
        target = upper if half else line
        for x in range(len(line)):
            target[x] = (
                g0 * r0[x] + g1 * r1[x] + g2 * r2[x] + g3 * r3[x] + g4 * r4[x] + g5 * r5[x] + g6 * r6[x] + g7 * r7[x]
            )
        if not half:
            for x in range(len(line)):
                line[x] += upper[x]


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sum_across(line: Array, h: Array, term: Array) -> None:
    for column in range(len(term)):
        total, start = np.float32(0), np.uint64(column * STRIDE)
        for x in range(PATCH):
            total += line[start + np.uint64(x)] * h[x]
        term[column] = total
