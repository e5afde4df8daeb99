"""One fit of one round: what a trainer is asked for, what it returns, and what rules see of it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Protocol

import attrs
import numpy as np

from weightkit.core.arrays import Floats, Indices, Labels, Learner, Mask, read_only
from weightkit.core.errors import SchemeError, WeightError
from weightkit.core.outputs import class_probabilities, decide, leaves_of, one_hot
from weightkit.core.sample import Rows, Sample
from weightkit.core.slots import Loss


@attrs.frozen(eq=False, slots=False)
class Trained:
    """A fitted model, with the quickest way to its outputs on the sample's rows.

    `find_leaves` is for a model that has no ``apply`` method: it returns shape (n_rows, n_trees), or None.
    """

    model: Learner
    output: Callable[[str, Indices], Labels]
    sample: Sample
    find_leaves: Callable[[], Indices | None] | None = None

    @classmethod
    def from_outputs(cls, outputs: Floats, sample: Sample) -> "Trained":
        """Return every row's class probabilities or numbers, as a fit that has no one model."""

        def output(method: str, rows: Indices) -> Labels:
            picked = outputs if rows is sample.indices("all") else outputs[rows]
            return decide(picked, sample.classes) if method == "predict" else picked

        return cls(None, output, sample)

    @cached_property
    def leaves(self) -> Indices | None:
        leaves = leaves_of(self.model, self.sample.X) if self.find_leaves is None else self.find_leaves()
        return None if leaves is None else read_only(leaves[:, 0] if leaves.shape[1] == 1 else leaves)

    @cached_property
    def predictions(self) -> Labels:
        return read_only(self.output("predict", self.sample.indices("all")).reshape(self.sample.n_rows))


class FitProvider(Protocol):
    """The engine's side of a round: it fits the base learner on the sample's rows."""

    learner: Learner
    sample: Sample
    shrinkage: float
    """Multiplies every vote."""
    repeats: bool
    """Whether the same weights would give this round's fits again."""
    follows_weights: bool
    """Whether an auxiliary fit depends on the round's weights, and not on its rows alone."""

    def begin_round(self) -> None: ...
    def learn(
        self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool
    ) -> Trained: ...
    def adopt(self, model: Learner) -> Trained: ...


@attrs.frozen(eq=False)
class FitRequest:
    """What a trainer is asked to fit.

    Attributes
    ----------
    rows : ndarray
        The row numbers in `sample`; rows of weight 0 are already dropped.
    weights : ndarray
        One weight for each of `rows`, summing to their mass.
    seed : int
        Derived from the run's seed, the round and the rows.
    """

    rows: Indices
    weights: Floats
    seed: int
    _fitter: FitProvider
    _role: Hashable

    @property
    def sample(self) -> Sample:
        """The whole training sample."""
        return self._fitter.sample

    @property
    def learner(self) -> Learner:
        """The unfitted base learner. Clone it before fitting it yourself."""
        return self._fitter.learner

    def learn(self, weights: Floats, *, resample: bool = False) -> Trained:
        """Fit the base learner on `rows` with these weights.

        With `resample`, and for a learner that takes no weights, it is fitted on a seeded draw by the
        weights instead: with replacement, and as large as `rows`.
        """
        return self._fitter.learn(self._role, self.rows, weights, self.seed, resample=resample)

    def adopt(self, model: Learner) -> Trained:
        """Wrap a model that the trainer fitted by itself."""
        return self._fitter.adopt(model)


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
        """The fitted estimator; None for outputs that are pieced together from several, or were given."""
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

    @cached_property
    def residuals(self) -> Floats:
        """The truth minus the output: shape (n_rows,), or with one-hot classes (n_rows, n_classes)."""
        sample = self.sample
        if sample.classes is None:
            return read_only(sample.y - self.predictions)
        return read_only(one_hot(sample.y, sample.classes) - self.probabilities)

    @cached_property
    def label_probabilities(self) -> Floats:
        """The probability that each row's own label gets, shape (n_rows,). It can be exactly 0 or 1."""
        n_rows, n_classes = self.probabilities.shape
        row_starts = np.arange(0, n_rows * n_classes, n_classes)  # Quicker than indexing by row and column.
        return read_only(self.probabilities.take(row_starts + self.sample.class_codes))

    @cached_property
    def log_loss(self) -> Floats:
        """Each row's ``−ln p``, with `label_probabilities` taken as at least 1e-12, shape (n_rows,).

        In a regression it is the squared residual, over its mean by the rows' mass.
        """
        sample = self.sample
        if sample.classes is not None:
            return read_only(-np.log(self.label_probabilities.clip(1e-12)))
        squares = np.where(np.abs(self.residuals) > sample.resolution, self.residuals**2, 0.0)
        return read_only(squares / (np.average(squares, weights=sample.mass) or 1.0))

    @property
    def leaves(self) -> Indices | None:
        """Each row's leaf in the round's tree, shape (n_rows,); None if the learner has no ``apply``.

        Several trees give a column each: those of a forest, or in gradient boosting of three or more
        classes, one per class. There only the member has leaves, which are those of its latest step.
        """
        return self._trained.leaves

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
        if self.model is None:
            return self._trained.output("predict_proba", rows)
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


def on_rows(values: Labels, rows: Rows, sample: Sample) -> Labels:
    """Return the entries of `rows`, given one for each row of the sample. Those of all are not copied."""
    return values if _is_all(rows) else values[sample.indices(rows)]


def _is_all(rows: Rows) -> bool:
    return isinstance(rows, str) and rows == "all"
