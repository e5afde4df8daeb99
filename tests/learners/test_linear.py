import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as TheirRidge

from weightkit.core import DataError
from weightkit.learners import Logistic, Ridge, solver


def task(n_rows=120, n_features=6, n_classes=2, noise=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features))
    width = max(n_classes, 1)
    scores = X @ rng.normal(size=(n_features, width)) + noise * rng.normal(size=(n_rows, width))
    return X, scores.argmax(axis=1) if n_classes else scores[:, 0], rng.exponential(size=n_rows)


def imbalance(model, X, y, weights):
    """The largest entry of the objective's gradient, in units of its column: 0 at the optimum."""
    residuals = weights[:, None] * (model.predict_proba(X) - (y[:, None] == model.classes_))
    residuals, centred = residuals[:, -len(model.coef_) :], X - X.mean(axis=0)
    gradient = (residuals.T @ centred + model.coef_ / model.C) / (1 + np.abs(centred).max(axis=0))
    return max(np.abs(gradient).max(), np.abs(residuals.sum(axis=0)).max()) / weights.sum()


COLUMNS = {
    "plain": lambda X: X,
    "unscaled": lambda X: X * np.logspace(-4, 6, X.shape[1]),
    "offset": lambda X: X + 1e4,
    "constant": lambda X: np.c_[X, np.full(len(X), 0.1), np.zeros(len(X))],
    "repeated": lambda X: 100 * np.c_[X, X],
    "outlier": lambda X: np.r_[1e4 * X[:1], X[1:]],
}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("shape", "tolerance"), [((120, 6), 1e-7), ((30, 80), 1e-7), ((3000, 12), 1e-4)])
def test_logistic_solves_scikit_learns_problem(container, n_classes, shape, tolerance):
    X, y, weights = task(*shape, n_classes)
    ours = Logistic(C=0.5).fit(container(X), y, weights)
    theirs = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-11).fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=tolerance)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=tolerance)
    np.testing.assert_allclose(ours.predict_proba(container(X)), theirs.predict_proba(X), atol=tolerance)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(120, 6), (30, 80), (3000, 12), (20, 3000)])
def test_ridge_solves_scikit_learns_problem(container, shape):
    X, y, weights = task(*shape, 0)
    ours, theirs = Ridge(3).fit(container(X), y, weights), TheirRidge(3, solver="svd").fit(X, y, weights)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-7)
    assert ours.intercept_ == pytest.approx(theirs.intercept_, abs=1e-7)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("C", [1e-4, 1, 1e6])
@pytest.mark.parametrize(("n_rows", "n_classes", "noise"), [(60, 2, 0), (60, 3, 0), (3000, 2, 1)])
def test_logistic_reaches_the_optimum_on_awkward_columns(columns, C, n_rows, n_classes, noise):
    X, y, weights = task(n_rows, 6, n_classes, noise)
    X = COLUMNS[columns](X)
    assert imbalance(Logistic(C).fit(X, y, weights), X, y, weights) < (1e-9 if n_rows < 100 else 1e-5)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("alpha", [0, 1])
def test_ridge_reaches_the_optimum_on_awkward_columns(columns, alpha):
    X, y, _ = task(n_classes=0)
    X = COLUMNS[columns](X)
    centred = X - X.mean(axis=0)
    stacked = np.r_[centred, alpha * np.eye(X.shape[1])]
    coef = np.linalg.lstsq(stacked, np.r_[y - y.mean(), np.zeros(X.shape[1])])[0]
    np.testing.assert_allclose(Ridge(alpha).fit(X, y).predict(X), centred @ coef + y.mean(), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3, 10])
def test_weights_may_span_every_magnitude(n_classes):
    X, y, _ = task(400, 6, n_classes)
    weights = 10 ** np.random.default_rng(1).uniform(-300, 0, len(y))
    weights *= len(y) / weights.sum()
    assert imbalance(Logistic(100).fit(X, y, weights), X, y, weights) < 1e-8


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("rest", [0, 1e-300])
def test_weight_on_one_class_predicts_it_and_keeps_the_others(n_classes, rest):
    X, y, _ = task(n_classes=n_classes)
    model = Logistic().fit(X, y, np.where(y == 1, 1, rest))
    np.testing.assert_allclose(model.predict_proba(X), np.eye(n_classes)[[1] * len(y)], atol=1e-9)


def test_a_hundred_classes():
    X, y, weights = task(600, 20, 100, noise=5)
    assert imbalance(Logistic().fit(X, y, weights), X, y, weights) < 1e-8


def test_single_precision_input_gives_the_same_model():
    X, y, weights = task()
    single = Logistic().fit(X.astype(np.float32), y, weights)
    assert single.coef_.dtype == np.float32
    np.testing.assert_allclose(single.coef_, Logistic().fit(X, y, weights).coef_, atol=1e-5)


def test_tol_overrides_the_default():
    X, y, weights = task(3000, 12)
    assert imbalance(Logistic(tol=1e-10).fit(X, y, weights), X, y, weights) < 1e-11


def test_running_out_of_iterations_warns(monkeypatch):
    monkeypatch.setattr(solver, "MAX_ITERATIONS", 1)
    with pytest.warns(ConvergenceWarning, match="Scale the columns"):
        Logistic().fit(*task())


def test_values_that_overflow_are_refused():
    X, y, _ = task()
    with pytest.raises(DataError, match="Scale its columns"):
        Logistic().fit(X * 1e200, y)
