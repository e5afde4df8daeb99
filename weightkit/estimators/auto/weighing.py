"""The weight of each candidate in the average, and so of each row and each domain."""

from collections.abc import Hashable

import attrs
import numpy as np

from weightkit.core import Floats
from weightkit.estimators.auto.assessment import Assessment
from weightkit.estimators.auto.cross_validation import CrossValidation
from weightkit.estimators.auto.defaults import SOURCE_MODEL
from weightkit.estimators.auto.plan import Plan

_ROUNDING_ERROR = 1e-9


@attrs.frozen(eq=False)
class Weighing:
    """Where the weight of an automatic fit went.

    Attributes
    ----------
    weights : dict from name to ndarray
        Each averaged candidate's weights, by sharpness.
    relevance : ndarray of shape (n_rows,)
        Each row's share of the training weight. A frozen source model has the rest.
    target_weight : float
    source_weights : dict from a source's name to float
        Empty if there are neither source rows nor a source model.
    """

    weights: dict[str, Floats]
    relevance: Floats
    target_weight: float
    source_weights: dict[Hashable, float]


def weigh(plan: Plan, validation: CrossValidation, assessment: Assessment | None) -> Weighing:
    """Weigh the candidates by their held-out outputs; without an assessment, by their priors."""
    if assessment is None:
        total = sum(fit.recipe.prior for fit in validation.passed.values())
        weights = {name: np.array([fit.recipe.prior / total]) for name, fit in validation.passed.items()}
    else:
        weights = assessment.weights()

    relevance = np.zeros(plan.sample.n_rows)
    for name, by_sharpness in weights.items():
        relevance += by_sharpness.sum() * validation.fits[name].relevance
    if plan.label_model is not None:
        relevance = plan.label_model.by_trust(relevance)

    domains = plan.sample.domains
    shares = np.bincount(domains.codes + 1, relevance, len(domains.source_names) + 1)  # The target is -1.
    source_weights = dict(zip(domains.source_names, shares[1:].tolist(), strict=True))
    if any(fit.brings_source_model for fit in validation.fits.values()):
        rest = 1 - float(shares.sum())
        source_weights[SOURCE_MODEL] = rest if rest > _ROUNDING_ERROR else 0.0
    return Weighing(weights, relevance, float(shares[0]), source_weights)
