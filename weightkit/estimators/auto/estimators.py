"""The automatic estimators."""

import warnings
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from weightkit import schemes
from weightkit.core import (
    Features,
    Floats,
    Learner,
    RandomState,
    Sample,
    SharedFits,
    TransferWarning,
    check_number,
    run_seed,
)
from weightkit.engine import Run
from weightkit.estimators import cautions
from weightkit.estimators.auto.averaging import average_weights
from weightkit.estimators.auto.candidates import TARGET_ONLY, Candidates, default_candidates, named_candidates
from weightkit.estimators.auto.readings import Readings
from weightkit.estimators.auto.report import TransferReport
from weightkit.estimators.auto.trials import Plan, Trials, run_trials
from weightkit.estimators.auto.verdict import judge
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor
from weightkit.estimators.booster import for_every_row
from weightkit.scheme import Scheme

_NEGLIGIBLE = 0.005


class _Automatic(TransferEstimator):
    def __init__(
        self,
        candidates: Candidates | None = None,
        estimator: Learner | str | None = None,
        *,
        n_estimators: int = 20,
        n_folds: int = 5,
        target_domain: Hashable = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.candidates, self.estimator, self.n_estimators = candidates, estimator, n_estimators
        self.n_folds, self.target_domain = n_folds, target_domain
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Score the candidates, and fit those that earn a weight. Arguments as in `BoostingClassifier`."""
        check_number("n_estimators", self.n_estimators, low=1, whole=True)
        check_number("n_folds", self.n_folds, low=2, whole=True)
        learner, sample, present = self._read(X, y, sample_weight, sample_domain)
        candidates, priors = self._candidates(learner, sample)
        plan = Plan(learner, self.n_estimators, self.n_folds, self.n_jobs, run_seed(self.random_state))
        n_target = len(sample.indices("target"))
        trials = run_trials(candidates, sample, plan) if sample.sources and n_target > 1 else None
        by_reading = _weigh(priors, trials, plan.seed)
        weights = dict.fromkeys(candidates, 0.0) | {
            name: float(each.sum()) for name, each in by_reading.items()
        }
        with SharedFits().active():
            runs = {name: plan.run(candidates[name], sample) for name in by_reading}
            shares = np.sum([weights[name] * _domain_shares(run) for name, run in runs.items()], axis=0)
            finding = judge(trials, priors, sample, plan, source_shares=shares[1:])
        relevance = np.sum([weights[name] * run.relevance for name, run in runs.items()], axis=0)
        source_weights = dict(zip(sample.domains.source_names, shares[1:].tolist(), strict=True))

        self._remember_inputs(sample)
        self._average = [
            (run.ensemble, Readings.of(run.relevance, sample), by_reading[name]) for name, run in runs.items()
        ]
        self.candidates_ = candidates
        self.report_ = TransferReport(*finding, weights, source_weights, float(shares[0]), n_target)
        self.row_relevance_ = for_every_row(relevance, present)
        messages = list(cautions.about_data(sample))
        if trials and trials.failures:
            names, cause = ", ".join(map(repr, trials.failures)), next(iter(trials.failures.values()))
            messages.append(f"Left out {names}, which the learner could not fit: {cause}")
        for message in messages:
            warnings.warn(message, TransferWarning, stacklevel=2)
        return self

    def _candidates(self, learner: Learner, sample: Sample) -> tuple[dict[str, Scheme], dict[str, float]]:
        if self.candidates is None:
            candidates, priors = default_candidates(learner, sample)
        else:
            candidates = named_candidates(self.candidates)
            priors = dict.fromkeys(candidates, 1.0)
        for scheme in candidates.values():
            scheme.check_task(self._task)
        if not sample.sources:
            return {TARGET_ONLY: schemes.target_only()}, {TARGET_ONLY: 1.0}
        return candidates, priors

    def _combine(self, X: Features) -> Floats:
        terms = (
            np.tensordot(weights, read(ensemble.combine(X))[: len(weights)], axes=1)
            for ensemble, read, weights in self._average
        )
        total: Floats = sum(terms, np.zeros(()))
        return total if self._task == "regression" else total.clip(0, 1)


class AutoTransferClassifier(TransferClassifier, _Automatic):
    """Average several ways of using the source by their held-out loss, and say whether it helped.

    Each candidate is scored out-of-fold on the target rows. The model averages their probabilities, each
    at three degrees of sharpness, with weights proportional to ``prior · exp(−total Brier loss)``.

    Parameters
    ----------
    candidates : list of Scheme or str, or mapping from name to either, optional
        Target-only is added if it is missing. The default is one fit each of target-only, pooling and
        target shares of 0.3, 0.6 and 0.9; with several sources, also one under `SourceTrust`. A learner
        with a ``C`` or an ``alpha`` gets each of them at three penalties, its own among them.
    estimator : classifier or str, optional
        The base learner. The default is L2 logistic regression, which wants standardised columns.
    n_estimators : int
        The rounds of any candidate that boosts.
    n_folds : int
        The folds of the target rows; one per row if there are fewer rows.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    n_jobs : int, optional
        How many folds joblib runs at once.
    random_state : int or generator, optional

    Attributes
    ----------
    report_ : TransferReport
    candidates_ : dict from name to Scheme
    classes_ : ndarray of shape (n_classes,)
    row_relevance_ : ndarray of shape (n_rows,)
        Each row's share of the training weight, over the averaged candidates.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(500, 40, flip=1.0, random_state=0)
    >>> model = AutoTransferClassifier(random_state=0).fit(data.X, data.y, sample_domain=data.sample_domain)
    >>> model.report_.verdict
    'hurts'
    """


class AutoTransferRegressor(TransferRegressor, _Automatic):
    """Average several ways of using the source by their held-out loss, and say whether it helped.

    As `AutoTransferClassifier`, with ridge regression for the default learner. The model is the average of
    the candidates that has the lowest out-of-fold squared error, steadied by a bootstrap over the rows. The
    default candidates have a `MatchedSource` in place of the share of 0.6.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(500, 20, regression=True, random_state=0)
    >>> model = AutoTransferRegressor(random_state=0).fit(data.X, data.y, sample_domain=data.sample_domain)
    >>> round(sum(model.report_.candidate_weights.values()), 6)
    1.0
    """


def _weigh(priors: dict[str, float], trials: Trials | None, seed: int) -> dict[str, Floats]:
    """Return the weights of the readings of each candidate that earns any.

    With no held-out rows to go by, the plain readings get their priors.
    """
    if trials is None:
        return {name: np.array([prior / sum(priors.values())]) for name, prior in priors.items()}
    weights = average_weights(
        *trials.stacked({name: priors[name] for name in trials.residuals}), trials.mass, seed
    )
    earns = weights.sum(axis=1) >= _NEGLIGIBLE * weights.sum(axis=1).max()
    kept = zip(trials.residuals, weights / weights[earns].sum(), earns, strict=True)
    return {name: by_reading for name, by_reading, is_kept in kept if is_kept}


def _domain_shares(run: Run) -> Floats:
    """Return the target's and each source's share of the weight, over the members that predict."""
    return np.asarray(
        np.average([entry.shares for entry in run.history.entries], axis=0, weights=run.ensemble.say())
    )
