"""A transformer's block: its weights made ready for one precision, and its arithmetic as a graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fieldmark.core.trees import Tree
from fieldmark.core.types import Array
from fieldmark.describe.backbone.precision import SHARED_SCALE, quantise, smoothing
from fieldmark.graph.forms import softmax
from fieldmark.graph.traced import FLOAT, op


class Step(NamedTuple):
    """What a block computes."""

    tokens: Array
    attention: Array
    """The class token's, shape (heads, tokens)."""
    values: Array
    """What each token offers to those that attend to it, shape (heads, tokens, width / heads)."""
    norms: dict[str, Array]
    """The outputs of its two layer norms."""


def prepare(block: Tree, precision: str, peaks: Mapping[str, Array] | None = None) -> Tree:
    """Layer norms' shifts and the layer scales are folded into the neighbouring weights.

    `peaks` holds the largest output of each norm in each channel, which 8 bits need.
    """

    def linear(weight: Array, bias: Array, *, scale: Array | float = 1.0) -> Tree:
        if precision == "float16":  # folded in, the smallest layer scales would vanish
            return {"weight": weight.T.astype(np.float16), "scale": np.asarray(scale, FLOAT), "bias": bias * scale}
        weight = weight.T * scale
        if precision == "float32":
            return {"weight": weight, "bias": bias * scale}
        return dict(zip(("weight", "scale"), quantise(weight), strict=True)) | {"bias": bias * scale}

    ready: Tree = {"gain": block["norm1"][0]}
    for norm, layer in (("norm1", "qkv"), ("norm2", "widen")):
        (gain, shift), (weight, bias) = block[norm], block[layer]
        factors = smoothing(peaks[norm], weight) if peaks else np.float32(1)
        ready |= {norm: gain / factors, layer: linear(weight * factors, bias + weight @ shift)}
    for layer, scale in (("mix", "scale1"), ("narrow", "scale2")):
        ready[layer] = linear(*block[layer], scale=block[scale])
    return ready | {"precision": precision}


def layer_norm(x: Array, gain: Array, epsilon: float) -> Array:
    return op("LayerNormalization", x, gain, epsilon=epsilon)


def _product(x: Any, layer: Tree) -> Array:
    weight = layer["weight"]
    if weight.dtype == np.int8:  # ONNX Runtime fuses these five operators into one
        rounded, step, zero = x.trace.new(np.uint8, 2), x.trace.new(FLOAT, 0), x.trace.new(np.uint8, 0)
        x.trace.add("DynamicQuantizeLinear", [x], [rounded, step, zero])
        product = op("MatMulInteger", rounded, weight, zero, np.zeros(weight.shape[1], np.int8), dtype=np.int32)
        return product.astype(FLOAT) * (step * layer["scale"])
    if weight.dtype == np.float16:
        product = op("MatMul", op("Cast", x, dtype=weight.dtype, to=weight.dtype), weight)
        return product.astype(FLOAT) * layer["scale"]
    return x @ weight


def run_block(x: Array, block: Tree, heads: int, epsilon: float, log_sizes: Array | None = None) -> Step:
    """Tokens have the shape (n, width). `log_sizes` is added to the attention logits, so that a merged token draws
    the attention of all that it stands for."""

    def linear(x: Array, name: str) -> Array:
        return _product(x, block[name]) + block[name]["bias"]

    width, precision = len(block["gain"]), block["precision"]
    first = layer_norm(x, block["norm1"], epsilon)
    queries, keys, values = np.split(linear(first, "qkv").reshape(-1, 3 * heads, width // heads).transpose(1, 0, 2), 3)
    logits = queries @ keys.mT * (width // heads) ** -0.5
    attention = softmax(logits if log_sizes is None else logits + log_sizes, -1)
    x = x + linear((attention @ values).transpose(1, 0, 2).reshape(-1, width), "mix")

    second = layer_norm(x, block["norm2"], epsilon)
    # The error of GELU by tanh is far below that of 8 bits.
    hidden = op("Gelu", linear(second, "widen"), approximate="tanh" if precision in ("int8", SHARED_SCALE) else "none")
    if precision == "int8":
        # GELU is at least −0.17, so with 1 added the divisor is positive, and small tokens stay near their size.
        size = hidden.max(axis=-1, keepdims=True) + 1
        x = x + _product(hidden * op("Reciprocal", size), block["narrow"]) * size + block["narrow"]["bias"]
    else:
        x = x + linear(hidden, "narrow")
    return Step(x, attention[:, 0], values, {"norm1": first, "norm2": second})
