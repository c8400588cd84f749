"""The size at which the classical descriptors see a picture."""

from PIL import Image

SHORTEST_SIDE = 45


def fitted(picture: Image.Image, longest_side: int) -> Image.Image:
    """The picture shrunk to `longest_side`, or enlarged until a few patches fit across it."""
    scale = min(longest_side / max(picture.size), max(1, SHORTEST_SIDE / min(picture.size)))
    width, height = (max(SHORTEST_SIDE, round(side * scale)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)
