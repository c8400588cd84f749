"""What a picture is known by, in a table's column `file_hash`, a project and a model."""

import re
from contextlib import suppress
from typing import NamedTuple, Self

from fieldmark.core.errors import PhotoError
from fieldmark.photos import outline
from fieldmark.photos.decode import Whole, decode_whole, header
from fieldmark.photos.identity import bytes_hash, digest_of
from fieldmark.photos.photo import Photo
from fieldmark.photos.pixels.exif import Exif
from fieldmark.photos.pixels.hashing import DIGITS, JPEG_START, jpeg_hash, pixel_hash
from fieldmark.photos.turns import TURNS, chained, undone

_TEXT = re.compile(rf"(p[0-9a-f]{{{DIGITS}}})([1-8])([\w-]{{{outline.LENGTH}}})?", re.ASCII)


class PictureHash(NamedTuple):
    pixels: str
    """Stands for the pixels as the file stores them."""
    orientation: int
    outline: str = ""
    """None is made for a picture that is never decoded."""

    def __str__(self) -> str:
        return f"{self.digest}{self.outline}"

    @property
    def digest(self) -> str:
        """Stands for the upright picture."""
        return f"{self.pixels}{self.orientation}"

    @classmethod
    def parse(cls, text: object) -> Self | None:
        found = _TEXT.fullmatch(str(text))
        return found and cls(found[1], int(found[2]), found[3] or "")

    @classmethod
    def of(cls, data: bytes, whole: Whole) -> Self:
        pixels = pixel_hash(whole.stored) if whole.stored else jpeg_hash(data)
        orientation = valid_orientation(whole.exif.orientation)
        return cls(pixels, orientation, outline.outline_of(whole.image, whole.size, orientation))

    def turn_to(self, later: PictureHash) -> int | None:
        """How this picture, upright, was turned to give the later one; None if that is another picture."""
        stored = 1 if self.pixels == later.pixels else outline.turn_of(self.outline, later.outline)
        return stored and chained(undone(self.orientation), stored, later.orientation)


def valid_orientation(orientation: int) -> int:
    return orientation if orientation in TURNS else 1


def identify(data: bytes, *, outlined: bool = True) -> tuple[PictureHash, Exif, tuple[int, int]]:
    """A file's hash, EXIF and upright size. A JPEG is decoded only for its outline, and then small."""
    if not outlined and data.startswith(JPEG_START):
        exif, size = header(data)
        return PictureHash(jpeg_hash(data), valid_orientation(exif.orientation)), exif, size
    whole = decode_whole(Photo(data), outline.SAMPLES, data)
    return PictureHash.of(data, whole), whole.exif, whole.size


def hash_of(data: bytes, *, outlined: bool = True) -> PictureHash:
    return identify(data, outlined=outlined)[0]


def holds(data: bytes, digest: str) -> bool:
    """Whether a file holds the upright picture of a model's example. Released models hold a hash of its bytes."""
    if not PictureHash.parse(digest):
        return digest_of(data) == digest
    with suppress(PhotoError):
        return hash_of(data, outlined=False).digest == digest
    return False


def turn_since(recorded: str, data: bytes) -> int | None:
    """How a file's picture has been turned since a table recorded it; None if the file now holds another."""
    if not (then := PictureHash.parse(recorded)):
        return 1 if bytes_hash(data) == recorded else None  # as release 0.3.0 wrote it
    with suppress(PhotoError):
        return then.turn_to(hash_of(data, outlined=False)) or then.turn_to(hash_of(data))
    return None
