"""Answering photos into a file or onto standard output, and sorting them, as `predict` does."""

import errno
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator

from fieldmark.core.errors import InputError
from fieldmark.core.threads import thread_limit
from fieldmark.model.batch_accuracy import batch_accuracy
from fieldmark.output.answer_file import AnswerFile
from fieldmark.output.table import Row, as_row, columns
from fieldmark.photos.photo import Photo
from fieldmark.photos.readers.rows import csv_line
from fieldmark.recognizer import Recognizer

log = logging.getLogger(__name__)
HARDER = 0.05
"""A batch's likely accuracy is often this far off, so only a larger drop is pointed out."""
Note = Callable[[Photo, Row], None]


def print_answers(model: Recognizer, photos: list[Photo], top: int, note: Note) -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    print(csv_line(columns(top)), end="")
    with thread_limit(1):
        for photo, row in _rows(model, photos, top):
            print(csv_line(row.values()), end="", flush=True)
            note(photo, row)


def update_answers(file: AnswerFile, model: Recognizer, photos: list[Photo], top: int, note: Note) -> None:
    left = file.left(photos, model.runner, note)
    if len(left) < len(photos):
        log.warning(f"{file.path} already answers for {len(photos) - len(left)} photos; {len(left)} are left.")
    try:
        with thread_limit(1):
            for photo, row in _rows(model, left, top):
                file.write(photo, row)
                note(photo, row)
        file.save()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"There is no room to go on writing {file.path}; make some, and run the same command "
            "again, without --overwrite, to finish it."
        ) from error


def _rows(model: Recognizer, photos: list[Photo], top: int) -> Iterator[tuple[Photo, Row]]:
    """Each photo's row; then a summary of them all is shown."""
    statuses, votes = Counter[str](), []
    for answer in model.answers(photos):
        statuses[answer.status] += 1
        votes.append(answer.vote)
        if answer.status == "error":
            log.warning(f"Could not use {answer.photo.name}: {answer.message}.")
        yield answer.photo, as_row(answer, model.fingerprint_, top)
    if statuses:
        log.warning("Answers: " + ", ".join(f"{n} {kind}" for kind, n in statuses.most_common()) + ".")
    if (likely := batch_accuracy(votes)) is not None:
        estimated = model.estimate_["accuracy"]
        message = f"Judging by their margins, about {likely:.0%} of these best guesses are right; "
        message += f"training estimated {estimated:.0%}."
        if likely < estimated - HARDER:
            message += " These photos are harder than the training photos; check some, and train on them too."
        log.warning(message)
