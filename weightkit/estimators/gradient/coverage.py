"""Moving a fitted quantile so that it covers its share of new rows, and not only of the training rows."""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.special import gammaln, softmax

from weightkit.core import Floats, Indices, Sample
from weightkit.core.folds import fold_of_every_row
from weightkit.core.seeds import at_most
from weightkit.engine.stagewise import Sum
from weightkit.engine.stagewise.objectives import quantiles

_N_FOLDS = 5
_ENOUGH_ROWS = 3000  # Their share below a quantile has a standard error of under one point.
_ROWS_FOR_LEVELS = 500
_SLIGHT = 0.02  # Of the mean absolute residual.
_CUTS = (0.1, 0.5, 0.9)
# How many target rows the whole source may be worth, and the prior probability of each.
_SOURCE_WORTHS = {1e5: 0.6, 100.0: 0.1, 10.0: 0.15, 1.0: 0.15}


def calibrated(model: Sum, quantile: float, sample: Sample, fit: Callable[[Sample], Sum], seed: int) -> Sum:
    """Return `model` with each stage moved by the quantile of its out-of-fold residuals.

    A model lies nearer to its own rows than to new ones, so its quantiles are drawn towards the median.
    `fit` makes the same model from other rows.
    """
    fold_of = _folds(sample, seed)
    is_target = sample.domains.is_target
    is_used = np.append(model.source_scales, 1)[sample.domains.codes] != 0
    tests, residuals = [], []
    for fold in range(fold_of.max() + 1):
        in_fold = fold_of == fold
        if not is_target[~in_fold].any():
            continue
        other = fit(sample.take(~in_fold))
        for side in (is_target, ~is_target & is_used):
            test, train = (at_most(_ENOUGH_ROWS, np.flatnonzero(side & part)) for part in (in_fold, ~in_fold))
            if len(test) and len(train):
                tests.append(test)
                residuals.append(_held_out_residuals(model, other, sample, train, test))
        if sum(is_target[test].sum() for test in tests) >= _ENOUGH_ROWS:
            break
    if not any(is_target[test].any() for test in tests):
        return model
    rows, by_stage = np.concatenate(tests), np.hstack(residuals)
    weights = _weights_as_target_rows(by_stage[-1], quantile, sample, rows)
    level = _conformal_level(quantile, weights)
    moves = np.array([quantiles(stage, weights, level) for stage in by_stage])
    # The other models may differ from this one by whole steps, as with tied labels. Its own rows bound the
    # move, since new rows can only lie further out.
    stages = model.staged(sample.features(rows))
    least = np.array([quantiles(sample.y[rows] - stage, weights, level) for stage in stages])
    outward = np.sign(quantile - 0.5)
    distances = np.maximum(outward * moves, outward * least)
    # A slight move inward would gain nothing, and put every tied label on the wrong side.
    distances[(distances < 0) & (distances > -_SLIGHT * np.abs(by_stage[-1]).mean())] = 0
    moves = outward * distances
    return attrs.evolve(model, shifts=model.shifts + np.diff(moves, axis=0, prepend=0))


def _folds(sample: Sample, seed: int) -> Indices:
    """Return each row's fold. Groups stay whole, unless the target or the source is all one group."""
    fold_of = fold_of_every_row(sample, sample.indices("all"), _N_FOLDS, seed)
    for side in (sample.domains.is_target, ~sample.domains.is_target):
        if len(np.unique(fold_of[side])) == 1:
            fold_of[side] = _folds_within_group(sample, np.flatnonzero(side), seed)
    return fold_of


def _folds_within_group(sample: Sample, rows: Indices, seed: int) -> Indices:
    """Return a fold for each of `rows`: a period if they have times, since neighbours in time are alike."""
    if sample.time is not None:
        _, firsts, copies = np.unique(sample.copies[rows], return_index=True, return_inverse=True)
        times = sample.time[rows[firsts]]
        periods = np.sort(times).searchsorted(times) * _N_FOLDS // len(times)
        if periods.any():
            return periods[copies]
    return fold_of_every_row(attrs.evolve(sample, groups=None), rows, _N_FOLDS, seed)[rows]


def _held_out_residuals(model: Sum, other: Sum, sample: Sample, train: Indices, test: Indices) -> Floats:
    """Return what `model` would miss the `test` rows by, had it not seen them: shape (n_stages, n_rows).

    `other` has not seen them, but lies higher or lower by chance. The `train` rows of both show how far.
    """
    train = at_most(_ROWS_FOR_LEVELS, train)
    ours = np.array(list(model.staged(sample.features(train))))
    theirs = np.array(list(other.staged(sample.features(np.r_[train, test]))))
    theirs = theirs.take(np.arange(len(ours)), axis=0, mode="clip")  # It may have stopped earlier.
    on_train, on_test = np.hsplit(theirs, [len(train)])
    return np.asarray(sample.y[test] - on_test - np.median(ours - on_train, axis=1, keepdims=True))


def _weights_as_target_rows(residuals: Floats, quantile: float, sample: Sample, rows: Indices) -> Floats:
    """Return each row's weight. Source rows count as far as their residuals are spread like the target's.

    The target's counts between quantiles of the source's residuals are taken as multinomial, with a Dirichlet
    prior at the source's shares. The prior's size is what the source is worth, in target rows.
    """
    is_target, mass = sample.domains.is_target[rows], sample.mass[rows]
    weights = np.zeros(len(rows))
    weights[is_target] = mass[is_target] / mass[is_target].mean()
    n_target, n_source = is_target.sum(), (~is_target).sum()
    if not n_source:
        return weights
    source_shares = mass[~is_target] / mass[~is_target].sum()
    levels = (*_CUTS, quantile)
    edges = np.unique([quantiles(residuals[~is_target], source_shares, level) for level in levels])
    cells = edges.searchsorted(residuals)
    counts = np.bincount(cells, weights, len(edges) + 1)
    # Half a row in each cell, so that none is impossible.
    expected = np.bincount(cells[~is_target], source_shares, len(counts)) + 0.5 / n_source
    worths = 1 / (1 / np.array(list(_SOURCE_WORTHS)) + 1 / n_source)
    priors = np.outer(worths, expected / expected.sum())
    log_evidence = (gammaln(priors + counts) - gammaln(priors)).sum(axis=1)
    log_evidence -= gammaln(worths + n_target) - gammaln(worths)
    posterior = softmax(log_evidence + np.log(list(_SOURCE_WORTHS.values())))
    target_share = posterior @ (n_target / (n_target + worths))
    weights[~is_target] = source_shares * n_target * (1 / target_share - 1)
    return weights


def _conformal_level(quantile: float, weights: Floats) -> float:
    """Return the level of the rank nearest to ``quantile·(n + 1)``: rank k of n covers ``k / (n + 1)``."""
    n_rows = weights.sum() ** 2 / (weights @ weights)
    return float(np.clip((quantile * (n_rows + 1) - 0.5) / n_rows, 0, 1))
