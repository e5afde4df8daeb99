"""Rounds built by hand, for the unit tests of a rule or part."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weightkit.core import (
    DataError,
    Fit,
    FitRequest,
    Floats,
    Indices,
    Labels,
    Learner,
    Level,
    Loss,
    Round,
    RowName,
    Rows,
    Rule,
    Sample,
    SchemeError,
    Task,
    Trained,
    normalise,
    read_mass,
    to_log,
    to_weights,
)
from weightkit.core.arrays import count_rows
from weightkit.core.errors import choices
from weightkit.core.outputs import one_hot
from weightkit.core.rule import is_idle, scaled_logs
from weightkit.core.sample import ANY_TASK, ROW_NAMES
from weightkit.core.validation import read_sample
from weightkit.engine import apply_rules
from weightkit.engine.fitter import Fitter
from weightkit.testing.cases import N_FEATURES, default_learner, empty_scheme

_Scriptable: TypeAlias = RowName | Literal["out_of_fold", "ensemble"]

SCRIPTABLE: tuple[_Scriptable, ...] = (*ROW_NAMES, "out_of_fold", "ensemble")
_DEFAULT_ROWS = 12


def fake_round(
    *,
    y: ArrayLike | None = None,
    sample_domain: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    predictions: Mapping[_Scriptable, ArrayLike] | None = None,
    probabilities: Mapping[_Scriptable, ArrayLike] | None = None,
    leaves: ArrayLike | None = None,
    error: float | None = None,
    vote: float | None = None,
    rules: Mapping[str, Rule] | None = None,
    task: Task = "classification",
    X: Any = None,
    sample_weight: ArrayLike | None = None,
    side: Any = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    learner: Learner = None,
    index: int = 0,
    n_rounds: int = 20,
    seed: int = 0,
) -> Round:
    """Return a real `Round` in which the learners say what you tell them to. Everything is optional.

    Parameters
    ----------
    y, sample_domain, X, sample_weight : array-like with n_rows rows
        As in `fit`. By default the labels alternate between 0 and 1, the last third of the rows is the
        target, and the features are seeded noise.
    side, groups, time
        As in `fit`.
    weights : array-like of shape (n_rows,)
        What the round starts from, on any scale. The default is `sample_weight`, or equal weights.
    predictions : mapping from name to array-like of shape (n_rows,)
        What each fit predicts for every row, from which its `loss` and `residuals` follow. The names are
        ``"all"`` (the member), ``"source"``, ``"target"``, ``"out_of_fold"`` (of any rows and folds) and
        ``"ensemble"`` (by default the member). Any other fit is a real one, of `learner`.
    probabilities : mapping from the same names to array-like of shape (n_rows, n_classes)
        Their class probabilities. Each of `predictions` and `probabilities` defaults from the other.
    leaves : array-like of shape (n_rows,) or (n_rows, n_trees)
        Each row's leaf in the member.
    error, vote : float
        The member's. By default they follow from its predictions, as in AdaBoost.
    rules : mapping from name to rule
        What `round.term` can name.
    task : {"classification", "regression"}
    learner : estimator
        The default is the estimators' own.
    index, n_rounds : int
        `round.progress` is ``(index + 1) / n_rounds``.
    seed : int

    Examples
    --------
    >>> from weightkit.rules import ErrorUpweight
    >>> round = fake_round(y=[0, 1, 0, 1], predictions={"all": [0, 1, 0, 0]})
    >>> round.error
    0.25
    >>> weights_after(ErrorUpweight(), round).round(3).tolist()
    [0.167, 0.167, 0.167, 0.5]
    """
    if task not in ANY_TASK:
        raise DataError(f"There is no task {task!r}. {choices(task, sorted(ANY_TASK))}")
    predictions, probabilities = predictions or {}, probabilities or {}
    given = [X, y, sample_domain, weights, sample_weight, groups, time, leaves]
    given += [*predictions.values(), *probabilities.values()]
    given += [values for _, values in side.items()] if isinstance(side, Mapping) else [side]
    n_rows = next((count_rows(values) for values in given if values is not None), _DEFAULT_ROWS)
    positions = np.arange(n_rows)
    sample, present = read_sample(
        np.random.default_rng(seed).normal(size=(n_rows, N_FEATURES)) if X is None else X,
        positions % 2 if y is None else y,
        sample_weight,
        np.where(positions < 2 * n_rows // 3, 0, -1) if sample_domain is None else sample_domain,
        groups,
        time=time,
        side=side,
        task=task,
    )
    if not present.all():
        raise DataError("A row whose sample_weight is 0 never reaches a round. Put the 0 in weights.")
    log_weights = normalise(to_log(sample.mass if weights is None else read_mass(weights, n_rows)))
    scripts = {
        name: _script(sample, name, predictions.get(name), probabilities.get(name))
        for name in {**predictions, **probabilities}
    }
    fixed: dict[str, Any] = {
        slot: Fixed(value) for slot, value in (("error", error), ("vote", vote)) if value is not None
    }
    if leaves is not None:
        leaves = _shaped("leaves", leaves, n_rows, *np.shape(leaves)[1:2]).reshape(n_rows, -1)
    trainer = _Scripted(scripts, log_weights, leaves)
    scheme = attrs.evolve(empty_scheme(task), rules=rules or {}, trainer=trainer, **fixed)
    fitter = Fitter(default_learner(task) if learner is None else learner, sample)
    round = _FakeRound(scheme, fitter, log_weights, index=index, n_rounds=n_rounds, seed=seed)
    vars(round).update(scripts=scripts, loss_part=scheme.loss)
    return round


def weights_after(rule: Rule, round: Round) -> Floats:
    """Return the weights, summing to 1, once `rule` alone has acted on the round from its first state."""
    step = apply_rules({"rule": rule}, round, {"rule": rule.start(round.sample)})
    return to_weights(step.log_weights)


def level_after(level: Level, *rounds: Round) -> Floats:
    """Return a level's multipliers in the last of `rounds`, with its memory carried through them all.

    They include `on` and `strength`, and are neither floored nor normalised.

    Examples
    --------
    >>> class HalveEachMistake(Level):
    ...     def remember(self, round, memory):
    ...         return round.member.loss + (0 if memory is None else memory)
    ...
    ...     def log_level(self, round, memory):
    ...         return -np.log(2) * memory
    >>> round = fake_round(y=[0, 1, 0], predictions={"all": [0, 0, 0]})
    >>> level_after(HalveEachMistake(), round, round).tolist()
    [1.0, 0.25, 1.0]
    """
    if not isinstance(level, Level) or not rounds:
        raise SchemeError(
            "level_after takes a Level and one or more rounds. For another rule use weights_after."
        )
    if is_idle(level, rounds[0].sample):
        return np.ones(rounds[0].sample.n_rows)
    memory = None
    for round in rounds[:1] if level.fixed else rounds:
        memory = level.remember(round, memory)
    return np.exp(scaled_logs(level, level.log_level(round, memory), round))


@attrs.frozen
class Fixed:
    """An error or a vote that is always `value`."""

    value: float

    def measure(self, round: Round) -> float:
        return self.value

    def cast(self, round: Round) -> float:
        return self.value


@attrs.frozen(eq=False)
class _Script:
    """A model that knows its outputs on the sample's rows, and on no others."""

    outputs: dict[str, Labels]
    classes_: Labels | None

    def output(self, method: str, rows: Indices) -> Labels:
        return self.outputs[method][rows]

    def predict(self, X: Any) -> Labels:
        return self._on_all(X, "predict")

    def predict_proba(self, X: Any) -> Floats:
        return self._on_all(X, "predict_proba")

    def _on_all(self, X: Any, method: str) -> Labels:
        if count_rows(X) != len(self.outputs[method]):
            raise DataError("A fake model predicts for all of sample.X only. Use the fit's predictions_on.")
        return self.outputs[method]


def _script(sample: Sample, name: _Scriptable, predictions: Any, probabilities: Any) -> _Script:
    if name not in SCRIPTABLE:
        raise SchemeError(f"There are no rows named {name!r}. {choices(name, SCRIPTABLE)}")
    if sample.classes is None:
        if probabilities is not None:
            raise DataError("A regression has no class probabilities. Give predictions.")
        return _Script({"predict": _shaped(name, predictions, sample.n_rows).astype(np.float64)}, None)
    if probabilities is not None:
        probabilities = _shaped(name, probabilities, sample.n_rows, len(sample.classes))
    if predictions is None:
        predictions = sample.classes[probabilities.argmax(axis=1)]
    predictions = _shaped(name, predictions, sample.n_rows)
    if not np.isin(predictions, sample.classes).all():
        raise DataError(
            f"The predictions for {name!r} hold a label that is not in y. Is the task regression?"
        )
    if probabilities is None:
        probabilities = one_hot(predictions, sample.classes)
    return _Script({"predict": predictions, "predict_proba": probabilities}, sample.classes)


def _shaped(name: str, values: ArrayLike, *shape: int) -> Labels:
    array = np.array(values)
    if array.shape != shape:
        raise DataError(f"The outputs for {name!r} have shape {array.shape}. Give every row's: {shape}.")
    return array


@attrs.frozen(eq=False)
class _Scripted:
    """A trainer that hands out the scripted models, and trains any other."""

    scripts: dict[_Scriptable, _Script]
    log_weights: Floats
    leaves: Any

    def train(self, request: FitRequest) -> Trained:
        trained = self._train(request)
        if self.leaves is not None and self._asks_for("all", request):
            return attrs.evolve(trained, find_leaves=lambda: self.leaves)
        return trained

    def _train(self, request: FitRequest) -> Trained:
        for name in ROW_NAMES:
            if name in self.scripts and self._asks_for(name, request):
                return Trained(self.scripts[name], self.scripts[name].output, request.sample)
        return request.learn(request.weights)

    def _asks_for(self, name: RowName, request: FitRequest) -> bool:
        named = np.flatnonzero(request.sample.rows(name) & (self.log_weights > -np.inf))
        return np.array_equal(request.rows, named)


class _FakeRound(Round):
    """A round whose views that no trainer makes can be scripted too."""

    scripts: dict[_Scriptable, _Script]
    loss_part: Loss

    @cached_property
    def ensemble(self) -> Fit:
        return self._scripted("ensemble", "all") if "ensemble" in self.scripts else self.member

    def out_of_fold(self, rows: Rows = "all", n_folds: int = 5) -> Fit:
        if "out_of_fold" in self.scripts:
            return self._scripted("out_of_fold", rows)
        return super().out_of_fold(rows, n_folds)

    def _scripted(self, name: _Scriptable, rows: Rows) -> Fit:
        trained = Trained(None, self.scripts[name].output, self.sample)
        fitted_on = np.flatnonzero(self.sample.rows(rows) & self.active)
        return Fit(self.sample, fitted_on, self.active, trained, self.loss_part)
