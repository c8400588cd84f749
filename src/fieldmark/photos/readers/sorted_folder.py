"""The record that `predict --sort-into` leaves in its folder: which files are its copies, and of what."""

from pathlib import Path
from typing import NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.photos.readers.rows import decoded, find_header, records

RECORD = "fieldmark-sorted.csv"
STATUS_FOLDERS = ("unsure", "unknown", "empty", "person", "vehicle")


class Copy(NamedTuple):
    copy: str
    """Its path in the sorted folder, as folder/name."""
    source: str
    file_hash: str
    checked: str
    """Marked if a person has agreed with its folder."""


def is_sorted(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def read_record(folder: Path) -> dict[str, Copy]:
    """The copies by their path. A later row replaces an earlier one."""
    if not is_sorted(folder) or not (text := decoded((path := folder / RECORD).read_bytes(), path)):
        return {}
    if not (header := find_header(text, Copy._fields)):
        raise InputError(f"{path} has lost its header, {','.join(Copy._fields)}; put that back.")
    names, *rows = list(records(text, header[0], path))[header[1] - 1 :]
    cells = (dict(zip(names.names, row.cells, strict=False)) for row in rows)
    copies = (Copy(*(row.get(name, "") for name in Copy._fields)) for row in cells)
    return {copy.copy: copy for copy in copies if copy.file_hash}
