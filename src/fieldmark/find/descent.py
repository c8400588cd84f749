"""Training a head by gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldmark.core.arrays import as_float32
from fieldmark.core.types import Array
from fieldmark.find.features import gather, neighbours
from fieldmark.find.head import CENTRE, OUTPUTS, REACHES, WIDTH, Head, activations
from fieldmark.find.targets import loss_and_slope

BATCH = 4
"""Views in a step."""
RATE, MOMENTUM, DECAY = 0.015, 0.9, 0.1
DROPOUT = 0.2
"""The share of the features that a view loses in a step, so that the head leans on no few of them."""


@dataclass(frozen=True)
class Example:
    """A view, ready to learn from."""

    features: Array
    targets: Array
    grid: tuple[int, int]
    boxes: Array
    """Of the objects that are to be found, in its own pixels."""


def new_head(inputs: int, rng: np.random.Generator) -> Head:
    shapes = {"in": (inputs, WIDTH), "out": (WIDTH, 4 * OUTPUTS)} | {
        f"{k}": (9 * WIDTH, WIDTH) for k in range(len(REACHES))
    }
    head = {}
    for name, shape in shapes.items():
        head[name] = rng.standard_normal(shape, np.float32) * (0.5 * shape[0] ** -0.5)
        head[f"{name} bias"] = np.zeros((1, shape[1]), np.float32)
    head["out"] *= 0.1
    head["out bias"][0, CENTRE::OUTPUTS] = -3  # few cells are centres
    return head


def joined_neighbours(grids: Sequence[tuple[int, int]]) -> list[Array]:
    """For each convolution, the neighbours among the tokens of several views laid end to end."""
    starts = np.cumsum([0] + [rows * columns for rows, columns in grids[:-1]])
    joined = {}
    for reach in set(REACHES):
        tables = [neighbours(grid, reach) for grid in grids]
        joined[reach] = np.concatenate([rows + start * (rows >= 0) for rows, start in zip(tables, starts, strict=True)])
    return [joined[reach] for reach in REACHES]


def loss_and_gradients(head: Head, x: Array, arounds: Sequence[Array], wanted: Array) -> tuple[float, Head]:
    states, outputs = activations(head, x, arounds)
    loss, slope = loss_and_slope(outputs, wanted)
    slope = slope.reshape(len(x), -1)
    gradients = {"out": states[-1].T @ slope, "out bias": slope.sum(axis=0, keepdims=True)}
    slope = slope @ head["out"].T
    for k in reversed(range(len(arounds))):
        inner = slope * (states[k + 1] > states[k])
        # A token is its right neighbour's left one, so the way back gathers in the reverse order.
        window = gather(inner, arounds[k][:, ::-1]).reshape(len(x), -1)
        width = inner.shape[1]
        gradients[f"{k}"] = (window.T @ states[k]).reshape(9, width, width).mT.reshape(-1, width)
        gradients[f"{k} bias"] = inner.sum(axis=0, keepdims=True)
        slope = slope + window @ head[f"{k}"].reshape(9, width, width).mT.reshape(-1, width)
    slope = slope * (states[0] > 0)
    return loss, gradients | {"in": x.T @ slope, "in bias": slope.sum(axis=0, keepdims=True)}


def orthogonalised(matrix: Array) -> Array:
    """The matrix with its singular values brought near 1, by Muon's Newton–Schulz steps (Jordan et al. 2024)."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        square = x @ x.T
        x = 3.4445 * x + (2.0315 * square @ square - 4.775 * square) @ x
    return x.T if tall else x


def train_head(examples: Sequence[Example], inputs: int, steps: int, rng: np.random.Generator) -> Head:
    """A head on the first `inputs` features. Orthogonal steps need several times fewer than Adam's."""
    head = new_head(inputs, rng)
    velocities = {name: np.zeros_like(weights) for name, weights in head.items()}
    rounds = -(-steps * BATCH // len(examples))
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(rounds)])
    for step in range(steps):
        batch = [examples[row] for row in order[step * BATCH : (step + 1) * BATCH]]
        kept = (rng.random((BATCH, inputs)) >= DROPOUT) / np.float32(1 - DROPOUT)
        x = np.concatenate(
            [as_float32(each.features[:, :inputs]) * mask for each, mask in zip(batch, kept, strict=True)]
        )
        arounds = joined_neighbours([each.grid for each in batch])
        _, gradients = loss_and_gradients(head, x, arounds, np.concatenate([each.targets for each in batch]))
        rate = RATE * min((step + 1) / 20, 1, 1.5 * (1 - step / steps))
        for name, gradient in gradients.items():
            velocities[name] = MOMENTUM * velocities[name] + gradient
            head[name] *= 1 - rate * DECAY * (not name.endswith("bias"))
            head[name] -= rate * orthogonalised(gradient + MOMENTUM * velocities[name])
    return head
