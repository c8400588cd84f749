"""Label tables, as spreadsheets save them."""

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fieldmark.errors import InputError
from fieldmark.photos.folders import SPLITS, choose_split, listed_path
from fieldmark.photos.photo import Listing, Photo, class_name, some

BOX = ("x", "y", "width", "height")
COLUMNS = ("path", "label", *BOX, "group", "split", "status")
NOT_OK = ("unsure", "unknown", "empty", "error")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def as_text(cell: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    return "'" + cell if _FORMULA.match(cell) else cell


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _rows(table: Path, needed: list[str]) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each row's number, its cells by column, and the delimiter."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{table} is not UTF-8 text; save it from the spreadsheet as 'CSV UTF-8'.") from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        header: list[str] = []
        try:
            for number, cells in enumerate(reader, 1):
                cells = [from_text(cell.strip()) for cell in cells]
                if set(needed) <= set(names := [cell.lower() for cell in cells]):
                    if twice := [name for name in COLUMNS if names.count(name) > 1]:
                        raise InputError(f"{table}, row {number}: two columns are named {twice[0]}; remove one.")
                    header = names
                elif header and any(cells):
                    if any(cells[len(header) :]) or any(
                        "\n" in c for n, c in zip(header, cells, strict=False) if n == "label"
                    ):
                        raise InputError(
                            f"{table}, row {number}: it does not fit the header; check its quotes and {delimiter!r}."
                        )
                    yield number, dict(zip(header, cells, strict=False)), delimiter
        except csv.Error as error:
            if header:
                raise InputError(f"{table}, row {reader.line_num}: {error}; check its quotes.") from error
        if header:
            return
    raise InputError(f"{table} has no header row with the column names {' and '.join(needed)}; add one.")


def _number(cell: str, delimiter: str, where: str) -> float:
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}[{'.,' if delimiter == ';' else ','}]\d{{3}}", cell):
        raise InputError(f"{where}: {cell} could hold a decimal or a thousands mark; write it in whole pixels.")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", cell):
        raise InputError(f"{where}: a box needs four numbers (x, y, width, height), not {cell!r}; or pass --no-boxes.")
    return float(cell.replace(",", "."))


def _box(row: dict[str, str], delimiter: str, where: str) -> tuple[float, float, float, float] | None:
    cells = [row.get(name, "") for name in BOX]
    if not any(cells) or not row.keys() & {"x", "y"}:
        return None  # alone, width and height are the photo's size
    x, y, width, height = (_number(cell, delimiter, where) for cell in cells)
    if width <= 0 or height <= 0:
        raise InputError(f"{where}: the box has no area (width {width:g}, height {height:g}); correct or clear it.")
    if max(x, y, width, height) <= 1 and min(width, height) < 1:
        raise InputError(f"{where}: the box is smaller than a pixel; give boxes in pixels, not in shares of the photo.")
    return x, y, width, height


def _file(text: str, table: Path) -> Path:
    """File systems keep accents composed or decomposed, and a table may hold the other form."""
    paths = (listed_path(name, table) for name in (text, *(unicodedata.normalize(f, text) for f in ("NFC", "NFD"))))
    return next((path for path in paths if os.path.exists(path)), None) or listed_path(text, table)  # noqa: PTH110


def read_table(table: Path, split: str | None, *, labelled: bool, boxes: bool = True) -> Listing:
    rows: list[tuple[str, Photo]] = []
    passed: dict[str, list[int]] = {}
    for number, row, delimiter in _rows(table, ["path", "label"] if labelled else ["path"]):
        where, part = f"{table}, row {number}", row.get("split", "").lower()
        if labelled and row.get("status", "").lower() in NOT_OK:
            passed.setdefault("whose status is not ok", []).append(number)
        elif missing := [name for name in ("path", "label")[: 1 + labelled] if not row.get(name)]:
            passed.setdefault(f"with no {missing[0]}", []).append(number)
        elif split and part and part not in SPLITS:
            raise InputError(f"{where}: the split is {part!r}; it must be train, test or val.")
        else:
            label, group = class_name(row["label"]) if labelled else None, class_name(row.get("group", "")) or None
            box = _box(row, delimiter, where) if boxes else None
            rows.append((SPLITS.get(part, ""), Photo(_file(row["path"], table), box, label=label, group=group)))
    notes = [f"{table}: {len(found)} rows {why} were left out (rows {some(found)})." for why, found in passed.items()]
    counts = Counter(part for part, _ in rows)
    if split and set(counts) - {""}:
        chosen = choose_split(set(counts), split, table)
        rows = [(part, photo) for part, photo in rows if part in chosen]
        if counts[""]:
            notes.append(f"{table}: {counts['']} rows with no split were left out.")
    if not rows and not passed:
        raise InputError(f"{table} lists no photos below its header.")
    return Listing([photo for _, photo in rows], notes)
