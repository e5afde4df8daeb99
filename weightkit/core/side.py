"""Side columns: values that travel with the rows, for rules alone."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weightkit.core.arrays import Indices, read_only
from weightkit.core.errors import DataError, choices


class MissingColumnError(DataError, KeyError):
    """Also a KeyError, on which a mapping's `get` and ``in`` rely."""

    __str__ = Exception.__str__  # A KeyError would put its message in quotes.


class Side(Mapping[str, NDArray[Any]]):
    """The side columns by name, each a read-only array with one value per row."""

    def __init__(self, columns: Mapping[str, NDArray[Any]] | None = None) -> None:
        self._columns = dict(columns or {})

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._columns:
            given = f" {choices(name, self)}" if self else ""
            raise MissingColumnError(
                f"There is no side column {name!r}. Pass side={{{name!r}: values}}, with one value per row, "
                f"or --side {name} to a command.{given}"
            )
        return read_only(self._columns[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<side columns {list(self)}>"

    def codes(self, name: str) -> Indices:
        """Return a column's values as 0, 1, ..., in order of first appearance. Blanks share one code."""
        if name not in self._codes:
            self._codes[name] = read_only(pd.factorize(self[name], use_na_sentinel=False)[0])
        return self._codes[name]

    @cached_property
    def _codes(self) -> dict[str, Indices]:
        return {}

    def take(self, rows: Indices) -> "Side":
        """Return the columns of the given rows."""
        return Side({name: values[rows] for name, values in self.items()})

    def to_frame(self) -> pd.DataFrame | None:
        """Return the columns as a frame, which scikit-learn cuts with the rows; None if there are none."""
        columns = {
            name: pd.Series(values, dtype=object if values.dtype == object else None)
            for name, values in self.items()
        }
        return pd.DataFrame(columns) if columns else None


def read_side(side: Any, n_rows: int) -> Side:
    """Return the checked columns of a mapping or a data frame. Rows count by position, never by index."""
    if side is None:
        return Side()
    if not isinstance(side, Mapping) and not hasattr(side, "columns"):
        raise DataError(
            f"side must be a mapping or a data frame of named columns; got {type(side).__name__}. "
            "Name each column, as in side={'age': values}."
        )
    names = list(side if isinstance(side, Mapping) else getattr(side, "column_names", side.columns))
    for name in names:
        if names.count(name) > 1:
            raise DataError(f"side has {names.count(name)} columns named {name!r}. Give each its own name.")
    columns = {name: _as_array(side[name]) for name in names}
    for name, values in columns.items():
        if values.shape not in ((n_rows,), (n_rows, 1)):
            may_be_uncut = isinstance(side, Mapping) and values.ndim == 1 and len(values) > n_rows
            cure = " In scikit-learn's searches and cross-validation, which cut a frame but not a dict, pass "
            raise DataError(
                f"The side column {name!r} has shape {values.shape} and X has {n_rows} rows. "
                f"Pass one value per row.{cure + 'side=pandas.DataFrame(side).' if may_be_uncut else ''}"
            )
    return Side({name: values.ravel() for name, values in columns.items()})


def _as_array(values: Any) -> NDArray[Any]:
    if not isinstance(values, list | tuple | np.ma.MaskedArray):
        return np.asarray(values)
    # NumPy alone would turn the numbers and gaps of a list that holds text into text.
    inferred = pd.Series(values)
    return np.asarray(inferred if inferred.dtype.kind != "O" else pd.Series(values, dtype=object))
