"""Choosing a setting from held-out losses."""

import numpy as np
from numpy.typing import ArrayLike


def simplest_good(losses: ArrayLike) -> int:
    """Return the first candidate whose loss is within one standard error of the best one's.

    `losses` has a row for each candidate, simplest first, and a column for each fold. With few target rows
    the best candidate is often best by luck, and a ratio that is too flat does less harm than a noisy one.
    """
    table = np.asarray(losses)
    excess = table - table[table.mean(axis=1).argmin()]
    standard_error = excess.std(axis=1, ddof=1) / np.sqrt(table.shape[1])
    return int((excess.mean(axis=1) <= standard_error).argmax())
