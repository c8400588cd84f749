"""A linear classifier's weights in four bits each.

A score sums tens of thousands of weights, whose rounding errors are independent, so they all but cancel.
"""

import numpy as np

from fieldmark.core.types import Array

LARGEST = 7
"""Weights are whole multiples of a step, from −LARGEST to LARGEST."""
RUN = 128
"""So many of a class's successive weights share a step, which then adds a quarter of a bit to each."""


def _runs(rows: Array) -> Array:
    """Rows of shape (dimensions, classes) as (runs, RUN, classes), filled up with zeros."""
    missing = -len(rows) % RUN
    if missing:
        rows = np.pad(rows, ((0, missing), (0, 0)))
    return rows.reshape(-1, RUN, rows.shape[1])


def pack(weights: Array) -> dict[str, Array]:
    """For weights of shape (regions, dimensions, classes). A byte holds one from each half of a run."""
    codes, steps = [], []
    for runs in map(_runs, weights):
        largest = np.maximum(runs.max(axis=1, keepdims=True), -runs.min(axis=1, keepdims=True))
        # A step of few digits has exact multiples, so packing the unpacked weights gives the same bytes.
        fraction, exponent = np.frexp(np.maximum(largest / LARGEST, 1e-30))
        step = np.ldexp(np.rint(256 * fraction) / 256, exponent)
        levels = (runs / step + (LARGEST + 0.5)).astype(np.uint8)
        codes.append(levels[:, : RUN // 2] * 16 + levels[:, RUN // 2 :])
        steps.append(np.where(largest > 0, step, 0))
    return {"codes": np.stack(codes), "steps": np.stack(steps), "shape": np.array(weights.shape)}


def unpack(codes: Array, steps: Array, shape: Array, out: Array | None = None) -> Array:
    regions, dimensions, classes = shape
    if codes.shape != (regions, -(-dimensions // RUN), RUN // 2, classes):
        raise ValueError(f"weights of the shape {shape} cannot have codes of the shape {codes.shape}")
    out = np.empty(shape, np.float32) if out is None else out
    for weights, pairs, step in zip(out, codes, steps, strict=True):
        levels = np.concatenate([pairs // 16, pairs & 15], axis=1).astype(np.int8) - LARGEST
        weights[:] = (levels * step).reshape(-1, classes)[:dimensions]
    return out
