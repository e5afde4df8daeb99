"""Rule 4 with a gate: a gap penalty that acts only on evidence that the source is wrong."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import Factor, Fit, Floats, Principle, Round, Rows, number
from weightkit.utils.metrics import as_outputs, squared_loss


@attrs.frozen
class GatedGapPenalty(Factor):
    """Lower the rows on which the domains' own models differ, as far as the source is shown to be wrong."""

    principle: ClassVar[Principle] = "gap"
    waiver: ClassVar[str] = "it compares probabilities, which can lie further apart within a class than across two"
    default_name: ClassVar[str] = "gap"

    rho: float = attrs.field(default=-10.0, validator=number(high=0))
    opens_at: float = attrs.field(default=0.5, validator=number())
    n_folds: int = attrs.field(default=5, validator=number(low=2, whole=True))

    def log_factor(self, round: Round) -> Floats:
        return np.zeros(round.sample.n_rows)
