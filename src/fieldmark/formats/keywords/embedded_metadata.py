"""What photo managers have written inside a photo's own file."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import Base

from fieldmark.photos.decode import extensions

IPTC_KEYWORDS = (2, 25)
"""The record and data set in which IPTC keeps them."""


@dataclass
class Embedded:
    xmp: bytes = b""
    keywords: list[str] = field(default_factory=list)
    """Those outside the XMP: in IPTC, or in the EXIF field of Windows."""
    rating: int | None = None
    """The stars in EXIF."""


def read_embedded(photo: Path) -> Embedded:
    """As much as can be read. The pixels are not decoded."""
    found, known = Embedded(), extensions()
    formats = sorted({name for suffix, name in Image.registered_extensions().items() if suffix in known} & {*Image.ID})
    # Damaged metadata fails in many ways, and photo managers cannot read it either.
    with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(photo, formats=formats) as image:
        found.xmp = (image.info.get("xmp") or b"").strip(b"\0 \r\n")
        with suppress(Exception):
            words = (IptcImagePlugin.getiptcinfo(image) or {}).get(IPTC_KEYWORDS) or []
            found.keywords += map(_iptc_text, [words] if isinstance(words, bytes) else words)
        exif = image.getexif()
        found.rating = exif.get(Base.Rating)
        found.keywords += bytes(exif.get(Base.XPKeywords, b"")).decode("utf-16-le").rstrip("\0").split(";")
    found.keywords = [word.strip() for word in found.keywords if word.strip()]
    return found


def _iptc_text(data: bytes) -> str:
    """Many files do not state their encoding, or state it wrongly."""
    try:
        return data.decode().rstrip("\0")
    except UnicodeDecodeError:
        return data.decode("windows-1252", errors="replace").rstrip("\0")
