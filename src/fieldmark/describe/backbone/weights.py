"""Finding DINOv2's weights and converting them, once, into the form that runs."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path
from safetensors import SafetensorError

from fieldmark.core.errors import InputError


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
}
FILES = ("config.json", "model.safetensors")
CONVERSION = 2
"""Rises when the converted graphs change."""
LFS_POINTER = b"version https://git-lfs"


def _home(checksum: str) -> Path:
    root = Path(os.environ.get("FIELDMARK_WEIGHTS") or user_cache_path("fieldmark") / "weights")
    return root / hashlib.sha256(checksum.encode()).hexdigest()[:16]


def _checksum(folder: Path) -> str:
    with (folder / FILES[1]).open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise InputError(f"{folder / FILES[1]} is a Git LFS pointer, not the weights; run 'git lfs pull' there.")
        file.seek(0)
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
        return next((name for name in PUBLISHED if PUBLISHED[name].checksum == checksum), "local") + "@" + checksum
    if backbone.partition("@")[0] in (*PUBLISHED, "local") and "@" in backbone:
        return backbone
    if (name := "facebook/" + backbone.removeprefix("facebook/")) in PUBLISHED:
        return f"{name}@{PUBLISHED[name].checksum}"
    known = ", ".join(name.removeprefix("facebook/") for name in PUBLISHED)
    raise InputError(f"The backbone {backbone!r} is neither one of {known} nor a folder with {' and '.join(FILES)}.")


def converted(full_name: str, precision: str) -> Path:
    """The folder of a backbone's block graphs and stem, made now if need be."""
    name, _, checksum = full_name.partition("@")
    target = _home(checksum) / f"{precision}-{CONVERSION}"
    if not (target / "stem.npz").exists():
        from fieldmark.describe.backbone.conversion import convert

        source = _source(name, checksum)
        if _checksum(source) != checksum:
            raise InputError(
                f"The weights in {source} are not {name} as needed; name the right folder with --backbone."
            )
        try:
            convert(source, target, precision)
        except (KeyError, ValueError, TypeError, SafetensorError) as error:
            raise InputError(f"{source} does not hold a DINOv2 model that can be run ({error}).") from error
    return target


def _source(name: str, checksum: str) -> Path:
    note = _home(checksum) / "folder"
    if note.exists() and (folder := Path(os.fsdecode(note.read_bytes()))).is_dir():
        return folder
    if name not in PUBLISHED:
        raise InputError("This model was trained on weights from a folder; name that folder with --backbone.")
    from fieldmark.describe.backbone.download import download

    return download(name, PUBLISHED[name].revision, FILES)
