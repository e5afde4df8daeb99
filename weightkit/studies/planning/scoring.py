"""A study's scorers: scoring with each block of test rows left out in turn, and what a constant scores."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

import attrs
import numpy as np
from sklearn import config_context
from sklearn.dummy import DummyClassifier, DummyRegressor

from weightkit.core import DataError, Indices, Labels, SchemeError
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.scorers import Metric, MetricScorer, Scorer, Scoring, is_metric_scorer, read_scorer
from weightkit.studies.planning.records import LARGEST_NUMBER, Constant

Scorings: TypeAlias = Scoring | Sequence[Scoring] | Mapping[str, Scoring]

_MOST_CONSTANTS = 10

# scikit-learn's checks on twenty subsets cost more than a small fit, so the commonest scorers skip them.
QUICK_METRICS: dict[str, Metric] = {
    "accuracy": lambda y, predicted: np.mean(y == predicted),
    "r2": lambda y, predicted: 1 - np.mean((y - predicted) ** 2) / np.var(y),
    "neg_mean_squared_error": lambda y, predicted: -np.mean((y - predicted) ** 2),
    "neg_root_mean_squared_error": lambda y, predicted: -np.sqrt(np.mean((y - predicted) ** 2)),
}


def read_scorers(scoring: Any, classes: Labels | None, y: Labels, pos_label: Hashable) -> tuple[Scorer, ...]:
    """Return the scorers of `scoring`, which is one, a list of them, or a mapping from name to scorer."""
    if not isinstance(scoring, Mapping | list | tuple):
        return (read_scorer(scoring, classes, y, pos_label),)
    given = list(scoring)
    if isinstance(scoring, Mapping):
        given = list(scoring.values())
    if not given:
        raise SchemeError("scoring is empty. Pass a scorer, a list of them, or {name: scorer}.")

    # `pos_label` is for the scorers that can be told of it. It is an error only if none can.
    takes_label = [not callable(each) or is_metric_scorer(each) for each in given]
    scorers = []
    for each, takes in zip(given, takes_label, strict=True):
        if takes or not any(takes_label):
            scorers.append(read_scorer(each, classes, y, pos_label))
        else:
            scorers.append(read_scorer(each, classes, y))
    if isinstance(scoring, Mapping):
        scorers = [attrs.evolve(each, name=name) for each, name in zip(scorers, scoring, strict=True)]
    _check_names([each.name for each in scorers])
    return tuple(scorers)


def _check_names(names: list[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or not name:
            raise SchemeError(f"A scorer's name must be text; got {name!r}.")
        if names.count(name) > 1:
            raise SchemeError(f"Two scorers are called {name!r}. Name them, as in scoring={{name: scorer}}.")


def jackknife_score(
    scorer: Scorer, model: CachedModel, y: Labels, blocks: Indices, n_blocks: int
) -> tuple[float, tuple[float, ...]]:
    """Return the score on all the test rows, and the score without each block of them."""
    score_of = scorer.on_rows(model, y)
    whole = float(score_of(slice(None)))
    if not abs(whole) <= LARGEST_NUMBER:
        raise DataError(f"The score is {whole}. Leave more rows to test on, or choose another scorer.")

    def without(block: int) -> float:
        rows = np.flatnonzero(blocks != block)
        if len(rows) in (0, len(y)):
            return whole
        if isinstance(scorer.scoring, str) and scorer.scoring in QUICK_METRICS:
            return float(QUICK_METRICS[scorer.scoring](y[rows], model.test_output("predict").ravel()[rows]))
        try:
            return float(score_of(rows))
        except (ValueError, ArithmeticError, LookupError):  # The block held all of a class or a subgroup.
            return math.nan

    with config_context(skip_parameter_validation=True), np.errstate(all="ignore"):
        left_out = [without(block) for block in range(n_blocks)]
    usable = np.abs(left_out) <= LARGEST_NUMBER
    if not usable.all():
        warnings.warn(
            "The score hangs on very few test rows, so the intervals may be too narrow.", stacklevel=1
        )
    return whole, tuple(np.where(usable, left_out, whole).tolist())


def best_constant(scorer: Scorer, y: Labels) -> Constant | None:
    """Return what a model that ignores X can score; None for a user's function, which may need a real one."""
    if not isinstance(scorer, MetricScorer):
        return None
    X = np.zeros((len(y), 1))
    if scorer.classes is None:
        models = {f"the {name}": DummyRegressor(strategy=name) for name in ("mean", "median")}
    elif scorer.methods == ("predict",):
        labels, counts = np.unique(y, return_counts=True)
        commonest = labels[np.argsort(-counts, kind="stable")[:_MOST_CONSTANTS]]
        models = {
            repr(label): DummyClassifier(strategy="constant", constant=[label])
            for label in commonest.tolist()
        }
    else:
        models = {"the classes' shares": DummyClassifier()}
    metric = scorer.scoring if isinstance(scorer.scoring, str) else ""
    found = []
    for prediction, model in models.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                score, _ = jackknife_score(scorer, CachedModel(model.fit(X, y), X), y, np.arange(0), 0)
        except Exception:  # The metric is undefined for a constant; the fits report any other fault.
            continue
        found.append(Constant(score, prediction, metric))
    return max(found, key=lambda constant: constant.score, default=None)
