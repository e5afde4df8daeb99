"""The training rows of trees: their categorical columns, their bins, and what stands in for a blank."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from weightkit.core import DataError, Features, Floats, Indices, Mask, SchemeError, take_rows
from weightkit.core.arrays import has_blanks
from weightkit.learners.tree_growing import Binned, load_lightgbm

_ROWS_FOR_EDGES = 20_000, 100_000  # A third of the source, within these limits, since sorting it is slow.
_ROWS_FOR_MEDIANS = 1000


def categorical_columns(chosen: Any, fitted: Any) -> Indices:
    """Return the positions that a mask, positions or names pick among the columns that `fitted` has seen."""
    picks = np.atleast_1d([] if chosen is None else chosen).tolist()
    n_columns = fitted.n_features_in_
    if picks and all(isinstance(pick, bool) for pick in picks):
        if len(picks) != n_columns:
            raise SchemeError(
                f"As a mask, categorical_features needs a value for each of the {n_columns} columns; "
                f"got {len(picks)}."
            )
        return np.flatnonzero(picks)
    positions: dict[Any, int] = {index: index % n_columns for index in range(-n_columns, n_columns)}
    positions |= {name: index for index, name in enumerate(getattr(fitted, "feature_names_in_", []))}
    if unknown := [pick for pick in picks if pick not in positions]:
        raise SchemeError(
            f"categorical_features holds {unknown[0]!r}, which is none of X's {n_columns} columns. "
            "Give positions, a mask, or the names of a frame's columns."
        )
    return np.unique([positions[pick] for pick in picks]).astype(np.intp)


class BinnedRows:
    """The rows of X as LightGBM bins them, with at least half of the bins where the target rows lie."""

    def __init__(
        self, X: Features, is_target: Mask, settings: Mapping[str, Any], categorical: Indices
    ) -> None:
        self._X = X
        self._is_target = is_target
        self._settings = settings
        self._categorical = categorical
        codes = sparse.csr_array(X[:, categorical]).data
        if len(wrong := codes[(codes % 1 > 0) | (codes < -1) | (codes >= 2**31 - 1)]):
            raise DataError(
                f"A column among categorical_features holds {wrong[0]:g}, which is no code. Number its "
                "categories from 0, with NaN or -1 for a blank, or give it the dtype 'category' in a frame."
            )

    def of(self, rows: Indices) -> Binned:
        """Return these rows, binned. Half of the rows or fewer get bin edges of their own."""
        if len(rows) == len(self._is_target):
            return self._all
        if 2 * len(rows) > len(self._is_target):
            subset = self._all.dataset.subset(rows.tolist()).construct()
            subset.used_indices = rows  # In place of the list, which takes five times the memory.
            return self._all._replace(dataset=subset, rows=rows)
        return self._binned(take_rows(self._X, rows), self._is_target[rows])

    @cached_property
    def _all(self) -> Binned:
        return self._binned(self._X, self._is_target)

    def _binned(self, X: Features, is_target: Mask) -> Binned:
        target, source = np.flatnonzero(is_target), np.flatnonzero(~is_target)
        shown, edges = X, None
        if 0 < len(target) < len(source):  # LightGBM cuts bins by counting rows, whatever their weights.
            source = _at_most(int(np.clip(len(source) // 3, *_ROWS_FOR_EDGES)), source)
            repeated = np.resize(_at_most(len(source), target), len(source))
            shown = X[np.r_[source, repeated]]
            edges = self._dataset(shown)
        typical = self._typical(X, _at_most(_ROWS_FOR_MEDIANS, target if len(target) else source))
        typical[has_blanks(shown)] = np.nan  # Only the bins of these columns have a place for blanks.
        return Binned(self._dataset(X, edges), X, None, typical)

    def _dataset(self, X: Features, edges: Any = None) -> Any:
        options = {"params": dict(self._settings), "categorical_feature": self._categorical.tolist()}
        return load_lightgbm().Dataset(X, np.zeros(X.shape[0]), reference=edges, **options).construct()

    def _typical(self, X: Features, rows: Indices) -> Floats:
        """Return each column's median in `rows`; NaN if it holds categories with no majority."""
        shown = X[rows]
        filled = np.flatnonzero(2 * (shown != 0).sum(axis=0) >= len(rows))  # The median of any other is 0.
        values = shown[:, filled].toarray() if sparse.issparse(X) else shown[:, filled]
        typical = np.zeros(X.shape[1])
        typical[filled] = np.sort(values, axis=0)[len(rows) // 2]
        for column in self._categorical:
            if 2 * (shown[:, column] != typical[column]).sum() > len(rows):
                typical[column] = np.nan
        return typical


def _at_most(n_rows: int, rows: Indices) -> Indices:
    """Draw from `rows` at random, since they often follow a pattern, but with a fixed seed."""
    return rows if len(rows) <= n_rows else np.random.default_rng(0).choice(rows, n_rows, replace=False)
