"""Answering photos into a file or onto standard output, and sorting them, as `predict` does."""

import errno
import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.core.threads import thread_limit
from fieldmark.formats.detections.batch_json import GUESSES, batch_json, detector_file, write_batch_json
from fieldmark.formats.tables.answer_lines import CsvLines, lowered
from fieldmark.formats.tables.reading import lists_answers
from fieldmark.formats.tables.rows import BOM
from fieldmark.model.answer import Answer
from fieldmark.model.batch_accuracy import batch_accuracy
from fieldmark.output.corrections import Corrections
from fieldmark.output.last_run import LastRun
from fieldmark.output.row_edits import checked
from fieldmark.output.view import View
from fieldmark.photos.bursts import GAP, find_bursts
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.record.checked_objects import CheckedObjects
from fieldmark.record.columns import FOUND
from fieldmark.record.label_source import LabelSource
from fieldmark.record.named_files import NamedFiles
from fieldmark.record.rows import Row, as_row, box_in, columns, with_bursts
from fieldmark.record.types import MISSING

log = logging.getLogger(__name__)
HARDER = 0.05
"""A batch's likely accuracy is often this far off, so only a larger drop is pointed out."""


def print_answers(model: Recognizer, photos: list[Photo], top: int, named: NamedFiles | None, gap: float = GAP) -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    run, form = LastRun(None, [], model.runner), CsvLines("", columns(top, photos, finds=model.finds_), Path())
    run.look_at(photo.name for photo in photos)
    run.identify(photo.name for photo in photos if photo.empty or photo.problem)
    facts = [run.facts[photo.name] for photo in photos]
    print(form.header.removeprefix(BOM), end="")

    def rows_of(answers: list[Answer], known: FileFacts) -> list[Row]:
        answers = [answer if answer.facts else replace(answer, facts=known) for answer in answers]
        return [as_row(answer, model.fingerprint_, top, finds=model.finds_) for answer in answers]

    by_photo = map(rows_of, _answers(model, photos), facts, strict=True)
    bursts = find_bursts(photos, [known.shot for known in facts], gap)
    with thread_limit(1):
        for rows, photo in zip(with_bursts(by_photo, bursts), photos, strict=True):
            print("".join(form.text(lowered(row)) for row in rows), end="", flush=True)
            if named:
                for row in rows:
                    named.note(replace(photo, box=box_in(row)) if row.get(FOUND) else photo, row)


def write_json(
    file: Path, model: Recognizer, photos: list[Photo], top: int, named: NamedFiles | None, sources: list[Path]
) -> LabelSource:
    tables = [source for source in sources if lists_answers(source)]
    corrections = Corrections(tables, photos, named.checked if named else CheckedObjects(), model.runner)

    def noted() -> Iterator[Answer]:
        for answer in corrections.applied_to(chain.from_iterable(_answers(model, photos))):
            if named:
                named.note(answer.photo, as_row(answer))
            yield answer

    with thread_limit(1):
        document = batch_json(noted(), file.parent, model.fingerprint_, detector_file(sources), max(top, GUESSES))
    write_batch_json(file, document)
    return LabelSource([table.resolve() for table in tables])


def update_answers(view: View, model: Recognizer, named: NamedFiles | None, gap: float = GAP) -> None:
    left = view.unanswered()
    if len(left) < len(view):
        log.warning(f"{view.file.path} already answers for {len(view) - len(left)} photos; {len(left)} are left.")
    try:
        try:
            with thread_limit(1):
                for answers, job in zip(_answers(model, [job.photo for job in left]), left, strict=True):
                    view.put(job, answers)
        except BaseException:  # also Ctrl+C
            with suppress(OSError, InputError):
                view.save()
                view.remember()
            raise
        view.finish(gap)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"There is no room to go on writing {view.file.path}; make some, and run the same command "
            "again, without --overwrite, to finish it."
        ) from error
    if named:
        for photo, row in view.rows():
            named.note(photo, row)
        for row in view.other_rows():
            named.note_elsewhere(row)


def label_source(view: View, *, is_new: bool) -> LabelSource:
    """A checked row whose picture has left its path tells which label a keyword there was given for."""
    former = defaultdict(set)
    for row in filter(checked, view.other_rows()):
        if MISSING in str(row.get("message")):
            former[row["path"]].add(str(row["label"]))
    return LabelSource([view.file.path.resolve()], is_new, former=former)


def _answers(model: Recognizer, photos: list[Photo]) -> Iterator[list[Answer]]:
    """Each photo's answers; then a summary of them all is shown."""
    statuses, votes = Counter[str](), []
    for answers in model.answers_by_photo(photos):
        for answer in answers:
            statuses[answer.status] += 1
            votes.append(answer.vote)
            if answer.status == "error":
                log.warning(f"Could not use {answer.photo.name}: {answer.message}.")
        yield answers
    if statuses:
        log.warning("Answers: " + ", ".join(f"{n} {kind}" for kind, n in statuses.most_common()) + ".")
    if (likely := batch_accuracy(votes)) is not None:
        estimated = model.estimate_["accuracy"]
        message = f"Judging by how clearly they lead, about {likely:.0%} of these best guesses are right; "
        message += f"training estimated {estimated:.0%}."
        if likely < estimated - HARDER:
            message += " These photos are harder than the training photos; check some, and train on them too."
        log.warning(message)
