"""Which sets of rules an ablation tries."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

import numpy as np

MOST_RULES = 32
MOST_EXACT_RULES = 7
SAMPLED_ORDERS = 8

Coalition: TypeAlias = frozenset[str]
Orders: TypeAlias = tuple[tuple[str, ...], ...]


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
        tried = set(subsets(rules))
    return sorted(tried, key=lambda coalition: [rule not in coalition for rule in rules])


def subsets(rules: Sequence[str]) -> Iterator[Coalition]:
    """Yield every set of the rules."""
    return (frozenset(subset) for size in range(len(rules) + 1) for subset in combinations(rules, size))
