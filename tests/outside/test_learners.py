"""Schemes by other libraries' learners, on rows where a domain lacks a class or a category."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from tests.data import Data, booster, fit, make

catboost = pytest.importorskip("catboost")
xgboost = pytest.importorskip("xgboost")
imblearn = pytest.importorskip("imblearn")

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

NAMES = np.array(["high", "low", "mid"])
LIGHT = {"n_estimators": 4, "learning_rate": 0.5, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
XGB = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}
CAT = {"iterations": 4, "depth": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
SCHEMES = ["gapboost", wk.schemes.tradaboost(soft=True), "transferboost", "target_only", "balanced"]


def smote(**settings):
    sampler = imblearn.over_sampling.SMOTE(k_neighbors=1, **settings)
    return imblearn.pipeline.make_pipeline(sampler, LogisticRegression())


def three_classes(lacking=-1, labels=NAMES):
    """Three well-separated classes, the middle one of which one domain lacks."""
    y, domain = np.arange(135) % 3, np.repeat([0, -1], [90, 45])
    X = np.random.default_rng(0).normal(size=(135, 3)) + 3 * np.eye(3)[y]
    rows = (domain != lacking) | (y != 1)
    return Data(X[rows], labels[y[rows]], domain[rows])


CLASSIFIERS = {
    "lightgbm": LGBMClassifier(**LIGHT),
    "lightgbm by class": LGBMClassifier(class_weight={"high": 1, "low": 2, "mid": 3}, **LIGHT),
    "lightgbm told the classes": LGBMClassifier(objective="multiclass", num_class=3, **LIGHT),
    "xgboost": xgboost.XGBClassifier(**XGB),
    "xgboost told the classes": xgboost.XGBClassifier(objective="multi:softprob", num_class=3, **XGB),
    "xgboost in a pipeline": make_pipeline(StandardScaler(), xgboost.XGBClassifier(**XGB)),
    "catboost": catboost.CatBoostClassifier(**CAT),
    "catboost by position": catboost.CatBoostClassifier(class_weights=[1, 2, 1], **CAT),
    "catboost by class": catboost.CatBoostClassifier(class_weights={"high": 1, "low": 2, "mid": 1}, **CAT),
    "smote": smote(),
    "smote by class": smote(sampling_strategy={"low": 130}),
    "balanced forest": imblearn.ensemble.BalancedRandomForestClassifier(4, max_depth=3),
}


@pytest.mark.parametrize("learner", CLASSIFIERS.values(), ids=CLASSIFIERS)
@pytest.mark.parametrize(("scheme", "lacking"), [*((scheme, -1) for scheme in SCHEMES), ("gapboost", 0)])
def test_a_domain_may_lack_a_class(scheme, lacking, learner):
    data = three_classes(lacking)
    model, again = (fit(scheme, data, learner, n_estimators=2) for _ in range(2))
    probabilities, target = model.predict_proba(data.X), data.domain < 0
    assert probabilities.shape == (len(data.y), 3)
    assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert model.score(data.X[target], data.y[target]) > 0.75
    assert_array_equal(pickle.loads(pickle.dumps(again)).predict_proba(data.X), probabilities)


@pytest.mark.parametrize("labels", [np.arange(3), np.array([5, 7, 9]), np.array([0.0, 1.0, 2.0]), NAMES])
def test_xgboost_on_the_target_alone_is_the_fit_on_codes_made_by_hand(labels):
    X, y, domain = data = three_classes(labels=labels)
    by_hand = xgboost.XGBClassifier(**XGB).fit(X[domain < 0], y[domain < 0] == labels[2])
    kind = wk.BoostingClassifier("target_only", xgboost.XGBClassifier(**XGB))
    probabilities = kind.fit(X, y, sample_domain=domain).predict_proba(data.X)
    assert_allclose(probabilities[:, [0, 2]], by_hand.predict_proba(X), atol=1e-6)
    assert not probabilities[:, 1].any()


@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1], [False, True]])
@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_the_spelling_of_two_classes_changes_nothing(name, labels):
    data, labels = make(), np.array(labels)
    spelt = fit("gapboost", data._replace(y=labels[data.y]), CLASSIFIERS[name], n_estimators=2)
    coded = fit("gapboost", data, CLASSIFIERS[name], n_estimators=2)
    assert_array_equal(spelt.predict(data.X), labels[coded.predict(data.X)])
    assert type(coded.estimators_[0]) is type(CLASSIFIERS[name])


@pytest.mark.parametrize("scheme", ["gapboost_r", "tradaboost_r2", "target_only"])
@pytest.mark.parametrize(
    "learner",
    [
        LGBMRegressor(min_data_per_group=1, **LIGHT),
        xgboost.XGBRegressor(enable_categorical=True, **XGB),
        catboost.CatBoostRegressor(cat_features=["kind"], **CAT),
    ],
    ids=["lightgbm", "xgboost", "catboost"],
)
def test_the_target_may_lack_a_category(scheme, learner):
    X, _, domain = make(n_classes=0)
    kind = np.where((domain >= 0) & (X[:, 1] > 1), "rare", np.where(X[:, 2] > 0, "up", "down"))
    frame, y = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(kind)}), X[:, 0] + (kind == "up")
    model = clone(booster(scheme, Data(frame, y, domain), learner, n_estimators=2))
    assert model.fit(frame, y, sample_domain=domain).score(frame, y) > 0.5


@pytest.mark.parametrize("wrap", [lambda learner: learner, make_pipeline])
def test_catboost_is_seeded(wrap):
    def seeds(seed, **settings):
        learner = wrap(catboost.CatBoostClassifier(**CAT, **settings))
        members = fit("gapboost", make(), learner, n_estimators=2, random_state=seed).estimators_
        return [wk.estimators.protocol.final_step(member).random_seed_ for member in members]

    assert seeds(0) == seeds(0)
    assert len({*seeds(0), *seeds(1)}) == 4
    assert seeds(0, random_seed=5) == seeds(0, random_state=5) == [5, seeds(0)[1]]


@pytest.mark.parametrize("wrap", [lambda learner: learner, make_pipeline])
def test_catboost_of_the_wrong_kind_is_refused(wrap):
    with pytest.raises(wk.WeightkitError, match="is a classifier"):
        fit("gapboost_r", make(n_classes=0), wrap(catboost.CatBoostClassifier(**CAT)))
    with pytest.raises(wk.WeightkitError, match="is a regressor"):
        fit("gapboost", make(), wrap(catboost.CatBoostRegressor(**CAT)))


def test_catboosts_tags_are_passed_on():
    assert wk.BoostingClassifier(estimator=CLASSIFIERS["catboost"]).__sklearn_tags__().input_tags.allow_nan


def test_a_pipeline_with_a_sampler_is_fitted_by_resampling_and_says_so():
    assert fit("balanced", make(), smote()).resampled_
    assert not fit("pooled", make(), smote()).resampled_
