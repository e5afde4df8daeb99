"""A scheme's rules inside someone else's training loop."""

import copy
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import (
    DataError,
    Floats,
    Indices,
    Learner,
    Level,
    Mask,
    RandomState,
    Round,
    Sample,
    SchemeError,
    Task,
    check_number,
    log_total,
    normalise,
    run_seed,
)
from weightkit.core.given import Given, GivenRound
from weightkit.core.level import LevelState
from weightkit.core.task import guess_task, task_by_dtype
from weightkit.engine.fitter import Fitter
from weightkit.engine.history import Recorder
from weightkit.engine.ledger import TracedRounds
from weightkit.engine.loop import opening_step, round_step
from weightkit.engine.step import Step, apply_rules
from weightkit.estimators.batches import Batch, Records
from weightkit.estimators.checkpoint import (
    restore_recorder,
    restore_sample,
    restore_step,
    store_recorder,
    store_sample,
    store_step,
)
from weightkit.estimators.given_outputs import (
    column_order,
    in_the_form_of,
    read_loop_sample,
    read_outputs,
    without_tensors,
)
from weightkit.estimators.loop_checks import (
    LoopFitter,
    for_given_members,
    has_features,
    naming_the_rule,
    warn_of_idle_rules,
)
from weightkit.estimators.resolve import check_learner_task, resolve_learner, resolve_scheme
from weightkit.estimators.trace import Trace, trace_of
from weightkit.limits import MAX_LOOP_ROUNDS
from weightkit.migrations import upgraded, with_version
from weightkit.scheme import Scheme
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.silence import silenced


class Reweighter:
    """Weights for your own training loop: train on `weights`, then hand the model's outputs to `update`.

    Or pass each mini-batch to `weigh`, and call `update` with no argument whenever a round should end.
    Your model is each round's member. The scheme's `stop` and `combiner` play no part.
    It pickles, with `X`, so it can go in a checkpoint.

    Parameters
    ----------
    scheme : Scheme or str
        Any ``Scheme(rules)``, for either task, or a registered name.
    X : array, sparse matrix, data frame, list or None
        Read only by a rule that fits a learner or reads the features. If none does, it may be anything,
        and None keeps it out of a pickle.
    y : array-like of shape (n_rows,) or None
        With None, as for a language model, rules get only `log_loss` and side columns.
    n_rounds : int
        The number of updates planned, which rules may use in their formulas.
    n_rows : int, optional
        The number of rows, if neither `X` nor `y` tells it.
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
        n_rows: int | None = None,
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
        self.scheme = for_given_members(resolve_scheme(scheme))
        self.n_rounds = n_rounds
        if y is not None:
            task = task or (guess_task(y, if_whole=task_by_dtype(y)) if classes is None else "classification")
            self.scheme.check_task(task)
        sample = read_loop_sample(
            X,
            y,
            n_rows=n_rows,
            task=task,
            classes=classes,
            target_domain=target_domain,
            sample_weight=sample_weight,
            sample_domain=sample_domain,
            groups=groups,
            time=time,
            side=side,
        )
        self.classes = column_order(classes, sample)
        learner = None
        if sample.has_labels:
            learner = resolve_learner(estimator, sample.task)
            check_learner_task(learner, sample.task)
            if has_features(sample):
                warn_of_doubts(learner, sample.X, sample.y)
        self._fitter = LoopFitter(silenced(learner), sample)
        self._fitter.shrinkage = shrinkage
        self._seed = run_seed(random_state)
        self._recorder = Recorder(sample)
        with naming_the_rule():
            self._step = opening_step(
                self.scheme, self._fitter, n_rounds=n_rounds, seed=self._seed, traced=keep_weights
            )
        self._batch_base = self._step.log_weights
        self._records: Records | None = None
        self._traced = None
        if self._step.ledger is not None:
            self._traced = TracedRounds(self._step.ledger.start)
            self._traced.add(self._step.weights, self._step.ledger)
        warn_of_idle_rules(self._step.skipped, sample)

    @property
    def weights(self) -> Floats:
        """The weights to train on now, shape (n_rows,), with a mean of 1. The array is yours to change."""
        return self._fitter.sample.for_every_row(self._step.weights * len(self._places))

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

    def weigh(self, rows: Any, outputs: Any = None, *, losses: Any = None) -> Any:
        """Record what the training pass computed for a mini-batch, and return the batch's weights.

        They are its entries in `weights`, except that a level with `per_batch` is computed on this batch
        alone. That moves weight within the batch, after all other rules, and leaves its total as they set it.

        Parameters
        ----------
        rows : array, list or tensor of shape (n_batch,)
            Positions in the table. They may repeat, come in any order, or never come.
        outputs : array, list, data frame or tensor, optional
            As for `update`, for these rows. A regression's column needs `losses` too.
        losses : array, list or tensor of shape (n_batch,), optional
            Each row's unweighted loss, which rules read as `log_loss`: for classes, the cross-entropy. With
            neither `outputs` nor `losses`, nothing is recorded and no level is computed.

        Returns
        -------
        ndarray or tensor of shape (n_batch,)
            A column if `losses` is one. If an argument is a tensor, a tensor on its device, with no gradient.
        """
        batch = Batch.read(
            rows, outputs, losses, places=self._places, sample=self.sample, columns=self.classes
        )
        shares = self._step.weights[batch.rows]
        if batch.has_results:
            if self._batch_levels:
                shares = self._shares_within(batch)
            if self._records is None:
                self._records = Records.like(batch.given, self.sample.n_rows)
            self._records.add(batch)
        weights = np.zeros(len(batch.is_kept))
        weights[batch.is_kept] = shares * len(self._places)
        return in_the_form_of(weights, losses=losses, outputs=outputs, rows=rows)

    def update(self, outputs: Any = None) -> None:
        """End a round: apply the rules once. If anything fails, the reweighter stays as it was.

        Parameters
        ----------
        outputs : array, list, data frame or tensor, optional
            The model's outputs on every row, in the order of `y`. Class probabilities have a column for
            each of `classes`, also when there are two. A regression's numbers may be one column.
            By default, what `weigh` last recorded for each row. A row that it has not yet seen counts as one
            of average loss. The member's `rows` are those that have come since the last update.
        """
        if self.n_updates == self.n_rounds:
            raise SchemeError(f"All {self.n_rounds} rounds have had their update. Plan more with n_rounds.")
        given = self._given(outputs)
        warm_starts = self._fitter.warm_starts()
        try:
            self._end_round(given)
        except BaseException:
            self._fitter.continue_from(warm_starts)  # All that a round changes before it has succeeded.
            raise

    def _end_round(self, given: Given) -> None:
        last = self._step
        round = self._round(given, self._fitter, last.log_weights, weights=last.weights, states=last.states)
        with naming_the_rule():
            step = round_step(self.scheme, round, _with_own_states(last, last), is_first=self.n_updates == 0)
            batch_base = step.log_weights
            if self._batch_levels:
                untraced = attrs.evolve(_with_own_states(last, last), ledger=None)
                batch_base = round_step(self._scheme_for_batches, round, untraced, is_first=False).log_weights
        warn_of_idle_rules(step.skipped, self.sample, stacklevel=4)
        # The outputs may be overwritten, and a rule's state may hold a view of them.
        step = _with_own_states(step, last)
        self._recorder.add(round.weights, step, *self._errors(round, given))
        self._step, self._batch_base = step, batch_base
        if self._records is not None:
            self._records.end_round()
        if self._traced is not None:
            self._traced.add(step.weights, step.ledger)

    @cached_property
    def _places(self) -> Indices:
        """Each row's place in the sample, or -1 if its `sample_weight` is 0."""
        present = self.sample.present
        if present is None:
            return self.sample.indices("all")
        return np.where(present, np.cumsum(present) - 1, -1)

    @cached_property
    def _every_row(self) -> tuple[Indices, Mask]:
        """The number of each of the user's rows, and whether it is in the sample."""
        return np.arange(len(self._places)), self._places >= 0

    @cached_property
    def _batch_levels(self) -> dict[str, Level]:
        levels = {name: rule for name, rule in self.scheme.rules.items() if isinstance(rule, Level)}
        return {name: level for name, level in levels.items() if level.per_batch and not level.fixed}

    @cached_property
    def _scheme_for_batches(self) -> Scheme:
        """The rules that `_batch_base` comes from. Taking a level out of bent weights would overshoot."""
        return self.scheme.without(*self._batch_levels)

    def _round(self, given: Given, fitter: Fitter, log_weights: Floats, **options: Any) -> Round:
        index = min(self.n_updates, self.n_rounds - 1)  # Batches may still come after the last update.
        return GivenRound(
            given,
            self.scheme,
            fitter,
            log_weights,
            index=index,
            n_rounds=self.n_rounds,
            seed=self._seed,
            **options,
        )

    def _given(self, outputs: Any) -> Given:
        if outputs is not None:
            return Given(read_outputs(outputs, *self._every_row, self.sample, self.classes))
        if self._records is None:
            raise DataError(
                "update() found nothing recorded. Pass each batch's outputs or losses to weigh first, or "
                "the model's outputs on every row to update."
            )
        return self._records.given()

    def _shares_within(self, batch: Batch) -> Floats:
        """Return the batch's shares of all weight, with its own levels in place of the stored ones."""
        base = self._batch_base[batch.rows]
        total = np.exp(log_total(base))
        if total == 0:
            return np.zeros(len(base))
        sample = self.sample.batch(batch.rows)
        round = self._round(batch.given, LoopFitter(self._fitter.learner, sample), normalise(base))
        with naming_the_rule():
            step = apply_rules(self._batch_levels, round, dict.fromkeys(self._batch_levels))
        if not self.sample.domains.source_names:  # A batch may well lack the source by chance.
            warn_of_idle_rules((), sample, stacklevel=4)
        return np.asarray(total * step.weights)

    def _errors(self, round: Round, given: Given) -> tuple[float, float, float]:
        """Return the history's error, vote and ensemble error, which losses alone do not tell."""
        if given.outputs is None:
            return np.nan, np.nan, np.nan
        recorder = self._recorder
        if given.is_seen is None:
            on_target = recorder.ensemble_error(given.outputs.take(recorder.watched, axis=0))
        else:
            rows = np.flatnonzero(given.is_seen & self.sample.domains.is_target)
            on_target = recorder.ensemble_error(given.outputs[rows], rows) if len(rows) else np.nan
        return round.error, round.vote, on_target

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, with plain data in place of the engine's objects, and without the cached."""
        state = {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}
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
        if self._records is not None:
            state["_records"] = attrs.asdict(self._records, recurse=False)
        return with_version(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        vars(self).update(state)
        fitter = state["_fitter"]
        sample = restore_sample(fitter["sample"])
        self._fitter = LoopFitter(fitter["learner"], sample)
        self._fitter.shrinkage = fitter["shrinkage"]
        self._fitter.continue_from(fitter["warm_starts"])
        self._step = restore_step(state["_step"])
        self._recorder = restore_recorder(state["_recorder"], sample)
        if state["_traced"] is not None:
            # With lists of its own, since `copy.copy` comes this way too.
            self._traced = TracedRounds(**{name: copy.copy(each) for name, each in state["_traced"].items()})
        if state["_records"] is not None:
            self._records = Records.restored(state["_records"])


def _with_own_states(step: Step, last: Step) -> Step:
    """Return the step with a copy of its states. A rule may change one in place, but not a level's `last`."""
    states = {
        name: state if isinstance(state, LevelState) and state is last.states[name] else copy.deepcopy(state)
        for name, state in step.states.items()
    }
    return attrs.evolve(step, states=states)
