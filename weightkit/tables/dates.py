"""Reading dates as people write them, without guessing which number is the day."""

import re
from collections.abc import Iterable

import pandas as pd

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: str(number) for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 9)
} | {"sept": "9"}
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ZONE = r"(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:(?:T|,? )(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?{_ZONE}))?"
_UNAMBIGUOUS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<year>[12]\d{{3}}|9999)([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_TIME}",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
    )
]
# Padding tells 01.02.24 from a version number such as 1.2.24.
_YEAR_LAST = re.compile(
    r"(?=\d\d?[-/]|\d\d\.\d\d|.*\d{4})"
    rf"(?P<first>\d\d?)(?P<sep>[-/.]) ?(?P<second>\d\d?)(?P=sep) ?{_YEAR}{_TIME}",
    re.IGNORECASE | re.ASCII,
)


def looks_like_date(text: str) -> bool:
    """Return whether text has the shape of a date, valid or not."""
    return any(pattern.fullmatch(text) for pattern in (*_UNAMBIGUOUS, _YEAR_LAST))


def year_last_formats(texts: Iterable[str], day_first: bool) -> tuple[str, ...]:
    """Return the formats, such as ``day/month/year``, of the dates that need to be told which is the day."""
    fields = ("day", "month", "year") if day_first else ("month", "day", "year")
    return tuple(sorted({found["sep"].join(fields) for found in map(_YEAR_LAST.fullmatch, texts) if found}))


def has_short_year(text: str) -> bool:
    """Return whether a date is three numbers of two digits, any of which might be the year."""
    found = _YEAR_LAST.fullmatch(text)
    return found is not None and len(found["year"]) == 2


def parse_dates(cells: pd.Series, formats: Iterable[str]) -> pd.Series:
    """Return each cell as a time in UTC, or NaT. A date such as 01/02/2024 needs one of the `formats`."""
    codes, distinct = pd.factorize(cells.to_numpy())
    written = pd.Index([_year_first(text, set(formats)) for text in distinct], dtype=object)
    dates = pd.to_datetime(written, format="mixed", errors="coerce", utc=True).tz_localize(None).as_unit("us")
    return pd.Series(dates[codes], index=cells.index, name=cells.name)


def _year_first(text: str, formats: set[str]) -> str | None:
    if found := _YEAR_LAST.fullmatch(text):
        if found["sep"].join(("day", "month", "year")) in formats:
            day, month = found["first"], found["second"]
        elif found["sep"].join(("month", "day", "year")) in formats:
            month, day = found["first"], found["second"]
        else:
            return None
    elif found := next(filter(None, (pattern.fullmatch(text) for pattern in _UNAMBIGUOUS)), None):
        day, month = found["day"], _MONTH_NUMBERS.get(found["month"].lower(), found["month"])
    else:
        return None
    year = int(found["year"])
    if len(found["year"]) == 2:
        year += 2000 if year < 69 else 1900  # As in POSIX.
    if int(month) > 12:  # pandas would take it for the day.
        return None
    return f"{year:04}-{month:0>2}-{day:0>2} {(found['time'] or '00:00').upper()}"
