"""Answers as the rows of a table."""

import json
import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fieldmark.model.answer import Answer
from fieldmark.photos.bursts import GAP, Shot, find_bursts, time_of
from fieldmark.photos.identity import short_hash
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Photo
from fieldmark.photos.pixels.exif import time_text
from fieldmark.photos.pooling import Naming, pool
from fieldmark.photos.readers.columns import ANSWER_COLUMNS, BOX, LATER_COLUMNS
from fieldmark.tasks.bursts import read_shots

Row = dict[str, Any]
BOM = "\ufeff"
"""Without it at the start of a CSV file, Excel on Windows garbles accents."""


def columns(top: int = 1, photos: Iterable[Photo] = ()) -> list[str]:
    """The own columns of the photos' sources come last."""
    guesses = [f"{name}_{rank}" for rank in range(2, top + 1) for name in ("label", "confidence")]
    own: dict[str, str] = {}
    for name in (name for names in dict.fromkeys(photo.columns for photo in photos) for name in names):
        own.setdefault(name.lower(), name)
    return [*ANSWER_COLUMNS, *guesses, *LATER_COLUMNS, *own.values()]


def as_row(answer: Answer, model: str = "", top: int = 1) -> Row:
    """With the photo as a burst of its own."""
    row: Row = dict.fromkeys(columns(top))
    row |= {"path": printable(answer.photo.name), "status": answer.status, "message": answer.message, "model": model}
    row["file_hash"] = short_hash(answer.digest) or None
    if answer.box:
        row |= zip(BOX, answer.box, strict=True)
    if ranking := answer.ranking(max(top, 2)):
        row |= {"runner_up": ranking[1][0] if ranking[1:] else None}
        row |= {"novelty": None if math.isnan(answer.novelty) else round(answer.novelty, 4)}
        for rank, (label, confidence) in enumerate(ranking[:top], 1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {"label" + suffix: label, "confidence" + suffix: round(confidence, 4)}
    row["checked"] = "yes" if answer.status == "checked" else None
    row["taken"] = time_text(time_of(answer.photo, answer.shot))
    row |= {"burst": answer.photo.path and row["path"], "burst_label": row["label"]}
    return row | answer.photo.details


def with_bursts(rows: Iterable[Row], bursts: Sequence[list[int]]) -> Iterator[Row]:
    """The rows in order, with their burst columns filled. Each waits only until its burst is complete."""
    waiting, unfinished = deque[tuple[int, Row]](), dict[int, Row]()
    seen = Counter[int]()
    for i, row in enumerate(rows):
        waiting.append((i, row))
        unfinished[i], members = row, bursts[i]
        seen[members[0]] += 1
        if seen[members[0]] == len(members):
            del seen[members[0]]
            frames = [unfinished.pop(member) for member in members]
            for frame, label in zip(frames, pool([Naming.of(frame) for frame in frames]), strict=True):
                frame |= {"burst": frames[0]["path"], "burst_label": label}
        while waiting and waiting[0][0] not in unfinished:
            yield waiting.popleft()[1]


def timed(row: Row, photo: Photo, shot: Shot) -> Row:
    """With a time also for a frame that was not decoded."""
    return row | {"taken": time_text(time_of(photo, shot))}


def rows(
    answers: Iterable[Answer], model: str = "", top: int = 1, gap: float = GAP, shots: Sequence[Shot] | None = None
) -> list[Row]:
    """The rows that `predict` writes, as `pandas.DataFrame` takes them. `shots` spares reading the files' EXIF."""
    pairs = [(answer.photo, as_row(answer, model, top)) for answer in answers]
    photos = [photo for photo, _ in pairs]
    shots = read_shots(photos) if shots is None else shots
    found = (timed(row, photo, shot) for (photo, row), shot in zip(pairs, shots, strict=True))
    return list(with_bursts(found, find_bursts(photos, shots, gap)))


def json_line(row: Row) -> str:
    """The model comes first, so that even a cut-off line shows whose it is."""
    return json.dumps({"model": row["model"]} | row, ensure_ascii=False) + "\n"
