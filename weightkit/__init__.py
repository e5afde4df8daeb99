"""Instance-weighting rules for transfer learning: compose them, publish them, ablate them."""

from importlib import metadata

from weightkit import core, datasets, diagnostics, learners, model_selection, parts, rules, schemes, testing
from weightkit.core import TransferWarning, WeightkitError
from weightkit.engine import Boosted
from weightkit.estimators import (
    AutoTransferClassifier,
    AutoTransferRegressor,
    BoostingClassifier,
    BoostingRegressor,
    GapBoostClassifier,
    GapBoostRegressor,
    TrAdaBoostClassifier,
    TransferBoostClassifier,
)
from weightkit.registry import Registry, hookimpl, load_scheme, save_scheme
from weightkit.scheme import Scheme
from weightkit.studies import Study, ablate, compare, sweep

__version__ = metadata.version("weightkit")

__all__ = [
    "AutoTransferClassifier",
    "AutoTransferRegressor",
    "Boosted",
    "BoostingClassifier",
    "BoostingRegressor",
    "GapBoostClassifier",
    "GapBoostRegressor",
    "Registry",
    "Scheme",
    "Study",
    "TrAdaBoostClassifier",
    "TransferBoostClassifier",
    "TransferWarning",
    "WeightkitError",
    "ablate",
    "compare",
    "core",
    "datasets",
    "diagnostics",
    "hookimpl",
    "learners",
    "load_scheme",
    "model_selection",
    "parts",
    "rules",
    "save_scheme",
    "schemes",
    "sweep",
    "testing",
]
