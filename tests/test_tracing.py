"""Random NumPy programs, traced: each gives what NumPy gives, or a `TypeError`."""

from collections import Counter

import numpy as np
import pytest

from fieldmark.graph.forms import branch
from fieldmark.graph.session import run_each

ROWS = np.array([2, 0, 1])
KEYS = [0, -1, None, ..., ROWS, [1, 0, 1], ROWS[:, None], np.array([True, False, True]), True]
KEYS += [slice(None), slice(1, None), slice(-9, 2), slice(None, None, -1), slice(-9, None, -1), slice(9, 0, -2)]


def add_in_place(x, y):
    x += y
    return x


def random_step(rng):
    """A function of two arrays."""
    key = tuple(KEYS[i] for i in rng.integers(len(KEYS), size=rng.integers(1, 4)))
    axis, dtype = int(rng.integers(-2, 2)), [np.float32, np.int64, bool][rng.integers(3)]
    reduction, axes = rng.choice(["sum", "mean", "max", "min"]), [axis, None, (), (0, -1)][rng.integers(4)]
    binary = rng.choice([np.add, np.subtract, np.multiply, np.maximum, np.less, np.equal, np.bitwise_and])
    steps = [
        *[lambda x, y: x[key]] * 4,
        *[add_in_place] * 2,
        *[binary] * 2,
        lambda x, y: x.T,
        lambda x, y: x.mT,
        lambda x, y: x.transpose(),
        lambda x, y: x.transpose((-1, 0, 1)),
        lambda x, y: x.reshape((-1, 3)),
        lambda x, y: x.astype(dtype),
        lambda x, y: x.astype(dtype, copy=False),
        lambda x, y: getattr(x, reduction)(axis=axes, keepdims=axis > 0),
        lambda x, y: x.argmax(axis=axis),
        lambda x, y: x.cumsum(axis=axis),
        lambda x, y: np.where(x, y, x),
        lambda x, y: np.stack([x, y], axis=axis),
        lambda x, y: np.split(x, 3)[1],
        lambda x, y: np.einsum("ijk,ijk->" + "ijk"[: axis + 2], x, y),
    ]
    return steps[rng.integers(len(steps))]


def random_program(rng, item):
    """Four steps that NumPy takes, each on two earlier arrays. All arrays are outputs, so that views show."""
    steps = []

    def program(x):
        arrays = [x]
        for step, one, other in steps:
            result = step(arrays[one], arrays[other])
            arrays.append(result)
            if step is add_in_place:  # as `x += y` binds the name anew
                arrays[one] = result
        return {f"y{i}": array for i, array in enumerate(arrays)}

    while len(steps) < 4:
        steps.append((random_step(rng), *rng.integers(len(steps) + 1, size=2)))
        try:
            usable = all(array.size for array in program(item.copy()).values())
        except TypeError, ValueError, IndexError, AttributeError:
            usable = False
        if not usable:
            steps.pop()
    return program


def traced_as_numpy(program, item):
    """False if it is refused."""
    try:
        found = run_each(program, item[None])
    except TypeError:
        return False
    for name, expected in program(item.copy()).items():
        assert (found[name][0].shape, found[name].dtype.kind) == (expected.shape, expected.dtype.kind)
        np.testing.assert_allclose(found[name][0], expected, rtol=1e-5, atol=1e-5)
    return True


def test_a_random_program_is_traced_rightly_or_refused(rng):
    traced = Counter()
    for _ in range(300):
        item = rng.integers(-8, 9, (3, 3, 3)).astype(np.float32) / 2  # halves, so that sums and ties are exact
        traced[traced_as_numpy(random_program(rng, item), item)] += 1
    assert traced[True] > traced[False] > 0


def through_a_view(x):
    y = x * 2
    add_in_place(y[0], 1)
    return y


def under_a_view(x):
    y = x * 2
    view = y.T
    y += 1
    return view


def in_the_branch_not_taken(x):
    y = x * 2
    return branch(x.max() > 99, lambda: {"y": add_in_place(y, 1)}, lambda: {"y": y})["y"]


def on_a_copy(x):
    return add_in_place(x.astype(np.float32), 1) + x


def with_a_constant_that_changes(x):
    constant = np.ones(3, np.float32)
    y = x + constant
    constant += 1
    return y * constant


@pytest.mark.parametrize(
    ("function", "is_traced"),
    [
        (lambda x: x.T, True),
        (lambda x: x[ROWS, ROWS], False),
        (lambda x: x[0, :, ROWS], False),
        (lambda x: x[-9::-1], False),
        (lambda x: (x > 0).mean(axis=0), True),
        (through_a_view, False),
        (under_a_view, False),
        (in_the_branch_not_taken, False),
        (lambda x: add_in_place(x, 1) * x, True),
        (on_a_copy, True),
        (with_a_constant_that_changes, True),
    ],
)
def test_where_numpy_and_onnx_differ(function, is_traced, rng):
    assert traced_as_numpy(lambda x: {"y": function(x)}, rng.normal(size=(3, 3, 3)).astype(np.float32)) == is_traced
