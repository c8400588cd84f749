"""Files that have moved, and that their pictures cannot lead to."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fieldmark.record.adding import list_in_file
from fieldmark.record.file_index import FileIndex
from fieldmark.record.types import File

_FOLDER, _EARLIER_FOLDERS = "folder", "earlier_folders"
"""The settings that say where the project file was last opened, and where before that."""


def follow_project(index: FileIndex) -> None:
    """A project may have been moved or copied with its photos. Those that were away then may follow later."""
    project = index.project
    last, earlier = (json.loads(project.setting(name) or "null") for name in (_FOLDER, _EARLIER_FOLDERS))
    homes = [home for home in dict.fromkeys([last, *(earlier or [])]) if home and home != str(project.folder)]
    has_moved = last != str(project.folder)
    if not (has_moved or _new_paths(index, homes, has_moved=False)):
        return
    with index.changing():
        for file, path in _new_paths(index, homes, has_moved=has_moved).items():
            index.set_path(file, path)
        project.set(_FOLDER, json.dumps(str(project.folder)))
        project.set(_EARLIER_FOLDERS, json.dumps(homes))


def _new_paths(index: FileIndex, homes: list[str], *, has_moved: bool) -> dict[File, str]:
    """Where files now lie that lay beside one of the project's earlier homes. The first home is the latest."""
    files, new_paths = index.all(), dict[str, str]()
    old_paths = {file.path for file in files}
    taken, gone = set(old_paths), old_paths - {file.path for file in files if file.present}
    for place, home in enumerate(homes):
        for path in sorted((old_paths if has_moved and place == 0 else gone) - new_paths.keys()):
            with suppress(ValueError):  # it was on another drive
                beside = os.path.normpath(index.project.folder / os.path.relpath(path, home))
                if beside not in taken and Path(beside).is_file():
                    new_paths[path] = beside
                    taken.add(beside)
    return {file: new_paths[file.path] for file in files if file.path in new_paths}


def moved_unread(index: FileIndex) -> list[tuple[File, File]]:
    """Each file of format 1 that went unread, with its namesake in the one folder where its neighbours turned up."""
    files = index.all()
    gone = [file for file in files if not (file.present or file.picture or file.ending)]
    if not gone:
        return []
    folder_now = {file.picture: Path(file.path).parent for file in files if file.present and file.facts}
    new_folders = defaultdict(set)
    for file in files:
        if not file.present and file.picture in folder_now:
            new_folders[Path(file.path).parent].add(folder_now[file.picture])
    pairs = []
    for file in gone:
        folders = new_folders[Path(file.path).parent]
        namesake = index.current(str(min(folders) / Path(file.path).name)) if len(folders) == 1 else None
        if namesake and namesake.present and namesake.facts:
            pairs.append((file, namesake))
    return pairs


def drop_moved_unread(index: FileIndex) -> None:
    """What their source said holds for the new file, unless that was listed with more than its name."""
    for file, namesake in moved_unread(index):
        only_named = all(each.object and not each.box for each in namesake.entries)
        if only_named and not any(each.photo.problem for each in file.entries):
            photos = [replace(each.photo, source=namesake.path) for each in file.entries]
            list_in_file(index, namesake, photos, complete=True)
        index.drop(file)
