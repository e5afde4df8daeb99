"""Rule 4 with a gate: a gap penalty that acts only on evidence that the source is wrong."""

import math
from collections.abc import Callable, Iterable
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import (
    Factor,
    Fit,
    Floats,
    Indices,
    Principle,
    Round,
    RowName,
    Rows,
    Sample,
    number,
    one_of,
)
from weightkit.core.metrics import as_outputs, is_partly_unshifted, squared_loss
from weightkit.core.sample import ROW_NAMES
from weightkit.limits import MAX_SPLITS

_LARGEST_DISTANCE = 1.5
_LEAST_PROBABILITY = 1e-12
_RESCALINGS = 10
_AGREEING_SLOPE = 0.85
_SLOPE_WIDTH = 0.15
_MANY_ROWS = 20_000


@attrs.frozen
class GatedGapPenalty(Factor):
    """Lower the rows on which the domains' own models differ, as far as the source is shown to be wrong.

    It is ours, from no paper. In the first round, and no other, the term is ``rho · gate · min(d, 1.5)²``,
    by default on source rows only.

    - d is the distance between the source's model and the target's: for classification, the Euclidean one
      between their probabilities; for regression, their difference less any offset of the whole source,
      over the target labels' deviation.
    - ``gate = clip((t − opens_at) / width, 0, 1)``. Here t is the paired t-statistic by which the source's
      model, once moved to the target's mean label or class shares, has a higher squared loss on the target
      rows than the target's model has out-of-fold. It counts groups and copies once.
    - A source may be right and only know less, as when the target has categories of its own. So each
      domain's labels are regressed on the other domain's model. With b the lower of the two slopes, the gate
      is multiplied by ``clip((0.85 − b) / 0.15, 0, 1)``.

    Parameters
    ----------
    rho : float, at most 0
        The term of a row at distance 1, when the gate is fully open.
    opens_at : float
        Up to this t the rule does nothing.
    width : float above 0
        How much more t opens the gate fully.
    n_folds : int, at least 2
        The folds that score the target's model.

    Examples
    --------
    >>> import weightkit as wk
    >>> def weight_moved(flip):
    ...     data = wk.datasets.make_shift(400, 60, concept_shift=0, flip=flip, random_state=0)
    ...     model = wk.GradientTransferClassifier(wk.Scheme([GatedGapPenalty()]), random_state=0)
    ...     return model.fit(data.X, data.y, sample_domain=data.sample_domain).history_["moved:gap"].sum()
    >>> bool(weight_moved(flip=0.0) < 0.1 < weight_moved(flip=1.0))
    True
    """

    principle: ClassVar[Principle] = "gap"
    waiver: ClassVar[str] = "models that agree at 0.99 and 0.6 are further apart than two at 0.51 and 0.49"
    default_name: ClassVar[str] = "gap"

    rho: float = attrs.field(default=-10.0, validator=number(high=0))
    opens_at: float = attrs.field(default=0.5, validator=number())
    width: float = attrs.field(default=2.5, validator=number(above=0))
    n_folds: int = attrs.field(default=5, validator=number(low=2, high=MAX_SPLITS, whole=True))
    on: RowName = attrs.field(default="source", kw_only=True, validator=one_of(*ROW_NAMES))

    def log_factor(self, round: Round) -> Floats:
        sample = round.sample
        if round.index or not self.rho or not sample.sources:
            return np.zeros(sample.n_rows)
        # Either test can shut the gate, so the cheaper goes first: predicting the source, or fitting folds.
        tests: list[Callable[[Round], float]] = [_contradiction, self._opening]
        gate = 1.0
        for test in tests if sample.n_rows <= _MANY_ROWS else reversed(tests):
            gate *= test(round)
            if gate <= 0:
                return np.zeros(sample.n_rows)
        difference = _outputs(round.fit("source"), "all") - _outputs(round.fit("target"), "all")
        if sample.classes is None:
            difference -= _offsets(difference[:, 0], sample)[:, np.newaxis]
        distance = np.linalg.norm(difference / _scale(sample), axis=1)
        return np.asarray(self.rho * gate * distance.clip(max=_LARGEST_DISTANCE) ** 2)

    def _opening(self, round: Round) -> float:
        return min((_evidence_against_source(round, self.n_folds) - self.opens_at) / self.width, 1.0)


def _outputs(fit: Fit, rows: Rows) -> Floats:
    """Return the probabilities, or the predicted numbers as one column."""
    if fit.sample.classes is None:
        return fit.predictions_on(rows)[:, np.newaxis]
    return fit.probabilities_on(rows)


def _contradiction(round: Round) -> float:
    """Return 0 if each domain's labels bear the other domain's model out, and up to 1 if they do not."""
    sample = round.sample
    forwards = _slope(round.fit("source"), [sample.indices("target")])
    backwards = _slope(round.fit("target"), sample.sources)
    return float(np.clip((_AGREEING_SLOPE - min(forwards, backwards)) / _SLOPE_WIDTH, 0, 1))


def _slope(fit: Fit, domains: Iterable[Indices]) -> float:
    """Return the slope of the labels on the fit's outputs, with an intercept for each domain."""
    sample = fit.sample
    scale = _scale(sample)
    labels = as_outputs(sample).reshape(sample.n_rows, -1)
    covariance = variance = 0.0
    for rows in domains:
        mass = sample.mass[rows]
        outputs, truth = (
            (values - np.average(values, axis=0, weights=mass)) / scale
            for values in (_outputs(fit, rows), labels[rows])
        )
        covariance += mass @ (outputs * truth).sum(axis=1)
        variance += mass @ (outputs**2).sum(axis=1)
    return covariance / max(variance, 1e-12)


def _offsets(differences: Floats, sample: Sample) -> Floats:
    """Return, for each source row, the offset of its source as a whole. A target row gets 0."""
    offsets = np.zeros(sample.n_rows)
    for rows in sample.sources:
        mass = sample.mass[rows]
        median = float(np.quantile(differences[rows], 0.5, weights=mass, method="inverted_cdf"))
        offsets[rows] = 0.0 if is_partly_unshifted(differences[rows], median, mass) else median
    return offsets


def _with_class_shares(probabilities: Floats, wanted: Floats, shares: Floats) -> Floats:
    """Rescale each class's odds until the mean of the rows, weighted by `shares`, is near `wanted`."""
    probabilities = probabilities + _LEAST_PROBABILITY
    for _ in range(_RESCALINGS):
        probabilities = probabilities * wanted / (shares @ probabilities + _LEAST_PROBABILITY)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _evidence_against_source(round: Round, n_folds: int) -> float:
    """Return the t-statistic of the source model's excess loss; -inf if there is nothing to test on."""
    sample = round.sample
    source = round.fit("source")
    folds = list(round.held_out("target", n_folds))
    rows = np.concatenate([fold for fold, _ in folds])
    units = np.unique(sample.units[rows], return_inverse=True)[1]
    if not units.any():
        return -math.inf
    shares = sample.mass[rows] / sample.mass[rows].sum()
    truth = as_outputs(sample)[rows].reshape(len(rows), -1)
    scale = _scale(sample)
    of_source = _outputs(source, rows)
    if sample.classes is not None:
        of_source = _with_class_shares(of_source, shares @ truth, shares)
    source_errors = (of_source - truth) / scale
    target_errors = (np.concatenate([_outputs(fit, fold) for fold, fit in folds]) - truth) / scale
    excess = squared_loss(source_errors - shares @ source_errors) - squared_loss(target_errors)
    mean = shares @ excess
    by_unit = np.bincount(units, shares * (excess - mean))
    deviation = math.sqrt(by_unit @ by_unit * len(by_unit) / (len(by_unit) - 1))
    return float(mean / max(deviation, 1e-12))


def _scale(sample: Sample) -> float:
    """Return the unit of the outputs: the deviation of the target's labels, else of all labels, else 1."""
    if sample.classes is None:
        for rows in (sample.indices("target"), sample.indices("all")):
            y = sample.y[rows]
            mass = sample.mass[rows]
            deviation = np.hypot.reduce(
                (y - np.average(y, weights=mass)) * np.sqrt(mass / mass.sum()), initial=0
            )
            if deviation > sample.resolution:
                return float(deviation)
    return 1.0
