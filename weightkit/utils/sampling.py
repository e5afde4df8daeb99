"""Bounding the rows that an estimate is made from."""

import numpy as np

from weightkit.core import Indices


def at_most(n_rows: int, rows: Indices) -> Indices:
    """Draw from `rows` at random, since they often follow a pattern, but with a fixed seed."""
    if len(rows) <= n_rows:
        return rows
    return np.random.default_rng(0).choice(rows, n_rows, replace=False)
