"""The head: a small convolutional network from a tile's features to a score and a box for each cell.

A token has 2×2 cells. Tokens are rows, and a convolution gathers each one's neighbours, so that tiles of any shapes
can share a batch.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import around
from fieldmark.find.features import gather, neighbours
from fieldmark.find.tiles import PATCH
from fieldmark.graph.forms import arange, true_places

Head = dict[str, Array]
"""Each layer's weights and bias, by name."""
WIDTH = 64
REACHES = (1, 2)
"""The spacing of each 3×3 convolution. Together they see 7 tokens across, as much as the largest object."""
CELL = PATCH / 2
CENTRE, INSIDE, OFFSET, SIDES, OUTPUTS = 0, 1, slice(2, 4), slice(4, 6), 6
"""A cell's outputs: the logits of being an object's centre and of lying in any box; the way to that centre, in
tokens; and the logarithms of the box's sides over `USUAL_SIDE`."""
USUAL_SIDE = 48
POOLING = 3
"""The heads' scores are averaged at this power. The threshold is set with one head at a time; at this power as many
objects pass it with all of them, where a plain mean would count 2 to 20% fewer."""
FAINTEST = 0.08
"""The score below which a peak is not worth keeping."""


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(x / 2)


def activations(head: Mapping[str, Array], x: Array, arounds: Sequence[Array]) -> tuple[list[Array], Array]:
    """The hidden state after each layer, and the outputs, shape (tokens, 4 cells, OUTPUTS). It can be traced."""
    states = [np.maximum(x @ head["in"] + head["in bias"], 0)]
    for k, rows in enumerate(arounds):
        window = gather(states[-1], rows).reshape(rows.shape[0], -1)
        states.append(states[-1] + np.maximum(window @ head[f"{k}"] + head[f"{k} bias"], 0))
    return states, (states[-1] @ head["out"] + head["out bias"]).reshape(-1, 4, OUTPUTS)


def cell_outputs(heads: Sequence[Head], x: Array, grid: tuple[int, int]) -> Array:
    """The heads' pooled outputs as a map, with a score in place of the centre's logit. It can be traced.

    Its shape is (2 × rows, 2 × columns, OUTPUTS).
    """
    arounds = [neighbours(grid, reach) for reach in REACHES]
    outputs = np.stack([activations(head, x, arounds)[1] for head in heads])
    scores = (sigmoid(outputs[..., :1]) ** POOLING).mean(axis=0) ** (1 / POOLING)
    outputs = np.concatenate([scores, outputs[..., 1:].mean(axis=0)], axis=-1)
    return outputs.reshape(*grid, 2, 2, OUTPUTS).transpose(0, 2, 1, 3, 4).reshape(2 * grid[0], 2 * grid[1], OUTPUTS)


def cell_centres(grid: tuple[int, int]) -> Array:
    """In the tile's pixels, row by row of cells."""
    return _centres(2 * grid[0], 2 * grid[1])


def _centres(rows: int, columns: int) -> Array:
    x, y = arange(columns), arange(rows)[:, None]
    return CELL * (np.stack([x + 0 * y, y + 0 * x], axis=-1).reshape(-1, 2).astype(np.float32) + 0.5)


def peaks(outputs: Array) -> tuple[Array, Array]:
    """The boxes, in the tile's pixels, and the scores of the cells that no neighbour beats.

    Each box is a mean over the peak and its neighbours, weighted by their scores. It can be traced.
    """
    rows, columns, _ = outputs.shape
    outputs = outputs.reshape(-1, OUTPUTS)
    scores = outputs[:, CENTRE]
    near = neighbours((rows, columns), 1)
    near_scores = gather(scores, near)
    chosen = true_places((near_scores.argmax(axis=1) == 4) & (scores > FAINTEST))
    middles = _centres(rows, columns) + PATCH * outputs[:, OFFSET]
    boxes = around(middles, USUAL_SIDE * np.exp(outputs[:, SIDES].clip(-3, 2)))
    weights = near_scores[chosen] ** 4
    weights /= weights.sum(axis=1, keepdims=True)
    return (weights[:, :, None] * boxes[near[chosen]]).sum(axis=1), scores[chosen]
