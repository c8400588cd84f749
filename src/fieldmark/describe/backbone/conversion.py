"""From the publisher's weights to a graph for each block, checked against float32."""

import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from fieldmark.core.arrays import unit
from fieldmark.core.files import replacing
from fieldmark.core.types import Array
from fieldmark.describe.backbone.graphs import NORMS, block
from fieldmark.describe.backbone.transformer import Stem, cpu_session
from fieldmark.describe.generated_pictures import dead_leaves

log = logging.getLogger(__name__)
SCENES = ((20, 0.13), (60, 0.1), (150, 0.15), (600, 0.45), (3000, 0.45))
"""The leaves and scatter of each picture that tunes 8 bits: from an object on a plain ground to a full texture."""
LEAST_COSINE = 0.985
"""Of the 8-bit class token with the float32 one, as the median over those. The published backbones reach 0.99."""


def convert(source: Path, target: Path, precision: str) -> None:
    config = json.loads((source / "config.json").read_bytes())
    weights = {name: array.astype(np.float32) for name, array in load_file(source / "model.safetensors").items()}
    depth, epsilon = config["num_hidden_layers"], config["layer_norm_eps"]
    stem = _stem(weights, depth, epsilon)
    builders = [partial(block, weights, index, config["num_attention_heads"], epsilon) for index in range(depth)]
    graphs = _eight_bit(builders, Stem(stem)) if precision == "int8" else (build(precision) for build in builders)
    target.mkdir(parents=True, exist_ok=True)
    for index, graph in enumerate(graphs):
        with replacing(target / f"block{index}.onnx") as file:
            file.write(graph)
    with replacing(target / "stem.npz") as file:  # written last: it marks the folder as complete
        np.savez(file, allow_pickle=False, **stem)


def _stem(weights: dict[str, Array], depth: int, epsilon: float) -> dict[str, Array]:
    positions = weights["embeddings.position_embeddings"][0]
    side, width = round((len(positions) - 1) ** 0.5), positions.shape[1]
    registers = weights.get("embeddings.register_tokens", np.zeros((1, 0, width), np.float32))[0]
    return {
        "leaders": np.vstack([weights["embeddings.cls_token"][0] + positions[0], registers]),
        "positions": positions[1:].reshape(side, side, width),
        "projection": weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0),
        "bias": weights["embeddings.patch_embeddings.projection.bias"],
        "gains": np.stack([weights[f"encoder.layer.{index}.norm1.weight"] for index in range(depth)]),
        "final": np.stack([weights["layernorm.weight"], weights["layernorm.bias"]]),
        "epsilon": np.array(epsilon),
    }


def _eight_bit(builders: Sequence[Callable[..., bytes]], stem: Stem) -> list[bytes]:
    """8-bit graphs, or float32 ones if the class token strays in 8 bits."""

    def run(graph: bytes, inputs: list[Array], *outputs: str) -> list[Array]:
        """Each output, with a first axis of pictures."""
        session, unmerged = cpu_session(graph), np.zeros(len(inputs[0]), np.float32)
        found = [session.run(outputs, {"tokens": tokens, "log_sizes": unmerged}) for tokens in inputs]
        return [np.stack(each) for each in zip(*found, strict=True)]

    exact = rounded = np.stack([stem.embed(dead_leaves(*scene, side=16 * stem.patch)) for scene in SCENES])
    graphs = []
    for build in builders:
        exact, *norms = run(build("float32", show_norms=True), list(exact), "output", *NORMS)
        peaks = {name: np.abs(values).max(axis=(0, 1)) for name, values in zip(NORMS, norms, strict=True)}
        graphs.append(build("int8", peaks=peaks))
        (rounded,) = run(graphs[-1], list(rounded), "output")
    cosine = np.median(np.sum(unit(stem.finish(exact[:, 0])) * unit(stem.finish(rounded[:, 0])), axis=1))
    if cosine >= LEAST_COSINE:
        return graphs
    log.warning(f"In 8 bits this backbone's features stray (cosine {cosine:.2f}), so it runs in float32, more slowly.")
    return [build("float32") for build in builders]
