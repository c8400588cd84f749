"""Text, JSON, XML and workbooks that other programs wrote. Whatever is wrong with one is an `InputError`."""

import json
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from fieldmark.core.errors import InputError

ENCODINGS = ["utf-8", "windows-1252"]
"""Tried in this order where no byte-order mark tells. Statistical detectors garble short names, even in UTF-8."""
_OTHER_ALPHABET = re.compile(r"[^\x00-\x7f\xa0]{4,}|(ƒ.){2}")
"""What Cyrillic, Greek or Japanese looks like when read as Windows-1252, and no Western word does."""
MAX_NESTING = 100
"""Of XML elements. No format that is read goes past ten."""
SHEET_ROWS = 1_048_576
"""Excel's own limit."""


def read_text(file: Path) -> str:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(file.read_bytes(), user_encodings=ENCODINGS)
    text = decoded.unicode_markup or ""
    if not str(decoded.original_encoding).startswith("utf") and (garbled := _OTHER_ALPHABET.search(text)):
        raise InputError(f"{file} is not in UTF-8 or Western text ({garbled[0]}); save it as 'CSV UTF-8'.")
    return text


def read_json(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except RecursionError:
        raise InputError(f"{file} is nested too deeply to be a list of photos; export it again.") from None
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON ({error}); export it again.") from error


def read_xml(file: Path) -> Element:
    depth = 0
    try:
        with file.open("rb") as stream:
            for event, _ in (parser := iterparse(stream, ("start", "end"))):
                depth += 1 if event == "start" else -1
                if depth > MAX_NESTING:
                    raise ValueError(f"it is nested more than {MAX_NESTING} deep")
        return parser.root
    except DefusedXmlException as error:
        raise InputError(f"{file} declares XML entities, which are not read; remove its DOCTYPE.") from error
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{file} cannot be read as XML ({error}); repair it or export it again.") from error


def read_sheets(file: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet as text, with formulas at the values that were saved."""
    from openpyxl import load_workbook

    sheets = {}
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and other things that are not read
            file.open("rb") as stream,
            closing(load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # many programs state them wrongly
                rows = islice(sheet.iter_rows(values_only=True), SHEET_ROWS)
                sheets[sheet.title] = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
    except Exception as error:  # a zip of XML files fails in many ways
        raise InputError(f"{file} cannot be read as a workbook ({error}); save it again, or as CSV.") from error
    return sheets


@contextmanager
def expecting(form: str, file: Path) -> Iterator[None]:
    """Names the file and its format when a field is missing or of the wrong kind."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} looks like {form} but lacks {error}; export it again.") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{file} looks like {form} but does not follow it ({error}); export it again.") from error


def number(value: Any) -> float:
    if not math.isfinite(found := float(value)):
        raise ValueError(f"{value!r} is not a finite number")
    return found


def text(value: Any) -> str:
    """A name, which some programs write as a number."""
    if not isinstance(value, str | int | float):
        raise TypeError(f"a name is missing, or is a {type(value).__name__}")
    str(value).encode(errors="surrogateescape")  # JSON can hold half a character, which is a ValueError here
    return str(value).strip()
