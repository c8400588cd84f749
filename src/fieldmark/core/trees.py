"""Trees of JSON values and arrays, which are what model files and the store hold."""

import hashlib
import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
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


def _checksum(named: dict[str, Array]) -> int:
    """Of the arrays' names, types, shapes and values. A CRC finds a disk's faults, at over a gigabyte a second."""
    crc = 0
    for name, array in sorted(named.items()):
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return crc


def tree_to_bytes(tree: Tree) -> bytes:
    text, arrays = split_tree(tree)
    named = {str(number): array.copy() for number, array in enumerate(arrays)}  # in C order, as it needs them
    named["tree"] = np.frombuffer(text, np.uint8)
    return save(named | {"checksum": np.array([_checksum(named)], np.uint32)})


def tree_from_bytes(data: bytes, *, require_checksum: bool = False) -> Tree | None:
    """None if the bytes are damaged. The trees in project files of format 1 may have no checksum."""
    with suppress(SafetensorError, KeyError, ValueError):
        named = load(data)
        checksum = named.pop("checksum", None)
        intact = not require_checksum if checksum is None else checksum.tolist() == [_checksum(named)]
        if intact:
            return join_tree(named["tree"].tobytes(), lambda number: named[str(number)])
    return None


def read_cached(path: Path) -> Tree | None:
    """The tree in a cache's file. None if that is missing or damaged, and so has to be computed again."""
    with suppress(OSError):
        return tree_from_bytes(path.read_bytes(), require_checksum=True)
    return None
