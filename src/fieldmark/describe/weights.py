"""Finding DINOv2's weights and converting them, once, into the form that runs."""

import hashlib
import json
import logging
import os
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from fieldmark.errors import InputError
from fieldmark.files import replacing

log = logging.getLogger(__name__)
CHECKSUMS = {
    "facebook/dinov2-small": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "facebook/dinov2-base": "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    "facebook/dinov2-with-registers-small": "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7",
    "facebook/dinov2-with-registers-base": "7a6f7b3b9fa4b8732e707476a03cd6cdce210048582f21aafb7991c17d98e362",
}
"""The SHA-256 of each publisher's model.safetensors."""
FILES = ("config.json", "model.safetensors")
CONVERSION = 1


def _home(checksum: str) -> Path:
    root = Path(os.environ.get("FIELDMARK_WEIGHTS") or user_cache_path("fieldmark") / "weights")
    return root / hashlib.sha256(checksum.encode()).hexdigest()[:16]


def _checksum(folder: Path) -> str:
    with (folder / FILES[1]).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def identify(backbone: str) -> str:
    """A backbone's full name, "<hub id or local>@<checksum>", which holds no path.

    `backbone` is a full name, a hub id with or without "facebook/", or a folder that holds the publisher's
    two files; where that folder is, is remembered on this machine.
    """
    folder = Path(backbone).expanduser()
    if all((folder / name).is_file() for name in FILES):
        checksum = _checksum(folder)
        _home(checksum).mkdir(parents=True, exist_ok=True)
        (_home(checksum) / "folder").write_bytes(os.fsencode(folder.resolve()))
        return next((name for name in CHECKSUMS if CHECKSUMS[name] == checksum), "local") + "@" + checksum
    if backbone.partition("@")[0] in (*CHECKSUMS, "local") and "@" in backbone:
        return backbone
    if (name := "facebook/" + backbone.removeprefix("facebook/")) in CHECKSUMS:
        return f"{name}@{CHECKSUMS[name]}"
    known = ", ".join(name.removeprefix("facebook/") for name in CHECKSUMS)
    raise InputError(f"The backbone {backbone!r} is neither one of {known} nor a folder with {' and '.join(FILES)}.")


def converted(full_name: str, precision: str) -> Path:
    """The folder of a backbone's block graphs and stem, made now if need be."""
    name, _, checksum = full_name.partition("@")
    target = _home(checksum) / f"{precision}-{CONVERSION}"
    if not (target / "stem.npz").exists():
        source = _source(name, checksum)
        if _checksum(source) != checksum:
            raise InputError(
                f"The weights in {source} are not {name} as needed; name the right folder with --backbone."
            )
        try:
            _convert(source, target, precision)
        except (KeyError, ValueError) as error:
            raise InputError(f"{source} does not hold a DINOv2 model that can be run ({error}).") from error
    return target


def _source(name: str, checksum: str) -> Path:
    note = _home(checksum) / "folder"
    if note.exists() and (folder := Path(os.fsdecode(note.read_bytes()))).is_dir():
        return folder
    if name not in CHECKSUMS:
        raise InputError("This model was trained on weights from a folder; name that folder with --backbone.")
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return [Path(hf_hub_download(name, file)).parent for file in FILES][-1]
    except Exception as error:  # the client raises its own and its HTTP library's errors
        raise InputError(
            f"The weights of {name} are not cached and cannot be downloaded ({type(error).__name__}); connect to the "
            "internet, name a folder with --backbone, or train with --method parts-classic, which needs no download."
        ) from error


def _convert(source: Path, target: Path, precision: str) -> None:
    from safetensors.numpy import load_file

    from fieldmark.describe.vit_graph import block

    config = json.loads((source / FILES[0]).read_bytes())
    weights = {name: array.astype(np.float32) for name, array in load_file(source / FILES[1]).items()}
    depth, width, epsilon = config["num_hidden_layers"], config["hidden_size"], config["layer_norm_eps"]
    target.mkdir(parents=True, exist_ok=True)
    for index in range(depth):
        with replacing(target / f"block{index}.onnx") as file:
            file.write(block(weights, index, config["num_attention_heads"], epsilon, precision))
    positions = weights["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    registers = weights.get("embeddings.register_tokens", np.zeros((1, 0, width), np.float32))[0]
    with replacing(target / "stem.npz") as file:  # written last: it marks the folder as complete
        np.savez(
            file,
            leaders=np.vstack([weights["embeddings.cls_token"][0] + positions[0], registers]),
            positions=positions[1:].reshape(side, side, width),
            projection=weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0),
            bias=weights["embeddings.patch_embeddings.projection.bias"],
            gains=np.stack([weights[f"encoder.layer.{index}.norm1.weight"] for index in range(depth)]),
            final=np.stack([weights["layernorm.weight"], weights["layernorm.bias"]]),
            epsilon=epsilon,
        )
