"""Text in drawn pictures: a font that has its letters, and names that are shortened without losing their ends."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageFont

log = logging.getLogger(__name__)
LONGEST = 300
"""Characters, beyond which no line has room."""


def _own(bold: bool) -> str:
    """Matplotlib's font, found without the time that importing it takes."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / f"DejaVuSans{'-Bold' if bold else ''}.ttf")


@cache
def _sized(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def font(size: int, bold: bool = False) -> ImageFont.FreeTypeFont:
    return _sized(_own(bold), size)


@cache
def _installed() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    return sorted(findSystemFonts())


@lru_cache(maxsize=256)
def _font_file(letters: str, bold: bool) -> str | None:
    """The first font that has all of these letters."""
    from matplotlib.ft2font import FT2Font

    for path in [_own(bold), *_installed()]:
        with suppress(OSError, RuntimeError):  # a damaged font, or one of pictures
            if (face := FT2Font(path)).scalable and all(map(face.get_char_index, map(ord, letters))):
                return path
    log.warning("No installed font has all the letters of a name, so it is drawn in codes. Install a Noto font for it.")
    return None


def lettered(text: str, size: int, bold: bool = False) -> tuple[str, ImageFont.FreeTypeFont]:
    """The text on one line, and its font. Where none has its letters, their codes stand in for empty boxes."""
    text = "".join(letter if letter.isprintable() else "?" for letter in " ".join(text.split()))
    if text.isascii():
        return text, font(size, bold)
    if path := _font_file("".join(sorted(set(text))), bold):
        return text, _sized(path, size)
    return text.encode("ascii", "backslashreplace").decode(), font(size, bold)


def shortened(text: str, length: int) -> str:
    """Cut in the middle, since look-alikes' names often differ only at the end."""
    return text if len(text) <= length else f"{text[: (length - 1) // 2]}…{text[len(text) - length // 2 :]}"


def distinct(names: Iterable[str], length: int) -> list[str]:
    """Shortened, except those that would then read the same."""
    short = {name: shortened(name, length) for name in names}
    cuts = list(short.values())
    return [cut if cuts.count(cut) == 1 else name for name, cut in short.items()]


def fitted(text: str, face: ImageFont.FreeTypeFont, room: float) -> str:
    cuts = (shortened(text, length) for length in range(min(len(text), LONGEST), 0, -1))
    return next((cut for cut in cuts if face.getlength(cut) <= room), "")


def wrapped(text: str, face: ImageFont.FreeTypeFont, room: float) -> list[str]:
    """Lines that fit, broken after a space or an underscore where there is one."""
    lines: list[str] = []
    text = shortened(text, LONGEST)
    while len(text) > 1 and face.getlength(text) > room:
        most = next((n for n in range(len(text) - 1, 1, -1) if face.getlength(text[:n]) <= room), 1)
        end = max(text.rfind(gap, 0, most) for gap in " _") + 1 or most
        lines, text = [*lines, text[:end]], text[end:]
    return [*lines, text]
