"""Copying photos into a folder for each answer."""

import filecmp
import itertools
import re
import shutil
from pathlib import Path

from fieldmark.errors import InputError
from fieldmark.files import replacing
from fieldmark.photos.photo import Photo

STATUS_FOLDERS = ("unsure", "unknown", "empty")
_UNSAFE = re.compile(r'[<>:"/\\|?*%\x00-\x1f]|^[. ]|[. ]$')
_RESERVED = re.compile(rf"({'|'.join(STATUS_FOLDERS)}|con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def folder_name(label: str) -> str:
    """One folder name, valid on every system and apart from the folders of the statuses."""
    name = _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", label).encode()[:240].decode(errors="ignore")
    return f"class {name}" if not name or _RESERVED.fullmatch(name) else name


def outside(target: Path, photos: list[Photo], sources: list[Path]) -> list[Photo]:
    """The photos without earlier runs' copies, where the target lies within a folder that is being read."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file; name a folder.")
    real = target.resolve()
    if any(real == source.resolve() for source in sources):
        raise InputError(f"{target} is the folder being read; name another folder to write to.")
    copies = tuple(
        source / real.relative_to(source.resolve()) for source in sources if source.resolve() in real.parents
    )
    return [photo for photo in photos if not any(Path(photo.source).is_relative_to(folder) for folder in copies)]


def sort_into(target: Path, photo: Path, label: object, status: str) -> None:
    """Copy a photo to its folder. A different file of the same name gets a number; the same file is left alone."""
    if status == "error" or not photo.is_file():
        return
    folder = target / (status if status in STATUS_FOLDERS else folder_name(str(label)))
    if folder.resolve().parent != target.resolve():
        raise InputError(f"{folder} is a link that leads out of {target}; remove it or sort into another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        copy = folder / (photo.name if number == 1 else f"{photo.stem} ({number}){photo.suffix}")
        if copy.is_file() and filecmp.cmp(photo, copy, shallow=False):
            return
        if not (copy.exists() or copy.is_symlink()):
            with photo.open("rb") as source, replacing(copy, durable=False) as file:
                shutil.copyfileobj(source, file)
            shutil.copystat(photo, copy)
            return
