"""How much each candidate counts, given its outputs on held-out target rows."""

from typing import Protocol, Self, runtime_checkable

import attrs
import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import softmax

from weightkit.core import Floats, Indices, Mask, number, to_log
from weightkit.limits import MAX_DRAWS

_TARGET_ONLY_SHARES = (0.0, 0.15, 0.5, 0.85, 1.0)
_LOOSE_PROBABILITY = 0.3


@attrs.frozen(eq=False)
class HeldOut:
    """The candidates' outputs on target rows that they were not fitted on.

    A candidate whose probabilities enter at several sharpnesses counts as that many models.

    Attributes
    ----------
    outputs : ndarray of shape (n_models, n_rows) or (n_models, n_rows, n_classes)
    truth : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The numbers, or the classes one-hot.
    priors : ndarray of shape (n_models,)
    uses_source : ndarray of bool, of shape (n_models,)
    mass : ndarray of shape (n_rows,)
        Each row's `sample_weight`.
    units : ndarray of shape (n_rows,)
        A code that rows share if they are not independent, as those of one group.
    """

    outputs: Floats
    truth: Floats
    priors: Floats
    uses_source: Mask
    mass: Floats
    units: Indices

    @property
    def effective_mass(self) -> Floats:
        """`mass`, scaled to sum to the number of independent units."""
        return self.mass / float(self.mass.sum()) * len(np.unique(self.units))

    def subset(self, models: Mask, rows: Mask) -> Self:
        """Return the outputs of some models on some rows."""
        outputs, truth = self.outputs[models][:, rows], self.truth[rows]
        return type(self)(
            outputs, truth, self.priors[models], self.uses_source[models], self.mass[rows], self.units[rows]
        )


@runtime_checkable
class Averaging(Protocol):
    """What the ``averaging`` parameter of an automatic estimator takes."""

    def weigh(self, held_out: HeldOut, seed: int) -> Floats:
        """Return a weight of 0 or more for each model, shape (n_models,), summing to 1."""
        ...


@attrs.frozen
class PosteriorAveraging:
    """Sample weight vectors around the priors, and average them by their held-out likelihood.

    Freely fitted weights are noisy on a few dozen rows, and fixed ones fail on a bad source. In each vector
    the target-only models' total takes one of a few values. That total, and the rest among the models that
    use the source, are split by Dirichlet distributions centred on the priors.

    Parameters
    ----------
    concentration : float above 0
        Of the Dirichlet distribution. The higher, the more evidence it takes to leave the priors. Some
        draws have a concentration of 1, so that one model can take all the weight.
    distrust : float between 0 and 1
        The prior probability that the target-only models deserve half the weight or more.
    n_draws : int
        The number of weight vectors.
    """

    concentration: float = attrs.field(default=10.0, validator=number(above=0))
    distrust: float = attrs.field(default=0.15, validator=number(0, 1))
    n_draws: int = attrs.field(default=1000, validator=number(low=1, high=MAX_DRAWS, whole=True))

    def weigh(self, held_out: HeldOut, seed: int) -> Floats:
        draws, log_priors = self._draw(held_out, np.random.default_rng(seed))
        losses = _negative_log_likelihoods(draws, held_out)
        return np.asarray(softmax(log_priors - losses) @ draws)

    def _draw(self, held_out: HeldOut, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return random weight vectors, one a row, and the log of each one's prior probability."""
        draws = np.zeros((self.n_draws, len(held_out.priors)))
        shares = np.resize(_TARGET_ONLY_SHARES, self.n_draws)  # The target-only models' total, by draw.
        is_loose = np.arange(self.n_draws) < self.n_draws // 2
        for side, share in ((held_out.uses_source, 1 - shares), (~held_out.uses_source, shares)):
            if not side.any():
                continue
            priors = held_out.priors[side] / held_out.priors[side].sum()
            for rows, concentration in ((is_loose, 1.0), (~is_loose, self.concentration)):
                weights = rng.dirichlet(concentration * priors, rows.sum())
                # The small addition keeps a draw from being all 0 when the other side has no models.
                draws[np.ix_(rows, side)] = weights * (share[rows, np.newaxis] + 1e-9)
        # Two of the target-only shares are under a half, and three are a half or more.
        probabilities = np.where(shares < 0.5, (1 - self.distrust) / 2, self.distrust / 3)
        probabilities *= np.where(is_loose, _LOOSE_PROBABILITY, 1 - _LOOSE_PROBABILITY)
        return draws / draws.sum(axis=1, keepdims=True), to_log(probabilities)


def _negative_log_likelihoods(draws: Floats, held_out: HeldOut) -> Floats:
    """Return that of the held-out rows under each weight vector, up to a constant."""
    mass, outputs, truth = held_out.effective_mass, held_out.outputs, held_out.truth
    if truth.ndim == 2:
        likelihoods = (outputs * truth).sum(axis=2) + 0.01  # So that no single row rules a draw out.
        batches = np.array_split(draws, 20)  # To bound the memory.
        return np.concatenate([-np.log(batch @ likelihoods) @ mass for batch in batches])
    # Gaussian errors, at the variance that suits each draw best.
    residuals = scaled_to_one(outputs - truth)
    gram = (residuals * mass) @ residuals.T
    squares = ((draws @ gram) * draws).sum(axis=1)
    return np.asarray(mass.sum() / 2 * np.log(squares.clip(min=1e-30)))


def scaled_to_one(values: Floats) -> Floats:
    """Divide by the largest size, unless all are 0, so that their squares neither overflow nor vanish."""
    largest = float(np.abs(values).max())
    if largest == 0:
        return values
    return values / largest


@attrs.frozen
class ExponentialAveraging:
    """Weigh by ``prior · exp(−total Brier loss)``, which leaves the prior only as mistakes pile up.

    In a regression the loss is the squared error over twice the best model's mean squared error.
    """

    def weigh(self, held_out: HeldOut, seed: int) -> Floats:
        squares = (held_out.outputs - held_out.truth) ** 2
        totals = squares.reshape(*squares.shape[:2], -1).sum(axis=2) @ held_out.effective_mass
        if held_out.truth.ndim == 1:
            best_error = totals.min() / held_out.effective_mass.sum()
            if best_error > 0:
                totals = totals / (2 * best_error)
            elif totals.max() / 1e3 > 0:
                totals = totals / (totals.max() / 1e3)  # One model is perfect, so the worst sets the scale.
        return np.asarray(softmax(np.log(held_out.priors) - totals))


@attrs.frozen
class StackedAveraging:
    """Find the average with the lowest squared error, under many random reweightings of the rows.

    On a few rows one such optimum is erratic. Their mean (a Bayesian bootstrap) shares the weight among
    models that the rows cannot tell apart, and gives none to one that is plainly bad. A prior that is
    e times lower costs a model one more row's worth of loss.

    Parameters
    ----------
    n_draws : int
    """

    n_draws: int = attrs.field(default=50, validator=number(low=1, high=MAX_DRAWS, whole=True))

    def weigh(self, held_out: HeldOut, seed: int) -> Floats:
        units, priors = pd.factorize(held_out.units)[0], held_out.priors
        n_units = units.max() + 1
        residuals = (held_out.outputs - held_out.truth).reshape(len(priors), -1)
        handicaps = np.sqrt(1 + np.log(priors.max() / priors) / n_units)
        scaled = scaled_to_one(residuals) * handicaps[:, np.newaxis]

        # The rows of a unit share its random weight, and so do the classes of a row.
        draws = np.random.default_rng(seed).exponential(size=(self.n_draws, n_units))[:, units]
        draws = draws * (held_out.mass / held_out.mass.max())
        draws = draws.repeat(held_out.truth[0].size, axis=1)
        grams = ((scaled * draw) @ scaled.T for draw in draws)
        return np.asarray(np.mean([_best_average(gram, 1 / n_units) for gram in grams], axis=0))


def _best_average(gram: Floats, ridge: float) -> Floats:
    """Minimise ``w·gram·w`` over the simplex, by way of ``v·gram·v − 2·Σv`` over ``v ≥ 0``."""
    norms = np.sqrt(np.diag(gram))
    is_perfect = norms == 0
    if is_perfect.any():
        return np.asarray(is_perfect / is_perfect.sum())
    lower = np.linalg.cholesky(gram / np.outer(norms, norms) + ridge * np.eye(len(gram)))
    weights: Floats = nnls(lower.T, np.linalg.solve(lower, norms.min() / norms))[0] / norms
    return weights / float(weights.sum())
