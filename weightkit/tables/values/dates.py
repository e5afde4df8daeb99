"""Reading dates as people write them, without guessing which number is the day."""

import datetime
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import Floats
from weightkit.tables.values.columns import as_cells, as_text

SEVERAL_ZONES = "several"
LAST_LIKELY_YEAR = 2040

_LAST_SHORT_YEAR = 2068  # As in POSIX.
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
_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_LAST_TIME = (datetime.datetime.max - _EPOCH) // _MICROSECOND
_NO_TIME = np.iinfo(np.int64).min  # NumPy's NaT.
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
    """Return the match of the first pattern of a date that the text has."""
    for pattern in (*_UNAMBIGUOUS, _YEAR_LAST):
        if found := pattern.fullmatch(text):
            return found
    return None


def looks_like_date(cell: Any) -> bool:
    """Return whether a cell is a stored date, or text in the shape of a date, valid or not."""
    if isinstance(cell, str):
        return _shape(cell) is not None
    return isinstance(cell, pd.Timestamp)


def year_last_formats(cells: Iterable[Any], day_first: bool) -> tuple[str, ...]:
    """Return the formats, such as ``day/month/year``, of the dates that need to be told which is the day."""
    fields = ("day", "month", "year") if day_first else ("month", "day", "year")
    texts = (cell for cell in cells if isinstance(cell, str))
    return tuple(sorted({found["sep"].join(fields) for found in map(_YEAR_LAST.fullmatch, texts) if found}))


def span_of_short_years(cells: Iterable[Any]) -> tuple[int, ...]:
    """Return the first and the last year that the years of two digits among some dates stand for, if any.

    They are taken to lie as close together as they can, so 50 to 82 is one run, and so is 95 to 05.
    """
    shapes = (_shape(cell) for cell in cells if isinstance(cell, str) and not _ISO.fullmatch(cell))
    years = sorted({int(found["year"]) for found in shapes if found and len(found["year"]) == 2})
    if not years:
        return ()
    # On a circle of a hundred years, the run begins after the widest gap.
    gaps = np.diff(years, prepend=years[-1] - 100)
    first = 2000 + years[gaps.argmax()]
    last = first + 100 - int(gaps.max())
    if first > LAST_LIKELY_YEAR or last > _LAST_SHORT_YEAR:
        return first - 100, last - 100
    return first, last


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
    if len(named) > 1:
        return SEVERAL_ZONES
    return next(iter(named), "")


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
        if not isinstance(cells.dtype, pd.ArrowDtype):
            return pd.to_datetime(cells, utc=True, cache=False).dt.tz_localize(None).astype("datetime64[us]")
        cells = as_cells(cells)  # pandas would convert Arrow's dates to nanoseconds, which end in 2262.
    formats, first_year = set(formats), _first_year(bounds)
    codes, distinct = pd.factorize(cells.to_numpy())
    # Before its version 3, pandas' own parser ends in 2262, and lets one cell's zone pass to the next.
    times = np.array([_microseconds(cell, formats, first_year) for cell in distinct], dtype=np.int64)
    dates = times.clip(max=_LAST_TIME).view("datetime64[us]")
    return pd.Series(dates[codes], index=cells.index, name=cells.name)


def with_stored_dates(marks: Iterable[str]) -> set[Any]:
    """Return marks of a missing value, and the stored dates that some of them name, such as 9999-12-31."""
    marks = set(marks)
    if not any(map(looks_like_date, marks)):
        return marks
    return marks.union(parse_dates(pd.Series(list(marks), dtype=object), ()).dropna())


def _first_year(bounds: tuple[float, ...]) -> int:
    """Return the start of the century around some days. The years 1 and 9999 only stand for "none"."""
    years = [year for day in bounds if 1000 < (year := 1970 + day / 365.25) < 3000]
    if not years:
        return _LAST_SHORT_YEAR - 99
    return round(sum(years) / len(years)) - 50


def _microseconds(cell: Any, formats: set[str], first_year: int) -> int:
    """Return a cell's time since 1970, taking one with no zone to be in UTC."""
    if isinstance(cell, pd.Timestamp):
        return int(cell.as_unit("us").asm8.view(np.int64))
    text = cell if isinstance(cell, str) else as_text(cell)
    try:
        time = datetime.datetime.fromisoformat(_as_iso(text, formats, first_year))
    except ValueError:
        return _NO_TIME
    epoch = _UTC_EPOCH if time.tzinfo else _EPOCH
    return (time - epoch) // _MICROSECOND


def _as_iso(text: str, formats: set[str], first_year: int) -> str:
    """Return a date in the form of ISO 8601, or else an empty string."""
    if _ISO.fullmatch(text):
        return text
    if _SHORT_ISO.fullmatch(text):
        return f"{text}-01" if "-" in text else text
    if found := _YEAR_LAST.fullmatch(text):
        if found["sep"].join(("day", "month", "year")) in formats:
            day, month = found["first"], found["second"]
        elif found["sep"].join(("month", "day", "year")) in formats:
            month, day = found["first"], found["second"]
        else:
            return ""
    elif found := _shape(text):
        day, month = found["day"], _MONTH_NUMBERS.get(found["month"].lower(), found["month"])
    else:
        return ""
    year = int(found["year"])
    if len(found["year"]) == 2:
        year = first_year + (year - first_year) % 100
    date = f"{year:04}-{month:0>2}-{day:0>2}"
    if not found["time"]:
        return date
    hour, rest = found["time"].split(":", 1)
    if rest.replace(":", "").isdigit():  # The usual time, with no zone, needs none of the work below.
        return f"{date}T{hour:0>2}:{rest}"
    return f"{date}T{_iso_time(int(hour), rest.upper())}"


def _iso_time(hour: int, rest: str) -> str:
    """Return a time on the 24-hour clock, given what follows its hour, such as ``05 PM GMT``."""
    if "PM" in rest and hour < 12:
        hour += 12
    elif "AM" in rest and hour == 12:
        hour = 0
    elif "AM" in rest and hour > 12:
        raise ValueError(f"There is no {hour} AM.")
    return f"{hour:02}:" + re.sub("[AP]M| ", "", rest).replace("UTC", "Z").replace("GMT", "Z")
