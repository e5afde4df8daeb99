"""A round whose member is someone else's model, known only by what its training pass computed."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from weightkit.core.arrays import Floats, Indices, Labels, Mask, read_only
from weightkit.core.errors import NotGivenError
from weightkit.core.fit import Fit, Trained
from weightkit.core.round import Round, member_role
from weightkit.core.sample import Rows, Sample
from weightkit.core.slots import Loss


@attrs.frozen(eq=False)
class Given:
    """A model's outputs, its losses or both, with an entry for each row of a sample.

    Attributes
    ----------
    outputs : ndarray or None
        Class probabilities or numbers.
    losses : ndarray of shape (n_rows,) or None
    is_seen : ndarray of bool or None
        The rows whose entries mean anything; None if all do. The others count as rows of average loss.
    is_recent : ndarray of bool or None
        The rows that the model was trained on in this round; None if all.
    """

    outputs: Floats | None = None
    losses: Floats | None = None
    is_seen: Mask | None = None
    is_recent: Mask | None = None


class GivenRound(Round):
    """A round in which the fit on all rows is `given`. Any other fit is the learner's."""

    _given: Given

    def __init__(self, given: Given, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        vars(self).update(_given=given)

    def _fit(self, rows: Rows, *, plain: bool = False, **others: Any) -> Fit:
        keeps_share = others.get("target_share") is not None
        role = self._role(self.sample.identify(rows)[1], plain=plain, keeps_share=keeps_share)
        if role == member_role(self.sample):
            return self._given_fit
        return super()._fit(rows, plain=plain, **others)

    @cached_property
    def _given_fit(self) -> Fit:
        sample, given = self.sample, self._given
        loss = self._scheme.loss
        is_fitted_on = self.active if given.is_recent is None else self.active & given.is_recent
        if given.is_seen is not None:
            loss = _AverageIfUnseen(loss, given.is_seen)
            given = _with_average_rows(given, given.is_seen, sample)
        rows = sample.indices("all") if is_fitted_on.all() else np.flatnonzero(is_fitted_on)

        if given.outputs is not None:
            trained = Trained.from_outputs(given.outputs, sample)
        elif given.losses is not None and sample.classes is not None and len(sample.classes) == 2:
            trained = Trained.from_outputs(_two_probabilities(given.losses, sample), sample)
        else:
            trained = Trained(None, _no_outputs if sample.has_labels else _no_labels, sample)
        if given.losses is None:
            return Fit(sample, rows, self._holds_weight, trained, loss)
        return _FitWithLosses(sample, rows, self._holds_weight, trained, loss, given)


@attrs.frozen(eq=False, slots=False, repr=False)
class _FitWithLosses(Fit):
    """A fit whose `log_loss` is the trainer's own."""

    _given: Given

    @cached_property
    def log_loss(self) -> Floats:
        sample, losses = self.sample, self._given.losses
        assert losses is not None
        if sample.has_labels and sample.classes is None:
            # Over their mean, as for any regression, so that no rule depends on the labels' unit.
            losses = losses / (np.average(losses, weights=sample.mass) or 1.0)
        return read_only(losses)

    @cached_property
    def label_probabilities(self) -> Floats:
        if self._given.outputs is None and self.sample.classes is not None:
            return read_only(np.exp(-self.log_loss))
        return super().label_probabilities

    def _probabilities(self, rows: Indices) -> Floats:
        if self._given.outputs is None:
            return self._trained.output("predict_proba", rows)
        return super()._probabilities(rows)


@attrs.frozen(eq=False)
class _AverageIfUnseen:
    """The scheme's loss on the rows that were seen, and its mean over them on the others."""

    _loss: Loss
    _is_seen: Mask

    def per_row(self, fit: Fit, rows: Rows) -> Floats:
        losses = np.asarray(self._loss.per_row(fit, "all"), dtype=np.float64)
        return _mean_if_unseen(losses, self._is_seen, fit.sample)[fit.sample.indices(rows)]


def _with_average_rows(given: Given, is_seen: Mask, sample: Sample) -> Given:
    """Return what was given, with each unseen row made up so that its `log_loss` is the mean."""
    losses = given.losses
    if losses is not None:
        losses = _mean_if_unseen(losses, is_seen, sample)
    if given.outputs is None:
        return Given(None, losses)

    outputs = given.outputs.copy()
    unseen = np.flatnonzero(~is_seen)
    if sample.classes is None:
        squares = _mean_if_unseen((sample.y - outputs) ** 2, is_seen, sample)
        outputs[unseen] = sample.y[unseen] - np.sqrt(squares[unseen])
    else:
        of_label = outputs[np.arange(sample.n_rows), sample.class_codes]
        average = np.exp(np.average(np.log(of_label.clip(1e-12)), weights=sample.mass * is_seen))
        outputs[unseen] = (1 - average) / max(len(sample.classes) - 1, 1)
        outputs[unseen, sample.class_codes[unseen]] = average
    return Given(outputs, losses)


def _two_probabilities(cross_entropies: Floats, sample: Sample) -> Floats:
    """Return the probabilities of two classes: what the label does not get, the other class does."""
    of_label = np.exp(-cross_entropies)
    of_second = np.where(sample.class_codes == 1, of_label, 1 - of_label)
    return np.column_stack([1 - of_second, of_second])


def _mean_if_unseen(values: Floats, is_seen: Mask, sample: Sample) -> Floats:
    return np.where(is_seen, values, np.average(values[is_seen], weights=sample.mass[is_seen]))


def _no_outputs(method: str, rows: Indices) -> Labels:
    raise NotGivenError(
        "the model's outputs, and only its losses were given. Pass them too, as in "
        "weigh(rows, outputs, losses=losses)."
    )


def _no_labels(method: str, rows: Indices) -> Labels:
    raise NotGivenError.of_labels("the model's outputs")
