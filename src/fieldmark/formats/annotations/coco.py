"""COCO, and COCO Camera Traps, which adds places and sequences and may have no boxes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.annotated import AnnotatedPhoto, classes_in
from fieldmark.formats.annotations.entries import Entry, Mark, stated_size
from fieldmark.formats.documents import number, read_json, text
from fieldmark.formats.paths import Finder
from fieldmark.photos.times import given_time

WRITER = "Fieldmark"
GUESSED_EMPTY = "guessed_empty"
"""Our field of an image in which a model found nothing, and no person has agreed."""
NO_ANIMAL = ("empty", "blank")
CAMERA_TRAP_FIELDS = {"location", "seq_id", "frame_num", "datetime", "sequence_level_annotation"}


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and {"images", "categories"} <= document.keys()


def read_coco(file: Path, document: Any, finder: Finder) -> Iterable[Entry]:
    names = {text(category["id"]): text(category["name"]) for category in document["categories"]}
    entries: dict[str, Entry] = {}
    info, annotations = document.get("info"), document.get("annotations", [])
    upright = isinstance(info, dict) and info.get("contributor") == "Label Studio"
    # Elsewhere, a parking space or a shelf may well have the class "empty".
    camera_traps = any(CAMERA_TRAP_FIELDS & each.keys() for each in [*document["images"], *annotations])
    alone = {text(image["id"]) for image in document["images"] if image.get("seq_num_frames") == 1}
    for image in document["images"]:
        if (key := text(image["id"])) in entries:
            raise ValueError(f"two images have the id {key}")
        entries[key] = Entry(
            text(image.get("file_name") or image.get("coco_url") or image["file_name"]),
            finder,
            size=stated_size(image.get("width"), image.get("height")),
            upright=upright,
            location=_optional(image.get("location")),
            sequence=_optional(image.get("seq_id")),
            time=given_time(_optional(image.get("datetime"))),
            complete=not image.get(GUESSED_EMPTY),
        )
    for annotation in annotations:
        image, category = text(annotation["image_id"]), text(annotation["category_id"])
        if image not in entries or category not in names:
            raise ValueError(f"an annotation names the image {image} and the category {category}; one is not listed")
        entry, box = entries[image], None
        if annotation.get("iscrowd"):  # a region of many objects
            entry.left_out, entry.complete = "with only crowds", False
            continue
        if sides := annotation.get("bbox") or annotation.get("bbox_relative"):
            x, y, width, height = map(number, sides)
            box, entry.relative = (x, y, width, height), not annotation.get("bbox")
        of_sequence = str(annotation.get("sequence_level_annotation")).lower() in ("true", "1")
        if not box and names[category].lower() in NO_ANIMAL and (camera_traps or category == "0"):
            entry.left_out = "marked as empty"
        elif not box and of_sequence and image not in alone:
            entry.left_out = "whose label is their sequence's, so that they may not show the animal,"
            entry.complete = False
        else:
            entry.marks.append(Mark(names[category], box, annotation.get("score") is not None))
    return entries.values()


def _optional(value: Any) -> str:
    return "" if value is None else text(value)


def coco_document(photos: Sequence[AnnotatedPhoto], names: Sequence[str]) -> dict[str, Any]:
    """Only a guess has a `score`. The label of a whole photo has no `bbox`, as in COCO Camera Traps."""
    categories = {name: key for key, name in enumerate(classes_in(photos), 1)}
    images, annotations = [], list[dict[str, Any]]()
    for key, (photo, name) in enumerate(zip(photos, names, strict=True), 1):
        images.append({"id": key, "file_name": name, "width": photo.size[0], "height": photo.size[1]})
        if photo.guessed_empty:
            images[-1][GUESSED_EMPTY] = True
        for label, box, score in photo.annotations:
            annotations.append({"id": len(annotations) + 1, "image_id": key, "category_id": categories[label]})
            if box:
                annotations[-1] |= {"bbox": list(box), "area": box[2] * box[3], "iscrowd": 0}
            if score is not None:
                annotations[-1]["score"] = round(score, 4)
    return {
        "info": {"contributor": WRITER, "description": "An annotation with a score is a model's guess."},
        "licenses": [],
        "categories": [{"id": key, "name": name} for name, key in categories.items()],
        "images": images,
        "annotations": annotations,
    }


def is_our_coco(file: Path) -> bool:
    with suppress(InputError, KeyError, TypeError):
        return bool(read_json(file)["info"]["contributor"] == WRITER)
    return False
