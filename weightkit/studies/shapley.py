"""Which sets of rules an ablation tries, and how their scores become each rule's share of the gain."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from typing import TypeAlias

import numpy as np

from weightkit.core import Floats

MOST_RULES = 32
MOST_EXACT_RULES = 7
SAMPLED_ORDERS = 8

Coalition: TypeAlias = frozenset[str]
Orders: TypeAlias = tuple[tuple[str, ...], ...]
Scores: TypeAlias = Mapping[Coalition, Floats]


def sample_orders(rules: Sequence[str], seed: int) -> Orders:
    """Return random orders of the rules, or none if there are few enough to try every set."""
    if len(rules) <= MOST_EXACT_RULES:
        return ()
    rng = np.random.default_rng(seed)
    return tuple(tuple(rules[at] for at in rng.permutation(len(rules))) for _ in range(SAMPLED_ORDERS))


def coalitions(rules: Sequence[str], orders: Orders) -> list[Coalition]:
    """Return the sets of rules to try, the full one first.

    Neighbours differ in the last rules, such as a cap, which are the likeliest to change no fit.
    """
    if orders:
        full = frozenset(rules)
        tried = {full.difference(removed) for size in (1, 2) for removed in combinations(rules, size)}
        tried |= {frozenset([rule]) for rule in rules}
        for order in orders:
            tried |= {frozenset(part) for at in range(len(order)) for part in (order[:at], order[at:])}
    else:
        tried = set(_subsets(rules))
    return sorted(tried, key=lambda coalition: [rule not in coalition for rule in rules])


def shapley_value(scores: Scores, rules: Sequence[str], orders: Orders, rule: str) -> Floats:
    """Return the rule's mean gain over the orders in which the rules can be added.

    The first axis holds the exact value alone, or one estimate for each sampled order and its reverse.
    Gains are taken before they are averaged, so a rule that changes no score gets exactly 0.
    """
    if orders:
        sides = [(order[: order.index(rule)], order[order.index(rule) + 1 :]) for order in orders]
        gains = [[_gain(scores, frozenset(side), rule) for side in pair] for pair in sides]
        return np.asarray(np.mean(gains, axis=1))
    others = [other for other in rules if other != rule]
    return np.array([sum(_chance(on, others) * _gain(scores, on, rule) for on in _subsets(others))])


def interaction(scores: Scores, rules: Sequence[str], orders: Orders, first: str, second: str) -> Floats:
    """Return how much more `first` gains when `second` is on.

    It is the Shapley interaction index; if the orders are sampled, the difference with all other rules on.
    """

    def difference(on: Coalition) -> Floats:
        return _gain(scores, on | {second}, first) - _gain(scores, on, first)

    others = [other for other in rules if other not in (first, second)]
    if orders:
        return difference(frozenset(others))
    return np.asarray(sum(_chance(on, others) * difference(on) for on in _subsets(others)))


def _gain(scores: Scores, on: Coalition, rule: str) -> Floats:
    return scores[on | {rule}] - scores[on]


def _chance(on: Coalition, others: Sequence[str]) -> float:
    """Return the chance that, in a random order, exactly these of the others come first."""
    return 1 / ((len(others) + 1) * comb(len(others), len(on)))


def _subsets(rules: Sequence[str]) -> Iterator[Coalition]:
    return (frozenset(subset) for size in range(len(rules) + 1) for subset in combinations(rules, size))
