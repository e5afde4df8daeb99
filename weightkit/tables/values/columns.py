"""The columns of a frame or an array, and their cells: text, or the values that were stored."""

import datetime
import decimal
import math
import numbers
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_object_dtype

from weightkit.core import DataError
from weightkit.tables.values.names import tidy

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean"}
_REAL = (float, decimal.Decimal, numbers.Real)

FORMULA = "#FORMULA!"
"""Stands for a workbook's formula whose value was never computed."""


@attrs.frozen(repr=False)
class Percentage:
    """A workbook's cell that shows 12%, and as a rule stores 0.12."""

    shown: float
    stored: float

    def __repr__(self) -> str:
        return f"{as_text(self.shown)}%"


class CollectionError(DataError, TypeError):
    """A cell holds several values. scikit-learn expects a `TypeError` for that."""


def refuse_repeated_names(X: Any) -> None:
    """Refuse a pandas frame in which two columns have one name. Other frames cannot have that."""
    if isinstance(X, pd.DataFrame) and not X.columns.is_unique:
        name = X.columns[X.columns.duplicated()][0]
        raise DataError(f"X has two columns named {name!r}. Rename one, or drop it.")


def split_columns(X: Any) -> list[pd.Series]:
    """Return the columns of a pandas or polars frame, or of a two-dimensional array."""
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    if isinstance(X, np.ndarray):
        columns = [pd.Series(column, name=position) for position, column in enumerate(X.T)]
        # An array of strings is what NumPy makes of rows that mix numbers and words.
        if X.dtype.kind in "US":
            return [_numbers_if_all_are(column) for column in columns]
        return columns
    return list(map(_from_polars, X.iter_columns()))


def _numbers_if_all_are(column: pd.Series) -> pd.Series:
    try:
        return column.astype(float)
    except ValueError:
        return column


def _from_polars(column: Any) -> pd.Series:
    """Convert a column without pyarrow, which polars' own conversion needs."""
    if column.dtype.is_nested():  # It is refused when it is read, so a later frame may have one to spare.
        return pd.Series(column.to_list(), name=column.name, dtype=object)
    is_categorical = str(column.dtype).startswith(("Categorical", "Enum"))
    values = pd.Series(column.to_numpy(), name=column.name, dtype="category" if is_categorical else None)
    if zone := getattr(column.dtype, "time_zone", None):  # NumPy got the times in UTC.
        values = values.dt.tz_localize("UTC").dt.tz_convert(zone)
    return values


def stored_type(column: pd.Series) -> Literal["number", "date", "category"] | None:
    """Return the type that a column is stored as; None if its cells have to be read."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return "category"
    if dtype.kind == "M":
        return "date"
    if dtype.kind in "biufm":  # With booleans and durations.
        return "number"
    if is_object_dtype(dtype) and infer_dtype(column) in _NUMBERS and column.notna().any():
        return "number"
    return None


def stored_numbers(column: pd.Series) -> pd.Series:
    """Return a column whose `stored_type` is a number as NumPy's numbers, with NaN for gaps.

    A duration is in seconds.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return column
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return pd.Series(column.to_numpy(np.float64, na_value=np.nan), column.index, name=column.name, copy=False)


def distinct_cells(column: pd.Series) -> tuple[np.ndarray[Any, Any], list[Any]]:
    """Return each row's position among the distinct values (-1 if missing), and those values."""
    if isinstance(values := column.array, pd.Categorical):
        return values.codes, values.categories.tolist()
    try:
        codes, distinct = values.factorize()
    except (TypeError, NotImplementedError) as error:
        raise CollectionError(
            f"Column {column.name!r} holds a collection ({error}). Each argument must be a string, "
            "a number or a date: spread it over several columns."
        ) from error
    return codes, distinct.tolist()


def as_cells(column: pd.Series) -> pd.Series:
    """Apply `as_cell` to a column. A missing value becomes an empty cell."""
    codes, distinct = distinct_cells(column)
    cells = np.array([*map(as_cell, distinct), ""], dtype=object)
    return pd.Series(cells[codes], column.index, object, column.name)


def as_cell(value: Any) -> Any:
    """Return a finite number as a number, a stored date as a timestamp, and other values as tidy text."""
    if isinstance(value, str):
        if value.isascii() and value.isprintable() and " " not in value:  # The usual cell is tidy already.
            return value
        return tidy(value)
    if isinstance(value, np.timedelta64):  # NumPy counts it among the integers.
        value = pd.Timedelta(value)
    if isinstance(value, _REAL) and not isinstance(value, bool) and math.isfinite(value):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, pd.Period):
        value = value.to_timestamp()
    if isinstance(value, datetime.date | np.datetime64):
        return pd.Timestamp(value).as_unit("us")
    if isinstance(value, Percentage):
        return value
    return tidy(str(value))


def as_text(cell: Any, decimal: str = ".") -> str:
    """Return a stored value as a text file would have it."""
    if isinstance(cell, float):
        # One missing value turns a column of integers into floats, so 3.0 must be 3.
        if cell.is_integer():
            return str(int(cell))
        return str(cell).replace(".", decimal)
    if isinstance(cell, Percentage):
        return f"{as_text(cell.shown, decimal)}%"
    return str(cell)


def sentences(column: pd.Series) -> list[str]:
    """Return a column of text as strings, with an empty one where it is missing."""
    return [str(text) for text in column.astype(object).where(column.notna(), "").tolist()]
