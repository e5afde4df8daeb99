"""A label changes only as far as evidence bears out, and only to a value that it can take."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import weightkit as wk
from tests.auditing.helpers import corrupt, error_of, first, people, true_labels


def hotel(n_rows=900, seed=0):
    """Return rooms at about 100 and 18 suites at about 500, none of them among the first 50 rows."""
    rng = np.random.default_rng(seed)
    is_suite = np.arange(n_rows) % 47 == 46
    is_suite[:50] = False
    X = pd.DataFrame({"size": rng.normal(size=n_rows), "kind": np.where(is_suite, "suite", "room")})
    truth = 100 + 5 * X["size"].to_numpy() + 2 * rng.normal(size=n_rows) + 400 * is_suite
    return X, truth + 2 * rng.normal(size=n_rows), truth, is_suite


def test_large_amounts_stay_and_the_error_has_their_scale():
    rng = np.random.default_rng(7)
    X = people(900)
    truth = np.exp(8 + X["a"].to_numpy() + rng.normal(size=900))
    y = truth * rng.lognormal(0, 0.05, 900)
    found, actual = wk.audit(X, y, checked=first(truth, 50), random_state=0), error_of(y, truth)
    assert found.error.low < actual < found.error.high
    assert actual / 2 < found.error.value < 2 * actual
    assert error_of(found.rows["suggested"], truth) < 1.1 * actual


def test_a_dear_category_that_no_check_met_keeps_its_labels_and_its_weight():
    X, y, truth, is_suite = hotel()
    found = wk.audit(X, y, checked=first(truth, 50), random_state=0)
    np.testing.assert_allclose(found.rows["suggested"][is_suite], truth[is_suite], rtol=0.05)
    _, y_fit, weights = found.training_set()
    assert y_fit[is_suite].min() > 450
    assert weights[is_suite].mean() > 0.3 * weights.mean()


@pytest.mark.parametrize(
    ("model", "has_pairs"),
    [
        (wk.AutoTransferRegressor(n_folds=2), True),
        (wk.GradientTransferRegressor("gradient_trust", n_estimators=60), True),
        (wk.GradientTransferRegressor("gradient_trust", n_estimators=60), False),
    ],
    ids=["corrected labels", "trust", "trust without first labels"],
)
def test_the_estimators_learn_that_category_too(model, has_pairs):
    (X, y, truth, _), (X_new, _, truth_new, _) = hotel(), hotel(seed=1)
    is_checked = np.arange(len(X)) < 50
    model.set_params(random_state=0).fit(
        X,
        np.where(is_checked, truth, y),
        sample_domain=np.where(is_checked, "target", "source"),
        side={"first_label": y} if has_pairs else None,
    )
    assert r2_score(truth_new, model.predict(X_new)) > 0.9


@pytest.mark.parametrize("n_checked", [0, 30])
def test_overlapping_classes_are_ranked_and_left_alone(n_checked):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(600, 5))
    y = (X + rng.gumbel(size=X.shape)).argmax(axis=1)
    found = wk.audit(X, y, checked=first(y, n_checked), random_state=0)
    np.testing.assert_array_equal(found.rows["suggested"], y)
    np.testing.assert_array_equal(found.training_set()[1], y)
    assert found.rows["weight"].min() >= 0.99
    assert found.rows["doubt"].nunique() > 500
    assert found.error.low == 0 if n_checked else np.isnan(found.error).all()


def test_a_rare_class_that_no_check_faulted_stays_while_the_others_are_corrected():
    X = people(900)
    truth = true_labels(X, "classification")
    y, is_rare = corrupt(truth, 0.25), (X.index % 60 == 59) & (X.index > 80)
    y[is_rare] = truth[is_rare] = 2
    found = wk.audit(X, y, checked=first(truth, 80), random_state=0)
    assert (found.rows["suggested"][is_rare] == 2).all()
    assert error_of(found.rows["suggested"], truth) < 0.5 * error_of(y, truth)


@pytest.mark.parametrize("seed", range(3))
def test_a_pattern_that_is_chance_changes_no_labels_for_the_worse(seed):
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(500, 3)), rng.integers(2, size=500)
    y = np.where(rng.random(500) < 0.25, 1 - truth, truth)
    found = wk.audit(X, y, checked=first(truth, 30), annotator=rng.integers(5, size=500), random_state=0)
    assert error_of(found.rows["suggested"], truth) < 1.1 * error_of(y, truth)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "choice", ["top of the file by label", "top by a feature", "more of the high labels"]
)
def test_trusted_rows_speak_only_for_what_they_cover(task, choice):
    X, rng = people(1000), np.random.default_rng(7)
    score = true_labels(X, "regression", noise=1.0) + 0.3 * X["a"].to_numpy() ** 2
    y = score if task == "regression" else (score > np.quantile(score, 0.9)).astype(int)
    keys = {
        "top of the file by label": y,
        "top by a feature": X["a"],
        "more of the high labels": rng.normal(size=1000) - y / y.std(),
    }
    is_trusted = pd.Series(keys[choice]).rank(method="first") <= 100
    found = wk.audit(X, y, sample_domain=np.where(is_trusted, -1, 0), random_state=0)
    np.testing.assert_array_equal(found.rows["suggested"], y)
    assert found.segments.empty
    assert np.isnan(found.error).all()


@pytest.mark.parametrize("kind", ["ratings", "half stars", "counts", "prices", "shares"])
def test_suggestions_are_values_that_the_label_can_take(kind):
    X, rng = people(), np.random.default_rng(7)
    score = true_labels(X, "regression")
    to_label, is_possible = {
        "ratings": (lambda z: np.clip(np.round(3 + z), 1, 5), lambda y: np.isin(y, range(1, 6))),
        "half stars": (
            lambda z: np.clip(np.round(6 + 2 * z), 1, 10) / 2,
            lambda y: np.isin(2 * y, range(1, 11)),
        ),
        "counts": (lambda z: np.round(np.maximum(8 * z, 0)), lambda y: (y >= 0) & (y % 1 == 0)),
        "prices": (lambda z: np.round(np.exp(z + 1), 2), lambda y: (y > 0) & (y.round(2) == y)),
        "shares": (lambda z: np.clip(0.5 + z / 3, 0, 1), lambda y: (y >= 0) & (y <= 1)),
    }[kind]
    truth, y = to_label(score), to_label(score + 0.7 + 0.5 * rng.normal(size=len(X)))
    found = wk.audit(X, y, checked=first(truth, 80), task="regression", random_state=0)
    assert error_of(found.rows["suggested"], truth) < 0.8 * error_of(y, truth)
    assert is_possible(found.rows["suggested"]).all()
    assert is_possible(found.training_set()[1]).all()
