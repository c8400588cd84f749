"""The commands that use a trained model."""

import errno
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from fieldmark import evaluation
from fieldmark.blas import blas_limit
from fieldmark.classify.batch_accuracy import batch_accuracy
from fieldmark.cli import show
from fieldmark.errors import InputError
from fieldmark.files import replacing
from fieldmark.output import sorting, table
from fieldmark.output.answer_file import AnswerFile, claimed
from fieldmark.photos.photo import Photo
from fieldmark.photos.rows import csv_line
from fieldmark.photos.sources import read_labelled, read_unlabelled
from fieldmark.recognizer import Recognizer, load
from fieldmark.views import canvas
from fieldmark.views.plate import plate


def open_model(
    path: Path, running: dict[str, Any], backbone: Path | None, boxes: bool, photos: Path | None = None
) -> Recognizer:
    """`running` holds the `Recognizer`'s options for where the work runs."""
    model = load(path, photos=photos, backbone=backbone).set_params(**running)
    model.uses_boxes_ &= boxes
    if model.device != "cpu":  # a missing device is refused now, before any output is replaced
        for describer in model.recipe_.for_photos(model.device).describers if model.cluster is None else ():
            describer.validate()
    return model


def predict(
    model: Recognizer,
    paths: list[Path],
    output: Path | None,
    overwrite: bool,
    top: int,
    sort_into: Path | None,
    min_confidence: float,
    boxes: bool,
) -> None:
    photos = read_unlabelled(paths, boxes=boxes, min_confidence=min_confidence)
    if sort_into:
        photos = sorting.outside(sort_into, photos, paths)
    model.require_boxes(photos)
    top = min(top, len(model.classes_))
    sorter = sort_into and sorting.Sorter(sort_into)
    note = sorter.note if sorter else lambda photo, row: None
    if output:
        if output.exists() and any(output.samefile(path) for path in paths):
            raise InputError(f"{output} is also an input; name another output file.")
        show.writable(output)
        with claimed(output), blas_limit(1):
            _update(AnswerFile(output, model.fingerprint_, top, overwrite=overwrite), model, photos, top, note)
    else:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        model.set_params(verbose=not sys.stdout.isatty())  # rows and a progress bar cannot share a terminal
        print(csv_line(table.columns(top)), end="")
        with blas_limit(1):
            for photo, row in _rows(model, photos, top):
                print(csv_line(row.values()), end="", flush=True)
                note(photo, row)
    if sorter:
        sorter.sort()


def _update(
    file: AnswerFile, model: Recognizer, photos: list[Photo], top: int, note: Callable[[Photo, table.Row], None]
) -> None:
    left = file.left(photos, model.runner, note)
    if len(left) < len(photos):
        show.tell(f"{file.path} already answers for {len(photos) - len(left)} photos; {len(left)} are left.")
    try:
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


def _rows(model: Recognizer, photos: list[Photo], top: int) -> Iterator[tuple[Photo, table.Row]]:
    """Each photo's row; then a summary of them all is shown."""
    statuses, votes = Counter[str](), []
    for answer in model.answers(photos):
        statuses[answer.status] += 1
        votes.append(answer.vote)
        if answer.status == "error":
            show.tell(f"Could not use {answer.photo.name}: {answer.message}.")
        yield answer.photo, table.as_row(answer, model.fingerprint_, top)
    if statuses:
        show.tell("Answers: " + ", ".join(f"{n} {kind}" for kind, n in statuses.most_common()) + ".")
    show.likely_accuracy(batch_accuracy(votes), model.estimate_["accuracy"])


def evaluate(model: Recognizer, data: list[Path], json: bool, boxes: bool, page: Path | None) -> None:
    if page:
        from fieldmark.views import report

        report.require_replaceable(page)
        show.writable(page)
    found = evaluation.assess(model, read_labelled(data, "test", boxes=boxes))
    if page:  # first, since a reader of the figures may close the pipe early
        show.missing_photos(model.examples_.has_photos)
        with replacing(page) as file:
            file.write(report.report(found).encode())
    (show.as_json if json else show.evaluation)(found.summary())


def explain(
    model: Recognizer, photo: Path, versus: str | None, output: Path | None, json: bool, box: str | None
) -> None:
    if output:
        canvas.require_replaceable(output)
        show.writable(output)
    explanation = model.explain(Photo(photo, _box(box) if box else None), versus)
    if output:
        canvas.save(plate(explanation), output)
        show.missing_photos(model.examples_.has_photos)
    if json:
        show.as_json(explanation.to_dict())
        return
    show.say(
        f"{explanation.label} ({explanation.status}, confidence {explanation.confidence:.0%}), "
        f"ahead of {explanation.rival} by {explanation.margin:.3f}"
    )
    rest = [part for part in explanation.parts[8:] if part.box]
    if len(rest) == 1:
        rest = []
    for part in (part for part in explanation.parts if part not in rest):
        show.say(f"{part.contribution:+8.3f}  {part.name}" + (f" at {list(part.box)}" if part.box else ""))
    if rest:
        show.say(f"{sum(part.contribution for part in rest):+8.3f}  {len(rest)} other parts")


def _box(text: str) -> tuple[float, float, float, float]:
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--box takes four numbers, X,Y,WIDTH,HEIGHT, not {text!r}.") from None
    return x, y, width, height
