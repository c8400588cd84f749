"""Roboflow's _classes.csv, which has a column of 0 and 1 for each class."""

from collections.abc import Iterator
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.entries import Entry, Mark
from fieldmark.formats.paths import Finder
from fieldmark.formats.tables.files import open_table
from fieldmark.photos.names import simple

CLASSES = "_classes.csv"


def read_roboflow(file: Path) -> Iterator[Entry]:
    table, finder = (
        open_table(file, lambda cells: "filename" in map(simple, cells), "the column filename"),
        Finder(file),
    )
    first = [simple(name) for name in table.header].index("filename")
    for number, cells in table.rows:
        ticks = [
            (name, cell) for i, (name, cell) in enumerate(zip(table.header, cells, strict=True)) if name and i != first
        ]
        if wrong := [(name, cell) for name, cell in ticks if cell not in ("0", "1")]:
            raise InputError(f"{file}, row {number}: the column {wrong[0][0]} must hold 0 or 1, not {wrong[0][1]!r}.")
        # Roboflow gives photos with no class a column of their own.
        yield Entry(cells[first], finder, [Mark(name) for name, cell in ticks if cell == "1" and name != "Unlabeled"])
