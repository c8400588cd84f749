"""What the drawn pages share: colours, text, tiles, and files that are known as ours."""

import base64
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin, UnidentifiedImageError

from fieldmark.core.errors import InputError
from fieldmark.core.files import replacing
from fieldmark.core.types import Array
from fieldmark.views.lettering import fitted, lettered, wrapped

PAPER, INK, FAINT, RULE = "#fbf9f4", "#22201c", "#6f6a60", "#e6e1d5"
ACCENTS = ("#d1342b", "#1565c0", "#8e24aa", "#00796b", "#b26a00")
TILE, GAP, MARGIN = 112, 6, 32


def write(
    draw: ImageDraw.ImageDraw, at: tuple, text: str, room: float, size: int = 14, fill: str = INK, bold: bool = False
) -> None:
    """A line of text, shortened to fit its room."""
    text, face = lettered(text, size, bold)
    draw.text(at, fitted(text, face, room), fill, face)


def paragraph(
    draw: ImageDraw.ImageDraw, at: tuple, text: str, room: float, size: int = 14, fill: str = INK, bold: bool = False
) -> int:
    """Text on as many lines as it needs. Returns where they end."""
    (x, y), (text, face) = at, lettered(text, size, bold)
    for line in wrapped(text, face, room):
        draw.text((x, y), line, fill, face)
        y += round(1.3 * size)
    return y


def cut_out(image: Image.Image, box: Array, tile: int = TILE) -> Image.Image:
    """A square tile around a box given in shares of the image."""
    size = np.array(image.size)
    centre, side = (box[:2] + box[2:]) / 2 * size, max((box[2:] - box[:2]) * size)
    reach = np.minimum(side, size) / 2
    centre = centre.clip(reach, size - reach)
    shape = np.maximum(1, np.rint(reach / reach.max() * tile)).astype(int)
    corners = np.concatenate([centre - reach, centre + reach]).clip(0, np.tile(size, 2))
    part = image.resize(tuple(shape), Image.Resampling.BICUBIC, tuple(corners))
    return ImageOps.pad(part, (tile, tile), color=RULE)


def framed(image: Image.Image, box: tuple | Array | None, tile: int) -> Image.Image:
    """The whole image in a square tile, with a box given in its shares drawn on it."""
    scale = tile / max(image.size)
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    if box is not None:
        corners = np.multiply(np.asarray(box, float), np.tile(np.subtract(image.size, 1), 2)).tolist()
        for outline, width in (("white", 4), (ACCENTS[0], 3)):
            ImageDraw.Draw(image).rectangle(corners, outline=outline, width=width)
    return ImageOps.pad(image, (tile, tile), color=RULE)


def jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=82)
    return file.getvalue()


def data_url(content: bytes, kind: str = "image/jpeg") -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def require_replaceable(path: Path) -> None:
    """Only a picture that `save` wrote may be replaced, so no photo ever is."""
    if path.suffix.lower() != ".png":
        raise InputError(f"The output {path} must end in .png.")
    if path.is_file() and path.stat().st_size and not is_ours(path):
        raise InputError(f"{path} exists and Fieldmark did not draw it, so it will not be replaced; name another file.")


def is_ours(path: Path) -> bool:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Software") == "Fieldmark"
    except UnidentifiedImageError:
        return False


def save(page: Image.Image, path: Path) -> None:
    marks = PngImagePlugin.PngInfo()
    marks.add_text("Software", "Fieldmark")
    with replacing(path) as file:
        page.save(file, "PNG", pnginfo=marks, compress_level=3)
