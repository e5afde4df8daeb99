"""Small synthetic tasks for the tests, and the folder of the real ones."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

import weightkit as wk

DATA_FOLDER = Path(os.environ.get("WEIGHTKIT_DATA", Path(__file__).parents[1] / ".data"))


class Data(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    domain: np.ndarray


def make(seed=0, n_source=80, n_target=25, *, n_classes=2, n_sources=1, noise=0.8, turn=0.5):
    """Linear labels whose direction differs by domain. `n_classes=0` gives a regression."""
    rng = np.random.default_rng(seed)
    domain = np.r_[np.arange(n_source) % n_sources, np.full(n_target, -1)]
    X = rng.normal(size=(len(domain), 4))
    width = max(n_classes, 1)
    slopes = rng.normal(size=(4, width)) + turn * rng.normal(size=(n_sources + 1, 4, width))
    scores = np.einsum("nd,ndc->nc", X, slopes[domain]) + noise * rng.normal(size=(len(domain), width))
    return Data(X, scores.argmax(axis=1) if n_classes else scores[:, 0], domain)


def flipped(seed=0, n_source=200, n_target=10):
    """An easy task whose source has every label the wrong way round."""
    rng = np.random.default_rng(seed)
    domain = np.r_[np.zeros(n_source, int), np.full(n_target, -1)]
    y = np.arange(len(domain)) % 2
    X = rng.normal(size=(len(y), 3)) + np.outer(2 * y - 1, [1.5, 0, 0])
    return Data(X, np.where(domain < 0, y, 1 - y), domain)


def booster(scheme, data, estimator=None, **settings):
    kind = wk.BoostingRegressor if data.y.dtype.kind == "f" else wk.BoostingClassifier
    return kind(scheme, estimator, **{"n_estimators": 6, "keep_weights": True, "random_state": 0, **settings})


def fit(scheme, data, estimator=None, sample_weight=None, **settings):
    return booster(scheme, data, estimator, **settings).fit(data.X, data.y, sample_weight, data.domain)


def gradient(scheme, data, estimator=None, **settings):
    kind = wk.GradientTransferRegressor if data.y.dtype.kind == "f" else wk.GradientTransferClassifier
    return kind(scheme, estimator, **{"n_estimators": 8, "keep_weights": True, "random_state": 0, **settings})


def fit_gradient(scheme, data, estimator=None, sample_weight=None, **settings):
    return gradient(scheme, data, estimator, **settings).fit(data.X, data.y, sample_weight, data.domain)


_BUILT_IN = {name: getattr(wk.schemes, name)() for name in wk.schemes.__all__}
GRADIENT_SCHEMES = [name for name, scheme in _BUILT_IN.items() if scheme.is_stagewise]


def schemes_for(task):
    """The names of the built-in schemes whose members vote."""
    return [name for name, scheme in _BUILT_IN.items() if task in scheme.tasks and not scheme.is_stagewise]


CLASS_SCHEMES = schemes_for("classification")
NUMBER_SCHEMES = schemes_for("regression")
EVERY_SCHEME = [(name, 2) for name in CLASS_SCHEMES] + [(name, 0) for name in NUMBER_SCHEMES]
