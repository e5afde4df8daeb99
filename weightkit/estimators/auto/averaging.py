"""How much each candidate counts, given its residuals on held-out rows."""

import attrs
import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from weightkit.core import Features, Floats, Sample, to_log
from weightkit.core.scoring import as_outputs
from weightkit.engine import Ensemble, Run

SHARPNESSES = (1.0, 3.0, 9.0)
_RIDGE_ROWS = 2.0


@attrs.frozen(eq=False)
class Readings:
    """A fitted candidate, with the ways in which its output can be read.

    A strong penalty finds a good direction but timid probabilities, in which the class frequencies π outvote
    the evidence. So probabilities are read as ``π·(p/π)^s``, normalised, at each of `SHARPNESSES`.
    Numbers have one reading.
    """

    ensemble: Ensemble
    class_frequencies: Floats | None

    @classmethod
    def of(cls, run: Run, sample: Sample) -> "Readings":
        """Take the class frequencies under the run's own weights."""
        return cls(run.ensemble, None if sample.classes is None else run.relevance @ as_outputs(sample))

    def __call__(self, X: Features) -> Floats:
        """Return the outputs, shape (n_readings, n_rows) or (n_readings, n_rows, n_classes)."""
        outputs = self.ensemble.combine(X)
        if self.class_frequencies is None:
            return outputs[np.newaxis]
        base = np.log(self.class_frequencies.clip(min=1e-12))
        return np.asarray(softmax(base + np.multiply.outer(SHARPNESSES, to_log(outputs) - base), axis=-1))


def average_weights(residuals: Floats, priors: Floats, mass: Floats, seed: int, n_draws: int = 50) -> Floats:
    """Return a weight for each reading of each candidate, shape (n_candidates, n_readings), summing to 1.

    Parameters
    ----------
    residuals : ndarray of shape (n_candidates, n_readings, n_rows), or with a last axis of classes
    priors : ndarray of shape (n_candidates,)
        Used for classes only.
    mass : ndarray of shape (n_rows,)
    """
    if residuals.ndim == 4:
        return _by_evidence(residuals, priors, mass)
    return _by_stacking(residuals[:, 0], mass, seed, n_draws)[:, np.newaxis]


def _by_evidence(residuals: Floats, priors: Floats, mass: Floats) -> Floats:
    """Weigh by ``prior · exp(−total Brier loss)``, which leaves the prior only as mistakes pile up."""
    totals = (residuals**2).sum(axis=-1) @ (mass / mass.mean())
    return np.asarray(softmax(np.log(priors)[:, np.newaxis] - totals))


def _by_stacking(residuals: Floats, mass: Floats, seed: int, n_draws: int) -> Floats:
    """Find the average with the lowest squared error, under many random reweightings of the rows.

    On a few rows one such optimum is erratic. Their mean (a Bayesian bootstrap) shares the weight among
    candidates that the rows cannot tell apart, and gives none to one that is plainly bad.
    """
    scaled = residuals / (np.abs(residuals).max() or 1)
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
