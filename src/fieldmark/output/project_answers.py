"""A project's answers as a table, or for Timelapse."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted
from fieldmark.formats.detections.batch_json import batch_json, is_ours, write_batch_json
from fieldmark.formats.tables.answer_file import AnswerFile
from fieldmark.formats.tables.answer_lines import lines_for, lowered
from fieldmark.labelling.results import MODEL
from fieldmark.model.answer import Answer
from fieldmark.record.rows import columns, rows
from fieldmark.record.types import MISSING

log = logging.getLogger(__name__)


def table_of(answers: Sequence[Answer], file: Path) -> tuple[str, list[str]]:
    """The header and the lines of a .csv or .jsonl file."""
    form = lines_for(file, "", columns(1, (answer.photo for answer in answers)))
    return form.header, [form.text(lowered(row)) for row in rows(answers, MODEL)]


def for_timelapse(answers: Sequence[Answer], folder: Path) -> dict[str, Any]:
    """That format knows a photo by its path alone, where a missing photo's path may now hold another."""
    present = [answer for answer in answers if answer.photo.problem != MISSING]
    if missing := len({answer.photo.name for answer in answers if answer.photo.problem == MISSING}):
        log.warning(f"Left out {counted(missing, 'photo')} whose files are missing.")
    return batch_json(present, folder, MODEL)


def write_answers(file: Path, answers: Sequence[Answer]) -> None:
    """Earlier answers that differ are set aside. Any other file is refused."""
    refusal = InputError(f"{file} exists and holds no answers, so it will not be replaced; name another file.")
    if file.suffix.lower() == ".json":
        if file.exists() and not is_ours(file):
            raise refusal
        write_batch_json(file, for_timelapse(answers, file.parent))
        return
    table = AnswerFile(file, [], overwrite=True)
    if not table.held_answers:
        raise refusal
    table.form.header, lines = table_of(answers, file)
    table.loses = True
    table.save(lines, final=True)
