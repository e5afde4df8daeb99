"""Gradient ascent on Lagrange multipliers, one for each cell, until the cells' rates meet."""

import numpy as np

from weightkit.core import Floats

_SMALLEST_STEP = 0.01
_LOOK_AHEAD = 3
# A gap that cannot be closed would otherwise pile all the weight on one cell.
_LOWEST, _HIGHEST = -3.0, 1.5
_LARGEST_MULTIPLIER = 3.0


def ascend(memory: Floats | None, hits: Floats, sizes: Floats, tolerance: float, share: float) -> Floats:
    """Move each cell's rate, ``hits / sizes``, towards everybody's. An empty cell has no rate, and rests.

    The round earns a `share` of a step. Return the cells' log-weights, multipliers, steps and gradients, and
    the usual share, stacked in that order.
    """
    if memory is None:
        memory = np.zeros((5, *hits.shape))
        memory[2] = 1
    _, multiplier, step, last_gradient, usual_share = memory
    if 2 * share <= usual_share[0, 0]:
        # The rates of an epoch's last few rows are chance, and would halve the step again and again.
        return np.array([*memory[:-1], usual_share / 2])

    has_rows = sizes > 0
    rate = hits / np.where(has_rows, sizes, 1)
    total = sizes.sum(axis=0)
    total[total == 0] = 1
    shortfall = (hits.sum(axis=0) / total - rate) * has_rows

    gradient = shortfall
    if tolerance > 0:
        # Within the tolerance this is minus the multiplier, so a cell lets go of what it no longer needs.
        gradient = shortfall - (shortfall + multiplier).clip(-tolerance, tolerance)
    # No one step suits both a small tree and a whole refit. As in Rprop, one that overshot is halved.
    step = (step * np.where(gradient * last_gradient < 0, 0.5, 1.1)).clip(_SMALLEST_STEP / share, 1.0)
    move = share * step * gradient
    multiplier = (multiplier + move).clip(-_LARGEST_MULTIPLIER, _LARGEST_MULTIPLIER)

    # A model lags behind its weights, and would swing if they did not look ahead.
    ahead = multiplier + _LOOK_AHEAD * move
    # To raise one subgroup against everybody is also to lower the others.
    log_weight = (ahead - (sizes * ahead).sum(axis=0) / total).clip(_LOWEST, _HIGHEST)
    return np.array([log_weight, multiplier, step, gradient, np.full(hits.shape, share)])
