"""A check that a model's features still come out as they did when it was trained."""

import numpy as np

from fieldmark.describe.generated_pictures import reference_card
from fieldmark.errors import InputError
from fieldmark.stage import Describer
from fieldmark.types import Array, single


def witness(describer: Describer) -> Array:
    """The mean of each of the describer's channels on a generated picture."""
    channels = describer.channels(reference_card()).values()
    means = [np.average(single(f.vectors), 0, f.weights) if len(f.vectors) else np.zeros(1) for f in channels]
    return np.concatenate(means).astype(np.float32)


def compare(describer: Describer, recorded: Array) -> None:
    now = witness(describer)
    if now.shape != recorded.shape or not np.linalg.norm(now - recorded) <= describer.drift * np.linalg.norm(recorded):
        raise InputError(
            f"{type(describer).__name__} gives other features here than where this model was trained, so its "
            "answers would be wrong; train it again, or use the Fieldmark that made it."
        )
