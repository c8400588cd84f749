"""An explanation as both pages receive it."""

import io
from collections.abc import Callable
from typing import Any

from fieldmark.model.evidence.colours import overlay
from fieldmark.model.explanation import Example, Explanation, Part
from fieldmark.views.canvas import data_url

CELL = 4
"""Pixels of the map for each of its cells. The browser stretches it smoothly from there."""


def for_page(why: Explanation, example: Callable[[Example, Part], dict[str, Any]]) -> dict[str, Any]:
    """`to_dict()` with the map as a picture. `example` says where a page finds an example's picture."""
    found, (rows, columns) = why.to_dict(), why.evidence.shape
    for part, shown in zip(why.parts, found["parts"], strict=True):
        shown |= {"title": part.title, "examples": [example(each, part) for each in part.examples]}
    overlay(why.evidence, (CELL * columns, CELL * rows)).save(file := io.BytesIO(), "PNG", compress_level=1)
    return found | {"size": why.box[2:], "map": data_url(file.getvalue(), "image/png")}
