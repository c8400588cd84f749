"""An array that records what NumPy code does to it, as nodes of an ONNX graph.

It has a type and a number of axes, but no values, and its lengths are known only when the graph runs. Plain arrays
that meet it become the graph's constants. All floats are float32. What it does not support raises `TypeError`.

A graph's values never change. So `x += y` points `x` at a new value, and the views that NumPy would have changed
with it can no longer be used.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import EllipsisType, NoneType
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
class Memory:
    """Shared by an array and its views."""

    scope: list[Node]
    """The nodes of the graph, or of the branch, in which it was made."""
    overwritten: bool = False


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
        if value is None:
            return ""
        if isinstance(value, Traced):
            if value.memory.overwritten:
                raise TypeError("An array changed in place under another name cannot be traced; use x = x + y.")
            return value.name
        array = np.asarray(value, order="C")
        key = (array.dtype, array.shape, hash(array.tobytes()))
        if key not in self._names:
            self.constants[self._names.setdefault(key, f"c{len(self._names)}")] = array.copy()  # it may yet be changed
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
"""Those of `LOGICAL` are for booleans only."""
LOGICAL = ("bitwise_and", "bitwise_or", "invert")


def _reduction(operator: str, function: Callable) -> Callable:
    def reduce(x: Traced, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
        like = np.asarray(function(_stand_in(x), axis, keepdims=keepdims))
        axes = np.atleast_1d(np.arange(x.ndim) if axis is None else axis)
        x = x.astype(INT if like.dtype == bool or like.dtype.kind == "u" else like.dtype)
        if len(axes) and x.ndim:  # ONNX takes no axes to mean all
            x = op(operator, x, vector(*axes), ndim=like.ndim, keepdims=int(keepdims))
        return x.astype(like.dtype)

    return reduce


def _unpacked(numbers: tuple) -> tuple:
    """NumPy takes both `reshape(2, 3)` and `reshape((2, 3))`."""
    return tuple(numbers[0]) if len(numbers) == 1 and isinstance(numbers[0], tuple | list) else numbers


class Traced(NDArrayOperatorsMixin):
    def __init__(self, trace: Trace, name: str, dtype: np.dtype, ndim: int) -> None:
        self.trace, self.name, self.dtype, self.ndim = trace, name, dtype, ndim
        self.memory = Memory(trace.nodes)

    def _view(self, result: Traced) -> Any:
        result.memory = self.memory
        return result

    def __array__(self, *_: Any, **__: Any) -> Array:
        raise TypeError("A traced array has no values; use np.where, or branch from fieldmark.graph.forms.")

    __bool__ = __iter__ = __array__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: tuple = ()) -> Any:
        if method != "__call__" or (out and not (out[0] is inputs[0] and is_traced(out[0]))):
            return NotImplemented
        if ufunc is np.square:
            ufunc, inputs = np.multiply, inputs * 2
        if ufunc.__name__ not in UFUNCS:
            return NotImplemented
        like = np.asarray(ufunc(*map(_stand_in, inputs)))
        operands = _common(inputs) if like.dtype == bool else [_as(value, like.dtype) for value in inputs]
        if ufunc.__name__ != "equal" and (operands[0].dtype == bool) != (ufunc.__name__ in LOGICAL):
            raise TypeError(f"{ufunc.__name__} of {operands[0].dtype} cannot be traced.")
        result = op(UFUNCS[ufunc.__name__], *operands, dtype=_narrow(like.dtype), ndim=like.ndim)
        return out[0]._overwrite(result) if out else result

    def _overwrite(self, result: Traced) -> Traced:
        if result.ndim != self.ndim or not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise TypeError(f"{result.ndim} axes of {result.dtype} cannot be written into {self.ndim} of {self.dtype}.")
        result, self.memory.overwritten = result.astype(self.dtype), True
        # NumPy replaces a scalar rather than change it, and a branch that is not taken must change nothing.
        if self.ndim == 0 or self.memory.scope is not self.trace.nodes:
            return result
        self.name, self.memory = result.name, result.memory
        return self

    def __array_function__(self, function: Callable, _: Any, args: tuple, kwargs: dict) -> Any:
        return FUNCTIONS[function](*args, **kwargs) if function in FUNCTIONS else NotImplemented

    sum, mean = _reduction("ReduceSum", np.sum), _reduction("ReduceMean", np.mean)
    max, min = _reduction("ReduceMax", np.max), _reduction("ReduceMin", np.min)

    def argmax(self, axis: int) -> Any:
        numbers = self.astype(FLOAT) if self.dtype == bool else self
        return op("ArgMax", numbers, dtype=INT, ndim=self.ndim - 1, axis=_axis(self, axis), keepdims=0)

    def cumsum(self, axis: int) -> Any:
        sums = op("CumSum", self if self.dtype == FLOAT else self.astype(INT), np.int64(_axis(self, axis)))
        return sums.astype(_stand_in(self).cumsum().dtype)

    def clip(self, low: Any, high: Any) -> Any:
        return np.minimum(np.maximum(self, low), high)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Any:
        dtype = _narrow(dtype)
        if dtype != self.dtype:
            return op("Cast", self, dtype=dtype, to=dtype)
        return Traced(self.trace, self.trace.name(self), dtype, self.ndim) if copy else self

    @property
    def shape(self) -> tuple[Any, ...]:
        lengths = op("Shape", self, dtype=INT, ndim=1)
        return tuple(lengths[axis] for axis in range(self.ndim))

    def reshape(self, *shape: Any) -> Any:
        shape = _unpacked(shape)
        if any(not is_traced(length) and length == 0 for length in shape):  # ONNX would keep the old length
            raise TypeError("Reshaping to a length of 0 cannot be traced.")
        return self._view(op("Reshape", self, vector(*shape), ndim=len(shape)))

    def transpose(self, *axes: Any) -> Any:
        order = [axis % self.ndim for axis in _unpacked(axes)] or list(reversed(range(self.ndim)))
        return self._view(op("Transpose", self, perm=order)) if self.ndim > 1 else self

    @property
    def mT(self) -> Any:
        return self.transpose(*range(self.ndim - 2), self.ndim - 1, self.ndim - 2)

    @property
    def T(self) -> Any:
        return self.transpose()

    def __getitem__(self, key: Any) -> Any:
        """Slices, None, an ellipsis, whole numbers, and one array of them."""
        keys, result, axis = key if isinstance(key, tuple) else (key,), self, 0
        copies = _check_index(keys)
        for item in keys:
            if item is Ellipsis:
                axis += self.ndim - sum(other is not None and other is not Ellipsis for other in keys)
            elif item is None:
                result, axis = op("Unsqueeze", result, vector(axis), ndim=result.ndim + 1), axis + 1
            elif isinstance(item, slice):
                result, axis = _slice(result, item, axis), axis + 1
            else:
                index = _as(item, INT)
                result = op("Gather", result, index, ndim=result.ndim + index.ndim - 1, axis=axis)
                axis += index.ndim
        return result if copies else self._view(result)


def _axis(x: Traced, axis: int) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise TypeError(f"The axis {axis} of an array with {x.ndim} axes cannot be traced.")
    return axis


def _check_index(keys: tuple) -> bool:
    """Refuses an index that NumPy does not take one axis at a time. Returns whether it holds an array."""
    places = [i for i, item in enumerate(keys) if not isinstance(item, slice | NoneType | EllipsisType)]
    picks = [keys[i] if is_traced(keys[i]) else np.asarray(keys[i]) for i in places]
    if any(pick.dtype.kind not in "iu" for pick in picks):
        raise TypeError("Only an index of whole numbers can be traced; for a mask, use np.where.")
    arrays = sum(pick.ndim > 0 for pick in picks)
    # NumPy pairs up several arrays, and moves an array's axes to the front if a number stands apart from it.
    if arrays > 1 or (arrays and places[-1] - places[0] >= len(places)):
        raise TypeError("An index with an array and another array or number cannot be traced; index in two steps.")
    return arrays > 0


def _slice(x: Traced, item: slice, axis: int) -> Traced:
    if item.start is item.stop is item.step is None:
        return x
    step = item.step or 1
    start = (0 if step > 0 else -1) if item.start is None else item.start
    stop = (END if step > 0 else -END) if item.stop is None else item.stop
    if step < 0 and start < -1:  # from before the first element, NumPy gives nothing and ONNX gives the first
        raise TypeError("A backward slice that counts its start from the end cannot be traced; slice in two steps.")
    return op("Slice", x, vector(start), vector(stop), vector(axis), vector(step))


def _where(condition: Any, one: Any, other: Any) -> Any:
    condition, (one, other) = _as(condition, bool), _common([one, other])
    if one.dtype == bool:  # the runtime chooses only among numbers
        return (condition & one) | (~condition & other)
    return op("Where", condition, one, other, dtype=one.dtype, ndim=max(condition.ndim, one.ndim, other.ndim))


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Any:
    return op("Concat", *_common([each if is_traced(each) else np.asarray(each) for each in arrays]), axis=axis)


def _stack(arrays: Sequence[Any], axis: int = 0) -> Any:
    new_axis = (*[slice(None)] * axis, None) if axis >= 0 else (..., None, *[slice(None)] * (-1 - axis))
    return _concatenate([(each if is_traced(each) else np.asarray(each))[new_axis] for each in arrays], axis)


def _split(x: Traced, count: int) -> list[Traced]:
    parts = [x._view(x.trace.new(x.dtype, x.ndim)) for _ in range(count)]
    x.trace.add("Split", [x], parts, num_outputs=count)
    return parts


def _inner_products(subscripts: str, one: Any, other: Any) -> Any:
    """Only sums of products along the last axes, as in "ij,ij->i"."""
    left, right, kept = subscripts.replace("->", ",").split(",")
    summed, letters = left.removeprefix(kept), left.replace("...", "")
    if left != right or not left.startswith(kept) or "." in summed or len(set(letters)) < len(letters):
        raise TypeError(f"The einsum {subscripts} cannot be traced.")
    products = one * other
    return products.sum(axis=tuple(range(-len(summed), 0))).astype(products.dtype)


FUNCTIONS: dict[Callable, Callable] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.split: _split,
    np.einsum: _inner_products,
    np.ones_like: lambda x: op("Expand", np.ones((), x.dtype), vector(*x.shape), ndim=x.ndim),
}
