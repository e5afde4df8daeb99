"""A scheme's rules inside someone else's training loop."""

import copy
import warnings
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit import parts
from weightkit.core import (
    DataError,
    Floats,
    Indices,
    Learner,
    RandomState,
    Round,
    Sample,
    SchemeError,
    Task,
    Trained,
    TransferWarning,
    check_number,
    run_seed,
)
from weightkit.core.round import member_role
from weightkit.core.task import guess_task, task_by_dtype
from weightkit.core.validation import read_sample
from weightkit.engine.fitter import Fitter
from weightkit.engine.history import Recorder, watched_rows
from weightkit.engine.ledger import TracedRounds
from weightkit.engine.loop import opening_step, round_step
from weightkit.engine.step import Step
from weightkit.estimators.checkpoint import (
    restore_recorder,
    restore_sample,
    restore_step,
    store_recorder,
    store_sample,
    store_step,
)
from weightkit.estimators.given_outputs import column_order, read_outputs, without_tensors
from weightkit.estimators.resolve import check_learner_task, resolve_learner, resolve_scheme
from weightkit.estimators.trace import Trace, trace_of
from weightkit.limits import MAX_LOOP_CLASSES, MAX_LOOP_ROUNDS
from weightkit.migrations import upgraded, with_version
from weightkit.scheme import Scheme, describe
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.silence import silenced


class Reweighter:
    """Weights for your own training loop: train on `weights`, then hand the model's outputs to `update`.

    An epoch is a round, and your model is its member. The scheme's `stop` and `combiner` play no part.
    It pickles, with `X`, so it can go in a checkpoint.

    Parameters
    ----------
    scheme : Scheme or str
        Any ``Scheme(rules)``, for either task, or a registered name.
    X : array, sparse matrix, data frame, list or None
        Read only by a rule that fits a learner or reads the features. If none does, it may be anything,
        and None keeps it out of a pickle.
    y : array-like of shape (n_rows,)
    n_rounds : int
        The number of updates planned, which rules may use in their formulas.
    sample_domain, side, sample_weight, groups, time, target_domain
        As for an estimator and its `fit`.
    task : {"classification", "regression"}, optional
        By default fractions, and more than two whole numbers stored as floats, are a regression.
    classes : array-like, optional
        All the classes of your model, in the order of its columns. By default, the sorted labels of `y`.
    estimator : estimator or str, optional
        The learner behind ``round.fit`` and ``round.out_of_fold``: by default logistic or ridge regression.
    shrinkage : float above 0
        Multiplies ``round.vote``, as the learning rate does in gradient boosting.
    keep_weights : bool
        Keep every round's weights and each rule's part in them, as `trace`. They go into a pickle too.
    random_state : int or generator, optional

    Attributes
    ----------
    classes : ndarray or None
        The class of each column that `update` takes; None in a regression.

    Examples
    --------
    >>> from weightkit.rules import ErrorUpweight
    >>> loop = Reweighter(Scheme([ErrorUpweight()]), None, [0, 0, 1, 1], n_rounds=10)
    >>> loop.update([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.6, 0.4]])
    >>> loop.weights.round(2).tolist()
    [0.67, 0.67, 0.67, 2.0]
    """

    def __init__(
        self,
        scheme: Scheme | str,
        X: Any,
        y: Any,
        *,
        n_rounds: int,
        sample_domain: Any = None,
        side: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        target_domain: Hashable = None,
        task: Task | None = None,
        classes: Any = None,
        estimator: Learner | str | None = None,
        shrinkage: float = 1.0,
        keep_weights: bool = False,
        random_state: RandomState = None,
    ) -> None:
        check_number("n_rounds", n_rounds, low=1, high=MAX_LOOP_ROUNDS, whole=True)
        check_number("shrinkage", shrinkage, above=0)
        if task not in (None, "classification", "regression"):
            raise SchemeError(f"task must be 'classification', 'regression' or None; got {task!r}.")
        X, y, classes = map(without_tensors, (X, y, classes))
        task = task or (guess_task(y, if_whole=task_by_dtype(y)) if classes is None else "classification")
        self.scheme = _for_given_members(resolve_scheme(scheme))
        self.scheme.check_task(task)
        self.n_rounds = n_rounds
        is_table = hasattr(X, "shape") or isinstance(X, list | tuple)
        sample, self._present = read_sample(
            X if is_table else np.empty((len(np.atleast_1d(y)), 0)),
            y,
            without_tensors(sample_weight),
            without_tensors(sample_domain),
            without_tensors(groups),
            time=without_tensors(time),
            side=without_tensors(side),
            task=task,
            target_domain=target_domain,
            max_classes=MAX_LOOP_CLASSES,
            known_classes=classes,
        )
        self.classes = column_order(classes, sample)
        learner = resolve_learner(estimator, task)
        check_learner_task(learner, task)
        if is_table:
            warn_of_doubts(learner, sample.X, sample.y)
        self._fitter = _GivenMember(silenced(learner), sample)
        self._fitter.shrinkage = shrinkage
        self._seed = run_seed(random_state)
        self._recorder = Recorder(sample)
        self._step = opening_step(
            self.scheme, self._fitter, n_rounds=n_rounds, seed=self._seed, traced=keep_weights
        )
        self._traced = None
        if self._step.ledger is not None:
            self._traced = TracedRounds(self._step.ledger.start)
            self._traced.add(self._step.weights, self._step.ledger)
        _warn_of_idle_rules(self._step, sample)

    @property
    def weights(self) -> Floats:
        """The weights to train on now, shape (n_rows,), with a mean of 1. The array is yours to change."""
        return self._fitter.sample.for_every_row(self._step.weights * len(self._present))

    @property
    def n_updates(self) -> int:
        """The number of rounds that have ended."""
        return len(self._recorder.history.entries)

    @property
    def sample(self) -> Sample:
        """The rows as the rules see them, without those whose `sample_weight` is 0."""
        return self._fitter.sample

    @property
    def history(self) -> pd.DataFrame:
        """One row per update, with the columns of an estimator's `history_`."""
        return self._recorder.history.frame()

    @property
    def rule_states(self) -> dict[str, Any]:
        """Each rule's memory, by name, as in an estimator's `rule_states_`."""
        return copy.deepcopy(self._step.memories(self.scheme.rules))

    @property
    def trace(self) -> Trace:
        """What each rule has done to each row. It ends with the current weights, so k updates give k + 1."""
        if self._traced is None:
            raise AttributeError("This Reweighter keeps no trace. Make it with keep_weights=True.")
        return trace_of(self._traced, self.scheme.rules, self._fitter.sample)

    def update(self, outputs: Any) -> None:
        """Apply the rules once. If anything fails, the reweighter stays as it was.

        Parameters
        ----------
        outputs : array, list, data frame or tensor
            The model's outputs on every row, in the order of `y`. Class probabilities have a column for
            each of `classes`, also when there are two. A regression's numbers may be one column.
        """
        index = self.n_updates
        if index == self.n_rounds:
            raise SchemeError(f"All {self.n_rounds} rounds have had their update. Plan more with n_rounds.")
        sample = self._fitter.sample
        outputs = read_outputs(outputs, sample, self.classes)
        # Copies, since a rule that fails may already have changed its state or the warm starts.
        last = attrs.evolve(self._step, states=copy.deepcopy(self._step.states))
        fitter = copy.copy(self._fitter)
        fitter.member = Trained.from_outputs(outputs, sample)
        round = Round(
            self.scheme,
            fitter,
            last.log_weights,
            weights=last.weights,
            index=index,
            n_rounds=self.n_rounds,
            seed=self._seed,
            states=last.states,
        )
        step = round_step(self.scheme, round, last, is_first=index == 0)
        _warn_of_idle_rules(step, sample)
        # The caller may overwrite `outputs`, of which a rule's state may hold a view.
        step = attrs.evolve(step, states=copy.deepcopy(step.states))
        self._recorder.record(round, step, outputs[watched_rows(sample)])
        fitter.member = None
        self._fitter = fitter
        self._step = step
        if self._traced is not None:
            self._traced.add(step.weights, step.ledger)

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, with plain data in place of the engine's objects."""
        state = dict(vars(self))
        fitter = self._fitter
        state["_fitter"] = {
            "sample": store_sample(fitter.sample),
            "learner": fitter.learner,
            "shrinkage": fitter.shrinkage,
            "warm_starts": fitter.warm_starts(),
        }
        state["_step"] = store_step(self._step)
        state["_recorder"] = store_recorder(self._recorder)
        if self._traced is not None:
            state["_traced"] = attrs.asdict(self._traced, recurse=False)
        return with_version(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        vars(self).update(state)
        fitter = state["_fitter"]
        sample = restore_sample(fitter["sample"])
        self._fitter = _GivenMember(fitter["learner"], sample)
        self._fitter.shrinkage = fitter["shrinkage"]
        self._fitter.continue_from(fitter["warm_starts"])
        self._step = restore_step(state["_step"])
        self._recorder = restore_recorder(state["_recorder"], sample)
        if state["_traced"] is not None:
            self._traced = TracedRounds(**state["_traced"])


class _GivenMember(Fitter):
    """Hands out the user's model as the fit on all rows, and fits the learner for any other."""

    member: Trained | None = None

    def learn(self, role: Hashable, rows: Indices, weights: Floats, seed: int, *, resample: bool) -> Trained:
        if self.member is not None and role == member_role(self.sample):
            return self.member
        if getattr(self.sample.X, "shape", ())[1:] == (0,):
            raise DataError("A rule asked for a fit, which needs features. Pass X as an array or a frame.")
        return super().learn(role, rows, weights, seed, resample=resample)


def _warn_of_idle_rules(step: Step, sample: Sample) -> None:
    if sample.source_was_missed:
        message = (
            "A rule needs source rows and found none, so it does nothing. Pass sample_domain; if no rows "
            "are trusted, give a rule that acts on the source on='all'."
        )
    elif step.skipped:
        message = (
            f"Skipped: {', '.join(map(repr, step.skipped))}, which asked for a learner on rows that held no "
            "weight, or for folds of a single group. Leave those rows some weight, or remove the rule."
        )
    else:
        return
    warnings.warn(message, TransferWarning, stacklevel=3)


def _for_given_members(scheme: Scheme) -> Scheme:
    """Return the scheme with a loss and a combiner for either task, unless it makes its own members."""
    usual = Scheme()
    if scheme.member != usual.member or not getattr(scheme.trainer, "suits_sums", True):
        raise SchemeError(
            f"This scheme makes its own members (member={describe(scheme.member)}, trainer="
            f"{describe(scheme.trainer):.60}), and here your model is the member. Use Scheme(scheme.rules)."
        )
    loss = parts.NaturalLoss() if scheme.loss == usual.loss else scheme.loss
    return attrs.evolve(scheme, loss=loss, combiner=parts.LastMember())
