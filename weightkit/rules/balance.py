"""Rule 2: keep the weights balanced."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import Constraint, Floats, Principle, Round, normalise, number, one_of, to_weights


@attrs.frozen
class Clip(Constraint):
    """Cap each row's weight.

    As in gapBoost, the weights are normalised, cut at the cap once, and normalised again, so a weight can
    end above the cap. A row with a `sample_weight` of 3 has three times the cap.

    Parameters
    ----------
    cap : float above 0, optional
        gapBoost's γ_max. The default is ``1/sqrt(n_T)``.
    exact : bool
        Hand the excess to the other rows in proportion until no weight is above the cap. If the cap is
        too low for the weights to sum to 1, they become uniform, which is as near as they can get.
    """

    principle: ClassVar[Principle] = "balance"

    cap: float | None = attrs.field(default=None, validator=number(above=0, optional=True))
    exact: bool = attrs.field(default=False, validator=one_of(False, True))

    def project(self, log_weights: Floats, round: Round) -> Floats:
        cap = 1 / math.sqrt(round.sample.size("target")) if self.cap is None else self.cap
        # The weights' mean is at least their geometric mean. That bound spares most rounds an exponential.
        n_rows = len(log_weights)
        log_largest = log_weights.max() - log_weights.sum() / n_rows - math.log(n_rows)
        if log_largest < math.log(cap) + math.log(round.sample.mass.min()):
            return log_weights
        if (to_weights(log_weights) <= cap * round.sample.mass).all():
            return log_weights
        normalised = normalise(log_weights)
        log_caps = math.log(cap) + np.log(round.sample.mass)
        lift = _lift_to_fill(normalised, log_caps) if self.exact else 0.0
        return normalise(np.minimum(normalised + lift, log_caps))


def _lift_to_fill(log_weights: Floats, log_caps: Floats) -> float:
    """Return ln s such that ``min(s·w, cap)`` sums to 1, or caps every row if it cannot."""
    active = log_weights > -np.inf
    log_weights = log_weights[active]
    log_caps = log_caps[active]
    lift_to_cap = log_caps - log_weights
    order = np.argsort(lift_to_cap)
    # Entry k supposes that the k rows nearest their caps are capped, and the rest share what is left.
    left = 1 - np.concatenate([[0.0], np.cumsum(np.exp(log_caps[order].clip(max=0)))[:-1]])
    log_rest = np.logaddexp.accumulate(log_weights[order][::-1])[::-1]
    lifts = np.log(left[left > 0]) - log_rest[left > 0]
    fits = lifts <= lift_to_cap[order][: len(lifts)]
    return float(lifts[fits.argmax()] if fits.any() else lift_to_cap[order][len(lifts) - 1])
