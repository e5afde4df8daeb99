"""Columns cut into bins once, so that every class's weight in every bin is one sparse product."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weightkit.core import Features, Floats, Indices

_SAMPLED_PER_BIN = 8
_GRID_CELLS = 2**16


@attrs.frozen(eq=False)
class Bins:
    """The bins of all columns, one column after another.

    Attributes
    ----------
    thresholds : ndarray of shape (n_bins,)
        Each bin's upper end, which is infinite for the last bin of a column.
    ends : ndarray of shape (n_columns,)
        The number of each column's last bin.
    """

    thresholds: Floats
    ends: Indices
    _membership: Any
    _zero_bins: Indices

    def histogram(self, weights: Floats, totals: Floats) -> Floats:
        """Return each class's weight in each bin, shape (n_classes, n_bins), given each class's total."""
        histogram: Floats = (self._membership @ weights).reshape(len(totals), -1)
        if len(self._zero_bins):
            stored = np.add.reduceat(histogram, np.r_[0, self.ends[:-1] + 1], axis=1)
            columns = self.ends.searchsorted(self._zero_bins)
            histogram[:, self._zero_bins] = np.maximum(totals[:, np.newaxis] - stored[:, columns], 0)
        return histogram


def cut(X: Features, rows: Indices, codes: Indices, n_classes: int, max_bins: int) -> Bins:
    """Bin some rows of single-precision `X`, whose classes are numbered by `codes`."""
    n_columns, zero_bins = X.shape[1], np.zeros(0, np.intp)
    if sparse.issparse(X):
        stored = sparse.csr_array(X[rows])
        stored.sum_duplicates()
        stored.eliminate_zeros()
        with_zeros = np.flatnonzero(np.bincount(stored.indices, minlength=n_columns) < len(rows))
        values = np.r_[stored.data, np.zeros(len(with_zeros), np.float32)]
        bins, thresholds = _by_value(values, np.r_[stored.indices, with_zeros])
        bins, zero_bins, starts = bins[: stored.nnz], bins[stored.nnz :], stored.indptr
    else:
        starts = np.arange(len(rows) + 1) * n_columns
        if len(rows) <= max_bins:
            bins, thresholds = _by_value(X[rows].ravel(), np.tile(np.arange(n_columns), len(rows)))
        else:
            bins, thresholds = _by_quantile(X, rows, max_bins)
    n_cells = n_classes * len(thresholds)
    index = np.int32 if max(n_cells, len(bins)) < 2**31 else np.int64
    cells = np.repeat((codes * len(thresholds)).astype(index), np.diff(starts))
    cells += bins
    membership = sparse.csc_array((np.ones(len(cells)), cells, starts.astype(index)), (n_cells, len(rows)))
    return Bins(thresholds, np.flatnonzero(np.isinf(thresholds)), membership, zero_bins)


def _by_value(values: NDArray[np.float32], columns: Indices) -> tuple[NDArray[Any], Floats]:
    """Give each distinct value of each column a bin."""
    distinct, ranks = np.unique(values, return_inverse=True)
    pairs, bins = np.unique(columns * len(distinct) + ranks, return_inverse=True)
    bin_columns, bin_ranks = np.divmod(pairs, len(distinct))
    thresholds = _halfway(distinct[bin_ranks])
    thresholds[np.flatnonzero(np.diff(bin_columns))] = np.inf
    return bins, thresholds


def _by_quantile(X: Features, rows: Indices, max_bins: int) -> tuple[NDArray[Any], Floats]:
    bins, thresholds, n_bins = np.empty((X.shape[1], len(rows)), np.int32), [], 0
    n_sampled = min(len(rows), _SAMPLED_PER_BIN * max_bins)
    # At random, since rows often follow a pattern; with a fixed seed, since bins depend on the rows alone.
    sampled = np.random.default_rng(0).choice(len(rows), n_sampled, replace=False)
    for column, whole in zip(bins, X.T, strict=True):
        values = whole if len(rows) == len(whole) else whole.take(rows)
        distinct, counts = np.unique(values.take(sampled), return_counts=True)
        if len(distinct) <= max_bins:
            distinct, counts = np.unique(values, return_counts=True)
        ends = _halfway(distinct)
        if len(ends) > max_bins:
            quantiles = np.cumsum(counts) * max_bins // counts.sum()
            ends = ends[np.flatnonzero(np.diff(quantiles, prepend=0))]
        np.add(_locate(values, ends), n_bins, out=column)
        thresholds.append(ends)
        n_bins += len(ends)
    return bins.T.ravel(), np.concatenate(thresholds)


def _halfway(ascending: NDArray[np.float32]) -> Floats:
    return np.append((ascending[:-1].astype(np.float64) + ascending[1:]) / 2, np.inf)


def _locate(values: NDArray[np.float32], ends: Floats) -> NDArray[Any]:
    """Return ``ends.searchsorted(values)``, looking most values up in a fine grid instead."""
    if len(ends) < 8 or len(values) < _GRID_CELLS // 8:
        return ends.searchsorted(values)
    scale = _GRID_CELLS / (ends[-2] - ends[0])

    def cell(points: NDArray[Any]) -> Indices:
        return ((points - ends[0]) * scale + 1).clip(0, _GRID_CELLS + 2).astype(np.intp)

    crossed = cell(ends[:-1])
    grid = np.repeat(
        np.arange(len(ends), dtype=np.int32), np.diff(crossed, prepend=0, append=_GRID_CELLS + 3)
    )
    grid[crossed] = -1
    bins = grid.take(cell(values))
    unsure = np.flatnonzero(bins < 0)
    bins[unsure] = ends.searchsorted(values[unsure])
    return bins
