"""The size at which the classical descriptors see a picture."""

from PIL import Image

from fieldmark.core.stage import Describer, require

SHORTEST_SIDE = 45
"""Pixels, as in Bo's package: a few patches of 16 fit across it."""


def fitted(picture: Image.Image, longest_side: int) -> Image.Image:
    """The picture shrunk to `longest_side`, or enlarged until a few patches fit across it."""
    scale = min(longest_side / max(picture.size), max(1, SHORTEST_SIDE / min(picture.size)))
    width, height = (max(SHORTEST_SIDE, round(side * scale)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


class ShrinkingDescriber(Describer):
    """One whose setting `longest_side` says how large it sees a picture."""

    longest_side: int

    def validate(self) -> None:
        require(self, "longest_side", SHORTEST_SIDE <= self.longest_side <= 2000, f"from {SHORTEST_SIDE} to 2000")

    @property
    def detail(self) -> int:
        return self.longest_side
