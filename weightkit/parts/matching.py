"""A part for the `initial` slot that makes the source resemble the target."""

from functools import partial

import attrs
import numpy as np

from weightkit.core import Floats, Sample, log_total, normalise, number, to_weights, with_share
from weightkit.core.metrics import as_outputs
from weightkit.core.sharing import recall
from weightkit.core.validation import numeric

_MOST_COLUMNS = 200
_MOST_STEPS = 30


@attrs.frozen
class MatchedSource:
    """Tilt the source so that the means of its labels and columns come close to the target's.

    A source row starts at ``exp(θ·z)``, where z holds its standardised label and columns, and θ minimises
    ``ln mean_S(exp(θ·z)) − θ·mean_T(z) + penalty·‖θ‖² / (2·n_T)``: entropy balancing, with a ridge. The
    columns count only if X is a dense table of at most 200 finite numeric columns; otherwise z is the label.

    Parameters
    ----------
    share : float between 0 and 1, optional
        The target's share of the weight. By default it is that of its rows.
    penalty : float above 0
        Keeps the tilt from chasing the noise in a small target's means.
    """

    share: float | None = attrs.field(default=None, validator=number(0, 1, optional=True))
    penalty: float = attrs.field(default=10.0, validator=number(above=0))

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        log_weights = np.log(sample.mass)
        source = sample.rows("source")
        if source.any():
            tilted = recall((_tilt, sample, self.penalty), partial(_tilt, sample, self.penalty))
            log_weights[source] = tilted + log_total(log_weights[source])
        return log_weights if self.share is None else with_share(log_weights, ~source, self.share)


def _tilt(sample: Sample, penalty: float) -> Floats:
    """Return the source's normalised log-weights, by damped Newton steps."""
    source, target = sample.indices("source"), sample.indices("target")
    z = _standardised(sample)
    z_source = z[source]
    log_mass = np.log(sample.mass[source])
    wanted = np.average(z[target], axis=0, weights=sample.mass[target])
    ridge = penalty / sample.size("target")
    theta = np.zeros(z.shape[1])
    objective = partial(_objective, log_mass, z_source, wanted, ridge)
    for _ in range(_MOST_STEPS):
        weights = to_weights(log_mass + z_source @ theta)
        mean = weights @ z_source
        spread = (z_source - mean) * np.sqrt(weights)[:, np.newaxis]
        gradient = mean - wanted + ridge * theta
        step = np.linalg.solve(spread.T @ spread + ridge * np.eye(len(theta)), gradient)
        start = objective(theta)
        while objective(theta - step) > start + 1e-12:
            step /= 2
        theta -= step
        if gradient @ step < 1e-9:
            break
    return normalise(log_mass + z_source @ theta)


def _objective(log_mass: Floats, z_source: Floats, wanted: Floats, ridge: float, theta: Floats) -> float:
    return log_total(log_mass + z_source @ theta) - float(theta @ wanted - ridge * theta @ theta / 2)


def _standardised(sample: Sample) -> Floats:
    z = as_outputs(sample).reshape(sample.n_rows, -1)
    columns = numeric(sample.X)
    if isinstance(columns, np.ndarray) and columns.shape[1] <= _MOST_COLUMNS:
        z = np.column_stack([z, columns])
    shares = sample.mass / sample.mass.sum()
    z = z - z[0]  # A constant column is then exactly 0.
    z /= np.where(z.any(axis=0), np.abs(z).max(axis=0), 1)
    z -= shares @ z
    deviation = np.sqrt(shares @ z**2)
    return np.asarray(z / np.where(deviation > 1e-8, deviation, 1))
