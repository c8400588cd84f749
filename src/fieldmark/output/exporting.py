"""Rows of answers in other tools' formats: COCO, YOLO, and Timelapse's."""

import logging
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.wording import counted, some
from fieldmark.formats.annotations.annotated import AnnotatedPhoto, Annotation
from fieldmark.formats.annotations.coco import coco_document, is_our_coco
from fieldmark.formats.annotations.yolo import write_yolo
from fieldmark.formats.detections.batch_json import batch_json, is_ours, name_from, write_batch_json
from fieldmark.model.answer import Answer
from fieldmark.output.present_rows import Holder, present_rows
from fieldmark.photos.names import class_name, namesake_names
from fieldmark.photos.photo import Photo
from fieldmark.record.checked import is_checked
from fieldmark.record.counts import things_in
from fieldmark.record.pooling import Naming
from fieldmark.record.rows import Row, box_in
from fieldmark.run.runner import Runner

log = logging.getLogger(__name__)
IMAGES, COCO_FILE = "images", "annotations.json"
UNNAMED = "unknown"
"""The class of a box that a project has no guess for yet."""


def require_replaceable(output: Path, form: str) -> None:
    """People edit exported labels in other tools, so a folder is never written over, and a file is set aside."""
    if output.suffix.lower() == ".json":
        if output.exists() and not (is_our_coco(output) if form == "coco" else is_ours(output)):
            raise InputError(f"{output} exists and is no such export, so it will not be replaced; name another file.")
    elif output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists and is not an empty folder, so it will not be replaced; name a new folder.")


def annotated_photos(rows: Iterable[Row], source: Path, runner: Runner) -> list[AnnotatedPhoto]:
    """Each picture once, with the objects that `counts` counts in it."""
    present = _not_empty(present_rows(rows, source, runner, merge_copies=True), source)
    photos: dict[str, AnnotatedPhoto] = {}
    checked = {holder.hash.pixels for holder, row in present if is_checked(row.get("checked"))}
    for thing in things_in((row | {"taken": None} for _, row in present), []):  # an unclear time is no obstacle here
        (holder, row), naming = present[thing.row], thing.naming
        photo = photos.setdefault(thing.picture, AnnotatedPhoto(holder.path, holder.size, []))
        if naming.label or thing.box:
            score = None if naming.status == "checked" else naming.confidence * _share(row.get("found"), 1)
            photo.annotations.append(Annotation(naming.label or UNNAMED, thing.box, score))
    return [
        photo._replace(guessed_empty=not photo.annotations and picture not in checked)
        for picture, photo in photos.items()
    ]


def export_coco(output: Path, photos: Sequence[AnnotatedPhoto]) -> None:
    """A file that names the photos where they lie, or a folder with copies of them."""
    if output.suffix.lower() == ".json":
        write_batch_json(output, coco_document(photos, [name_from(photo.path, output.parent) for photo in photos]))
        return
    with _new_folder(output) as folder:
        write_batch_json(folder / COCO_FILE, coco_document(photos, _copy_photos(photos, folder)))


def export_yolo(output: Path, photos: Sequence[AnnotatedPhoto]) -> None:
    with _new_folder(output) as folder:
        write_yolo(folder, photos, _copy_photos(photos, folder))


def with_boxes_only(photos: Sequence[AnnotatedPhoto]) -> list[AnnotatedPhoto]:
    """Without the labels of whole photos. A photo that has only such a label would pass for an empty one, and goes."""
    kept, whole = [], []
    for photo in photos:
        boxed = [annotation for annotation in photo.annotations if annotation.box]
        if boxed or not photo.annotations:
            kept.append(photo._replace(annotations=boxed))
        else:
            whole.append(photo.path)
    if whole and not any(photo.annotations for photo in kept):
        raise InputError("YOLO holds only boxes, and these answers are for whole photos; use --format coco.")
    if whole:
        log.warning(f"Left out {counted(len(whole), 'photo')} with a label but no box: {some(whole, 3)}.")
    return kept


def export_timelapse(output: Path, rows: Iterable[Row], source: Path, runner: Runner) -> int:
    """Returns how many answers it holds."""
    present = _not_empty(present_rows(rows, source, runner, merge_copies=False), source)
    models = " ".join(sorted({str(row["model"]) for _, row in present if row.get("model")}))
    write_batch_json(output, batch_json((_answer(*each) for each in present), output.parent, models))
    return len(present)


def _answer(holder: Holder, row: Row) -> Answer:
    naming, ranking = Naming.of(row), {}
    if naming.label is not None:
        ranking[class_name(str(naming.label))] = max(naming.confidence, 1e-4)  # a class with none has no rank
    for rank in range(2, len(row) if naming.status != "checked" else 0):
        if label := row.get(f"label_{rank}"):
            ranking.setdefault(class_name(str(label)), _share(row.get(f"confidence_{rank}"), 0))
    message = str(row.get("message"))
    others = tuple(other for other in ("person", "vehicle") if "the detector found" in message and other in message)
    classes, probabilities = np.array(list(ranking)), np.array(list(ranking.values()))
    photo = Photo(holder.path, box_in(row), others=others)
    novelty, found = _share(row.get("novelty"), 1), _share(row.get("found"), np.nan)
    return Answer(photo, naming.status, "", classes, probabilities, novelty, found=found)


def _share(cell: object, default: float) -> float:
    """A number from 0 to 1, also as a spreadsheet saves it."""
    with suppress(ValueError):
        number = float(str(cell).replace(",", "."))
        return number if 0 <= number <= 1 else default
    return default


def _not_empty[T](present: list[T], source: Path) -> list[T]:
    if not present:
        raise InputError(f"{source} has no answer whose photo is here; run this in the folder where it was made.")
    return present


@contextmanager
def _new_folder(output: Path) -> Iterator[Path]:
    """It gets its name only once it is whole."""
    target = output.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    draft.mkdir(parents=True)
    try:
        yield draft
        if target.exists():  # it is empty, and may be the working folder
            for path in list(draft.iterdir()):
                shutil.move(path, target)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _copy_photos(photos: Sequence[AnnotatedPhoto], folder: Path) -> list[str]:
    """Their names from the folder. YOLO knows a photo without its extension, so no two have the same stem."""
    (folder / IMAGES).mkdir()
    stems, taken, names = Counter(photo.path.stem.casefold() for photo in photos), set[str](), list[str]()
    for photo in photos:
        path = photo.path.absolute()
        with_folders = (name.lstrip(".") for name in namesake_names(path)[stems[path.stem.casefold()] > 1 :])
        numbered = (f"photo_{n}{path.suffix}" for n in count(len(names) + 1))
        name = next(name for name in chain(with_folders, numbered) if Path(name).stem.casefold() not in taken)
        taken.add(Path(name).stem.casefold())
        names.append(f"{IMAGES}/{name}")
        shutil.copy(path, folder / names[-1])  # no link, since trainers mend JPEGs in place
    return names
