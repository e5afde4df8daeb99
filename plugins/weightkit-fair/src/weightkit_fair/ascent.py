"""Gradient ascent on the cells' log-weights, which act as the Lagrange multipliers of their rates."""

import numpy as np

from weightkit.core import Floats

_SMALLEST_STEP, _LARGEST_STEP = 0.01, 1.0
_LOOK_AHEAD = 3
# A gap that cannot be closed would otherwise pile all the weight on one cell.
_LOWEST, _HIGHEST = -3.0, 1.5


def ascend(memory: Floats | None, shortfall: Floats, tolerance: float) -> Floats:
    """Return each cell's log-weight, step and gradient after one more round, stacked in that order."""
    log_weight, step, last_gradient = (0.0, _LARGEST_STEP, 0.0) if memory is None else memory
    # Within the tolerance this is minus the log-weight, so a cell lets go of what it no longer needs.
    gradient = shortfall - (shortfall + log_weight).clip(-tolerance, tolerance)
    # No one step suits both a small tree and a whole refit. As in Rprop, one that overshot is halved.
    step = (step * np.where(gradient * last_gradient < 0, 0.5, 1.1)).clip(_SMALLEST_STEP, _LARGEST_STEP)
    return np.array([(log_weight + step * gradient).clip(_LOWEST, _HIGHEST), step, gradient])


def looking_ahead(memory: Floats) -> Floats:
    """Return the log-weights a few steps on. A model lags behind its weights, and would swing without."""
    log_weight, step, gradient = memory
    return np.asarray(log_weight + _LOOK_AHEAD * step * gradient).clip(_LOWEST, _HIGHEST)
