"""The photos that a table lists, with their labels and boxes."""

import math
import re
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from pathlib import Path

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.wording import some
from fieldmark.formats.paths import Finder, is_url
from fieldmark.formats.splits import SPLITS, camera_groups, choose_split
from fieldmark.formats.tables.boxes import cell_number, read_box, require_pixels
from fieldmark.formats.tables.columns import (
    Columns,
    has_guesses,
    header_score,
    is_answers,
    read_header,
    unused_box_columns,
)
from fieldmark.formats.tables.files import TABLES, Table, open_table
from fieldmark.photos.decode import content, header_exif, layout
from fieldmark.photos.listing import Listing, Request, too_many
from fieldmark.photos.names import class_name, simple
from fieldmark.photos.photo import Photo, Rectangle
from fieldmark.photos.picture_hash import turn_since
from fieldmark.photos.times import DAY, Time, TimeColumn, readings
from fieldmark.photos.turns import turned_box
from fieldmark.record.checked import agreement, is_checked

NO_LABEL_STATUSES = ("empty", "error")
"""Those of `predict` that are not words of doubt as well."""
_PROGRAM = re.compile(
    r"computer[ _-]?vision|megadetector|speciesnet|deepfaune|\b(machine|model|classifier|auto|automatic|automated)\b"
    r"|^(?-i:AI)$",
    re.IGNORECASE,
)
"""What tools write in place of a person's name, for a row that nobody has looked at."""


def _no_label(row: Mapping[str, str], guesses: bool, where: str, find: bool) -> str | None:
    """Why a row is not a person's label. For finding, a blank photo and a mark with no label are of use too."""
    status = row.get("status", "").lower()
    checked = is_checked(row.get("checked"), where)
    if guesses:
        if not checked:
            return "with a model's guess, and nothing in the column 'checked' to say that a person agrees,"
    elif row.get("checked") and not checked:
        return "marked as not checked"
    elif not checked and _PROGRAM.search(row.get("identified_by", "")):
        return "that a program identified, and no person,"
    elif find and (status == "empty" or agreement(row.get("blank", ""))):
        return None
    elif agreement(row.get("blank", "")):
        return "marked as blank"
    elif status in NO_LABEL_STATUSES or (status and agreement(status) is False):
        return f"whose status is {status!r}"
    elif status and not agreement(status):
        raise InputError(
            f"{where}: the status {status!r} does not say whether to trust the label; write ok or no, "
            "or rename the column if it means something else."
        )
    return None if find or row["label"] else "with no label"


def lists_labels(file: Path, request: Request) -> bool:
    """Whether a file is a table with columns for paths and labels, and not one of a model's answers."""
    if file.suffix.lower() in TABLES and file.name[0] not in ".~" and file.is_file():
        with suppress(InputError):
            table = open_table(file, lambda cells: header_score(cells, _needed(request), request.columns), "")
            if request.find and not read_header(table.header, ["path"], request.columns, "", points=True).box:
                return False
            return not has_guesses(table.header)
    return False


def lists_answers(file: Path) -> bool:
    """Whether a file is a table that `predict` wrote."""
    if file.suffix.lower() in TABLES and file.is_file():
        with suppress(InputError):
            return bool(open_table(file, is_answers, ""))
    return False


def _needed(request: Request) -> list[str]:
    return ["path", "label"] if request.labelled and not request.find else ["path"]


def read_table(file: Path, request: Request) -> Listing:
    needed = _needed(request)
    wanted = f"columns for the {' and '.join(needed)}; add one, or name them with --column {needed[-1]}=NAME"
    table = open_table(file, lambda cells: header_score(cells, needed, request.columns), wanted)
    columns = read_header(table.header, needed, request.columns, f"{file}, row {table.number}", points=request.find)
    if request.find and not columns.box:
        raise InputError(
            f"{file} marks no objects; give it the columns x, y, width and height for boxes, or only x and y for "
            "points, or name them with --column."
        )
    passed: dict[str, list[int]] = {}
    times = TimeColumn(columns.names[columns.roles["taken"]] if "taken" in columns.roles else "")
    rows = _wanted_rows(file, table, columns, request, passed, times)
    untimed = []
    finder, own, photos = Finder(file), columns.own(), []
    names = tuple(own)
    turn_of = lru_cache(1)(_turn_of)  # a file's boxes follow one another
    for number, part, cells in rows:
        row = {role: cells[i] for role, i in columns.roles.items()}
        path = finder.find("/".join(filter(None, [row.get("folder"), row["path"]])), part)
        turn = turn_of(row.get("file_hash", ""), path) if request.labelled else 1
        if not turn:
            why = "whose picture has changed since it was checked (clear file_hash if it is the same photo)"
            passed.setdefault(why, []).append(number)
            continue
        box, relative, size, where = None, False, None, f"{file}, row {number}"
        if request.boxes and any(sides := [cells[i] for i in columns.box]):
            form = columns.box_form
            if request.find and form in ("size", "centre") and not any(sides[2:]):
                form, sides = "point", sides[:2]
            box, relative = read_box(sides, form, columns.unit, table.delimiter, where)
            size = None if columns.guesses else _size(row, table.delimiter, where)
            box = _turned(box, turn, path) if turn != 1 and not relative else box
        time = times.read(_time_cell(row), where)
        taken = _taken(time, path) if time else None
        if time and taken is None:
            untimed.append(number)
        photos.append(
            Photo(
                path,
                box,
                relative,
                (class_name(row.get("label", "")) or None) if request.labelled else None,
                class_name(row.get("group", "")) or None,
                drawn_on=size,
                sequence=row.get("sequence") or None,
                taken=taken,
                utc_offset=time.utc_offset if time else None,
                columns=names,
                cells=tuple(sys.intern(" ".join(cells[i].splitlines())) for i in own.values()),
            )
        )
    if not columns.unit and not columns.guesses:
        require_pixels(photos, file)
    notes = [f"{file}: {len(n)} rows {why} were left out (rows {some(n)})." for why, n in passed.items() if n]
    if untimed:
        notes.append(f"{file}: rows {some(untimed)} have a date but no time of day, nor have their photos; add one.")
    if request.boxes and (unused := unused_box_columns(columns)):
        notes.append(f"{file}: no box was read from {some(unused)}; name its four columns with --column.")
    if "folder" not in columns.roles or not request.labelled:
        return Listing(photos, notes, f"a table ({columns})")
    is_timelapse = simple(columns.names[columns.roles["folder"]]) == "relativepath"
    if is_timelapse and "group" not in columns.roles:
        photos = camera_groups(photos, [cells[columns.roles["folder"]] for _, _, cells in rows])
    return Listing(photos, notes, f"a table ({columns})", file if is_timelapse else None)


def _time_cell(row: Mapping[str, str]) -> str:
    """With the time of day, where that has a column of its own. A workbook holds a plain date as its midnight."""
    date, clock = row.get("taken", ""), row.get("time", "")
    day = re.sub(r" 0?0:00(:00)?$", "", date)
    is_clock = re.match(r"\d\d?[:.h]\d\d|\d\d? ?[AaPp]", clock)
    if is_clock and any(time.clock is None for time in readings(day).values()):
        return f"{day} {clock}"
    return date


def _taken(time: Time, path: Path) -> float | None:
    """A date alone gets the photo's own time of day, since at midnight a day's frames would all be one burst."""
    clock = header_exif(Photo(path)).taken % DAY if time.clock is None else time.clock
    return None if math.isnan(clock) else time.day + clock


def _turn_of(recorded: str, path: Path) -> int | None:
    """How a row's picture has been turned since; None if its file holds another. One that has gone is named later."""
    with suppress(PhotoError):
        return turn_since(recorded, content(Photo(path)) or b"") if recorded else 1
    return 1


def _turned(box: Rectangle, turn: int, path: Path) -> Rectangle:
    found = layout(Photo(path))
    return turned_box(box, turn, found[0]) if found else box


def _size(row: Mapping[str, str], delimiter: str, where: str) -> tuple[float, float] | None:
    if not (row.get("image_width") and row.get("image_height")):
        return None
    width, height = (cell_number(row[role], delimiter, where) for role in ("image_width", "image_height"))
    return (width, height) if min(width, height) >= 1 else None


def _wanted_rows(
    file: Path, table: Table, columns: Columns, request: Request, passed: dict[str, list[int]], times: TimeColumn
) -> list[tuple[int, str, list[str]]]:
    """The number, split and cells of each row to use. The others' numbers go into `passed`, under the reason."""
    rows, counts, split, guesses = [], Counter[str](), request.split, columns.guesses
    file_columns = [columns.roles[role] for role in ("folder", "path") if role in columns.roles]
    file_of, partly_marked = itemgetter(*file_columns), set()
    for number, cells in table.rows:
        row = {role: cells[i] for role, i in columns.roles.items()}
        where, part = f"{file}, row {number}", row.get("split", "").lower()
        times.note(_time_cell(row))
        if "\n" in row.get("label", ""):
            raise InputError(f"{where}: the label runs over several lines; check its quotes, or make it one line.")
        why = (request.labelled and _no_label(row, guesses, where, request.find)) or (
            not row["path"] and "with no path"
        )
        if why := why or (is_url(row["path"]) and "with only a URL, which is never fetched,"):
            passed.setdefault(why, []).append(number)
            partly_marked.add(file_of(cells))
            continue
        if split and part and part not in SPLITS:
            raise InputError(f"{where}: the split is {part!r}; it must be train, test or val.")
        rows.append((number, part := SPLITS.get(part, ""), cells))
        counts[part] += 1
        if request.most and (counts[split] + counts[""] if split else len(rows)) > request.most:
            raise too_many(f"{file} lists", request.most)
    if request.find:  # the objects of the rows that were left out would be learned as background
        passed["of photos with such rows"] = [number for number, _, cells in rows if file_of(cells) in partly_marked]
        rows = [each for each in rows if file_of(each[2]) not in partly_marked]
    if split and set(counts) - {""}:
        chosen = choose_split(set(counts), split, file)
        passed["with no split"] = [number for number, part, _ in rows if not part]
        rows = [each for each in rows if each[1] in chosen]
    if not rows and not passed:
        raise InputError(f"{file} lists no photos below its header.")
    return rows
