"""The rules inside XGBoost's own training loop."""

import json
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from weightkit.core import DataError, Floats, SchemeError
from weightkit.estimators.reweighter import Reweighter
from weightkit.integrations import refusals
from weightkit.integrations.base import Callback

_OBJECTIVES: dict[str, refusals.Output] = {
    "binary:logistic": "probability",
    "binary:logitraw": "probability",
    "reg:logistic": "probability",
    "multi:softprob": "probabilities",
    "multi:softmax": "probabilities",
    "reg:squarederror": "number",
    "reg:squaredlogerror": "number",
    "reg:pseudohubererror": "number",
    "reg:absoluteerror": "number",
    "reg:quantileerror": "number",
    "reg:gamma": "number",
    "reg:tweedie": "number",
    "count:poisson": "number",
}
_ONLY_TRAIN = (
    "XGBoost's scikit-learn estimators, such as XGBClassifier and XGBRegressor, build a matrix of their own "
    "and are not served. Call xgboost.train(params, data, callbacks=[XGBoostCallback(loop, data)])."
)


class XGBoostCallback(Callback):
    """Grow each of XGBoost's iterations on a loop's weights, and update the loop with its predictions.

    Pass it in the `callbacks` of ``xgboost.train``. Weights that the data already has are multiplied in,
    and are back in place after each iteration.

    Parameters
    ----------
    loop : Reweighter
        Of the training rows, in their order, with a round for each iteration.
    data : xgboost.DMatrix or xgboost.QuantileDMatrix
        The matrix that ``xgboost.train`` is given.
    """

    def __init__(self, loop: Reweighter, data: Any) -> None:
        import xgboost

        super().__init__(loop)
        if not isinstance(data, xgboost.DMatrix):
            raise DataError(f"data must be an xgboost.DMatrix, and is a {type(data).__name__}. {_ONLY_TRAIN}")
        self.data = data
        # XGBoost insists on this base. Inheriting from it would import XGBoost for everybody.
        xgboost.callback.TrainingCallback.register(type(self))

    def before_training(self, model: Any) -> Any:
        if hasattr(model, "cvfolds"):
            refusals.refuse_cv("xgboost")
        self._is_first = True
        return model

    def before_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self._take_next_update(model)
        return False

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        return False

    def after_training(self, model: Any) -> Any:
        vars(model).pop("update", None)  # Another callback may have stopped training before an iteration.
        return model

    def _start(self, booster: Any) -> None:
        learner = json.loads(booster.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        n_classes = int(learner["learner_model_param"]["num_class"])
        refusals.check_objective(self.loop, self._objective, _OBJECTIVES, n_classes)
        labels = self.data.get_label()
        if labels.size != self.data.num_row():
            raise DataError(
                f"data has {labels.size} labels for {self.data.num_row()} rows. Give it one for each row: "
                "several targets are not served."
            )
        if self.data.get_group().size:
            raise DataError("data has the query groups of a ranking, which take the weights. Leave them out.")
        self._own_weights = self.data.get_weight()
        refusals.check_rows(self.loop, labels, self._own_weights if self._own_weights.size else None)
        self._n_grown = booster.num_boosted_rounds()

    def _iterate(self, booster: Any, dtrain: Any, iteration: int, fobj: Any = None) -> None:
        if dtrain is not self.data:
            raise DataError(f"XGBoost is training on another matrix than the callback's data. {_ONLY_TRAIN}")
        if fobj is not None:
            refusals.refuse_custom_objective()
        if self._is_first:
            self._start(booster)
            self._is_first = False
        # XGBoost tells a callback nothing of how many iterations are to come.
        refusals.check_rounds(self.loop, self._n_grown + iteration, 1)
        weights = self.loop.weights
        if self._own_weights.size:
            weights *= self._own_weights
        try:
            dtrain.set_weight(weights.astype(np.float32))
            booster.update(dtrain, iteration)
        finally:
            dtrain.set_weight(self._own_weights)
        self._end_round(self._training_outputs(booster))

    def _training_outputs(self, booster: Any) -> Floats:
        """Return the predictions for the training rows, which XGBoost has cached: no tree is walked."""
        output = _OBJECTIVES[self._objective]
        # From margins, since logitraw and softmax predict no probabilities.
        outputs = booster.predict(self.data, output_margin=output != "number", validate_features=False)
        outputs = np.asarray(outputs, dtype=np.float64)
        if output == "probabilities":
            return np.asarray(softmax(outputs, axis=1))
        if outputs.ndim > 1:
            raise SchemeError(
                f"The model predicts {outputs.shape[1]} numbers for each row, and the rules read one. "
                "Train a model for each quantile_alpha."
            )
        return np.asarray(expit(outputs) if output == "probability" else outputs)
