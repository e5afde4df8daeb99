"""The scikit-learn estimators."""

from weightkit.estimators.auto.estimators import AutoTransferClassifier, AutoTransferRegressor
from weightkit.estimators.auto.report import TransferReport
from weightkit.estimators.auto.verdict import LossRatio
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor
from weightkit.estimators.boosting import BoostingClassifier, BoostingRegressor
from weightkit.estimators.gradient.estimators import GradientTransferClassifier, GradientTransferRegressor
from weightkit.estimators.named import (
    GapBoostClassifier,
    GapBoostRegressor,
    TrAdaBoostClassifier,
    TransferBoostClassifier,
)
from weightkit.estimators.protocol import SupportsTransfer

__all__ = [
    "AutoTransferClassifier",
    "AutoTransferRegressor",
    "BoostingClassifier",
    "BoostingRegressor",
    "GapBoostClassifier",
    "GapBoostRegressor",
    "GradientTransferClassifier",
    "GradientTransferRegressor",
    "LossRatio",
    "SupportsTransfer",
    "TrAdaBoostClassifier",
    "TransferBoostClassifier",
    "TransferClassifier",
    "TransferEstimator",
    "TransferRegressor",
    "TransferReport",
]
