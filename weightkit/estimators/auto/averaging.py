"""How much each candidate counts, given its residuals on held-out rows."""

import numpy as np
from scipy.optimize import nnls

from weightkit.core import Floats

_RIDGE = 1e-3


def stacking_weights(residuals: Floats, mass: Floats, seed: int, n_draws: int = 100) -> Floats:
    """Return the weights, summing to 1, whose average of the candidates has the lowest squared loss.

    On a few rows that optimum is erratic, so it is averaged over random reweightings of the rows (the
    Bayesian bootstrap). Candidates that the rows cannot tell apart then share the weight, and one that is
    plainly bad gets none.

    Parameters
    ----------
    residuals : ndarray of shape (n_candidates, n_rows) or (n_candidates, n_rows, n_classes)
    mass : ndarray of shape (n_rows,)
    """
    n_candidates, n_rows = residuals.shape[:2]
    scaled = residuals.reshape(n_candidates, n_rows, -1) / (np.abs(residuals).max() or 1)
    draws = np.random.default_rng(seed).exponential(size=(n_draws, n_rows)) * (mass / mass.max())
    total = np.zeros(n_candidates)
    for draw in draws:
        flat = (scaled * np.sqrt(draw)[:, np.newaxis]).reshape(n_candidates, -1)
        total += _best_average(flat @ flat.T)
    return total / n_draws


def _best_average(gram: Floats) -> Floats:
    """Minimise ``w·gram·w`` over the simplex, by way of ``v·gram·v − 2·Σv`` over ``v ≥ 0``."""
    norms = np.sqrt(np.diag(gram))
    if not norms.all():
        return np.asarray((norms == 0) / (norms == 0).sum())
    # The slight ridge splits the weight evenly between identical candidates.
    lower = np.linalg.cholesky(gram / np.outer(norms, norms) + _RIDGE * np.eye(len(gram)))
    weights: Floats = nnls(lower.T, np.linalg.solve(lower, norms.min() / norms))[0] / norms
    return weights / float(weights.sum())
