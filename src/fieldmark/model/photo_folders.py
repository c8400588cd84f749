"""Where a model's training photos lie, kept so that the model file names no user and no absolute path."""

import getpass
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import count, groupby
from pathlib import Path

from platformdirs import user_cache_path

from fieldmark.core.errors import PhotoError
from fieldmark.photos.decode import content
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import holds

_SYSTEM_FOLDERS = {"home", "users", "media", "mnt", "volumes", "run"}


def _shared_folder(folders: Sequence[Path]) -> Path | None:
    """The folder that holds them all, unless the way down from it would tell whose they are.

    That is so for a root, for a system folder such as /home or /media, and for a way that holds the user's name.
    """
    user = {Path.home().name}
    with suppress(OSError, KeyError):
        user.add(getpass.getuser())
    with suppress(ValueError):  # they are on several drives
        shared = Path(os.path.commonpath(folders))
        below = {step for folder in folders for step in folder.relative_to(shared).parts}
        top = len(shared.parts) == 1 or (len(shared.parts) == 2 and shared.name.lower() in _SYSTEM_FOLDERS)
        if not (below and (top or below & user)):
            return shared
    return None


def top_folders(folders: Sequence[Path]) -> dict[Path, Path]:
    """For each folder of photos, the one above it from which their names may be spelled."""
    folders = sorted(set(folders))
    if not folders or (shared := _shared_folder(folders)):
        return {folder: shared or folder for folder in folders}
    depth = next(n for n in count(1) if folders[0].parts[:n] != folders[-1].parts[:n])
    branches = (list(branch) for _, branch in groupby(folders, lambda folder: folder.parts[:depth]))
    return {folder: top for branch in branches for folder, top in top_folders(branch).items()}


def private_names(photos: Sequence[Photo]) -> list[tuple[Path, str] | None]:
    """Each photo's top folder and its path from there; None for a picture in memory."""
    real = cache(Path.resolve)
    paths = [photo.path and real(photo.path.parent) / photo.path.name for photo in photos]
    top_of = top_folders([path.parent for path in paths if path])
    return [(top := top_of[path.parent], path.relative_to(top).as_posix()) if path else None for path in paths]


def _note(fingerprint: str) -> Path:
    return user_cache_path("fieldmark") / "photo-folders" / digest_of(fingerprint.encode())


def remember(folders: list[Path | None], fingerprint: str) -> None:
    """In this user's cache alone."""
    with suppress(OSError):
        _note(fingerprint).parent.mkdir(parents=True, exist_ok=True)
        _note(fingerprint).write_bytes(b"\0".join(os.fsencode(folder) for folder in folders if folder))


def route(folder: Path | None, model: Path) -> str | None:
    """The folder's path relative to a model file, if that gives nothing away."""
    start = model.resolve().parent
    if folder and _shared_folder([folder, start]):
        return Path(os.path.relpath(folder, start)).as_posix()
    return None


def _lies_at(path: Path, digest: str) -> bool:
    with suppress(PhotoError):
        return holds(content(Photo(path)) or b"", digest)
    return False


def find(photos: dict[str, str], model: Path, route: str | None, fingerprint: str, named: Path | None) -> Path | None:
    """The folder that holds some of these photos, given as names and digests: at or below the one `named`, or else
    where it was at saving."""
    places = []
    if named:
        steps = [step for step in Path(route or "").parts if step != ".."]
        places += [named.joinpath(*steps[i:]) for i in range(len(steps), -1, -1)] + [named / "train", named / "images"]
    if route:
        places.append(Path(os.path.normpath(model.resolve().parent / route)))
    with suppress(OSError):
        places += [Path(os.fsdecode(folder)) for folder in _note(fingerprint).read_bytes().split(b"\0")]
    for place in places:
        if any(_lies_at(place / name, digest) for name, digest in photos.items()):
            return place
    return None
