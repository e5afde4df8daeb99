"""Instance-weighting rules for transfer learning: compose them, publish them, ablate them."""

from importlib import metadata

from weightkit import core, datasets, learners, model_selection, parts, rules, schemes
from weightkit.core import TransferWarning, WeightkitError
from weightkit.engine import Boosted
from weightkit.estimators import (
    BoostingClassifier,
    BoostingRegressor,
    GapBoostClassifier,
    GapBoostRegressor,
    TrAdaBoostClassifier,
    TransferBoostClassifier,
)
from weightkit.registry import Registry, hookimpl, load_scheme, save_scheme
from weightkit.scheme import Scheme

__version__ = metadata.version("weightkit")

__all__ = [
    "Boosted",
    "BoostingClassifier",
    "BoostingRegressor",
    "GapBoostClassifier",
    "GapBoostRegressor",
    "Registry",
    "Scheme",
    "TrAdaBoostClassifier",
    "TransferBoostClassifier",
    "TransferWarning",
    "WeightkitError",
    "core",
    "datasets",
    "hookimpl",
    "learners",
    "load_scheme",
    "model_selection",
    "parts",
    "rules",
    "save_scheme",
    "schemes",
]
