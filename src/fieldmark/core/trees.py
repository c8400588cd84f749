"""Trees of JSON values and arrays, which are what model files and the store hold."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from fieldmark.core.types import Array

Tree = dict[str, Any]


def split_tree(tree: Tree) -> tuple[bytes, list[Array]]:
    """The tree as JSON in which {"$array": n} stands for each array, and the arrays."""
    arrays: list[Array] = []

    def set_aside(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        arrays.append(value)
        return {"$array": len(arrays) - 1}

    return json.dumps(tree, default=set_aside, sort_keys=True).encode(), arrays


def join_tree(text: bytes, array: Callable[[int], Array | None]) -> Tree:
    """Undoes `split_tree`, given a way to get each array by its number."""
    return json.loads(text, object_hook=lambda node: array(node["$array"]) if node.keys() == {"$array"} else node)


def fingerprint(tree: Tree, digits: int = 11) -> str:
    """A short name that changes with any value. Its first letter keeps spreadsheets from reading a number."""
    manifest, arrays = split_tree(tree)
    digest = hashlib.sha256(manifest)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return "m" + digest.hexdigest()[:digits]


def tree_to_bytes(tree: Tree) -> bytes:
    text, arrays = split_tree(tree)
    named = {str(number): array.copy() for number, array in enumerate(arrays)}  # in C order, as it needs them
    return save(named | {"tree": np.frombuffer(text, np.uint8)})


def tree_from_bytes(data: bytes) -> Tree | None:
    """None if the bytes are damaged."""
    with suppress(SafetensorError, KeyError):
        arrays = load(data)
        return join_tree(arrays["tree"].tobytes(), lambda number: arrays[str(number)])
    return None
