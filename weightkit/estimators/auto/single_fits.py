"""The candidates that one learner makes: single fits from target-only to pooled, at several penalties."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from weightkit import parts
from weightkit.core import Features, Learner, Sample, SchemeError
from weightkit.core.folds import count_units
from weightkit.core.metrics import column_variances
from weightkit.core.validation import numeric
from weightkit.estimators.auto import defaults
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.protocol import final_step
from weightkit.registry import Candidate


def single_fits(learner: Learner, sample: Sample, penalties: Any) -> dict[str, Candidate]:
    """Return a candidate for each weighting of the domains and each penalty."""
    X, task = sample.X, sample.task
    weightings = defaults.weightings(task, len(sample.domains.source_names))
    if count_units(sample) < defaults.MIN_UNITS:
        return {name: Candidate(scheme) for name, scheme in weightings.items()}

    # A penalty is varied through the learner's parameters if it declares some, and else through the weights.
    variants = list(_declared_variants(learner, penalties, X))
    factors: tuple[float, ...] = (1,)
    if not variants and is_penalised(learner):
        factors = _penalty_factors(learner, X)

    candidates = {}
    for factor in factors:
        for stem, base in weightings.items():
            # Dividing the weights by a factor multiplies the penalty by it.
            scheme = attrs.evolve(base, trainer=parts.Weighted(effective_size=True, scale=1 / factor))
            name = stem if factor == 1 else f"{stem}, penalty x{factor}"
            candidates[name] = Candidate(scheme, defaults.weighting_prior(base, factor, task))
    for suffix, variant in variants:
        for stem, base in weightings.items():
            scheme = attrs.evolve(base, trainer=parts.Weighted(effective_size=True))
            booster = scheme_estimator(scheme, task, variant, n_estimators=20)
            candidates[f"{stem}, {suffix}"] = Candidate(booster, candidates[stem].prior, encode=False)
    return candidates


def is_penalised(learner: Learner) -> bool:
    """Return whether the learner, or one that it wraps, is known to shrink more under smaller weights."""
    step = final_step(learner)
    return any(_is_one_of(part, defaults.PENALISED) for part in (step, *step.get_params().values()))


def _penalty_factors(learner: Learner, X: Features) -> tuple[float, ...]:
    """Return the multiples of the penalty to try: larger for standardised columns, smaller for TF-IDF."""
    # A pipeline's earlier steps may rescale X.
    if isinstance(learner, Pipeline) or (matrix := numeric(X)) is None:
        return defaults.PENALTY_FACTORS["unknown scale"]
    if column_variances(matrix).sum() < defaults.SHORT_ROWS:
        return defaults.PENALTY_FACTORS["short rows"]
    return defaults.PENALTY_FACTORS["long rows"]


def _declared_variants(learner: Learner, declared: Any, X: Features) -> Iterator[tuple[str, Learner]]:
    """Yield the name and a copy of the learner for each other value of its declared penalties."""
    params, step = learner.get_params(), final_step(learner)
    if declared is None:
        declared = getattr(learner, "penalties", None)
    if declared is None and _is_one_of(step, defaults.PENALISED_BY_ALPHA):
        name = next((f"{key}__alpha" for key, part in params.items() if part is step), "alpha")
        declared = {name: [step.alpha * factor for factor in _penalty_factors(learner, X)]}
    if declared is None:
        return
    if not isinstance(declared, Mapping) or not all(np.ndim(values) for values in declared.values()):
        raise SchemeError(
            f"penalties must map parameters of the learner to lists, as in {{'reg_lambda': [10, 100]}}; "
            f"got {declared!r:.80}."
        )
    for name, values in declared.items():
        for value in dict.fromkeys(values):
            if name not in params or value != params[name]:
                yield f"penalty {name}={value}", clone(learner).set_params(**{name: value})


def _is_one_of(part: object, names: frozenset[str]) -> bool:
    """Return whether `part` is of a class with one of these names, which spares importing them."""
    if not hasattr(part, "C") and not hasattr(part, "alpha"):
        return False
    return any(
        kind.__name__ in names and kind.__module__.startswith(("sklearn.", "weightkit."))
        for kind in type(part).__mro__
    )
