"""The shared-features models as candidates, which an automatic estimator averages when they are named."""

from weightkit import Candidate
from weightkit_features.shared import SharedFeaturesClassifier, SharedFeaturesRegressor


def shared_classifier_candidate() -> Candidate:
    """`SharedFeaturesClassifier` on the encoded table, for `AutoTransferClassifier`."""
    return Candidate(SharedFeaturesClassifier(), encode=True, kind="shared features")


def shared_regressor_candidate() -> Candidate:
    """`SharedFeaturesRegressor` on the encoded table, for `AutoTransferRegressor`."""
    return Candidate(SharedFeaturesRegressor(), encode=True, kind="shared features")
