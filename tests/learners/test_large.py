"""The shortcuts for large samples and for many classes, against scikit-learn and the general solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as TheirRidge

from tests.learners.test_linear import COLUMNS, task
from weightkit.core.validation import read_sample
from weightkit.learners import Logistic, Ridge, preconditioners, ridge_fit, subsets

N = 10_000
ROWS = {"all": np.arange(N), "first": np.arange(9000), "scattered": np.flatnonzero(np.arange(N) % 9)}


@pytest.fixture(autouse=True)
def _small_counts_as_large(monkeypatch):
    monkeypatch.setattr(subsets, "_LARGE", N)


def prepare(learner, X, y):
    return learner.prepare(read_sample(X, y, task="regression" if y.dtype == float else "classification")[0])


def root_mean_square(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
@pytest.mark.parametrize(("n_classes", "tol"), [(2, None), (2, 1e-9), (4, None)])
def test_most_rows_borrow_the_matrix_of_all_and_ignore_the_rest(rows, n_classes, tol):
    X, y, weights = task(N, 6, n_classes)
    X[np.setdiff1d(ROWS["all"], rows)] *= 1e4
    prepared = prepare(Logistic(tol=tol), X, y)
    model, warm = prepared.fit(rows, weights[rows], warm=None, seed=0)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-11).fit(X[rows], y[rows], weights[rows])
    expected = theirs.decision_function(X[rows])
    assert root_mean_square(model.decision_function(X[rows]) - expected) < (1e-7 if tol else 3e-5)
    again, _ = prepared.fit(rows, weights[rows], warm=warm, seed=0)
    assert root_mean_square(again.decision_function(X[rows]) - expected) < (1e-7 if tol else 3e-5)
    assert_array_equal(prepared.output(model, "predict", ROWS["all"]), model.predict(X))


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
@pytest.mark.parametrize("columns", COLUMNS)
def test_ridge_on_a_large_sample_is_scikit_learns(rows, columns):
    X, y, weights = task(N, 6, 0)
    X, y = COLUMNS[columns](X), y + 100
    prepared = prepare(Ridge(3.0), X, y)
    model, _ = prepared.fit(rows, weights[rows], warm=None, seed=0)
    expected = TheirRidge(3.0, solver="svd").fit(X[rows], y[rows], weights[rows]).predict(X)
    assert root_mean_square(model.predict(X) - expected) < 1e-9 * np.ptp(y)
    for asked in (ROWS["all"], ROWS["all"][::-1], rows[:5]):
        assert_allclose(prepared.output(model, "predict", asked), model.predict(X)[asked], rtol=1e-10)


def test_the_sources_fit_reuses_the_members_blocks_and_is_the_same_without_them(monkeypatch):
    X, y, weights = task(N, 6, 0)
    rows = ROWS["first"]
    alone, _ = prepare(Ridge(), X, y).fit(rows, weights[rows] / 7, warm=None, seed=0)
    prepared = prepare(Ridge(), X, y)
    prepared.fit(ROWS["all"], weights, warm=None, seed=0)
    products, dot = [], np.dot
    monkeypatch.setattr(ridge_fit.np, "dot", lambda *arrays: products.append(1) or dot(*arrays))
    after, _ = prepared.fit(rows, weights[rows] / 7, warm=None, seed=0)
    assert len(products) == 1  # Only the block that holds the first row left out.
    assert_array_equal(after.coef_, alone.coef_)


@pytest.mark.parametrize("rows", ROWS.values(), ids=ROWS)
def test_a_borrowed_matrix_has_the_products_of_its_own_rows(rows):
    X, _, weights = task(N, 6)
    matrix = subsets.Subset(X, rows, subsets.Subset(X, ROWS["all"])).double
    own, values = matrix.take(np.arange(len(rows))), np.array([weights[rows], weights[rows] ** 2])
    assert_allclose(np.diff(own[:, :-1], axis=0), np.diff(X[rows], axis=0), atol=1e-12)
    assert_allclose(matrix.sums(values), values @ own)
    assert_allclose(matrix.sums_of_squares(values), values @ own**2)
    assert_allclose(matrix.gram(values[:1]), own.T * values[1] @ own)


def test_an_exact_fit_on_a_large_sample_leaves_rounding_alone():
    X, y, weights = task(N, 6, 0, noise=0)
    X[:, 1] += 100 * X[:, 0]
    assert np.abs(Ridge(0).fit(X, y, weights).predict(X) - y).max() < 1e-12 * np.median(np.abs(y))


@pytest.mark.parametrize(("n_rows", "tolerance"), [(100, 1e-8), (600, 3e-5)])
@pytest.mark.parametrize("correlated", [False, True])
def test_many_classes_use_the_heavy_rows_unless_the_columns_are_correlated(
    n_rows, tolerance, correlated, monkeypatch
):
    X, y, weights = task(n_rows, 60, 10, noise=5)
    X += 3 * correlated * X[:, :1]
    builds, build = [], preconditioners._heavy_rows
    monkeypatch.setattr(preconditioners, "_heavy_rows", lambda *args: builds.append(1) or build(*args))
    ours = Logistic().fit(X, y, weights**2)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12).fit(X, y, weights**2)
    assert root_mean_square(ours.decision_function(X) - theirs.decision_function(X)) < tolerance
    assert bool(builds) != correlated
