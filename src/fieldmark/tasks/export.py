"""A model as one ONNX file, for programs that have no Fieldmark."""

import json
import os
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.types import Array
from fieldmark.find.finder import Finder
from fieldmark.find.whole_graph import trace_objects
from fieldmark.graph.file import to_onnx
from fieldmark.graph.forms import Outputs, falling_order, joined_results
from fieldmark.graph.session import IMAGE
from fieldmark.graph.traced import op
from fieldmark.model.calibration import UNKNOWN
from fieldmark.model.graph import ModelGraph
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
        if predictor.finder:
            found = _named_objects(predictor.finder, graph, image, len(predictor.classes))
            best = found["probabilities"].argmax(axis=1)
        else:
            traced = graph.trace(image)
            found, best = {name: traced[name] for name in OUTPUTS}, traced["scores"].argmax(axis=0)[None]
        # Some runtimes, the web's among them, cannot read metadata, so the graph names the best class itself.
        return found | {"label": op("Gather", np.array([*map(str, predictor.classes)], object), best)}

    facts = {
        "classes": predictor.classes.tolist(),
        "parts": predictor.part_names,
        "unknown_above": UNKNOWN,
        "unsure_below": predictor.calibration.unsure_below,
        "least_clearance": predictor.calibration.least_margin,
        "uses_boxes": predictor.uses_boxes and not predictor.finder,
        "finds": predictor.finder is not None,
        "model": predictor.fingerprint,
    }
    data = to_onnx(outputs, IMAGE, {name: json.dumps(value, default=float) for name, value in facts.items()})
    with replacing(Path(path)) as file:
        file.write(data)


def _named_objects(finder: Finder, graph: ModelGraph, image: Array, classes: int) -> Outputs:
    """A row for each object, in whole pixels and in the order of `predict`'s rows."""
    corners, found = trace_objects(finder, image)
    size = np.stack([image.shape[1], image.shape[0]])
    starts = np.rint(corners[:, :2]).clip(0, size - 1).astype(int)
    stops = np.rint(corners[:, 2:]).clip(starts + 1, size).astype(int)
    order = falling_order(-(starts[:, 1] * size[0] + starts[:, 0]))
    starts, stops = starts[order], stops[order]

    def name(row: Array) -> Outputs:
        start, stop = starts[row], stops[row]
        judged = graph.trace(image[start[1] : stop[1], start[0] : stop[0]])
        return {key: judged[key][None] for key in none}

    shapes = {"probabilities": (0, classes), "novelty": (0,), "clearance": (0,)}
    none = {key: np.zeros(shape, np.float32) for key, shape in shapes.items()}
    objects = np.concatenate([starts, stops - starts], axis=1)
    return {"objects": objects, "found": found[order]} | joined_results(order.shape[0], name, none)
