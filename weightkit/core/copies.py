"""Finding the rows that are exact copies of each other, in time linear in the size of the table.

Equal rows are not always copies: in a table of a few categories, independent rows tie all the time. The
two are told apart by how likely the match is to be chance, which is estimated by cutting the columns in two.
If a row's left half is shared by `a` of the `d` distinct rows and its right half by `b`, then about
``a·b/d`` rows equal it by chance. Where chance ties are common enough to hide the copies from that
estimate, the target's rate of matches is compared with the rate at which source rows tie with each other.
"""

from itertools import islice
from typing import Any, TypeAlias

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from weightkit.core.arrays import Features, Floats, Indices, Labels, Mask

_Hashes: TypeAlias = NDArray[np.uint64]

_MAX_CHANCE_MATCHES = 0.1
_MIN_EXCESS_OVER_CHANCE = 5
_MAX_CONFLICTING_SHARE = 0.25
_IDENTIFYING_SHARE = 0.95
_MIN_COLUMNS = 3
_MIN_MEASUREMENTS = 4
_MIN_TEXT_LENGTH = 15
_MIN_REFINEMENT = 1.1


def find_copies(X: Features, y: Labels, domain_codes: Indices) -> Indices:
    """Return a code for each row, which it shares with its exact copies alone."""
    n_rows = len(y)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and _all_differ(X[:, 0]):
        return np.arange(n_rows)
    columns = None if sparse.issparse(X) else _columns(X, n_rows)
    left, right = _hash_sparse_halves(X) if columns is None else _hash_halves(columns, n_rows)
    by_features = _pair_codes(left, right)
    labels = _codes(y)
    conflicts = _conflicts(by_features, labels, domain_codes)
    is_copy = _beyond_source_rate(by_features, domain_codes < 0, conflicts)
    is_wide_enough = X.shape[1] >= _MIN_COLUMNS if columns is None else _halves_are_evidence(columns)
    if is_wide_enough:
        is_copy |= _beyond_chance(by_features, left, right, conflicts)
    # Continuous labels identify a row when its features cannot, unless the features fix them.
    by_both = _pair_codes(by_features, labels)
    is_labelled_copy = _beyond_chance(by_both, labels, np.zeros_like(labels), np.zeros(n_rows, dtype=bool))
    is_labelled_copy &= conflicts | (by_both.max() > _MIN_REFINEMENT * by_features.max())
    others = np.where(is_labelled_copy, n_rows + by_both, 2 * n_rows + np.arange(n_rows))
    return _codes(np.where(is_copy, by_features, others))


def find_items(X: Features, groups: Indices) -> Indices:
    """Return a code for each row, which it shares with the rows of its group that have equal features."""
    n_rows = len(groups)
    halves = _hash_sparse_halves(X) if sparse.issparse(X) else _hash_halves(_columns(X, n_rows), n_rows)
    return _pair_codes(_pair_codes(*halves), _codes(groups))


def _beyond_chance(codes: Indices, left: Indices, right: Indices, conflicts: Mask) -> Mask:
    """Return the mask of the rows that share their code with another row, and not by chance."""
    sizes = np.bincount(codes)
    n_distinct = len(sizes)
    one_row = np.empty(n_distinct, dtype=np.intp)
    one_row[codes] = np.arange(len(codes))
    on_left, on_right = _sharing(left[one_row]), _sharing(right[one_row])
    chance = on_left * on_right / n_distinct
    # Measurements differ in both halves however few they are, while combinations of categories do not.
    are_measurements = n_distinct >= _MIN_MEASUREMENTS and not (on_left.any() or on_right.any())
    is_rare = chance < _MAX_CHANCE_MATCHES
    repeats = is_rare & (sizes > 1)
    consistent = repeats & ~conflicts[one_row]
    are_ties = (
        (_are_levels(n_distinct, len(codes)) and not are_measurements)
        or repeats.sum() <= _MIN_EXCESS_OVER_CHANCE * (chance[is_rare].sum() + min(chance.sum(), 1))
        or consistent.sum() < (1 - _MAX_CONFLICTING_SHARE) * repeats.sum()
    )
    return np.asarray(consistent[codes] & (not are_ties))


def _beyond_source_rate(codes: Indices, is_target: Mask, conflicts: Mask) -> Mask:
    """Return the mask of the rows that equal a target row, if far more do than the source's ties explain."""
    in_source, in_target = (np.bincount(codes, weights=rows) for rows in (~is_target, is_target))
    n_source = in_source.sum()
    n_target = in_target.sum()
    n_distinct = int(np.count_nonzero(in_target))
    # Rows tie more often in a larger set, so the source's rate says nothing of repeats in a larger target.
    matches = (in_target > 0) & ((in_source > 0) | ((in_target > 1) & (n_target <= n_source)))
    source_rate = (in_source[in_source > 1].sum() + 1) / (n_source + 1)
    is_copy = matches[codes] & ~conflicts
    expected = source_rate * n_distinct + 1
    is_excess = len(np.unique(codes[is_copy])) > _MIN_EXCESS_OVER_CHANCE * expected
    return np.asarray(is_copy & (is_excess and not _are_levels(n_distinct, n_target)))


def _are_levels(n_distinct: int, n_rows: int) -> bool:
    """Tell whether the distinct rows are so few that they must be the levels of a category."""
    return bool(n_distinct < 2 * np.sqrt(n_rows))


def _sharing(codes: Indices) -> Floats:
    """Count the rows with each row's code. Where nearly all codes are unique, a row does not count itself."""
    counts = np.bincount(codes)[codes].astype(np.float64)
    return counts - 1 if np.mean(counts == 1) >= _IDENTIFYING_SHARE else counts


def _conflicts(codes: Indices, labels: Indices, domain_codes: Indices) -> Mask:
    """Return the mask of the rows whose features come with two labels in one domain, as no copy's do."""
    cells = _pair_codes(codes, _codes(domain_codes))
    one_label = np.empty(len(codes), dtype=np.intp)
    one_label[cells] = labels
    return np.asarray(np.bincount(codes, weights=labels != one_label[cells])[codes] > 0)


def _halves_are_evidence(columns: list[Any]) -> bool:
    """Tell whether enough columns vary, or one so finely, that rows could be expected to differ."""
    varying = list(islice((column for column in columns if _codes(column).any()), _MIN_COLUMNS))
    return len(varying) == _MIN_COLUMNS or any(map(_is_fine_grained, varying))


def _is_fine_grained(column: Any) -> bool:
    """Tell whether a column holds measurements or free text, rather than counts, codes or names."""
    values = pd.Series(list(column) if isinstance(column, tuple) else column).dropna().infer_objects()
    if values.dtype.kind not in "iufmM":
        return bool(values.map(str).map(len).astype(float).median() >= _MIN_TEXT_LENGTH)
    gaps = np.diff(np.unique(pd.to_numeric(values).to_numpy(np.float64)))
    return len(gaps) > 0 and bool(len(values) * gaps.min() < _MAX_CHANCE_MATCHES * gaps.sum())


def _hash_sparse_halves(X: Any) -> tuple[Indices, Indices]:
    middle = X.shape[1] // 2
    return _codes(_hash_sparse(X[:, :middle])), _codes(_hash_sparse(X[:, middle:]))


def _hash_halves(columns: list[Any], n_rows: int) -> tuple[Indices, Indices]:
    """Return codes for the left and the right half of each row's columns."""
    halves = np.zeros((2, n_rows), dtype=np.uint64)
    for position, column in enumerate(columns):
        half = 0 if position < len(columns) // 2 else 1
        halves[half] = _mix(halves[half] + _codes(column).astype(np.uint64) + np.uint64(1))
    return _codes(halves[0]), _codes(halves[1])


def _hash_sparse(X: Any) -> _Hashes:
    X = sparse.csr_array(X, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    entries = _mix(_mix(X.indices.astype(np.uint64) + np.uint64(1)) + _codes(X.data).astype(np.uint64))
    running = np.concatenate([np.zeros(1, dtype=np.uint64), entries.cumsum()])
    return np.asarray(np.diff(running[X.indptr]))


def _columns(X: Features, n_rows: int) -> list[Any]:
    if isinstance(X, pd.DataFrame):
        return [column for _, column in X.items()]
    if isinstance(X, list | tuple):
        is_table = all(isinstance(row, list | tuple | np.ndarray) for row in X) and len({*map(len, X)}) == 1
        return list(zip(*X, strict=True)) if is_table else [X]
    return list(np.asarray(X).reshape(n_rows, -1).T)


def _codes(values: Any) -> Indices:
    """Number the distinct values from 0. Missing values equal each other."""
    if isinstance(values, list | tuple):
        values = np.fromiter(values, dtype=object)
    try:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # Cells such as lists, dicts and arrays.
        codes = pd.factorize(np.array([joblib.hash(value) for value in values]))[0]
    return np.asarray(codes, dtype=np.intp)


def _pair_codes(first: Indices, second: Indices) -> Indices:
    return _codes(first * len(second) + second)


def _all_differ(column: NDArray[Any]) -> bool:
    return bool(_codes(np.ravel(column)).max() == len(column) - 1)


def _mix(values: _Hashes) -> _Hashes:
    return np.asarray(pd.util.hash_array(values))
