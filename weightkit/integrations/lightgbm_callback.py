"""The rules inside LightGBM's own training loop."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from weightkit.core import Floats, SchemeError
from weightkit.estimators.reweighter import Reweighter
from weightkit.integrations import lightgbm_c_api, refusals
from weightkit.integrations.base import Callback
from weightkit.learners.tree_growing import load_lightgbm

_OBJECTIVES: dict[str, refusals.Output] = {
    "binary": "probability",
    "cross_entropy": "probability",
    "multiclass": "probabilities",
    "multiclassova": "probabilities",
    "regression": "number",
    "regression_l1": "number",
    "huber": "number",
    "fair": "number",
    "quantile": "number",
    "mape": "number",
    "poisson": "number",
    "gamma": "number",
    "tweedie": "number",
}
_EVEN_HESSIANS = {"regression", "regression_l1", "huber", "quantile", "mape"}


class LightGBMCallback(Callback):
    """Grow each of LightGBM's iterations on a loop's weights, and update the loop with its predictions.

    Pass it in the `callbacks` of ``lightgbm.train``, or of the `fit` of LightGBM's scikit-learn estimators.
    Weights that the data already has are multiplied in, and are back in place after each iteration.

    Parameters
    ----------
    loop : Reweighter
        Of the training rows, in their order, with a round for each iteration.

    Examples
    --------
    >>> import lightgbm
    >>> import weightkit as wk
    >>> data = wk.datasets.make_shift(200, 50, random_state=0)
    >>> scheme = wk.Scheme([wk.rules.SourceDecay()])
    >>> loop = wk.Reweighter(scheme, None, data.y, sample_domain=data.sample_domain, n_rounds=20)
    >>> model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1)
    >>> model = model.fit(data.X, data.y, callbacks=[LightGBMCallback(loop)])
    >>> loop.n_updates
    20
    """

    def __init__(self, loop: Reweighter) -> None:
        super().__init__(loop)
        self.before_iteration = True
        self.order = 1000  # After other callbacks, which may save or copy the model.

    def __call__(self, env: Any) -> None:
        if env.iteration == env.begin_iteration:
            self._start(env)
        self._is_first = env.iteration == env.begin_iteration
        self._is_last = env.iteration == env.end_iteration - 1
        self._take_next_update(env.model)

    def _start(self, env: Any) -> None:
        booster = env.model
        if isinstance(booster, load_lightgbm().CVBooster):
            refusals.refuse_cv("lightgbm")
        settings = _settings(booster)
        self._objective = settings["objective"]
        self._n_columns = int(settings["num_class"])
        if self._objective == "custom":
            refusals.refuse_custom_objective()
        refusals.check_objective(self.loop, self._objective, _OBJECTIVES, self._n_columns)
        labels = booster.train_set.get_field("label")
        if self._objective == "binary":
            labels = labels > 0  # As LightGBM reads them, so -1 and 1 will do.
        own_weights = booster.train_set.get_field("weight")
        refusals.check_rows(self.loop, labels, own_weights)
        refusals.check_rounds(self.loop, env.begin_iteration, env.end_iteration - env.begin_iteration)
        self._had_weights = own_weights is not None
        _check_settings(settings, has_weights=self._had_weights)
        self._own_weights: Any = own_weights if self._had_weights else np.ones(len(labels), np.float32)

    def _iterate(self, booster: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            self._set_weights(booster, self.loop.weights * self._own_weights, rebuild=self._is_first)
            result = booster.update(*args, **kwargs)
        finally:
            self._set_weights(booster, self._own_weights, rebuild=False)
        if self._is_last and not self._had_weights:
            # Not sooner: an objective that another callback rebuilt without weights would never read ours.
            booster.train_set.set_weight(None).set_field("weight", None)
        outputs = lightgbm_c_api.training_outputs(booster, len(self._own_weights), self._n_columns)
        if self._objective == "multiclassova":
            outputs = outputs / outputs.sum(axis=1, keepdims=True)
        self._end_round(outputs)
        return result

    def _set_weights(self, booster: Any, weights: Floats, *, rebuild: bool) -> None:
        lightgbm_c_api.set_weights(booster.train_set, weights)
        # An objective notes where the weights are when it is built, and reads them there ever after. Only
        # mape keeps a copy. Rebuilding it needlessly would restart the random draws of dart and goss.
        if rebuild or self._objective == "mape":
            as_given = dict(booster.params)
            booster.reset_parameter({"objective": self._objective, "num_class": self._n_columns})
            booster.params = as_given


def _settings(booster: Any) -> dict[str, str]:
    """Return the parameters in force, with LightGBM's defaults filled in and its aliases resolved."""
    return dict(re.findall(r"^\[(\w+): (.*)\]$", booster.model_to_string(num_iteration=1), re.MULTILINE))


def _check_settings(settings: Mapping[str, str], *, has_weights: bool) -> None:
    if settings["boosting"] == "rf":
        raise SchemeError(
            "boosting='rf' computes its gradients once, so no later weights reach it. Use 'gbdt' or 'dart'."
        )
    if settings["device_type"] == "cuda":
        raise SchemeError("device_type='cuda' keeps its own copy of the weights. Use 'cpu'.")
    if settings["use_quantized_grad"] == "1" and settings["objective"] in _EVEN_HESSIANS and not has_weights:
        raise SchemeError(
            f"With use_quantized_grad, {settings['objective']!r} takes all hessians as equal for good if the "
            "data starts without weights. Switch use_quantized_grad off."
        )
    draws_at_random = (
        settings["boosting"] == "dart"
        or settings["data_sample_strategy"] == "goss"
        or settings["extra_trees"] == "1"
    )
    if settings["objective"] == "mape" and draws_at_random:
        raise SchemeError(
            "The objective 'mape' must be rebuilt for new weights, which makes dart, goss and extra_trees "
            "repeat their random draws. Use 'l1', and give the data the weights 1 / max(1, |y|)."
        )
