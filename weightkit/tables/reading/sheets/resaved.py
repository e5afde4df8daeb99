"""Telling whether a cell still holds its value after a spreadsheet has opened and saved its file."""

import functools
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from weightkit.tables.values.columns import Percentage, as_text
from weightkit.tables.values.dates import as_days, parse_dates, year_last_formats
from weightkit.tables.values.names import fold
from weightkit.tables.values.notation import MISSING, NOTATIONS, SPREADSHEET_ERROR, Notation
from weightkit.tables.values.spreadsheets import SERIAL_OF_1970

_SPREADSHEET_PRECISION = 1e-14  # It keeps 15 digits.
_MINUTE = 1 / 1440
_DAYS_TO_1950, _DAYS_TO_2050 = -7300.0, 29200.0  # From 1970.
_DIGITS = re.compile(r"(?P<digits>\d[\d.,' ]*|[.,]\d+)(?:[eE](?P<exponent>[-+]?\d{1,3}))?")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)
# A spreadsheet takes the likes of 1-2, 3/4, 2024-03 or SEPT2 for dates, and writes them as 2-Jan or Mar-24.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_TAKEN_FOR_DATE = re.compile(rf"\d{{1,4}}[-/]\d{{1,4}}|{_MONTH}[-/ ]?\d{{1,4}}|\d\d?[-/ ]{_MONTH}")
_SHORT_DATE = re.compile(r"\d\d?[-/. ]+[^\W\d]{3,5}|[^\W\d]{3,5}[-/. ]+\d\d")
_TRUE = {"true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"}
_FALSE = {"false", "falsch", "faux", "falso", "onwaar"}


def is_resaved(saved: Any, original: Any, notation: Notation) -> bool:
    """Return whether a spreadsheet could have made `saved` of a cell that is written in `notation`.

    It rounds to what it shows, drops leading zeros, and writes numbers and dates as its country does.
    """
    before, after = plain_text(original), plain_text(saved)
    if fold(before) == fold(after) or (_is_blank(before) and _is_blank(after)):
        return True
    if any({before.lower(), after.lower()} <= words for words in (_TRUE, _FALSE)):
        return True
    if before.startswith(tuple("=+-@")) and SPREADSHEET_ERROR.fullmatch(after):
        return True  # Once it has lost its apostrophe, such text is run as a formula.
    if _TAKEN_FOR_DATE.fullmatch(before.lower()) and (_SHORT_DATE.fullmatch(after) or _days(saved)):
        return True
    if any(is_same_number(saved, each, original, notation) for each in NOTATIONS):
        return True
    return _is_same_time(saved, original)


def plain_text(cell: Any) -> str:
    """Return a cell's text, without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"^'\s*(?=[-+=@＝＋－＠])", "", as_text(cell))


@functools.lru_cache(maxsize=4096)
def as_number(cell: Any, notation: Notation) -> float:
    """Return the number that a cell shows, or NaN."""
    if isinstance(cell, str):
        cell = plain_text(cell)
    return float(notation.numbers(pd.Series([cell], dtype=object)).iloc[0])


def is_same_number(saved: Any, saved_in: Notation, original: Any, written_in: Notation) -> bool:
    """Return whether one number is the other, as far as its digits go."""
    after, before = as_number(saved, saved_in), as_number(original, written_in)
    if math.isnan(after) or math.isnan(before):
        return False
    # 12% is stored as 0.12, and either may be what is saved.
    scale = 1.0
    if _is_percentage(saved) and not _is_percentage(original):
        scale = 100.0
    elif _is_percentage(original) and not _is_percentage(saved):
        scale = 0.01
    margin = _last_place(saved, saved_in) / 2
    return any(
        abs(after - each) <= margin + _SPREADSHEET_PRECISION * abs(each) for each in (before, scale * before)
    )


def _is_blank(text: str) -> bool:
    return not text or text in MISSING


def _is_percentage(cell: Any) -> bool:
    return isinstance(cell, Percentage) or (isinstance(cell, str) and "%" in cell)


def _last_place(cell: Any, notation: Notation) -> float:
    """Return what the last digit of a written number counts: 0.01 in 3.14, and 1000 in 1.2E+4."""
    found = _DIGITS.search(as_text(cell, notation.decimal))
    if not found:
        return 0.0
    n_decimals = len(found["digits"].strip().partition(notation.decimal)[2])
    return float(f"1e{int(found['exponent'] or 0) - n_decimals}")


def _is_same_time(saved: Any, original: Any) -> bool:
    """Compare dates, or times of day. A spreadsheet shows no seconds, and may show no time at all."""
    readings = _days(saved)
    if not readings:  # It may be the number that a spreadsheet stores for it.
        serials = {as_number(saved, each) for each in NOTATIONS}
        readings = [serial - SERIAL_OF_1970 for serial in serials if not math.isnan(serial)]
    for before in _days(original):
        for after in readings:
            if abs(after - before) < _MINUTE or after == math.floor(before):
                return True
    return False


def _days(cell: Any) -> list[float]:
    """Return each reading of a date, in days since 1970. A time alone is on a spreadsheet's day 0."""
    if clock := _CLOCK.fullmatch(as_text(cell)):
        hours, minutes, seconds = (float(part or 0) for part in clock.groups()[:3])
        if clock[4]:
            hours %= 12
            if clock[4].lower() == "p":
                hours += 12
        return [(hours + minutes / 60 + seconds / 3600) / 24 - SERIAL_OF_1970]
    cells = pd.Series([cell], dtype=object)
    # A year of two digits may be of either century.
    dates = [
        parse_dates(cells, year_last_formats(cells, day_first), bounds=(middle,))
        for day_first in (True, False)
        for middle in (_DAYS_TO_1950, _DAYS_TO_2050)
    ]
    days = as_days(pd.concat(dates))
    return list(set(days[~np.isnan(days)].tolist()))
