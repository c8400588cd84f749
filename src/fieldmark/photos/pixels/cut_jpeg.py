"""JPEG files that stop short. Trail cameras often leave off the last bytes of a whole picture."""

import io

import numpy as np
from PIL import Image

from fieldmark.core.errors import PhotoError

END = b"\xff\xd9"
MOST_MISSING = 0.03
"""The share of the rows that may be lost, about that of a trail camera's banner."""


def lacks_its_end(image: Image.Image, data: bytes) -> bool:
    """For an image that has just been opened, and so stands at the start of its compressed pixels."""
    return image.format in ("JPEG", "MPO") and data.rfind(END, image.fp.tell()) < 0  # type: ignore[attr-defined]


def mended(data: bytes) -> Image.Image:
    """The picture, unless much of it is missing."""

    def ended(filler: bytes = b"") -> Image.Image:
        return Image.open(io.BytesIO(data + filler + END), formats=["JPEG"])

    image = ended()
    if image.info.get("progressive"):  # every row lacks detail if the decoder still wants more
        missing = float(image.tobytes() != ended(bytes(range(1, 255)) * 64).tobytes())
    else:  # the decoder paints what it lacks mid grey
        image.draft("L", (max(image.width // 8, 1), max(image.height // 8, 1)))
        painted = np.isin(np.asarray(image), (127, 128)).reshape(image.height, -1).all(axis=1)
        missing = np.cumprod(np.flip(painted)).mean()
    if missing > MOST_MISSING:
        raise PhotoError("it is cut short, and lacks much of its picture")
    return ended()
