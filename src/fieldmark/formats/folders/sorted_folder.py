"""The record that `predict --sort-into` leaves in its folder: which files are its copies, and of what."""

from pathlib import Path
from typing import NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.formats.tables.rows import decoded, find_header, records
from fieldmark.record.checked import is_checked

RECORD = "fieldmark-sorted.csv"
STATUS_FOLDERS = ("unsure", "unknown", "empty", "person", "vehicle")
NEEDED = ("copy", "source", "file_hash", "checked")


class Copy(NamedTuple):
    copy: str
    """Its path in the sorted folder, as folder/name."""
    source: str
    file_hash: str
    """Of its bytes as they were copied."""
    checked: str
    """Marked if a person has agreed with its folder."""
    checked_in: str = ""
    """The keys of the `LabelSource` that the mark came from; none for a mark that a person made here."""
    picture: str = ""
    """Its `PictureHash`. Release 0.3.0 recorded none."""

    @property
    def folder(self) -> str:
        return self.copy.partition("/")[0]


def is_sorted(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_record(folder: Path) -> dict[str, Copy]:
    """The copies by their path. A later row replaces an earlier one."""
    if not is_sorted(folder) or not (text := decoded((path := folder / RECORD).read_bytes(), path)):
        return {}
    if not (header := find_header(text, NEEDED)):
        raise InputError(f"{path} has lost its header, {','.join(NEEDED)}; put that back.")
    names, *rows = list(records(text, header[0], path))[header[1] - 1 :]
    copies = {}
    for row in rows:
        cells = dict(zip(names.names, row.cells, strict=False))
        copy = Copy(*(cells.get(name, "") for name in Copy._fields))
        if copy.file_hash and row.names != names.names:
            is_checked(copy.checked, f"{path}, row {row.number}")  # an unclear mark is refused before any work is done
            copies[copy.copy] = copy
    return copies
