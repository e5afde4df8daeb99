import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from weightkit.estimators import TransferClassifier, TransferEstimator
from weightkit.testing import check_transfer_estimator, parametrize_with_checks


class TargetRidge(RegressorMixin, BaseEstimator):
    """Meets the protocol without the base class. `fault` breaks it in one way."""

    def __init__(self, fault=None):
        self.fault = fault

    def fit(self, X, y, sample_weight=None, sample_domain=None, groups=None):
        rows = {"last rows": np.arange(len(y)) >= 80, "minus one": sample_domain == -1}.get(
            self.fault, sample_domain < 0
        )
        weights = np.ones(len(y)) if sample_weight is None or self.fault == "no weights" else sample_weight
        offset = np.random.default_rng().normal() if self.fault == "unseeded" else 0
        if self.fault == "remembers":
            offset = getattr(self, "model_", Ridge().fit([[0]], [0])).coef_[0]
        if self.fault == "writes":
            y[0] += 1
        if self.fault == "numeric groups" and groups is not None:
            groups.astype(int)
        self.model_ = Ridge().fit(X[rows], y[rows] + offset, weights[rows])
        extras = {
            "lambda": {"link_": lambda x: x},
            "relevance": {"row_relevance_": np.ones(rows.sum())},
            "shares": {"domain_shares_": pd.DataFrame([[0.5, 0.5]])},
            "scheme": {"scheme_": "pooled"},
            "history": {"history_": []},
            "parameter": {"fault": "changed"},
        }
        vars(self).update(extras.get(self.fault, {}))
        return None if self.fault == "no self" else self

    def predict(self, X):
        if self.fault == "never unfitted":
            return np.zeros(len(X))
        predicted = self.model_.predict(X)
        return {"column": predicted[:, np.newaxis], "nan": predicted * np.nan}.get(self.fault, predicted)


class TargetLogistic(TransferClassifier):
    def __init__(self, fault=None):
        self.fault = fault

    def fit_sample(self, sample):
        target = sample.indices("target")
        self.model_ = LogisticRegression().fit(sample.features(target), sample.y[target], sample.mass[target])

    def predict_proba(self, X):
        X = self.check_features(X)
        return self.model_.predict_proba(X) * (2 if self.fault == "sum" else 1)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1) if self.fault == "codes" else super().predict(X)


class LabelsOnly(ClassifierMixin, TransferEstimator):
    def fit_sample(self, sample):
        self.label_ = sample.classes[0]

    def predict(self, X):
        return np.full(len(self.check_features(X)), self.label_)


class NoTask(TransferEstimator):
    pass


class KeepsItsScheme(wk.BoostingRegressor):
    def with_scheme(self, scheme):
        return self


class OneBaseline(wk.BoostingRegressor):
    def baselines(self):
        return {"pooled": Ridge()}


@pytest.mark.parametrize(
    "estimator",
    [
        TargetRidge(),
        TargetLogistic(),
        LabelsOnly(),
        wk.BoostingClassifier(n_estimators=3, select_rounds=2),
        wk.BoostingClassifier("balanced", KNeighborsClassifier()),
        wk.BoostingClassifier("balanced", RandomForestClassifier(3, max_depth=2)),
        wk.GapBoostRegressor(n_estimators=3),
        wk.GradientTransferClassifier(n_estimators=5),
        wk.AutoTransferRegressor(["pooled"], n_folds=2),
        wk.TransferBoostClassifier(n_estimators=2, n_folds=2),
        make_pipeline(StandardScaler(), wk.TrAdaBoostClassifier(n_estimators=3)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_sound_estimators_pass(estimator):
    check_transfer_estimator(estimator)


@pytest.mark.parametrize(
    ("estimator", "law", "how"),
    [
        (Ridge(), "signature", "sample_domain"),
        (NoTask(), "signature", "RegressorMixin"),
        (TargetRidge("never unfitted"), "signature", "before fit"),
        (TargetRidge("column"), "valid_output", "one value a row"),
        (TargetRidge("nan"), "valid_output", "finite"),
        (TargetLogistic("codes"), "valid_output", "not codes"),
        (TargetLogistic("sum"), "valid_output", "sum to 1"),
        (TargetRidge("writes"), "untouched", "write to y"),
        (TargetRidge("no self"), "untouched", "return self"),
        (TargetRidge("parameter"), "untouched", "parameters"),
        (TargetRidge("unseeded"), "deterministic", "random_state"),
        (TargetRidge("remembers"), "deterministic", "forget"),
        (TargetRidge("lambda"), "pickle", "lambda"),
        (TargetRidge("minus one"), "domain_codes", "ValueError"),
        (TargetRidge("last rows"), "row_order", "wherever"),
        (TargetRidge("no weights"), "zero_weight", "weight 0"),
        (TargetRidge("numeric groups"), "groups_and_time", "ValueError"),
        (TargetRidge("relevance"), "attributes", "row_relevance_"),
        (TargetRidge("shares"), "attributes", "domain_shares_"),
        (TargetRidge("scheme"), "attributes", "scheme_"),
        (TargetRidge("history"), "attributes", "history_"),
        (KeepsItsScheme(n_estimators=2), "methods", "with_scheme"),
        (OneBaseline(n_estimators=2), "methods", "target_only"),
    ],
)
def test_each_fault_breaks_its_law_and_no_other(estimator, law, how):
    with pytest.raises(AssertionError, match=rf"'{law}' \(.*?\)\. .*{how}") as caught:
        check_transfer_estimator(estimator)
    assert str(caught.value).count("breaks the law") == 1


def test_a_candidate_gets_one_test_for_each_law_and_fails_only_the_one_it_breaks():
    candidates = [wk.Candidate(TargetRidge("no weights"))]
    tests = {param.id.rpartition("-")[2]: param for param in parametrize_with_checks(candidates).args[1]}
    assert len(tests) == 11
    with pytest.raises(AssertionError, match="breaks the law 'zero_weight'"):
        tests.pop("zero_weight").values[0]()
    for test in tests.values():
        test.values[0]()
    waived = parametrize_with_checks(candidates, skip={"transfer_estimator": "a sketch"}).args[1]
    assert [param.marks[0].kwargs["reason"] for param in waived] == ["a sketch"] * 11


@pytest.mark.parametrize("skip", [["zero_weight"], {"zero_weight"}, ("zero_weight",), "zero_weight"])
def test_laws_can_be_skipped_without_reasons(skip):
    check_transfer_estimator(TargetRidge("no weights"), skip=skip)


class SideRidge(TargetRidge):
    def fit(self, X, y, sample_domain=None, side=None):
        if side is not None and self.fault == "keeps":
            self.side_ = side
        if side is not None and self.fault == "learns":
            y = y + side.select_dtypes("number").sum(axis=1).to_numpy()
        return super().fit(X, y, sample_domain=sample_domain)


@pytest.mark.parametrize(("fault", "how"), [("keeps", "holds a side"), ("learns", "changed the model")])
def test_side_columns_are_neither_kept_nor_learnt_from(fault, how):
    with pytest.raises(AssertionError, match=f"'side'.*{how}") as caught:
        check_transfer_estimator(SideRidge(fault))
    assert str(caught.value).count("breaks the law") == 1


class Age(wk.rules.Level):
    needs = ("age",)

    def log_level(self, round, memory):
        return -round.sample.side["age"]


def test_an_estimator_gets_the_side_columns_that_its_rules_need():
    check_transfer_estimator(wk.BoostingClassifier(wk.Scheme([Age()]), n_estimators=2))


def test_a_law_can_be_skipped_by_its_name():
    check_transfer_estimator(TargetRidge("no weights"), skip={"zero_weight": "weights are only a hint"})
    with pytest.raises(wk.WeightkitError, match="Did you mean 'zero_weight'"):
        check_transfer_estimator(TargetRidge(), skip={"zero_weights": ""})
    with pytest.raises(wk.WeightkitError, match="Pass an instance"):
        check_transfer_estimator(TargetRidge)
