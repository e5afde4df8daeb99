import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks
from weightkit_features import (
    SelfTaughtClassifier,
    SelfTaughtRegressor,
    SharedFeaturesClassifier,
    SharedFeaturesRegressor,
)

import weightkit as wk
from weightkit.datasets import make_shift
from weightkit.testing import parametrize_with_checks

DATA = make_shift(40, 30, n_features=3, random_state=0)
LEARNERS = [
    SharedFeaturesClassifier(),
    SharedFeaturesRegressor(),
    SelfTaughtClassifier(n_draws=64, random_state=0),
    SelfTaughtRegressor(n_draws=64, random_state=0),
]

each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)


@parametrize_with_checks(LEARNERS)
def test_weightkits_laws(check):
    check()


@estimator_checks.parametrize_with_checks(LEARNERS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_learner
def test_a_row_of_weight_three_is_three_rows_in_any_domain(learner):
    counts = np.arange(70) % 4
    rows = np.repeat(np.arange(70), counts)
    weighted = clone(learner).fit(DATA.X, DATA.y, counts, DATA.sample_domain)
    repeated = clone(learner).fit(DATA.X[rows], DATA.y[rows], None, DATA.sample_domain[rows])
    method = "predict_proba" if is_classifier(learner) else "predict"
    assert_allclose(getattr(weighted, method)(DATA.X), getattr(repeated, method)(DATA.X), atol=1e-9)


@each_learner
@pytest.mark.parametrize(("source", "target"), [("old", "new"), (0, 1)])
def test_the_target_can_be_named(learner, source, target):
    named = clone(learner).set_params(target_domain=target)
    named.fit(DATA.X, DATA.y, sample_domain=np.where(DATA.is_target, target, source))
    signed = clone(learner).fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain)
    assert np.array_equal(named.components_, signed.components_)


@each_learner
def test_names_without_a_target_are_refused(learner):
    with pytest.raises(wk.core.DataError, match="target_domain="):
        clone(learner).fit(DATA.X, DATA.y, sample_domain=["old", "new"] * 35)


@pytest.mark.parametrize("name", ["shared_features", "self_taught"])
def test_a_learner_works_by_name_in_a_search(name):
    search = GridSearchCV(
        wk.BoostingClassifier("gapboost", f"features:{name}_classifier", n_estimators=2),
        {"estimator__C": [0.5, 2.0]},
        cv=wk.model_selection.TargetKFold(DATA.sample_domain, 2),
    )
    search.fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain)
    assert search.best_score_ > 0.7
    member = search.best_estimator_.estimators_[0]
    assert search.best_params_["estimator__C"] == member.C


@pytest.mark.parametrize("task", ["classifier", "regressor"])
def test_a_named_candidate_is_averaged_on_a_raw_table(task):
    # The source's labels are the opposite of the target's, which only the shared features can use.
    data = make_shift(
        300, 520, n_features=20, concept_shift=0, regression=task == "regressor", random_state=0
    )
    y = np.where(data.is_target, data.y, 1 - data.y)
    X = pd.DataFrame(data.X).add_prefix("x").assign(site=np.resize(["north", "south", None], len(y)))
    auto = wk.AutoTransferClassifier if task == "classifier" else wk.AutoTransferRegressor
    with_it, without = (
        auto(candidates=["target_only", "pooled", *more], random_state=0)
        .fit(X[:320], y[:320], sample_domain=data.sample_domain[:320])
        .score(X[320:], y[320:])
        for more in ([f"features:shared_{task}_candidate"], [])
    )
    assert with_it > without + 0.05


@pytest.mark.parametrize(
    ("learner", "setting", "value"),
    [
        (SharedFeaturesClassifier, "C", 0),
        (SharedFeaturesRegressor, "alpha", -1),
        (SharedFeaturesRegressor, "tol", 0),
        (SharedFeaturesRegressor, "max_iter", 0.5),
        (SelfTaughtClassifier, "n_components", 0),
        (SelfTaughtClassifier, "beta", 0),
        (SelfTaughtClassifier, "labels", "source"),
        (SelfTaughtRegressor, "n_draws", 0),
        (SelfTaughtRegressor, "alpha", -1),
    ],
)
def test_a_bad_setting_is_refused_by_name(learner, setting, value):
    with pytest.raises(wk.core.SchemeError, match=setting):
        learner(**{setting: value}).fit(DATA.X, DATA.y)
