"""A detector's output, MegaDetector's or SpeciesNet's: a photo for each animal box."""

import os
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.documents import expecting, number, text
from fieldmark.formats.folders.walking import NOT_READ, in_clutter
from fieldmark.formats.paths import listed_file
from fieldmark.photos.listing import Listing
from fieldmark.photos.photo import Photo, Rectangle

MIN_CONFIDENCE = 0.2
"""What MegaDetector 5 recommends. It serves where a file recommends nothing."""
CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}
NOT_ANIMALS = {"person": "person", "human": "person", "vehicle": "vehicle"}
NOTHING = ("empty", "blank")


def detector_of(document: Any) -> str | None:
    """The detector whose output this is, if it is one's."""
    if isinstance(document, dict) and "annotations" not in document:
        if "predictions" in document:
            return "SpeciesNet"
        if "images" in document and "categories" not in document:
            return "MegaDetector"
    return None


def in_batch_format(document: dict[str, Any]) -> dict[str, Any]:
    """SpeciesNet's output under MegaDetector's names, with all else that it holds."""
    if "predictions" in document:
        document["images"] = document.pop("predictions")
        for frame in document["images"]:
            frame["file"] = frame.pop("filepath")
            if frame.setdefault("detections", None) is None:
                frame["failure"] = ", ".join(frame.get("failures", [])) or "the detector was not run"
    document.setdefault("detection_categories", dict(CATEGORIES))
    return document


def box_of(detection: dict[str, Any]) -> Rectangle:
    x, y, width, height = map(number, detection["bbox"])
    return x, y, width, height


def read_detections(file: Path, document: Any, min_confidence: float | None, *, surest_first: bool = False) -> Listing:
    """`min_confidence` defaults to the threshold that the file recommends."""
    detector, photos, missing, videos = detector_of(document), [], [], []
    unlisted, clutter = set[str](), []
    with expecting(f"{detector}'s output", file):
        output = in_batch_format(document)
        categories = {key: text(name).lower() for key, name in output["detection_categories"].items()}
        if min_confidence is None:
            advice = (output.get("info") or {}).get("detector_metadata") or {}
            min_confidence = number(advice.get("typical_detection_threshold") or MIN_CONFIDENCE)
        for frame in output["images"]:
            if in_clutter(text(frame["file"])):
                clutter.append(frame["file"])
                continue
            path = listed_file(text(frame["file"]), file)
            if path.suffix.lower() in NOT_READ or "frame_rate" in frame:
                videos.append(frame["file"])
            elif not os.path.lexists(path):
                missing.append(frame["file"])
                photos.append(Photo(path, problem="there is no such file"))
            elif frame.get("failure") or frame["detections"] is None:
                photos.append(Photo(path, problem=f"{detector} failed on it ({frame.get('failure')})"))
            else:
                unlisted |= {str(detection["category"]) for detection in frame["detections"]} - categories.keys()
                detections = frame["detections"]
                if surest_first:
                    detections = sorted(detections, key=lambda detection: -number(detection["conf"]))
                boxes, others = _found(detections, categories, min_confidence)
                found = [Photo(path, box, True, others=others, unmirrored=detector == "MegaDetector") for box in boxes]
                photos += found or [Photo(path, empty=True, others=others)]
    notes = [f"{file}: {len(videos)} videos were left out, since video is not read: {some(videos)}."] if videos else []
    if clutter:
        notes.append(f"{file}: {len(clutter)} thumbnails and deleted files were left out: {some(clutter, 3)}.")
    if unlisted:
        notes.append(f"{file}: the categories {some(sorted(unlisted))} are not in its list, so they count as nothing.")
    if missing:
        looked = " and in ".join(dict.fromkeys(map(str, (file.parent.resolve(), Path.cwd()))))
        notes.append(
            f"{file} names {len(missing)} photos that are not there, such as {missing[0]}; looked in {looked}. "
            "Put it in the folder that its paths start from, or run from that folder."
        )
        if len(missing) == len(photos):
            raise InputError(notes[-1])
    return Listing(photos, notes, f"{detector}'s output, at a confidence of {min_confidence:g} or more")


def _found(detections: list[Any], categories: dict[str, str], least: float) -> tuple[list[Rectangle], tuple[str, ...]]:
    """The animals' boxes, and who else is there. By the format, a category that is not listed is no detection."""
    boxes, seen = [], set()
    for detection in detections:
        name, confidence = categories.get(str(detection["category"]), NOTHING[0]), number(detection["conf"])
        if name in NOT_ANIMALS:
            if confidence >= min(least, MIN_CONFIDENCE):  # asking for surer animals must not hide a person
                seen.add(NOT_ANIMALS[name])
        elif name not in NOTHING and confidence >= least:
            boxes.append(box_of(detection))
    return boxes, tuple(sorted(seen))
