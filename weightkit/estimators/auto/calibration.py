"""Adjusting class probabilities: each scheme's before they are averaged, and the average's afterwards."""

from collections.abc import Callable
from typing import Protocol, Self, runtime_checkable

import attrs
import numpy as np
from scipy.special import chdtri, softmax

from weightkit.core import Floats, Mask, Sample, number, to_log
from weightkit.core.folds import count_scored_units, scored_rows
from weightkit.core.metrics import as_outputs


@attrs.frozen(eq=False)
class Sharpening:
    """Turns class probabilities p into ``π′·(p/π)^s``, normalised, for each s of `sharpnesses`.

    A strong penalty finds a good direction but underconfident probabilities, which stay near the class
    frequencies π of the training weights; sharpening undoes that. π′ is π, moved towards the target's own
    frequencies as far as those differ significantly from the source's. With no π, outputs stay as they are.
    """

    log_trained: Floats | None = None
    log_expected: Floats | None = None
    sharpnesses: tuple[float, ...] = (1.0,)

    @classmethod
    def fit(cls, weights: Floats, sample: Sample, sharpnesses: tuple[float, ...]) -> Self:
        """Return the sharpening of a classifier that was trained on `sample` with these weights."""
        truth = as_outputs(sample)
        trained = np.log((weights @ truth).clip(min=1e-12))
        is_scored = sample.rows(scored_rows(sample))
        if not sample.domains.source_names or not is_scored.any():
            return cls(trained, trained, sharpnesses)
        source = _frequencies(truth, sample, ~sample.domains.is_target)
        target = _frequencies(truth, sample, is_scored)
        chi_square = count_scored_units(sample) * ((target - source) ** 2 / source).sum()
        # π is kept whole up to the critical value at 1%, and less of it the further that is passed.
        critical_value = chdtri(len(source) - 1, 0.01)
        kept = min(1.0, critical_value / max(chi_square, 1.0))
        return cls(trained, kept * trained + (1 - kept) * np.log(target), sharpnesses)

    def __call__(self, outputs: Floats) -> Floats:
        """Return the outputs with a new first axis, one entry per sharpness."""
        if self.log_trained is None or self.log_expected is None:
            return outputs[np.newaxis]
        evidence = np.multiply.outer(self.sharpnesses, to_log(outputs) - self.log_trained)
        return np.asarray(softmax(self.log_expected + evidence, axis=-1))


def _frequencies(truth: Floats, sample: Sample, rows: Mask) -> Floats:
    """Return the class frequencies of these rows, with at least half a row in each class."""
    return np.asarray(np.average(truth[rows], axis=0, weights=sample.mass[rows]).clip(min=0.5 / rows.sum()))


@runtime_checkable
class Calibration(Protocol):
    """What the ``calibration`` parameter of `AutoTransferClassifier` takes."""

    def fit(self, probabilities: Floats, truth: Floats, mass: Floats) -> Callable[[Floats], Floats]:
        """Return the map from the average's probabilities to calibrated ones. It is stored with the model.

        `probabilities` and the one-hot `truth` are those of held-out target rows, shape (n_rows,
        n_classes). `mass` weighs the rows, and sums to the number of independent ones.
        """
        ...


@attrs.frozen
class TemperatureScaling:
    """Calibrate as ``(1 − ε)·normalised(π·(p/π)^s) + ε·π``, where π holds the target's class frequencies.

    s and ε are posterior means on the held-out rows, so that a few rows change little. Their priors have
    heavy tails, so that a model with no skill falls back to π, even one that only ever says 0 or 1.

    Parameters
    ----------
    spread : float above 0
        The scale of the prior of ln s about 0, which is Student's with three degrees of freedom.
    min_gain : float, optional
        Leave the probabilities as they are unless calibration lowers the total held-out log loss this much.
    """

    spread: float = attrs.field(default=0.2, validator=number(above=0))
    min_gain: float | None = attrs.field(default=None, validator=number(low=0, optional=True))

    def fit(self, probabilities: Floats, truth: Floats, mass: Floats) -> "Temperature":
        counts = mass @ truth + 0.5
        frequencies = counts / counts.sum()

        # The posterior of ln s and ε, on a grid with a row for each ln s.
        log_powers, floors = np.linspace(-3, 2, 41), np.geomspace(1e-3, 1, 25)
        log_prior_of_power = -2 * np.log1p((log_powers / self.spread) ** 2 / 3)
        log_prior_of_floor = -0.5 * np.log(floors)
        log_posterior = np.add.outer(log_prior_of_power, log_prior_of_floor)
        for row, log_power in zip(log_posterior, log_powers, strict=True):
            powered = Temperature(np.exp(log_power), 0.0, frequencies)(probabilities)
            likelihoods = (powered * truth).sum(axis=1)
            row += np.log(np.outer(1 - floors, likelihoods) + np.outer(floors, truth @ frequencies)) @ mass
        posterior = softmax(log_posterior)

        power = np.exp(posterior.sum(axis=1) @ log_powers)
        floor = posterior.sum(axis=0) @ floors
        fitted = Temperature(float(power), float(floor), frequencies)
        if self.min_gain is not None:
            gains = _log_likelihoods(fitted(probabilities), truth) - _log_likelihoods(probabilities, truth)
            if mass @ gains < self.min_gain:
                return Temperature(1.0, 0.0, frequencies)
        return fitted


def _log_likelihoods(probabilities: Floats, truth: Floats) -> Floats:
    return np.asarray(np.log((probabilities * truth).sum(axis=1) + 1e-12))


@attrs.frozen(eq=False)
class Temperature:
    """A fitted `TemperatureScaling`."""

    power: float
    floor: float
    frequencies: Floats

    def __call__(self, probabilities: Floats) -> Floats:
        scaled = self.frequencies * (probabilities / self.frequencies) ** self.power
        return np.asarray(
            (1 - self.floor) * scaled / scaled.sum(axis=1, keepdims=True) + self.floor * self.frequencies
        )
