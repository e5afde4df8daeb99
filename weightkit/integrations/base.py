"""What the callbacks share: a boosting iteration as a round."""

from abc import ABC, abstractmethod
from typing import Any, NoReturn

import numpy as np

from weightkit.core import Floats, SchemeError
from weightkit.estimators.reweighter import Reweighter


class Callback(ABC):
    """Takes over a booster's `update`, one call at a time, to grow that iteration on the loop's weights.

    Neither library shows a callback all that it needs. LightGBM calls it before an iteration or after,
    never both, and XGBoost does not say what it trains on. Around `update`, the weights can also be put
    back before any metric is computed, whatever is raised.
    """

    def __init__(self, loop: Reweighter) -> None:
        name = type(self).__name__
        if not isinstance(loop, Reweighter):
            raise SchemeError(
                f"{name} takes a Reweighter, and got a {type(loop).__name__}. "
                "Pass weightkit.Reweighter(scheme, None, y, n_rounds=...)."
            )
        if not loop.sample.has_labels:
            raise SchemeError(f"{name} needs a loop with labels. Give the Reweighter y.")
        self.loop = loop

    def __reduce__(self) -> NoReturn:
        raise SchemeError(
            f"A {type(self).__name__} cannot be copied or pickled, as clone, GridSearchCV and an estimator's "
            "constructor would have it: its loop belongs to one model and one set of rows. Give each call of "
            "train or fit a new loop and callback. For a checkpoint, pickle the loop."
        )

    @abstractmethod
    def _iterate(self, booster: Any, *args: Any, **kwargs: Any) -> Any:
        """Stand in for ``booster.update``: grow an iteration on the loop's weights, and end the round."""

    def _take_next_update(self, booster: Any) -> None:
        if "update" in vars(booster):
            raise SchemeError(
                f"Another callback already weights this model. Pass one {type(self).__name__}, with all the "
                "rules in one scheme."
            )

        def update(*args: Any, **kwargs: Any) -> Any:
            del booster.update  # The model is ordinary again, before anything can save it.
            return self._iterate(booster, *args, **kwargs)

        booster.update = update

    def _end_round(self, outputs: Floats) -> None:
        if self.loop.classes is not None and outputs.ndim == 1:
            outputs = np.column_stack([1 - outputs, outputs])
        self.loop.update(outputs)
