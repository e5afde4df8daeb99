"""Reading dates as people write them, without guessing which number is the day."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import Floats

SEVERAL_ZONES = "several"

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
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:\d\d)?)?")
# These could be numbers or codes, so only a column that is known to hold dates reads them.
_SHORT_ISO = re.compile(r"(?:19|20)\d\d(?:-\d\d|(?:0\d|1[0-2])\d\d)")
_OFFSET = re.compile(r":\d\d[\d.]*(?: ?[AP]M)? ?(?:Z|UTC|GMT|([-+]\d\d):?(\d\d)?)$", re.IGNORECASE)
_UNAMBIGUOUS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<year>[12]\d{{3}}|9999)([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?){_TIME}",
        rf"(?P<year>\d{{4}})[年년] ?(?P<month>\d\d?)[月월] ?(?P<day>\d\d?)[日일]{_TIME}",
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


def _shape(text: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(text) for pattern in (*_UNAMBIGUOUS, _YEAR_LAST))), None)


def looks_like_date(cell: Any) -> bool:
    """Return whether a cell is a stored date, or text in the shape of a date, valid or not."""
    return _shape(cell) is not None if isinstance(cell, str) else isinstance(cell, pd.Timestamp)


def year_last_formats(cells: Iterable[Any], day_first: bool) -> tuple[str, ...]:
    """Return the formats, such as ``day/month/year``, of the dates that need to be told which is the day."""
    fields = ("day", "month", "year") if day_first else ("month", "day", "year")
    texts = (cell for cell in cells if isinstance(cell, str))
    return tuple(sorted({found["sep"].join(fields) for found in map(_YEAR_LAST.fullmatch, texts) if found}))


def has_short_year(cell: Any) -> bool:
    """Return whether a date's year has two digits."""
    found = _shape(cell) if isinstance(cell, str) and not _ISO.fullmatch(cell) else None
    return found is not None and len(found["year"]) == 2


def as_days(dates: pd.Series) -> Floats:
    """Return the days since 1970, or NaN."""
    return np.asarray((dates.to_numpy("datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "D"))


def zones(cells: pd.Series) -> np.ndarray[Any, Any]:
    """Return each cell's time zone, such as ``Europe/Paris`` or ``+01:00``, or an empty string."""
    if cells.dtype.kind == "M":
        return np.array(_zone(cells.max()))
    codes, distinct = pd.factorize(cells.to_numpy())
    return np.array(list(map(_zone, distinct)))[codes]


def common_zone(cells: pd.Series) -> str:
    """Return the one zone that a column's times name, an empty string for none, or `SEVERAL_ZONES`."""
    named = set(np.unique(zones(cells)).tolist()) - {""}
    return SEVERAL_ZONES if len(named) > 1 else "".join(named)


def _zone(cell: Any) -> str:
    if not isinstance(cell, str):
        if (zone := getattr(cell, "tzinfo", None)) is None:
            return ""
        if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # zoneinfo's or pytz's.
            return str(name)
    if not (found := _OFFSET.search(str(cell))):
        return ""
    offset = f"{found[1] or '+00'}:{found[2] or '00'}"
    return "UTC" if offset[1:] == "00:00" else offset


def parse_dates(cells: pd.Series, formats: Iterable[str], bounds: tuple[float, ...] = ()) -> pd.Series:
    """Return each cell as a time in UTC, or NaT. A date such as 01/02/2024 needs one of the `formats`.

    A year of two digits lies in the century around `bounds`, given `as_days`, or else from 1969, as in POSIX.
    """
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True, cache=False).dt.tz_localize(None).astype("datetime64[us]")
    first_year = round(1970 + sum(bounds) / 2 / 365.25) - 50 if bounds else 1969
    codes, distinct = pd.factorize(cells.to_numpy())
    written = pd.Index([_year_first(cell, set(formats), first_year) for cell in distinct], dtype=object)
    dates = pd.to_datetime(written, format="mixed", errors="coerce", utc=True).tz_localize(None).as_unit("us")
    return pd.Series(dates[codes], index=cells.index, name=cells.name)


def _year_first(text: Any, formats: set[str], first_year: int) -> Any:
    if not isinstance(text, str):
        return text if isinstance(text, pd.Timestamp) else None
    if _ISO.fullmatch(text) or _SHORT_ISO.fullmatch(text):
        return text
    if found := _YEAR_LAST.fullmatch(text):
        if found["sep"].join(("day", "month", "year")) in formats:
            day, month = found["first"], found["second"]
        elif found["sep"].join(("month", "day", "year")) in formats:
            month, day = found["first"], found["second"]
        else:
            return None
    elif found := _shape(text):
        day, month = found["day"], _MONTH_NUMBERS.get(found["month"].lower(), found["month"])
    else:
        return None
    year = int(found["year"])
    if len(found["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if int(month) > 12:  # pandas would take it for the day.
        return None
    # With a seventh decimal pandas would count nanoseconds, and those end in 2262.
    time = re.sub(r"(?<=\.\d{6})\d+", "", found["time"] or "00:00")
    return f"{year:04}-{month:0>2}-{day:0>2} {time.upper()}"
