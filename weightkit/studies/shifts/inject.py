"""The tasks of `bench`: a table cut into a target and a source, which is shifted in a known way."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_friedman1
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import Ridge

from weightkit.core import Features, Floats, Indices, Labels, Mask, Task
from weightkit.core.arrays import take_rows
from weightkit.datasets import Dataset, make_shift
from weightkit.tables import TableEncoder

MAX_TARGET_ROWS, MAX_SOURCE_ROWS = 600, 500
_MAX_COLUMNS, _N_COMPONENTS = 200, 50
_SELECTION_STRENGTH = 2.0
_TURN = np.pi / 4
_N_GENERATED_ROWS = 1500

Loader: TypeAlias = Callable[[int], tuple[Features, Labels]]
"""Returns X and y, given a seed that only generated data uses."""


def _linear(seed: int, *, regression: bool) -> tuple[Features, Labels]:
    data = make_shift(1, _N_GENERATED_ROWS, n_features=20, regression=regression, random_state=seed)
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
        "generated Friedman #1": lambda seed: make_friedman1(_N_GENERATED_ROWS, noise=1.0, random_state=seed),
        "diabetes": lambda seed: load_diabetes(return_X_y=True),
    },
}


@attrs.frozen(eq=False)
class Pool:
    """The rows that a source is chosen from: twice as many as it gets, in a random order."""

    X: Floats
    y: Labels
    task: Task
    classes: Labels

    @property
    def n_source(self) -> int:
        """The number of rows in a source."""
        return len(self.y) // 2


@attrs.frozen(eq=False)
class ShiftedRows:
    """The chosen rows of a `Pool`, with the labels and the domains that a model is given for them."""

    rows: Indices
    y: Labels
    domain: Indices | int = 0


def _no_shift(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    return ShiftedRows(np.arange(pool.n_source), pool.y[: pool.n_source])


def _covariate_shift(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    return _select_high(pool, _project(pool.X, rng), rng)


def _label_shift(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    if pool.task == "regression":
        return _select_high(pool, rng.choice([-1, 1]) * pool.y, rng)
    return _select_high(pool, rng.permutation(len(pool.classes))[_class_codes(pool, pool.y)], rng)


def _concept_shift(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    """Turn a linear fit of the labels towards a random direction, and move the labels as the fit moves."""
    is_regression = pool.task == "regression"
    labels = pool.y[:, None] if is_regression else (pool.y[:, None] == pool.classes).astype(float)
    fitted = Ridge().fit(pool.X, labels).predict(pool.X).reshape(labels.shape)
    signal = fitted - fitted.mean(axis=0)
    aside = np.column_stack([_project(pool.X, rng) for _ in signal.T])
    if not is_regression:
        aside -= aside.mean(axis=1, keepdims=True)  # What all classes share would change no label.
    aside -= signal * np.vdot(aside, signal) / (np.vdot(signal, signal) or 1)
    aside *= np.linalg.norm(signal) / max(float(np.linalg.norm(aside)), 1e-9)
    turned = fitted + (np.cos(_TURN) - 1) * signal + np.sin(_TURN) * aside
    if is_regression:
        y = pool.y + (turned - fitted)[:, 0]
    else:
        before, after = fitted.argmax(axis=1), turned.argmax(axis=1)
        y = np.where(before == after, pool.y, pool.classes[after])
    return _no_shift(attrs.evolve(pool, y=y), rng)


def _label_noise(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    source = _no_shift(pool, rng)
    y, noisy = source.y.copy(), rng.permutation(pool.n_source)[: pool.n_source // 2]
    y[noisy] = y[rng.permutation(noisy)]
    return attrs.evolve(source, y=y)


def _wrong_region(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    height = stats.rankdata(_project(pool.X[: pool.n_source], rng), method="ordinal")
    return _reverse(pool, height > 2 / 3 * pool.n_source)


def _one_bad_source(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    domain = np.arange(pool.n_source) % 3
    return attrs.evolve(_reverse(pool, domain == rng.integers(3)), domain=domain)


def _wrong_source(pool: Pool, rng: np.random.Generator) -> ShiftedRows:
    return _reverse(pool, np.full(pool.n_source, True))


Shift: TypeAlias = Callable[[Pool, np.random.Generator], ShiftedRows]

SHIFTS: dict[str, tuple[Shift, str]] = {
    "none": (_no_shift, "The source is drawn like the target."),
    "covariate": (_covariate_shift, "The source favours rows at one end of a random direction in X."),
    "label": (_label_shift, "The source favours some classes, or one end of a regression's labels."),
    "concept": (_concept_shift, "The source's labels follow a linear trend that is turned by 45°."),
    "label noise": (_label_noise, "Half of the source's labels are shuffled."),
    "wrong region": (_wrong_region, "Labels are reversed in the third of the source at one end of X."),
    "one bad source": (_one_bad_source, "One of three sources has its labels reversed."),
    "wrong source": (_wrong_source, "Every label of the source is reversed."),
}
"""Each kind of shift, with the function that makes it and a description."""


def count_target_rows(n_rows: int) -> int:
    """Return how many of a table's rows become the target."""
    return min(n_rows // 3, MAX_TARGET_ROWS)


def draw_tasks(X: Features, y: Labels, task: Task, seed: int, groups: Any = None) -> dict[str, Dataset]:
    """Return one task for each kind of shift. They share one random target, which no shift touches.

    The rows are encoded once, without their labels, so that every method is given the same numbers.
    """
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    if groups is not None:
        groups = pd.factorize(np.asarray(groups))[0]
        order = order[np.argsort(rng.permutation(groups.max() + 1)[groups[order]], kind="stable")]
    n_target = count_target_rows(len(y))
    rows = np.r_[order[:n_target], rng.permutation(order[n_target:])[: 2 * MAX_SOURCE_ROWS]]
    encoded = _encode(take_rows(X, rows))
    pool = Pool(encoded[n_target:], y[rows[n_target:]], task, np.unique(y[rows]))
    tasks = {}
    for name, (shift, _) in SHIFTS.items():
        source = shift(pool, rng)
        chosen = np.r_[n_target + source.rows, :n_target]
        tasks[name] = Dataset(
            encoded[chosen],
            np.r_[source.y, y[rows[:n_target]]],
            np.r_[np.broadcast_to(source.domain, pool.n_source), np.full(n_target, -1)],
            name,
            groups=None if groups is None else groups[rows[chosen]],
        )
    return tasks


def _encode(X: Features) -> Floats:
    encoded = TableEncoder("linear").set_output(transform="default").fit_transform(X)
    if encoded.shape[1] > _MAX_COLUMNS:
        encoded = TruncatedSVD(_N_COMPONENTS, random_state=0).fit_transform(encoded)
    return np.asarray(encoded.toarray() if sparse.issparse(encoded) else encoded, dtype=float)


def _project(X: Floats, rng: np.random.Generator) -> Floats:
    """Return each row's position along a random direction."""
    position: Floats = (X - X.mean(axis=0)) @ rng.normal(size=X.shape[1])
    return position


def _select_high(pool: Pool, values: Labels, rng: np.random.Generator) -> ShiftedRows:
    """Sample rows without replacement, with log-odds that rise with the rank of `values`."""
    ranks = stats.rankdata(values)
    log_odds = _SELECTION_STRENGTH * (ranks / len(ranks) - 0.5) * np.sqrt(12)
    rows = np.sort(np.argsort(log_odds + rng.gumbel(size=len(ranks)))[-pool.n_source :])
    return ShiftedRows(rows, pool.y[rows])


def _reverse(pool: Pool, is_wrong: Mask) -> ShiftedRows:
    """Move the marked rows' labels to the next class, or mirror them about the mean."""
    y = pool.y[: pool.n_source]
    if pool.task == "regression":
        wrong = 2 * y.mean() - y
    else:
        wrong = np.roll(pool.classes, -1)[_class_codes(pool, y)]
    return ShiftedRows(np.arange(pool.n_source), np.where(is_wrong, wrong, y))


def _class_codes(pool: Pool, y: Labels) -> Indices:
    return np.searchsorted(pool.classes, y)
