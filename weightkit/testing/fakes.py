"""Rounds built by hand, for the unit tests of a rule or part."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from weightkit.core import (
    ANY_TASK,
    DataError,
    FitRequest,
    Floats,
    Indices,
    Labels,
    Learner,
    Round,
    RowName,
    Rule,
    Sample,
    Task,
    Trained,
    count_rows,
    normalise,
    read_mass,
    to_log,
    to_weights,
)
from weightkit.core.errors import choices
from weightkit.core.outputs import one_hot
from weightkit.engine import apply_rules
from weightkit.engine.fitter import Fitter
from weightkit.testing.cases import N_FEATURES, default_learner, empty_scheme
from weightkit.utils.validation import read_sample

_DEFAULT_ROWS = 12


def fake_round(
    *,
    y: ArrayLike | None = None,
    sample_domain: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    predictions: Mapping[RowName, ArrayLike] | None = None,
    probabilities: Mapping[RowName, ArrayLike] | None = None,
    error: float | None = None,
    vote: float | None = None,
    rules: Mapping[str, Rule] | None = None,
    task: Task = "classification",
    X: Any = None,
    sample_weight: ArrayLike | None = None,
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
    weights : array-like of shape (n_rows,)
        What the round starts from, on any scale. The default is `sample_weight`, or equal weights.
    predictions : mapping from "all", "source" or "target" to array-like of shape (n_rows,)
        What the learner fitted on those rows predicts for every row; ``"all"`` is the member. Any other
        fit is a real one, of `learner`.
    probabilities : mapping from the same names to array-like of shape (n_rows, n_classes)
        Their class probabilities. Each of `predictions` and `probabilities` defaults from the other.
    error, vote : float
        The member's. By default they follow from its predictions, as in AdaBoost.
    rules : mapping from name to rule
        What `round.term` can name.
    task : {"classification", "regression"}
    learner : estimator
        The default is the estimators' own.
    index, n_rounds, seed : int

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
    given = [X, y, sample_domain, weights, sample_weight, *predictions.values(), *probabilities.values()]
    n_rows = next((count_rows(values) for values in given if values is not None), _DEFAULT_ROWS)
    positions = np.arange(n_rows)
    sample, present = read_sample(
        np.random.default_rng(seed).normal(size=(n_rows, N_FEATURES)) if X is None else X,
        positions % 2 if y is None else y,
        sample_weight,
        np.where(positions < 2 * n_rows // 3, 0, -1) if sample_domain is None else sample_domain,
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
    trainer = _Scripted(scripts, log_weights)
    scheme = attrs.evolve(empty_scheme(task), rules=rules or {}, trainer=trainer, **fixed)
    fitter = Fitter(default_learner(task) if learner is None else learner, sample)
    return Round(scheme, fitter, log_weights, index=index, n_rounds=n_rounds, seed=seed)


def weights_after(rule: Rule, round: Round) -> Floats:
    """Return the weights, summing to 1, once `rule` alone has acted on the round from its first state."""
    step = apply_rules({"rule": rule}, round, {"rule": rule.start(round.sample)})
    return to_weights(step.log_weights)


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


def _script(sample: Sample, name: RowName, predictions: Any, probabilities: Any) -> _Script:
    sample.rows(name)  # Refuses an unknown name.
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

    scripts: dict[RowName, _Script]
    log_weights: Floats

    def train(self, request: FitRequest) -> Trained:
        for name, script in self.scripts.items():
            named = np.flatnonzero(request.sample.rows(name) & (self.log_weights > -np.inf))
            if np.array_equal(request.rows, named):
                return Trained(script, script.output, request.sample)
        return request.learn(request.weights)
