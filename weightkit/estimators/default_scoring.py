"""The loss by which a search compares its candidates, if the user names none."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import ParameterGrid

from weightkit.core import Floats, Labels, Learner, Task
from weightkit.core.metrics import squared_loss
from weightkit.core.outputs import one_hot
from weightkit.engine.adapter import clone_learner
from weightkit.estimators.protocol import final_step
from weightkit.estimators.scorers import Scoring

# As weightkit, scikit-learn, LightGBM and XGBoost name them.
_ABSOLUTE_LOSSES = ("absolute_error", "l1", "mae", "regression_l1", "reg:absoluteerror")
_QUANTILE_LOSSES = ("quantile", "reg:quantileerror")
_QUANTILE_PARAMS = ("quantile", "quantile_alpha", "alpha")
_LIGHTGBM_QUANTILE = 0.9  # Its default, which `get_params` does not show.


def default_scoring(estimator: Learner, param_grid: Any, task: Task) -> Scoring:
    """Return a scorer that is a mean over rows, and is best for what the candidates predict.

    If they differ in that, `estimator` as it was given decides.
    """
    candidates = [
        clone_learner(estimator).set_params(**clone(params, safe=False))
        for params in ParameterGrid(param_grid)
    ]
    if task == "classification":
        if not all(hasattr(final_step(candidate), "predict_proba") for candidate in candidates):
            return "accuracy"
        return _negated(_brier_score, response_method="predict_proba")
    quantiles = {_quantile_of(candidate) for candidate in candidates}
    if len(quantiles) == 1:
        [quantile] = quantiles
    else:
        quantile = _quantile_of(estimator)
    if quantile is None:
        return "neg_mean_squared_error"
    if quantile == 0.5:
        return "neg_mean_absolute_error"
    return _negated(mean_pinball_loss, alpha=quantile)


def _negated(loss: Any, **options: Any) -> Scoring:
    scorer: Scoring = make_scorer(loss, greater_is_better=False, **options)
    return scorer


def _quantile_of(model: Learner) -> float | None:
    """Return the quantile that a regressor predicts, or None for the mean."""
    step = final_step(model)
    params = step.get_params(deep=False)
    loss = params.get("loss") or params.get("objective") or params.get("criterion")
    if loss in _ABSOLUTE_LOSSES:
        return 0.5
    if loss in _QUANTILE_LOSSES or (loss is None and params.get("quantile") is not None):
        given = (params[name] for name in _QUANTILE_PARAMS if params.get(name) is not None)
        return float(next(given, _LIGHTGBM_QUANTILE))
    # A vote, or a wrapper, predicts what its learner does.
    inner = params.get("estimator", params.get("regressor"))
    if loss is None and hasattr(inner, "get_params"):
        return _quantile_of(inner)
    return None


def _brier_score(y: Labels, probabilities: Floats, *, labels: Labels, sample_weight: Any = None) -> float:
    """Return the Brier score, which scikit-learn 1.6 has for two classes only."""
    truth = one_hot(y, labels)
    if probabilities.ndim == 1:  # Of two classes, a metric is given the second's alone.
        truth = truth[:, -1]
    return float(np.average(squared_loss(probabilities - truth), weights=sample_weight))
