"""Counts as a CSV file, and the rows of a file of answers that they are made from."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.documents import expecting, read_text
from fieldmark.formats.safekeeping import set_aside
from fieldmark.formats.tables.files import TABLES, open_table
from fieldmark.formats.tables.rows import BOM, csv_line
from fieldmark.photos.names import printable
from fieldmark.record.counts import NUMBERS, with_zeros

NEEDED = ("path", "label", "status")


def read_answers(file: Path) -> Iterator[dict[str, Any]]:
    """The rows of a file that `predict` wrote, also after a spreadsheet has saved it."""
    if file.suffix.lower() == ".jsonl":
        with expecting("a file of answers", file):
            for line in filter(str.strip, read_text(file).split("\n")):
                row = json.loads(line)
                yield row | {name: "" if row[name] is None else printable(str(row[name])) for name in NEEDED}
    elif file.suffix.lower() in TABLES:
        table = open_table(
            file, lambda cells: set(NEEDED) <= {cell.lower() for cell in cells}, "the columns path, label and status"
        )
        yield from (dict(zip(table.header, cells, strict=True)) for _, cells in table.rows)
    else:
        raise InputError(f"{file} is not a table of answers; name the .csv or .jsonl file that predict wrote.")


def counts_csv(lines: Sequence[Mapping[str, Any]], by: Sequence[str]) -> bytes:
    names = list(lines[0]) if lines else [*by, "label", "status", *NUMBERS]
    rows = ([line[name] for name in names] for line in with_zeros(lines, by))
    return (BOM + csv_line(names) + "".join(map(csv_line, rows))).encode(errors="replace")


def write_counts(file: Path, lines: Sequence[Mapping[str, Any]], by: Sequence[str]) -> None:
    """Earlier counts that differ are set aside, since people add to them. Any other file is refused."""
    data, earlier = counts_csv(lines, by), file.read_bytes() if file.exists() else b""
    if earlier and not all(name.encode() in earlier[:2000] for name in ("label", "photos", "bursts")):
        raise InputError(f"{file} exists and holds no counts, so it will not be replaced; name another file.")
    if earlier and earlier != data:
        set_aside(file, earlier)
    with replacing(file) as out:
        out.write(data)
