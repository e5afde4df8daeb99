"""Learners that transfer features between domains, and not rows."""

import weightkit as wk
from weightkit_features.candidates import shared_classifier_candidate, shared_regressor_candidate
from weightkit_features.self_taught import SelfTaughtClassifier, SelfTaughtRegressor
from weightkit_features.shared import SharedFeaturesClassifier, SharedFeaturesRegressor

__all__ = [
    "SelfTaughtClassifier",
    "SelfTaughtRegressor",
    "SharedFeaturesClassifier",
    "SharedFeaturesRegressor",
    "shared_classifier_candidate",
    "shared_regressor_candidate",
]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the learners and the candidates by name."""
    return {
        "shared_features_classifier": SharedFeaturesClassifier,
        "shared_features_regressor": SharedFeaturesRegressor,
        "self_taught_classifier": SelfTaughtClassifier,
        "self_taught_regressor": SelfTaughtRegressor,
        "shared_classifier_candidate": shared_classifier_candidate,
        "shared_regressor_candidate": shared_regressor_candidate,
    }
