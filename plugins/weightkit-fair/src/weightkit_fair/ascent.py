"""Gradient ascent on Lagrange multipliers, one for each cell, until the cells' rates meet."""

import numpy as np

from weightkit.core import Floats

_SMALLEST_STEP = 0.01
_LOOK_AHEAD = 3
# A gap that cannot be closed would otherwise pile all the weight on one cell.
_LOWEST, _HIGHEST = -3.0, 1.5
_LARGEST_MULTIPLIER = 3.0


def ascend(
    memory: Floats | None, hits: Floats, sizes: Floats, tolerance: float, largest_step: float
) -> Floats:
    """Move each cell's rate, ``hits / sizes``, towards everybody's. An empty cell has no rate, and rests.

    Return the cells' log-weights, multipliers, steps and gradients, stacked in that order.
    """
    _, multiplier, step, last_gradient = (0.0, 0.0, largest_step, 0.0) if memory is None else memory
    has_rows = sizes > 0
    rate = hits / np.where(has_rows, sizes, 1)
    total = sizes.sum(axis=0)
    total[total == 0] = 1
    shortfall = (hits.sum(axis=0) / total - rate) * has_rows

    # Within the tolerance this is minus the multiplier, so a cell lets go of what it no longer needs.
    gradient = shortfall - (shortfall + multiplier).clip(-tolerance, tolerance)
    # No one step suits both a small tree and a whole refit. As in Rprop, one that overshot is halved.
    step = (step * np.where(gradient * last_gradient < 0, 0.5, 1.1)).clip(_SMALLEST_STEP, largest_step)
    multiplier = (multiplier + step * gradient).clip(-_LARGEST_MULTIPLIER, _LARGEST_MULTIPLIER)

    # A model lags behind its weights, and would swing if they did not look ahead.
    ahead = multiplier + _LOOK_AHEAD * step * gradient
    # To raise one subgroup against everybody is also to lower the others.
    log_weight = (ahead - (sizes * ahead).sum(axis=0) / total).clip(_LOWEST, _HIGHEST)
    return np.array([log_weight, multiplier, step, gradient])
