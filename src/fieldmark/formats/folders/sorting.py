"""Copying photos into a folder for each answer."""

import os
import re
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.folders.sorted_folder import RECORD, STATUS_FOLDERS, Copy, read_record
from fieldmark.formats.tables.rows import BOM, csv_line
from fieldmark.photos.identity import file_hash, places
from fieldmark.photos.names import class_name, printable
from fieldmark.photos.photo import Photo
from fieldmark.record.checked import is_checked
from fieldmark.record.rows import Row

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


@dataclass
class _Sorted:
    file_hash: str
    folders: dict[str, bool] = field(default_factory=dict)
    """Where its boxes' answers send it, and whether a person checked each."""


class Sorter:
    """Keeps one copy of each photo, in the folder of its latest answer.

    The record tells its own copies from files that a person moved, changed or added, which it never touches. A
    copy is deleted only while its source holds the same bytes, so the last copy of a photo is never lost.
    """

    def __init__(self, target: Path) -> None:
        self.target, self.record = target, read_record(target)
        self.photos: dict[str, _Sorted] = {}

    def note(self, photo: Photo, row: Row) -> None:
        """Take in one answer; `sort` acts on them all."""
        checked = is_checked(row.get("checked")) and bool(row["label"])
        if row["status"] != "error" or checked:
            by_status = row["status"] in STATUS_FOLDERS and not checked
            folder = row["status"] if by_status else folder_name(class_name(str(row["label"])))
            folders = self.photos.setdefault(photo.name, _Sorted("")).folders
            folders[folder] = checked or folders.get(folder, False)

    @cached_property
    def _placed_by_hand(self) -> set[str]:
        """The hashes of the files that the record does not list."""
        files = (path for path in self.target.rglob("*") if path.relative_to(self.target).as_posix() not in self.record)
        return set(map(file_hash, files))

    def sort(self) -> None:
        place, earlier = places(), dict[tuple[str, str], list[Copy]]()
        for copy in self.record.values():
            # A source that has gone may only have been moved, so its copy goes by content alone.
            source = place(copy.source) if os.path.lexists(copy.source) else ""
            earlier.setdefault((source, copy.file_hash), []).append(copy)
        namesakes = Counter(Path(name).name.casefold() for name in self.photos)
        self.target.mkdir(parents=True, exist_ok=True)
        self._write_record()
        for name, wanted in self.photos.items():
            path, content = Path(name).absolute(), wanted.file_hash or file_hash(name)
            if content and content not in self._placed_by_hand:
                copies = earlier.pop((place(path), content), None) or earlier.pop(("", content), [])
                self._sort_one(path, content, wanted.folders, copies, namesakes[path.name.casefold()] > 1)
        self._write_record()

    def _sort_one(
        self, photo: Path, content: str, folders: dict[str, bool], copies: list[Copy], shared_name: bool
    ) -> None:
        present = {copy.copy.partition("/")[0]: copy for copy in copies if self._is_inside(self.target / copy.copy)}
        stale = [copy for folder, copy in present.items() if folder not in folders]
        if any(is_checked(copy.checked) for copy in stale) and not any(folders.values()):
            return
        if stale and any(file_hash(path) != content for path in (photo, *(self.target / c.copy for c in stale))):
            return
        for copy in copies:
            if copy not in present.values():
                del self.record[copy.copy]
        for folder, checked in folders.items():
            if kept := present.get(folder):
                mark = "yes" if checked and not is_checked(kept.checked) else kept.checked
                self.record[kept.copy] = kept._replace(source=printable(str(photo)), checked=mark)
            else:
                self._copy(photo, content, folder, checked, shared_name)
        for copy in stale:
            (self.target / self.record.pop(copy.copy).copy).unlink()
            with suppress(OSError):  # unless it holds other files
                (self.target / copy.copy).parent.rmdir()

    def _is_inside(self, path: Path) -> bool:
        return path.is_file() and path.resolve().parent.parent == self.target.resolve()

    def _copy(self, photo: Path, content: str, folder: str, checked: bool, shared_name: bool) -> None:
        if (self.target / folder).resolve().parent != self.target.resolve():
            raise InputError(
                f"{self.target / folder} is a link that leads out of {self.target}; remove it, or sort elsewhere."
            )
        # Namesakes are told apart by the folders that they came from.
        names = ["_".join(photo.parts[1:][-count:]) for count in range(1 + shared_name, 5)]
        names += [f"{photo.stem[:50]}_{content}_{n}{photo.suffix}" for n in range(100)]
        free = (printable(name).strip() for name in names if len(os.fsencode(name)) < 250)
        name = next(name for name in free if not os.path.lexists(self.target / folder / name))
        copy = self.record[f"{folder}/{name}"] = Copy(
            f"{folder}/{name}", printable(str(photo)), content, "yes" * checked
        )
        with (self.target / RECORD).open("ab") as record:  # first, or a kill would leave a guess as a label
            record.write(csv_line(copy).encode())
        (self.target / folder).mkdir(exist_ok=True)
        with photo.open("rb") as source, replacing(self.target / copy.copy, durable=False, like=photo) as file:
            shutil.copyfileobj(source, file)
        shutil.copystat(photo, self.target / copy.copy)

    def _write_record(self) -> None:
        with replacing(self.target / RECORD) as file:
            file.write((BOM + "".join(map(csv_line, [Copy._fields, *self.record.values()]))).encode())
