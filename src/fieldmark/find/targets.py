"""What the head should say of each cell of a view, and the loss that holds it to that."""

import numpy as np

from fieldmark.core.types import Array
from fieldmark.find.boxes import centres, intersections, sides, sizes
from fieldmark.find.head import CENTRE, INSIDE, OFFSET, OUTPUTS, SIDES, USUAL_SIDE, cell_centres, sigmoid
from fieldmark.find.scales import LARGEST
from fieldmark.find.tiles import PATCH

CENTRE_WEIGHT, BOX_WEIGHT = OUTPUTS, OUTPUTS + 1
"""Two more columns of the targets: how much a cell's score and its box count."""
SPREAD = 0.15
"""The deviation of the bump at a usual object's centre, as a share of its side. It grows as the side's square root."""
TOO_LARGE = 1.4 * LARGEST
"""From here on an object must not be found, nor any piece of it. Between `LARGEST` and this, either will do."""
BOX_LOSS, INSIDE_LOSS = 1.0, 0.03
"""Beside that of the centres. Being inside a box is learned only to teach the head what objects are made of."""


def targets(boxes: Array, grid: tuple[int, int], smallest: float) -> Array:
    """Shape (tokens, 4 cells, OUTPUTS + 2), for boxes in a view's pixels. Those under `smallest` are backdrop."""
    cells, extent = cell_centres(grid), PATCH * np.array(grid[::-1])
    wanted = np.zeros((len(cells), OUTPUTS + 2), np.float32)
    wanted[:, CENTRE_WEIGHT] = 1
    boxes = boxes[intersections(boxes, np.array([0, 0, *extent])) > 0]
    if len(boxes):
        ways, size = centres(boxes) - cells[:, None], sizes(boxes)
        wanted[:, INSIDE] = (np.abs(ways) < sides(boxes) / 2).all(axis=2).any(axis=1)
        distances = np.square(ways / (SPREAD * np.sqrt(USUAL_SIDE * sides(boxes)))).sum(axis=2)
        in_view = ((centres(boxes) >= 0) & (centres(boxes) <= extent)).all(axis=1)
        bumps = np.exp((distances.min(axis=0) * in_view - distances) / 2)  # 1 at the nearest cell
        sought = in_view & (size >= smallest) & (size <= LARGEST)
        optional = ~sought & (size >= smallest) & (size < TOO_LARGE)
        wanted[:, CENTRE] = bump = (bumps * sought).max(axis=1)
        wanted[:, CENTRE_WEIGHT] = (bumps * optional).max(axis=1) <= np.maximum(bump, 0.05)
        owner = (bumps * (sought | optional)).argmax(axis=1)
        bump = (bumps * (sought | optional)).max(axis=1)
        wanted[:, OFFSET] = ways[np.arange(len(cells)), owner] / PATCH
        wanted[:, SIDES] = np.log(sides(boxes)[owner] / USUAL_SIDE)
        wanted[:, BOX_WEIGHT] = bump * (bump > 0.2)
    return wanted.reshape(grid[0], 2, grid[1], 2, -1).transpose(0, 2, 1, 3, 4).reshape(grid[0] * grid[1], 4, -1)


def loss_and_slope(outputs: Array, wanted: Array) -> tuple[float, Array]:
    """The summed loss, and its derivative by each output.

    For centres it is the quality focal loss (Li et al. 2020): cross-entropy times the squared error, so that the many
    plain cells of the backdrop count for little. For boxes it is the absolute error, in shares of the box's sides.
    """
    slope = np.empty_like(outputs)
    logits, truth = outputs[..., :2], wanted[..., :2]
    chances = sigmoid(logits)
    errors = chances - truth
    entropies = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - truth * logits

    error, entropy, chance = errors[..., CENTRE], entropies[..., CENTRE], chances[..., CENTRE]
    weight = 4 * wanted[..., CENTRE_WEIGHT]
    loss = (weight * error * error * entropy).sum() + INSIDE_LOSS * entropies[..., INSIDE].sum()
    slope[..., CENTRE] = weight * error * (error * error + 2 * entropy * chance * (1 - chance))
    slope[..., INSIDE] = INSIDE_LOSS * errors[..., INSIDE]

    weight = BOX_LOSS * wanted[..., BOX_WEIGHT, None]
    tokens_as_shares = PATCH / USUAL_SIDE * np.exp(-wanted[..., SIDES])
    for part, part_weight in ((OFFSET, weight * tokens_as_shares), (SIDES, weight / 2)):
        error = outputs[..., part] - wanted[..., part]
        loss += (part_weight * np.abs(error)).sum()
        slope[..., part] = part_weight * np.sign(error)
    return float(loss), slope
