"""Parts for the `loss` slot: how wrong a fit is on each row, from 0 to 1."""

from typing import ClassVar, Literal

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, REGRESSION, Fit, Floats, Loss, Rows, Task, one_of
from weightkit.core.fit import on_rows

LossShape = Literal["linear", "square", "exponential"]


@attrs.frozen
class ZeroOneLoss:
    """Count 1 for a wrong class and 0 for the right one."""

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        is_wrong = fit.predictions_on(rows) != on_rows(fit.sample.y, rows, fit.sample)
        return np.asarray(is_wrong, dtype=np.float64)


@attrs.frozen
class ProbabilityLoss:
    """Count ``1 − p(true class)``, which still moves the weights when a tiny target has no wrong row."""

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        is_true = on_rows(fit.sample.y, rows, fit.sample)[:, np.newaxis] == fit.sample.classes
        loss: Floats = 1 - fit.probabilities_on(rows)[is_true]
        return loss.clip(0, 1)


@attrs.frozen
class ScaledResidual:
    """Divide each absolute residual by the largest one among the rows that hold weight.

    Parameters
    ----------
    shape : {"linear", "square", "exponential"}
        For a scaled residual r, the loss is ``r``, ``r²`` or ``1 − exp(−r)``.
    """

    tasks: ClassVar[frozenset[Task]] = REGRESSION

    shape: LossShape = attrs.field(default="linear", validator=one_of("linear", "square", "exponential"))

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        residuals = np.abs(fit.predictions - fit.sample.y)
        residuals[residuals <= fit.sample.resolution] = 0
        largest = residuals[fit.active].max(initial=0) or 1.0
        scaled: Floats = np.minimum(on_rows(residuals, rows, fit.sample), largest) / largest
        if self.shape == "exponential":
            return -np.expm1(-scaled)
        return scaled**2 if self.shape == "square" else scaled


@attrs.frozen
class NaturalLoss:
    """Use `ZeroOneLoss` in classification and `ScaledResidual` in regression, to suit both."""

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        return _NATURAL[fit.sample.task].per_row(fit, rows)


_NATURAL: dict[Task, Loss] = {"classification": ZeroOneLoss(), "regression": ScaledResidual()}
