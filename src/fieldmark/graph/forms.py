"""The few steps that NumPy and ONNX spell differently. Each takes plain or traced arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.types import Array
from fieldmark.graph.traced import FLOAT, INT, Trace, is_traced, op, vector

Outputs = dict[str, Any]
SEVEN_BITS = 63
"""With an offset of 64, two products with any signed bytes still fit the 16 bits in which AVX2 adds them."""


def arange(count: Any) -> Array:
    return op("Range", np.int64(0), count, np.int64(1), ndim=1) if is_traced(count) else np.arange(count)


def softmax(x: Array, axis: int) -> Array:
    if is_traced(x):
        return op("Softmax", x, axis=axis)
    powers = np.exp(x - x.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


def largest(x: Any, count: Any) -> Array:
    """The `count` largest values along the last axis, in falling order."""
    if not is_traced(x):
        return -np.sort(np.partition(-x, count - 1, axis=-1)[..., :count], axis=-1)
    outputs = [x.trace.new(x.dtype, x.ndim), x.trace.new(INT, x.ndim)]
    x.trace.add("TopK", [x, vector(count)], outputs)
    return outputs[0]


def falling_order(x: Array) -> Array:
    """The places of a vector's values, the largest first, and equal ones as they stand."""
    if not is_traced(x):
        return np.argsort(-x, kind="stable")
    traced: Any = x
    outputs = [traced.trace.new(x.dtype, 1), traced.trace.new(INT, 1)]
    traced.trace.add("TopK", [x, vector(x.shape[0])], outputs)
    return outputs[1]


def true_places(mask: Array) -> Array:
    return op("NonZero", mask, dtype=INT, ndim=2)[0] if is_traced(mask) else np.flatnonzero(mask)


def rows_at(table: Array, index: Array) -> Array:
    """table[index], where the table may be plain and the index traced."""
    if not is_traced(index):
        return table[index]
    return op("Gather", table.astype(FLOAT), index, ndim=table.ndim + index.ndim - 1, axis=0)


def pick_each(x: Array, index: Array) -> Array:
    """x[i, index[i]] for each i."""
    if not is_traced(x, index):
        return x[np.arange(len(index)), index]
    return op("GatherND", x, index[:, None], ndim=x.ndim - 1, batch_dims=1)


def ranks(x: Array) -> Array:
    """How many of a vector's values come before each: the larger ones, and the equal ones that stand earlier."""
    index = arange(x.shape[0])
    return ((x > x[:, None]) | ((x == x[:, None]) & (index < index[:, None]))).astype(np.float32).sum(axis=1)


def one_hot(index: Array, count: Any) -> Array:
    """Shape (count, len(index)), so that a product with it adds up rows by their index."""
    return (arange(count)[:, None] == index).astype(np.float32)


def sum_columns(x: Array, index: Array, count: int) -> Array:
    """Each row's sums over the columns that have the same index, shape (rows, count)."""
    if not is_traced(x):
        from fieldmark.kmeans import sum_by

        return sum_by(index, x.T, count).T
    rows = x.shape[0]
    zeros, places = (op("Expand", a, vector(rows, len(a)), ndim=2) for a in (np.zeros(count, FLOAT), index.astype(INT)))
    return op("ScatterElements", zeros, places, x, axis=1, reduction="add")


def times_bytes(x: Array, signed_bytes: Array) -> Array:
    """x @ signed_bytes. A graph rounds each row of x to 7 bits, which is several times as fast as floats."""
    if not is_traced(x):
        return x @ as_float32(signed_bytes)
    step = np.abs(x).max(axis=-1, keepdims=True) / SEVEN_BITS + 1e-12
    product = op("MatMulInteger", (np.rint(x / step) + SEVEN_BITS + 1).astype(np.uint8), signed_bytes, dtype=np.int32)
    offset = (SEVEN_BITS + 1) * signed_bytes.sum(axis=-2, keepdims=True, dtype=np.int32)
    return (product - offset).astype(np.float32) * step


def branch(condition: Any, if_true: Callable[[], Outputs], if_false: Callable[[], Outputs]) -> Outputs:
    """Only the chosen one runs. Both give arrays of the same names, types and numbers of axes."""
    if not is_traced(condition):
        return if_true() if condition else if_false()
    trace, bodies = condition.trace, dict[str, tuple]()
    outer = trace.nodes
    for name, body in (("then_branch", if_true), ("else_branch", if_false)):
        trace.nodes = []
        results = _named_here(trace, dict(sorted(body().items())))
        bodies[name] = (trace.nodes, [*results.values()], [])
    trace.nodes = outer
    outputs = {key: trace.new(value.dtype, value.ndim) for key, value in results.items()}
    trace.add("If", [condition], [*outputs.values()], **bodies)
    return outputs


def loop(count: Any, step: Callable[[Any, Outputs], Outputs], state: Outputs) -> Outputs:
    """The state after `step(number, state)` for each number below a traced `count`. Its arrays may change in length."""
    trace = count.trace
    outer, trace.nodes = trace.nodes, []
    number, going_on = trace.new(INT, 0), trace.new(bool, 0)
    before = {key: trace.new(value.dtype, value.ndim) for key, value in state.items()}
    after = step(number, before)
    results = _named_here(trace, {"": going_on} | {key: after[key] for key in state})
    body, trace.nodes = (trace.nodes, [*results.values()], [number, going_on, *before.values()]), outer
    outputs = {key: trace.new(value.dtype, value.ndim) for key, value in state.items()}
    trace.add("Loop", [count, np.True_, *state.values()], [*outputs.values()], body=body)
    return outputs


def joined_results(count: Any, work: Callable[[Any], Outputs], empty: Outputs) -> Outputs:
    """The rows that `work` gives for each number below a traced `count`, end to end. `empty` has arrays of no rows."""

    def step(number: Any, so_far: Outputs) -> Outputs:
        results = work(number)
        return {key: np.concatenate([rows, results[key]]) for key, rows in so_far.items()}

    return loop(count, step, empty)


def _named_here(trace: Trace, values: Outputs) -> Outputs:
    """Each result of a branch or a loop needs a name within it, even if it is a constant."""
    results = {}
    for key, value in values.items():
        results[key] = trace.new(value.dtype, value.ndim)
        trace.add("Identity", [value], [results[key]])
    return results
