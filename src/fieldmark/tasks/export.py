"""A model as one ONNX file, for programs that have no Fieldmark."""

import json
import os
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.types import Array
from fieldmark.graph.file import to_onnx
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import IMAGE
from fieldmark.graph.traced import op
from fieldmark.model.calibration import UNKNOWN
from fieldmark.recognizer import Recognizer

OUTPUTS = ("probabilities", "novelty", "clearance", "boxes", "contributions")


def export(model: Recognizer, path: str | os.PathLike) -> None:
    """Write the graph that `predict` runs. It holds no photo, path or file name. docs/export.md has its contract."""
    model.require_fitted()
    predictor = model.predictor_
    if (graph := predictor.graph) is None:
        method = model.method if isinstance(model.method, str) else "custom"
        raise InputError(
            f"Only the method parts can be exported, and this model's is {method}; train it with --method parts."
        )

    def outputs(image: Array) -> Outputs:
        found = graph.trace(image)
        # Some runtimes, the web's among them, cannot read metadata, so the graph names the best class itself.
        label = op("Gather", np.array([*map(str, predictor.classes)], object), found["scores"].argmax(axis=0)[None])
        return {name: found[name] for name in OUTPUTS} | {"label": label}

    facts = {
        "classes": predictor.classes.tolist(),
        "parts": predictor.part_names,
        "unknown_above": UNKNOWN,
        "unsure_below": predictor.calibration.unsure_below,
        "least_clearance": predictor.calibration.least_margin,
        "uses_boxes": predictor.uses_boxes,
        "model": predictor.fingerprint,
    }
    data = to_onnx(outputs, IMAGE, {name: json.dumps(value, default=float) for name, value in facts.items()})
    with replacing(Path(path)) as file:
        file.write(data)
