"""From the words after ``--scheme`` and ``--learner`` to estimators."""

from collections.abc import Sequence
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from weightkit import schemes
from weightkit.core import Learner, RegistryError, SchemeError, Task
from weightkit.estimators import (
    AutoTransferClassifier,
    AutoTransferRegressor,
    BoostingClassifier,
    BoostingRegressor,
)
from weightkit.estimators.base import check_learner_task
from weightkit.registry import default_registry, load_scheme
from weightkit.scheme import Scheme

BOOSTERS = {"classification": BoostingClassifier, "regression": BoostingRegressor}
AUTOMATIC = {"classification": AutoTransferClassifier, "regression": AutoTransferRegressor}

_COMMON_LEARNERS = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor, {"max_depth": 3}),
    "forest": (RandomForestClassifier, RandomForestRegressor, {"n_estimators": 30, "max_depth": 5}),
    "svm": (SVC, SVR, {}),
    "knn": (KNeighborsClassifier, KNeighborsRegressor, {}),
}


def named_schemes(names: Sequence[str]) -> dict[str, Scheme]:
    """Return the schemes of these names or files. Each may be a list, with commas."""
    split = (name.strip() for use in names for name in ([use] if Path(use).is_file() else use.split(",")))
    return {
        name: load_scheme(name)
        if Path(name).suffix or Path(name).name != name
        else default_registry().scheme(name)
        for name in split
    }


def built_in_schemes(task: Task) -> dict[str, Scheme]:
    """Return every built-in scheme that suits the task; of equal ones, the first."""
    first_names = {scheme: name for name, scheme in reversed(named_schemes(schemes.__all__).items())}
    return {name: scheme for scheme, name in reversed(first_names.items()) if task in scheme.tasks}


def check_suits(name: str, scheme: Scheme, task: Task) -> None:
    """Refuse a scheme for the other kind of task, in the command line's terms."""
    if task not in scheme.tasks:
        other = f"--scheme {scheme.counterpart}" if scheme.counterpart else "another --scheme"
        raise SchemeError(
            f"The scheme {name!r} does not suit {task}. Pass {other}, or read the label otherwise with "
            "--task."
        )


def named_learner(name: str | None, task: Task) -> Learner | None:
    """Return the registered learner of this name, or else one of scikit-learn's common ones."""
    if name is None:
        return None
    registry = default_registry()
    if name in _COMMON_LEARNERS and all(name != each.name for each in registry.components("learner")):
        classifier, regressor, settings = _COMMON_LEARNERS[name]
        return (classifier if task == "classification" else regressor)(**settings)
    try:
        learner = registry.learner(name)
        check_learner_task(learner, task)
    except RegistryError as error:
        raise RegistryError(f"{error}\n--learner also takes: {', '.join(_COMMON_LEARNERS)}.") from error
    except SchemeError as error:
        raise SchemeError(f"The learner {name!r} does not suit {task}. Pass another --learner.") from error
    return learner
