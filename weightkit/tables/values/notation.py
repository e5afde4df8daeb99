"""How a table writes its numbers, dates and missing values."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.values.columns import FORMULA, Percentage, as_text
from weightkit.tables.values.dates import with_stored_dates
from weightkit.tables.values.names import as_strings, match, tidy

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_ANY_ERROR = "#ERROR!"
_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")
_MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", " "), (",", "'"), (".", "'")]
_CURRENCY = (
    r"[A-Z]{0,3}[$¢-¥฿₠-⃀＄￡￥元円원]|kr\.?|zł|Kč|Ft|lei|TL|руб\.?|грн|Rs\.?|Rp|(?:RM|S/)(?= ?\d+[.,]\d)|"
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|MXN|MYR|NGN|NOK|"
    "NZD|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_DURATION = re.compile(r"(-?\d{1,5} days?,? \+?)?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?", re.ASCII)
_AMOUNT = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY})? ?(?P<digits>[-+]?[\d.,' ]*\d)"
    rf" ?(?(before)|(?P<after>{_CURRENCY}|%))"
)
# Accounts write a debit as (5), $(5) or 5.00-. Without the decimals, 2- may be a grade.
_DEBIT = re.compile(r"([^\d(]*)\((.+)\)(\D*)|(.*\d[.,]\d+)-")
_PLAIN_SIGNS = str.maketrans("−–－％’．，０１２３４５６７８９", "---%'.,0123456789")


@attrs.frozen
class Notation:
    """How values are written. Each field is the flag of the same name."""

    decimal: str = "."
    thousands: str = ""
    na: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    not_na: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    day_first: bool | None = None

    def __attrs_post_init__(self) -> None:
        if (self.decimal, self.thousands) not in _MARKS:
            raise DataError(
                "--decimal must be '.' or ',', and --thousands the other one, a space or an apostrophe; "
                f"got {self.decimal!r} and {self.thousands!r}."
            )

    @property
    def na_columns(self) -> list[str]:
        """The columns that --na names, as in ``age=0``."""
        return [name for use in self.na if (name := use.rpartition("=")[0])]

    def numbers(self, cells: pd.Series, unit: str | None = None) -> pd.Series:
        """Return each cell as a finite number, or NaN if it is not one.

        An amount of money or a percentage is the number that it shows. If the column's `unit` is given, one
        in another unit is no number; but a column of plain numbers takes money. A duration is in seconds.
        """
        codes, distinct = pd.factorize(cells.to_numpy())
        values = np.array(self._parse(distinct.tolist(), unit), dtype=np.float64)
        return pd.Series(np.where(np.isfinite(values), values, np.nan)[codes], cells.index, name=cells.name)

    def _parse(self, cells: list[Any], unit: str | None) -> list[float]:
        with suppress(TypeError, ValueError):  # The usual column is checked at once, and not cell by cell.
            if re.fullmatch(rf"[-+\deE{self.decimal}]*", "".join(cells)):
                return [float(text.replace(self.decimal, ".") or "nan") for text in cells]
        plain = _number_reader(self.decimal, self.thousands)
        # Money has no third decimal, so the other mark can only group thousands.
        money = _number_reader(self.decimal, self.thousands or ",.".replace(self.decimal, ""))
        takes_percentages = unit in (None, "%")

        def read(cell: Any) -> float:
            if isinstance(cell, Percentage):
                return cell.shown if takes_percentages else np.nan
            if not isinstance(cell, str):
                return cell if isinstance(cell, float | int) else np.nan
            if ":" in cell:
                return _seconds(cell, unit)
            text, cell_unit = split_unit(cell)
            if not cell_unit:
                return plain(text)
            if cell_unit == "%":
                return plain(text) if takes_percentages else np.nan
            if unit and unit != cell_unit:
                return np.nan
            return money(text)

        return list(map(read, cells))

    def missing_codes(self, column: str) -> tuple[tuple[str, ...], tuple[float, ...]]:
        """Return what --na adds to a column's marks of a missing value: as text, and as numbers."""
        marks = list(map(tidy, self.na))
        for name, _, mark in (use.rpartition("=") for use in self.na if "=" in use):
            if match(name, [column]):
                marks.append(tidy(mark))
        if not marks:
            return (), ()
        if _ANY_ERROR in marks:
            marks += _ERRORS
        # A stored number has no decimal mark of its own, so -99.9 names it under any --decimal.
        cells = pd.Series(marks, dtype=object)
        return tuple(marks), tuple(self.numbers(cells).fillna(Notation().numbers(cells)).dropna().tolist())

    def blank_missing(self, cells: pd.Series) -> pd.Series:
        """Return the cells with every mark of a missing value made empty."""
        marks, numbers = self.missing_codes(str(cells.name))
        missing = cells.isin(set(MISSING).difference(self.not_na).union(with_stored_dates(marks)))
        if numbers:
            missing |= is_among(self.numbers(cells), numbers)
        return pd.Series(np.where(missing.to_numpy(), "", cells.to_numpy()), cells.index, object, cells.name)

    def category(self, cell: Any) -> str:
        """Return a category's name, in which 3.0 is 3: programs add the zero to a column with gaps."""
        text = as_text(cell, self.decimal)
        whole, point, fraction = text.partition(self.decimal)
        if point and set(fraction) == {"0"} and whole.removeprefix("-").isdecimal():
            return whole
        return text


def _seconds(text: str, unit: str | None) -> float:
    """Return a duration such as 1:30:00 in seconds, or else NaN."""
    # Only a column that is known to hold numbers takes 5:01 for a time, and not for a ratio.
    if unit == "" and text.count(":") == 1:
        text += ":00"
    if not _DURATION.fullmatch(text):
        return np.nan
    return pd.Timedelta(text).total_seconds()


@functools.cache
def _number_reader(decimal: str, thousands: str) -> Callable[[str], float]:
    """Return a function that reads a number with these marks, and gives NaN for any other text."""
    point, group = re.escape(decimal), re.escape(thousands)
    forms = [r"\d+"]
    if thousands:
        forms.append(rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+")
    if thousands == ",":
        forms.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # India's 12,34,567.
    whole = f"(?:{'|'.join(forms)})"
    pattern = re.compile(rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
    for_python = str.maketrans({thousands or " ": "", decimal: "."})

    def read(text: str) -> float:
        if not pattern.fullmatch(text):
            return np.nan
        return float(text.translate(for_python))

    return read


def split_unit(text: str) -> tuple[str, str]:
    """Return the number in the likes of ``-$5``, ``(5)`` or ``5%``, and its unit if it has one."""
    if text.replace(".", "").isdecimal():  # The usual cell is spared the patterns.
        return text, ""
    text = text.translate(_PLAIN_SIGNS)
    if debit := _DEBIT.fullmatch(text):
        text = "-" + "".join(debit.groups(""))
    if found := _AMOUNT.fullmatch(text):
        return found["sign"] + found["digits"], found["before"] or found["after"]
    return text, ""


def unit_of(cell: Any) -> str:
    """Return the currency or the percent sign that a cell shows, if any."""
    if isinstance(cell, str):
        return split_unit(cell)[1]
    return "%" if isinstance(cell, Percentage) else ""


def is_among(numbers: pd.Series, codes: tuple[float, ...]) -> pd.Series:
    """Return which numbers are one of the codes, as stored in double or in single precision."""
    with np.errstate(over="ignore"):
        return numbers.isin([*codes, *np.array(codes, dtype=np.float32).tolist()])


NOTATIONS = [Notation(*marks) for marks in _MARKS]
"""Each choice of --decimal and --thousands, the likeliest first."""


def flags_that_read(cells: pd.Series, unread: pd.Series) -> Iterator[str]:
    """Yield each choice of --decimal and --thousands under which all the filled cells are numbers."""
    written = "".join(split_unit(str(cell))[0] for cell in cells[unread].unique())
    for each in NOTATIONS:
        if (each.thousands or each.decimal) in written and each.numbers(cells[cells != ""]).notna().all():
            flags = f"--decimal {each.decimal!r}"
            if each.thousands:
                flags += f" --thousands {each.thousands!r}"
            yield flags


def spreadsheet_problem(text: str) -> str:
    """Explain a cell that matches `SPREADSHEET_ERROR`."""
    if text == FORMULA:
        return (
            " holds a formula that has never been computed. Open the workbook in a spreadsheet program and "
            "save it, which stores the formulas' values."
        )
    return f" holds {text!r}, a spreadsheet's error. Correct it, or pass --na {text!r} to read it as missing."
