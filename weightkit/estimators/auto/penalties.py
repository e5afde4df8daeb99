"""Which learners have a penalty that is worth varying."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from weightkit.core import Features, Learner, SchemeError
from weightkit.estimators.auto import defaults
from weightkit.estimators.protocol import final_step
from weightkit.utils.metrics import column_variances
from weightkit.utils.validation import numeric


def is_penalised(learner: Learner) -> bool:
    """Tell whether the learner, or one that it wraps, is known to shrink more under smaller weights."""
    step = final_step(learner)
    return any(_is_one_of(part, defaults.PENALISED) for part in (step, *step.get_params().values()))


def penalty_factors(learner: Learner, X: Features) -> tuple[float, ...]:
    """Standardised columns want more penalty than the usual default, and short rows, as of TF-IDF, less."""
    matrix = None if isinstance(learner, Pipeline) else numeric(X)
    if matrix is None:
        return defaults.PENALTY_FACTORS["unknown scale"]
    variances = column_variances(matrix)
    return defaults.PENALTY_FACTORS["short rows" if variances.sum() < defaults.SHORT_ROWS else "long rows"]


def declared_variants(learner: Learner, declared: Any, X: Features) -> Iterator[tuple[str, Learner]]:
    """Yield the name and a copy of the learner for each other value of its declared penalties."""
    if declared is None:
        declared = getattr(learner, "penalties", None)
    own = learner.get_params()
    if declared is None and _is_one_of(step := final_step(learner), defaults.PENALISED_BY_ALPHA):
        name = next((f"{key}__alpha" for key, part in own.items() if part is step), "alpha")
        declared = {name: [step.alpha * factor for factor in penalty_factors(learner, X)]}
    if not isinstance(declared, Mapping | None) or not all(
        np.ndim(each) for each in (declared or {}).values()
    ):
        raise SchemeError(
            f"penalties must map parameters of the learner to lists, as in {{'reg_lambda': [10, 100]}}; "
            f"got {declared!r:.80}."
        )
    for name, values in (declared or {}).items():
        for value in dict.fromkeys(values):
            if name not in own or value != own[name]:
                yield f"penalty {name}={value}", clone(learner).set_params(**{name: value})


def _is_one_of(part: object, names: frozenset[str]) -> bool:
    """By name, so that the classes need not be imported."""
    return (hasattr(part, "C") or hasattr(part, "alpha")) and any(
        kind.__name__ in names and kind.__module__.startswith(("sklearn.", "weightkit."))
        for kind in type(part).__mro__
    )
