"""Dates and times, as tables and spreadsheets write them. A time stays on its clock, with its offset beside it."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from fieldmark.core.errors import InputError
from fieldmark.photos.pixels.exif import offset_seconds

DAY = 86_400
ORDERS = ("dmy", "mdy", "ymd")
"""Of the day, month and year in a date."""
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
"""A cell that has lost its format shows the days since then."""
_MISSING = re.compile(r"#?n/?a|na[nt]|none|null|unknown|[-–—?0:/. ]*")
_MONTHS = (
    "jan|ene|gen", "feb|fev", "mar|mrz|mrt", "apr|avr|abr", "may|mai|mei|mag|maj", "jun|juin|giu",
    "jul|juil|lug", "aug|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|dic",
)  # fmt: skip
"""How each month's name starts in the languages of Western Europe."""
_CLOCK = re.compile(
    r"(?P<date>.*?)[\s,t_-]+(?:at )?(?P<hour>\d\d?)"
    r"(?:[:.h-](?P<minute>\d\d)(?:[:.-](?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]))"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?(?P<zone>z|utc|gmt|uhr|[a-z]{1,3}t)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)?"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:[t_ -]?(\d\d)(\d\d)(\d\d)?z?)?")
_WEEKDAY = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_LONGEST = 64
"""Characters. Longer text is no time, and is not searched."""


class Time(NamedTuple):
    day: float
    """Its midnight, in seconds since 1970."""
    clock: float | None
    """Seconds since midnight, unless only a date was written."""
    utc_offset: float | None = None
    """Seconds by which that clock is ahead of UTC, if the text says."""


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    text = re.sub("[\u0300-\u036f]", "", letters)  # the accents
    text = re.sub("[年月]", "-", text).replace("日", " ")
    return " ".join(text.split())


def readings(text: str) -> dict[str, Time]:
    """What a text means under each of the `ORDERS` that it may be in."""
    text = _plain(text)
    if len(text) > _LONGEST:
        return {}
    if seconds := _counted_seconds(text):
        return dict.fromkeys(ORDERS, Time(seconds // DAY * DAY, seconds % DAY))
    if compact := _COMPACT.fullmatch(text):
        year, month, day, *clock = compact.groups()
        text = f"{year}-{month}-{day} {':'.join(filter(None, clock))}".strip()
    if weekday := _WEEKDAY.match(text):
        text = text[weekday.end() :]
    if days := _days(text):
        return {order: Time(day, None) for order, day in days.items()}
    found = _CLOCK.fullmatch(text)
    if not found or (since_midnight := _clock(found)) is None:
        return {}
    offset = offset_seconds(found["offset"] or ("+0" if found["zone"] in ("z", "utc", "gmt") else ""))
    return {order: Time(day, since_midnight, offset) for order, day in _days(found["date"]).items()}


def _counted_seconds(text: str) -> float | None:
    """A spreadsheet's count of days, or Unix's of seconds or milliseconds, for the years that have digital photos."""
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):
        return round((SPREADSHEET_EPOCH + timedelta(days=float(text.replace(",", ".")))).timestamp())
    if re.fullmatch(r"1\d{9}([.,]\d+)?", text):
        return float(text.replace(",", "."))
    return int(text) / 1000 if re.fullmatch(r"1\d{12}", text) else None


def _clock(found: re.Match[str]) -> float | None:
    hour, minute = int(found["hour"]), int(found["minute"] or 0)
    second = float((found["second"] or "0").replace(",", "."))
    if hour > (12 if found["half"] else 23) or minute > 59 or second >= 61:
        return None
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    return hour * 3600 + minute * 60 + second


def _days(date: str) -> dict[str, float]:
    date = re.sub(r"(?<=\d)(st|nd|rd|th|er)\b|\b(de|of)\b", "", date)
    parts = re.findall(r"\d+|[^\W\d]+", date)
    if len(parts) != 3 or re.search(r"[^\w ,./:-]", date) or (":" in date and not re.fullmatch(r"\d{4}:\d+:\d+", date)):
        return {}
    if len(parts[0]) == 4 and parts[0].isdecimal():
        settled = "ymd"
    elif not parts[0].isdecimal():
        settled = "mdy"
    elif not parts[1].isdecimal() or "." in date:  # no country that writes dots puts the month first
        settled = "dmy"
    else:
        orders = ORDERS if "-" in date else ORDERS[:2]  # nor is a short year put first between slashes
        return {order: day for order in orders if (day := _day(parts, order)) is not None}
    day = _day(parts, settled)
    return {} if day is None else dict.fromkeys(ORDERS, day)


def _day(parts: list[str], order: str) -> float | None:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    month = next((str(number) for number, starts in enumerate(_MONTHS, 1) if re.match(starts, month)), month)
    with suppress(ValueError):
        form = "%y %m %d" if len(year) == 2 else "%Y %m %d"
        return datetime.strptime(f"{year} {month} {day}", form).replace(tzinfo=UTC).timestamp()
    return None


def given_time(text: str) -> tuple[float | None, float | None]:
    """In seconds, with its offset from UTC, if the text is a date with a time of day, and can mean only one."""
    times = set(readings(text).values())
    if len(times) != 1:
        return None, None
    day, clock, offset = times.pop()
    return (None, None) if clock is None else (day + clock, offset)


class TimeColumn:
    """The times of one table. One date such as 25/05/2024 settles the order of day and month for all its rows."""

    def __init__(self, name: str) -> None:
        stated = [order for order in ORDERS if order in name.lower()]
        self._name, self._orders = name, set(stated or ORDERS)
        self._readings: dict[str, dict[str, Time]] = {}
        self._has_clocks = False

    def note(self, text: str) -> None:
        """Take in a cell. All are noted before any is read."""
        if text not in self._readings:
            found = self._readings[text] = readings(text)
            self._orders = self._orders.intersection(found) or self._orders
            self._has_clocks |= any(time.clock for time in found.values())

    def read(self, text: str, where: str) -> Time | None:
        found = self._readings[text]
        if not found and _MISSING.fullmatch(_plain(text)):
            return None
        times = {time for order, time in found.items() if order in self._orders}
        if not times:
            fault = "has its day and month in another order than the column" if found else "is not a date and time"
            raise InputError(
                f"{where}: {text!r} in the column {self._name} {fault}. Write it as 2024-05-31 18:00:00, or rename "
                "the column if it means something else."
            )
        if len(times) > 1:
            raise InputError(
                f"{where}: {text!r} does not show which is the day and which the month. Rename the column "
                f"{self._name} to {self._name}_dmy if the day comes first, or to {self._name}_mdy if the month does."
            )
        time = times.pop()
        return time if self._has_clocks else Time(time.day, None)  # a workbook holds a plain date as its midnight
