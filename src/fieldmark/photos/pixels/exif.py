"""What a camera wrote beside the pixels. It is often malformed, which costs only the fact concerned."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from PIL import Image
from PIL.ExifTags import IFD, Base

from fieldmark.photos.pixels.reconyx import read_note


@dataclass
class Exif:
    orientation: int = 1
    camera: str = ""
    taken: float = math.nan
    """In seconds on the camera's own clock."""
    serial: str = ""
    utc_offset: float | None = None
    """Seconds by which that clock is ahead of UTC."""
    trigger: int | None = None
    """A trail camera's count of its bursts."""


def _text(value: object) -> str:
    """Cameras pad their text with NUL or spaces, and some store it as bytes."""
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")
    return text.partition("\0")[0].strip()


def read_exif(image: Image.Image) -> Exif:
    """From what has been read of the file so far; no pixel is decoded for it."""
    found = Exif()
    with suppress(Exception):  # the parser raises many kinds; the facts are read in order of importance
        tags = Image.Image.getexif(image) if image.format == "PNG" else image.getexif()
        with suppress(Exception):
            found.orientation = int(tags.get(Base.Orientation, 1))
        found.camera = " ".join(_text(tags.get(tag)) for tag in (Base.Make, Base.Model)).strip()
        shot = tags.get_ifd(IFD.Exif)
        found.serial = _text(shot.get(Base.BodySerialNumber))
        with suppress(ValueError):
            time = datetime.strptime(_text(shot.get(Base.DateTimeOriginal)), "%Y:%m:%d %H:%M:%S")
            found.taken = time.replace(tzinfo=UTC).timestamp()
            found.taken += float("0." + _text(shot.get(Base.SubsecTimeOriginal)))
        found.utc_offset = offset_seconds(_text(shot.get(Base.OffsetTimeOriginal)))
        note = read_note(shot.get(Base.MakerNote, b""))
        if note:
            found.serial, found.trigger = found.serial or note.serial, note.trigger
            if math.isnan(found.taken):  # tools that correct a clock change the EXIF's own time, so that comes first
                found.taken = note.taken
    return found


def offset_seconds(zone: str) -> float | None:
    """For an offset from UTC such as +02:00, -0330 or +1."""
    found = re.fullmatch(r"([+-])(\d\d?):?(\d\d)?", zone)
    if not found:
        return None
    seconds = int(found[2]) * 3600 + int(found[3] or 0) * 60
    return -seconds if found[1] == "-" else seconds


def time_text(seconds: float) -> str | None:
    """With a T and no zone, which spreadsheets leave as it is."""
    return None if math.isnan(seconds) else (datetime(1970, 1, 1) + timedelta(seconds=seconds // 1)).isoformat()
