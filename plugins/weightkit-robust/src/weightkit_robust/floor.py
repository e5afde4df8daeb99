"""A floor on the effective sample size."""

from typing import ClassVar

import attrs
import numpy as np
from scipy.optimize import brentq

from weightkit.core import (
    Constraint,
    Floats,
    Principle,
    Round,
    effective_size,
    log_total,
    number,
    one_of,
    to_weights,
)


@attrs.frozen
class EffectiveSizeFloor(Constraint):
    """Flatten the weights just enough to keep their effective sample size above a floor.

    The weights are raised to the largest power ``t ≤ 1`` at which ``(Σw)² / Σw²`` reaches `fraction` of
    the rows that hold weight. Unlike a cap, this keeps the order of the rows and needs no scale.

    Parameters
    ----------
    fraction : float between 0 and 1
        0 never acts, and 1 makes the weights uniform.
    per_domain : bool
        Hold the floor within the target and within each source, and leave their shares as they are.
        Otherwise a small target that holds much of the weight counts as a collapse, and is flattened.

    Examples
    --------
    >>> import weightkit as wk
    >>> list(wk.schemes.adaboost().with_rule("floor", EffectiveSizeFloor(0.25)).rules)
    ['error', 'floor']
    """

    principle: ClassVar[Principle] = "balance"
    default_name: ClassVar[str] = "floor"

    fraction: float = attrs.field(default=0.5, validator=number(0, 1))
    per_domain: bool = attrs.field(default=False, validator=one_of(False, True))

    def project(self, log_weights: Floats, round: Round) -> Floats:
        sample = round.sample
        groups = [sample.indices("target"), *sample.sources] if self.per_domain else [sample.indices("all")]
        flattened = log_weights.copy()
        for group in groups:
            if len(rows := group[log_weights[group] > -np.inf]):
                flattened[rows] = self._flatten(log_weights[rows], sample.mass[rows])
        return flattened

    def _flatten(self, log_weights: Floats, mass: Floats) -> Floats:
        """Return log-weights of the same total that meet the floor."""
        log_mass = np.log(mass)

        def raised(power: float) -> Floats:
            return log_mass + power * (log_weights - log_mass)

        def surplus(power: float) -> float:
            return effective_size(to_weights(raised(power)), mass) / float(mass.sum()) - self.fraction

        if surplus(1) >= 0:
            return log_weights
        flat = raised(brentq(surplus, 0, 1, xtol=1e-15) if surplus(0) > 1e-12 else 0)
        return flat - log_total(flat) + log_total(log_weights)
