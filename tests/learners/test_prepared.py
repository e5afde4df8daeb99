import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import weightkit as wk
from tests.data import make
from weightkit.core import SchemeError
from weightkit.core.validation import read_sample
from weightkit.learners import Logistic, Ridge, Stump

LEARNERS = [Logistic(), Ridge(), Stump()]
each_learner = pytest.mark.parametrize("learner", LEARNERS, ids=repr)


def prepared(learner, n_rows=100, n_classes=2, change=np.asarray):
    X, y, _ = make(0, n_rows, n_classes=n_classes * is_classifier(learner))
    task = "classification" if is_classifier(learner) else "regression"
    weights = np.random.default_rng(0).exponential(size=len(y))
    return learner.prepare(read_sample(change(X), y, task=task)[0]), change(X), y, weights


def same(first, second):
    np.testing.assert_equal(vars(first), vars(second))


@parametrize_with_checks(LEARNERS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_learner
@pytest.mark.parametrize("n_rows", [100, 9000])
def test_a_first_fit_is_the_learner_fitted_alone(learner, n_rows):
    fitter, X, y, weights = prepared(learner, n_rows)
    rows = np.arange(0, len(y), 2)
    model, _ = fitter.fit(rows, weights[rows], warm=None, seed=0)
    same(model, clone(learner).fit(X[rows], y[rows], weights[rows]))
    assert len(pickle.dumps(model)) < 1000


@each_learner
@pytest.mark.parametrize("n_rows", [100, 9000])
def test_a_result_depends_on_the_arguments_alone(learner, n_rows):
    fitter, _, y, weights = prepared(learner, n_rows)
    rows = np.arange(len(y))
    first, warm = fitter.fit(rows, np.ones(len(y)), warm=None, seed=0)
    stored = pickle.dumps(warm)
    fitter.output(first, "predict", rows)
    before, _ = fitter.fit(rows, weights, warm=warm, seed=0)
    fitter.fit(rows[5:], weights[5:], warm=warm, seed=0)
    same(before, fitter.fit(rows, weights, warm=warm, seed=0)[0])
    assert pickle.dumps(warm) == stored


@pytest.mark.parametrize(("n_rows", "tolerance"), [(100, 1e-8), (9000, 2e-3)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_warm_start_from_other_rows_and_classes_changes_nothing(n_rows, tolerance, n_classes):
    fitter, X, y, weights = prepared(Logistic(), n_rows, n_classes)
    expected = Logistic(tol=1e-10).fit(X, y, weights).predict_proba(X)
    for rows in (np.arange(40), np.flatnonzero(y < 2)):
        _, warm = fitter.fit(rows, 1e4 * weights[rows] ** 3, warm=None, seed=0)
        model, _ = fitter.fit(np.arange(len(y)), weights, warm=warm, seed=0)
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=tolerance)


@each_learner
@pytest.mark.parametrize("change", [np.asarray, lambda X: X * [1, 1e5, 1e-5, 1] + 1e6])
def test_outputs_are_the_models_own(learner, change):
    fitter, X, y, weights = prepared(learner, 9000, change=change)
    every = np.arange(len(y))
    models = [fitter.fit(rows, weights[rows], warm=None, seed=0)[0] for rows in (every, every[:50])]
    for method in {"predict", "predict_proba", "decision_function"} & set(dir(learner)):
        for model, together in zip(models, learner.output_together(models, method, X), strict=True):
            own = getattr(model, method)(X)
            np.testing.assert_allclose(together, own, atol=1e-7)
            for rows in (every, every[::-2], every[:3]):
                np.testing.assert_allclose(fitter.output(model, method, rows), own[rows], atol=1e-7)


@each_learner
def test_a_frames_column_names_are_kept(learner):
    fitter, X, y, weights = prepared(learner, change=lambda X: pd.DataFrame(X, columns=list("abcd")))
    model, _ = fitter.fit(np.arange(len(y)), weights, warm=None, seed=0)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(X[list("dcba")])


@each_learner
def test_prepare_refuses_nan(learner):
    with pytest.raises(ValueError, match="Input X contains NaN"):
        prepared(learner, change=lambda X: np.where(X > 2, np.nan, X))


@pytest.mark.parametrize("learner", [Logistic(C=0), Logistic(tol=-1), Ridge(-1), Stump(1)], ids=repr)
def test_a_bad_setting_is_named(learner):
    with pytest.raises(SchemeError, match=f"{type(learner).__name__}'s"):
        prepared(learner)


@each_learner
def test_rows_of_equal_count_and_sum_are_told_apart(learner):
    fitter, X, y, weights = prepared(learner)
    for rows in (np.r_[0, 10:60, 99], np.r_[1, 10:60, 98], np.r_[0, 10:60, 99]):
        model, _ = fitter.fit(rows, weights[rows], warm=None, seed=0)
        same(model, clone(learner).fit(X[rows], y[rows], weights[rows]))


def test_each_of_many_sources_is_sliced_once(monkeypatch):
    fitter, _, _, weights = prepared(Ridge(), 15400)
    sliced, subset = [], fitter.subset
    monkeypatch.setattr(fitter, "subset", lambda rows: sliced.append(rows) or subset(rows))
    with_target = [np.r_[:200, start : start + 100] for start in range(200, 15400, 80)[:-1]]
    for rows in 2 * with_target:
        fitter.fit(rows, weights[rows], warm=None, seed=0)
    assert len(sliced) == len(with_target)


@pytest.mark.parametrize("odd", ["a", pd.Timestamp("2020"), np.nan], ids=["text", "date", "blank"])
def test_a_raw_table_is_refused_with_a_cure_that_works(odd):
    X, y = pd.DataFrame({"size": np.arange(12.0), "odd": odd}), np.arange(12) // 6
    with pytest.raises((TypeError, ValueError), match=r"make_pipeline\(wk.tables.TableEncoder"):
        wk.BoostingClassifier("pooled").fit(X, y)
    learner = make_pipeline(wk.tables.TableEncoder("linear"), wk.learners.Logistic())
    assert wk.BoostingClassifier("pooled", learner).fit(X, y).score(X, y) == 1
