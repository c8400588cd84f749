"""The lines of a file of answers, in the form in which a person or a spreadsheet last saved it."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fieldmark.formats.tables.rows import BOM, csv_line, find_header, records
from fieldmark.record.rows import Row

OURS = ("path", "label", "model")
"""The columns by which a file of answers is known."""


@dataclass(slots=True, eq=False)
class Line:
    text: str
    """As it stands in the file, with its ending."""
    row: Row | None
    """Its cells under their columns' names in lower case; None for a line that is no row."""
    short: bool = False
    """It has fewer cells than the header."""


class JsonLines:
    ending, start = "\n", '{"model": "m'

    def __init__(self, text: str, columns: list[str], path: Path) -> None:
        self._spelling = {name.lower(): name for name in ["model", *columns]}
        self.header = ""
        self._dropped: Callable[[str], bool] = lambda name: False
        self.lines = [Line(line, self._row(line)) for line in re.findall(r".*\n|.+", text)]
        self.ours = any(line.row for line in self.lines) or not text.strip()

    def _row(self, line: str) -> Row | None:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict) and all(name in row for name in OURS):
                for name in row:
                    self._spelling.setdefault(name.lower(), name)
                return {name.lower(): cell for name, cell in row.items()} | {"path": str(row["path"])}
        return None

    def arrange(self, dropped: Callable[[str], bool]) -> bool:
        """Leave out the columns that are `dropped`. Returns whether the lines must be written anew."""
        self._dropped = dropped
        return any(map(dropped, self._spelling))

    def text(self, row: Row) -> str:
        """The model comes first, so that even a cut-off line shows whose it is."""
        cells = {
            spelled: row[name] for name, spelled in self._spelling.items() if name in row and not self._dropped(name)
        }
        return json.dumps(cells, ensure_ascii=False) + self.ending


class CsvLines:
    """As `JsonLines`. A person's title, delimiter, decimal comma, columns and their order are kept."""

    ending = "\r\n"

    def __init__(self, text: str, columns: list[str], path: Path) -> None:
        self._columns, self._delimiter, self._decimal, self._title = columns, ",", ".", ""
        self._spelling = {name.lower(): name for name in columns}
        self.header = self.start = BOM + csv_line(columns)
        self.lines: list[Line] = []
        found = find_header(text, OURS)
        self.ours = bool(found) or not text.strip()
        if not found:
            return
        self._delimiter, number = found
        lines = list(records(text, self._delimiter, path))
        self._title, header = "".join(line.text for line in lines[: number - 1]), lines[number - 1]
        self.header = BOM + self._title + header.text
        self._spelling = {}
        # Columns with no name or another's, and cells past the header, are a person's notes too.
        for i, name in enumerate(header.cells):
            self._spelling[name.lower() if name and name.lower() not in self._spelling else f"#{i}"] = name
        names = list(self._spelling)
        self.lines = [Line(line.text, _row(names, line.cells), len(line.cells) < len(names)) for line in lines[number:]]
        if any(line.row and "," in line.row.get("confidence", "") for line in self.lines):
            self._decimal = ","

    def arrange(self, dropped: Callable[[str], bool]) -> bool:
        """Leave out the columns that are `dropped`, and put each missing one behind the one that it follows.

        Returns whether the lines must be written anew.
        """
        wanted = {name.lower(): name for name in self._columns}
        names = [name for name in self._spelling if not dropped(name)]
        place = 0
        for name in wanted:
            if name not in names:
                names.insert(place, name)
            place = names.index(name) + 1
        if names == list(self._spelling):
            return False
        self._spelling = {name: (wanted | self._spelling)[name] for name in names}
        self.header = BOM + self._title + csv_line(self._spelling.values(), self._delimiter)
        return True

    def text(self, row: Row) -> str:
        beyond = [name for name in row if name.startswith("#") and name not in self._spelling]
        cells = (row.get(name) for name in [*self._spelling, *beyond])
        return csv_line(
            [str(c).replace(".", self._decimal) if isinstance(c, float) else c for c in cells], self._delimiter
        )


def _row(names: list[str], cells: list[str]) -> Row | None:
    names = names + [f"#{i}" for i in range(len(names), len(cells))]
    row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    return row if row["path"] and row["path"].lower() != "path" else None


type Lines = JsonLines | CsvLines


def lines_for(path: Path, text: str, columns: list[str]) -> Lines:
    return (JsonLines if path.suffix.lower() == ".jsonl" else CsvLines)(text, columns, path)


def lowered(row: Row) -> Row:
    return {name.lower(): cell for name, cell in row.items()}


def cell_text(cell: object) -> str:
    return "" if cell is None else str(cell)
