"""Finding the header and rows of a CSV file or workbook."""

import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.documents import read_sheets, read_text
from fieldmark.formats.tables.rows import DELIMITERS, HEADER_WITHIN, from_text, records

TABLES = (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xlsm")


class Table(NamedTuple):
    header: list[str]
    number: int
    """The header's row."""
    rows: Iterator[tuple[int, list[str]]]
    """Those below it that are not empty, with their numbers, each as long as the header."""
    delimiter: str


def open_table(file: Path, score: Callable[[list[str]], int], wanted: str) -> Table:
    """The header is the first row with the highest `score` above 0. `wanted` says what it lacks if there is none."""
    if workbook := file.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = read_sheets(file)
    else:
        text = read_text(file)
        sheets = {delimiter: _first_rows(text, delimiter) for delimiter in DELIMITERS}
    tops = [(name, n, cells) for name, rows in sheets.items() for n, cells in enumerate(rows[:HEADER_WITHIN], 1)]
    if not (found := [(points, *top) for top in tops if (points := score(top[2]))]):
        first = max((cells for _, _, cells in tops), key=lambda cells: sum(map(bool, cells)), default=[])
        raise InputError(f"{file} has no header row with {wanted}. Its widest row is: {some(first, 20)[:300]}")
    _, name, number, header = max(found, key=lambda each: each[0])
    if not workbook:
        rows = ((record.number, record.cells) for record in records(text, name, file))
        return Table(header, number, _fitted(islice(rows, number, None), header, name, file), name)
    if len(names := list(dict.fromkeys(each[1] for each in found))) > 1:
        raise InputError(f"{file} lists photos on the sheets {some(names)}; hide all but one, or save each as CSV.")
    cells = ([from_text(cell) for cell in row[: len(header)]] for row in sheets[name][number:])
    return Table(header, number, _fitted(enumerate(cells, number + 1), header, ",", file), ",")


def _first_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in cells] for cells in islice(reader, HEADER_WITHIN)]


def _fitted(
    rows: Iterator[tuple[int, list[str]]], header: list[str], delimiter: str, file: Path
) -> Iterator[tuple[int, list[str]]]:
    """Where tables were joined end to end, the header comes again, perhaps in another order."""
    names = [name.lower() for name in header]
    order, named = list(range(len(names))), set(names) - {""}
    for number, cells in rows:
        if (again := [cell.lower() for cell in cells]) and set(again) - {""} == named:
            order = list(range(len(names))) if again == names else [again.index(n) if n else len(again) for n in names]
            continue
        if any(cells[len(names) :]):
            raise InputError(f"{file}, row {number}: it does not fit the header; check its quotes and {delimiter!r}.")
        if any(cells):
            yield number, [cells[i] if i < len(cells) else "" for i in order]
