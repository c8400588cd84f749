"""The field guide as one HTML page that needs no other file, and its entries as the labelling page shows them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from fieldmark.core.errors import PhotoError
from fieldmark.core.types import WHOLE_BOX
from fieldmark.photos.decode import decode
from fieldmark.photos.names import printable
from fieldmark.tasks.guide.entry import Entry, Mark, Sighting
from fieldmark.tasks.guide.pairs import Guide
from fieldmark.views.canvas import cut_out, data_url, framed, jpeg
from fieldmark.views.pages import render

TILE = 220
"""Pixels a side: over 200 dots an inch on paper."""
DETAIL = 700
"""Photos are decoded at about this side, so that a third of it fills a tile."""
CONTEXT, NARROWEST, WIDEST = 1.5, 0.28, 0.65
"""So that a reader knows where a part is, its box is enlarged by `CONTEXT`, to between these shares of the photo."""


def _picture(image: Image.Image, sighting: Sighting, *, close: bool) -> str:
    """Around the part, or else the whole photo with the part outlined."""
    box = sighting.shares
    if close:
        centre, size = (box[:2] + box[2:]) / 2, np.array(image.size)
        side = max((box[2:] - box[:2]) * size)
        reach = max(side, np.clip(CONTEXT * side, NARROWEST * min(size), WIDEST * min(size))) / size / 2
        tile = cut_out(image, np.r_[centre - reach, centre + reach], TILE)
    else:
        tile = framed(image, None if tuple(box) == WHOLE_BOX else box, TILE)
    return data_url(jpeg(ImageOps.mirror(tile) if sighting.mirrored else tile))


def pictured(entry: Entry) -> dict[str, Any]:
    """An entry's words, with its pictures as data URLs."""
    images: dict[int, Image.Image] = {}

    def tiles(row: list[Sighting], *, close: bool) -> Iterator[dict[str, Any]]:
        for each in row:
            with suppress(PhotoError):  # the file has changed since
                if id(each.photo) not in images:
                    images[id(each.photo)] = decode(each.photo, DETAIL).image
                picture = _picture(images[id(each.photo)], each, close=close)
                yield {"picture": picture, "path": printable(each.name or ""), "mirrored": each.mirrored}

    def shown(mark: Mark) -> dict[str, Any]:
        is_part = mark.number is not None
        rows = [
            {
                "label": label,
                "where": next(tiles(row, close=False), None) if is_part else None,
                "tiles": [*tiles(row, close=is_part)],
            }
            for label, row in zip(entry.classes, mark.rows, strict=True)
        ]
        return {"title": mark.title, "record": mark.record, "accuracy": mark.accuracy, "rows": rows}

    facts = {name: getattr(entry, name) for name in ("classes", "verdict", "summary", "warnings")}
    return facts | {"marks": list(map(shown, entry.marks))}


def guide_page(found: Guide) -> str:
    """The page. It shows some of the training photos, and no path beyond the training folder."""
    return render("guide.html", guide=found, entries=list(map(pictured, found.pairs)), today=date.today())
