"""The side columns that the kit makes up for a component."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from weightkit.core import DataError, Labels
from weightkit.core.rule import needs_of
from weightkit.core.seeds import derive_seed
from weightkit.core.side import read_side
from weightkit.testing.copies import components_in

Pools: TypeAlias = Mapping[str, ArrayLike] | None
"""For each side column, the values to draw from."""

# Whole, positive and often tied, so that they can stand for ages, ratios and subgroups alike.
_NUMBERS = np.arange(1, 5)


def read_pools(side: Pools) -> dict[str, Labels]:
    """Return the user's values to draw from, checked."""
    if side is not None and not hasattr(side, "items"):
        raise DataError(f"side must map each column's name to the values to draw from; got {side!r:.60}.")
    pools = {}
    for name, values in () if side is None else side.items():
        column: Any = values
        if np.ndim(column) != 1 or not len(column):
            raise DataError(f"side[{name!r}] must list one or more values to draw from; got {values!r:.60}.")
        pools[name] = read_side({name: column}, len(column))[name]
    return pools


def declared(subject: object) -> list[str]:
    """Return the side columns that the rules and parts within `subject` say they need."""
    return [name for component in components_in(subject) for name in needs_of(component)]


def draw_side(names: list[str], pools: Mapping[str, Labels], y: Labels) -> dict[str, Labels]:
    """Return the named columns and those of `pools`, with a value for each of `y`."""
    side = {}
    for name in (*names, *pools):
        rng = np.random.default_rng(derive_seed(0, name))
        if name == "first_label" and name not in pools:  # By convention it holds labels, some of them wrong.
            side[name] = np.where(rng.random(len(y)) < 0.2, rng.permutation(y), y)
        else:
            side[name] = np.resize(rng.permutation(pools.get(name, _NUMBERS)), len(y))
            rng.shuffle(side[name])
    return side
