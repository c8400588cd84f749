"""Names of classes and columns: one spelling for those that look the same, and telling those that may be one class."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile(r"(jan|febr?|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)(uary|ch|il|e|y|ust|ember|ober)?")


def class_name(text: str) -> str:
    """One spelling for names that look the same."""
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")  # a folder's name may be any bytes
    return " ".join(unicodedata.normalize("NFC", text).split())


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def namesake_names(photo: Path, spare: int = 0) -> list[str]:
    """A file's name, and then with more and more of its folders in front, while `spare` more bytes would fit."""
    names = dict.fromkeys("_".join(photo.parts[1:][-count:]) for count in range(1, 5))
    return [printable(name).strip() for name in names if len(printable(name).encode()) + spare < 250]


def spreadsheet_value(name: str) -> object:
    """What a spreadsheet takes a name for. It may save any name as another that has the same value."""
    with suppress(UnicodeError):
        name = name.encode("cp1252").decode()  # UTF-8 that Excel opened as Windows text
    if re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", lower := name.lower()):
        return float(lower.replace(",", "."))
    if lower in ("true", "false"):
        return lower
    date = _MONTH.sub(lambda month: f"-{_MONTHS.index(month[0][:3]) + 1}-", lower)
    if re.fullmatch(r"[-/ ]*\d{1,4}([-/. ]+\d{1,4}){1,2}-?", date):
        return tuple(sorted(number for number in map(int, re.findall(r"\d+", date)) if number <= 31))
    return name


def spreadsheet_twins(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Those of the names that are not known, but that a spreadsheet could have made from a known one."""
    known = set(known)
    originals = {spreadsheet_value(name): name for name in sorted(known)}
    new = sorted(set(names) - known)
    return {name: originals[value] for name in new if (value := spreadsheet_value(name)) in originals}


def similar_names(names: Iterable[str]) -> list[list[str]]:
    """Sets of class names that differ only in case, spaces, hyphens or underscores, or as numbers are written."""
    spellings: dict[object, list[str]] = {}
    for name in sorted(names):
        value = spreadsheet_value(class_name(name))
        key = value if isinstance(value, float) else class_name(name if isinstance(value, tuple) else str(value))
        if isinstance(key, str):
            key = re.sub(r"(?<=\D)[\s_-]+", "", key.casefold())
        spellings.setdefault(key, []).append(name)
    return [alike for alike in spellings.values() if len(alike) > 1]


def simple(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[^\w%]|_", "", name.casefold())
