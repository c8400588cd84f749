"""The model file: one zip of JSON and .npy arrays. Nothing in it is ever unpickled or run."""

import json
import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.project_header import is_project
from fieldmark.core.trees import Tree, join_tree, split_tree
from fieldmark.core.types import Array
from fieldmark.model.migrations import MIGRATIONS

FORMAT = max(MIGRATIONS) + 1
MAX_UNPACKED = 8_000_000_000
MAX_MANIFEST = 200_000_000
"""Bytes, so that a small file cannot unpack to more than memory holds."""
MANIFEST = "model.json"


def write(path: Path, tree: Tree) -> None:
    manifest, arrays = split_tree(tree | {"format": FORMAT})
    if sum(array.nbytes for array in arrays) > MAX_UNPACKED:
        raise InputError(f"The model is past the limit of {MAX_UNPACKED // 10**9} GB; train on fewer classes or words.")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def read(path: Path, *, arrays: bool = True) -> Tree:
    """The tree that was written, brought up to `FORMAT`. Without `arrays`, quickly, with None in their place."""
    if not path.is_file():
        raise InputError(f"There is no model file at {path}; make one with 'fieldmark train'.")
    if is_project(path):
        raise InputError(f"{path} is a project, not a model; make one with 'fieldmark train {path} -o MODEL'.")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > MAX_UNPACKED or archive.getinfo(MANIFEST).file_size > MAX_MANIFEST:
                raise InputError(
                    f"{path} unpacks to more than a model may ({MAX_UNPACKED // 10**9} GB); it was not opened."
                )
            manifest = archive.read(MANIFEST)
            if (number := json.loads(manifest)["format"]) not in (*MIGRATIONS, FORMAT):
                raise InputError(
                    f"{path} has format {number}, and this Fieldmark reads up to {FORMAT}; upgrade Fieldmark."
                )
            loaded = {name: _array(archive, name) for name in archive.namelist() if arrays and name != MANIFEST}

        tree = join_tree(manifest, lambda n: loaded[f"{n}.npy"] if arrays else None)
        for step in range(number, FORMAT):
            MIGRATIONS[step](tree)
        return tree
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, TypeError, EOFError, RuntimeError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is cut off, damaged or not a Fieldmark model ({error}); copy or train it again.")


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.hasobject:
            raise ValueError(f"{name} is an object array, which could run code")
        if math.prod(shape) * dtype.itemsize > archive.getinfo(name).file_size:
            raise ValueError(f"{name} claims more values than it holds")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
