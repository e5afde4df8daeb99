"""Columns cut into bins once, so that a fit need only add up each class's weight in each bin."""

from copy import copy
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weightkit.core import Features, Floats, Indices

_SAMPLED_PER_BIN = 8
_GRID_CELLS = 2**16


class FlatBins:
    """A bin for each distinct value of each column. Zeros are not stored, so sparse rows stay sparse.

    Attributes
    ----------
    thresholds : ndarray of shape (n_bins,)
        The bins' upper ends, one column after another. A column's last is infinite.
    ends : ndarray of shape (n_columns,)
        The number of each column's last bin.
    """

    def __init__(self, X: Features, codes: Indices, n_classes: int) -> None:
        stored = sparse.coo_array(X)
        stored.sum_duplicates()
        stored.eliminate_zeros()
        self._with_zeros = np.flatnonzero(np.bincount(stored.col, minlength=X.shape[1]) < X.shape[0])
        values = np.r_[stored.data, np.zeros(len(self._with_zeros), np.float32)]
        bins, self.thresholds = _by_value(values, np.r_[stored.col, self._with_zeros])
        self.ends = np.flatnonzero(np.isinf(self.thresholds))
        self._rows = stored.row.astype(np.intp)
        self._zero_bins = bins[stored.nnz :]
        self._cells = codes[self._rows] * len(self.thresholds) + bins[: stored.nnz]
        self._n_cells = n_classes * len(self.thresholds)

    def histogram(self, weights: Floats, totals: Floats) -> Floats:
        """Return each class's weight in each bin, shape (n_classes, n_bins), given each class's total."""
        tally = np.bincount(self._cells, weights.take(self._rows), self._n_cells)
        histogram = np.asarray(tally, dtype=np.float64).reshape(len(totals), -1)
        if len(self._with_zeros):
            stored = np.add.reduceat(histogram, np.r_[0, self.ends[:-1] + 1], axis=1)
            zeros = totals[:, np.newaxis] - stored[:, self._with_zeros]
            histogram[:, self._zero_bins] = np.maximum(zeros, 0)
        return histogram


class ColumnBins:
    """At most `max_bins` bins for each long dense column, with the attributes of `FlatBins`."""

    def __init__(self, X: Features, rows: Indices, codes: Indices, n_classes: int, max_bins: int) -> None:
        # At random, since rows often follow a pattern; with a fixed seed, so bins depend on the rows alone.
        n_sampled = min(len(rows), _SAMPLED_PER_BIN * max_bins)
        sampled = np.random.default_rng(0).choice(len(rows), n_sampled, replace=False)
        ones = np.ones(len(rows))
        span = np.array([0, len(rows)], np.int32)
        thresholds = []
        self._columns = []
        for whole in X.T:
            values = whole if len(rows) == len(whole) else whole.take(rows)
            ends = _quantiles(values, sampled, max_bins)
            cells = np.add(_locate(values, ends) * n_classes, codes, dtype=np.int32)
            thresholds.append(ends)
            # One entry per row: a product adds up those that share a cell, and faster than bincount does.
            self._columns.append(sparse.csc_array((ones, cells, span), shape=(n_classes * len(ends), 1)))
        self.thresholds = np.concatenate(thresholds)
        self.ends = np.flatnonzero(np.isinf(self.thresholds))

    def histogram(self, weights: Floats, totals: Floats) -> Floats:
        tallies = []
        one = np.ones(1)
        for column in map(copy, self._columns):
            column.data = weights
            tallies.append(column @ one)
        return np.ascontiguousarray(np.concatenate(tallies).reshape(-1, len(totals)).T)


Bins: TypeAlias = FlatBins | ColumnBins


def cut(X: Features, rows: Indices, codes: Indices, n_classes: int, max_bins: int) -> Bins:
    """Bin some rows of single-precision `X`, whose classes are numbered by `codes`."""
    if sparse.issparse(X) or len(rows) <= max_bins:
        return FlatBins(X[rows], codes, n_classes)
    return ColumnBins(X, rows, codes, n_classes, max_bins)


def _by_value(values: NDArray[np.float32], columns: Indices) -> tuple[NDArray[Any], Floats]:
    """Give each distinct value of each column a bin."""
    distinct, ranks = np.unique(values, return_inverse=True)
    pairs, bins = np.unique(columns * len(distinct) + ranks, return_inverse=True)
    bin_columns, bin_ranks = np.divmod(pairs, len(distinct))
    thresholds = _halfway(distinct[bin_ranks])
    thresholds[np.flatnonzero(np.diff(bin_columns))] = np.inf
    return bins, thresholds


def _quantiles(values: NDArray[np.float32], sampled: Indices, max_bins: int) -> Floats:
    """Return the upper ends of a column's bins: of each distinct value, unless there are too many."""
    distinct, counts = np.unique(values.take(sampled), return_counts=True)
    if len(distinct) <= max_bins:
        distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= max_bins:
        return _halfway(distinct)
    reached = np.cumsum(counts) * max_bins // counts.sum()
    is_end = np.diff(reached, prepend=0) > 0
    # A value that fills a bin by itself, as 0 often does, is also parted from the values below it.
    is_end[:-1] |= np.diff(reached) > 1
    ends: Floats = _halfway(distinct)[is_end]
    return ends


def _halfway(ascending: NDArray[np.float32]) -> Floats:
    return np.append((ascending[:-1].astype(np.float64) + ascending[1:]) / 2, np.inf)


def _locate(values: NDArray[np.float32], ends: Floats) -> NDArray[Any]:
    """Return ``ends.searchsorted(values)``, looking most values up in a fine grid instead."""
    if len(ends) < 8 or len(values) < _GRID_CELLS // 8:
        return ends.searchsorted(values)
    scale = _GRID_CELLS / (ends[-2] - ends[0])

    def cell(points: NDArray[Any]) -> Indices:
        position: Floats = (points - ends[0]) * scale + 1
        return position.clip(0, _GRID_CELLS + 2).astype(np.intp)

    crossed = cell(ends[:-1])
    grid = np.repeat(
        np.arange(len(ends), dtype=np.int32), np.diff(crossed, prepend=0, append=_GRID_CELLS + 3)
    )
    grid[crossed] = -1
    bins = grid.take(cell(values))
    unsure = np.flatnonzero(bins < 0)
    bins[unsure] = ends.searchsorted(values[unsure])
    return bins
