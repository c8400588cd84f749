"""The maker notes of Reconyx's trail cameras. Older ones write their time nowhere else.

The layouts are those that ExifTool documents under "Reconyx Tags".
"""

import math
import struct
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple


class Note(NamedTuple):
    taken: float
    """In seconds on the camera's clock; NaN if it is no time."""
    trigger: int | None
    """The camera's count of its bursts."""
    serial: str


def read_note(note: bytes) -> Note | None:
    """None for another maker's note, or one that is cut short."""
    with suppress(struct.error):
        if note.startswith(b"\x01\xf1"):  # HyperFire
            frames, high, low, *clock = struct.unpack_from("<9H", note, 0x10)
            if clock[4] > 31:  # no day of a month: some firmware writes the time alone big-endian
                clock = list(struct.unpack_from(">6H", note, 0x16))
            second, minute, hour, month, day, year = clock
            trigger, serial = high << 16 | low, note[0x2A:0x48].decode("utf-16-le", "replace")
        elif note.startswith(b"RECONYXH2\0"):  # HyperFire 2. Real files have the month first; ExifTool 12 swaps it
            frames, high, low, second, minute, hour, month, day, year = struct.unpack_from("<9H", note, 0x38)
            trigger, serial = high << 16 | low, note[0x7E:0x9C].decode("utf-16-le", "replace")
        elif note.startswith(b"RECONYXUF\0"):  # UltraFire
            frames, trigger, second, minute, hour, day, month, year = struct.unpack_from("<BI5BH", note, 0x36)
            serial = note[0x4B:0x5A].decode("ascii", "replace")
        else:
            return None
        taken = math.nan
        with suppress(ValueError):
            taken = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        return Note(taken, trigger if frames else None, serial.partition("\0")[0])
    return None
