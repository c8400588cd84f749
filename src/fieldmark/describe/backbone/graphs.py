"""DINOv2's transformer blocks as ONNX graphs, built from the publisher's weights.

One graph per block lets the caller thin out the tokens between blocks. Layer norms' shifts and the layer
scales are folded into the neighbouring weights.
"""

from collections.abc import Mapping

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fieldmark.core.types import Array
from fieldmark.describe.backbone.precision import SHARED_SCALE, quantise, smoothing

NORMS = ("norm1", "norm2")


class _Graph:
    def __init__(self, precision: str) -> None:
        self.precision, self.eight_bit = precision, precision in ("int8", SHARED_SCALE)
        self.nodes: list = []
        self.constants: list = []

    def op(self, kind: str, *inputs: str | Array, name: str = "", **attributes: object) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        name = name or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))  # type: ignore[arg-type]
        return name

    def cast(self, x: str, to: int, name: str = "") -> str:
        """In half precision, only the branches are float16: the residual stream and its norms stay float32."""
        return self.op("Cast", x, to=to, name=name) if self.precision == "float16" else x

    def linear(self, x: str, weight: Array, bias: Array, *, after_gelu: bool = False) -> str:
        """x weightᵀ + bias."""
        if not self.eight_bit:
            return self.op(
                "Add", self.op("MatMul", x, weight.T.astype(self.precision, "C")), bias.astype(self.precision)
            )
        if after_gelu and self.precision == "int8":
            # GELU is at least −0.17, so with 1 added the divisor is positive, and small tokens stay near their size.
            size = self.op("Add", self.op("ReduceMax", x, axes=[-1]), np.ones((), np.float32))
            x = self.op("Mul", x, self.op("Reciprocal", size))
            product = self.op("DynamicQuantizeMatMul", x, *quantise(weight.T), domain="com.microsoft")
            return self.op("Add", self.op("Mul", product, size), bias)
        return self.op("DynamicQuantizeMatMul", x, *quantise(weight.T), "", bias, domain="com.microsoft")


def block(
    weights: Mapping[str, Array],
    index: int,
    heads: int,
    epsilon: float,
    precision: str,
    *,
    peaks: Mapping[str, Array] | None = None,
    show_norms: bool = False,
) -> bytes:
    """Block `index`: tokens (n, width) to new tokens, and the class token's attention (heads, n).

    A second input, `log_sizes`, is added to the attention logits, so that a merged token draws the
    attention of all that it stands for. In float16 everything has a first axis of photos, and `log_sizes`
    has the shape (photos, 1, 1, n). `show_norms` adds the outputs of `NORMS`, whose `peaks` 8 bits need.
    """

    def pair(name: str) -> tuple[Array, Array]:
        return weights[f"encoder.layer.{index}.{name}.weight"], weights[f"encoder.layer.{index}.{name}.bias"]

    def after_norm(x: str, norm: str, weight: Array, bias: Array) -> str:
        gain, shift = pair(norm)
        factors = smoothing(peaks[norm], weight) if peaks else np.float32(1)
        x = graph.op("LayerNormalization", x, gain / factors, epsilon=epsilon, name=norm)
        return graph.linear(graph.cast(x, TensorProto.FLOAT16), weight * factors, bias + weight @ shift)

    def residual(x: str, branch: str, layer: str, scaler: str, name: str = "") -> str:
        (weight, bias), scale = pair(layer), weights[f"encoder.layer.{index}.{scaler}.lambda1"]
        if batched:  # folded in, the smallest layer scales would vanish in float16
            return graph.op(
                "Add",
                x,
                graph.op("Mul", graph.cast(graph.linear(branch, weight, bias), TensorProto.FLOAT), scale),
                name=name,
            )
        branch = graph.linear(branch, weight * scale[:, None], bias * scale, after_gelu=layer == "mlp.fc2")
        return graph.op("Add", x, branch, name=name)

    graph, batched = _Graph(precision), precision == "float16"
    photos, split, join = ([0], [2, 0, 3, 1, 4], [0, 2, 1, 3]) if batched else ([], [1, 2, 0, 3], [1, 0, 2])
    width = len(pair("norm1")[0])
    projections = [pair(f"attention.attention.{name}") for name in ("query", "key", "value")]
    qkv = after_norm("tokens", "norm1", *(np.concatenate(parts) for parts in zip(*projections, strict=True)))
    qkv = graph.op("Transpose", graph.op("Reshape", qkv, np.array([*photos, -1, 3, heads, width // heads])), perm=split)
    query, key, value = (graph.op("Gather", qkv, np.array(i)) for i in range(3))
    scale = (width // heads) ** -0.5
    logits = graph.op("FusedMatMul", query, key, transB=1, alpha=scale, domain="com.microsoft")
    attention = graph.op("Softmax", graph.op("Add", logits, graph.cast("log_sizes", TensorProto.FLOAT16)))
    first_row = graph.op("Gather", attention, np.array(0), axis=1 + batched, name="" if batched else "attention")
    graph.cast(first_row, TensorProto.FLOAT, "attention")
    mixed = graph.op("Transpose", graph.op("MatMul", attention, value), perm=join)
    x = residual(
        "tokens", graph.op("Reshape", mixed, np.array([*photos, -1, width])), "attention.output.dense", "layer_scale1"
    )
    gelu = "FastGelu" if graph.eight_bit else "Gelu"  # its error is far below that of 8 bits
    hidden = graph.op(gelu, after_norm(x, "norm2", *pair("mlp.fc1")), domain="com.microsoft")
    residual(x, hidden, "mlp.fc2", "layer_scale2", "output")

    shapes: dict[str, list] = {
        "tokens": ["n", width],
        "log_sizes": ["n"],
        "output": ["n", width],
        "attention": [heads, "n"],
    }
    if show_norms:
        shapes |= {norm: ["n", width] for norm in NORMS}
    if batched:
        shapes = {name: ["photos", *shape] for name, shape in shapes.items()} | {"log_sizes": ["photos", 1, 1, "n"]}
    ends = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    return helper.make_model(
        helper.make_graph(graph.nodes, f"block{index}", ends[:2], ends[2:], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    ).SerializeToString()
