"""A photo with boxes on it, and a legend that says what they are."""

import colorsys
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from fieldmark.photos.photo import Rectangle, scaled
from fieldmark.views.canvas import FAINT, INK, PAPER, write
from fieldmark.views.lettering import fitted, font, lettered

COLOURS = (
    "#00e5ff", "#ffd600", "#ff4fd8", "#5cf038", "#ff7a1a", "#6f9bff",
    "#ffffff", "#ff5252", "#c39bff", "#12c9a0", "#ffc4b0", "#b3b300",
)  # fmt: skip
"""Bright, since each is drawn on a dark line. The first three also differ for the colour-blind."""
SHORTEST, USUAL, LONGEST = 1000, 1600, 5000
"""Pixels on a drawing's longer side. It is larger than usual only where its objects are small."""
OBJECT = 36
"""Pixels across, at which an object can be made out within its box."""
MOST_TAGS = 40
"""With more boxes, their names would hide the photo."""


class Outline(NamedTuple):
    box: Rectangle
    colour: str
    dashed: bool = False
    tag: str = ""


class Key(NamedTuple):
    """An entry of the legend. With no colour, it has no sample of a box."""

    text: str
    colour: str | None = None
    dashed: bool = False


def class_colour(number: int) -> str:
    if number < len(COLOURS):
        return COLOURS[number]
    golden = (math.sqrt(5) - 1) / 2  # steps of this keep any run of hues far apart
    red, green, blue = colorsys.hsv_to_rgb(number * golden % 1, (0.85, 0.55, 0.35)[number % 3], 1)
    return f"#{round(255 * red):02x}{round(255 * green):02x}{round(255 * blue):02x}"


def usual_side(boxes: Sequence[Rectangle]) -> float:
    return float(np.median([math.sqrt(box[2] * box[3]) for box in boxes])) if boxes else math.inf


def drawing_size(size: tuple[int, int], boxes: Sequence[Rectangle]) -> tuple[int, int]:
    longer = max(size)
    wanted = max(longer * OBJECT / max(usual_side(boxes), 1), min(longer, USUAL), SHORTEST)
    # Enlarging shows no more detail, but leaves room for the lines between crowded objects.
    zoom = min(wanted, LONGEST, max(3 * longer, SHORTEST)) / longer
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def draw_outlines(image: Image.Image, size: tuple[int, int], outlines: Sequence[Outline], widest: int = 0) -> None:
    """On an image that shows a photo of this `size`, in whose pixels the boxes are. `widest` is for their lines."""
    draw = ImageDraw.Draw(image)
    boxes = [scaled(each.box, image.width / size[0], image.height / size[1]) for each in outlines]
    width = round(np.clip(min(usual_side(boxes) / 7, widest or max(image.size) / 350), 2, 12))
    for box, outline in zip(boxes, outlines, strict=True):
        _draw_box(draw, box, outline.colour, outline.dashed, width)
    if len(outlines) <= MOST_TAGS:
        for box, outline in zip(boxes, outlines, strict=True):
            _draw_tag(draw, box, outline, max(max(image.size) // 75, 12), image.width)


def _draw_box(draw: ImageDraw.ImageDraw, box: Rectangle, colour: str, dashed: bool, width: int) -> None:
    """The dark line beneath shows it on any background."""
    left, top = (round(start) - width // 2 for start in box[:2])
    right, bottom = (max(round(box[i] + box[i + 2]) - 1, round(box[i])) + width // 2 for i in (0, 1))
    strokes = []
    for start, stop in _dashes(left, right, width) if dashed else [(left, right)]:
        strokes += [(start, top, stop, top + width - 1), (start, bottom - width + 1, stop, bottom)]
    for start, stop in _dashes(top, bottom, width) if dashed else [(top, bottom)]:
        strokes += [(left, start, left + width - 1, stop), (right - width + 1, start, right, stop)]
    for fill, edge in ((INK, 1), (colour, 0)):
        for x, y, to_x, to_y in strokes:
            draw.rectangle((x - edge, y - edge, to_x + edge, to_y + edge), fill)


def _dashes(start: int, stop: int, width: int) -> list[tuple[int, int]]:
    """They begin and end at the corners, and even the shortest side has a gap."""
    gaps = max(round((stop - start) / (8 * width + 4)), 1)
    ends = np.linspace(start, stop, 2 * gaps + 2).round().astype(int).tolist()
    return list(zip(ends[::2], ends[1::2], strict=True))


def _draw_tag(draw: ImageDraw.ImageDraw, box: Rectangle, outline: Outline, size: int, room: int) -> None:
    if not outline.tag:
        return
    text, face = lettered(outline.tag, size)
    text = fitted(text, face, min(max(box[2], 10 * size), room))
    length, height = face.getlength(text) + size / 2, 1.3 * size
    x, y = max(min(box[0], room - length), 0), max(box[1] - height, 0)
    draw.rectangle((x, y, x + length, y + height), outline.colour)
    draw.text((x + size / 4, y + height / 2), text, INK, face, anchor="lm")


def with_legend(image: Image.Image, title: str, name: str, keys: Sequence[Key]) -> Image.Image:
    """The legend stands above the image, so that it hides nothing, and can be read when all is on one screen."""
    size = max(max(image.size) // 55, 16)
    width, line = max(image.width, 30 * size), round(1.7 * size)
    room, places, x, y = width - 2 * size, [], size, size // 2 + line
    for key in keys:
        text, face = lettered(key.text, size)
        length = min(face.getlength(text) + (1.7 * size if key.colour else 0), room)
        if x > size and x + length > size + room:
            x, y = size, y + line
        places.append((x, y))
        x += round(length + 1.5 * size)
    top = y + (line if keys else 0) + size // 4
    page = Image.new("RGB", (width, top + image.height), PAPER)
    page.paste(image, ((width - image.width) // 2, top))
    draw = ImageDraw.Draw(page)
    write(draw, (size, size // 2), title, room, size, bold=True)
    used = font(size, bold=True).getlength(title) + size
    write(draw, (size + used, size // 2), name, room - used, size, FAINT)
    for key, (x, y) in zip(keys, places, strict=True):
        if key.colour:
            _draw_box(draw, (x + 0.1 * size, y + 0.1 * size, size, size), key.colour, key.dashed, size // 5)
            x += round(1.7 * size)
        write(draw, (x, y), key.text, size + room - x + 1, size)
    return page
