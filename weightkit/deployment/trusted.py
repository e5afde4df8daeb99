"""The types that a model file may hold without the user's consent, besides those that skops itself trusts.

A type belongs here if weightkit stores it, and building it from any state runs no code of the file's choice.
Each is listed under today's path; `migrations.paths` leads there from the paths in earlier files. The
built-in rules, parts and learners count as registered.
"""

from collections.abc import Iterable

from weightkit.migrations import current_path
from weightkit.registry import default_registry

_STORED = {
    "builtins": "range",
    "collections": "OrderedDict",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
    "scipy.sparse._csr": "csr_array csr_matrix",  # The rows that neighbours and SVMs keep.
    # Not PyFuncDistance64, which calls a function of the file's choice.
    "sklearn.metrics._dist_metrics": (
        "ChebyshevDistance64 EuclideanDistance64 HaversineDistance64 MahalanobisDistance64 "
        "ManhattanDistance64 MinkowskiDistance64 SEuclideanDistance64"
    ),
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.tree._tree": "Tree",
    "weightkit.deployment.model": "TableModel",
    "weightkit.deployment.source": "OnColumns Source",
    "weightkit.deployment.storage": "PackedSource",
    "weightkit.engine.adapter.classes": "CodedClassifier OneClass",
    "weightkit.engine.ensemble": "Ensemble",
    "weightkit.engine.history": "Entry History",
    "weightkit.engine.stagewise.inputs": "Inputs",
    "weightkit.engine.stagewise.model": "Sum",
    "weightkit.engine.stagewise.objectives": "LogLoss PinballLoss SquaredError",
    "weightkit.engine.stagewise.regressors": "RegressorSteps",
    "weightkit.estimators.auto.average": "Average HeldOutErrors Term",
    "weightkit.estimators.auto.averaging": "ExponentialAveraging PosteriorAveraging StackedAveraging",
    "weightkit.estimators.auto.calibration": "Sharpening Temperature TemperatureScaling",
    "weightkit.estimators.auto.estimators": "AutoTransferClassifier AutoTransferRegressor",
    "weightkit.estimators.auto.report": "TransferReport",
    "weightkit.estimators.auto.screening": "ScreenedSources",
    "weightkit.estimators.auto.verdict": "LossRatio",
    "weightkit.estimators.auto.words": "WordFeatures",
    "weightkit.estimators.boosting": "BoostingClassifier BoostingRegressor",
    "weightkit.estimators.gradient.estimators": "GradientTransferClassifier GradientTransferRegressor",
    "weightkit.estimators.named": (
        "GapBoostClassifier GapBoostRegressor TrAdaBoostClassifier TransferBoostClassifier"
    ),
    "weightkit.estimators.residual.correction": "Correction",
    "weightkit.estimators.residual.domain_columns": "DomainColumns",
    "weightkit.estimators.residual.estimators": "ResidualTransferClassifier ResidualTransferRegressor",
    "weightkit.estimators.residual.source_ensemble": "SourceEnsemble",
    "weightkit.estimators.search": "TargetSearchCV",
    "weightkit.learners.tree_growing": "Forest",
    "weightkit.registry.candidate": "Candidate",
    "weightkit.scheme": "Rules Scheme",
    "weightkit.tables.values.cells": "Column",
    "weightkit.tables.encoding.column_encoders": (
        "CategoryEncoder DateEncoder EmptyEncoder NumberEncoder TextEncoder"
    ),
    "weightkit.tables.encoding.encoder": "TableEncoder",
    "weightkit.tables.encoding.plain": "PlainNumbers",
    "weightkit.tables.encoding.scaler": "Scaler",
    "weightkit.tables.reading.schema": "Schema",
    "weightkit.learners.smooth_features": "SmoothFeatures",
}
STORED_TYPES = frozenset(f"{module}.{name}" for module, names in _STORED.items() for name in names.split())


def untrusted(types: Iterable[str]) -> list[str]:
    """Return the types that are neither stored by weightkit nor registered components."""
    unknown = {path for path in types if current_path(path) not in STORED_TYPES}
    factories = [component.factory for component in default_registry().components()] if unknown else []
    registered = {f"{kind.__module__}.{kind.__name__}" for kind in factories if isinstance(kind, type)}
    return sorted(path for path in unknown if current_path(path) not in registered)
