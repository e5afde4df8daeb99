"""Reading a column of text as numbers or as categories, and refusing when it is not plain which."""

import math
import re
import shlex
from collections.abc import Sequence

import attrs
import pandas as pd

from weightkit.cli.tables.cells import tidy
from weightkit.cli.tables.table import fold, match, where
from weightkit.core import DataError

MAX_CATEGORIES = 1000

_MISSING = {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
# Digits in any grouping, perhaps with a currency, a comparison or a short unit; but not 1st or 2nd.
_MEANT_AS_NUMBER = re.compile(r"\W*\d[\d.,' ]*(?:[eE][-+]?\d+)?(?!st|nd|rd|th)[^\W\d]{0,3}\W*")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_MARKS = [(",", ""), (".", ","), (",", "."), (",", " "), (".", " "), (",", "'"), (".", "'"), (".", "")]


@attrs.frozen
class Spelling:
    """How numbers and missing values are written. Each field is the flag of the same name."""

    decimal: str = "."
    thousands: str = ""
    na: Sequence[str] = ()
    not_na: Sequence[str] = ()

    def __attrs_post_init__(self) -> None:
        if (self.decimal, self.thousands) not in _MARKS:
            raise DataError(
                "--decimal must be '.' or ',', and --thousands the other one, a space or an apostrophe; "
                f"got {self.decimal!r} and {self.thousands!r}."
            )

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Return each cell as a finite number, or NaN if it is not one."""
        point, group = re.escape(self.decimal), re.escape(self.thousands)
        whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)" if group else r"\d+"
        pattern = re.compile(rf"[-+−]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?")
        plain = str.maketrans({self.thousands or " ": "", self.decimal: ".", "−": "-"})
        values = {text: float(text.translate(plain)) for text in cells.unique() if pattern.fullmatch(text)}
        return cells.map({text: value for text, value in values.items() if math.isfinite(value)}).astype(
            float
        )

    def blank_missing(self, cells: pd.Series) -> pd.Series:
        """Return the cells with every mark of a missing value made empty."""
        marks = list(map(tidy, self.na))
        for column, _, mark in (use.rpartition("=") for use in self.na if "=" in use):
            if match(column, [str(cells.name)]):
                marks.append(tidy(mark))
        missing = cells.isin(_MISSING.difference(self.not_na).union(marks))
        if codes := self.numbers(pd.Series(marks, dtype=object)).dropna().tolist():
            missing |= self.numbers(cells).isin(codes)
        return cells.mask(missing, "")


def read_column(cells: pd.Series, spelling: Spelling) -> pd.Series:
    """Return floats if every filled cell is a number, and categories if few of them even resemble one."""
    numbers = spelling.numbers(cells)
    odd = numbers.isna() & (cells != "")
    if not odd.any():
        return numbers
    counts = cells[cells != ""].value_counts()
    resembles = [bool(_MEANT_AS_NUMBER.fullmatch(text)) for text in counts.index]
    if 2 * counts[resembles].sum() >= counts.sum() or 2 * sum(resembles) >= len(counts):
        raise DataError(_not_a_number(cells, odd))
    return read_categories(cells, spelling)


def read_categories(cells: pd.Series, spelling: Spelling) -> pd.Series:
    """Return the cells as names, in which 3.0 is 3. A missing one is the empty name."""
    distinct = cells.unique()
    if len(distinct) > MAX_CATEGORIES:
        raise DataError(
            f"Column {cells.name!r} has {len(distinct):,} different values, such as "
            f"{distinct[0]!r:.60}, and the "
            f"limit is {MAX_CATEGORIES:,} categories. Group them, or pass --drop {_quoted(cells.name)}."
        )
    if error := next(filter(_SPREADSHEET_ERROR.fullmatch, distinct), None):
        raise DataError(
            f"{where(cells, cells == error)} holds {error!r}, a spreadsheet's error. "
            f"Correct it, or pass --na {error!r} to read it as missing."
        )
    whole = re.compile(rf"^(-?\d+){re.escape(spelling.decimal)}0+$")
    return cells.map({text: whole.sub(r"\1", text) for text in distinct}).astype(object)


def known(column: pd.Series) -> pd.Series:
    """Return the values of a column of numbers or categories that are not missing."""
    return column[column != ""] if column.dtype == object else column.dropna()


def second_spelling(names: pd.Series) -> str | None:
    """Describe the first cell that seems to be another spelling of a commoner name."""
    commonest: dict[str, str] = {}
    for name in known(names).value_counts().index if names.dtype == object else ():
        usual = commonest.setdefault(fold(name), name)
        if usual != name:
            return f"{where(names, names == name)} holds {name!r}, where other rows hold {usual!r}."
    return None


def _not_a_number(cells: pd.Series, odd: pd.Series) -> str:
    text, (_, row) = cells[odd].iloc[0], cells[odd].index[0]
    others = f" (nor are {odd.sum() - 1} more of its cells)" if odd.sum() > 1 else ""
    readings = [
        f"--decimal {decimal!r}" + (f" --thousands {thousands!r}" if thousands else "")
        for decimal, thousands in _MARKS
        if any(mark in "".join(cells[odd]) for mark in thousands or decimal)
        and Spelling(decimal, thousands).numbers(cells[cells != ""]).notna().all()
    ]
    cure = (
        f"If it is one, pass {' or '.join(readings)}."
        if readings
        else f"Correct it, or pass --na {_quoted(text)} if it means missing, or --drop-row {row} if the "
        "row is not data."
    )
    column = _quoted(cells.name)
    return (
        f"{where(cells, odd)} holds {text!r:.60}, which is not a number{others}. {cure} "
        f"If the column is not numeric, pass --categorical {column} or --drop {column}."
    )


def _quoted(text: object) -> str:
    return shlex.quote(str(text))
