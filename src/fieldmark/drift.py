"""A check that a model's features still come out as they did when it was trained."""

import numpy as np
from PIL import Image

from fieldmark.errors import InputError
from fieldmark.stage import Describer
from fieldmark.types import Array, single


def _test_card() -> Image.Image:
    """Rings, stripes and checks in whole-number arithmetic, so that it is the same everywhere."""
    y, x = np.mgrid[:168, :224]
    radius = (x - 120) ** 2 + 2 * (y - 80) ** 2
    figure = np.dstack([220 - radius // 60 % 90, 60 + (x + 2 * y) % 24 * 5, 40 + (x // 9 + y // 9) % 2 * 90])
    ground = np.dstack([60 + x // 3, 110 + y // 2, 150 + x * y % 23])
    return Image.fromarray(np.where(radius[..., None] < 5000, figure, ground).astype(np.uint8))


def witness(describer: Describer) -> Array:
    """The mean of each of the describer's channels on a generated picture."""
    channels = describer.channels(_test_card()).values()
    means = [np.average(single(f.vectors), 0, f.weights) if len(f.vectors) else np.zeros(1) for f in channels]
    return np.concatenate(means).astype(np.float32)


def compare(describer: Describer, recorded: Array) -> None:
    now = witness(describer)
    if now.shape != recorded.shape or not np.linalg.norm(now - recorded) <= describer.drift * np.linalg.norm(recorded):
        raise InputError(
            f"{type(describer).__name__} gives other features here than where this model was trained, so its "
            "answers would be wrong; train it again, or use the Fieldmark that made it."
        )
