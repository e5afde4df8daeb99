"""Judging labels by trusted rows that have no first label.

A model for the trusted rows stands in for the truth. Labels are doubted where they fit it clearly worse
than the held-out trusted rows beside them do.
"""

from collections.abc import Callable, Iterator

import attrs
import numpy as np

from weightkit.auditing.conditions import Conditions
from weightkit.core import Floats, Indices, Mask, Sample
from weightkit.core.folds import held_out_rows, out_of_fold, target_folds
from weightkit.estimators.residual.correction import Correction
from weightkit.labels import Evidence, LabelPosterior
from weightkit.labels.classes import from_probabilities
from weightkit.labels.model import settle
from weightkit.labels.numbers import from_corrections
from weightkit.labels.posterior import N_DRAWS
from weightkit.utils.metrics import as_outputs

MIN_TRUSTED = 10
_N_FOLDS = 4
_STANDARD_ERRORS = 3.0
_LEAST_GAIN = 0.015  # Two halves must differ by a quarter: in their share wrong, or of the mean misfit.


def unpaired_posterior(
    sample: Sample, evidence: Evidence, conditions: Conditions, unaided: LabelPosterior, seed: int
) -> tuple[LabelPosterior, Mask]:
    """Return the posterior, and where the trusted rows contradict the labels. Elsewhere it is `unaided`."""
    is_trusted, rng = sample.domains.is_target, np.random.default_rng(seed)
    stand_in = _stand_in(sample, evidence, seed)
    judge = _judge_numbers if sample.classes is None else _judge_classes
    posterior = LabelPosterior(*(each.copy() for each in attrs.astuple(unaided, recurse=False)))
    is_contradicted = np.zeros(sample.n_rows, dtype=bool)
    for rows, found in judge(evidence, as_outputs(sample), stand_in, is_trusted, conditions, rng):
        is_contradicted |= rows
        for field in attrs.fields_dict(LabelPosterior):
            getattr(posterior, field)[rows] = getattr(found, field)[rows]
    settle(posterior, evidence, sample.indices("target"), as_outputs(sample)[is_trusted])
    return posterior, is_contradicted


def _stand_in(sample: Sample, evidence: Evidence, seed: int) -> Floats:
    """Return the first labels' model as corrected on the trusted rows; for those, out of fold."""

    def fit(train: Indices) -> Callable[[Indices], Floats]:
        rows = train[sample.domains.is_target[train]]
        X, outputs = evidence.features, evidence.outputs[np.newaxis]
        model = Correction.fit(
            X[rows], outputs[:, rows], as_outputs(sample)[rows], sample.mass[rows], None, seed
        )
        return lambda test: model(X[test], outputs[:, test])

    every_row = np.arange(sample.n_rows)
    outputs = fit(every_row)(every_row)
    numbered = attrs.evolve(sample, X=every_row, groups=None)
    folds = target_folds(sample, _N_FOLDS, seed) or target_folds(numbered, _N_FOLDS, seed)
    outputs[held_out_rows(folds)] = out_of_fold(
        numbered, [(np.setdiff1d(every_row, test), test) for _, test in folds], fit
    )
    return outputs


def _regions(
    conditions: Conditions, misfit: Floats, is_trusted: Mask, weights: Floats | None = None
) -> Iterator[tuple[Mask, Mask]]:
    """Yield the other and the trusted rows of each region of like misfit that has enough of both."""
    branches = conditions.branches(
        misfit,
        np.flatnonzero(~is_trusted),
        depth=2,
        least_gain=_LEAST_GAIN,
        weights=weights,
        is_enough=lambda rows: (rows & is_trusted).sum() >= MIN_TRUSTED,
    )
    for branch in branches:
        if branch.is_leaf:
            yield branch.rows & ~is_trusted, branch.rows & is_trusted


def _excess(values: Floats, rows: Mask, trusted: Mask) -> tuple[float, float]:
    """Return by how much the mean of `rows` exceeds that of `trusted`, and the standard error of that."""
    variance = max(values[rows].var(), values[trusted].var()) * (1 / rows.sum() + 1 / trusted.sum())
    return float(values[rows].mean() - values[trusted].mean()), float(np.sqrt(variance))


def _judge_classes(
    evidence: Evidence,
    labels: Floats,
    stand_in: Floats,
    is_trusted: Mask,
    conditions: Conditions,
    rng: np.random.Generator,
) -> Iterator[tuple[Mask, LabelPosterior]]:
    """Take each region to have a rate at which labels turn into another class."""
    n_others = labels.shape[1] - 1
    support = (stand_in * labels).sum(axis=1)
    if_right = (stand_in**2).sum(axis=1)
    # A label's expected shortfall is its rate of being wrong, times this span.
    shortfall, span = if_right - support, np.maximum(if_right - (1 - if_right) / n_others, 1e-3)
    for rows, trusted in _regions(conditions, shortfall / span, is_trusted, span**2):
        excess, error = _excess(shortfall, rows, trusted)
        if excess > _STANDARD_ERRORS * error:
            errors = np.append(0, rng.normal(size=N_DRAWS)) * error
            rates = np.clip((excess + errors) / span[rows].mean(), 0.01, 0.99)
            outputs = stand_in * np.where(labels, 1 - rates[0], rates[0] / n_others)
            odds = np.outer((1 - support) / (support + 1e-12), rates[1:] / n_others / (1 - rates[1:]))
            outputs /= outputs.sum(axis=1, keepdims=True)
            yield rows, from_probabilities(evidence, outputs, odds / (1 + odds), rng)


def _judge_numbers(
    evidence: Evidence,
    labels: Floats,
    stand_in: Floats,
    is_trusted: Mask,
    conditions: Conditions,
    rng: np.random.Generator,
) -> Iterator[tuple[Mask, LabelPosterior]]:
    """Take each region to have a bias, and a scatter beyond that of the truth."""
    gaps = stand_in - labels
    for rows, trusted in _regions(conditions, np.abs(gaps) / (np.abs(gaps).mean() or 1), is_trusted):
        bias, bias_error = _excess(gaps, rows, trusted)
        centred = gaps - np.where(is_trusted, gaps[trusted].mean(), gaps[rows].mean())
        scatter, scatter_error = _excess(np.abs(centred), rows, trusted)
        is_biased = abs(bias) > _STANDARD_ERRORS * bias_error
        is_scattered = scatter > _STANDARD_ERRORS * scatter_error
        if is_biased or is_scattered:
            natural = (
                gaps[trusted].var()
                * trusted.sum()
                / np.append(trusted.sum(), rng.chisquare(trusted.sum() - 1, N_DRAWS))
            )
            shares = np.maximum(1 - natural / (gaps[rows].var() or 1), 0) * is_scattered
            biases = bias * is_biased + bias_error * np.append(0, rng.normal(size=N_DRAWS))
            corrections = biases + np.outer(centred, shares)
            spreads = np.sqrt(shares * natural)
            draws = corrections[:, 1:] + spreads[1:] * rng.normal(size=(len(gaps), N_DRAWS))
            spread = np.full(len(gaps), np.hypot(spreads[0], bias_error))
            yield rows, from_corrections(evidence, corrections[:, 0], spread, draws)
