"""CVAT for images 1.1: tags, boxes, and the boxes around polygons, ellipses and masks."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from fieldmark.core.errors import InputError
from fieldmark.formats.annotations.entries import Entry, Mark, around, around_turned, stated_size
from fieldmark.formats.documents import number
from fieldmark.formats.paths import Finder, split_in
from fieldmark.photos.photo import Rectangle

SHAPES = ("tag", "box", "polygon", "ellipse", "mask")
"""Points, lines and skeletons outline no object."""


def read_cvat(file: Path, root: Element, finder: Finder) -> Iterator[Entry]:
    if root.find("track") is not None:
        raise InputError(f"{file} is CVAT's format for video; export the task as 'CVAT for images'.")
    for image in root.findall("image"):
        marks = [
            Mark(shape.attrib["label"], _box(shape), shape.get("source") == "auto")
            for shape in image
            if shape.tag in SHAPES
        ]
        name, subset = image.attrib["name"], image.get("subset", "")
        if subset and finder.has(f"{subset}/{name}"):
            name = f"{subset}/{name}"
        yield Entry(name, finder, marks, split_in(subset), size=stated_size(image.get("width"), image.get("height")))


def _box(shape: Element) -> Rectangle | None:
    def values(names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names.split()]

    if shape.tag == "tag":
        return None
    if shape.tag == "polygon":
        points = [point.split(",") for point in shape.attrib["points"].split(";")]
        return around([number(x) for x, _ in points], [number(y) for _, y in points])
    if shape.tag == "mask":
        x, y, width, height = values("left top width height")
    elif shape.tag == "ellipse":
        cx, cy, rx, ry = values("cx cy rx ry")
        x, y, width, height = cx - rx, cy - ry, 2 * rx, 2 * ry
    else:
        x, y, right, bottom = values("xtl ytl xbr ybr")
        width, height = right - x, bottom - y
    if degrees := number(shape.get("rotation", 0)):
        return around_turned((x, y, width, height), degrees, (x + width / 2, y + height / 2))
    return x, y, width, height
