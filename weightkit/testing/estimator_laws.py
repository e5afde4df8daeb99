"""The laws of a transfer estimator."""

import pickle
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError

from weightkit.core import Floats, Labels, Learner, TransferWarning
from weightkit.engine.adapter import clone_learner, seed_learner, takes_weights
from weightkit.estimators.protocol import BASELINES, final_step, fit_keywords, fit_transfer, metadata_takers
from weightkit.scheme import Scheme
from weightkit.testing.columns import declared, draw_side
from weightkit.testing.copies import held_by
from weightkit.testing.laws import Checker, LawViolation, require

_ROWS_PER_DOMAIN = 40
_DOMAIN = np.repeat([0, 1, -1], _ROWS_PER_DOMAIN)
_ROWS = np.arange(len(_DOMAIN))


class EstimatorChecker(Checker):
    """Fits an estimator on one task, which has a source like the target and a source with opposite labels."""

    laws: tuple[str, ...] = (
        "signature",
        "valid_output",
        "untouched",
        "deterministic",
        "pickle",
        "domain_codes",
        "row_order",
        "zero_weight",
        "groups_and_time",
        "attributes",
        "methods",
    )

    def __init__(self, subject: Learner, pools: Mapping[str, Labels]) -> None:
        super().__init__(subject, pools)
        if metadata_takers(subject, "side"):
            self.laws += ("side",)
        self._is_classifier = hasattr(subject, "__sklearn_tags__") and is_classifier(subject)
        rng = np.random.default_rng(0)
        self._X = rng.uniform(size=(len(_ROWS), 3))
        scores = np.where(_DOMAIN == 1, -6, 6) * (self._X[:, 0] - 0.5) + rng.normal(size=len(_ROWS)) / 2
        self._y = np.where(scores > 0, "yes", "no") if self._is_classifier else scores
        self._opposite_y = np.where(scores < 0, "yes", "no") if self._is_classifier else -scores

    def check(self, law: str) -> None:
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            super().check(law)

    def signature(self) -> None:
        require(metadata_takers(self.subject, "sample_domain"), "fit must take sample_domain.")
        require(
            self._is_classifier or is_regressor(self.subject),
            "It must say its task. Inherit ClassifierMixin or RegressorMixin, before the base class.",
        )
        try:
            self._unfitted().predict(self._X)
        except (NotFittedError, AttributeError):
            return
        raise LawViolation("predict must fail before fit. Call check_is_fitted.")

    def valid_output(self) -> None:
        model = self._fitted
        predicted, outputs = np.asarray(model.predict(self._X.copy())), self._outputs(model)
        require(predicted.shape == _ROWS.shape, f"predict must give one value a row, not {predicted.shape}.")
        require(np.isfinite(outputs).all(), "Its outputs must be finite.")
        if not self._is_classifier:
            return
        require(np.array_equal(model.classes_, ["no", "yes"]), "classes_ must be the sorted labels of y.")
        require(np.isin(predicted, self._y).all(), "predict must give the labels of y, not codes.")
        if hasattr(model, "predict_proba"):
            require(
                outputs.shape == (len(_ROWS), 2) and _are_shares(outputs),
                "predict_proba must give one probability for each class, and they must sum to 1.",
            )

    def untouched(self) -> None:
        model = self._unfitted()
        X, y, domain = self._X.copy(), self._y.copy(), _DOMAIN.copy()
        parameters = repr(final_step(model).get_params())
        side = None if self._side.empty else self._side.copy()
        returned = model.fit(X, y, **fit_keywords(model, {"sample_domain": domain, "side": side}))
        require(returned is model, "fit must return self.")
        model.predict(X)
        for name, now, before in (("X", X, self._X), ("y", y, self._y), ("sample_domain", domain, _DOMAIN)):
            require(np.array_equal(now, before), f"It must not write to {name}. Copy it first.")
        require(repr(final_step(model).get_params()) == parameters, "fit must not change the parameters.")

    def deterministic(self) -> None:
        require(self._is_same(self._fit()), "Two fits must agree. Draw from a random_state parameter.")
        refitted = self._fit(self._fit(y=self._opposite_y))
        require(self._is_same(refitted), "A second fit must forget the first.")

    def pickle(self) -> None:
        restored = pickle.loads(pickle.dumps(self._fitted))
        require(self._is_same(restored), "It must predict the same after pickling.")

    def domain_codes(self) -> None:
        renumbered = self._fit(sample_domain=np.array([3, 8, -2])[_DOMAIN])
        require(self._is_same(renumbered), "Any negative number marks the target, any other a source.")

    def row_order(self) -> None:
        order = np.roll(_ROWS, _ROWS_PER_DOMAIN)
        outputs = self._outputs(self._fitted)
        reordered = self._fit(
            X=self._X[order], y=self._y[order], sample_domain=_DOMAIN[order], side=self._side.iloc[order]
        )
        by_order = np.abs(self._outputs(reordered) - outputs).mean()
        by_seed = np.abs(self._outputs(self._fit(self._unfitted(seed=1))) - outputs).mean()
        # Random draws may depend on the order, so only a change well beyond that of another seed counts.
        require(
            by_order <= 3 * by_seed + 0.25 * outputs.std() + 1e-6,
            "It must find the target by sample_domain, wherever its rows stand.",
        )

    def zero_weight(self) -> None:
        if takes_weights(self.subject):
            weights = (_ROWS % 4 > 0).astype(np.float64)
            mislabelled = self._fit(y=np.where(weights > 0, self._y, self._opposite_y), sample_weight=weights)
            clean = self._fit(sample_weight=weights)
            require(self._is_same(mislabelled, clean), "The label of a row of weight 0 changed the model.")

    def groups_and_time(self) -> None:
        model = self._fit(groups=np.char.add("patient ", (_ROWS // 2).astype(str)), time=_ROWS // 2)
        require(np.isfinite(self._outputs(model)).all(), "Its outputs must be finite, given groups and time.")

    def side(self) -> None:
        secret = "a value that no rule asked for"
        model = self._fit(side=self._side.assign(unasked_number=self._X[:, 0] ** 2, unasked_text=secret))
        require(self._is_same(model), "A side column that nothing needs changed the model.")
        require(
            not any(isinstance(held, str) and held == secret for held in held_by(model)),
            "The fitted model holds a side column. Keep none after fit.",
        )

    def attributes(self) -> None:
        model = final_step(self._fitted)
        if hasattr(model, "row_relevance_"):
            relevance = np.asarray(model.row_relevance_)
            require(
                relevance.shape == _ROWS.shape and _are_shares(relevance),
                "row_relevance_ must hold a share for each row of X, and they must sum to 1.",
            )
        if hasattr(model, "domain_shares_"):
            shares = model.domain_shares_
            require(
                isinstance(shares, pd.DataFrame)
                and np.array_equal(shares.columns, [-1, 0, 1])
                and np.allclose(shares.sum(axis=1), 1),
                "domain_shares_ must be a frame of one column per domain, target first, whose rows sum to 1.",
            )
        if hasattr(model, "scheme_"):
            require(isinstance(model.scheme_, Scheme), "scheme_ must be a Scheme.")
        if hasattr(model, "history_"):
            require(isinstance(model.history_, pd.DataFrame), "history_ must be a frame.")

    def methods(self) -> None:
        model = final_step(self._unfitted())
        if hasattr(model, "with_scheme"):
            require(hasattr(model, "get_scheme"), "with_scheme needs get_scheme beside it.")
            scheme = model.get_scheme()
            other = scheme.without(*scheme.rules)
            require(
                model.with_scheme(other).get_scheme() == other and model.get_scheme() == scheme,
                "with_scheme must return a copy that runs the given scheme, and leave the original alone.",
            )
        if hasattr(model, "baselines"):
            baselines = model.baselines()
            require(set(baselines) == set(BASELINES), f"baselines() needs the keys {', '.join(BASELINES)}.")
            for baseline in baselines.values():
                self._outputs(self._fit(clone_learner(baseline)))

    def _unfitted(self, seed: int = 0) -> Learner:
        return seed_learner(clone_learner(self.subject), seed, overwrite=True)

    def _fit(self, model: Learner | None = None, **changed: Any) -> Learner:
        arguments = {"X": self._X, "y": self._y.copy(), "sample_domain": _DOMAIN.copy(), "side": self._side}
        return fit_transfer(self._unfitted() if model is None else model, **arguments | changed)

    @cached_property
    def _side(self) -> pd.DataFrame:
        model = final_step(self.subject)
        needed = declared(model.get_scheme() if hasattr(model, "get_scheme") else model)
        return pd.DataFrame(draw_side(needed, self.pools, self._y), index=_ROWS)

    @cached_property
    def _fitted(self) -> Learner:
        return self._fit()

    def _outputs(self, model: Learner) -> Floats:
        if self._is_classifier and hasattr(model, "predict_proba"):
            return np.asarray(model.predict_proba(self._X.copy()))
        predicted = np.asarray(model.predict(self._X.copy()))
        return (predicted == "yes" if self._is_classifier else predicted).astype(np.float64)

    def _is_same(self, model: Learner, reference: Learner | None = None) -> bool:
        """Tell whether `model` predicts as `reference` does, which by default is the first fit."""
        reference = self._fitted if reference is None else reference
        return np.allclose(self._outputs(model), self._outputs(reference), atol=1e-6)


def _are_shares(values: Floats) -> bool:
    return bool((values >= 0).all()) and np.allclose(values.sum(axis=-1), 1)
