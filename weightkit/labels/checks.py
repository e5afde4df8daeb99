"""The checked items: which of them are a random sample, and for which others they can speak."""

from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy.special import bdtrc

from weightkit.core import Floats, Indices, Labels, Mask, Sample
from weightkit.core.folds import read_picked
from weightkit.labels.arrays import first_rows, means_by, squared_errors
from weightkit.labels.evidence import Evidence
from weightkit.labels.sampling import (
    Imbalance,
    differs_in_rate,
    imbalance_in_codes,
    imbalance_in_scores,
    is_clustered,
)

Bias: TypeAlias = Literal["doubt", "annotators", "labels", "features", "errors", "corrections"]

_LEVEL_OF_CORRECTIONS = 0.01  # Of the binomial test that the checks overrule too many labels.
_LITTLE_DOUBTED = 2 / 3  # The share of the items that nobody would pick for their doubt.


@attrs.frozen(eq=False)
class Checks:
    """How the checks were drawn. Each array has a value for every item.

    Attributes
    ----------
    weights : ndarray
        How much each checked item that stands for the table counts, about 1; 0 for every other item.
    units : ndarray of int
        Codes of what was drawn independently: the groups if the checks gather in groups, or else the items.
    is_covered : ndarray of bool
        False in the parts of the table that the checks have passed over.
    biases : tuple of str
        In what the checks that might have been random differ from a random sample.
    """

    weights: Floats
    units: Indices
    is_covered: Mask
    biases: tuple[Bias, ...]


def picked_of(sample: Sample) -> Labels | None:
    """Return the side column ``picked``, if there is one: "random", "doubt" or None for each row."""
    if "picked" not in sample.side:
        return None
    return read_picked(sample.side["picked"])


def read_checks(
    items: Evidence,
    checked: Indices,
    truth: Floats,
    picked: Labels,
    doubts: Floats,
    *,
    may_lack_confirmations: bool,
) -> Checks:
    """Return how the `checked` items were drawn.

    `picked` is "random", "doubt" or None for each. Those with None count as random, unless they are unlike
    a random sample. `doubts` has columns by which someone might have picked them, from before any check.
    With `may_lack_confirmations`, someone may have typed the corrections and left the right labels blank.
    """
    n_items = len(items.first)
    is_random, is_unstated, is_checked = np.zeros((3, n_items), dtype=bool)
    is_random[checked[picked == "random"]] = True
    is_unstated[checked[(picked != "random") & (picked != "doubt")]] = True
    is_checked[checked] = True

    is_drawn = is_random | is_unstated
    units = _units(items.groups, is_drawn)
    if not is_drawn.any():  # All were picked for their doubt.
        units = _units(items.groups, is_checked)

    # Checks with no stated reason join the random ones, unless they differ from the table or from those.
    biases: tuple[Bias, ...] = ()
    if is_unstated.any():
        could_be_drawn = items.has_first & (is_unstated | ~is_checked)
        found = _imbalances(items, doubts, units, is_unstated, could_be_drawn)
        biases = tuple(name for name, each in found.items() if each.is_found)
    if not biases and is_unstated.any() and is_random.any():
        errors = squared_errors(items.first[checked], truth)[is_drawn[checked]]
        if differs_in_rate(errors > np.median(errors), is_unstated[checked][is_drawn[checked]]):
            biases = ("errors",)
    if not biases:
        is_random |= is_unstated
    elif is_random.any():
        units = _units(items.groups, is_random)

    is_tested = is_random[checked]
    if not is_tested.any():
        is_tested = is_unstated[checked]
    is_stated = bool((picked[is_tested] == "random").all())
    if may_lack_confirmations and _are_corrections(
        items, checked[is_tested], truth[is_tested], doubts[:, 0], is_stated=is_stated
    ):
        # Checks that were chosen by their outcome speak for no other item.
        return Checks(np.zeros(n_items), units, np.zeros(n_items, dtype=bool), ("corrections", *biases))

    weights = is_random.astype(np.float64)
    if (picked == "random").any():
        # They were drawn at random, but the table may have gained other rows since.
        could_be_drawn = items.has_first & (is_random | ~is_checked)
        found = _imbalances(items, doubts, units, is_random, could_be_drawn)
        # Not the features: a date sets every new row apart, however its label was made.
        parts: tuple[Bias, ...] = ("annotators", "labels")
        if missed := [name for name in parts if found[name].is_uncovered.any()]:
            weights, biases = np.zeros(n_items), tuple(missed)
        elif found["annotators"].is_found:
            weights = _post_stratified(items.annotators + 1, is_random, could_be_drawn)

    # Random checks speak for every item. Others speak only for the parts of the table that they reach.
    is_covered = np.ones(n_items, dtype=bool)
    if not weights.any() and is_checked.any():
        for each in _imbalances(items, doubts, units, is_checked, items.has_first).values():
            is_covered &= ~each.is_uncovered
    return Checks(weights, units, is_covered, biases)


def _are_corrections(
    items: Evidence, checked: Indices, truth: Floats, doubt: Floats, *, is_stated: bool
) -> bool:
    """Tell whether the checks overrule most of their classes, even where nothing cast doubt on them.

    Then most confirmations were probably never typed. Checks that `is_stated` to be random are believed
    unless they make the labels out to be worse than guesses.
    """
    if items.is_number or not len(checked):
        return False
    first = items.first[checked]
    is_wrong = squared_errors(first, truth) > 0
    likely_share = max(0.5, 1 - first.mean(axis=0) @ truth.mean(axis=0))  # That of guesses.
    if not is_stated:
        likely_share = (0.5 + likely_share) / 2
    if bdtrc(is_wrong.sum() - 1, len(checked), likely_share) >= _LEVEL_OF_CORRECTIONS:
        return False
    is_unsuspected = doubt[checked] <= np.quantile(doubt, _LITTLE_DOUBTED)
    return bool(is_wrong[is_unsuspected].sum() > max((~is_wrong[is_unsuspected]).sum(), 1))


def _post_stratified(strata: Indices, is_sampled: Mask, could_be_drawn: Mask) -> Floats:
    """Return weights, of mean 1 in the sample, that give each stratum its share of the table."""
    sizes, n_sampled = np.bincount(strata, could_be_drawn), np.bincount(strata, is_sampled)
    weights = (sizes / np.maximum(n_sampled, 1))[strata]
    weights[~is_sampled] = 0
    return np.asarray(weights / weights[is_sampled].mean())


def _units(groups: Indices, is_sampled: Mask) -> Indices:
    if groups.max() > 0 and is_clustered(groups, is_sampled):
        return np.unique(groups, return_inverse=True)[1]
    return np.arange(len(groups))


def _imbalances(
    items: Evidence, doubts: Floats, units: Indices, is_sampled: Mask, could_be_drawn: Mask
) -> dict[Bias, Imbalance]:
    """Compare the sampled units with all that could have been drawn, in each respect."""
    rows = np.flatnonzero(could_be_drawn)
    codes = np.unique(units[rows], return_inverse=True)[1]
    has_check = np.bincount(codes, is_sampled[rows]) > 0

    def in_scores(scores: Floats) -> Imbalance:
        return imbalance_in_scores(means_by(codes, scores[rows]), has_check)

    def in_codes(values: Indices) -> Imbalance:
        return imbalance_in_codes(values[rows][first_rows(codes)], has_check)

    by_unit: dict[Bias, Imbalance] = {"annotators": in_codes(items.annotators), "doubt": in_scores(doubts)}
    if items.is_number:
        by_unit["labels"] = in_scores(np.column_stack([items.first, items.outputs]))
    else:
        by_unit["labels"] = in_codes(items.first.argmax(axis=1))
    by_unit["features"] = in_scores(items.features)

    found = {}
    for name, each in by_unit.items():
        is_uncovered = np.zeros(len(units), dtype=bool)
        is_uncovered[rows] = each.is_uncovered[codes]
        found[name] = Imbalance(each.is_found, is_uncovered)

    # The groups may be ordinary, and yet their most doubted items have been picked.
    touched = rows[has_check[codes]]
    within = imbalance_in_scores(doubts[touched], is_sampled[touched])
    if within.is_found:
        found["doubt"] = attrs.evolve(found["doubt"], is_found=True)
    return found
