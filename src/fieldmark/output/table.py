"""Answers as the rows of a table."""

import json
from typing import Any

from fieldmark.model.answer import Answer
from fieldmark.photos.identity import short_hash
from fieldmark.photos.readers.tables import BOX

Row = dict[str, Any]
BOM = "\ufeff"
"""Without it at the start of a CSV file, Excel on Windows garbles accents."""


def columns(top: int = 1) -> list[str]:
    names = ["path", "label", "confidence", "runner_up", "novelty", "status", "message", *BOX, "model"]
    names += [f"{name}_{rank}" for rank in range(2, top + 1) for name in ("label", "confidence")]
    return [*names, "checked", "file_hash"]


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def as_row(answer: Answer, model: str, top: int = 1) -> Row:
    row: Row = dict.fromkeys(columns(top))
    row |= {"path": printable(answer.photo.name), "status": answer.status, "message": answer.message, "model": model}
    row["file_hash"] = short_hash(answer.digest) or None
    if answer.box:
        row |= zip(BOX, answer.box, strict=True)
    if ranking := answer.ranking(max(top, 2)):
        row |= {"runner_up": ranking[1][0], "novelty": round(answer.novelty, 4)}
        for rank, (label, confidence) in enumerate(ranking[:top], 1):
            suffix = f"_{rank}" if rank > 1 else ""
            row |= {"label" + suffix: label, "confidence" + suffix: round(confidence, 4)}
    return row


def json_line(row: Row) -> str:
    """The model comes first, so that even a cut-off line shows whose it is."""
    return json.dumps({"model": row["model"]} | row, ensure_ascii=False) + "\n"
