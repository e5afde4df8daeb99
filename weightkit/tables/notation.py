"""How a table writes its numbers, dates and missing values."""

import re
from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.files import FORMULA
from weightkit.tables.names import as_strings, match, tidy

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null")
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")

_ANY_ERROR = "#ERROR!"
_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")
_MARKS = [(",", ""), (".", ","), (",", "."), (",", " "), (".", " "), (",", "'"), (".", "'"), (".", "")]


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

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Return each cell as a finite number, or NaN if it is not one."""
        codes, distinct = pd.factorize(cells.to_numpy())
        values = np.array(self._parse(distinct.tolist()), dtype=np.float64)
        return pd.Series(np.where(np.isfinite(values), values, np.nan)[codes], cells.index, name=cells.name)

    def _parse(self, texts: list[str]) -> list[float]:
        point, group = re.escape(self.decimal), re.escape(self.thousands)
        if re.fullmatch(rf"[-+\deE{point}]*", "".join(texts)):
            with suppress(ValueError):  # The usual column is checked at once, and not cell by cell.
                return [float(text.replace(self.decimal, ".") or "nan") for text in texts]
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)" if group else r"\d+"
        pattern = re.compile(rf"[-+−]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
        for_python = str.maketrans({self.thousands or " ": "", self.decimal: ".", "−": "-"})
        return [float(text.translate(for_python)) if pattern.fullmatch(text) else np.nan for text in texts]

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
        return cells.mask(missing | self.numbers(cells).isin(numbers) if numbers else missing, "")

    def category(self, text: str) -> str:
        """Return a category's name, in which 3.0 is 3: programs add the zero to a column with gaps."""
        whole, point, fraction = text.partition(self.decimal)
        return whole if point and set(fraction) == {"0"} and whole.removeprefix("-").isdecimal() else text


def flags_that_read(cells: pd.Series, unread: pd.Series) -> Iterator[str]:
    """Yield each choice of --decimal and --thousands under which all the filled cells are numbers."""
    for decimal, thousands in _MARKS:
        if (thousands or decimal) in "".join(cells[unread]):
            numbers = Notation(decimal, thousands).numbers(cells[cells != ""])
            if numbers.notna().all():
                yield f"--decimal {decimal!r}" + (f" --thousands {thousands!r}" if thousands else "")


def spreadsheet_problem(text: str) -> str:
    """Explain a cell that matches `SPREADSHEET_ERROR`."""
    if text == FORMULA:
        return (
            " holds a formula that has never been computed. Open the workbook in a spreadsheet program and "
            "save it, which stores the formulas' values."
        )
    return f" holds {text!r}, a spreadsheet's error. Correct it, or pass --na {text!r} to read it as missing."
