"""What reading a file tells, kept so that it need not be read again while its stamp is the same."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from fieldmark.photos.bursts import Shot
from fieldmark.photos.decode import content
from fieldmark.photos.identity import short_key
from fieldmark.photos.photo import Box, Photo
from fieldmark.photos.picture_hash import PictureHash, identify

PADDING, ENDING = 16_384, 512
"""Bytes. Trail cameras may fill up a file after its picture, whose last few hundred bytes are its own."""


class FileFacts(NamedTuple):
    shot: Shot = Shot()
    size: tuple[int, int] | None = None
    """Of the upright picture. It and the hash are None until the whole file has been read."""
    hash: PictureHash | None = None

    @classmethod
    def of(cls, data: bytes, *, outlined: bool = True) -> Self:
        """Raises `PhotoError`."""
        hashed, exif, size = identify(data, outlined=outlined)
        return cls(Shot.of(exif), size, hashed)

    @classmethod
    def read(cls, path: str, *, outlined: bool = True) -> Self:
        return cls.of(content(Photo(path)) or b"", outlined=outlined)

    def as_json(self) -> list:
        return [self.shot, self.size, self.hash]

    @classmethod
    def from_json(cls, values: list) -> Self:
        shot, size, hashed = values
        return cls(Shot(*shot), size and (size[0], size[1]), hashed and PictureHash(*hashed))

    def box_of(self, photo: Photo) -> Box | None:
        """A photo's box in this file's upright pixels. Raises `PhotoError` if it lies outside."""
        if photo.box is None or not (self.size and self.hash):
            return None
        return photo.pixel_box(self.size, self.hash.orientation)


def ending_of(path: str) -> str:
    """A hash of a file's last bytes. It costs next to nothing, and outlasts new metadata, which goes at the start."""
    with suppress(OSError, ValueError):
        if Path(path).is_file():  # opening a pipe would wait for ever
            with Path(path).open("rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - PADDING, 0))
                return short_key(file.read().rstrip(b"\0\xff")[-ENDING:]).hex()
    return ""
