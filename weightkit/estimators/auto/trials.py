"""Fitting every candidate without each fold of the target rows."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import attrs
import numpy as np
from joblib import Parallel, delayed

from weightkit import schemes
from weightkit.core import Floats, Indices, Learner, Sample, SharedFits, WeightkitError
from weightkit.core.seeds import derive_seed
from weightkit.engine import Run, boost
from weightkit.estimators.auto.readings import Readings
from weightkit.estimators.rounds import target_folds
from weightkit.scheme import Scheme
from weightkit.utils.metrics import as_outputs

_Outcome: TypeAlias = tuple[Floats, bool] | ValueError
"""A value for each held-out row and whether the source had any weight, or the learner's refusal."""


@attrs.frozen(eq=False)
class Trials:
    """Out-of-fold results on the target rows, which are listed fold by fold.

    Attributes
    ----------
    residuals : dict from name to ndarray
        Output minus truth for each candidate that could be fitted: as it is, then for each of its `Readings`.
    target_only : set of str
        The candidates that gave the source no weight.
    failures : dict from name to error
        The candidates that the learner refused, as one that needs more rows than the target has will.
    pooled : ndarray or None
        The residuals of plain pooling, candidate or not.
    """

    residuals: dict[str, Floats]
    target_only: set[str]
    failures: dict[str, ValueError]
    pooled: Floats | None
    folds: Indices
    mass: Floats

    def stacked(self, priors: Mapping[str, float]) -> tuple[Floats, Floats]:
        """Return the residuals of these candidates' readings, and their priors, as arrays."""
        return np.array([self.residuals[name][1:] for name in priors]), np.array(list(priors.values()))


@attrs.frozen(eq=False)
class Plan:
    """The settings that all the fits of one automatic fit share."""

    learner: Learner
    n_rounds: int
    n_folds: int
    n_jobs: int | None
    seed: int

    def run(self, scheme: Scheme, sample: Sample, start: Floats | None = None) -> Run:
        """Fit one scheme."""
        return boost(scheme, self.learner, sample, n_rounds=self.n_rounds, seed=self.seed, start=start)


def run_trials(candidates: Mapping[str, Scheme], sample: Sample, plan: Plan) -> Trials:
    """Score the candidates, and plain pooling, on the same stratified folds of two or more target rows."""
    folds = target_folds(sample, plan.n_folds, derive_seed(plan.seed, "folds"))
    tried = [*candidates.values(), schemes.pooled()]
    by_fold = Parallel(plan.n_jobs)(delayed(_one_fold)(tried, sample, plan, *fold) for fold in folds)
    rows = np.concatenate([test for _, test in folds])
    truth = as_outputs(sample)[rows]
    *outcomes, pooled = (_joined(parts, truth) for parts in zip(*by_fold, strict=True))
    named = dict(zip(candidates, outcomes, strict=True))
    failures = {name: outcome for name, outcome in named.items() if isinstance(outcome, ValueError)}
    fitted = {name: outcome for name, outcome in named.items() if not isinstance(outcome, ValueError)}
    if not fitted:
        raise next(iter(failures.values()))
    return Trials(
        residuals={name: residuals for name, (residuals, _) in fitted.items()},
        target_only={name for name, (_, uses_source) in fitted.items() if not uses_source},
        failures=failures,
        pooled=None if isinstance(pooled, ValueError) else pooled[0][0],
        folds=np.repeat(np.arange(len(folds)), [len(test) for _, test in folds]),
        mass=sample.mass[rows],
    )


def _one_fold(
    tried: list[Scheme], sample: Sample, plan: Plan, train: Indices, test: Indices
) -> list[_Outcome]:
    rest, held_out = sample.take(train), sample.features(test)
    outcomes: list[_Outcome] = []
    with SharedFits().active():
        for scheme in tried:
            try:
                run = plan.run(scheme, rest)
                plain = run.ensemble.combine(held_out)
                outputs = np.concatenate([[plain], Readings.of(run.relevance, rest)(plain)])
                outcomes.append((outputs, bool(run.relevance[rest.rows("source")].any())))
            except WeightkitError:
                raise
            except ValueError as error:
                outcomes.append(error)
    return outcomes


def _joined(by_fold: Sequence[_Outcome], truth: Floats) -> _Outcome:
    outputs, uses_source = [], False
    for outcome in by_fold:
        if isinstance(outcome, ValueError):
            return outcome
        outputs.append(outcome[0])
        uses_source |= outcome[1]
    return np.concatenate(outputs, axis=1) - truth, uses_source
