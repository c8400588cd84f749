"""Answers in MegaDetector's batch format, which Timelapse reads."""

import io
import json
import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.formats.detections.megadetector import CATEGORIES, NOT_ANIMALS, box_of, detector_of, in_batch_format
from fieldmark.formats.documents import expecting, read_json, text
from fieldmark.formats.paths import listed_file
from fieldmark.formats.safekeeping import set_aside
from fieldmark.model.answer import Answer
from fieldmark.photos.decode import layout
from fieldmark.photos.identity import places
from fieldmark.photos.photo import MIRRORED, Photo, Rectangle, scaled, turned

CLASSIFIER = "Fieldmark"
VERSION, OLDEST = "1.6", "1.3"
"""Of the format. A file from before 1.3, or of no version, is marked 1.3, which asks nothing more of it."""
GUESSES = 3
"""Classifications for each box, at least, as MegaDetector's own tools write."""
Document = dict[str, Any]


def detector_file(sources: Sequence[Path]) -> Path | None:
    """The one among the sources that is a detector's output."""
    found = [path for path in sources if path.suffix.lower() == ".json" and detector_of(read_json(path))]
    if len(found) > 1:
        raise InputError(f"One JSON file cannot keep all that {found[0]} and {found[1]} hold; run once for each.")
    return found[0] if found else None


def is_ours(file: Path) -> bool:
    with suppress(InputError, KeyError, TypeError):
        return str(read_json(file)["info"]["classifier"]).startswith(CLASSIFIER)
    return False


def write_batch_json(file: Path, document: Document) -> None:
    """An earlier file is set aside if it differs, since tools and people edit these."""
    earlier = file.read_bytes() if file.exists() else b""
    data = io.BytesIO()
    for piece in json.JSONEncoder(indent=1).iterencode(document):
        data.write(piece.encode())
    if earlier and earlier != data.getbuffer():
        set_aside(file, earlier)
    with replacing(file) as out:
        out.write(data.getbuffer())


def batch_json(
    answers: Iterable[Answer], folder: Path, model: str = "", detections: Path | None = None, top: int = GUESSES
) -> Document:
    """The detector's file with the answers added, or a new one. Paths start from `folder` if they lie in it."""
    document = _opened(detections) if detections else _new()
    place, info = places(), document["info"]
    frames = {}
    if detections:
        for listed in document["images"]:
            file = listed_file(listed["file"], detections)
            frames[place(file)] = listed
            listed["file"] = _listed_name(listed["file"], file, detections, folder)
    foreign = not str(info.get("classifier")).startswith(CLASSIFIER)
    if foreign:
        theirs = ("classifier", "classifier_metadata", "classification_completion_time")
        info |= {f"earlier_{name}": info.pop(name) for name in theirs if name in info}
    info["classifier"] = f"{CLASSIFIER} {model}".strip()
    classes = _Categories(document.setdefault("classification_categories", {}))
    kinds = _Categories(document["detection_categories"])
    # A file's answers follow one another, and may be thousands.
    layout_of = lru_cache(1)(lambda path: layout(Photo(path)))
    last_frame, known = Document(), dict[Any, list[Document]]()
    for answer in answers:
        if (path := answer.photo.path) is None:
            raise InputError("A picture in memory has no place in MegaDetector's format; save it as a file first.")
        if (frame := frames.get(place(path))) is None:
            frame = frames[place(path)] = {"file": name_from(path, folder), "detections": []}
            document["images"].append(frame)
            for other in answer.photo.others:  # their boxes are not known here, but the frame must not look empty
                frame["detections"].append({"category": kinds[other], "conf": 1.0, "bbox": [0.0, 0.0, 1.0, 1.0]})
            if answer.status == "error":
                frame |= {"failure": answer.message, "detections": None}
        if answer.label is not None:
            if frame is not last_frame:
                last_frame, known = frame, _animals_by_box(frame, kinds)
            own = known.get(answer.photo.box) or [_add_detection(frame, answer, kinds, layout_of)]
            for detection in own:
                if foreign and "classifications" in detection and "fieldmark_status" not in detection:
                    detection["earlier_classifications"] = detection["classifications"]
                # Readers take the first class for the answer, and `unknown` says that it is none of them.
                ranking = [("unknown", answer.novelty)] if answer.status == "unknown" else answer.ranking(top)
                detection["classifications"] = [[classes[str(name)], round(p, 4)] for name, p in ranking]
                detection["fieldmark_status"] = answer.status
    if descriptions := document.get("classification_category_descriptions"):
        descriptions |= {key: name for key, name in classes.names.items() if key not in descriptions}
    return document


def _new() -> Document:
    return {"info": {"format_version": VERSION}, "detection_categories": dict(CATEGORIES), "images": []}


def _opened(file: Path) -> Document:
    """With what the format's validator insists on, where the detector left it out."""
    with expecting("a detector's output", file):
        document = in_batch_format(read_json(file))
        info = document["info"] = document.get("info") or {}
        version = info.get("format_version") or 0
        info["format_version"] = str(version) if float(version) >= float(OLDEST) else OLDEST
        document["classification_categories"] = dict(document.get("classification_categories") or {})
        if descriptions := document.get("classification_category_descriptions"):
            document["classification_category_descriptions"] = dict(descriptions)
        for frame in document["images"]:
            frame["file"] = text(frame["file"])
            if frame.get("failure"):
                frame["detections"] = frame.get("detections") or None
            for detection in frame.get("detections") or []:
                detection |= {"category": str(detection["category"]), "conf": float(detection["conf"])}
                box_of(detection)  # a fault shows now, not after the work
    return document


class _Categories:
    """Gives a name's id in a list of categories, and adds the name if it is new."""

    def __init__(self, names: dict[str, str]) -> None:
        self.names, self._ids = names, {str(name): key for key, name in names.items()}

    def __getitem__(self, name: str) -> str:
        if name not in self._ids:
            self._ids[name] = str(max((int(key) for key in self.names if key.isdecimal()), default=0) + 1)
            self.names[self._ids[name]] = name
        return self._ids[name]


def name_from(path: Path, folder: Path) -> str:
    """The path from a folder if it lies there, and otherwise the whole path."""
    return _name_within(path, folder) or (path.parent.resolve() / path.name).as_posix()


def _name_within(path: Path, folder: Path) -> str | None:
    """The path from a folder that holds it, be that through a link or not."""
    for whole in (os.path.realpath, os.path.abspath):
        file, start = Path(whole(path.parent), path.name), whole(folder)
        if file.is_relative_to(start):
            return file.relative_to(start).as_posix()
    return None


def _listed_name(name: str, path: Path, detections: Path, folder: Path) -> str:
    """Timelapse matches paths from its own folder, which is the output's, unless the detector's file lies deeper."""
    starts_beside = not Path(name).is_absolute() and path.is_relative_to(detections.parent)
    starts_beside &= len(path.parts) == len(detections.parent.parts) + len(PureWindowsPath(name).parts)
    if starts_beside and _name_within(detections, folder):
        return name
    return _name_within(path, folder) or name


def _animals_by_box(frame: Document, kinds: _Categories) -> dict[Any, list[Document]]:
    """The detector's own entries."""
    animals: dict[Any, list[Document]] = {}
    for each in frame.get("detections") or []:
        if str(kinds.names.get(each["category"])).lower() not in NOT_ANIMALS:
            animals.setdefault(box_of(each), []).append(each)
    return animals


def _add_detection(frame: Document, answer: Answer, kinds: _Categories, layout_of: Callable) -> Document:
    if frame.get("failure"):  # of another of its boxes
        del frame["failure"]
    confidence = 1.0 if math.isnan(answer.found) else round(answer.found, 4)
    box = [round(side, 5) for side in _shares(answer.photo, layout_of)]
    frame["detections"] = frame.get("detections") or []
    frame["detections"].append(detection := {"category": kinds["animal"], "conf": confidence, "bbox": box})
    return detection


def _shares(photo: Photo, layout_of: Callable) -> Rectangle:
    """The box as MegaDetector would give it. Each mirroring orientation undoes itself."""
    if photo.box is None or not (found := layout_of(photo.path)):
        return 0.0, 0.0, 1.0, 1.0
    (width, height), orientation = found
    box = scaled(photo.pixel_box(*found), 1 / width, 1 / height)
    return turned(box, orientation) if orientation in MIRRORED else box
