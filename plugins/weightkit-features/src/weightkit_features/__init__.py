"""Learners that transfer features between domains, and not rows."""

import weightkit as wk
from weightkit_features.self_taught import SelfTaughtClassifier, SelfTaughtRegressor
from weightkit_features.shared import SharedFeaturesClassifier, SharedFeaturesRegressor

__all__ = [
    "SelfTaughtClassifier",
    "SelfTaughtRegressor",
    "SharedFeaturesClassifier",
    "SharedFeaturesRegressor",
]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the learners by name."""
    return {
        "shared_features_classifier": SharedFeaturesClassifier,
        "shared_features_regressor": SharedFeaturesRegressor,
        "self_taught_classifier": SelfTaughtClassifier,
        "self_taught_regressor": SelfTaughtRegressor,
    }
