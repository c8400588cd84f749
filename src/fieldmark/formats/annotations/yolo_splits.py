"""Which split each photo of a YOLO export is in.

The paths in its settings and lists are often another machine's, so each is matched by its longest ending that is here.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.formats.documents import read_text, text
from fieldmark.formats.paths import Finder, respelled, split_in
from fieldmark.formats.splits import SPLITS
from fieldmark.photos.identity import places


def splits_of(photos: list[Path], root: Path, settings: dict[str, Any], finder: Finder) -> list[str]:
    """By the lists of photos; or else by their folders' names, or the folders that the settings name."""
    place, named = places(), [split_in(str(photo.parent.relative_to(root))) for photo in photos]
    listed, folders, has_list = dict[str, str](), dict[Path, str](), set[str]()
    for split, source in _sources(root, settings):
        if not source.lower().endswith(".txt"):
            if folder := _here(source, [root], os.path.isdir):
                folders[folder] = split
        elif file := _here(source, [root], os.path.isfile):
            has_list.add(split)
            for name in filter(None, map(str.strip, read_text(file).splitlines())):
                listed[place(_here(name, [file.parent, root], os.path.isfile) or finder.find(name, split))] = split
        elif not all(named):
            raise InputError(f"{finder.listing} lists its {split} photos in {source}, which is missing; put it there.")
    splits = []
    for photo, split in zip(photos, named, strict=True):
        split = split or next((folders[folder] for folder in photo.parents if folder in folders), "")
        splits.append(listed.get(place(photo), "" if split in has_list else split))
    # One folder that is named for every split holds nothing out.
    return splits if listed or any(named) or len(set(splits)) > 1 else named


def _sources(root: Path, settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each split with a list or folder. Training comes last and so wins, since a photo in two is not held out."""
    stated = {key: value for key, value in settings.items() if key in SPLITS and value}
    stated = stated or {key: f"{key}.txt" for key in SPLITS if _is_list(root / f"{key}.txt")}
    sources = [
        (SPLITS[key], text(source))
        for key, value in stated.items()
        for source in (value if isinstance(value, list) else [value])
    ]
    return sorted(sources, key=lambda source: source[0] == "train")


def _is_list(file: Path) -> bool:
    """The labels of a photo named train.jpg would hold only numbers."""
    return file.is_file() and bool(re.search("[a-df-z]", read_text(file), re.IGNORECASE))


def _here(name: str, roots: list[Path], exists: Callable[[Path], bool]) -> Path | None:
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    endings = (respelled(root.joinpath(*parts[start:])) for start in range(len(parts)) for root in roots)
    return next(filter(exists, endings), None)
