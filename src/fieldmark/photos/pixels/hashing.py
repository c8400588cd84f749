"""A hash of a picture's pixels, which no keyword, rating or corrected clock changes."""

from PIL import Image
from xxhash import xxh3_128

from fieldmark.core.arrays import strips

DIGITS = 15
"""60 bits. Among a million pictures, two share them once in two million piles."""
JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _COMMENT, _APPLICATIONS = 0xDA, 0xFE, range(0xE0, 0xF0)
"""JPEG's markers for the compressed pixels, and for the segments that hold only metadata."""
_MORE_PICTURES = b"MPF\0"
"""Starts the segment that announces previews or depth maps behind the picture."""


def _text(hashed: xxh3_128) -> str:
    """The first letter keeps spreadsheets from reading a number."""
    return "p" + hashed.hexdigest()[:DIGITS]


def jpeg_hash(data: bytes) -> str:
    """Of the tables and the compressed pixels, so nothing is decoded."""
    hashed, view, start = xxh3_128(), memoryview(data), len(JPEG_START)
    has_trailer = not data.endswith(JPEG_END)
    while 0 <= (start := data.find(b"\xff", start)) < len(data) - 4 and data[start + 1] != _SCAN:
        marker = data[start + 1]
        if marker in (0x00, 0xFF):  # padding
            start += 1
            continue
        end = start + 2 + int.from_bytes(view[start + 2 : start + 4])
        if marker != _COMMENT and marker not in _APPLICATIONS:
            hashed.update(view[start:end])
        has_trailer |= data.startswith(_MORE_PICTURES, start + 4)
        start = end
    start = max(start, 0)
    end = (
        data.find(JPEG_END, start) if has_trailer else len(data) - len(JPEG_END)
    )  # searching takes longer than hashing
    hashed.update(view[start:end] if end >= 0 else view[start:])
    return _text(hashed)


def pixel_hash(image: Image.Image) -> str:
    """Of the decoded pixels, a strip at a time so that a large scan is never copied."""
    hashed = xxh3_128(f"{image.mode} {image.size} {image.getpalette()}".encode())
    for rows in strips(image.height, 256):
        hashed.update(image.crop((0, rows.start, image.width, min(rows.stop, image.height))).tobytes())
    return _text(hashed)
