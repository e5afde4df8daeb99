"""The training rows of trees: their bins, and what stands in for a blank."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from weightkit.core import Features, Floats, Indices, Mask
from weightkit.core.arrays import has_blanks, take_rows
from weightkit.core.seeds import at_most
from weightkit.learners.tree_categories import column_of, large_codes, renumbered
from weightkit.learners.tree_growing import Binned, load_lightgbm

_ROWS_FOR_EDGES = 20_000, 100_000  # A third of the source, within these limits, since sorting it is slow.
_MOST_ROWS_FOR_EDGES = 200_000
_ROWS_FOR_MEDIANS = 1000


class BinnedRows:
    """The rows of X as LightGBM bins them, with at least half of the bins where the target rows lie."""

    def __init__(
        self, X: Features, is_target: Mask, settings: Mapping[str, Any], categorical: Indices
    ) -> None:
        self._codes = large_codes(X, categorical)
        self._X = renumbered(X, self._codes)
        self._is_target = is_target
        self._settings = settings
        self._categorical = categorical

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
        blank_columns = np.flatnonzero(has_blanks(X))
        shown = self._shown_to_bins(X, target, source, blank_columns)
        typical = self._typical(X, at_most(_ROWS_FOR_MEDIANS, target if len(target) else source))
        typical[blank_columns] = np.nan  # Only the bins of these columns have a place for blanks.
        settings = dict(self._settings)
        if len(self._categorical):
            # LightGBM drops the rarest categories unless it has a bin for each, and sees a blank as well.
            n_bins = np.full(X.shape[1], settings["max_bin"])
            for column in self._categorical:
                n_bins[column] = max(n_bins[column], len(np.unique(column_of(shown, column))) + 1)
            settings["max_bin_by_feature"] = n_bins.tolist()
            shown = _with_blank_row(shown, np.flatnonzero(n_bins > settings["max_bin"]))
        settings["bin_construct_sample_cnt"] = shown.shape[0]
        edges = None
        if shown is not X:
            _sort_spread_columns(shown)
            edges = self._dataset(shown, settings)
        return Binned(self._dataset(X, settings, edges), X, None, typical, self._categorical, self._codes)

    def _shown_to_bins(
        self, X: Features, target: Indices, source: Indices, blank_columns: Indices
    ) -> Features:
        """Return the rows from which LightGBM is to cut its bins. It counts rows, whatever their weights."""
        if 0 < len(target) < len(source):
            source = at_most(int(np.clip(len(source) // 3, *_ROWS_FOR_EDGES)), source)
            rows = np.r_[source, np.resize(at_most(len(source), target), len(source))]
            shown = self._with_rare_values(X, rows, blank_columns)
        elif X.shape[0] > _MOST_ROWS_FOR_EDGES:
            rows = at_most(_MOST_ROWS_FOR_EDGES, np.arange(X.shape[0]))
            shown = self._with_rare_values(X, rows, blank_columns)
        else:
            shown = X
        return _with_constants_at_zero(shown)

    def _with_rare_values(self, X: Features, rows: Indices, blank_columns: Indices) -> Features:
        """Return the drawn `rows`, and one more for each category and each column's blank that they miss."""
        shown = X[rows]
        missed = [
            np.isnan(column_of(X, column)).argmax()
            for column in blank_columns[~has_blanks(shown[:, blank_columns])].tolist()
        ]
        for column in self._categorical:
            codes, first_rows = np.unique(column_of(X, column), return_index=True)
            missed.extend(first_rows[(codes >= 0) & ~np.isin(codes, column_of(shown, column))])
        if missed:
            return X[np.r_[rows, missed]]
        return shown

    def _dataset(self, X: Features, settings: Mapping[str, Any], edges: Any = None) -> Any:
        options = {"params": dict(settings), "categorical_feature": self._categorical.tolist()}
        return load_lightgbm().Dataset(X, np.zeros(X.shape[0]), reference=edges, **options).construct()

    def _typical(self, X: Features, rows: Indices) -> Floats:
        """Return each column's median in `rows`; NaN if it holds categories with no majority."""
        shown = X[rows]
        filled = np.flatnonzero(2 * (shown != 0).sum(axis=0) >= len(rows))  # The median of any other is 0.
        values = shown[:, filled].toarray() if sparse.issparse(X) else shown[:, filled]
        typical = np.zeros(X.shape[1])
        typical[filled] = np.sort(values, axis=0)[len(rows) // 2]
        for column in self._categorical:
            if 2 * (column_of(shown, column) != typical[column]).sum() > len(rows):
                typical[column] = np.nan
        return typical


def _with_blank_row(X: Features, columns: Indices) -> Features:
    """Return X with one more row, which is its first but for a blank in these columns."""
    if not len(columns):
        return X
    row = sparse.csr_matrix(X[:1]).toarray()
    row[0, columns] = np.nan
    if sparse.issparse(X):
        return sparse.vstack([X, sparse.csr_matrix(row)], format="csr")
    return np.vstack([X, row])


def _sort_spread_columns(shown: Features) -> None:
    """Sort columns in place. Their bins stay the same, and LightGBM cuts them in well under half the time.

    It orders its random draws by the rows in which columns are 0 or have their usual value, so those stay.
    """
    if sparse.issparse(shown):
        return
    half = len(shown) // 2
    for column in shown.T:
        ascending = np.sort(column)
        if ascending.all() and (ascending[: len(shown) - half] < ascending[half:]).all():
            column[:] = ascending


def _with_constants_at_zero(X: Features) -> Features:
    """Return X with 0 in each constant column. LightGBM would count any other in its draws of columns."""
    lowest, highest = X.min(axis=0), X.max(axis=0)
    if sparse.issparse(X):
        lowest, highest = lowest.toarray().ravel(), highest.toarray().ravel()
    is_constant = (lowest == highest) & (highest != 0)
    if not is_constant.any():
        return X
    if sparse.issparse(X):
        return X.multiply(~is_constant).tocsr()
    return X * ~is_constant
