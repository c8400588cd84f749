"""From a traced function to an ONNX file of standard operators."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from fieldmark.graph.forms import Outputs
from fieldmark.graph.traced import Node, Trace, Traced

OPSET, IR_VERSION = 20, 9
"""The first that have Gelu, and Resize with antialiasing."""
Inputs = Mapping[str, tuple[DTypeLike, Sequence[int | str]]]
"""Each input's type and shape, with a name for a length that may vary."""


def to_onnx(function: Callable[..., Outputs], inputs: Inputs, metadata: Mapping[str, str] | None = None) -> bytes:
    """Whatever no output needs is left out."""
    trace = Trace()
    arguments = [trace.new(dtype, len(shape), name) for name, (dtype, shape) in inputs.items()]
    declared = [_declared(value, shape) for value, (_, shape) in zip(arguments, inputs.values(), strict=True)]
    outputs = []
    for name, value in function(*arguments).items():
        outputs.append(trace.new(value.dtype, value.ndim, name))
        trace.add("Identity", [value], outputs[-1:])
    needed: set[str] = set()
    graph = _graph(trace.nodes, outputs, needed)
    graph.input.extend(declared)
    graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in trace.constants.items() if name in needed)
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="fieldmark")
    helper.set_model_props(model, dict(metadata or {}))
    return model.SerializeToString()


def _declared(value: Traced, shape: Sequence[int | str | None]) -> Any:
    return helper.make_tensor_value_info(value.name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def _graph(nodes: list[Node], outputs: list[Traced], needed: set[str]) -> Any:
    """`needed` gains every name that the outputs rest on."""
    needed.update(value.name for value in outputs)
    kept = []
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            attributes = {name: _attribute(value, needed) for name, value in node.attributes.items()}
            kept.append(helper.make_node(node.operator, node.inputs, node.outputs, node.outputs[0], **attributes))
    return helper.make_graph(kept[::-1], "fieldmark", [], [_declared(value, [None] * value.ndim) for value in outputs])


def _attribute(value: Any, needed: set[str]) -> Any:
    if isinstance(value, tuple):  # a branch, or a loop's body
        nodes, outputs, inputs = value
        graph = _graph(nodes, outputs, needed)
        graph.input.extend(_declared(each, [None] * each.ndim) for each in inputs)
        return graph
    return helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value
