"""From a file, image or array to upright 8-bit sRGB pixels."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError

from fieldmark.core.errors import DiskError, PhotoError
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import SIDEWAYS, Box, Photo
from fieldmark.photos.pixels.bit_depth import TIFF_STARTS, deep_colour, eight_bit, stated_white, with_low_bits
from fieldmark.photos.pixels.cut_jpeg import lacks_its_end, mended
from fieldmark.photos.pixels.exif import Exif, read_exif
from fieldmark.photos.pixels.hashing import JPEG_START

MAX_PIXELS = 400_000_000
MAX_BYTES = 4_000_000_000
"""Twice the pixels of the largest phone cameras, and room for that many uncompressed in 16 bits."""
EXIF_START = b"Exif\0\0"
BACKDROP = (128, 128, 128)
"""What shows through transparent pixels."""

# Pillow only identifies the first five, and hands the last two to another program.
_NOT_PICTURES = {"BUFR", "GRIB", "HDF5", "MPEG", "WMF", "EPS", "IPTC"}
_T = Image.Transpose
_UPRIGHT = {
    2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM,
    5: _T.TRANSPOSE, 6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90,
}  # fmt: skip


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    """The part inside the box, possibly smaller than in the original."""
    box: Box
    exif: Exif
    size: tuple[int, int]
    """Of the whole upright original."""
    note: str


@dataclass(frozen=True)
class Whole:
    """A whole upright picture, in its own colours."""

    image: Image.Image
    shrunk: int
    """How many times smaller than the original it was decoded."""
    size: tuple[int, int]
    exif: Exif
    profile: bytes | None
    note: str
    stored: Image.Image | None
    """The pixels as the file holds them, unless it is a JPEG, whose compressed data stands for them."""


@cache
def _formats() -> list[str]:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.init()
    if Image.MAX_IMAGE_PIXELS:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    return sorted((name for name in Image.ID if name not in _NOT_PICTURES), key=lambda name: name != "JPEG")


@cache
def extensions() -> frozenset[str]:
    readable = {*_formats(), "MPO"}
    return frozenset(suffix for suffix, name in Image.registered_extensions().items() if name in readable)


def content(photo: Photo) -> bytes | None:
    """The file's bytes; None for a picture that is already in memory."""
    if photo.problem:
        raise PhotoError(photo.problem)
    if (path := photo.path) is None:
        return photo.source if isinstance(photo.source, bytes) else None
    try:
        if not path.is_file():
            raise PhotoError("it is not a file" if path.exists() else "there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise PhotoError(f"it is larger than the limit of {MAX_BYTES // 10**9} GB")
        return path.read_bytes()
    except OSError as error:
        raise DiskError(f"it cannot be read ({error.strerror})") from error


def decode(photo: Photo, detail: int | None = None, data: bytes | None = None) -> Picture:
    """The photo's box, upright and in sRGB. It may be shrunk while it keeps `detail`² pixels.

    `data` is `content(photo)`, for a caller that has read it already.
    """
    return cut(decode_whole(photo, detail, data), photo, detail)


def decode_whole(photo: Photo, detail: int | None, data: bytes | None) -> Whole:
    """A file with a box is decoded at full size, so that all its boxes can share the result."""
    data = content(photo) if data is None else data
    if data == b"":
        raise PhotoError("the file is empty")
    with _as_photo_errors():
        image, note = (_in_memory(photo.source), "") if data is None else _open(data)
        exif, size = _upright(image)
        shrink, done = _shrink(size, detail), 1
        if data is not None and photo.box is None and shrink > 1:
            draft = image.draft(None, (max(image.width // shrink, 1), max(image.height // shrink, 1)))
            done = round(max(size) / max(draft[1])) if draft else 1
        stored = None if data and data.startswith(JPEG_START) else image
        profile, image = image.info.get("icc_profile"), _plain(image)
        image.load()
        if exif.orientation in _UPRIGHT:
            image = image.transpose(_UPRIGHT[exif.orientation])
        return Whole(image, done, size, exif, profile, note, stored)


def cut(whole: Whole, photo: Photo, detail: int | None) -> Picture:
    x, y, width, height = box = photo.pixel_box(whole.size, whole.exif.orientation)
    with _as_photo_errors():
        image = whole.image if photo.box is None else whole.image.crop((x, y, x + width, y + height))
        if (shrink := _shrink((width, height), detail) // whole.shrunk) > 1 and image.mode != "LAB":
            image = image.reduce(shrink)
        return Picture(_srgb(image, whole.profile), box, whole.exif, whole.size, whole.note)


def _shrink(size: tuple[int, int], detail: int | None) -> int:
    return max(1, int(math.sqrt(size[0] * size[1]) / detail)) if detail else 1


@contextmanager
def _as_photo_errors() -> Iterator[None]:
    try:
        yield
    except PhotoError:
        raise
    except UnidentifiedImageError as error:
        raise PhotoError("it is not a picture in a format that can be read; save it as JPEG or PNG") from error
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Exception as error:  # decoders raise many kinds on damaged data
        raise PhotoError(f"it is damaged or cut short ({' '.join(str(error).split())})") from error


def _too_large() -> PhotoError:
    return PhotoError(f"it is larger than the limit of {MAX_PIXELS // 10**6} megapixels; shrink it first")


def _in_memory(source: object) -> Image.Image:
    if isinstance(source, Image.Image):
        return source
    if not isinstance(source, np.ndarray):
        raise PhotoError(f"a photo is a path, a PIL image or an array, not {type(source).__name__}")
    if source.size == 0 or source.ndim < 2 or source.shape[2:] not in ((), (1,), (3,), (4,)):
        raise PhotoError(f"an array must be height x width, with 1, 3 or 4 channels last, not {source.shape}")
    return Image.fromarray(eight_bit(source[..., 0] if source.shape[2:] == (1,) else source))


def pixel_digest(source: object) -> str:
    """A hash of a whole picture in memory."""
    image = _in_memory(source)
    return digest_of(f"{image.mode} {image.size} {image.getpalette()}".encode() + image.tobytes())


def _upright(image: Image.Image) -> tuple[Exif, tuple[int, int]]:
    """What the EXIF says, and the upright size."""
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    if image.format not in ("JPEG", "MPO"):
        image.load()  # TIFF turns itself upright while loading, and PNG can keep its EXIF at the end
    exif = read_exif(image)
    return exif, image.size[::-1] if exif.orientation in SIDEWAYS else image.size


def layout(photo: Photo) -> tuple[tuple[int, int], int] | None:
    """A file's upright size and its orientation, from a JPEG's header alone; None if it cannot be read."""
    with suppress(Exception), _opened(photo) as image:  # decoders raise many kinds
        exif, size = _upright(image)
        return size, exif.orientation
    return None


def pixel_count(photo: Photo) -> int:
    """From a file's header, with no pixel decoded; 0 for anything else."""
    with suppress(Exception), _opened(photo) as image:  # decoders raise many kinds
        return image.width * image.height
    return 0


def header(data: bytes) -> tuple[Exif, tuple[int, int]]:
    """What a file's EXIF says, and its upright size."""
    with _as_photo_errors():
        return _upright(_open(data)[0])


def header_exif(photo: Photo) -> Exif:
    """What a file says of its camera and time, with no pixel decoded."""
    with suppress(Exception), _opened(photo) as image:
        return read_exif(image)
    return Exif()


def _opened(photo: Photo) -> Image.Image:
    if photo.path is None or not photo.path.is_file():  # opening a pipe would wait for ever
        raise PhotoError("it is not a file")
    return Image.open(photo.path, formats=_formats())


def _open(data: bytes) -> tuple[Image.Image, str]:
    """A file's picture, and a note if it had to be mended."""
    try:
        image = Image.open(io.BytesIO(data), formats=_formats())
    except UnidentifiedImageError:
        if data.startswith(JPEG_START) and EXIF_START in data:  # Pillow reads some EXIF to open a JPEG, and gives up
            return _open(data.replace(EXIF_START, bytes(len(EXIF_START))))
        if not data.startswith(TIFF_STARTS) or (values := deep_colour(data)) is None:
            raise
        return _in_memory(values), ""
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    if lacks_its_end(image, data):
        return mended(data), "the file's last bytes are missing, but nearly all of its picture is there"
    return with_low_bits(image, data), ""


def _plain(image: Image.Image) -> Image.Image:
    """The image in 8 bits a channel, with any transparency as a channel of its own."""
    if image.mode[0] in "IF":
        values = np.asarray(image)
        grey = Image.fromarray(eight_bit(values, stated_white(image)))
        if "transparency" in image.info:
            grey.putalpha(Image.fromarray(values != image.info["transparency"]).convert("L"))
        return grey
    if image.has_transparency_data:
        return image.convert("LA" if image.mode in ("L", "LA") else "RGBA")
    return image if image.mode in ("RGB", "L", "CMYK", "LAB") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    alpha = image.getchannel("A") if image.mode in ("LA", "RGBA") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) and image.mode != "LAB" else None
    image = transform.apply(image) if transform else image.convert("RGB")
    image.info = {}
    return Image.composite(image, Image.new("RGB", image.size, BACKDROP), alpha) if alpha else image


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or does not fit the pixels, which viewers ignore too."""
    with suppress(OSError, ImageCms.PyCMSError):
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    return None
