"""The scikit-learn estimators."""

from weightkit.estimators.auto.averaging import (
    Averaging,
    ExponentialAveraging,
    HeldOut,
    PosteriorAveraging,
    StackedAveraging,
)
from weightkit.estimators.auto.calibration import Calibration, TemperatureScaling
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
from weightkit.estimators.residual.estimators import ResidualTransferClassifier, ResidualTransferRegressor
from weightkit.estimators.reweighter import Reweighter
from weightkit.estimators.search import TargetSearchCV
from weightkit.estimators.trace import Trace
from weightkit.registry import Candidate

__all__ = [
    "AutoTransferClassifier",
    "AutoTransferRegressor",
    "Averaging",
    "BoostingClassifier",
    "BoostingRegressor",
    "Calibration",
    "Candidate",
    "ExponentialAveraging",
    "GapBoostClassifier",
    "GapBoostRegressor",
    "GradientTransferClassifier",
    "GradientTransferRegressor",
    "HeldOut",
    "LossRatio",
    "PosteriorAveraging",
    "ResidualTransferClassifier",
    "ResidualTransferRegressor",
    "Reweighter",
    "StackedAveraging",
    "SupportsTransfer",
    "TargetSearchCV",
    "TemperatureScaling",
    "TrAdaBoostClassifier",
    "Trace",
    "TransferBoostClassifier",
    "TransferClassifier",
    "TransferEstimator",
    "TransferRegressor",
    "TransferReport",
]
