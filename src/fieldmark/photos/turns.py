"""The eight ways to turn and mirror a picture, numbered as EXIF numbers its orientations. 1 leaves it as it is."""

from functools import cache

from fieldmark.core.types import Array
from fieldmark.photos.photo import SIDEWAYS, Box, Rectangle, scaled, turned

TURNS = range(1, 9)
_LOPSIDED = (0.125, 0.25, 0.25, 0.125)
"""A box that each turn takes to another place, in numbers that do not round."""


def undone(turn: int) -> int:
    """The turn that takes this one back."""
    return {6: 8, 8: 6}.get(turn, turn)


@cache
def chained(*turns: int) -> int:
    """The one turn that does these, in order."""
    box = _LOPSIDED
    for turn in turns:
        box = turned(box, turn)
    return next(turn for turn in TURNS if turned(_LOPSIDED, turn) == box)


def turned_size(size: tuple[int, int], turn: int) -> tuple[int, int]:
    return (size[1], size[0]) if turn in SIDEWAYS else size


def turned_box(box: Rectangle, turn: int, size: tuple[int, int]) -> Box:
    """A box in pixels, as it lies after a turn that leaves its picture with this size."""
    width, height = turned_size(size, turn)
    shares = turned(scaled(box, 1 / width, 1 / height), turn)
    x, y, box_width, box_height = (round(side) for side in scaled(shares, *size))
    return x, y, box_width, box_height


def turned_pixels(pixels: Array, turn: int) -> Array:
    pixels = pixels.swapaxes(0, 1) if turn in SIDEWAYS else pixels
    pixels = pixels[:, ::-1] if turn in (2, 3, 6, 7) else pixels
    return pixels[::-1] if turn in (3, 4, 7, 8) else pixels
