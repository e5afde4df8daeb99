"""Small categories, large codes, rare blanks and constant columns, in trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import weightkit as wk
from weightkit.learners import Tree, tree_growing, tree_rows

QUICK = {"n_estimators": 50, "learning_rate": 0.2, "random_state": 0}


def shops(n_shops, n_rows_each, effect):
    """Return the training rows, and as many new rows of the same shops."""
    rng = np.random.default_rng(0)
    n_rows = n_shops * n_rows_each
    shop = np.tile(np.arange(n_shops), 2 * n_rows_each)
    X = pd.DataFrame({"x": rng.normal(size=len(shop)), "shop": pd.Categorical(shop)})
    y = effect * rng.normal(size=n_shops)[shop] + X.x.to_numpy() + 0.5 * rng.normal(size=len(shop))
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


@pytest.mark.parametrize("has_source", [False, True])
@pytest.mark.parametrize(("n_shops", "n_rows_each"), [(60, 8), (150, 4), (20, 9)])
def test_small_categories_that_matter_are_learnt(n_shops, n_rows_each, has_source):
    X, y, X_new, y_new = shops(n_shops, n_rows_each, effect=3)
    rows = {"sample_domain": np.where(np.arange(len(y)) < 0.8 * len(y) * has_source, 0, -1)}
    assert (
        wk.GradientTransferRegressor(**QUICK)
        .set_params(scheme="gradient_pooled")
        .fit(X, y, **rows)
        .score(X_new, y_new)
        > 0.8
    )
    classifier = wk.GradientTransferClassifier("gradient_pooled", **QUICK).fit(X, y > 0, **rows)
    assert classifier.score(X_new, y_new > 0) > 0.8


def test_small_categories_that_do_not_matter_change_nothing(monkeypatch):
    X, y, X_new, _ = shops(60, 8, effect=0)
    model = wk.GradientTransferClassifier("gradient_pooled", **QUICK)
    usual = model.fit(X, y > 0).predict_proba(X_new)
    monkeypatch.setattr(tree_growing, "categories_matter", lambda *_: False)
    assert_array_equal(model.fit(X, y > 0).predict_proba(X_new), usual)


def test_a_rare_category_among_many_rows_is_learnt():
    codes = np.r_[np.arange(210_000) % 100, np.full(30, 100)]
    tree = Tree(2, categorical_features=[0]).fit(codes[:, np.newaxis], codes == 100)
    assert tree.predict([[100]])[0] > 0.5


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("first", [10**7, 10**12])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_large_codes_give_what_small_codes_give(first, container, loss):
    codes = np.arange(600.0)[:, np.newaxis] % 20 + 1
    y, later = np.cos(2 * codes[:, 0]), np.array([[1], [2], [20], [21], [np.nan]])
    tree = Tree(categorical_features=[0])
    small, large = (
        wk.GradientTransferRegressor("gradient_pooled", tree, loss=loss, **QUICK).fit(
            container(codes + start), y
        )
        for start in (0, first)
    )
    stored = pickle.dumps(large)
    assert len(stored) < 1.1 * len(pickle.dumps(small))
    with pytest.warns(wk.TransferWarning, match="has no value"):
        found, expected = (
            pickle.loads(stored).predict(container(later + first)),
            small.predict(container(later)),
        )
    assert_array_equal(found, expected)
    assert_allclose(found[:3], y[[0, 1, 19]], atol=0.05)


@pytest.mark.parametrize("n_source", [0, 599_000])
def test_one_blank_in_a_long_column_is_known_as_in_a_short_one(n_source):
    x = np.linspace(100, 200, 600_000)
    domain = np.where(np.random.default_rng(0).permutation(len(x)) < n_source, 0, -1)
    model = wk.GradientTransferRegressor("gradient_pooled", n_estimators=1, learning_rate=1.0)
    for row in (590_001, 590_002, 590_003):  # A sample of the rows may hold any one of them.
        X = np.where(np.arange(len(x)) == row, np.nan, x)[:, np.newaxis]
        assert model.fit(X, x, sample_domain=domain).predict([[np.nan]])[0] > 190


@pytest.mark.parametrize(
    "shaped",
    [np.exp, lambda x: x.clip(0), lambda x: x.clip(0) + 5, lambda x: np.where(x > 0, x, np.nan)],
    ids=["spread", "zeros", "a usual value", "blanks"],
)
def test_sorting_the_rows_shown_to_the_bins_changes_no_tree(shaped, monkeypatch):
    values = np.random.default_rng(0).normal(-0.7, size=(600, 4))
    X, y = shaped(values) * [1, -1, 1, -1], values.clip(0).sum(axis=1)
    model = wk.GradientTransferRegressor("gradient_pooled", Tree(extra_trees=True), **QUICK)
    domain = np.repeat([0, -1], [500, 100])
    found = model.fit(X, y, sample_domain=domain).predict(X)
    monkeypatch.setattr(tree_rows, "_sort_spread_columns", lambda shown: None)
    assert_array_equal(found, model.fit(X, y, sample_domain=domain).predict(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_value_of_a_constant_column_changes_no_tree(container):
    data = wk.datasets.make_shift(200, 40, n_features=12, random_state=0)
    model, found = wk.GradientTransferClassifier(**QUICK), []
    for value in (0, 1.7e12):
        X = container(np.c_[data.X, np.full(240, value)])
        found.append(model.fit(X, data.y, sample_domain=data.sample_domain).predict_proba(X))
    assert_array_equal(*found)


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(
    "column",
    [np.zeros(240), 1 + np.arange(240) % 50, 1 + (np.arange(240) == 5)],
    ids=["constant", "timestamps", "one differs"],
)
def test_a_huge_offset_in_a_column_changes_no_automatic_model(column, regression):
    data = wk.datasets.make_shift(200, 40, n_features=6, regression=regression, random_state=0)
    kind = wk.AutoTransferRegressor if regression else wk.AutoTransferClassifier
    found = []
    for offset in (0, 1.7e12):
        X = np.c_[data.X, column + offset]
        model = kind(n_folds=2, random_state=0).fit(X, data.y, sample_domain=data.sample_domain)
        found.append(getattr(model, "predict_proba", model.predict)(X))
    assert_allclose(*found, atol=1e-6)
