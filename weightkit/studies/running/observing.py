"""What a study records of a fitted model besides its scores, as fields of an `Outcome`."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import Features, Labels, Learner
from weightkit.core.arrays import digest
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.protocol import final_step
from weightkit.parts import WeightedMedian, WeightedVote
from weightkit.studies.planning.fingerprint import fingerprint
from weightkit.studies.planning.methods import as_setting
from weightkit.studies.planning.records import LARGEST_NUMBER, Setting


def of_outputs(model: Learner, X: Features, *, is_target_only: bool) -> dict[str, Any]:
    """Return what tells this model's outputs on the test rows `X` from another's, or from a constant."""
    cached = CachedModel(model, X)
    output = _first_output(cached, "predict_proba", "decision_function", "predict")
    return {
        "checksums": _checksums(output),
        "predictions": _short_digest(_first_output(cached, "predict")),
        "is_constant": is_target_only and len(output) > 1 and bool((output == output[0]).all()),
    }


def of_fit(model: Learner) -> dict[str, Any]:
    """Return what the rules, the vote and the search of a pipeline's final step did, where it has them."""
    return {"moved": _mean_moves(model), "first_prevails": _first_prevails(model), "choice": _choice(model)}


def _mean_moves(model: Learner) -> dict[str, float]:
    """Return the mean share of the weight that each rule moved in a round, if the model has a history."""
    history = getattr(model, "history_", None)
    if not isinstance(history, pd.DataFrame):
        return {}
    columns = [name for name in history if isinstance(name, str) and name.startswith("moved:")]
    return {name.removeprefix("moved:"): fmean(history[name]) for name in columns}


def _choice(model: Learner) -> dict[str, Setting]:
    """Return the parameters that a search chose, with any that JSON cannot hold in words."""
    chosen = getattr(model, "best_params_", None)
    if not isinstance(chosen, Mapping):
        return {}
    return {str(name): as_setting(value) for name, value in chosen.items()}


def _first_output(model: CachedModel, *methods: str) -> Labels:
    """Return the test output of the first of these methods that gives one; nothing if none does."""
    for method in methods:
        try:
            return model.test_output(method)
        except Exception:  # The scorer was content, so an output that it did not need must not fail the fit.
            continue
    return np.zeros(0)


def _short_digest(predictions: Labels) -> str:
    """Return a digest of the predictions. Numbers count to single precision, which hides most rounding."""
    if not predictions.size:
        return ""
    if predictions.dtype.kind in "fiub":
        return digest(predictions.astype(np.float32)).hex()[:12]
    return fingerprint(predictions.astype(str))[:12]


def _checksums(output: Labels) -> tuple[float, ...]:
    """Return two weighted means of the output, which change if any row's does."""
    values = output.ravel()
    if values.dtype.kind not in "fiub":
        values = pd.factorize(values)[0]
    values = np.nan_to_num(values.astype(np.float64)).clip(-LARGEST_NUMBER, LARGEST_NUMBER)
    waves = np.sin(np.outer([1, 2], np.arange(1, len(values) + 1)))
    return tuple((waves @ values / max(len(values), 1)).tolist())


def votes_hard(model: Learner) -> bool:
    """Return whether the model's probabilities are only shares of a vote."""
    model = final_step(getattr(model, "best_estimator_", model))
    combiner: Any = getattr(getattr(model, "scheme_", None), "combiner", None)
    while hasattr(combiner, "of"):
        combiner = combiner.of
    return isinstance(combiner, WeightedVote)


def _first_prevails(model: Learner) -> bool:
    """Return whether the first of several members outvotes the rest, in a hard vote or a median."""
    votes = np.asarray(getattr(model, "estimator_weights_", ()))
    combiner = getattr(getattr(model, "scheme_", None), "combiner", None)
    if len(votes) < 2 or not isinstance(combiner, WeightedVote | WeightedMedian):
        return False
    return bool(votes[0] > votes[1:].sum())
