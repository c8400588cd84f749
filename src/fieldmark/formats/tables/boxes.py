"""Boxes in a table's cells, and telling when a source's boxes are not in its photos' pixels."""

import re
from pathlib import Path

from fieldmark.core.errors import InputError
from fieldmark.photos.decode import layout
from fieldmark.photos.photo import Photo, Rectangle, scaled

SAMPLE = 24
"""Photos whose size is compared with their boxes. A wrong unit shows in nearly every one."""
LARGE = 300
"""In photos with longer sides than this, it is no chance if every box stays within the first 100 pixels."""
FEW = 5
"""Fewer boxes than this, in whole numbers, may all lie in one corner by chance."""


def cell_number(cell: str, delimiter: str, where: str) -> float:
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}[{'.,' if delimiter == ';' else ','}]\d{{3}}", cell):
        raise InputError(f"{where}: {cell} could hold a decimal or a thousands mark; write it in whole pixels.")
    if not re.fullmatch(r"[-+]?(\d{1,12}([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", cell):
        raise InputError(f"{where}: a box needs four numbers (x, y, width, height), not {cell!r}; or pass --no-boxes.")
    return float(cell.replace(",", "."))


def read_box(cells: list[str], form: str, unit: str, delimiter: str, where: str) -> tuple[Rectangle, bool]:
    """The box, and whether it is in shares of the photo. A point's has no size."""
    if all(cell.endswith("%") for cell in cells):
        cells, unit = [cell[:-1].strip() for cell in cells], "percent"
    if form == "point":
        x, y = (cell_number(cell, delimiter, where) for cell in cells)
        return _in_unit((x, y, 0, 0), unit)
    x, y, width, height = (cell_number(cell, delimiter, where) for cell in cells)
    if form == "corners":
        width, height = width - x, height - y
    elif form == "centre":
        x, y = x - width / 2, y - height / 2
    if width <= 0 or height <= 0:
        raise InputError(f"{where}: the box has no area (width {width:g}, height {height:g}); correct or clear it.")
    if unit in ("", "pixels") and max(x, y, width, height) <= 1 and min(width, height) < 1:
        raise InputError(
            f"{where}: the box is smaller than a pixel; give boxes in pixels, or if they are shares of the photo, "
            "end their columns' names in _rel."
        )
    return _in_unit((x, y, width, height), unit)


def _in_unit(box: Rectangle, unit: str) -> tuple[Rectangle, bool]:
    return scaled(box, 0.01, 0.01) if unit == "percent" else box, unit in ("percent", "shares")


def require_pixels(photos: list[Photo], source: Path) -> None:
    """Refuse boxes of no stated unit that are plainly percentages, or were drawn on larger photos."""
    boxed = [(photo, photo.box) for photo in photos if photo.box and not photo.relative]
    sample = [(p, box, found[0]) for p, box in boxed[:: len(boxed) // SAMPLE + 1] if (found := layout(p))]
    if not sample:
        return
    if all(max(box) <= 1 for _, box in boxed):
        raise InputError(
            f"{source}: every mark lies within the first pixel; if they are shares of the photo, end their columns' "
            "names in _rel."
        )
    if (
        all(max(x + width, y + height) <= 100.5 for _, (x, y, width, height) in boxed)
        and all(min(size) > LARGE for _, _, size in sample)
        and (len(boxed) >= FEW or any(value % 1 for _, box in boxed for value in box))
    ):
        raise InputError(
            f"{source}: every box lies within the first 100 pixels of far larger photos, so they may be percentages; "
            "end their columns' names in _pct if so, and in _px if not."
        )
    outside = [(p, box, size) for p, box, size in sample if not p.drawn_on and _share_inside(box, size) < 0.5]
    if len(outside) > max(1, len(sample) / 2):
        photo, box, size = outside[0]
        raise InputError(
            f"{source}: most boxes lie mostly outside their photos, as {box} does in {photo.name} "
            f"({size[0]}x{size[1]}). If the photos were shrunk after the boxes were drawn, give their first size "
            "in the columns image_width and image_height, or use the originals."
        )


def _share_inside(box: Rectangle, size: tuple[int, int]) -> float:
    x, y, width, height = box
    if width == height == 0:
        return float(0 <= x <= size[0] and 0 <= y <= size[1])
    across, down = min(x + width, size[0]) - max(x, 0), min(y + height, size[1]) - max(y, 0)
    return max(across, 0) / width * max(down, 0) / height
