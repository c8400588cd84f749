"""Copying photos into a folder for each answer."""

import os
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.folders.seen_files import SeenFiles, same_picture
from fieldmark.formats.folders.sorted_folder import RECORD, STATUS_FOLDERS, Copy, read_record
from fieldmark.formats.tables.rows import BOM, csv_line
from fieldmark.photos.decode import extensions
from fieldmark.photos.identity import bytes_hash, places
from fieldmark.photos.names import class_name, namesake_names, printable
from fieldmark.photos.photo import Photo
from fieldmark.photos.picture_hash import PictureHash
from fieldmark.record.checked import is_checked
from fieldmark.record.label_source import LabelSource
from fieldmark.record.named_files import NamedFile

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


def _folders_for(file: NamedFile) -> dict[str, bool]:
    """Where its boxes' answers send it, and whether a person checked each."""
    folders = defaultdict[str, bool](bool)
    for naming in file.namings:
        by_status = naming.status in STATUS_FOLDERS
        folder = naming.status if by_status else folder_name(class_name(str(naming.label)))
        folders[folder] |= naming.status == "checked"
    return dict(folders)


class Sorter:
    """Keeps one copy of each photo, in the folder of its latest answer.

    The record tells its own copies from files that a person moved, edited or added, which it never touches. When an
    answer changes, the copy is moved, so any keywords in it go along. A copy is deleted only while it has the bytes
    that were copied, and another copy holds its picture.
    """

    def __init__(self, target: Path) -> None:
        self.target, self.record = target, read_record(target)
        self._seen, self._namesakes = SeenFiles(target), Counter[str]()

    def sort(self, named: Iterable[NamedFile], source: LabelSource) -> None:
        files = list(named)
        self._namesakes = Counter(Path(file.name).name.casefold() for file in files)
        self.record = {name: self._with_picture(copy) for name, copy in self.record.items()}
        self.target.mkdir(parents=True, exist_ok=True)
        self._write_record()
        keys = " ".join(sorted(source.keys(self.target)))
        for file, copies in self._with_copies(files):
            folders = _folders_for(file)
            copies = [self._renewed(copy, file, folders.get(copy.folder, False), source, keys) for copy in copies]
            self.record |= {copy.copy: copy for copy in copies}
            self._sort_one(file, folders, copies, keys)
        self._write_record()
        self._seen.save()

    def _with_picture(self, copy: Copy) -> Copy:
        """Release 0.3.0 recorded only the bytes, which the copy or its source may still have."""
        if copy.picture:
            return copy
        own = self._seen[self.target / copy.copy]
        if copy.file_hash in own.byte_hashes:
            return copy._replace(picture=str(own.picture or ""))
        original = self._seen[copy.source]
        if copy.file_hash in original.byte_hashes or original.holds(own.picture):
            return copy._replace(picture=str(original.picture or ""))
        return copy

    def _with_copies(self, files: list[NamedFile]) -> list[tuple[NamedFile, list[Copy]]]:
        """Each file with the recorded copies of its picture; and any other source of a picture that is checked."""
        place, by_source = places(), defaultdict(list)
        for copy in self.record.values():
            by_source[place(copy.source)].append(copy)
        pairs, holders = list[tuple[NamedFile, list[Copy]]](), defaultdict(list)
        for file in files:
            earlier = by_source.get(place(printable(str(Path(file.name).absolute()))), [])
            own = [copy for copy in earlier if self._is_copy_of(copy, file)]
            earlier[:] = [copy for copy in earlier if copy not in own]
            pairs.append((file, own))
            if file.picture:
                holders[file.picture.pixels].append(pairs[-1])
        unclaimed = defaultdict(list)
        for copy in (copy for copies in by_source.values() for copy in copies):
            picture = PictureHash.parse(copy.picture)
            if picture and picture.pixels in holders:
                unclaimed[copy.source, picture.pixels].append(copy)
        for (path, pixels), copies in unclaimed.items():
            first = holders[pixels][0][0]
            if not self._seen[path].holds(first.picture):  # it was renamed or moved
                _, own = min(holders[pixels], key=lambda pair: bool(pair[1]))
                own += copies
            elif any(_folders_for(first).values()):
                pairs.append((NamedFile(path, first.picture, namings=first.namings), copies))
        return pairs

    def _is_copy_of(self, copy: Copy, file: NamedFile) -> bool:
        if file.picture and copy.picture:
            return same_picture(PictureHash.parse(copy.picture), file.picture)
        return copy.file_hash in self._seen[file.name].byte_hashes

    def _renewed(self, copy: Copy, file: NamedFile, checked: bool, source: LabelSource, keys: str) -> Copy:
        """A copy's row with its source's path and mark as they are now. A mark that a person made in it stays."""
        copy = copy._replace(source=printable(str(Path(file.name).absolute())), picture=str(file.picture or ""))
        if checked:
            by_hand = is_checked(copy.checked) and not copy.checked_in
            return copy if by_hand else copy._replace(checked="yes", checked_in=keys)
        recorded = copy.checked_in.split()
        if source.has_taken_back(recorded, self.target):
            return copy._replace(checked="", checked_in="")
        return copy._replace(checked_in=" ".join(sorted(source.still_vouching(recorded, self.target))))

    @cached_property
    def _placed_by_hand(self) -> set[str]:
        """The hashes of the pixels and the bytes of the photos that the record does not list."""
        hashes = set[str]()
        for path in self.target.rglob("*"):
            if path.suffix.lower() in extensions() and path.relative_to(self.target).as_posix() not in self.record:
                picture, byte_hashes = self._seen[path]
                hashes.update(byte_hashes, [picture.pixels] if picture else [])
        return hashes

    def _sort_one(self, file: NamedFile, folders: dict[str, bool], copies: list[Copy], keys: str) -> None:
        present = [copy for copy in copies if self._is_inside(self.target / copy.copy)]
        kept = {copy.folder: copy for copy in reversed(present) if copy.folder in folders}
        stale = [copy for copy in present if copy not in kept.values()]
        if len(kept) == len(folders) == len(copies):
            return
        hashes = [file.picture.pixels] if file.picture else self._seen[file.name].byte_hashes
        if not self._placed_by_hand.isdisjoint([*hashes, *(copy.file_hash for copy in copies)]):
            return
        if any(is_checked(copy.checked) for copy in stale) and not any(folders.values()):
            return
        for copy in copies:
            if copy not in present:
                del self.record[copy.copy]
        stale = [copy for copy in stale if self._is_unedited(copy, file)]
        for folder, checked in folders.items():
            if folder not in kept:
                mark = ("yes", keys) if checked else ("", "")
                kept[folder] = self._place(file, folder, mark, stale.pop() if stale else None)
        for copy in stale:
            is_untouched = self._seen[self.target / copy.copy].byte_hashes[:1] == [copy.file_hash]
            if is_untouched and any(self._is_unedited(other, file) for other in kept.values()):
                (self.target / copy.copy).unlink()
                self._forget(copy)

    def _is_unedited(self, copy: Copy, file: NamedFile) -> bool:
        """Whether it still has its source's picture, whatever has become of its metadata."""
        seen = self._seen[self.target / copy.copy]
        return seen.holds(file.picture) or copy.file_hash in seen.byte_hashes

    def _is_inside(self, path: Path) -> bool:
        return path.is_file() and path.resolve().parent.parent == self.target.resolve()

    def _place(self, file: NamedFile, folder: str, mark: tuple[str, str], stale: Copy | None) -> Copy:
        """Move a stale copy into a folder, or else make one there."""
        if (self.target / folder).resolve().parent != self.target.resolve():
            raise InputError(
                f"{self.target / folder} is a link that leads out of {self.target}; remove it, or sort elsewhere."
            )
        photo = Path(file.name).absolute()
        data = b"" if stale else photo.read_bytes()
        content = stale.file_hash if stale else bytes_hash(data)
        name = f"{folder}/{self._free_name(photo, folder, content)}"
        copy = self.record[name] = Copy(name, printable(str(photo)), content, *mark, str(file.picture or ""))
        with (self.target / RECORD).open("ab") as record:  # first, or a kill would leave a guess as a label
            record.write(csv_line(copy).encode())
        (self.target / folder).mkdir(exist_ok=True)
        if stale:
            (self.target / stale.copy).rename(self.target / name)
            old_sidecar, sidecar = self.target / f"{stale.copy}.xmp", self.target / f"{name}.xmp"
            if old_sidecar.is_file() and not os.path.lexists(sidecar):
                old_sidecar.rename(sidecar)
            self._forget(stale)
        else:
            with replacing(self.target / name, durable=False, like=photo) as out:
                out.write(data)
            shutil.copystat(photo, self.target / name)
        return copy

    def _free_name(self, photo: Path, folder: str, content: str) -> str:
        """Namesakes are told apart by the folders that they came from."""
        is_shared = self._namesakes[photo.name.casefold()] > 1
        names = namesake_names(photo)[is_shared:]
        names += [printable(f"{photo.stem[:50]}_{content}_{n}{photo.suffix}").strip() for n in range(100)]
        # The row of a copy that a person has moved or renamed keeps its place.
        unlisted = (name for name in names if f"{folder}/{name}" not in self.record)
        return next(name for name in unlisted if not os.path.lexists(self.target / folder / name))

    def _forget(self, copy: Copy) -> None:
        del self.record[copy.copy]
        with suppress(OSError):  # unless it holds other files
            (self.target / copy.folder).rmdir()

    def _write_record(self) -> None:
        with replacing(self.target / RECORD) as file:
            file.write((BOM + "".join(map(csv_line, [Copy._fields, *self.record.values()]))).encode())
