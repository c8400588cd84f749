"""Answering photos into a file or onto standard output, and sorting them, as `predict` does."""

import errno
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.threads import thread_limit
from fieldmark.model.answer import Answer
from fieldmark.model.batch_accuracy import batch_accuracy
from fieldmark.output.answer_file import AnswerFile
from fieldmark.output.answer_lines import CsvLines
from fieldmark.output.batch_json import GUESSES, batch_json, detector_file, write_batch_json
from fieldmark.output.corrections import corrected
from fieldmark.output.table import BOM, Row, as_row, columns, timed, with_bursts
from fieldmark.photos.bursts import GAP, find_bursts
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.tasks.bursts import read_shots

log = logging.getLogger(__name__)
HARDER = 0.05
"""A batch's likely accuracy is often this far off, so only a larger drop is pointed out."""
Note = Callable[[Photo, Row], None]


def print_answers(model: Recognizer, photos: list[Photo], top: int, note: Note, gap: float = GAP) -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    shots, lines = read_shots(photos, model.runner), CsvLines("", columns(top, photos), Path())
    print(lines.header.removeprefix(BOM), end="")
    rows = (
        timed(as_row(answer, model.fingerprint_, top), answer.photo, shot)
        for answer, shot in zip(_answers(model, photos), shots, strict=True)
    )
    with thread_limit(1):
        for row, photo in zip(with_bursts(rows, find_bursts(photos, shots, gap)), photos, strict=True):
            print(lines.line(row), end="", flush=True)
            note(photo, row)


def write_json(file: Path, model: Recognizer, photos: list[Photo], top: int, note: Note, sources: list[Path]) -> None:
    def noted() -> Iterator[Answer]:
        for answer in corrected(_answers(model, photos), sources):
            note(answer.photo, as_row(answer))
            yield answer

    with thread_limit(1):
        document = batch_json(noted(), file.parent, model.fingerprint_, detector_file(sources), max(top, GUESSES))
    write_batch_json(file, document)


def update_answers(
    file: AnswerFile, model: Recognizer, photos: list[Photo], top: int, note: Note, gap: float = GAP
) -> None:
    """Rows are written as they come, so that a kill loses none. Those of a burst get its columns at the end."""
    left = file.left(photos, model.runner, note)
    if len(left) < len(photos):
        log.warning(f"{file.path} already answers for {len(photos) - len(left)} photos; {len(left)} are left.")
    shots = read_shots(photos, model.runner)
    bursts, numbers = find_bursts(photos, shots, gap), {id(photo): i for i, photo in enumerate(photos)}
    try:
        with thread_limit(1):
            for answer in _answers(model, left):
                photo, i = answer.photo, numbers[id(answer.photo)]
                row = timed(as_row(answer, model.fingerprint_, top), photo, shots[i])
                file.write(photo, row if len(bursts[i]) == 1 else row | {"burst": None, "burst_label": None})
                note(photo, row)
        for i, row in enumerate(with_bursts(map(file.row_of, photos), bursts)):
            cells = {name: row[name] for name in ("burst", "burst_label")}
            defaults = timed(photos[i].details, photos[i], shots[i])
            if len(bursts[i]) > 1 or defaults["taken"]:
                file.amend(photos[i], cells, defaults)
            else:  # a photo that can be in no burst
                file.amend(photos[i], {}, cells | defaults)
        file.save()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"There is no room to go on writing {file.path}; make some, and run the same command "
            "again, without --overwrite, to finish it."
        ) from error


def _answers(model: Recognizer, photos: list[Photo]) -> Iterator[Answer]:
    """Each photo's answer; then a summary of them all is shown."""
    statuses, votes = Counter[str](), []
    for answer in model.answers(photos):
        statuses[answer.status] += 1
        votes.append(answer.vote)
        if answer.status == "error":
            log.warning(f"Could not use {answer.photo.name}: {answer.message}.")
        yield answer
    if statuses:
        log.warning("Answers: " + ", ".join(f"{n} {kind}" for kind, n in statuses.most_common()) + ".")
    if (likely := batch_accuracy(votes)) is not None:
        estimated = model.estimate_["accuracy"]
        message = f"Judging by how clearly they lead, about {likely:.0%} of these best guesses are right; "
        message += f"training estimated {estimated:.0%}."
        if likely < estimated - HARDER:
            message += " These photos are harder than the training photos; check some, and train on them too."
        log.warning(message)
