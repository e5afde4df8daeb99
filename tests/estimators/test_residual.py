import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

import weightkit as wk
from tests.data import make
from tests.estimators.auto.helpers import HalfSource, houses, quietly
from weightkit.estimators import ResidualTransferClassifier, ResidualTransferRegressor
from weightkit.learners import bayesian_linear
from weightkit.learners.bayesian_linear import Prior, Problem, posterior_means
from weightkit.learners.smooth_features import SmoothFeatures


def problem(logistic, n_rows=40):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(n_rows, 5))
    y = features @ rng.normal(size=5) + rng.normal(size=n_rows)
    return Problem(
        features, np.zeros(5, int), 1.0 * (y > 0) if logistic else y, rng.uniform(0.5, 2, n_rows), logistic
    )


@pytest.mark.parametrize("n_rows", [40, bayesian_linear._MAX_EVIDENCE_ROWS + 1])
@pytest.mark.parametrize("logistic", [False, True])
def test_one_prior_gives_scikit_learns_penalised_fit(logistic, n_rows):
    one = problem(logistic, n_rows)
    model = (
        LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9)
        if logistic
        else Ridge(2.0, fit_intercept=False)
    )
    coef = posterior_means([one], [[Prior(np.zeros(5), np.array([0.5]), 1.0)]], 0)
    assert_allclose(coef.ravel(), model.fit(one.features, one.y, one.weights).coef_.ravel(), atol=0.005)


def test_priors_are_averaged_by_their_marginal_likelihood():
    one, variances = problem(False), (0.3, 3.0)
    coefs, evidence = [], []
    for variance in variances:
        shape = variance * one.features @ one.features.T + np.diag(1 / one.weights)
        noise = one.y @ np.linalg.solve(shape, one.y) / 40
        evidence.append(stats.multivariate_normal(cov=noise * shape).pdf(one.y))
        coefs.append(Ridge(1 / variance, fit_intercept=False).fit(one.features, one.y, one.weights).coef_)
    priors = [Prior(np.zeros(5), np.array([variance]), 0.5) for variance in variances]
    assert_allclose(posterior_means([one], [priors], 0)[0], np.average(coefs, axis=0, weights=evidence))


@pytest.mark.parametrize("distance", [1, 1e6])
def test_single_precision_waves_stay_exact_far_from_the_training_rows(distance):
    X = np.random.default_rng(0).normal(size=(450, 3))
    features = SmoothFeatures.fit(X, None, 0)
    columns = (distance * X - features.centre) * features.scales
    waves = np.sqrt(2 / 300) * np.cos(columns @ features.frequencies + features.phases)
    assert_allclose(features.transform(distance * X, single_precision=True), np.c_[columns, waves], atol=1e-7)


def test_alone_it_takes_a_raw_table():
    (X, y, domain), unseen = houses(), houses(1, 0, 500)
    model = ResidualTransferRegressor(random_state=0).fit(X, y, sample_domain=domain)
    assert model.score(unseen.X, unseen.y) > 0.75
    assert model.row_relevance_[domain == 0].sum() == pytest.approx(model.source_share_)
    assert np.mean(model.predict(unseen.X) - model.source_outputs(unseen.X)) == pytest.approx(2, abs=0.4)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_labels_unit_and_origin_change_nothing(unit):
    X, y, domain = make(n_classes=0)
    plain, moved = (
        ResidualTransferRegressor(Ridge(), random_state=0).fit(X, labels, sample_domain=domain).predict(X)
        for labels in (y, unit * (y + 1000))
    )
    assert_allclose(moved / unit - 1000, plain, atol=1e-6)


def test_enough_target_rows_overrule_a_wrong_source_model():
    X, y, _ = make(0, 0, 900, n_classes=3, noise=0.2)
    wrong = FrozenEstimator(LogisticRegression().fit(X, (y + 1) % 3))
    model = ResidualTransferClassifier(wrong, random_state=0).fit(X[:450], y[:450])
    assert model.score(X[450:], y[450:]) > 0.85
    assert model.source_share_ < 0.2


def test_sharing_the_source_model_changes_no_result():
    X, y, domain = make(n_classes=0)
    sample, _ = wk.core.validation.read_sample(X, y, None, domain, task="regression")
    for model in (
        ResidualTransferRegressor(random_state=0),
        ResidualTransferRegressor(Ridge(), random_state=0),
    ):
        shared = model.with_fitted_source(sample).fit(X, y, sample_domain=domain)
        assert_allclose(shared.predict(X), model.fit(X, y, sample_domain=domain).predict(X))


def test_what_it_cannot_do_is_said():
    X, y, domain = make(n_classes=0)
    with pytest.raises(wk.WeightkitError, match="FrozenEstimator"):
        ResidualTransferRegressor(Ridge()).fit(X, y)
    with pytest.raises(wk.WeightkitError, match="with predict"):
        ResidualTransferRegressor("ridge").fit(X, y)
    with pytest.raises(wk.WeightkitError, match="Sparse X"):
        ResidualTransferRegressor().fit(sparse.csr_matrix(X), y, sample_domain=domain)
    with pytest.warns(wk.TransferWarning, match="nothing to transfer from"):
        model = ResidualTransferRegressor().fit(X, y)
    with pytest.raises(wk.WeightkitError, match="without a source"):
        model.source_outputs(X)


def expected_failures(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": "the columns are scaled without the weights",
        "check_sample_weight_equivalence_on_sparse_data": "only scikit-learn 1.6.0 runs it against the tags",
    }


@quietly
@parametrize_with_checks(
    [ResidualTransferClassifier(), ResidualTransferRegressor()], expected_failed_checks=expected_failures
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


class CorrectedClassifier(HalfSource, ResidualTransferClassifier):
    pass


class CorrectedRegressor(HalfSource, ResidualTransferRegressor):
    pass


@pytest.mark.parametrize(
    "model", [CorrectedClassifier(wk.learners.Logistic()), CorrectedRegressor(wk.learners.Ridge())], ids=repr
)
def test_with_a_source_model_it_passes_scikit_learns_checks_of_sparse_X(model):
    checks = [check for _, check in estimator_checks_generator(model) if "sparse" in check.func.__name__]
    assert len(checks) >= 3
    for check in checks:
        check(model)
