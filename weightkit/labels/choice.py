"""Noticing that the checked rows were chosen for their doubt."""

import numpy as np
import pandas as pd
from scipy import stats

from weightkit.core import Floats, Indices, Mask
from weightkit.labels.evidence import Evidence
from weightkit.labels.model import label_posterior

_LEVEL = 1e-4
_LEAST_SURPRISE = 1.2  # With thousands of checks, a lesser excess is certain and yet harmless.


def were_chosen_for_doubt(evidence: Evidence, checked: Indices, truth: Floats, seed: int) -> bool:
    """Return whether the checked rows were far more doubtful than random rows would be.

    A row's surprise is ``−ln`` of the share of rows that are more doubtful, so random rows have a mean of 1,
    with a Gamma distribution. The doubt is taken twice, and never from the row's own check: with no check,
    as in a first audit, and with the other half of the checks, as in a later one.
    """
    is_paired = evidence.has_first[checked]
    checked, truth = checked[is_paired], truth[is_paired]
    units = _units(evidence, checked)
    halves = np.random.default_rng(seed).permutation(units.max() + 1)[units] % 2 == 0

    def surprises(is_known: Mask) -> Floats:
        doubt = label_posterior(evidence, checked[is_known], truth[is_known], seed).doubt
        is_open = evidence.has_first & ~np.isin(evidence.items, evidence.items[checked[is_known]])
        shares = np.ones(len(doubt))
        shares[is_open] = (stats.rankdata(-doubt[is_open]) - 0.5) / is_open.sum()
        return np.asarray(-np.log(shares[checked]))

    n_units = units.max() + 1
    least = max(stats.gamma.isf(_LEVEL, n_units) / n_units, _LEAST_SURPRISE)

    def is_excessive(values: Floats) -> bool:
        return bool(np.mean(np.bincount(units, values) / np.bincount(units)) > least)

    return is_excessive(surprises(np.zeros(len(checked), dtype=bool))) or is_excessive(
        np.where(halves, surprises(~halves), surprises(halves))
    )


def _units(evidence: Evidence, checked: Indices) -> Indices:
    """Return a code for each choice that was made: of a group that is mostly checked, or else of an item."""
    groups = evidence.groups + 1
    own = groups[checked]
    is_whole = (own > 0) & (2 * np.bincount(own)[own] > np.bincount(groups)[own])
    return np.asarray(pd.factorize(np.where(is_whole, -own, evidence.items[checked]))[0])
