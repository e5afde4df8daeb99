"""How the scores of sets of rules become each rule's share of the gain."""

from collections.abc import Mapping, Sequence
from math import comb
from typing import TypeAlias

import numpy as np

from weightkit.core import Floats
from weightkit.studies.planning.coalitions import Coalition, Orders, subsets

Values: TypeAlias = Mapping[Coalition, Floats]


def shapley(values: Values, rules: Sequence[str], orders: Orders, rule: str) -> Floats:
    """Return the rule's mean gain over the orders in which the rules can be added.

    The first axis holds the exact value alone, or one estimate for each sampled order and its reverse.
    Gains are taken before they are averaged, so a rule that changes no score gets exactly 0.
    """
    if orders:
        sides = [(order[: order.index(rule)], order[order.index(rule) + 1 :]) for order in orders]
        gains = [[_gain(values, frozenset(side), rule) for side in pair] for pair in sides]
        return np.asarray(np.mean(gains, axis=1))
    others = [other for other in rules if other != rule]
    return np.array([sum(_chance(on, others) * _gain(values, on, rule) for on in subsets(others))])


def interaction(values: Values, rules: Sequence[str], orders: Orders, first: str, second: str) -> Floats:
    """Return how much more `first` gains when `second` is on.

    It is the Shapley interaction index; if the orders are sampled, the difference with all other rules on.
    """

    def difference(on: Coalition) -> Floats:
        return _gain(values, on | {second}, first) - _gain(values, on, first)

    others = [other for other in rules if other not in (first, second)]
    if orders:
        return difference(frozenset(others))
    return np.asarray(sum(_chance(on, others) * difference(on) for on in subsets(others)))


def _gain(values: Values, on: Coalition, rule: str) -> Floats:
    return values[on | {rule}] - values[on]


def _chance(on: Coalition, others: Sequence[str]) -> float:
    """Return the chance that, in a random order, exactly these of the others come first."""
    return 1 / ((len(others) + 1) * comb(len(others), len(on)))
