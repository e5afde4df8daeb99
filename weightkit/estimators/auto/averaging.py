"""How much each candidate counts, given its residuals on held-out rows."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from weightkit.core import Floats

_RIDGE_ROWS = 1.0


def average_weights(residuals: Floats, priors: Floats, mass: Floats, seed: int, n_draws: int = 50) -> Floats:
    """Return a weight for each reading of each candidate, shape (n_candidates, n_readings), summing to 1.

    Parameters
    ----------
    residuals : ndarray of shape (n_candidates, n_readings, n_rows), or with a last axis of classes
    priors : ndarray of shape (n_candidates,)
    mass : ndarray of shape (n_rows,)
    """
    if residuals.ndim == 4:
        return _by_evidence(residuals, priors, mass)
    return _by_stacking(residuals[:, 0], priors, mass, seed, n_draws)[:, np.newaxis]


def _by_evidence(residuals: Floats, priors: Floats, mass: Floats) -> Floats:
    """Weigh by ``prior · exp(−total Brier loss)``, which leaves the prior only as mistakes pile up."""
    totals = (residuals**2).sum(axis=-1) @ (mass / mass.mean())
    return np.asarray(softmax(np.log(priors)[:, np.newaxis] - totals))


def _by_stacking(residuals: Floats, priors: Floats, mass: Floats, seed: int, n_draws: int) -> Floats:
    """Find the average with the lowest squared error, under many random reweightings of the rows.

    On a few rows one such optimum is erratic. Their mean (a Bayesian bootstrap) shares the weight among
    candidates that the rows cannot tell apart, and gives none to one that is plainly bad. A prior that is
    e times lower costs a candidate one more row's worth of loss.
    """
    handicaps = np.sqrt(1 + np.log(priors.max() / priors) / len(mass))
    scaled = residuals / (np.abs(residuals).max() or 1) * handicaps[:, np.newaxis]
    draws = np.random.default_rng(seed).exponential(size=(n_draws, len(mass))) * (mass / mass.max())
    grams = ((scaled * draw) @ scaled.T for draw in draws)
    return np.asarray(np.mean([_best_average(gram, _RIDGE_ROWS / len(mass)) for gram in grams], axis=0))


def _best_average(gram: Floats, ridge: float) -> Floats:
    """Minimise ``w·gram·w`` over the simplex, by way of ``v·gram·v − 2·Σv`` over ``v ≥ 0``."""
    norms = np.sqrt(np.diag(gram))
    if not norms.all():
        return np.asarray((norms == 0) / (norms == 0).sum())
    lower = np.linalg.cholesky(gram / np.outer(norms, norms) + ridge * np.eye(len(gram)))
    weights: Floats = nnls(lower.T, np.linalg.solve(lower, norms.min() / norms))[0] / norms
    return weights / float(weights.sum())
