"""The values that a spreadsheet shows in one way and stores in another: 12% as 0.12, and a date as 45364.

A table that has passed through one may hold either form. Which is meant is told from the column's `Usual`
values: those of fitting, or while fitting, those that are written in the column's main form.
"""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Mask
from weightkit.tables.values.columns import Percentage
from weightkit.tables.values.dates import as_days, parse_dates, year_last_formats
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import Notation, unit_of

SERIAL_OF_1970 = 25569
_LAST_SERIAL = 2958465  # 9999-12-31, which stands for "no end".
_LOWEST_SERIAL = 2200  # A lower number is more likely a year, or a count.
_LIKELY_SERIALS = (10_000, 73_000)  # From 1927 to 2099.
_NEAR_DAYS = 20 * 365.25
_MANY_VALUES = 10


@attrs.frozen
class Usual:
    """A column's usual numbers, or days since 1970. The fields mean what they do in a `Column`."""

    low: float
    high: float
    deviation: float
    smallest: float
    median_size: float

    @classmethod
    def among(cls, numbers: Floats) -> Self:
        """Describe the numbers that are not NaN. If there are none, no comparison with the result holds."""
        known = numbers[~np.isnan(numbers)]
        if not len(known):
            return cls(np.nan, np.nan, np.nan, np.nan, np.nan)
        sizes = known
        if known.any():
            sizes = np.abs(known[known != 0])
        deviation = np.abs(known - known.mean()).mean()
        return cls(known.min(), known.max(), deviation, sizes.min(), float(np.median(sizes)))

    def is_near(self, days: Floats) -> Mask:
        """Return which days lie within some years of the usual ones."""
        return (days > self.low - _NEAR_DAYS) & (days < self.high + _NEAR_DAYS)


def is_percentage(cells: pd.Series) -> Mask:
    """Return which cells show a percent sign."""
    if cells.dtype != object:
        return np.zeros(len(cells), dtype=bool)
    codes, distinct = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
    return np.array([unit_of(cell) == "%" for cell in distinct], dtype=bool)[codes]


def fractions_as_percentages(values: pd.Series, is_bare: Mask, usual: Usual, messages: Messages) -> pd.Series:
    """In a column of percentages, read a bare 0.12 as 12, if the bare numbers are all that small."""
    sizes = np.abs(values.to_numpy(np.float64))
    is_bare = is_bare & (sizes > 0)
    if not is_bare.any():
        return values
    # A tenth is halfway, as a ratio, between the usual size and a hundredth of it.
    median = np.median(sizes[is_bare])
    are_small = median < usual.median_size / 10
    would_be_in_range = 100 * sizes[is_bare].max() <= 2 * max(-usual.low, usual.high)
    if not (are_small and would_be_in_range):
        return values
    if median >= usual.smallest and len(np.unique(sizes[is_bare])) < _MANY_VALUES:  # A few may be low.
        problem = "a small number with no percent sign, which is read as 0.5% for 0.5; write the sign"
        messages.count_in(values, is_bare, problem)
        return values
    problem = "a small number with no percent sign, which is read as 50% for 0.5; if not, write the sign"
    messages.count_in(values, is_bare, problem)
    return values.astype(np.float64).mask(is_bare, (100 * values.astype(np.float64)).round(12))


def percentages_as_fractions(cells: pd.Series, notation: Notation, usual: Usual) -> Floats:
    """In a column of plain numbers, return 0.12 for 12% if it holds such fractions, or else NaN."""

    def stored(cell: Any) -> Any:
        return cell.stored if isinstance(cell, Percentage) else np.nan

    in_workbook = np.array(list(map(stored, cells)), dtype=np.float64)
    shown = notation.numbers(cells, "%").to_numpy()
    fractions = np.where(np.isnan(in_workbook), (shown / 100).round(14), in_workbook)
    # Shares vary by less than 50 points. Rates of growth may vary by more, but then some are small.
    if (usual.smallest < 1 and usual.deviation < 0.5) or (usual.smallest < 0.1 and usual.deviation < 2):
        return np.where(is_percentage(cells), fractions, np.nan)
    # Among larger numbers 12% may mean 12. But a stored number that is as large as they are is one of them.
    is_large = np.abs(in_workbook) >= max(1, usual.smallest / 2)
    return np.where(is_large | (in_workbook == shown), in_workbook, np.nan)


def serials_as_dates(cells: pd.Series, notation: Notation, usual: Usual) -> np.ndarray[Any, Any]:
    """In a column of dates, return the date of each serial number that is near the usual ones, or NaT."""
    serials = notation.numbers(cells).to_numpy()
    days = serials - SERIAL_OF_1970
    is_date = usual.is_near(days) & (serials > _LOWEST_SERIAL) & (serials < _LIKELY_SERIALS[1])
    is_date |= np.floor(serials) == _LAST_SERIAL
    seconds = np.where(is_date, days * 86400, np.nan).round()
    return np.asarray(seconds.astype("datetime64[s]").astype("datetime64[us]"))


def dates_as_serials(cells: pd.Series, notation: Notation, usual: Usual) -> Floats:
    """In a column of serial numbers, return that of each date near the usual ones, or else NaN."""
    if not may_be_serials(usual.low, usual.high):
        return np.full(len(cells), np.nan)
    bounds = (usual.low - SERIAL_OF_1970, usual.high - SERIAL_OF_1970)
    orders = [True, False] if notation.day_first is None else [notation.day_first]
    readings = [as_days(parse_dates(cells, year_last_formats(cells, order), bounds)) for order in orders]
    best, other = readings[0], readings[-1]  # The order that reads more of the dates wins.
    if np.isnan(other).sum() < np.isnan(best).sum():
        best = other
    elif np.isnan(other).sum() == np.isnan(best).sum():  # Nothing tells which number is the day.
        best = np.where(best == other, best, np.nan)
    serials = best + SERIAL_OF_1970
    return np.where(usual.is_near(serials) | (serials == _LAST_SERIAL), serials, np.nan)


def may_be_serials(low: float, high: float) -> bool:
    """Return whether numbers with these bounds could be a spreadsheet's dates."""
    first, last = _LIKELY_SERIALS
    return bool(first < low < last and (high < last or high == _LAST_SERIAL))
