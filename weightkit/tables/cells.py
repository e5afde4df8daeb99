"""Reading a column of text as the type of value that its schema gives it."""

import re
import shlex
from collections import Counter
from typing import Literal

import attrs
import pandas as pd

from weightkit.tables.dates import parse_dates, year_last_formats
from weightkit.tables.messages import Messages
from weightkit.tables.names import fold, rewrite
from weightkit.tables.notation import (
    MISSING,
    SPREADSHEET_ERROR,
    Notation,
    flags_that_read,
    spreadsheet_problem,
)

_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


@attrs.frozen
class Column:
    """How one column's cells are read.

    Attributes
    ----------
    name : str
    type : {"number", "category", "date", "text"}
    missing, missing_numbers : tuple
        What means a missing value here besides the default marks: as text, and as numbers.
    categories : tuple of str
        The categories that were seen in fitting, but for those that identify a row.
    date_formats : tuple of str
        Such as ``"day/month/year"``. Dates that begin with the year or name the month need none.
    bounds : tuple of float
        The lowest and the highest number that were seen in fitting.
    """

    name: str
    type: Literal["number", "category", "date", "text"]
    missing: tuple[str, ...] = ()
    missing_numbers: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    date_formats: tuple[str, ...] = ()
    bounds: tuple[float, ...] = ()


def read_column(
    cells: pd.Series, column: Column, notation: Notation, messages: Messages, cure: str = ""
) -> pd.Series:
    """Return tidy cells, in which missing ones are empty, as floats, dates, categories or text.

    A cell that cannot be read is recorded as a fault, with any further `cure` that the caller can offer.
    """
    if column.type in ("number", "date"):
        is_number = column.type == "number"
        values = notation.numbers(cells) if is_number else parse_dates(cells, column.date_formats)
        unread = values.isna() & (cells != "")
        if unread.any():
            unread &= ~_refuse_errors(cells, unread, messages)
        if unread.any():
            wrong = cells[unread]
            problem = _not_a_number(cells, unread) if is_number else _not_a_date(wrong, column, notation)
            messages.fault_in(cells, unread, "unread", f" holds {wrong.iloc[0]!r:.60}, {problem}{cure}")
        return values
    _refuse_errors(cells, cells != "", messages)
    if column.type == "text":
        return cells.mask(cells == "")
    names = rewrite(cells, {text: notation.category(text) for text in cells.unique()})
    return names.mask(names == "").astype("category")


def with_missing_codes(column: Column, notation: Notation) -> Column:
    """Return the column with the marks of a missing value that --na adds."""
    marks, numbers = notation.missing_codes(column.name)
    return attrs.evolve(
        column,
        missing=tuple(dict.fromkeys(column.missing + marks)),
        missing_numbers=tuple(dict.fromkeys(column.missing_numbers + numbers)),
    )


def adapt(cells: pd.Series, column: Column, notation: Notation) -> tuple[pd.Series, Column]:
    """Prepare a later file's tidy cells, and the fitted column under that file's flags, for `read_column`."""
    column = with_missing_codes(column, notation)
    if column.type == "date" and notation.day_first is not None:
        column = attrs.evolve(column, date_formats=year_last_formats(cells.unique(), notation.day_first))
    return _respell(cells, column, notation), column


def _respell(cells: pd.Series, column: Column, notation: Notation) -> pd.Series:
    """Return the cells as they were spelt in fitting, with the missing ones empty.

    Spreadsheets change letter case (TRUE) and drop leading zeros. Either is undone where only one known
    category can be meant.
    """
    marks = {fold(mark) or mark for mark in (*MISSING, *column.missing)}
    if column.missing_numbers:
        cells = cells.mask(notation.numbers(cells).isin(column.missing_numbers), "")
    distinct = cells.unique()
    if column.type != "category":
        # Folding is slow, so it is spared the cells that are too long for a mark, or end as a number does.
        longest = max(map(len, marks))
        suspects = (text for text in distinct if len(text) <= longest + 1 and not text[-1:].isdigit())
        other_spellings = [text for text in suspects if (fold(text) or text) in marks]
        return cells.mask(cells.isin([*marks, *other_spellings]), "")
    known = set(column.categories).difference(column.missing)
    spellings = {text: notation.category(text) for text in distinct}
    if unknown := [text for text, name in spellings.items() if name not in known]:
        variants = [
            (variant, name) for name in known for variant in {fold(name), _LEADING_ZEROS.sub("", fold(name))}
        ]
        counts = Counter(variant for variant, _ in variants)
        meant = {variant: name for variant, name in variants if counts[variant] == 1}
        meant |= dict.fromkeys(marks, "")
        spellings |= {text: meant.get(fold(spellings[text]) or text, text) for text in unknown}
    return rewrite(cells, spellings)


def _refuse_errors(cells: pd.Series, among: pd.Series, messages: Messages) -> pd.Series:
    errors = list(filter(SPREADSHEET_ERROR.fullmatch, cells[among].unique()))
    for error in errors:
        messages.fault_in(cells, cells == error, error, spreadsheet_problem(error))
    return cells.isin(errors)


def _correction(wrong: pd.Series) -> str:
    return (
        f"Correct it, or pass --na {shlex.quote(wrong.iloc[0][:60])} if it means missing, or "
        f"--drop-row {wrong.index[0][1]} if the row is not data."
    )


def _not_a_number(cells: pd.Series, unread: pd.Series) -> str:
    flags = " or ".join(flags_that_read(cells, unread))
    cure = f"If it is one, pass {flags}." if flags else _correction(cells[unread])
    return f"which is not a number. {cure}"


def _not_a_date(wrong: pd.Series, column: Column, notation: Notation) -> str:
    problem = f"which is not a date of the form {' or '.join([*column.date_formats, 'year-month-day'])}."
    if year_last_formats(wrong[:1], day_first=True) and notation.day_first is None:
        problem += " If this file writes its dates another way, pass --day-first or --month-first."
    return f"{problem} {_correction(wrong)}"
