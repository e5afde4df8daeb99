"""The scikit-learn estimators."""

from weightkit.estimators.boosting import BoostingClassifier, BoostingRegressor
from weightkit.estimators.named import (
    GapBoostClassifier,
    GapBoostRegressor,
    TrAdaBoostClassifier,
    TransferBoostClassifier,
)

__all__ = [
    "BoostingClassifier",
    "BoostingRegressor",
    "GapBoostClassifier",
    "GapBoostRegressor",
    "TrAdaBoostClassifier",
    "TransferBoostClassifier",
]
