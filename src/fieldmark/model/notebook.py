"""How answers and explanations appear in a notebook."""

import base64
import html
import io
from collections.abc import Mapping
from contextlib import suppress

from PIL import Image, ImageDraw

from fieldmark.core.errors import PhotoError
from fieldmark.core.types import Array
from fieldmark.model.evidence.colours import painted
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Box, Photo

SIDE = 360
"""Pixels of the picture, which is stored in the notebook."""


def _tag(image: Image.Image, text: str) -> str:
    image.save(data := io.BytesIO(), "JPEG", quality=85)
    return f'<img alt="{text}" src="data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}">'


def figure(
    photo: Photo, caption: str, outlines: Mapping[int | None, Box] | None = None, evidence: Array | None = None
) -> str:
    """HTML of the photo or its box above the caption, with the parts' outlines and numbers, and the evidence map."""
    picture = ""
    with suppress(PhotoError):
        found = decode(photo, SIDE)
        left, top, width, height = found.box
        scale = SIDE / max(width, height)
        image = found.image.resize((max(1, round(width * scale)), max(1, round(height * scale))))
        picture = "" if evidence is None else _tag(painted(image, evidence), "Where the evidence lies")
        draw = ImageDraw.Draw(image)
        for number, (x, y, w, h) in (outlines or {}).items():
            corners = [side * scale for side in (x - left, y - top, x - left + w, y - top + h)]
            draw.rectangle(corners, outline="yellow", width=2)
            draw.text((corners[0] + 4, corners[1] + 2), str(number), "yellow", stroke_width=2, stroke_fill="black")
        picture += _tag(image, "The photo")
    return f"<figure>{picture}<figcaption><pre>{html.escape(caption)}</pre></figcaption></figure>"
