"""The rows of a CSV file, as spreadsheets and people save it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from fieldmark.core.errors import InputError

BOM = "\ufeff"
"""Without it at the start of a CSV file, Excel on Windows garbles accents."""
DELIMITERS = ",;\t|"
HEADER_WITHIN = 100
"""Titles and notes may stand above the header, up to this many rows."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE = re.compile(r"-[1-9]\d*([.,]\d+)?|-0[.,]\d+")
"""A longitude or a temperature is no formula, and must stay a number."""
_PHOTO_NAME = re.compile(r"\w\.(jpe?g|png|tiff?|hei[cf]|webp|avif|bmp|gif)\b", re.IGNORECASE)


def as_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    return "'" + cell if _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_line(cells: Collection[object], delimiter: str = ",") -> str:
    csv.writer(line := io.StringIO(), delimiter=delimiter).writerow(
        as_text(cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()


def decoded(data: bytes, path: Path) -> str:
    """For a file that Fieldmark wrote and will write again, in which no byte may change."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it from the spreadsheet as 'CSV UTF-8'.") from error


@dataclass(frozen=True, slots=True)
class Record:
    number: int
    """As a spreadsheet counts rows."""
    text: str
    """As it stands in the file, with its line ending."""
    cells: list[str]

    @property
    def names(self) -> list[str]:
        """Its cells as the names of columns."""
        return [cell.lower() for cell in self.cells]


def records(text: str, delimiter: str, path: Path) -> Iterator[Record]:
    """Every row. A stray quote, which would swallow the rows below it, is an error."""
    lines: list[str] = []

    def noted() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            lines.append(line)
            yield line

    number = 1
    try:
        for cells in csv.reader(noted(), delimiter=delimiter, skipinitialspace=True):
            if len(lines) > 1:
                next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
                if any(_PHOTO_NAME.search(line) for line in lines[1:]) and _PHOTO_NAME.search(lines[0]):
                    raise csv.Error
            yield Record(number, "".join(lines), [from_text(cell.strip()) for cell in cells])
            number += 1
            lines.clear()
    except csv.Error as error:
        raise InputError(f'{path}, row {number}: a quote (") is opened and not closed; remove or close it.') from error


def find_header(text: str, needed: Collection[str]) -> tuple[str, int] | None:
    """The delimiter, and the number of the first row that names the `needed` columns."""
    for delimiter in DELIMITERS:
        reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=delimiter, skipinitialspace=True)
        for number, cells in zip(range(1, HEADER_WITHIN + 1), reader, strict=False):
            if set(needed) <= {cell.strip().lower() for cell in cells}:
                return delimiter, number
    return None
