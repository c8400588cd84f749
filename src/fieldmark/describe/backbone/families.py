"""The families of vision transformer that can be read: all that differs between them is on this page.

To add one, say what its publisher calls each tensor. Its blocks must be the usual ones: a class token, attention and
a GELU MLP, each after a layer norm.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from fieldmark.core.errors import InputError
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""The mean and deviation of red, green and blue that DINOv2 was trained with."""


@dataclass(frozen=True)
class Family:
    prefix: str
    """Before every tensor's name, in a file that also holds a classifier."""
    names: Mapping[str, str]
    """Within a block, where they are not DINOv2's."""
    colours: tuple[tuple[float, ...], tuple[float, ...]]
    """The mean and deviation of red, green and blue, unless preprocessor_config.json gives them."""
    antialias: bool = False
    """Whether the publisher smooths the table of positions when shrinking it."""


FAMILIES = {
    "dinov2": Family("dinov2.", {}, IMAGENET),
    "dinov2_with_registers": Family("dinov2_with_registers.", {}, IMAGENET, antialias=True),
    "vit": Family(
        "vit.",
        {
            "norm1": "layernorm_before",
            "norm2": "layernorm_after",
            "mlp.fc1": "intermediate.dense",
            "mlp.fc2": "output.dense",
        },
        ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    ),
}
"""By the `model_type` in config.json."""


def read_backbone(folder: Path) -> Tree:
    """A publisher's files in the one form that every family is brought to. Linear layers are (weight, bias)."""
    config = json.loads((folder / "config.json").read_bytes())
    family = _family(config, folder)
    tensors = {
        name.removeprefix(family.prefix): array.astype(np.float32)
        for name, array in load_file(folder / "model.safetensors").items()
    }
    preparation = folder / "preprocessor_config.json"
    stated = json.loads(preparation.read_bytes()) if preparation.is_file() else {}
    mean, deviation = (
        255 * np.array(stated.get(key, usual), np.float32)
        for key, usual in zip(("image_mean", "image_std"), family.colours, strict=True)
    )
    positions = tensors["embeddings.position_embeddings"][0]
    side, width = round((len(positions) - 1) ** 0.5), positions.shape[1]
    registers = tensors.get("embeddings.register_tokens", np.zeros((1, 0, width), np.float32))[0]
    projection = tensors["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    return {
        "patch": len(projection),
        "heads": config["num_attention_heads"],
        "epsilon": config["layer_norm_eps"],
        "antialias": family.antialias,
        "mean": mean,
        "projection": (projection / deviation[:, None]).reshape(-1, width),
        "positions": positions[1:].reshape(side, side, width) + tensors["embeddings.patch_embeddings.projection.bias"],
        "leaders": np.vstack([tensors["embeddings.cls_token"][0] + positions[0], registers]),
        "blocks": [_block(tensors, f"encoder.layer.{index}.", family) for index in range(config["num_hidden_layers"])],
        "final": [tensors["layernorm.weight"], tensors["layernorm.bias"]],
    }


def _family(config: Mapping, folder: Path) -> Family:
    kind = config.get("model_type")
    if kind in FAMILIES and (config.get("use_swiglu_ffn") or config.get("hidden_act", "gelu") != "gelu"):
        kind = f"{kind} with {'SwiGLU' if config.get('use_swiglu_ffn') else config['hidden_act']}"
    if kind not in FAMILIES:
        raise InputError(
            f"{folder} holds a model of the type {kind}, which Fieldmark cannot run; it runs {', '.join(FAMILIES)}."
        )
    return FAMILIES[kind]


def _block(tensors: Mapping[str, Array], block: str, family: Family) -> Tree:
    def layer(name: str) -> list[Array]:
        weight = tensors[f"{block}{family.names.get(name, name)}.weight"]
        return [weight, tensors.get(f"{block}{family.names.get(name, name)}.bias", np.zeros(len(weight), np.float32))]

    projections = [layer(f"attention.attention.{name}") for name in ("query", "key", "value")]
    unscaled = np.ones_like(layer("norm1")[0])
    return {
        "norm1": layer("norm1"),
        "qkv": [np.concatenate(each) for each in zip(*projections, strict=True)],
        "mix": layer("attention.output.dense"),
        "scale1": tensors.get(f"{block}layer_scale1.lambda1", unscaled),
        "norm2": layer("norm2"),
        "widen": layer("mlp.fc1"),
        "narrow": layer("mlp.fc2"),
        "scale2": tensors.get(f"{block}layer_scale2.lambda1", unscaled),
    }
