"""Every scheme against a separately written loop, and AdaBoost against scikit-learn's."""

import math
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from tests.data import fit, make
from tests.oracles import naive
from weightkit import schemes

LOGISTIC = LogisticRegression(solver="newton-cholesky", tol=1e-12)
K = 7
LAST_HALF, EVERY = slice(math.ceil(K / 2) - 1, None), slice(None)

CLASSIFIERS = {
    "adaboost": (schemes.adaboost(), naive.adaboost, EVERY),
    "tradaboost": (schemes.tradaboost(), naive.tradaboost, LAST_HALF),
    "soft": (schemes.tradaboost(soft=True), partial(naive.tradaboost, soft=True), LAST_HALF),
    "dynamic": (schemes.dynamic_tradaboost(), partial(naive.tradaboost, dynamic=True), LAST_HALF),
    "multisource": (schemes.multisource_tradaboost(), partial(naive.tradaboost, pick=True), EVERY),
    "transferboost": (schemes.transferboost(), naive.transferboost, EVERY),
    "gapboost": (schemes.gapboost(), naive.gapboost, EVERY),
    "capped": (
        schemes.gapboost(-1.0, -0.3, 0.02),
        partial(naive.gapboost, rho_source=-1.0, rho_target=-0.3, gamma_max=0.02),
        EVERY,
    ),
    "agreement": (schemes.gapboost_agreement(), partial(naive.gapboost, rho_target=math.log(2)), EVERY),
}


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize(("n_classes", "n_sources"), [(2, 1), (3, 3)])
@pytest.mark.parametrize("learner", [LOGISTIC, None], ids=["outside", "default"])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_matches_its_naive_loop(name, learner, n_classes, n_sources):
    scheme, oracle, voters = CLASSIFIERS[name]
    data = make(3, n_classes=n_classes, n_sources=n_sources)
    model = fit(scheme, data, learner, n_estimators=K)
    weights, votes, members = oracle(LOGISTIC, *data, K)
    kept = len(model.estimators_)
    assert kept >= 3
    # A fit may stop early only if the naive loop's later members have no vote.
    assert_allclose(model.sample_weights_, weights[:kept], rtol=1e-7)
    assert_allclose(np.pad(model.estimator_weights_, (0, K - kept)), votes, atol=1e-7)
    expected = naive.majority(members[voters], votes[voters], data.X, n_classes)
    assert_array_equal(model.predict(data.X), expected)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
@pytest.mark.parametrize(
    ("scheme", "oracle", "voters"),
    [
        (schemes.adaboost_r2, naive.adaboost, EVERY),
        (schemes.tradaboost_r2, naive.tradaboost, LAST_HALF),
        (schemes.gapboost_r, naive.gapboost, None),
    ],
)
def test_regressor_matches_its_naive_loop(scheme, oracle, voters, loss):
    data = make(1, n_classes=0)
    model = fit(scheme(loss=loss), data, n_estimators=K)
    weights, votes, members = oracle(Ridge(), *data, K, loss=loss)
    kept = len(model.estimators_)
    assert kept >= 3
    assert_allclose(model.sample_weights_, weights[:kept], rtol=1e-7)
    assert_allclose(np.pad(model.estimator_weights_, (0, K - kept)), votes, atol=1e-7)
    if voters is None:
        expected = np.average([member.predict(data.X) for member in members], axis=0, weights=votes)
    else:
        expected = naive.weighted_median(members[voters], votes[voters], data.X)
    assert_allclose(model.predict(data.X), expected, atol=1e-7)


def test_two_stage_matches_its_naive_loop():
    data = make(2, 40, 8, n_classes=0)
    model = fit(schemes.two_stage_tradaboost_r2(inner_rounds=3, n_folds=8), data, n_estimators=4)
    weights, errors, members = naive.two_stage(Ridge(), *data, 4, 3)
    assert_allclose(model.sample_weights_, weights, rtol=1e-7)
    assert_allclose(model.estimator_errors_, errors, rtol=1e-7)
    assert_allclose(model.predict(data.X), members[errors.argmin()](data.X), atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_adaboost_is_scikit_learns(n_classes):
    data = make(0, 300, n_classes=n_classes)
    stump = DecisionTreeClassifier(max_depth=1)
    ours = fit("adaboost", data, stump, n_estimators=25)
    theirs = AdaBoostClassifier(stump, n_estimators=25, random_state=0).fit(data.X, data.y)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    for our_stage, their_stage in zip(
        ours.staged_predict(data.X), theirs.staged_predict(data.X), strict=True
    ):
        assert_array_equal(our_stage, their_stage)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("share", [0.3, 0.5, 1.0])
def test_a_target_share_with_svc_is_the_svm_with_auxiliary_data(share, n_classes):
    X, y, domain = data = make(n_classes=n_classes)
    weights = np.where(domain < 0, share / 25, (1 - share) / 80)
    rows = weights > 0
    plain = SVC().fit(X[rows], y[rows], sample_weight=weights[rows] * rows.sum())
    model = fit(schemes.fixed_share(share), data, SVC())
    assert len(model.estimators_) == 1
    assert_array_equal(model.predict(X), plain.predict(X))


def test_our_blend_is_one_fit_at_its_effective_size():
    X, y, domain = data = make(n_classes=0)
    shares = np.where(domain < 0, 0.7 / 25, 0.3 / 80)
    assert_allclose(
        fit("weightkit_blend", data).predict(X), Ridge().fit(X, y, shares / (shares @ shares)).predict(X)
    )


def test_the_baselines_are_the_plain_learner():
    X, y, domain = data = make(n_classes=0)
    assert_allclose(fit("pooled", data).predict(X), Ridge().fit(X, y).predict(X))
    assert_allclose(fit("target_only", data).predict(X), Ridge().fit(X[domain < 0], y[domain < 0]).predict(X))
    assert_allclose(fit("balanced", data).history_["target_share"], 0.5)
