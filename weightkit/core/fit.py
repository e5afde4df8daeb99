"""One learner of one round."""

from functools import cached_property

import attrs
import numpy as np

from weightkit.core.arrays import Floats, Indices, Labels, Learner, Mask, read_only
from weightkit.core.errors import SchemeError, WeightError
from weightkit.core.outputs import class_probabilities
from weightkit.core.sample import Rows, Sample
from weightkit.core.slots import Loss
from weightkit.core.training import Trained


@attrs.frozen(eq=False, slots=False, repr=False)
class Fit:
    """A learner fitted on some rows of a round. Its outputs are lazy, cached and read-only.

    Attributes
    ----------
    sample : Sample
        The whole training sample.
    rows : ndarray
        The row numbers it was fitted on.
    active : ndarray of bool, shape (n_rows,)
        The rows of the whole sample whose weight is not 0 in this round.
    """

    sample: Sample
    rows: Indices
    active: Mask
    _trained: Trained
    _loss: Loss

    @property
    def model(self) -> Learner:
        """The fitted estimator."""
        return self._trained.model

    @property
    def predictions(self) -> Labels:
        """The prediction for every row."""
        return self._trained.predictions

    @cached_property
    def probabilities(self) -> Floats:
        """The class probabilities of every row, shape (n_rows, n_classes), for any classifier."""
        return read_only(self._probabilities(self.sample.indices("all")))

    @cached_property
    def loss(self) -> Floats:
        """The scheme's loss on every row, between 0 and 1."""
        return read_only(self._losses("all"))

    def predictions_on(self, rows: Rows) -> Labels:
        """Return the predictions for `rows`, without paying for the others."""
        if _is_all(rows):
            return self.predictions
        indices = self.sample.indices(rows)
        if "predictions" in vars(self._trained) or not len(indices):
            return self.predictions[indices]
        return self._trained.output("predict", indices).reshape(len(indices))

    def probabilities_on(self, rows: Rows) -> Floats:
        """Return the class probabilities of `rows`, without paying for the others."""
        indices = self.sample.indices(rows)
        if _is_all(rows) or "probabilities" in vars(self) or not len(indices):
            return self.probabilities[indices]
        return self._probabilities(indices)

    def loss_on(self, rows: Rows) -> Floats:
        """Return the loss on each of `rows`, without paying for the others where the loss allows."""
        if _is_all(rows):
            return self.loss
        return self.loss[self.sample.indices(rows)] if "loss" in vars(self) else self._losses(rows)

    def _probabilities(self, rows: Indices) -> Floats:
        if self.sample.classes is None:
            raise SchemeError("A regression has no class probabilities. Use the fit's predictions.")
        return class_probabilities(
            self.model, lambda method: self._trained.output(method, rows), self.sample.classes
        )

    def _losses(self, rows: Rows) -> Floats:
        losses = np.asarray(self._loss.per_row(self, rows), dtype=np.float64)
        in_range = losses.min(initial=0) >= 0 and losses.max(initial=0) <= 1
        if losses.shape != self.sample.indices(rows).shape or not in_range:
            raise WeightError(
                f"{type(self._loss).__name__} must give one loss between 0 and 1 for each row. "
                "Check that, and that the learner predicts no NaN or infinity."
            )
        return losses


def _is_all(rows: Rows) -> bool:
    return isinstance(rows, str) and rows == "all"
