"""Gradient boosting beside LightGBM, and on targets that differ from their source."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import weightkit as wk
from tests.benchmarks import against_lightgbm
from tests.benchmarks.against_lightgbm import N_TEST, Rows
from weightkit.learners import Tree
from weightkit.tables import TableEncoder

pytestmark = pytest.mark.filterwarnings("error::weightkit.TransferWarning")


def regressor(scheme="gradient_gapboost", estimator=None, **settings):
    quick = {"n_estimators": 50, "learning_rate": 0.2, "random_state": 0}
    return wk.GradientTransferRegressor(scheme, estimator, **quick | settings)


def fitted(model, X, y, domain):
    return model.fit(X[:-N_TEST], y[:-N_TEST], sample_domain=domain[:-N_TEST])


def score(model, X, y, domain):
    return fitted(model, X, y, domain).score(X[-N_TEST:], y[-N_TEST:])


@pytest.mark.parametrize(
    ("problem", "loss"),
    [
        ("plain", "quantile 0.9"),
        ("skewed", "quantile 0.1"),
        ("ties", "absolute"),
        ("mostly zero", "quantile 0.9"),
        ("missing", "squared"),
        ("one column moved", "squared"),
        ("target's own categories", "squared"),
        ("2 classes, other priors", "log"),
    ],
)
def test_the_loss_is_within_a_tenth_of_lightgbms(problem, loss):
    losses = against_lightgbm.losses(problem, loss)
    assert losses["ours"] < 1.1 * losses.drop("ours").min()


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize("offsets", [[30], [-1e9], [2], [30, -30, 0], np.arange(-200, 200, 16)], ids=str)
def test_an_offset_costs_nothing(offsets, loss):
    rows = Rows.draw(0, 1000, 100)
    domain = np.where(rows.domain < 0, -1, np.arange(len(rows.X)) % len(offsets))
    y = rows.signal + 0.3 * rows.noise
    moved = y + np.append(offsets, 0)[domain]
    usual = score(regressor(loss=loss), rows.X, y, domain)
    assert score(regressor(loss=loss), rows.X, moved, domain) > usual - 0.01 > 0.9


def test_an_offset_does_not_hide_which_source_rows_are_wrong():
    rows = Rows.draw(0, 1000, 100)
    is_wrong = (rows.domain == 0) & (rows.X[:, 4] > 0.3)
    y = np.where(is_wrong, -1, 1) * rows.signal
    usual, moved = (
        fitted(regressor(n_estimators=2, keep_weights=True), rows.X, labels, rows.domain).sample_weights_[1]
        for labels in (y, y + 32 * (rows.domain == 0))
    )
    assert usual[is_wrong[:-N_TEST]].sum() < 0.1
    assert_allclose(moved, usual, atol=1e-4)


CONTAINERS = {
    "dense": lambda x: x[:, np.newaxis],
    "single": lambda x: x[:, np.newaxis].astype(np.float32),
    "sparse": lambda x: sparse.csr_array(x[:, np.newaxis]),
    "frame": lambda x: pd.DataFrame({"x": x}),
    "date": lambda x: pd.DataFrame({"day": pd.Timestamp("2000") + pd.to_timedelta(x * 1e9, "s")}),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(("low", "width"), [(1, 1), (-3, 1), (0.5, 0.002)])
def test_a_small_target_keeps_bins_of_its_own(low, width, container):
    rows = Rows.draw(0, 5000, 100)
    position = rows.rng.random(len(rows.X))
    x = np.where(rows.domain < 0, low + width * position, position)
    y = np.sin(6 * np.where(rows.domain < 0, position, x))
    model = fitted(regressor(), CONTAINERS[container](x), y, rows.domain)
    assert model.score(CONTAINERS[container](x[-100:]), y[-100:]) > 0.95


def test_a_small_target_keeps_its_categories_among_the_sources_many():
    rows = Rows.draw(0, 12000, 80)
    codes = np.where(rows.domain < 0, 400 + np.arange(len(rows.X)) % 5, np.arange(len(rows.X)) % 400)
    X, y = pd.DataFrame({"town": codes.astype(str)}).radd("town "), np.cos(codes * 2.0)
    assert score(regressor(), X, y, rows.domain) > 0.95


@pytest.mark.parametrize("dtype", [np.int64, np.uint32, np.int32])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_large_integers_give_what_floats_give(dtype, container):
    seconds = np.random.default_rng(0).integers(60, size=(300, 1))
    X, y = container((1_700_000_000 + seconds).astype(dtype)), np.sin(seconds[:, 0] / 10)
    floats = X.astype(np.float64)
    expected = regressor("gradient_pooled").fit(floats, y).predict(floats)
    assert_array_equal(regressor("gradient_pooled").fit(X, y).predict(X), expected)
    assert_allclose(expected, y, atol=0.1)


@pytest.mark.parametrize("chosen", [[False, False, True], np.arange(3) == 2, [-1], [2], ["code"]], ids=str)
def test_categorical_features_refer_to_the_users_columns(chosen):
    rows = Rows.draw(0, 500, 100)
    codes = rows.rng.integers(30, size=len(rows.X))
    days = pd.Timestamp("2020") + pd.to_timedelta(rows.rng.integers(99, size=len(codes)), "D")
    X, y = pd.DataFrame({"day": days, "x": rows.X[:, 0], "code": codes}), codes % 2 * 1.0
    stumps = Tree(2, categorical_features=chosen)
    assert score(regressor("gradient_pooled", stumps), X, y, rows.domain) > 0.99
    numbers = X.assign(day=0.0)
    assert stumps.fit(numbers, y).score(numbers, y) > 0.99


@pytest.mark.parametrize(
    ("chosen", "message"),
    [([True], "each of the 2"), ([2], "holds 2"), (["a"], "holds 'a'"), ([1], "no code")],
)
def test_wrong_categorical_features_are_named(chosen, message):
    with pytest.raises(ValueError, match=message):
        Tree(categorical_features=chosen).fit([[0, 0.5], [1, 1.5]], [0, 1])


@pytest.mark.parametrize("container", ["dense", "sparse", "frame"])
def test_a_new_blank_is_predicted_as_the_targets_median(container):
    rows = Rows.draw(0, 500, 101)
    pressure = np.where(rows.domain < 0, 120, 140) + 10 * rows.X[:, 0]
    model = fitted(regressor(), CONTAINERS[container](pressure), pressure, rows.domain)
    later = CONTAINERS[container](np.array([np.nan, np.median(pressure[500:601])]))
    with pytest.warns(wk.TransferWarning, match="Column (0|'x') has no value") as caught:
        blank, typical = model.predict(later)
    assert len(caught) == 1
    assert blank == typical == pytest.approx(120, abs=3)


def test_an_automatic_estimator_warns_once_of_an_arrays_new_blank():
    rows = Rows.draw(0, 60, 20)
    model = fitted(wk.AutoTransferRegressor(random_state=0), rows.X, rows.signal, rows.domain)
    with pytest.warns(wk.TransferWarning, match="Column 1 has no value") as caught:
        model.predict([[0, np.nan, 0, 0, 0]])
    assert len(caught) == 1


def test_blanks_that_were_fitted_or_only_held_out_raise_no_warning():
    rows = Rows.draw(0, 200, 40)
    rows.X[239, 0] = rows.X[-1, 0] = np.nan
    model = fitted(regressor(n_estimators=10, select_rounds=2), rows.X, rows.signal, rows.domain)
    assert np.isfinite(model.predict(rows.X[-2:])).all()


def test_a_new_blank_is_predicted_as_the_category_of_the_majority():
    for common, rare in ((0, 1), (1, 0)):
        X = np.where(np.arange(200) < 20, rare, common)[:, np.newaxis]
        tree = Tree(categorical_features=[0]).fit(X, X[:, 0])
        assert tree.predict([[np.nan]])[0] == pytest.approx(common, abs=1e-6)


def reviews(n_target):
    """Texts of 600 common words. The label of a target row is decided by words that the source never uses."""
    rng = np.random.default_rng(0)
    domain = np.repeat([0, -1], [2000, n_target + N_TEST])
    y = rng.integers(2, size=len(domain))
    verdicts = np.where(
        domain < 0, np.char.add(np.take(["dire", "fab"], y), rng.choice(list("abc"), len(y))), ""
    )
    words = np.c_[np.char.add("word", rng.integers(600, size=(len(y), 12)).astype(str)), verdicts]
    return pd.DataFrame({"review": [" ".join(row) for row in words]}), y.astype(float), domain


@pytest.mark.parametrize("learner", [None, Ridge()], ids=str)
def test_a_small_target_keeps_its_own_words(learner):
    assert score(regressor(estimator=learner), *reviews(n_target=80)) > 0.7


def test_words_that_both_domains_use_alike_are_encoded_as_without_domains():
    X = reviews(n_target=0)[0][:2000]
    told = TableEncoder("tree").fit(X, is_target=np.arange(2000) < 500)
    assert_array_equal(told.transform(X), TableEncoder("tree").fit_transform(X))


@pytest.mark.parametrize("share", [0.5, 0.7])
def test_a_fault_in_most_of_the_source_is_not_taken_for_an_offset(share):
    X, y = make_friedman1(1550, noise=1.0, random_state=0)
    domain = np.repeat([0, -1], [1000, 550])
    y[(domain == 0) & (X[:, 3] > 1 - share)] = 0
    model = wk.GradientTransferRegressor(n_estimators=40, learning_rate=0.25, random_state=0)
    alone = (
        model.with_scheme(wk.schemes.gradient_pooled())
        .fit(X[1000:1050], y[1000:1050])
        .score(X[1050:], y[1050:])
    )
    assert model.fit(X[:1050], y[:1050], sample_domain=domain[:1050]).score(X[1050:], y[1050:]) > alone
