"""The generated and bundled tables that `bench` shifts by default."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_friedman1

from weightkit.core import Features, Labels, Task
from weightkit.datasets import make_shift

Loader: TypeAlias = Callable[[int], tuple[Features, Labels]]
"""Returns X and y, given a seed that only generated data uses."""

_N_ROWS = 1500


def _linear(seed: int, *, regression: bool) -> tuple[Features, Labels]:
    data = make_shift(1, _N_ROWS, n_features=20, regression=regression, random_state=seed)
    return data.X[data.is_target], data.y[data.is_target]


def _odd_digits(seed: int) -> tuple[Features, Labels]:
    X, digit = load_digits(return_X_y=True)
    return X, digit % 2


TABLES: dict[Task, dict[str, Loader]] = {
    "classification": {
        "generated linear": partial(_linear, regression=False),
        "breast cancer": lambda seed: load_breast_cancer(return_X_y=True),
        "odd or even digits": _odd_digits,
    },
    "regression": {
        "generated linear": partial(_linear, regression=True),
        "generated Friedman #1": lambda seed: make_friedman1(_N_ROWS, noise=1.0, random_state=seed),
        "diabetes": lambda seed: load_diabetes(return_X_y=True),
    },
}
