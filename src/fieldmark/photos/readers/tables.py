"""Label tables, as spreadsheets save them."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.identity import file_hash
from fieldmark.photos.names import class_name
from fieldmark.photos.photo import Listing, Photo, some, too_many
from fieldmark.photos.readers.folders import SPLITS, choose_split, listed_path
from fieldmark.photos.readers.rows import decoded, find_header, is_checked, records

BOX = ("x", "y", "width", "height")
COLUMNS = ("path", "label", *BOX, "group", "split", "status", "checked")
GUESS_COLUMNS = ("model", "runner_up", "novelty")
"""Any of these marks a table of a model's answers, even if a person has deleted the others."""
ACCEPTED = {"", "ok", "checked", "yes", "y", "true", "1", "accepted", "confirmed", "verified", "correct", "done"}
REJECTED = {
    "unsure", "unknown", "empty", "error", "wrong", "incorrect", "bad", "no", "n", "false", "0",
    "reject", "rejected", "skip", "maybe", "?",
}  # fmt: skip


def _rows(table: Path, needed: list[str]) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each row's number, its cells by column, and the delimiter."""
    text = decoded(table.read_bytes(), table)
    if not (found := find_header(text, needed)):
        raise InputError(f"{table} has no header row with the column names {' and '.join(needed)}; add one.")
    delimiter, header = found[0], []
    for record in records(text, delimiter, table):
        number, cells = record.number, record.cells
        if set(needed) <= set(names := record.names):
            if twice := [name for name in COLUMNS if names.count(name) > 1]:
                raise InputError(f"{table}, row {number}: two columns are named {twice[0]}; remove one.")
            header = names
        elif header and any(cells):
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            if any(cells[len(header) :]) or "\n" in row.get("label", ""):
                raise InputError(
                    f"{table}, row {number}: it does not fit the header; check its quotes and {delimiter!r}."
                )
            yield number, row, delimiter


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


def listed_file(text: str, table: Path) -> Path:
    """File systems keep accents composed or decomposed, and a table may hold the other form."""
    spellings = dict.fromkeys([text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))])
    paths = [listed_path(name, table) for name in spellings]
    return next((path for path in paths if len(paths) == 1 or os.path.exists(path)), paths[0])  # noqa: PTH110


def _no_label(row: Mapping[str, str], where: str) -> str | None:
    """Why a row is not a person's label."""
    status = row.get("status", "").lower()
    if any(name in row for name in GUESS_COLUMNS):
        if not is_checked(row.get("checked")):
            return "with a model's guess, and nothing in the column 'checked' to say that a person agrees,"
    elif row.get("checked") and not is_checked(row["checked"]):
        return "marked as not checked"
    elif status in REJECTED:
        return f"whose status is {status!r}"
    elif status not in ACCEPTED:
        raise InputError(
            f"{where}: the status {status!r} does not say whether to trust the label; write ok or no, "
            "or rename the column if it means something else."
        )
    return None if row["label"] else "with no label"


def read_table(
    table: Path, split: str | None, *, labelled: bool, boxes: bool = True, most: int | None = None
) -> Listing:
    """More than `most` rows to use is an error, raised before any photo is looked for."""
    rows, counts = [], Counter[str]()
    passed: dict[str, list[int]] = {}
    for number, row, delimiter in _rows(table, ["path", "label"] if labelled else ["path"]):
        where, part = f"{table}, row {number}", row.get("split", "").lower()
        if why := (labelled and _no_label(row, where)) or (not row["path"] and "with no path"):
            passed.setdefault(why, []).append(number)
            continue
        if split and part and part not in SPLITS:
            raise InputError(f"{where}: the split is {part!r}; it must be train, test or val.")
        rows.append((number, part := SPLITS.get(part, ""), row, _box(row, delimiter, where) if boxes else None))
        counts[part] += 1
        if most and (counts[split] + counts[""] if split else len(rows)) > most:
            raise too_many(f"{table} lists", most)
    if split and set(counts) - {""}:
        chosen = choose_split(set(counts), split, table)
        passed["with no split"] = [number for number, part, _, _ in rows if not part]
        rows = [each for each in rows if each[1] in chosen]
    if not rows and not passed:
        raise InputError(f"{table} lists no photos below its header.")
    photos = []
    for number, _, row, box in rows:
        path, label = listed_file(row["path"], table), class_name(row["label"]) if labelled else None
        if labelled and row.get("file_hash") and file_hash(path) not in ("", row["file_hash"]):
            why = "whose file has changed since it was checked (clear file_hash if it is the same photo)"
            passed.setdefault(why, []).append(number)
        else:
            photos.append(Photo(path, box, label=label, group=class_name(row.get("group", "")) or None))
    notes = [
        f"{table}: {len(rows)} rows {why} were left out (rows {some(rows)})." for why, rows in passed.items() if rows
    ]
    return Listing(photos, notes)
