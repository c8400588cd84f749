"""A check that a model's features still come out as they did when it was trained."""

from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.stage import Describer
from fieldmark.core.types import Array
from fieldmark.describe.generated_pictures import reference_card


def reference_features(describer: Describer) -> Array:
    """The mean of each of the describer's channels on a generated picture."""
    channels = describer.channels(reference_card()).values()
    means = [
        np.average(f.vectors.astype(np.float32), 0, f.weights) if len(f.vectors) else np.zeros(1) for f in channels
    ]
    return np.concatenate(means).astype(np.float32)


def check_features(describer: Describer, recorded: Array, model: Path) -> None:
    now = reference_features(describer)
    if now.shape != recorded.shape or not np.linalg.norm(now - recorded) <= describer.tolerance * np.linalg.norm(
        recorded
    ):
        raise InputError(
            f"{model} cannot be used here: its stage {type(describer).__name__} gives other features than where it "
            "was trained, so its answers would be wrong. Train it again, or use the Fieldmark that made it."
        )
