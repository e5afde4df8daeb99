"""Matching what the user gives for each row with the rows of X."""

from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import DataError


def by_row(name: str, values: Any, index: pd.Index, *, may_be_partial: bool = False) -> pd.Series:
    """Return one Python object for each row of `index`, numbered from 0. Blank text is missing.

    A series is matched as `in_order` does it, and anything else by position.
    """
    values = in_order(name, values, index, may_be_partial=may_be_partial)
    # By way of objects, since NumPy would make floats of the integers beside a gap.
    if isinstance(values, pd.Series):
        values = values.astype(object).to_numpy()
    elif hasattr(values, "tolist"):
        values = values.tolist()
    elif hasattr(values, "to_list"):
        values = values.to_list()
    array = np.array(values, dtype=object)
    if array.shape not in ((len(index),), (len(index), 1)):
        cure = "Pass one value per row"
        if isinstance(values, str):
            cure += f", such as X[{values!r:.40}]"
        elif may_be_partial and not index.is_unique:
            cure += ". The index of X repeats, so it names no row: audit X.reset_index(drop=True)"
        elif may_be_partial:
            cure += f", and a missing value where a row was not checked, as {name}.reindex(X.index) does"
        raise DataError(f"{name} has shape {array.shape} and X has {len(index)} rows. {cure}.")
    cells = array.ravel()
    for row, cell in enumerate(cells):
        # A tuple may name a group, but is no label.
        if isinstance(cell, list | set | dict | np.ndarray) or (isinstance(cell, tuple) and name == "y"):
            raise DataError(f"{name} holds several values in row {row}: {cell!r:.60}. Give each row one.")
    is_blank = np.array([isinstance(cell, str) and not cell.strip() for cell in cells], dtype=bool)
    return pd.Series(np.where(is_blank | pd.isna(cells), np.nan, cells), dtype=object, name=name)


def in_order(name: str, values: Any, index: pd.Index, *, may_be_partial: bool = False) -> Any:
    """Return a series or a frame in the order of `index`, and anything else as it is.

    An index of 0, 1, 2, ... may name the rows, or be only what pandas gives to bare values. Where the two
    readings differ, neither is taken. With `may_be_partial`, a series may hold only some of the rows.
    """
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(index):
        return values
    own = values.index
    is_known, is_covered = own.isin(index), index.isin(own)
    names_rows = own.is_unique and index.is_unique and is_known.all() and not _is_default(own)
    if len(own) < len(index) and may_be_partial and names_rows:
        return values.astype(object).reindex(index)
    if len(own) != len(index) or not is_known.any():
        return values
    has_same_rows = is_known.all() and is_covered.all()
    has_default = _is_default(own) or _is_default(index)
    if has_default and not has_same_rows:
        return values
    if has_same_rows and own.is_unique and not has_default:
        return values.reindex(index)
    raise DataError(
        f"{name} and X have different indexes, so it is unclear which rows belong together. To match them "
        f"by the index, pass {name}.loc[X.index]; by position, {name}.to_numpy()."
    )


def _is_default(index: pd.Index) -> bool:
    return bool(index.equals(pd.RangeIndex(len(index))))
