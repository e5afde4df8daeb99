"""Seeds that depend on what they are for, and not on the order in which they are asked for."""

import hashlib
from numbers import Integral
from typing import TypeAlias

import numpy as np

from weightkit.core.arrays import Indices
from weightkit.core.errors import SchemeError

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

_SEED_LIMIT = 2**31 - 1  # LightGBM and libsvm take signed 32-bit seeds.


def run_seed(random_state: RandomState) -> int:
    """Turn a `random_state` into the one seed of a run. NumPy's global state is never touched."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(_SEED_LIMIT))
    raise SchemeError(f"random_state must be an integer, a NumPy generator or None; got {random_state!r}.")


def derive_seed(seed: int, *purpose: int | str | bytes) -> int:
    """Return the seed for one purpose within a run."""
    return int.from_bytes(hashlib.sha256(repr((seed, purpose)).encode()).digest()) % _SEED_LIMIT


def at_most(n_rows: int, rows: Indices) -> Indices:
    """Draw from `rows` at random, since they often follow a pattern, but with a fixed seed."""
    if len(rows) <= n_rows:
        return rows
    return np.random.default_rng(0).choice(rows, n_rows, replace=False)
