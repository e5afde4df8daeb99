"""How a table writes its numbers, dates and missing values."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.columns import as_text
from weightkit.tables.files import FORMULA
from weightkit.tables.names import as_strings, match, tidy

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_ANY_ERROR = "#ERROR!"
_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")
_MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", " "), (".", " "), (",", "'"), (".", "'")]
_CURRENCY = r"[A-Z]{0,3}[$¢-¥฿₠-⃀＄￡￥元円]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|BRL|kr\.?|zł|Kč|Ft|Rs\.?|Rp"
_DURATION = re.compile(r"(-?\d{1,5} days?,? \+?)?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?", re.ASCII)
_AMOUNT = re.compile(
    rf"(?P<debit>\()?(?P<sign>[-+−]?) ?(?P<before>{_CURRENCY})? ?(?P<digits>[-+−]?[\d.,' ]*\d)"
    rf" ?(?(before)|(?P<after>{_CURRENCY}|[%％]))(?(debit)\))"
)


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

        def read(cell: Any) -> float:
            if not isinstance(cell, str):
                return cell if isinstance(cell, float | int) else np.nan
            if ":" in cell:
                return pd.Timedelta(cell).total_seconds() if _DURATION.fullmatch(cell) else np.nan
            text, found = split_unit(cell)
            if not found or found == "%":
                return plain(text) if not found or unit in (None, "%") else np.nan
            return money(text) if not unit or unit == found else np.nan

        return list(map(read, cells))

    def missing_codes(self, column: str) -> tuple[tuple[str, ...], tuple[float, ...]]:
        """Return what --na adds to a column's marks of a missing value: as text, and as numbers."""
        marks = list(map(tidy, self.na))
        for name, _, mark in (use.rpartition("=") for use in self.na if "=" in use):
            if match(name, [column]):
                marks.append(tidy(mark))
        if _ANY_ERROR in marks:
            marks += _ERRORS
        return tuple(marks), tuple(self.numbers(pd.Series(marks, dtype=object)).dropna().tolist())

    def blank_missing(self, cells: pd.Series) -> pd.Series:
        """Return the cells with every mark of a missing value made empty."""
        marks, numbers = self.missing_codes(str(cells.name))
        missing = cells.isin(set(MISSING).difference(self.not_na).union(marks))
        return cells.mask(missing | is_among(self.numbers(cells), numbers) if numbers else missing, "")

    def category(self, cell: Any) -> str:
        """Return a category's name, in which 3.0 is 3: programs add the zero to a column with gaps."""
        text = as_text(cell, self.decimal)
        whole, point, fraction = text.partition(self.decimal)
        return whole if point and set(fraction) == {"0"} and whole.removeprefix("-").isdecimal() else text


def _number_reader(decimal: str, thousands: str) -> Callable[[str], float]:
    point, group = re.escape(decimal), re.escape(thousands)
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+{indian})" if group else r"\d+"
    pattern = re.compile(rf"[-+−]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
    for_python = str.maketrans({thousands or " ": "", decimal: ".", "−": "-"})
    return lambda text: float(text.translate(for_python)) if pattern.fullmatch(text) else np.nan


def split_unit(text: str) -> tuple[str, str]:
    """Return the number in an amount such as ``-$5``, ``($5)`` or ``5%``, and its unit; or else the text."""
    if not (found := _AMOUNT.fullmatch(text)):
        return text, ""
    sign = "-" if found["debit"] else found["sign"]
    return sign + found["digits"], (found["before"] or found["after"]).replace("％", "%")


def is_among(numbers: pd.Series, codes: tuple[float, ...]) -> pd.Series:
    """Return which numbers are one of the codes, as stored in double or in single precision."""
    with np.errstate(over="ignore"):
        return numbers.isin([*codes, *np.array(codes, dtype=np.float32).tolist()])


def notations() -> list[Notation]:
    """Return each choice of --decimal and --thousands, the likeliest first."""
    return [Notation(*marks) for marks in _MARKS]


def flags_that_read(cells: pd.Series, unread: pd.Series) -> Iterator[str]:
    """Yield each choice of --decimal and --thousands under which all the filled cells are numbers."""
    for each in notations():
        has_mark = (each.thousands or each.decimal) in "".join(map(str, cells[unread]))
        if has_mark and each.numbers(cells[cells != ""]).notna().all():
            yield f"--decimal {each.decimal!r}" + (
                f" --thousands {each.thousands!r}" if each.thousands else ""
            )


def spreadsheet_problem(text: str) -> str:
    """Explain a cell that matches `SPREADSHEET_ERROR`."""
    if text == FORMULA:
        return (
            " holds a formula that has never been computed. Open the workbook in a spreadsheet program and "
            "save it, which stores the formulas' values."
        )
    return f" holds {text!r}, a spreadsheet's error. Correct it, or pass --na {text!r} to read it as missing."
