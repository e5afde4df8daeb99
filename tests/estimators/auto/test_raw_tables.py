"""The default kinds of candidate, and what a stakeholder asks of the fitted model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import weightkit as wk
from tests.data import Data, make
from tests.estimators.auto.helpers import auto, houses, linear, wide
from weightkit.estimators.auto.importances import permutation_importances
from weightkit.tables import TableEncoder

UNSEEN = houses(1, 0, 1500)


@pytest.fixture(scope="module")
def model():
    return auto(houses(), n_folds=3)


def test_a_raw_table_is_fitted_far_better_than_a_linear_model_could(model):
    assert model.score(UNSEEN.X, UNSEEN.y) > 0.8
    assert model.report_.verdict == "helps"
    kinds = model.report_.kind_weights
    assert sum(kinds.values()) == pytest.approx(1)
    assert kinds["boosted trees"] > kinds.get("linear model", 0)


def test_an_unseen_category_is_predicted_and_rows_do_not_affect_each_other(model):
    X = UNSEEN.X[:5].assign(town="Wick")
    assert np.isfinite(model.predict(X)).all()
    assert_allclose(model.predict(X[:1]), model.predict(X)[:1])


def test_importances_are_by_original_column(model):
    area, town, noise, sold = model.feature_importances_
    assert area > town > 5 * max(noise, sold) >= 0
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("n_columns", [2, 400])
def test_a_linear_models_importances_are_its_squared_coefficients(n_columns):
    X = np.tile(np.random.default_rng(0).normal(size=(30, 1)), n_columns)
    coef = np.arange(n_columns) + 1.0
    assert_allclose(permutation_importances(lambda X: X @ coef, X), coef**2 / (coef**2).sum())


def test_the_report_says_how_the_target_differs_and_escapes_it_in_a_notebook(model):
    label, area = model.report_.differences
    assert label.startswith("The label is higher")
    assert area.startswith("'<area>' is higher")
    assert area in str(model.report_)
    assert "&lt;area&gt;" in model.report_._repr_html_()
    assert "<area>" not in model.report_._repr_html_()


def test_differences_in_categories_dates_and_gaps():
    X, y, domain = houses(0, 200, 60)
    X = X.assign(town=X.town.where(domain == 0, "Rye"), noise=X.noise.where(domain == 0), **{"<area>": 1.0})
    X["sold"] += pd.to_timedelta(400 * (domain < 0), "D")
    words = " ".join(auto(Data(X, y, domain), ["pooled"], n_folds=2).report_.differences)
    assert "'town' is 'Rye' in 100% of the target rows" in words
    assert "'noise' is missing in 100%" in words
    assert "'sold' is later" in words


def test_the_fitted_model_holds_no_training_row(model):
    stored, (X, y, _) = pickle.dumps(model), houses()
    encoded = TableEncoder().fit_transform(X)
    assert not any(value.tobytes() in stored for value in y)
    assert not any(row[:4].tobytes() in stored for row in encoded)
    assert_allclose(pickle.loads(stored).predict(UNSEEN.X[:9]), model.predict(UNSEEN.X[:9]))


@pytest.mark.usefixtures("small_defaults")
def test_polars_gives_what_pandas_gives():
    polars = pytest.importorskip("polars")
    data = houses(0, 60, 20)
    data = data._replace(X=data.X[["<area>", "town"]], y=(data.y > 3).astype(int))
    frame = polars.DataFrame({name: column.tolist() for name, column in data.X.items()})
    one, other = auto(data, n_folds=2), auto(data._replace(X=frame), n_folds=2)
    assert_allclose(other.predict_proba(frame), one.predict_proba(data.X))
    assert_allclose(other.feature_importances_, one.feature_importances_)


@pytest.mark.parametrize("container", [sparse.csr_matrix, np.asarray, pd.DataFrame])
@pytest.mark.usefixtures("small_defaults")
def test_sparse_and_very_wide_X_keep_the_linear_path(container):
    data = make(0, 60, 20, n_classes=0, turn=0)
    X = np.c_[data.X, np.zeros((80, 600))]
    if container is pd.DataFrame:
        X[0, -1] = np.nan
    model = auto(data._replace(X=container(X)), n_folds=2)
    assert list(model.report_.kind_weights) == ["linear model"]
    assert model.feature_importances_.shape == (604,)
    assert model.feature_importances_[:4].sum() > 0.95


def test_intervals_cover_about_as_often_as_they_say():
    covered = []
    for seed in range(6):
        X, y, domain = make(seed, 60, 560, n_classes=0)
        model = auto(Data(X[:120], y[:120], domain[:120]), ["pooled"])
        low, high = model.predict_interval(X[120:], 0.8).T
        covered.append(np.mean((low <= y[120:]) & (y[120:] <= high)))
    assert 0.75 < np.mean(covered) < 0.87
    assert (
        model.predict_interval(X[:1])[0] * [-1, 1] > model.predict_interval(X[:1], 0.5)[0] * [-1, 1]
    ).all()


def test_intervals_that_the_rows_cannot_support_are_infinite():
    data = make(0, 40, 8, n_classes=0)
    model = auto(data, ["pooled"])
    assert np.isfinite(model.predict_interval(data.X, 0.8)).all()
    with pytest.warns(wk.TransferWarning, match="takes 9 independent.*with 8"):
        assert np.isinf(model.predict_interval(data.X)).all()
    with pytest.raises(wk.WeightkitError, match="coverage"):
        model.predict_interval(data.X, 90)


def test_a_lone_model_whose_folds_fail_is_still_fitted():
    data = make(0, 0, 5, n_classes=0)
    with pytest.warns(wk.TransferWarning) as caught:
        assert np.isinf(auto(data, estimator=KNeighborsRegressor(5)).predict_interval(data.X, 0.5)).all()
    assert "fitted with 0" in str(caught[-1].message)


def test_progress_is_shown_when_asked(capsys):
    auto(make(), ["pooled"])
    assert not capsys.readouterr().err
    auto(make(), ["pooled"], verbose=True)
    assert "6/6 sets of rows done" in capsys.readouterr().err


def test_a_frozen_source_model_stands_in_for_the_source_rows():
    X, y, domain = houses(0, 400, 25)
    old = make_pipeline(TableEncoder("tree"), RandomForestRegressor(10, min_samples_leaf=5, random_state=0))
    old.fit(X[domain == 0], y[domain == 0])
    before = old.predict(UNSEEN.X)
    model = clone(wk.AutoTransferRegressor(source_model=FrozenEstimator(old), n_folds=3, random_state=0))
    model.fit(X[domain < 0], y[domain < 0])
    assert model.score(UNSEEN.X, UNSEEN.y) > 0.8 > old.score(UNSEEN.X, UNSEEN.y)
    assert model.report_.source_weights["source model"] > 0.5
    assert model.report_.source_weights["source model"] + model.report_.target_weight == pytest.approx(1)
    assert "source model as it stands" in " ".join(str(model.report_).split())
    assert_allclose(old.predict(UNSEEN.X), before)


@pytest.mark.parametrize(("change", "verdict"), [(np.positive, "helps"), (np.negative, "hurts")])
def test_a_source_model_gets_a_verdict_with_any_learner_and_sparse_X(change, verdict):
    X, y, _ = wide(0, 0)
    old = FrozenEstimator(Ridge().fit(X[:400], change(y[:400])))
    assert (
        linear(Data(sparse.csr_matrix(X[400:]), y[400:], None), source_model=old).report_.verdict == verdict
    )


@pytest.mark.parametrize("kept", [["a", "b"], ["a"]])
@pytest.mark.usefixtures("small_defaults")
def test_classes_that_only_the_source_model_knows_are_kept(kept):
    X, y, _ = make(0, 200, 30, n_classes=3, turn=0)
    y = np.array(["a", "b", "c"])[y]
    rows = 200 + np.flatnonzero(np.isin(y[200:], kept))
    old = FrozenEstimator(LogisticRegression().fit(X[:200], y[:200]))
    model = auto(Data(X[rows], y[rows], None), source_model=old, n_folds=2)
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_source_model_must_be_frozen_and_suit_the_task():
    data = make()
    old = Ridge().fit(data.X, data.y)
    with pytest.raises(wk.WeightkitError, match="FrozenEstimator"):
        auto(data, source_model=old)
    with pytest.raises(wk.WeightkitError, match="does not suit classification"):
        auto(data, source_model=FrozenEstimator(old))
