"""Reading a column, of a file or of a frame, as the type of value that its schema gives it."""

import functools
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Mask
from weightkit.tables.values.columns import as_text, distinct_cells, stored_numbers, stored_type
from weightkit.tables.values.dates import (
    SEVERAL_ZONES,
    as_days,
    looks_like_date,
    parse_dates,
    year_last_formats,
    zones,
)
from weightkit.tables.values.messages import Messages, is_from_file
from weightkit.tables.values.notation import (
    SPREADSHEET_ERROR,
    Notation,
    flags_that_read,
    is_among,
    split_unit,
    spreadsheet_problem,
)
from weightkit.tables.values.spreadsheets import (
    Usual,
    dates_as_serials,
    fractions_as_percentages,
    is_percentage,
    percentages_as_fractions,
    serials_as_dates,
)

FLAGS = {"true": 1, "yes": 1, "1": 1, "t": 1, "y": 1, "false": 0, "no": 0, "0": 0, "f": 0, "n": 0}
_MOST_CACHED_NAMES = 1000


@attrs.frozen
class Column:
    """How one column's cells are read.

    Attributes
    ----------
    name : str
    type : {"number", "category", "date", "text", "empty"}
    missing, missing_numbers : tuple
        What means a missing value here besides the default marks: as text, and as numbers.
    categories : tuple of str
        The categories that were seen in fitting, but for those that identify a row.
    date_formats : tuple of str
        Such as ``"day/month/year"``. Dates that begin with the year or name the month need none.
    bounds : tuple of float
        The lowest and the highest value that were seen in fitting. Dates are in days since 1970.
    deviation, smallest : float
        The fitted numbers' mean absolute deviation, and their smallest size other than 0.
    median_size : float
        The median size of the fitted percentages other than 0. It is 0 if that was not recorded.
    rare_share : float
        The share of the fitted rows whose category was rare, or whose text had none of the `words`.
    words : tuple of str
        The commonest words of the text.
    has_missing : bool
        Whether a value was missing in fitting.
    unit : str
        The currency or the percent sign that the numbers were written with.
    marks : tuple of str
        In a frame, the decimal mark and the mark between thousands. A file's are in its `Schema`.
    zone : str or None
        The time zone of the fitted times: empty if they had none, and None if that was not recorded.
    is_unspaced : bool
        Whether the text is in a script that has no spaces between its words.
    is_lenient : bool
        Whether a cell that cannot be read is missing, with a warning, and no error.
    """

    name: str
    type: Literal["number", "category", "date", "text", "empty"]
    missing: tuple[str, ...] = ()
    missing_numbers: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()
    date_formats: tuple[str, ...] = ()
    bounds: tuple[float, ...] = ()
    deviation: float = 0.0
    smallest: float = 0.0
    rare_share: float = 0.0
    words: tuple[str, ...] = ()
    has_missing: bool = True
    unit: str = ""
    marks: tuple[str, str] | None = None
    zone: str | None = None
    is_unspaced: bool = False
    is_lenient: bool = False
    median_size: float = 0.0

    @property
    def tokenizer(self) -> dict[str, Any]:
        """The arguments with which scikit-learn's vectorizers split this column's text."""
        if self.is_unspaced:
            return {"analyzer": "char", "ngram_range": (1, 2)}
        return {}


def read_column(
    cells: pd.Series, column: Column, notation: Notation, messages: Messages, cure: str = ""
) -> pd.Series:
    """Return numbers, dates, categories or text, from cells in which missing ones are empty.

    Numbers and dates may also come as a column of that type. A cell that cannot be read is recorded as a
    fault, with any further `cure` that the caller can offer.
    """
    if column.type == "date":
        values = _in_fitted_zone(_read_dates(cells, column, notation), cells, column, messages)
    elif column.type == "number":
        values = _read_numbers(cells, column, notation, messages)
    else:
        return _read_strings(cells, column, notation, messages)
    unread = _unread(cells, values)
    if unread.any() and stored_type(cells) != column.type:
        _report_unread(cells, pd.Series(unread, cells.index), column, notation, messages, cure)
    return values


def _read_strings(cells: pd.Series, column: Column, notation: Notation, messages: Messages) -> pd.Series:
    """Return text or categories, either of which any cell can be."""
    codes, distinct = distinct_cells(cells)
    refuse_errors(cells, distinct, messages)
    if column.type == "text":
        texts = np.array([as_text(cell, notation.decimal) or np.nan for cell in distinct], dtype=object)
        return pd.Series(texts[codes], cells.index, object, cells.name)
    return as_categories(cells, codes, [notation.category(cell) or None for cell in distinct])


def _read_dates(cells: pd.Series, column: Column, notation: Notation) -> pd.Series:
    dates = parse_dates(cells, column.date_formats, column.bounds)
    if (unread := _unread(cells, dates)).any():
        dates[unread] = serials_as_dates(cells[unread], notation, _usual(column, as_days(dates)))
    return dates


def _read_numbers(cells: pd.Series, column: Column, notation: Notation, messages: Messages) -> pd.Series:
    if stored_type(cells) == "number":
        values = stored_numbers(cells)
        if column.missing_numbers:
            values = values.mask(is_among(values, column.missing_numbers))
    else:
        values = notation.numbers(cells, column.unit)
        if not column.unit and (unread := _unread(cells, values)).any():
            usual = _usual(column, values.to_numpy())
            fractions = percentages_as_fractions(cells[unread], notation, usual)
            serials = dates_as_serials(cells[unread], notation, usual)
            values[unread] = np.fmax(fractions, serials)  # Whichever is not NaN.
    if column.unit == "%":
        has_sign = is_percentage(cells)
        usual = _usual(column, values.to_numpy(np.float64)[has_sign])
        values = fractions_as_percentages(values, ~has_sign, usual, messages)
    return values


def _unread(cells: pd.Series, values: pd.Series) -> Mask:
    """Return which cells hold something, and got no value."""
    if cells.dtype != object:
        return np.zeros(len(cells), dtype=bool)
    return np.asarray(pd.isna(values.to_numpy()) & (cells.to_numpy() != ""))


def _usual(column: Column, read_so_far: Floats) -> Usual:
    if not column.bounds:  # It is being fitted.
        return Usual.among(read_so_far)
    low, high = column.bounds
    return Usual(low, high, column.deviation, column.smallest, column.median_size)


def as_categories(cells: pd.Series, codes: Any, names: Sequence[str | None]) -> pd.Series:
    """Return the categories that `codes` picks from `names`, where a name may repeat, and None is missing."""
    if len(names) <= _MOST_CACHED_NAMES:
        dtype, positions = _cached_merged(tuple(names))
    else:
        dtype, positions = _merged(tuple(names))
    values = pd.Categorical.from_codes(positions.take(codes), dtype=dtype, validate=False)
    return pd.Series(values, cells.index, name=cells.name, copy=False)


def _merged(names: tuple[str | None, ...]) -> tuple[pd.CategoricalDtype, Any]:
    """Return the dtype of the distinct names, and the code of each name and then of a missing value."""
    merged = pd.Categorical(np.array([*names, None], dtype=object))
    return merged.dtype, merged.codes


_cached_merged = functools.lru_cache(maxsize=64)(_merged)  # Or it is most of a small prediction.


def are_flags(names: Iterable[str | None]) -> bool:
    """Return whether every name that is not missing spells yes or no: True, 1, YES, or both Y and N."""
    words = {name.lower() for name in names if name is not None}
    if not words <= FLAGS.keys():
        return False
    # A letter without its opposite may stand for anything, as F does for female.
    letters = words & {"t", "f", "y", "n"}
    return letters in (set(), {"t", "f"}, {"y", "n"})


def merge_flags(names: list[Any]) -> list[Any]:
    """Return the names with one spelling of yes and one of no, if that is all they are."""
    if not are_flags(names):
        return names
    spelling = {FLAGS[name.lower()]: name for name in sorted(filter(None, names))}
    return [name and spelling[FLAGS[name.lower()]] for name in names]


def with_missing_codes(column: Column, notation: Notation) -> Column:
    """Return the column with the marks of a missing value that --na adds."""
    marks, numbers = notation.missing_codes(column.name)
    return attrs.evolve(
        column,
        missing=tuple(dict.fromkeys(column.missing + marks)),
        missing_numbers=tuple(dict.fromkeys(column.missing_numbers + numbers)),
    )


def _in_fitted_zone(dates: pd.Series, cells: pd.Series, column: Column, messages: Messages) -> pd.Series:
    """Take the times that name no zone to be in the fitted one, or else say that they are not."""
    if column.zone in (None, "UTC"):
        return dates
    named, is_known = zones(cells), dates.notna().to_numpy()
    if column.zone == "":
        problem = "a time zone, which it had not in fitting, and is turned into UTC; remove the zone"
        messages.count_in(cells, is_known & (named != "") & (named != "UTC"), problem)
    elif column.zone == SEVERAL_ZONES:
        problem = (
            "a time with no zone, where the fitted times had several, and is taken for UTC; add its zone"
        )
        messages.count_in(cells, is_known & (named == ""), problem)
    elif (is_bare := is_known & (named == "")).any():
        # The years 1 and 9999 stand for "none", and a zone could move them out of the calendar.
        is_bare &= dates.dt.year.between(2, 9998).to_numpy()
        summer = np.zeros(len(dates), dtype=bool)  # An hour that occurs twice is taken in winter time.
        local = dates.where(is_bare).dt.tz_localize(
            column.zone, ambiguous=summer, nonexistent="shift_forward"
        )
        return dates.mask(is_bare, local.dt.tz_convert(None))
    return dates


def _report_unread(
    cells: pd.Series, unread: pd.Series, column: Column, notation: Notation, messages: Messages, cure: str
) -> None:
    if column.is_lenient:
        problem = f"a value that is not a {column.type}, which counts as missing; correct it, or make it NaN"
        messages.count_in(cells, unread.to_numpy(), problem)
    elif not is_from_file(cells):
        form = "Write dates as 2024-03-13" if column.type == "date" else "Correct the value"
        problem = (
            f" held {column.type}s when the model was fitted, and now holds {cells[unread].iloc[0]!r:.60}."
        )
        messages.fault_in(cells, unread, "unread", f"{problem} {form}, or make it NaN.")
    else:
        errors = refuse_errors(cells, cells[unread].unique(), messages)  # They have a message of their own.
        unread = unread & ~cells.isin(errors)
        if not unread.any():
            return
        if column.type == "number":
            problem = _not_a_number(cells, unread, column)
        else:
            problem = _not_a_date(cells[unread], column, notation)
        messages.fault_in(cells, unread, "unread", f" holds {cells[unread].iloc[0]!r:.60}, {problem}{cure}")


def refuse_errors(cells: pd.Series, distinct: Iterable[Any], messages: Messages) -> list[str]:
    """Record a fault for each spreadsheet's error among a file's `distinct` cells, and return the errors."""
    if not is_from_file(cells):
        return []
    texts = (cell for cell in distinct if isinstance(cell, str))
    errors = [text for text in texts if "#" in text and SPREADSHEET_ERROR.fullmatch(text.strip())]
    for error in errors:
        messages.fault_in(cells, cells == error, error, spreadsheet_problem(error.strip()))
    return errors


def _correction(wrong: pd.Series) -> str:
    return (
        f"Correct it, or pass --na {shlex.quote(as_text(wrong.iloc[0])[:60])} if it means missing, or "
        f"--drop-row {wrong.index[0][1]} if the row is not data."
    )


def _not_a_number(cells: pd.Series, unread: pd.Series, column: Column) -> str:
    unit = split_unit(str(cells[unread].iloc[0]))[1]
    if unit not in ("", column.unit) and (column.unit or unit == "%"):
        return f"where the column's numbers have {column.unit or 'no unit'}. Write them all in one unit."
    if looks_like_date(cells[unread].iloc[0]):
        return (
            "a date, where the column has numbers. If those are a spreadsheet's serial numbers, write the "
            "date as 2024-03-13, or pass --day-first or --month-first."
        )
    if flags := " or ".join(flags_that_read(cells, unread)):
        return f"which is not a number. If it is one, pass {flags}."
    return f"which is not a number. {_correction(cells[unread])}"


def _not_a_date(wrong: pd.Series, column: Column, notation: Notation) -> str:
    problem = f"which is not a date of the form {' or '.join([*column.date_formats, 'year-month-day'])}."
    if year_last_formats(wrong[:1], day_first=True) and notation.day_first is None:
        problem += " If this file writes its dates another way, pass --day-first or --month-first."
    return f"{problem} {_correction(wrong)}"
