"""The commands that use a trained model."""

import errno
import sys
from collections import Counter
from pathlib import Path
from typing import Any, TextIO

from fieldmark import evaluation
from fieldmark.cli import show
from fieldmark.errors import InputError
from fieldmark.files import replacing
from fieldmark.output import sorting, table
from fieldmark.photos.photo import Photo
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
    if not output:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        table.write_row(sys.stdout, table.header(top))
        model.set_params(verbose=not sys.stdout.isatty())  # rows and a progress bar cannot share a terminal
        _write_answers(model, photos, sys.stdout, top, sort_into, jsonl=False)
        return
    if output.exists() and any(output.samefile(path) for path in paths):
        raise InputError(f"{output} is also an input; name another output file.")
    show.writable(output)
    with table.claimed(output):
        file = table.AnswerFile(output, model.fingerprint_, top, overwrite=overwrite)
        left = [photo for photo in photos if not file.holds(photo)]
        if len(left) < len(photos):
            show.tell(f"{output} already answers for {len(photos) - len(left)} photos; {len(left)} are left.")
        if sort_into and output.exists() and not overwrite:
            named = {photo.name for photo in photos}
            for row in (row for row in file.rows() if row["path"] in named):
                sorting.sort_into(sort_into, Path(row["path"]), row["label"], row["status"])
        try:
            with file.open() as stream:
                _write_answers(model, left, stream, top, sort_into, jsonl=file.jsonl)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise InputError(
                f"There is no room to go on writing {error.filename or output}; make some, and run the same command "
                "again, without --overwrite, to finish it."
            ) from error


def _write_answers(
    model: Recognizer, photos: list[Photo], stream: TextIO, top: int, sort_into: Path | None, *, jsonl: bool
) -> None:
    statuses = Counter[str]()
    for answer in model.answers(photos):
        statuses[answer.status] += 1
        if answer.status == "error":
            show.tell(f"Could not use {answer.photo.name}: {answer.message}.")
        if sort_into:
            sorting.sort_into(sort_into, Path(answer.photo.source), answer.label, answer.status)
        table.write_row(stream, table.as_row(answer, model.fingerprint_, top), jsonl=jsonl)
    if statuses:
        show.tell("Answers: " + ", ".join(f"{n} {kind}" for kind, n in statuses.most_common()) + ".")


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
