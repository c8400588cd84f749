"""Finding a backbone's weights and converting them, once, into the form that runs."""

import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.scratch import weights_folder
from fieldmark.core.trees import Tree, read_cached, tree_to_bytes


class Release(NamedTuple):
    revision: str
    """The commit on the hub, so that a change there cannot break an install."""
    checksum: str
    """The SHA-256 of model.safetensors."""


PUBLISHED = {
    "facebook/dinov2-small": Release(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    ),
    "facebook/dinov2-base": Release(
        "f9e44c814b77203eaa57a6bdbbd535f21ede1415", "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841"
    ),
    "facebook/dinov2-with-registers-small": Release(
        "0d9846e56b43a21fa46d7f3f5070f0506a5795a9", "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
    ),
    "facebook/dinov2-with-registers-base": Release(
        "a1d738ccfa7ae170945f210395d99dde8adb1805", "7a6f7b3b9fa4b8732e707476a03cd6cdce210048582f21aafb7991c17d98e362"
    ),
    "facebook/dinov2-large": Release(
        "47b73eefe95e8d44ec3623f8890bd894b6ea2d6c", "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23"
    ),
    "google/vit-base-patch16-224": Release(
        "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3", "1cea07110a4a47edc51420b2dda6f3b8b58e7256e8f44b4ea6aa9696162ccb5d"
    ),
}
FILES = ("config.json", "model.safetensors")
CONVERSION = 3
"""Rises when the converted weights change, or the features that are computed from them."""
LFS_POINTER = b"version https://git-lfs"


def _home(checksum: str) -> Path:
    return weights_folder() / hashlib.sha256(checksum.encode()).hexdigest()[:16]


def _checksum(folder: Path) -> str:
    with (folder / FILES[1]).open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise InputError(f"{folder / FILES[1]} is a Git LFS pointer, not the weights; run 'git lfs pull' there.")
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


def identify(backbone: str) -> str:
    """A backbone's full name, "<hub id or local>@<checksum>", which holds no path.

    `backbone` is a full name, a hub id with or without its publisher, or a folder that holds the publisher's
    two files; where that folder is, is remembered on this machine.
    """
    folder = Path(backbone).expanduser()
    if all((folder / name).is_file() for name in FILES):
        checksum = _checksum(folder)
        _home(checksum).mkdir(parents=True, exist_ok=True)
        (_home(checksum) / "folder").write_bytes(os.fsencode(folder.resolve()))
        return next((name for name in PUBLISHED if PUBLISHED[name].checksum == checksum), "local") + "@" + checksum
    if backbone.partition("@")[0] in (*PUBLISHED, "local") and "@" in backbone:
        return backbone
    for name, release in PUBLISHED.items():
        if backbone in (name, name.partition("/")[2]):
            return f"{name}@{release.checksum}"
    known = ", ".join(name.partition("/")[2] for name in PUBLISHED)
    raise InputError(f"The backbone {backbone!r} is neither one of {known} nor a folder with {' and '.join(FILES)}.")


def converted(backbone: str, precision: str) -> Tree:
    """A backbone as it runs, converted now if need be."""
    name, _, checksum = identify(backbone).partition("@")
    target = _home(checksum) / f"{precision}-{CONVERSION}.safetensors"
    if tree := read_cached(target):
        return tree
    from fieldmark.describe.backbone.conversion import convert

    source = _source(name, checksum)
    try:
        tree = convert(source, precision)
    except InputError:
        raise
    except (KeyError, ValueError, TypeError, SafetensorError) as error:
        raise InputError(f"{source} does not hold a vision transformer that can be run ({error}).") from error
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as file:
        file.write(tree_to_bytes(tree))
    return tree


def depth(backbone: str, precision: str) -> int:
    """How many blocks it has. That is noted, so that opening a model need not read the weights."""
    path = _home(identify(backbone).partition("@")[2]) / "depth.safetensors"
    note = read_cached(path)
    if not note:
        note = {"blocks": len(converted(backbone, precision)["blocks"])}
        with replacing(path) as file:
            file.write(tree_to_bytes(note))
    return note["blocks"]


def _source(name: str, checksum: str) -> Path:
    """A folder with exactly these weights: the one that the user last named, or else a download."""
    note = _home(checksum) / "folder"
    named = Path(os.fsdecode(note.read_bytes())) if note.exists() else None
    if named and all((named / file).is_file() for file in FILES):
        if _checksum(named) != checksum:
            raise InputError(f"The weights in {named} are not {name} as needed; name the right folder with --backbone.")
        return named
    if name not in PUBLISHED:
        raise InputError("This model was trained on weights from a folder; name that folder with --backbone.")
    from fieldmark.describe.backbone.download import download

    for again in (False, True):
        folder = download(name, PUBLISHED[name].revision, FILES, again=again)
        if _is_intact(folder, checksum):
            return folder
    raise InputError(
        f"The download of {name} in {folder} is damaged, also after a second try; check the disk and any proxy, "
        "or name a folder of weights with --backbone."
    )


def _is_intact(folder: Path, checksum: str) -> bool:
    try:
        json.loads((folder / FILES[0]).read_bytes())
        return _checksum(folder) == checksum
    except OSError, ValueError:
        return False
