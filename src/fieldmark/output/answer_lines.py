"""The lines of a file of answers, in the form in which a person or a spreadsheet last saved it."""

import json
import re
from contextlib import suppress
from pathlib import Path

from fieldmark.output.table import BOM, Row, json_line
from fieldmark.photos.readers.rows import csv_line, find_header, records

OURS = ("path", "label", "model")
"""The columns by which a file of answers is known."""


class JsonLines:
    """`texts` end to end are the file. `rows` holds each one's answer, or None for a line that is no answer."""

    def __init__(self, text: str, columns: list[str], path: Path) -> None:
        self.texts = re.findall(r".*\n|.+", text)
        self.rows = [self.parse(line) for line in self.texts]
        self.ours = any(self.rows) or not text.strip()
        self.header, self.start = "", '{"model": "m'

    def parse(self, line: str) -> Row | None:
        with suppress(ValueError):
            if isinstance(row := json.loads(line), dict) and all(name in row for name in OURS):
                return {"status": ""} | row | {"path": str(row["path"])}
        return None

    def line(self, row: Row) -> str:
        return json_line(row)


class CsvLines:
    """As `JsonLines`. A person's delimiter, columns and order are kept, and columns that are missing are added."""

    def __init__(self, text: str, columns: list[str], path: Path) -> None:
        self.path, self.names, self.delimiter, self.decimal = path, [name.lower() for name in columns], ",", "."
        self.header = self.start = BOM + csv_line(columns)
        self.texts: list[str] = []
        self.rows: list[Row | None] = []
        found = find_header(text, OURS)
        self.ours = bool(found) or not text.strip()
        if not found:
            return
        self.delimiter, number = found
        lines = list(records(text, self.delimiter, path))
        missing = [name for name in columns if name.lower() not in lines[number - 1].names]
        self.names = lines[number - 1].names + [name.lower() for name in missing]
        self.header = BOM + "".join(line.text for line in lines[: number - 1])
        self.header += self._widened(lines[number - 1].text, missing)
        for line in lines[number:]:
            row = self._row(line.cells)
            self.rows.append(row)
            self.texts.append(self._widened(line.text, [""] * len(missing)) if row else line.text)
            if row and "," in row["confidence"]:
                self.decimal = ","

    def _widened(self, text: str, cells: list[str]) -> str:
        body = text.rstrip("\r\n")
        added = csv_line(["", *cells], self.delimiter).rstrip("\r\n") if cells else ""
        return body + added + text[len(body) :]

    def _row(self, cells: list[str]) -> Row | None:
        # Columns with no name, and cells past the header, are a person's notes too.
        names = [name or f"#{i}" for i, name in enumerate(self.names + [""] * (len(cells) - len(self.names)))]
        row = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        return row if row["path"] and row["path"].lower() != "path" else None

    def parse(self, line: str) -> Row | None:
        return self._row(next(records(line, self.delimiter, self.path)).cells)

    def line(self, row: Row) -> str:
        row = {name.lower(): cell for name, cell in row.items()}
        beyond = [name for name in row if name.startswith("#") and name not in self.names]
        names = [name or f"#{i}" for i, name in enumerate(self.names)]
        cells = [row.get(name) for name in names + [name for name in beyond if name not in names]]
        return csv_line(
            [str(c).replace(".", self.decimal) if isinstance(c, float) else c for c in cells], self.delimiter
        )
