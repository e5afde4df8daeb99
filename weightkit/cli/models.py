"""From the words after ``--scheme`` and ``--learner`` to estimators."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags

from weightkit import schemes
from weightkit.core import Learner, RegistryError, SchemeError, Task
from weightkit.deployment.model import AUTOMATIC
from weightkit.estimators.auto.categories import linear_encoder
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.resolve import check_learner_task
from weightkit.learners.tree_growing import load_lightgbm
from weightkit.registry import default_registry, load_scheme
from weightkit.registry.component import BUILT_IN
from weightkit.scheme import Scheme
from weightkit.tables import Table, TableEncoder
from weightkit.tables.values.names import split_commas

_BOOSTED_TREES = "boosted_trees"
_COMMON_LEARNERS = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor, {"max_depth": 3}),
    "forest": (RandomForestClassifier, RandomForestRegressor, {"n_estimators": 30, "max_depth": 5}),
    "svm": (SVC, SVR, {}),
    "knn": (KNeighborsClassifier, KNeighborsRegressor, {}),
}


def named_schemes(names: Sequence[str]) -> dict[str, Scheme]:
    """Return the schemes of these names or files. Each may be a list, with commas."""
    chosen = {}
    for name in map(str.strip, split_commas(names, unless=lambda use: Path(use).is_file())):
        chosen[name] = load_scheme(name) if _is_path(name) else default_registry().scheme(name)
    return chosen


def scheme_files(names: Iterable[str]) -> list[Path]:
    """Return the files among the keys of `named_schemes`."""
    return [Path(name) for name in names if _is_path(name)]


def _is_path(name: str) -> bool:
    return bool(Path(name).suffix) or Path(name).name != name


def default_schemes(table: Table, *, only_one: bool) -> dict[str, Scheme]:
    """Return gapBoost, or every built-in voting scheme that suits the task; of equal ones, the first.

    With no domains it is AdaBoost, since the rules of all the others need a source.
    """
    task = table.task
    if table.sample_domain is None:
        return named_schemes(["adaboost" if task == "classification" else "adaboost_r2"])
    if only_one:
        return named_schemes(["gapboost" if task == "classification" else "gapboost_r"])
    distinct: dict[str, Scheme] = {}
    for name, scheme in named_schemes(schemes.__all__).items():
        if task in scheme.tasks and not scheme.is_stagewise and scheme not in distinct.values():
            distinct[name] = scheme
    return distinct


def task_for(chosen: Mapping[str, Scheme]) -> Task | None:
    """Return regression if one of the schemes cannot classify, and otherwise None."""
    if any("classification" not in scheme.tasks for scheme in chosen.values()):
        return "regression"
    return None


def task_of(model: Learner) -> Task:
    """Return the task of a fitted model."""
    return "classification" if is_classifier(model) else "regression"


def booster(name: str, scheme: Scheme, learner_name: str | None, task: Task, rounds: int | None) -> Learner:
    """Return the estimator that runs a scheme, or refuse the flag that does not suit the task."""
    if task not in scheme.tasks:
        other = f"--scheme {scheme.counterpart}" if scheme.counterpart else "another --scheme"
        raise SchemeError(
            f"The scheme {name!r} does not suit {task}. Pass {other}, or read the label otherwise with "
            "--task."
        )
    if not scheme.is_stagewise:
        return scheme_estimator(scheme, task, named_learner(learner_name, task), **_n_estimators(rounds))
    try:
        regressor = None if learner_name == _BOOSTED_TREES else named_learner(learner_name, "regression")
    except SchemeError as error:
        raise SchemeError(
            f"{error} The scheme {name!r} fits regressors to gradients, for any task."
        ) from error
    return scheme_estimator(scheme, task, regressor, **_n_estimators(rounds))


def for_scheme(
    name: str, scheme: Scheme, learner_name: str | None, table: Table, rounds: int | None
) -> Learner:
    """Return the model of a scheme that takes the table's frame as it is, for `fit` and for studies alike."""
    model = booster(name, scheme, learner_name, table.task, rounds)
    if scheme.is_stagewise:  # Gradient boosting encodes a table itself.
        return model
    return make_pipeline(table_encoder(table.X, model.estimator), model)


def automatic(learner_name: str | None, table: Table, rounds: int | None, **params: Any) -> Learner:
    """Return the automatic estimator that takes the table's frame as it is."""
    learner = named_learner(learner_name, table.task)
    model = AUTOMATIC[table.task](estimator=learner, **_n_estimators(rounds), **params)
    if learner is None:
        return model
    return make_pipeline(table_encoder(table.X, learner), model)


def table_encoder(X: pd.DataFrame, learner: Learner | None) -> Learner:
    """Return the encoder that goes before a base learner (None is the default one).

    The output of `TableEncoder` is dense, so it bounds the categories of a column. A column with more gets
    sparse one-hot columns for them all, if the learner can take those.
    """
    n_categories = X.select_dtypes("category").nunique()
    wide = []
    if _takes_sparse(learner):
        names = n_categories.index[n_categories > TableEncoder().max_categories]
        wide = X.columns.get_indexer(names).tolist()
    return linear_encoder(X.shape[1], wide)


def _takes_sparse(learner: Learner | None) -> bool:
    if not hasattr(learner, "__sklearn_tags__"):
        return True
    for classifier, regressor, _ in _COMMON_LEARNERS.values():
        if type(learner) in (classifier, regressor):
            return True  # They all do, though their tags deny it in scikit-learn 1.6.0.
    return bool(get_tags(learner).input_tags.sparse)


def _n_estimators(rounds: int | None) -> dict[str, Any]:
    return {} if rounds is None else {"n_estimators": rounds}


def named_learner(name: str | None, task: Task) -> Learner | None:
    """Return a plugin's learner of this name, or else a common one, or else a built-in one."""
    if name is None:
        return None
    registry = default_registry()
    from_plugins = {each.name for each in registry.components("learner") if each.plugin != BUILT_IN}
    if name in _COMMON_LEARNERS and name not in from_plugins:
        classifier, regressor, settings = _COMMON_LEARNERS[name]
        return (classifier if task == "classification" else regressor)(**settings)
    if name == _BOOSTED_TREES and name not in from_plugins:
        return _boosted_trees(task)
    try:
        learner = registry.learner(name)
        check_learner_task(learner, task)
    except RegistryError as error:
        raise RegistryError(
            f"{error}\n--learner also takes: {', '.join(_COMMON_LEARNERS)}, {_BOOSTED_TREES}."
        ) from error
    except SchemeError as error:
        raise SchemeError(f"The learner {name!r} does not suit {task}. Pass another --learner.") from error
    return learner


def _boosted_trees(task: Task) -> Learner:
    lightgbm = load_lightgbm()
    kind = lightgbm.LGBMClassifier if task == "classification" else lightgbm.LGBMRegressor
    return kind(learning_rate=0.05, num_leaves=15, min_child_samples=5, n_jobs=1, verbose=-1)
