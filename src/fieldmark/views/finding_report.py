"""The part of a report that shows what a model missed, and what it found that is not marked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from fieldmark.core.errors import PhotoError
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Rectangle, scaled
from fieldmark.tasks.found_and_marked import FindingAssessment, FoundAndMarked
from fieldmark.views.boxes import Outline, draw_outlines
from fieldmark.views.report_tables import photo_names

COLOURS = {"right": "#00e5ff", "missed": "#ffd600", "false": "#ff4fd8"}
SHOWN, EACH = 6, 6
"""Photos that get pictures, and close-ups of each kind of mistake in one. More would make the file hard to send."""
PHOTO, TILE, DETAIL = 1100, 180, 2500
"""Pixels: of a photo's longer side, of a close-up, and of what close-ups are cut from."""
HEAVY = 7
"""Pixels across the line of a mistake, so that it stands out."""
CONTEXT = 2.5
"""A close-up is this many times as wide as its box."""


def finding_section(finding: FindingAssessment) -> dict[str, Any]:
    """Every photo's numbers, the most mistakes first, with pictures for the first few."""
    names, _ = photo_names([each.photo for each in finding.photos])
    named = sorted(zip(names, finding.photos, strict=True), key=lambda pair: -_mistakes(pair[1]))
    lines = []
    for rank, (name, each) in enumerate(named):
        line = {"name": name, "marked": len(each.marked), "found": len(each.found), "pictures": None}
        line |= {"missed": len(each.missed), "false": len(each.false_finds)}
        if rank < SHOWN and (_mistakes(each) or not rank):
            with suppress(PhotoError):  # the file has changed since
                line["pictures"] = _pictures(each)
        lines.append(line)
    return {"photos": lines, "colours": COLOURS}


def _mistakes(each: FoundAndMarked) -> int:
    return len(each.missed) + len(each.false_finds)


def _pictures(each: FoundAndMarked) -> dict[str, Any]:
    image = decode(each.photo, DETAIL).image
    right = [answer for answer, row in zip(each.found, each.matches, strict=True) if row >= 0]
    false_finds = sorted(each.false_finds, key=lambda answer: -answer.found)
    outlines = [Outline(answer.box, COLOURS["right"]) for answer in right if answer.box]
    missed = [Outline(mark.box, COLOURS["missed"], dashed=True) for mark in each.missed if mark.box]
    false = [Outline(answer.box, COLOURS["false"]) for answer in false_finds if answer.box]
    zoom = PHOTO / max(each.size)
    whole = image.resize((max(round(each.size[0] * zoom), 1), max(round(each.size[1] * zoom), 1)))
    draw_outlines(whole, each.size, outlines)
    draw_outlines(whole, each.size, false + missed, HEAVY)
    missed_captions = [str(mark.label or "") for mark in each.missed]
    false_captions = [f"{answer.label}, found at {answer.found:.0%}" for answer in false_finds]
    return {
        "whole": whole,
        "missed": list(zip(_close_ups(image, each.size, missed), missed_captions, strict=False)),
        "false": list(zip(_close_ups(image, each.size, false), false_captions, strict=False)),
    }


def _close_ups(image: Image.Image, size: tuple[int, int], outlines: Sequence[Outline]) -> Iterator[Image.Image]:
    for outline in outlines[:EACH]:
        x, y, width, height = scaled(outline.box, image.width / size[0], image.height / size[1])
        side = max(round(min(CONTEXT * max(width, height), max(min(image.size), width, height))), 1)
        left = round(np.clip(x + (width - side) / 2, 0, max(image.width - side, 0)))
        top = round(np.clip(y + (height - side) / 2, 0, max(image.height - side, 0)))
        tile = image.crop((left, top, left + side, top + side)).resize((TILE, TILE))
        box: Rectangle = (x - left, y - top, width, height)
        draw_outlines(tile, (side, side), [outline._replace(box=box)], HEAVY - 2)
        yield tile
