"""The columns of a frame or an array, and which type of value each holds."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats

ColumnType = Literal["number", "category", "date", "text", "empty"]

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "timedelta", "timedelta64"}
_DATES = {"datetime", "datetime64", "date", "period"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


def split_columns(X: Any) -> list[pd.Series]:
    """Return the columns of a pandas or polars frame, or of a two-dimensional array."""
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    if isinstance(X, np.ndarray):
        columns = [pd.Series(column, name=position) for position, column in enumerate(X.T)]
        # An array of strings is what NumPy makes of rows that mix numbers and words.
        return [_numbers_if_all_are(column) for column in columns] if X.dtype.kind in "US" else columns
    # Column by column, since polars' own conversion needs pyarrow.
    return [
        pd.Series(
            column.to_numpy(),
            name=column.name,
            dtype="category" if str(column.dtype).startswith(("Categorical", "Enum")) else None,
        )
        for column in X.iter_columns()
    ]


def _numbers_if_all_are(column: pd.Series) -> pd.Series:
    try:
        return column.astype(float)
    except ValueError:
        return column


def column_type(column: pd.Series) -> ColumnType:
    """Return what a column holds, by its dtype or else by its values."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if column.dtype.kind in "biufm":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    values = column.dropna()
    if values.empty:
        return "empty"
    inferred = pd.api.types.infer_dtype(values)
    if inferred in _NUMBERS:
        return "number"
    if inferred in _DATES:
        return "date"
    if inferred != "string":
        return "category"
    distinct = [text for text in values.unique().tolist() if text]
    if distinct and all(map(_ISO_DATE.fullmatch, distinct)):
        dates = pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")
        return "category" if dates.hasnans else "date"
    return "text" if is_free_text(distinct, len(values)) else "category"


def is_free_text(distinct: list[str], n_rows: int) -> bool:
    """Return whether strings are sentences: they have several words, and seldom repeat."""
    if len(distinct) < max(20, min(n_rows / 5, 250)):
        return False
    return sum(len(text.split()) for text in distinct) >= 3 * len(distinct)


def as_numbers(column: pd.Series) -> Floats:
    """Return floats, with NaN where a value is missing. A duration is in seconds."""
    if column.dtype.kind == "m" or (
        column.dtype == object and pd.api.types.infer_dtype(column).startswith("timedelta")
    ):
        column = pd.to_timedelta(column).dt.total_seconds()
    if column.dtype.kind not in "biuf":
        column = column.astype(object).where(column.notna(), np.nan)
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"Column {column.name!r} held numbers when the model was fitted, and now does not ({error}). "
            "Correct the value, or make it NaN."
        ) from error


def as_dates(column: pd.Series) -> pd.DatetimeIndex:
    """Return times in UTC, which a time with no zone is taken to be in."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    dates = pd.DatetimeIndex(pd.to_datetime(column, format="ISO8601", utc=True, errors="coerce"))
    lost = column[dates.isna() & column.notna().to_numpy()]
    for value in lost.tolist():
        if value != "":
            raise DataError(
                f"Column {column.name!r} held dates when the model was fitted, and now holds {value!r:.60}. "
                "Write dates as 2024-03-13, or convert them with pandas.to_datetime."
            )
    return dates


def as_categories(column: pd.Series) -> tuple[np.ndarray[Any, Any], list[str]]:
    """Return each row's position among the distinct values (-1 if missing), and those values' names."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError as error:
        raise TypeError(
            f"Column {column.name!r} holds a collection ({error}). Each argument must be a string, "
            "a number or a date: spread it over several columns."
        ) from error
    return codes, _category_names(distinct.tolist())


def _category_names(values: Iterable[object]) -> list[str]:
    # One missing value turns a column of integers into floats, so 3.0 must be the category 3.
    return [str(int(v)) if isinstance(v, float) and v.is_integer() else str(v) for v in values]
