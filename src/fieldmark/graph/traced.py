"""An array that records what NumPy code does to it, as nodes of an ONNX graph.

It has a type and a number of axes, but no values, and its lengths are known only when the graph runs. Plain arrays
that meet it become the graph's constants. All floats are float32. What it does not support raises `TypeError`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

from fieldmark.core.types import Array

FLOAT, INT = np.dtype(np.float32), np.dtype(np.int64)
END = np.iinfo(np.int64).max
"""Of a slice that has none."""


@dataclass
class Node:
    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


@dataclass
class Trace:
    """What has been recorded so far."""

    nodes: list[Node] = field(default_factory=list)
    constants: dict[str, Array] = field(default_factory=dict)
    _names: dict[object, str] = field(default_factory=dict)
    _count: int = 0

    def new(self, dtype: DTypeLike, ndim: int, name: str = "") -> Any:
        self._count += 1
        return Traced(self, name or f"v{self._count}", np.dtype(dtype), ndim)

    def name(self, value: Any) -> str:
        """A constant is stored once, however often it is used. None is an input that is left out."""
        if value is None or isinstance(value, Traced):
            return "" if value is None else value.name
        array = np.asarray(value, order="C")
        key = (array.dtype, array.shape, hash(array.tobytes()))
        if key not in self._names:
            self.constants[self._names.setdefault(key, f"c{len(self._names)}")] = array
        return self._names[key]

    def add(self, operator: str, inputs: Sequence[Any], outputs: Sequence[Traced], **attributes: Any) -> None:
        self.nodes.append(Node(operator, [*map(self.name, inputs)], [each.name for each in outputs], attributes))


def is_traced(*values: Any) -> bool:
    return any(isinstance(value, Traced) for value in values)


def op(operator: str, *inputs: Any, dtype: DTypeLike | None = None, ndim: int | None = None, **attributes: Any) -> Any:
    """An ONNX operator with one output, by default of its first input's type and number of axes."""
    trace = next(value.trace for value in inputs if isinstance(value, Traced))
    output = trace.new(dtype or inputs[0].dtype, inputs[0].ndim if ndim is None else ndim)
    trace.add(operator, inputs, [output], **attributes)
    return output


def _narrow(dtype: DTypeLike) -> np.dtype:
    return FLOAT if np.dtype(dtype).kind == "f" else np.dtype(dtype)


def _as(value: Any, dtype: DTypeLike) -> Any:
    return value.astype(dtype) if isinstance(value, Traced) else np.asarray(value, _narrow(dtype))


def _stand_in(value: Any) -> Any:
    """A one-element array, on which NumPy itself works out a result's type and number of axes."""
    return np.ones((1,) * value.ndim, value.dtype) if isinstance(value, Traced | np.ndarray) else value


def _common(values: Sequence[Any]) -> list[Any]:
    dtype = np.result_type(*map(_stand_in, values))
    return [_as(value, dtype) for value in values]


def vector(*numbers: Any) -> Any:
    """Whole numbers, traced or not, as ONNX takes a shape."""
    return np.stack(numbers) if is_traced(*numbers) else np.array(numbers, INT)


UFUNCS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "matmul": "MatMul",
    "negative": "Neg", "absolute": "Abs", "sqrt": "Sqrt", "exp": "Exp", "log": "Log", "tanh": "Tanh",
    "rint": "Round", "floor": "Floor", "maximum": "Max", "minimum": "Min",
    "less": "Less", "less_equal": "LessOrEqual", "greater": "Greater", "greater_equal": "GreaterOrEqual",
    "equal": "Equal", "bitwise_and": "And", "bitwise_or": "Or", "invert": "Not",
}  # fmt: skip
"""The bitwise ones are for booleans only."""


def _reduction(operator: str) -> Callable:
    def reduce(x: Traced, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
        x, axes = x.astype(INT) if x.dtype == bool else x, np.atleast_1d(np.arange(x.ndim) if axis is None else axis)
        return op(operator, x, vector(*axes), ndim=x.ndim - len(axes) * (not keepdims), keepdims=int(keepdims))

    return reduce


class Traced(NDArrayOperatorsMixin):
    def __init__(self, trace: Trace, name: str, dtype: np.dtype, ndim: int) -> None:
        self.trace, self.name, self.dtype, self.ndim = trace, name, dtype, ndim

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("A traced array has no values; use np.where, or branch from fieldmark.graph.forms.")

    __bool__ = __iter__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: tuple = ()) -> Any:
        if ufunc is np.square:
            return self * self
        if method != "__call__" or ufunc.__name__ not in UFUNCS:
            return NotImplemented
        like = np.asarray(ufunc(*map(_stand_in, inputs)))
        operands = _common(inputs) if like.dtype == bool else [_as(value, like.dtype) for value in inputs]
        result = op(UFUNCS[ufunc.__name__], *operands, dtype=_narrow(like.dtype), ndim=like.ndim)
        for target in out:
            target.name = result.name
        return result

    def __array_function__(self, function: Callable, _: Any, args: tuple, kwargs: dict) -> Any:
        return FUNCTIONS[function](*args, **kwargs) if function in FUNCTIONS else NotImplemented

    sum, mean, max, min = map(_reduction, ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"))

    def argmax(self, axis: int) -> Any:
        return op("ArgMax", self, dtype=INT, ndim=self.ndim - 1, axis=axis, keepdims=0)

    def cumsum(self, axis: int) -> Any:
        return op("CumSum", self.astype(INT) if self.dtype == bool else self, np.int64(axis))

    def clip(self, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Any:
        dtype = _narrow(dtype)
        return self if dtype == self.dtype else op("Cast", self, dtype=dtype, to=dtype)

    @property
    def shape(self) -> tuple[Any, ...]:
        lengths = op("Shape", self, dtype=INT, ndim=1)
        return tuple(lengths[axis] for axis in range(self.ndim))

    def reshape(self, *shape: Any) -> Any:
        return op("Reshape", self, vector(*shape), ndim=len(shape))

    def transpose(self, *axes: int) -> Any:
        return op("Transpose", self, perm=list(axes))

    @property
    def mT(self) -> Any:
        return self.transpose(*range(self.ndim - 2), self.ndim - 1, self.ndim - 2)

    T = mT

    def __getitem__(self, key: Any) -> Any:
        """Slices, None, an ellipsis, and whole numbers or arrays of them, each of which picks along its own axis."""
        keys, result, axis = key if isinstance(key, tuple) else (key,), self, 0
        for item in keys:
            if item is Ellipsis:
                axis += self.ndim - sum(other is not None and other is not Ellipsis for other in keys)
            elif item is None:
                result, axis = op("Unsqueeze", result, vector(axis), ndim=result.ndim + 1), axis + 1
            elif isinstance(item, slice):
                step = item.step or 1
                start = (0 if step > 0 else -1) if item.start is None else item.start
                stop = (END if step > 0 else -END) if item.stop is None else item.stop
                if not (item.start is item.stop is item.step is None):
                    result = op("Slice", result, vector(start), vector(stop), vector(axis), vector(step))
                axis += 1
            else:
                index = _as(item, INT)
                result = op("Gather", result, index, ndim=result.ndim + index.ndim - 1, axis=axis)
                axis += index.ndim
        return result


def _where(condition: Any, one: Any, other: Any) -> Any:
    one, other = _common([one, other])
    return op("Where", condition, one, other, dtype=one.dtype, ndim=max(condition.ndim, one.ndim, other.ndim))


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Any:
    return op("Concat", *_common([each if is_traced(each) else np.asarray(each) for each in arrays]), axis=axis)


def _stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    new_axis = (*[slice(None)] * axis, None) if axis >= 0 else (..., None, *[slice(None)] * (-1 - axis))
    return _concatenate([(each if is_traced(each) else np.asarray(each))[new_axis] for each in arrays], axis)


def _split(x: Traced, count: int) -> list[Traced]:
    parts = [x.trace.new(x.dtype, x.ndim) for _ in range(count)]
    x.trace.add("Split", [x], parts, num_outputs=count)
    return parts


def _inner_products(subscripts: str, one: Any, other: Any) -> Any:
    """Only sums of products along the last axes, as in "ij,ij->i"."""
    left, right, kept = subscripts.replace("->", ",").split(",")
    if left != right or not left.startswith(kept):
        raise TypeError(f"The einsum {subscripts} cannot be traced.")
    return (one * other).sum(axis=tuple(range(len(kept) - len(left), 0)))


FUNCTIONS: dict[Callable, Callable] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.split: _split,
    np.einsum: _inner_products,
    np.ones_like: lambda x: op("Expand", np.ones((), x.dtype), vector(*x.shape), ndim=x.ndim),
}
