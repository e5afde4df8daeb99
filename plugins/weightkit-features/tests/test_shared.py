import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from weightkit_features import SharedFeaturesClassifier, SharedFeaturesRegressor

import weightkit as wk
from weightkit.datasets import make_shift


@pytest.mark.parametrize("n_features", [2, 6], ids=["fewer features than domains", "more"])
def test_the_regressor_agrees_with_argyrious_alternating_algorithm(n_features):
    data = make_shift(30, 15, n_features=n_features, n_sources=2, regression=True, random_state=0)
    X, y = data.X.copy(), data.y.copy()
    domains = [data.sample_domain == code for code in (-1, 0, 1)]
    for rows in domains:  # Equation 1 has no intercepts, and centring makes them 0.
        X[rows] -= X[rows].mean(axis=0)
        y[rows] -= y[rows].mean()
    D = np.eye(n_features) / n_features
    for epsilon in np.geomspace(1, 1e-14, 1000):
        W = np.array(
            [np.linalg.solve(D @ X[r].T @ X[r] + 2 * np.eye(n_features), D @ X[r].T @ y[r]) for r in domains]
        )
        values, vectors = np.linalg.eigh(W.T @ W + epsilon * np.eye(n_features))
        D = (vectors * np.sqrt(values)) @ vectors.T / np.sqrt(values).sum()
    model = SharedFeaturesRegressor(2.0, tol=1e-8).fit(X, y, sample_domain=data.sample_domain)
    assert_allclose(model.domain_coef_, W, atol=1e-3)

    def objective(coef):
        residuals = np.concatenate([X[rows] @ row - y[rows] for rows, row in zip(domains, coef, strict=True)])
        return residuals @ residuals + 2 * np.linalg.norm(coef, "nuc") ** 2

    # What is left of the difference is the alternating algorithm's, which converges slowly.
    assert objective(model.domain_coef_) <= objective(W) * (1 + 1e-10)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_meets_the_conditions_for_a_minimum(n_classes):
    data = make_shift(60, 20, n_features=8, n_classes=n_classes, random_state=0)
    mass = np.random.default_rng(0).uniform(0.5, 2, 80)
    X, y = np.vstack([data.X, data.X]), np.concatenate([data.y, data.y])
    # Two equal domains have equal models, so the target's probabilities serve for both.
    model = SharedFeaturesClassifier(0.5, tol=1e-9).fit(X, y, np.tile(mass, 2), np.repeat([-1, 0], 80))
    slopes = (model.predict_proba(data.X) - np.eye(n_classes)[data.y]) * mass[:, np.newaxis]
    gradient = np.tile(slopes[:, -len(model.coef_) :].T @ data.X, (2, 1))
    W, trace_norm = model.domain_coef_.reshape(-1, 8), model.singular_values_.sum()
    assert np.linalg.norm(gradient, 2) == pytest.approx(trace_norm / 0.5, rel=1e-6)
    assert -np.vdot(gradient, W) == pytest.approx(trace_norm**2 / 0.5, rel=1e-6)


@pytest.mark.parametrize("domain", [None, [-1] * 80, [0, 1] * 40], ids=["none", "target", "sources"])
def test_one_domain_gives_the_plain_models(domain):
    data = make_shift(60, 20, random_state=0)
    X, y, mass = data.X + 3, data.y, np.linspace(0, 2, 80)
    shared = SharedFeaturesClassifier(0.3, tol=1e-8).fit(X, y, mass, domain)
    plain = LogisticRegression(C=0.3, tol=1e-10, max_iter=1000).fit(X, y, mass)
    assert_allclose(shared.predict_proba(X), plain.predict_proba(X), atol=2e-6)
    shared = SharedFeaturesRegressor(3.0, tol=1e-8).fit(X, 100 * y, mass, domain)
    assert_allclose(shared.predict(X), Ridge(3.0).fit(X, 100 * y, mass).predict(X), atol=1e-5)


def test_a_strong_penalty_leaves_one_shared_feature():
    data = make_shift(200, 20, n_sources=3, concept_shift=0.1, regression=True, random_state=0)
    model = SharedFeaturesRegressor(30.0).fit(data.X, data.y, sample_domain=data.sample_domain)
    assert model.singular_values_[1] < 1e-4 * model.singular_values_[0]
    assert abs(model.components_[0] @ model.coef_) == pytest.approx(np.linalg.norm(model.coef_), rel=1e-7)


def test_a_source_with_the_opposite_labels_still_helps():
    data = make_shift(500, 520, n_features=30, concept_shift=0, flip=1, random_state=0)
    models = SharedFeaturesClassifier(), wk.BoostingClassifier("target_only")
    shared, alone = (
        model.fit(data.X[:520], data.y[:520], sample_domain=data.sample_domain[:520]).score(
            data.X[520:], data.y[520:]
        )
        for model in models
    )
    assert shared > alone + 0.2


def test_a_class_that_the_target_lacks_keeps_a_finite_score():
    data = make_shift(90, 30, n_classes=3, random_state=0)
    rows = ~data.is_target | (data.y == 0)
    model = SharedFeaturesClassifier().fit(data.X[rows], data.y[rows], sample_domain=data.sample_domain[rows])
    assert model.classes_.tolist() == [0, 1, 2]
    # At the minimum, the rows expected of a missing class equal the slope of the penalty on its offset.
    expected = model.predict_proba(data.X[rows & data.is_target]).sum(axis=0)
    assert 0.01 < expected[1:].min() <= expected[1:].max() < 0.5


def test_sparse_rows_give_the_same_model():
    data = make_shift(60, 20, random_state=0)
    dense, stored = (
        SharedFeaturesClassifier(tol=1e-8).fit(X, data.y, sample_domain=data.sample_domain).coef_
        for X in (data.X, sparse.csc_array(data.X))
    )
    assert_allclose(dense, stored, atol=1e-7)


def test_too_few_iterations_warn():
    data = make_shift(60, 20, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        SharedFeaturesClassifier(max_iter=2).fit(data.X, data.y)
