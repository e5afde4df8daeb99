"""The conformance check for a transfer estimator."""

import pickle
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

from weightkit.core import Floats, Learner, SchemeError, TransferWarning
from weightkit.core.errors import choices
from weightkit.engine.adapter import clone_learner, seed_learner, takes_weights
from weightkit.estimators.protocol import BASELINES, final_step, fit_transfer, metadata_takers
from weightkit.scheme import Scheme

_DOMAIN = np.repeat([0, 1, -1], [40, 40, 40])


def check_transfer_estimator(estimator: Learner, *, skip: Mapping[str, str] | None = None) -> None:
    """Fit an estimator on a small task, and assert that studies, averages and diagnostics can rely on it.

    The laws are ``signature``, ``valid_output``, ``untouched``, ``deterministic``, ``pickle``,
    ``domain_codes``, ``row_order``, ``zero_weight``, ``groups_and_time``, ``attributes`` and ``methods``.
    scikit-learn's `check_estimator` covers the conventions that have nothing to do with transfer.

    Parameters
    ----------
    estimator : classifier or regressor, or a pipeline that ends in one
        It is cloned, never fitted itself.
    skip : mapping from law to reason, optional
        The laws not to check.

    Raises
    ------
    AssertionError
        Names each law that is broken, and how.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from weightkit import BoostingRegressor
    >>> check_transfer_estimator(BoostingRegressor("balanced"))
    >>> check_transfer_estimator(Ridge())
    Traceback (most recent call last):
    AssertionError: Ridge() breaks the law 'signature': fit must take sample_domain.
    """
    if isinstance(estimator, type):
        raise SchemeError(f"Pass an instance, as in {estimator.__name__}(), and not the class.")
    for name in skip or ():
        if name not in _LAWS:
            raise SchemeError(f"There is no law {name!r} to skip. {choices(name, _LAWS)}")
    case, broken = _Case(estimator), []
    for name, law in _LAWS.items():
        if name in (skip or ()):
            continue
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", TransferWarning)
                law(case)
        except Exception as error:
            how = (
                str(error) if isinstance(error, _Violation) else f"it raised {type(error).__name__}: {error}"
            )
            broken.append((f"{estimator!r} breaks the law {name!r}: {how}", error))
            if name in _FOUNDATIONS:
                break
    if broken:
        raise AssertionError("\n".join(message for message, _ in broken)) from broken[0][1]


class _Violation(Exception):
    pass


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise _Violation(message)


class _Case:
    """An estimator with a task of its kind: a faithful source, an opposite one, and the target."""

    def __init__(self, estimator: Learner) -> None:
        self.estimator = estimator
        self.is_classifier = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
        rng = np.random.default_rng(0)
        self.X = rng.uniform(size=(len(_DOMAIN), 3))
        scores = np.where(_DOMAIN == 1, -6, 6) * (self.X[:, 0] - 0.5) + rng.normal(size=len(_DOMAIN)) / 2
        self.y, self.opposite_y = (
            np.where(side > 0, "yes", "no") if self.is_classifier else side for side in (scores, -scores)
        )
        self._fitted: Learner | None = None

    def unfitted(self, seed: int = 0) -> Learner:
        return seed_learner(clone_learner(self.estimator), seed, overwrite=True)

    def fit(self, model: Learner | None = None, **changed: Any) -> Learner:
        arguments = {"X": self.X, "y": self.y.copy(), "sample_domain": _DOMAIN.copy()} | changed
        return fit_transfer(self.unfitted() if model is None else model, **arguments)

    @property
    def fitted(self) -> Learner:
        if self._fitted is None:
            self._fitted = self.fit()
        return self._fitted

    def outputs(self, model: Learner) -> Floats:
        if self.is_classifier and hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(self.X.copy()))
        predicted = np.asarray(model.predict(self.X.copy()))
        return (predicted == "yes" if self.is_classifier else predicted).astype(np.float64)

    def agree(self, first: Learner, second: Learner) -> bool:
        return np.allclose(self.outputs(first), self.outputs(second), atol=1e-6)


def _signature(case: _Case) -> None:
    _require(metadata_takers(case.estimator, "sample_domain"), "fit must take sample_domain.")
    _require(
        case.is_classifier or is_regressor(case.estimator),
        "it must say its task. Inherit ClassifierMixin or RegressorMixin, before the base class.",
    )
    try:
        case.unfitted().predict(case.X)
    except (NotFittedError, AttributeError):
        return
    raise _Violation("predict must fail before fit. Call check_is_fitted.")


def _valid_output(case: _Case) -> None:
    predicted = np.asarray(case.fitted.predict(case.X.copy()))
    _require(predicted.shape == case.y.shape, f"predict must give one value a row, not {predicted.shape}.")
    _require(np.isfinite(case.outputs(case.fitted)).all(), "its outputs must be finite.")
    if not case.is_classifier:
        return
    _require(np.array_equal(case.fitted.classes_, ["no", "yes"]), "classes_ must be the sorted labels of y.")
    _require(np.isin(predicted, case.y).all(), "predict must give the labels of y, not codes.")
    if hasattr(case.fitted, "predict_proba"):
        probabilities = case.outputs(case.fitted)
        is_valid = probabilities.shape == (len(case.y), 2) and (probabilities >= 0).all()
        _require(
            is_valid and np.allclose(probabilities.sum(axis=1), 1),
            "predict_proba must give one probability for each class, and they must sum to 1.",
        )


def _untouched(case: _Case) -> None:
    model = case.unfitted()
    X, y, domain = case.X.copy(), case.y.copy(), _DOMAIN.copy()
    parameters = repr(final_step(model).get_params())
    returned = model.fit(X, y, **dict.fromkeys(metadata_takers(model, "sample_domain"), domain))
    _require(returned is model, "fit must return self.")
    model.predict(X)
    for name, now, before in (("X", X, case.X), ("y", y, case.y), ("sample_domain", domain, _DOMAIN)):
        _require(np.array_equal(now, before), f"it must not write to {name}. Copy it first.")
    _require(repr(final_step(model).get_params()) == parameters, "fit must not change the parameters.")


def _deterministic(case: _Case) -> None:
    _require(case.agree(case.fit(), case.fitted), "two fits must agree. Draw from a random_state parameter.")
    refitted = case.fit(case.fit(y=case.opposite_y))
    _require(case.agree(refitted, case.fitted), "a second fit must forget the first.")


def _pickle(case: _Case) -> None:
    restored = pickle.loads(pickle.dumps(case.fitted))
    _require(case.agree(restored, case.fitted), "it must predict the same after pickling.")


def _domain_codes(case: _Case) -> None:
    renumbered = case.fit(sample_domain=np.array([3, 8, -2])[_DOMAIN])
    _require(case.agree(renumbered, case.fitted), "any negative number marks the target, any other a source.")


def _row_order(case: _Case) -> None:
    # Chance may depend on the order, so only a change well beyond that of another seed counts.
    order = np.roll(np.arange(len(_DOMAIN)), 40)
    outputs = case.outputs(case.fitted)
    moved, reseeded = (
        np.abs(case.outputs(model) - outputs).mean()
        for model in (
            case.fit(X=case.X[order], y=case.y[order], sample_domain=_DOMAIN[order]),
            case.fit(case.unfitted(1)),
        )
    )
    _require(
        moved <= 3 * reseeded + 0.25 * outputs.std() + 1e-6,
        "it must find the target by sample_domain, wherever its rows stand.",
    )


def _zero_weight(case: _Case) -> None:
    if takes_weights(case.estimator):
        weights = (np.arange(len(_DOMAIN)) % 4 > 0).astype(np.float64)
        spoilt = case.fit(y=np.where(weights > 0, case.y, case.opposite_y), sample_weight=weights)
        _require(case.agree(spoilt, case.fit(sample_weight=weights)), "a row of weight 0 must not count.")


def _groups_and_time(case: _Case) -> None:
    rows = np.arange(len(_DOMAIN))
    model = case.fit(groups=np.char.add("patient ", (rows // 2).astype(str)), time=rows // 2)
    _require(np.isfinite(case.outputs(model)).all(), "its outputs must be finite, given groups and time.")


def _attributes(case: _Case) -> None:
    model = final_step(case.fitted)
    if hasattr(model, "row_relevance_"):
        relevance = np.asarray(model.row_relevance_)
        _require(
            relevance.shape == _DOMAIN.shape and (relevance >= 0).all() and np.isclose(relevance.sum(), 1),
            "row_relevance_ must hold a share for each row of X, and they must sum to 1.",
        )
    if hasattr(model, "domain_shares_"):
        shares = model.domain_shares_
        _require(
            isinstance(shares, pd.DataFrame)
            and np.array_equal(shares.columns, [-1, 0, 1])
            and np.allclose(shares.sum(axis=1), 1),
            "domain_shares_ must be a frame of one column per domain, target first, whose rows sum to 1.",
        )
    _require(isinstance(getattr(model, "scheme_", Scheme()), Scheme), "scheme_ must be a Scheme.")
    _require(
        isinstance(getattr(model, "history_", pd.DataFrame()), pd.DataFrame), "history_ must be a frame."
    )


def _methods(case: _Case) -> None:
    model = final_step(case.unfitted())
    if hasattr(model, "with_scheme"):
        _require(hasattr(model, "get_scheme"), "with_scheme needs get_scheme beside it.")
        scheme = model.get_scheme()
        other = scheme.without(*scheme.rules)
        _require(
            model.with_scheme(other).get_scheme() == other and model.get_scheme() == scheme,
            "with_scheme must return a copy that runs the given scheme, and leave the original as it was.",
        )
    if hasattr(model, "baselines"):
        baselines = model.baselines()
        _require(set(baselines) == set(BASELINES), f"baselines() must have the keys {', '.join(BASELINES)}.")
        for baseline in baselines.values():
            case.outputs(case.fit(clone_learner(baseline)))


_LAWS: dict[str, Callable[[_Case], None]] = {
    law.__name__.removeprefix("_"): law
    for law in (
        _signature,
        _valid_output,
        _untouched,
        _deterministic,
        _pickle,
        _domain_codes,
        _row_order,
        _zero_weight,
        _groups_and_time,
        _attributes,
        _methods,
    )
}
# Once one of these is broken, the laws after it would fail for that reason alone.
_FOUNDATIONS = ("signature", "valid_output", "deterministic")
