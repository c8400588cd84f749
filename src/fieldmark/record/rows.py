"""Answers as the rows of a table."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fieldmark.core.errors import PhotoError
from fieldmark.model.answer import Answer
from fieldmark.photos.bursts import GAP, Shot, find_bursts, time_of
from fieldmark.photos.decode import header_exif
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.pixels.exif import time_text
from fieldmark.record.columns import ANSWER_COLUMNS, BOX, FOUND, LATER_COLUMNS
from fieldmark.record.pooling import Naming, pool

Row = dict[str, Any]
GONE = "gone"
"""The status of a row that is kept only for a person's notes. It is not counted."""


def columns(top: int = 1, photos: Iterable[Photo] = (), *, finds: bool = False) -> list[str]:
    """The own columns of the photos' sources come last."""
    guesses = [f"{name}_{rank}" for rank in range(2, top + 1) for name in ("label", "confidence")]
    own: dict[str, str] = {}
    for name in (name for names in dict.fromkeys(photo.columns for photo in photos) for name in names):
        own.setdefault(name.lower(), name)
    return [*ANSWER_COLUMNS, *guesses, *LATER_COLUMNS, *([FOUND] if finds else []), *own.values()]


def as_row(answer: Answer, model: str = "", top: int = 1, *, finds: bool = False) -> Row:
    """With the photo as a burst of its own."""
    row: Row = dict.fromkeys(columns(top, finds=finds))
    row |= {"path": printable(answer.photo.name), "status": answer.status, "message": answer.message, "model": model}
    row["file_hash"] = answer.file_hash or None
    if answer.box:
        row |= zip(BOX, answer.box, strict=True)
    if ranking := answer.ranking(max(top, 2)):
        row |= {"runner_up": ranking[1][0] if ranking[1:] else None}
        row |= {"novelty": None if math.isnan(answer.novelty) else round(answer.novelty, 4)}
        for rank, (label, confidence) in enumerate(ranking[:top], 1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {"label" + suffix: label, "confidence" + suffix: round(confidence, 4)}
    if not math.isnan(answer.found):
        row[FOUND] = round(answer.found, 4)
    row["checked"] = "yes" if answer.status == "checked" else None
    row["taken"] = time_text(time_of(answer.photo, answer.shot))
    row |= {"burst": answer.photo.path and row["path"], "burst_label": row["label"]}
    return row | answer.photo.details


def with_bursts(photos: Iterable[list[Row]], bursts: Sequence[list[int]]) -> Iterator[list[Row]]:
    """Each photo's rows in order, with their burst columns filled. Each waits only until its burst is complete."""
    waiting, unfinished = deque[tuple[int, list[Row]]](), dict[int, list[Row]]()
    seen = Counter[int]()
    for i, own in enumerate(photos):
        waiting.append((i, own))
        unfinished[i], members = own, bursts[i]
        seen[members[0]] += 1
        if seen[members[0]] == len(members):
            del seen[members[0]]
            burst = [row for member in members for row in unfinished.pop(member)]
            for row, label in zip(burst, pool([Naming.of(row) for row in burst]), strict=True):
                row |= {"burst": burst[0]["path"], "burst_label": label}
        while waiting and waiting[0][0] not in unfinished:
            yield waiting.popleft()[1]


def box_in(row: Mapping[str, Any]) -> Box | None:
    if row.get("x") in (None, ""):
        return None
    with suppress(ValueError, OverflowError):
        x, y, width, height = (round(float(str(row.get(name)).replace(",", "."))) for name in BOX)
        return x, y, width, height
    return None


def rows(answers: Iterable[Answer], model: str = "", top: int = 1, gap: float = GAP) -> list[Row]:
    """The rows that `predict` writes, as `pandas.DataFrame` takes them."""
    photos, shots, found = [], [], []
    for answer in answers:
        answer = answer if answer.facts else replace(answer, facts=facts_of(answer.photo))
        photos.append(answer.photo)
        shots.append(answer.shot)
        found.append([as_row(answer, model, top)])
    return [row for (row,) in with_bursts(found, find_bursts(photos, shots, gap))]


def facts_of(photo: Photo) -> FileFacts | None:
    """Of a file that no answer has read, such as a frame in which a detector found nothing."""
    with suppress(PhotoError):
        return FileFacts.read(photo.name, outlined=False) if photo.path else None
    return FileFacts(Shot.of(header_exif(photo)))
