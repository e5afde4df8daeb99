"""Running a scheme as a scikit-learn estimator."""

import warnings
from collections.abc import Hashable, Iterator
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from weightkit.core import Features, Floats, Labels, Learner, Mask, Round, TransferWarning, check_number
from weightkit.core.seeds import RandomState, run_seed
from weightkit.engine import boost
from weightkit.engine.history import Entry
from weightkit.estimators import cautions
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor, as_decision
from weightkit.estimators.rounds import loss_by_round
from weightkit.scheme import Scheme


@attrs.define
class _Watcher:
    """Prints progress, keeps the weights if asked to, and notes a perfect first member."""

    verbose: bool
    keep_weights: bool
    weights: list[Floats] = attrs.field(factory=list)
    began_perfect: bool = False

    def __call__(self, round: Round, entry: Entry) -> None:
        if round.index == 0 and entry.error == 0:
            self.began_perfect = not round.member.loss.any()
        if self.keep_weights:
            self.weights.append(round.weights)
        if self.verbose:
            print(
                f"round {round.index + 1}/{round.n_rounds}: weighted error {entry.error:.3f}, "
                f"vote {entry.vote:.3f}, ensemble error {entry.ensemble_error:.3f}, "
                f"target share {entry.shares[0]:.3f}",
                flush=True,
            )


class Booster(TransferEstimator):
    """Everything about a boosting estimator but which scheme it runs."""

    def _keep(
        self,
        estimator: Learner | str | None,
        n_estimators: int,
        target_domain: Hashable,
        keep_weights: bool,
        random_state: RandomState,
        select_rounds: int | None,
        verbose: int,
    ) -> None:
        """Store the parameters that every booster's constructor takes."""
        self.estimator, self.n_estimators, self.target_domain = estimator, n_estimators, target_domain
        self.keep_weights, self.random_state = keep_weights, random_state
        self.select_rounds, self.verbose = select_rounds, verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Fit on source and target rows together.

        Parameters
        ----------
        X : array, sparse matrix, data frame or list, with n_rows rows
            Handed to the learner as it came.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 3 behaves as three rows, so the scale matters: keep the mean near 1.
        sample_domain : array-like of shape (n_rows,), optional
            Negative integers, or `target_domain`, or the name ``"target"``, mark the target rows. Each
            other value is one source. Without it, every row is a target row.

        Returns
        -------
        self
        """
        scheme = self._scheme()
        scheme.check_task(self._task)
        check_number("n_estimators", self.n_estimators, low=1, whole=True)
        if self.select_rounds is not None:
            check_number("select_rounds, the number of folds,", self.select_rounds, low=2, whole=True)
        learner, sample, present = self._read(X, y, sample_weight, sample_domain)
        n_rounds, seed, losses = self.n_estimators, run_seed(self.random_state), None
        if self.select_rounds is not None:
            losses = loss_by_round(
                scheme, learner, sample, n_rounds=n_rounds, n_folds=self.select_rounds, seed=seed
            )
        chosen = None if losses is None else int(losses.argmin()) + 1
        watcher = _Watcher(bool(self.verbose), self.keep_weights)
        run = boost(
            scheme, learner, sample, n_rounds=n_rounds, seed=seed, stop_after=chosen, on_round=watcher
        )

        for stale in ("sample_weights_", "validation_losses_"):
            self.__dict__.pop(stale, None)
        self._remember_inputs(sample)
        self._ensemble, self._history = run.ensemble, run.history
        self.scheme_, self.estimators_ = scheme, run.ensemble.members
        self.estimator_weights_, self.estimator_errors_ = run.ensemble.votes, run.ensemble.errors
        was_chosen = len(self.estimators_) == chosen
        self.stop_reason_ = "held-out target rows chose this many rounds" if was_chosen else run.stop_reason
        self.row_relevance_ = for_every_row(run.relevance, present)
        if self.keep_weights:
            self.sample_weights_ = for_every_row(np.array(watcher.weights), present)
        if losses is not None:
            self.validation_losses_ = losses
        idle = watcher.began_perfect and bool(scheme.rules) and self.n_estimators > 1
        for message in [*cautions.about_data(sample), *cautions.about_run(run, sample, idle=idle)]:
            warnings.warn(message, TransferWarning, stacklevel=2)
        return self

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

    def _scheme(self) -> Scheme:
        raise NotImplementedError

    def _combine(self, X: Features) -> Floats:
        return self._ensemble.combine(X)

    def _staged(self, X: Any) -> Iterator[Floats]:
        X = self._checked(X)
        return self._ensemble.staged(X)


class ClassBooster(TransferClassifier, Booster):
    """A booster for classes."""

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


class NumberBooster(TransferRegressor, Booster):
    """A booster for numbers."""

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """Yield what `predict` would give had boosting stopped after each round."""
        return self._staged(X)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield R² after each round."""
        return (r2_score(y, stage, sample_weight=sample_weight) for stage in self._staged(X))


def for_every_row(values: Floats, present: Mask) -> Floats:
    """Put zeros back, along the last axis, for the rows that a `sample_weight` of 0 left out."""
    complete = np.zeros((*values.shape[:-1], len(present)))
    complete[..., present] = values
    return complete
