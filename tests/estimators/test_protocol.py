import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import RegressorMixin, clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import fit, make
from weightkit.estimators import SupportsTransfer, TransferEstimator
from weightkit.estimators.protocol import final_features, final_step, fit_transfer, with_final_step
from weightkit.model_selection import TargetKFold

X, Y, DOMAIN = make(n_classes=0)
GROUPS, TIME, WEIGHTS = np.arange(105) // 5, np.arange(105), np.arange(105) % 3 + 1.0
routing = pytest.mark.parametrize("routed", [False, True])


class Spy(RegressorMixin, TransferEstimator):
    def __init__(self, target_domain=None, message=None):
        self.target_domain, self.message = target_domain, message

    def fit_sample(self, sample):
        self.sample_ = sample
        return self.message and [self.message]

    def predict(self, X):
        return np.zeros(len(self.check_features(X)))


def test_a_transfer_estimator_is_one_whose_fit_takes_the_domains():
    models = [Spy(), wk.GapBoostClassifier(), Ridge(), make_pipeline(Spy()), "gapboost"]
    assert [isinstance(model, SupportsTransfer) for model in models] == [True, True, False, False, False]


def test_a_subclass_gets_checked_rows_and_has_its_warnings_issued():
    frame, names = pd.DataFrame(X, columns=list("abcd")), np.where(DOMAIN < 0, "new", "old")
    with pytest.warns(wk.TransferWarning, match="Take care"):
        model = Spy("new", "Take care").fit(frame, Y, TIME > 0, names, GROUPS, time=-TIME)
    assert_array_equal(model.sample_.rows("target"), DOMAIN[1:] < 0)
    assert_array_equal(model.sample_.groups, GROUPS[1:])
    assert (np.diff(model.sample_.time) < 0).all()
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(NotImplementedError, match="fit_sample"):
        TransferEstimator().fit(X, Y)


def test_a_classifier_without_probabilities_is_told_what_to_define():
    class Unfinished(wk.estimators.TransferClassifier):
        def fit_sample(self, sample):
            pass

    with pytest.raises(NotImplementedError, match="Unfinished must define predict_proba"):
        Unfinished().fit(X, Y > 0).predict(X)


@routing
@pytest.mark.parametrize(
    "model",
    [
        Spy(),
        make_pipeline(StandardScaler(), "passthrough", make_pipeline(Spy())),
        GridSearchCV(make_pipeline(Spy()), {}, cv=GroupKFold(2), scoring=lambda *_, **__: 0.0),
    ],
    ids=["bare", "pipeline", "search"],
)
@pytest.mark.filterwarnings("ignore:The scoring")
def test_every_argument_reaches_the_final_step(model, routed):
    arguments = {
        "sample_weight": WEIGHTS,
        "sample_domain": DOMAIN - (GROUPS < 2),
        "groups": GROUPS,
        "time": TIME,
    }
    with sklearn.config_context(enable_metadata_routing=routed):
        model = fit_transfer(clone(model), X, Y, **arguments)
    sample = final_step(getattr(model, "best_estimator_", model)).sample_
    assert_array_equal(
        [sample.mass, sample.domains.codes, sample.groups, sample.time - 1], list(arguments.values())
    )


def test_a_plain_estimator_gets_the_pooled_rows_and_never_loses_weights():
    model = fit_transfer(Ridge(), X, Y, sample_weight=WEIGHTS, sample_domain=DOMAIN, groups=GROUPS, time=TIME)
    assert_array_equal(model.coef_, Ridge().fit(X, Y, WEIGHTS).coef_)
    fit_transfer(
        GridSearchCV(KNeighborsRegressor(), {}, cv=2), X, Y, sample_weight=np.ones(105), groups=GROUPS
    )
    with pytest.raises(wk.WeightkitError, match="KNeighborsRegressor takes no sample_weight"):
        fit_transfer(make_pipeline(KNeighborsRegressor()), X, Y, sample_weight=WEIGHTS)


def test_the_final_step_of_nested_pipelines_can_be_read_and_replaced():
    model, before = make_pipeline(StandardScaler(copy=False), make_pipeline("passthrough", Ridge())), X.copy()
    replaced = fit_transfer(with_final_step(model, Spy()), X, Y)
    assert isinstance(final_step(model), Ridge)
    assert_allclose(final_features(replaced, X), final_step(replaced).sample_.X)
    assert_array_equal(X, before)


@pytest.mark.parametrize(
    "model",
    [
        wk.BoostingClassifier("tradaboost"),
        wk.GapBoostClassifier(rho_target=0.5),
        wk.TransferBoostClassifier(),
        wk.GapBoostRegressor(loss="square"),
    ],
    ids=repr,
)
def test_a_booster_offers_its_scheme_and_its_baselines(model):
    X, y, domain = data = make(n_classes=2 * sklearn.base.is_classifier(model))
    learner = LogisticRegression(C=0.1) if y.dtype.kind == "i" else Ridge(30)
    model = clone(model).set_params(estimator=learner, n_estimators=3, target_domain=7, random_state=0)
    twin, named = model.with_scheme(model.get_scheme()), np.where(domain < 0, 7, 0)
    assert twin.estimator is not learner
    assert_array_equal(*(each.fit(X, y, sample_domain=named).row_relevance_ for each in (model, twin)))
    for name, baseline in model.baselines().items():
        assert_array_equal(
            baseline.fit(X, y, sample_domain=named).predict(X), fit(name, data, learner).predict(X)
        )


def test_with_routing_a_search_hands_groups_and_time_to_the_estimator():
    params = {"sample_domain": DOMAIN, "groups": GROUPS, "time": TIME}
    with sklearn.config_context(enable_metadata_routing=True):
        fits = cross_validate(Spy(), X, Y, cv=TargetKFold(DOMAIN), params=params, return_estimator=True)
    for model in fits["estimator"]:
        assert (len(set(model.sample_.groups)), len(model.sample_.time)) == (20, 100)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize("given", ["nothing", "groups", "time", "cv", "copies"])
def test_selecting_rounds_does_not_reward_remembering_a_patient(given):
    rng = np.random.default_rng(0)
    patient = np.r_[np.arange(20), np.repeat(np.arange(20, 60), 5)]
    X, y = rng.normal(size=(60, 3))[patient], rng.integers(2, size=60)[patient]
    X += 0 if given == "copies" else 1e-4 * rng.normal(size=X.shape)
    model = wk.BoostingClassifier("pooled", DecisionTreeClassifier(), n_estimators=1, random_state=0)
    model.set_params(**{"cv": KFold(4)} if given == "cv" else {"select_rounds": 4})
    metadata = {given: patient} if given in ("groups", "time") else {}
    model.fit(X, y, sample_domain=np.where(patient < 20, 0, -1), **metadata)
    assert (model.validation_losses_[0] < 0.3) if given == "nothing" else (model.validation_losses_[0] > 0.6)


def test_rounds_cannot_be_selected_on_one_group():
    with pytest.raises(wk.WeightkitError, match="differ in their group"):
        wk.BoostingRegressor(select_rounds=3).fit(X, Y, sample_domain=DOMAIN, groups=DOMAIN)
