"""Label Studio's JSON export: choices, rectangles and polygons. Its predictions are never read."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fieldmark.formats.annotations.entries import Entry, Mark, around, around_turned
from fieldmark.formats.documents import number, text
from fieldmark.formats.paths import Finder, is_url
from fieldmark.photos.decode import extensions
from fieldmark.photos.photo import Rectangle, scaled

LABELS = ("rectanglelabels", "polygonlabels", "labels", "choices")


def is_label_studio(document: Any) -> bool:
    return isinstance(document, list) and any(isinstance(task, dict) and "data" in task for task in document[:1])


def read_label_studio(file: Path, document: Any, finder: Finder) -> Iterator[Entry]:
    for task in document:
        entry = Entry(_name(task["data"], finder), finder, relative=True, complete=False)
        done = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
        done = [each for each in done if each.get("ground_truth")] or done
        versions = [_marks(each["result"]) for each in sorted(done, key=lambda each: each.get("updated_at") or "")]
        if len({frozenset(mark.label for mark in marks) for marks in versions}) > 1:
            entry.left_out = "whose annotations disagree"
        elif versions:
            entry.marks = versions[-1]
            entry.complete = bool(entry.marks) or not any(each["result"] for each in done)  # as key points are not read
        yield entry


def _name(data: dict[str, Any], finder: Finder) -> str:
    """The server's own address for a photo, as a path near the export."""
    pictures = (value for value in data.values() if Path(str(value)).suffix.lower() in extensions())
    address = text(data.get("image") or next(pictures, None) or data["image"])
    if is_url(address):
        return address
    if local := re.fullmatch(r"/data/local-files/?\?d=(.*)", address):
        parts = unquote(local[1]).split("/")
        names = ["/".join(parts), "/".join(parts[1:])]
    elif upload := re.fullmatch(r"/data/upload/(?:\d+/)?((?:[0-9a-f]{8}-)?(.*))", address):
        names = [unquote(upload[1]), unquote(upload[2])]  # an upload gets eight random digits in front
    else:
        names = [address, address.lstrip("/")]
    return next((name for name in names if finder.has(name)), names[0])


def _marks(results: list[Any]) -> list[Mark]:
    """The results of one region share its id. A choice on a region that has a label is only an attribute."""
    regions: dict[Any, dict[str, Any]] = {}
    for i, result in enumerate(results):
        if "value" in result:  # a relation has none
            region = regions.setdefault(result.get("id", i), {})
            region |= result | result["value"]
    return [
        Mark(text(label), _box(region))
        for region in regions.values()
        if "format" not in region and not ("x" in region and "height" not in region)  # a brush, a key point
        for label in next((region[kind] for kind in LABELS if region.get(kind)), [])
    ]


def _box(region: dict[str, Any]) -> Rectangle | None:
    """All are in percent. A rectangle turns about its top left corner."""
    if "points" in region:
        box = around([number(x) for x, _ in region["points"]], [number(y) for _, y in region["points"]])
    elif "x" in region:
        box = (number(region["x"]), number(region["y"]), number(region["width"]), number(region["height"]))
        if degrees := number(region.get("rotation") or 0):
            shape = number(region["original_width"]) / number(region["original_height"])
            box = scaled(box, shape, 1)
            box = scaled(around_turned(box, degrees, box[:2]), 1 / shape, 1)
    else:
        return None
    return scaled(box, 0.01, 0.01)
