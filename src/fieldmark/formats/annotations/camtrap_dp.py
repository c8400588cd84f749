"""Camtrap DP 1.0: the animals that people observed, in a photo or in the event that it belongs to."""

import os
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.entries import Entry, Mark
from fieldmark.formats.documents import number, text
from fieldmark.formats.paths import Finder, is_url
from fieldmark.formats.tables.files import open_table
from fieldmark.photos.times import given_time

PACKAGE = "datapackage.json"
MISSING = ("NA", "NaN", "nan")
"""The standard's spellings of an empty cell."""


def is_camtrap_dp(document: Any) -> bool:
    return isinstance(document, dict) and "resources" in document


def read_camtrap_dp(file: Path, document: Any, finder: Finder) -> Iterable[Entry]:
    places = {
        row["deploymentID"]: row.get("locationName") or row.get("locationID")
        for row in _rows(file, document, "deployments")
    }
    entries: dict[str, Entry] = {}
    times: dict[str, list[tuple[datetime, str]]] = {}
    for row in _rows(file, document, "media"):
        if row["fileMediatype"].startswith("image/"):
            deployment, taken = row["deploymentID"], row["timestamp"]
            entries[row["mediaID"]] = Entry(
                row["filePath"],
                finder,
                relative=True,
                location=places.get(deployment) or deployment,
                time=given_time(taken),
                left_out="with no identified animal",
                complete=False,
            )
            times.setdefault(deployment, []).append((datetime.fromisoformat(taken), row["mediaID"]))
    for shots in times.values():
        shots.sort()
    observations = list(_rows(file, document, "observations"))
    # What a person said of a photo itself, even that it is blank, overrides what was said of its event.
    seen = {row["mediaID"] for row in observations if row.get("mediaID") and _by_person(row)}
    for row in observations:
        own = row.get("mediaID")
        for key in [own] if own else _in_event(row, times.get(row["deploymentID"], [])):
            if entry := entries.get(key):
                entry.sequence = entry.sequence or row.get("eventID", "")
                if row["observationType"] == "animal" and row.get("scientificName") and (own or key not in seen):
                    entry.marks.append(_mark(row))
    return entries.values()


def _rows(file: Path, document: Any, name: str) -> Iterator[dict[str, str]]:
    paths = {resource["name"]: resource.get("path") for resource in document["resources"]}[name]
    for path in map(text, paths if isinstance(paths, list) else [paths]):
        if is_url(path) or not os.path.isfile(file.parent / path):  # noqa: PTH113, the name may be too long
            raise InputError(f"{file} has its {name} in {path}, which is not a file beside it; put it there.")
        table = open_table(file.parent / path, lambda cells: "deploymentID" in cells, "the column deploymentID")
        for _, cells in table.rows:
            yield {name: "" if cell in MISSING else cell for name, cell in zip(table.header, cells, strict=True)}


def _in_event(row: dict[str, str], shots: list[tuple[datetime, str]]) -> list[str]:
    first = bisect_left(shots, datetime.fromisoformat(row["eventStart"]), key=lambda shot: shot[0])
    last = bisect_right(shots, datetime.fromisoformat(row["eventEnd"]), key=lambda shot: shot[0])
    return [key for _, key in shots[first:last]]


def _by_person(row: dict[str, str]) -> bool:
    return row.get("classificationMethod") == "human"


def _mark(row: dict[str, str]) -> Mark:
    box = None
    if row.get("bboxWidth"):
        box = (number(row["bboxX"]), number(row["bboxY"]), number(row["bboxWidth"]), number(row["bboxHeight"]))
    return Mark(row["scientificName"], box, not _by_person(row))
