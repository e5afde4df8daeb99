"""Running a scheme as a scikit-learn estimator."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from weightkit.core import DataError, Features, Floats, Labels, Round, Sample, check_number
from weightkit.core.folds import held_out_rows, target_folds
from weightkit.core.metrics import as_outputs, squared_loss
from weightkit.core.seeds import derive_seed, run_seed
from weightkit.engine import Run, boost
from weightkit.engine.adapter import takes_weights
from weightkit.engine.history import Entry
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor, as_decision
from weightkit.estimators.fit_warnings import run_warnings
from weightkit.estimators.resolve import LearnerMixin
from weightkit.estimators.trace import trace_of
from weightkit.limits import MAX_ROUNDS, MAX_SPLITS
from weightkit.scheme import Scheme
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.silence import can_warn, one_may_warn, reads_tables, silenced


@attrs.define
class _Watcher:
    """Prints progress, and notes what the fitted model must report."""

    verbose: bool
    takes_weights: bool
    began_perfect: bool = False
    resampled: bool = False

    def __call__(self, round: Round, entry: Entry) -> None:
        if round.index == 0 and entry.error == 0:
            self.began_perfect = not round.member.loss.any()
        if not self.takes_weights:
            active = round.weights[round.active]
            self.resampled |= bool(np.ptp(active) > 1e-12 * active.max())
        if self.verbose:
            print(
                f"round {round.index + 1}/{round.n_rounds}: weighted error {entry.error:.3f}, "
                f"vote {entry.vote:.3f}, ensemble error {entry.ensemble_error:.3f}, "
                f"target share {entry.shares[0]:.3f}",
                flush=True,
            )


def _extended(losses: ArrayLike, n_rounds: int) -> Floats:
    """Repeat the last loss up to `n_rounds`, as a fit that stopped early predicts the same from then on."""
    return np.pad(np.asarray(losses), (0, n_rounds - np.size(losses)), mode="edge")


class Booster(LearnerMixin, TransferEstimator):
    """Base of the boosting estimators. A subclass chooses the scheme, and how the members are joined."""

    _validation_params = "select_rounds"

    def get_scheme(self) -> Scheme:
        """Return the scheme that `fit` would run."""
        raise NotImplementedError

    def fit_sample(self, sample: Sample) -> list[str]:
        """Boost on the checked rows, and return the reasons not to trust the result."""
        scheme = self.get_scheme()
        scheme.check_task(self._task)
        scheme.check_side(sample.side)
        check_number("n_estimators", self.n_estimators, low=1, high=MAX_ROUNDS, whole=True)
        seed = run_seed(self.random_state)
        losses = self._validation_losses(scheme, sample, seed)
        chosen = None if losses is None else int(losses.argmin()) + 1
        watcher = _Watcher(verbose=bool(self.verbose), takes_weights=takes_weights(self._learner()))
        run = self._boost(scheme, sample, seed, stop_after=chosen, on_round=watcher, traced=self.keep_weights)
        self._warn_for_learner(run, sample)

        for stale in ("trace_", "sample_weights_", "rule_states_", "validation_losses_"):
            self.__dict__.pop(stale, None)
        self._ensemble = run.ensemble
        self._history = run.history
        self.scheme_ = scheme
        self._keep_ensemble(run.ensemble)
        was_chosen = len(run.history.entries) == chosen
        self.stop_reason_ = "held-out target rows chose this many rounds" if was_chosen else run.stop_reason
        self.resampled_ = watcher.resampled
        self.row_relevance_ = sample.for_every_row(run.relevance)
        if run.rounds is not None:
            self.trace_ = trace_of(run.rounds, scheme.rules, sample)
            self.sample_weights_ = sample.for_every_row(np.array(run.rounds.weights))
            self.rule_states_ = run.memories
        if losses is not None:
            self.validation_losses_ = losses
        idle = watcher.began_perfect and bool(scheme.rules) and self.n_estimators > 1
        return list(self._run_warnings(run, sample, idle=idle))

    def _boost(self, scheme: Scheme, sample: Sample, seed: int, **options: Any) -> Run:
        """Run the engine once. `options` are its `stop_after`, `on_round` and `traced`."""
        learner = silenced(self._learner())
        return boost(scheme, learner, sample, n_rounds=self.n_estimators, seed=seed, **options)

    def _warn_for_learner(self, run: Run, sample: Sample) -> None:
        """Give once the warnings about the table that each fit of the learner was kept from giving."""
        warn_of_doubts(self.estimator, sample.X, sample.y)

    def _keep_ensemble(self, ensemble: Any) -> None:
        """Set the fitted attributes that describe the members."""
        self.estimators_ = ensemble.members
        self.estimator_weights_ = ensemble.votes
        self.estimator_errors_ = ensemble.errors

    def _run_warnings(self, run: Run, sample: Sample, *, idle: bool) -> Iterable[str]:
        return run_warnings(run, sample, idle=idle)

    def _validation_losses(self, scheme: Scheme, sample: Sample, seed: int) -> Floats | None:
        """Return the mean held-out loss after each round, or None if every round is to be kept."""
        n_folds = self._n_validation_folds()
        if n_folds is not None:
            check_number("select_rounds, the number of folds,", n_folds, low=2, high=MAX_SPLITS, whole=True)
        elif self.cv is None:
            return None
        folds = target_folds(sample, n_folds or 0, derive_seed(seed, "rounds"), self.cv)
        if not folds:
            raise DataError(
                "Choosing the rounds needs at least two target rows that differ in their group and their "
                f"time. Label more, or leave {self._validation_params} off."
            )
        curves = [
            self._held_out_losses(scheme, sample.take(train), sample.take(test), seed)
            for train, test in folds
        ]
        longest = max(map(len, curves))
        totals = np.sum([_extended(curve, longest) for curve in curves], axis=0)
        return np.asarray(totals / sample.mass[held_out_rows(folds)].sum())

    def _n_validation_folds(self) -> int | None:
        """Return the number of folds on which the parameters ask for the rounds to be chosen, if they do."""
        n_folds: int | None = self.select_rounds
        return n_folds

    def _held_out_losses(self, scheme: Scheme, train: Sample, test: Sample, seed: int) -> Floats:
        """Boost on `train`, and return the total loss on `test` after each round."""
        stages = self._boost(scheme, train, seed).ensemble.staged(test.X)
        truth = as_outputs(test)
        return _extended([test.mass @ squared_loss(stage - truth) for stage in stages], self.n_estimators)

    @property
    def history_(self) -> pd.DataFrame:
        """One row per member; see `BoostingClassifier` for the columns."""
        check_is_fitted(self)
        return self._history.frame()

    @property
    def domain_shares_(self) -> pd.DataFrame:
        """Each domain's share of the weight by round, under your own names for them, the target first."""
        check_is_fitted(self)
        return self._history.shares()

    def _combine(self, X: Features) -> Floats:
        return np.asarray(self._checking_ensemble(staged=False).combine(X))

    def _staged(self, X: Any) -> Iterator[Floats]:
        X = self.check_features(X)
        stages: Iterator[Floats] = self._checking_ensemble(staged=True).staged(X)
        return stages

    def _checking_ensemble(self, *, staged: bool) -> Any:
        """Return the ensemble for later rows. If its members read tables, one alone checks the rows."""
        ensemble = self._ensemble
        if not reads_tables(self.estimator):
            return ensemble
        members = list(map(silenced, ensemble.members))
        # A member without a say is never run, except in the stages.
        running = np.arange(len(members)) if staged else np.flatnonzero(ensemble.say())
        checking = one_may_warn([members[each] for each in running], not can_warn(self.estimator))
        for position, member in zip(running, checking, strict=True):
            members[position] = member
        return attrs.evolve(ensemble, members=members)


class ClassifierBooster(TransferClassifier, Booster):
    """A booster for classification."""

    def staged_predict(self, X: Any) -> Iterator[Labels]:
        """Yield what `predict` would give had boosting stopped after each round."""
        return (self.classes_[stage.argmax(axis=1)] for stage in self._staged(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict_proba` would give had boosting stopped after each round."""
        return self._staged(X)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield what `decision_function` would give had boosting stopped after each round."""
        return (as_decision(stage) for stage in self._staged(X))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy after each round."""
        return (accuracy_score(y, stage, sample_weight=sample_weight) for stage in self.staged_predict(X))


class RegressorBooster(TransferRegressor, Booster):
    """A booster for regression."""

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict` would give had boosting stopped after each round."""
        return self._staged(X)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round."""
        return (r2_score(y, stage, sample_weight=sample_weight) for stage in self._staged(X))
