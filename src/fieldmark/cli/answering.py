"""The commands that use a trained model."""

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from fieldmark import evaluation
from fieldmark.cli import show
from fieldmark.errors import InputError
from fieldmark.files import replacing
from fieldmark.output import sorting, table
from fieldmark.photos.photo import Photo
from fieldmark.photos.sources import read_labelled, read_unlabelled
from fieldmark.recognizer import Recognizer, load


def open_model(path: Path, jobs: int | None, backbone: Path | None, photos: Path | None = None) -> Recognizer:
    return load(path, photos=photos, backbone=backbone).set_params(n_jobs=jobs, verbose=True)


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
    if boxes:
        model.require_boxes(photos)
    else:
        model.uses_boxes_ = False
    top, file = min(top, len(model.classes_)), None
    if output:
        if output.exists() and any(output.samefile(path) for path in paths):
            raise InputError(f"{output} is also an input; name another output file.")
        show.writable(output)
        file = table.AnswerFile(output, model.fingerprint_, top, overwrite=overwrite)
        left = [photo for photo in photos if not file.holds(photo)]
        if len(left) < len(photos):
            show.tell(f"{output} already answers for {len(photos) - len(left)} photos; {len(left)} are left.")
        if sort_into and output.exists() and not overwrite:
            named = {photo.name for photo in photos}
            for row in (row for row in file.rows() if row["path"] in named):
                sorting.sort_into(sort_into, Path(row["path"]), row["label"], row["status"])
        photos = left
    else:
        sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
        table.write_row(sys.stdout, {name: name for name in table.columns(top)})
        model.set_params(verbose=not sys.stdout.isatty())  # rows and a progress bar cannot share a terminal

    statuses = Counter[str]()
    with file.open() if file else nullcontext(sys.stdout) as stream:
        for answer in model.answers(photos):
            statuses[answer.status] += 1
            if answer.status == "error":
                show.tell(f"Could not use {answer.photo.name}: {answer.message}.")
            if sort_into:
                sorting.sort_into(sort_into, Path(answer.photo.source), answer.label, answer.status)
            table.write_row(stream, table.as_row(answer, model.fingerprint_, top), jsonl=bool(file and file.jsonl))
    if statuses:
        show.tell(
            f"{statuses.total()} rows: " + ", ".join(f"{n} {status}" for status, n in statuses.most_common()) + "."
        )


def evaluate(model: Recognizer, data: list[Path], json: bool, boxes: bool) -> None:
    model.uses_boxes_ &= boxes
    result = evaluation.evaluate(model, read_labelled(data, "test", boxes=boxes))
    (show.as_json if json else show.evaluation)(result)


def explain(
    model: Recognizer, photo: Path, versus: str | None, output: Path | None, json: bool, box: str | None, boxes: bool
) -> None:
    model.uses_boxes_ &= boxes
    if output:
        if output.suffix.lower() != ".png":
            raise InputError(f"The output {output} must end in .png.")
        show.writable(output)
    explanation = model.explain(Photo(photo, _box(box) if box and boxes else None), versus)
    if output:
        from fieldmark.views.plate import is_plate, plate, save

        if output.exists() and not is_plate(output):
            raise InputError(
                f"{output} exists and is not an explanation, so it will not be replaced; name another file."
            )
        with replacing(output) as file:
            save(plate(explanation), file)
        if model.examples_.folder is None and not len(model.examples_.thumbnails):
            show.tell("The training photos were not found; name their folder with --photos to see examples.")
    if json:
        show.as_json(explanation.to_dict())
        return
    show.say(
        f"{explanation.label} ({explanation.status}, confidence {explanation.confidence:.0%}), "
        f"ahead of {explanation.rival} by {explanation.margin:.3f}"
    )
    rest = [part for part in explanation.parts[8:] if part.box]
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
