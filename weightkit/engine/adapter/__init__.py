"""The one place where other libraries' learners are adapted: weights, class codes, seeds and tags."""

from weightkit.engine.adapter.classes import OneClass
from weightkit.engine.adapter.fitting import LearnerAdapter
from weightkit.engine.adapter.inspection import (
    clone_learner,
    final_step,
    learner_tags,
    seed_learner,
    wrapped_estimator,
)
from weightkit.engine.adapter.metadata import (
    fit_keyword,
    fit_with,
    metadata_takers,
    takes_weights,
    weight_keyword,
)

__all__ = [
    "LearnerAdapter",
    "OneClass",
    "clone_learner",
    "final_step",
    "fit_keyword",
    "fit_with",
    "learner_tags",
    "metadata_takers",
    "seed_learner",
    "takes_weights",
    "weight_keyword",
    "wrapped_estimator",
]
