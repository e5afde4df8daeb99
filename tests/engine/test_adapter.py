"""scikit-learn's own learners and meta-estimators. Other libraries' are in tests/outside."""

import copy

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import weightkit as wk
from tests.data import Data, booster, fit, make

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


def without_middle_class():
    y, domain = np.arange(135) % 3, np.repeat([0, -1], [90, 45])
    X = np.random.default_rng(0).normal(size=(135, 3)) + 3 * np.eye(3)[y]
    rows = (domain >= 0) | (y != 1)
    return Data(X[rows], np.array(["a", "b", "c"])[y[rows]], domain[rows])


def balanced_weights(domain):
    return np.where(domain < 0, 1 / np.mean(domain < 0), 1 / np.mean(domain >= 0)) / 2


class WantsCodes(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        if np.unique(y).tolist() != list(range(len(set(y)))):
            raise RuntimeError("The classes must be 0, 1, ...")
        return super().fit(X, y, sample_weight)


class WantsThreeCodes(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        assert set(y) == {0, 1, 2}
        return super().fit(X, y, sample_weight)


CLASSIFIERS = [
    WantsCodes(),
    WantsThreeCodes(),
    make_pipeline(StandardScaler(), LogisticRegression(class_weight={"b": 3})),
    GaussianNB(priors=[0.2, 0.5, 0.3]),
    LinearDiscriminantAnalysis(priors=np.array([0.2, 0.5, 0.3])),
    StackingClassifier([("bayes", GaussianNB())], cv=2),
    VotingClassifier([("bayes", GaussianNB()), ("near", KNeighborsClassifier())], voting="soft"),
    BaggingClassifier(GaussianNB(), 2),
    CalibratedClassifierCV(KNeighborsClassifier(3), cv=2),
    OneVsRestClassifier(GaussianNB()),
]


@pytest.mark.parametrize("learner", CLASSIFIERS, ids=lambda learner: type(learner).__name__)
@pytest.mark.parametrize("scheme", ["gapboost", "transferboost", "target_only"])
def test_the_target_may_lack_a_class(scheme, learner):
    X, y, domain = data = without_middle_class()
    model = fit(scheme, data, learner, n_estimators=2)
    assert_allclose(model.predict_proba(X) @ np.ones(3), 1)
    assert model.score(X[domain < 0], y[domain < 0]) > 0.85


@pytest.mark.parametrize(
    ("learner", "narrowed"),
    [
        (LogisticRegression(class_weight={"b": 9, "c": 4}), LogisticRegression(class_weight={"c": 4})),
        (WantsCodes(class_weight={"b": 9, "c": 4}), LogisticRegression(class_weight={"c": 4})),
        (WantsCodes(class_weight={1: 9, 2: 4}), LogisticRegression(class_weight={"c": 4})),
        (GaussianNB(priors=[0.1, 0.5, 0.4]), GaussianNB(priors=[0.2, 0.8])),
    ],
)
def test_settings_by_class_stay_with_their_class(learner, narrowed):
    X, y, domain = data = without_middle_class()
    by_hand, model = narrowed.fit(X[domain < 0], y[domain < 0]), fit("target_only", data, learner)
    assert_allclose(model.predict_proba(X)[:, [0, 2]], by_hand.predict_proba(X), atol=1e-9)
    assert_array_equal(model.estimators_[0].predict(X), by_hand.predict(X))
    if hasattr(by_hand, "decision_function"):
        assert_allclose(model.estimators_[0].decision_function(X), by_hand.decision_function(X))


def test_a_learner_that_takes_the_labels_is_kept_as_it_is():
    member = fit("target_only", without_middle_class(), GaussianNB()).estimators_[0]
    assert (type(member), member.classes_.tolist()) == (GaussianNB, ["a", "c"])


def test_a_failure_that_is_not_about_the_classes_keeps_its_type_and_names_the_rows():
    with pytest.raises(ValueError, match="being fitted on 30 target rows alone") as caught:
        fit("target_only", without_middle_class(), GaussianNB(var_smoothing=-1))
    assert "var_smoothing" in str(caught.value)
    assert not isinstance(caught.value, wk.WeightkitError)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize(
    ("learner", "keyword"),
    [
        (TransformedTargetRegressor(Ridge()), "sample_weight"),
        (TransformedTargetRegressor(), "sample_weight"),
        (TransformedTargetRegressor(make_pipeline(StandardScaler(), Ridge())), "ridge__sample_weight"),
        (VotingRegressor([("weak", Ridge(50)), ("strong", Ridge())]), "sample_weight"),
        (RFE(Ridge(), n_features_to_select=2), "sample_weight"),
        (GridSearchCV(Ridge(), {"alpha": [1, 50]}, cv=2), "sample_weight"),
        (StackingClassifier([("bayes", GaussianNB())], cv=2), "sample_weight"),
    ],
)
def test_weights_pass_through_meta_estimators(learner, keyword, routed):
    X, y, domain = data = make(n_classes=2 * is_classifier(learner))
    by_hand = clone(learner).fit(X, y, **{keyword: balanced_weights(domain)})
    with sklearn.config_context(enable_metadata_routing=routed):
        model = fit("balanced", data, learner)
    method = "predict_proba" if is_classifier(learner) else "predict"
    assert_allclose(getattr(model, method)(X), getattr(by_hand, method)(X), atol=1e-9)
    assert not model.resampled_


@pytest.mark.parametrize("scale", [False, True])
def test_weights_reach_a_learner_that_only_routing_reaches(scale):
    X, y, domain = data = make()
    learner = OneVsRestClassifier(LogisticRegression())
    model = fit("balanced", data, make_pipeline(StandardScaler(), learner) if scale else learner)
    scaled = StandardScaler().fit_transform(X) if scale else X
    by_hand = LogisticRegression().fit(scaled, y, balanced_weights(domain))
    assert_allclose(model.predict_proba(X), by_hand.predict_proba(scaled), atol=1e-9)


@pytest.mark.parametrize(
    "learner", [KNeighborsClassifier(), CalibratedClassifierCV(KNeighborsClassifier(), cv=2)]
)
def test_the_model_says_when_resampling_stood_in_for_weights(learner):
    resampled = {
        name: fit(name, make(), learner).resampled_ for name in ("pooled", "target_only", "balanced")
    }
    assert resampled == {"pooled": False, "target_only": False, "balanced": True}


def double_in_place(X):
    X *= 2
    return X


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    ("writer", "reader"),
    [
        (StandardScaler(copy=False, with_mean=False), StandardScaler(with_mean=False)),
        (FunctionTransformer(double_in_place), FunctionTransformer(lambda X: 2 * X)),
    ],
)
@pytest.mark.parametrize("n_source", [80, 26_000], ids=["small", "large"])
def test_a_learner_that_writes_to_x_gets_a_copy(container, writer, reader, n_source):
    X, y, domain = make(0, n_source, n_classes=0)
    data = Data(container(3 * X), y, domain)
    before = copy.deepcopy(data.X)
    models = [
        fit("gapboost_r", data, make_pipeline(step, Ridge()), n_estimators=2) for step in (writer, reader)
    ]
    assert_allclose(models[0].predict(data.X), models[1].predict(data.X))
    assert abs(data.X - before).max().max() == 0


def test_an_unknown_category_names_the_rows_and_the_cure():
    _, y, domain = make()
    kind = np.where((domain >= 0) & (y == 1), "rare", np.where(y == 1, "up", "down"))[:, np.newaxis]
    learner = make_pipeline(OneHotEncoder(), LogisticRegression())
    with pytest.raises(ValueError, match=r"(?s)unknown categories.*rows alone.*handle_unknown='ignore'"):
        fit("gapboost", Data(kind, y, domain), learner)
    model = wk.BoostingClassifier("pooled", learner).fit(kind[domain < 0], y[domain < 0])
    with pytest.raises(ValueError, match="handle_unknown='ignore'"):
        model.predict(kind)


@pytest.mark.parametrize("learner", [SVC(kernel="precomputed"), KNeighborsClassifier(metric="precomputed")])
def test_a_precomputed_matrix_is_refused_once_rows_are_left_out(learner):
    X, y, domain = make()
    gram = np.abs(X @ X.T)
    with pytest.raises(wk.WeightkitError, match=r"precomputed.*subsets of the rows"):
        fit("target_only", Data(gram, y, domain), learner)
    pooled = fit("pooled", Data(gram, y, domain), learner)
    assert_array_equal(pooled.predict(gram), clone(learner).fit(gram, y).predict(gram))


def test_a_search_as_the_learner_gets_the_groups_and_a_seed():
    X, y, domain = data = make(n_classes=0)
    grid = {"alpha": [1, 50]}
    grouped = booster("balanced", data, GridSearchCV(Ridge(), grid, cv=GroupKFold(2)))
    assert grouped.fit(X, y, sample_domain=domain, groups=np.arange(105) // 5).score(X, y) > 0.5
    shuffled = GridSearchCV(Ridge(), grid, cv=KFold(2, shuffle=True))
    assert len({fit("pooled", data, shuffled).estimators_[0].best_score_ for _ in range(2)}) == 1
    assert shuffled.cv.random_state is None


class HidesItsSettings:
    """Like CatBoost, it is no BaseEstimator, and `get_params` copies what is set and omits the rest."""

    def __init__(self, offsets=None, random_state=None):
        self.settings = {}
        self.set_params(offsets=offsets, random_state=random_state)

    def get_params(self, deep=True):
        return copy.deepcopy(self.settings)

    def set_params(self, **settings):
        self.settings |= {name: value for name, value in settings.items() if value is not None}
        return self

    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), self.settings["random_state"] + self.settings["offsets"][0])


@pytest.mark.parametrize("random_state", [None, 5])
def test_a_learner_that_hides_its_settings_is_cloned_and_seeded(random_state):
    X, y, _ = make(n_classes=0)
    model = clone(wk.BoostingRegressor("pooled", HidesItsSettings([0.5], random_state), random_state=0))
    first, again = (model.fit(X, y).predict(X[:1]) for _ in range(2))
    assert first == again
    assert (first == 5.5) == (random_state == 5)


def test_a_pipeline_that_cannot_predict_is_refused():
    with pytest.raises(wk.WeightkitError, match="fit, predict and get_params"):
        fit("gapboost", make(), make_pipeline(StandardScaler()))


def test_a_transfer_estimator_can_be_fitted_on_one_domain():
    data = wk.datasets.make_shift(100, 40, random_state=0)
    inner = wk.BoostingClassifier("gapboost", n_estimators=2)
    model = wk.BoostingClassifier("gapboost", inner, n_estimators=2, random_state=0)
    model.fit(data.X, data.y, sample_domain=data.sample_domain)
    assert model.history_["moved:gap"].sum() > 0
