"""How many photos and bursts there are of each class."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.photos.names import class_name, printable
from fieldmark.photos.pooling import Naming, pool
from fieldmark.photos.readers.documents import expecting, read_text
from fieldmark.photos.readers.table_files import TABLES, open_table

NEEDED = ("path", "label", "status")
PERIODS = {"day": 10, "month": 7, "year": 4}
"""How much of the column `taken` each keeps."""
STATUSES = ("ok", "unsure", "unknown", "person", "vehicle", "empty", "error")
"""In the order of the table. A burst with no class counts under the first that any of its frames has."""
FIELDS = ("label", "status", "photos", "bursts", "checked")
ESTIMATES = ("estimate", "low", "high")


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


def count(rows: Iterable[Mapping[str, Any]], by: Sequence[str] = ()) -> list[dict[str, Any]]:
    """A line for each class, and one with no label for each other status, within each value of the columns `by`.

    A photo counts under its own answer, and once for each class however many boxes it has. A burst counts once
    under each of its pooled classes, or under one status if it has none; and where its first row falls in `by`.
    """
    if clash := [name for name in by if name.lower() in FIELDS]:
        raise InputError(f"The counts have a column {clash[0]} already; leave out --by {clash[0]}.")
    files: dict[tuple, bool] = {}
    bursts: dict[str, tuple[tuple, list[Naming]]] = {}
    found: set[str] = set()
    for row in rows:
        row = {name.lower(): value for name, value in row.items()}
        if not row["path"]:
            continue
        found.update(row)
        part, vote = tuple(_value(row, name.lower()) for name in by), Naming.of(row)
        vote = vote._replace(label=None if vote.label is None else sys.intern(class_name(str(vote.label))))
        key = (part, _kind(vote, row["path"]), str(row["path"]))
        files[key] = files.get(key, False) or vote.status == "checked"
        bursts.setdefault(str(row.get("burst") or row["path"]), (part, []))[1].append(vote)
    if found and (unknown := [name for name in by if name.lower() not in {*found, *PERIODS, "folder"}]):
        known = ", ".join([*PERIODS, "folder", *sorted(found - set(FIELDS))])
        raise InputError(f"There is no column {unknown[0]!r} to count by; there are {known}.")
    photos = Counter(key[:2] for key in files)
    checked = Counter(key[:2] for key, by_person in files.items() if by_person)
    events = Counter((part, kind) for part, votes in bursts.values() for kind in _burst_kinds(votes))
    return [
        dict(zip([*by, *FIELDS], [*part, kind[1] or None, STATUSES[kind[0]], *numbers], strict=True))
        for part, kind in sorted(photos.keys() | events.keys())
        for numbers in [[counter[part, kind] for counter in (photos, events, checked)]]
    ]


def _value(row: Mapping[str, Any], name: str) -> str:
    if name == "folder" and name not in row:
        return os.path.dirname(str(row["path"]))  # noqa: PTH120
    if name in PERIODS and name not in row:
        taken = str(row.get("taken") or "")
        if taken and not re.match(r"\d{4}-\d\d-\d\d", taken):
            raise InputError(f"{row['path']} was taken {taken!r}, which does not start as 2024-05-31 does; correct it.")
        return taken[: PERIODS[name]]
    return "" if row.get(name) is None else sys.intern(str(row[name]))


def _kind(vote: Naming, path: object = "A row") -> tuple[int, str]:
    """Its place among the `STATUSES`, and its class if it counts under one."""
    if vote.status in ("ok", "checked"):
        return (0, vote.label) if vote.label else (STATUSES.index("unsure"), "")
    if vote.status not in STATUSES:
        raise InputError(f"{path} has the status {vote.status!r}; correct its label and mark it in 'checked' instead.")
    return STATUSES.index(vote.status), ""


def _burst_kinds(votes: list[Naming]) -> set[tuple[int, str]]:
    """It is pooled anew, so that corrections count."""
    kinds = [_kind(vote._replace(label=label)) for vote, label in zip(votes, pool(votes), strict=True)]
    return {kind for kind in kinds if kind[1]} or {min(kinds)}


def with_estimates(lines: list[dict[str, Any]], audited: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """With a project's audited count of each class, doubtful photos included, and its 95% interval."""
    if not any(row["interval"] for row in audited.values()):
        return lines
    figures = {name: (row["count"], *row["interval"]) for name, row in audited.items() if row["interval"]}
    return [line | dict(zip(ESTIMATES, figures.get(line["label"], [None] * 3), strict=True)) for line in lines]
