"""Answering photos into a file or onto standard output, and sorting them, as `predict` does."""

import errno
import logging
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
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
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.record.checked_objects import CheckedObjects
from fieldmark.record.label_source import LabelSource
from fieldmark.record.named_files import NamedFiles
from fieldmark.record.rows import as_row, columns, with_bursts
from fieldmark.record.types import MISSING

log = logging.getLogger(__name__)
HARDER = 0.05
"""A batch's likely accuracy is often this far off, so only a larger drop is pointed out."""


def print_answers(model: Recognizer, photos: list[Photo], top: int, named: NamedFiles | None, gap: float = GAP) -> None:
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    run, form = LastRun(None, [], model.runner), CsvLines("", columns(top, photos), Path())
    run.look_at(photo.name for photo in photos)
    run.identify(photo.name for photo in photos if photo.empty or photo.problem)
    facts = [run.facts[photo.name] for photo in photos]
    print(form.header.removeprefix(BOM), end="")
    rows = (
        as_row(answer if answer.facts else replace(answer, facts=known), model.fingerprint_, top)
        for answer, known in zip(_answers(model, photos), facts, strict=True)
    )
    bursts = find_bursts(photos, [known.shot for known in facts], gap)
    with thread_limit(1):
        for row, photo in zip(with_bursts(rows, bursts), photos, strict=True):
            print(form.text(lowered(row)), end="", flush=True)
            if named:
                named.note(photo, row)


def write_json(
    file: Path, model: Recognizer, photos: list[Photo], top: int, named: NamedFiles | None, sources: list[Path]
) -> LabelSource:
    tables = [source for source in sources if lists_answers(source)]
    corrections = Corrections(tables, photos, named.checked if named else CheckedObjects(), model.runner)

    def noted() -> Iterator[Answer]:
        for answer in corrections.applied_to(_answers(model, photos)):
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
                for answer, slot in zip(_answers(model, [slot.photo for slot in left]), left, strict=True):
                    view.put(slot, answer)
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
