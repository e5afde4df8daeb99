"""An audit finds wrong labels, sizes the error, and says when there is nothing to find."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

import weightkit as wk
from tests.auditing.helpers import corrupt, error_of, first, people, true_labels

both_tasks = pytest.mark.parametrize("task", ["classification", "regression"])


def problem(task, n_rows=600, rate=0.2):
    X = people(n_rows)
    truth = true_labels(X, task)
    return X, corrupt(truth, rate), truth


@both_tasks
def test_it_finds_and_corrects_wrong_labels(task):
    X, y, truth = problem(task)
    found = wk.audit(X, y, checked=first(truth, 80), random_state=0)
    rows = found.rows
    assert list(rows) == ["label", "suggested", "doubt", "weight", "checked"]
    assert average_precision_score((y != truth)[80:], rows["doubt"][80:]) > 0.8
    assert error_of(rows["suggested"][80:], truth[80:]) < 0.5 * error_of(y, truth)
    assert found.error.low < error_of(y, truth) < found.error.high < 2 * found.error.low
    assert rows["weight"][80:][(y != truth)[80:]].mean() < 0.5 * rows["weight"][y == truth].mean()
    assert found.segments.empty

    assert rows["checked"].tolist() == [True] * 80 + [False] * 520
    np.testing.assert_array_equal(rows["label"], y)
    np.testing.assert_array_equal(rows["suggested"][:80], truth[:80])
    np.testing.assert_allclose(rows["doubt"][:80], np.abs(y - truth)[:80])
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


@both_tasks
def test_the_error_stays_right_when_the_most_doubted_rows_are_checked(task):
    X, y, truth = problem(task, 1200, rate=0.15)
    checked, picked = first(truth, 0), pd.Series(None, X.index, dtype=object)
    for n in (50, 90, 90):
        sheet = wk.audit(X, y, checked=checked, picked=picked, random_state=0).next_checks(n)
        checked[sheet.index], picked[sheet.index] = truth[sheet.index], sheet["picked"]
    assert picked.value_counts().to_dict() == {"random": 110, "doubt": 120}
    error, actual = wk.audit(X, y, checked=checked, picked=picked, random_state=0).error, error_of(y, truth)
    assert error.value == pytest.approx(actual, rel=0.2)
    assert error.low < actual < error.high


@both_tasks
@pytest.mark.parametrize("checks", ["none", "pairs", "trusted rows"])
def test_clean_labels_get_no_suggestions_and_no_segments(task, checks):
    X = people()
    y = true_labels(X, task, noise=0.8)
    domain = np.where(np.arange(len(X)) < 60, -1, 0)
    given = {"none": {}, "pairs": {"checked": first(y, 60)}, "trusted rows": {"sample_domain": domain}}
    found = wk.audit(X, y, annotator=np.arange(len(X)) % 5, random_state=0, **given[checks])
    np.testing.assert_array_equal(found.rows["suggested"], y)
    assert found.segments.empty
    assert not found.annotators["stands_out"].any()
    assert ("the whole source shares cannot be seen" in " ".join(str(found).split())) == (checks == "none")


@both_tasks
@pytest.mark.parametrize("n_checked", [0, 1])
def test_it_works_with_next_to_no_checks(task, n_checked):
    X, y, truth = problem(task)
    found = wk.audit(X, y, checked=first(truth, n_checked), random_state=0)
    assert average_precision_score(y != truth, found.rows["doubt"]) > 0.75
    np.testing.assert_array_equal(found.rows["suggested"][n_checked:], y[n_checked:])
    assert np.isnan([*found.error, *found.error_left, *found.estimate()["value"]]).all()
    assert "Check 50 random rows" in found.caveats[0]


@both_tasks
def test_with_every_row_checked_the_error_is_known(task):
    X, y, truth = problem(task, 450)
    found = wk.audit(X, y, checked=truth, random_state=0)
    assert list(found.error) == pytest.approx([error_of(y, truth)] * 3)


@both_tasks
def test_a_poor_annotator_is_named_and_one_with_three_rows_is_not(task):
    X = people(900)
    truth = true_labels(X, task)
    who = np.array(["ann", "bo", "cy", "di", None] * 180, dtype=object)
    who[-3:] = "new"
    y = corrupt(truth, np.select([who == "bo", who == "new"], [0.5, 1.0], 0.04))
    found = wk.audit(X, y, checked=first(truth, 80), annotator=who, random_state=0)
    table = found.annotators
    assert table.index[0] == "bo"
    assert table.index[table["stands_out"]].tolist() == ["bo"]
    assert table["rows"].sum() == len(X)
    assert table.loc["bo", "error"] == pytest.approx(error_of(y[who == "bo"], truth[who == "bo"]), rel=0.25)


@both_tasks
def test_answers_for_one_item_vote_and_a_check_settles_them(task):
    items = np.tile(np.arange(150), 5)
    X = people(150).iloc[items]
    truth = true_labels(people(150), task, noise=5.0)[items]
    y = corrupt(truth, 0.2)
    voted = wk.audit(X, y, groups=items, random_state=0).rows["suggested"]
    assert error_of(voted, truth) < 0.5 * error_of(y, truth)
    rows = wk.audit(X, y, checked=first(truth, 40), groups=items, random_state=0).rows
    settled = items < 40
    np.testing.assert_array_equal(rows["suggested"][settled], truth[settled])
    np.testing.assert_allclose(rows["doubt"][settled], np.abs(y - truth)[settled])
    assert error_of(rows["suggested"][~settled], truth[~settled]) < 0.7 * error_of(y, truth)


def test_a_heavy_tail_is_not_corrected_without_checks():
    X = people()
    y = np.exp(true_labels(X, "regression", noise=1.0))
    np.testing.assert_array_equal(wk.audit(X, y, random_state=0).rows["suggested"], y)


@pytest.mark.parametrize("rate", [0.0, 0.2])
def test_a_wild_number_is_the_most_doubted_and_spoils_nothing(rate):
    X, y, truth = problem("regression", rate=rate)
    y[100] = 1e6
    rows = wk.audit(X, y, checked=first(truth, 60), random_state=0).rows
    assert rows["doubt"].idxmax() == 100
    assert rows["weight"][100] < 1e-6
    assert rows["suggested"][100] == 1e6  # No check can vouch for so large a change.
    others = X.index != 100
    assert error_of(rows["suggested"][others], truth[others]) <= 0.5 * error_of(y[others], truth[others])


def test_a_check_that_finds_a_wild_number_wrong_corrects_the_others_and_spoils_no_estimate():
    X, y, truth = problem("regression", rate=0.0)
    y[[10, 100, 200]] = -999
    found = wk.audit(X, y, checked=first(truth, 60), random_state=0)
    np.testing.assert_allclose(found.rows["suggested"][[100, 200]], truth[[100, 200]], atol=1.5)
    assert found.error.value == pytest.approx(error_of(y, truth), rel=0.1)
    assert found.estimate().loc["mean", "value"] == pytest.approx(truth.mean(), abs=0.05)


def test_a_stray_label_is_wrong_and_no_class():
    X, y, truth = problem("classification", rate=0.0)
    y, truth = (np.array(["no", "yes"], dtype=object)[each] for each in (y, truth))
    y[100:130] = [f"timeout after {n} ms" for n in range(30)]
    with pytest.warns(wk.TransferWarning, match="timeout"):
        found = wk.audit(X, y, checked=first(truth, 60), random_state=0)
    assert found.error.value == pytest.approx(0.05)
    assert found.rows["label"].tolist() == y.tolist()
    assert found.rows.loc[100:129, ["doubt", "weight"]].drop_duplicates().to_numpy().tolist() == [[1, 0]]
    assert {*found.rows["suggested"], *found.training_set()[1], *found.estimate().index} == {"no", "yes"}


def test_memory_grows_by_under_three_kilobytes_a_row():
    rng, n_rows = np.random.default_rng(0), 12_000
    X = rng.normal(size=(n_rows, 10))
    y, checked = X[:, 0] + rng.normal(size=n_rows), first(X[:, 0], 50)
    tracemalloc.start()
    try:
        wk.audit(X, y, checked=checked, random_state=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 3000 * n_rows


def test_the_confusions_show_which_way_labels_go_wrong():
    X = people()
    truth = true_labels(X, "classification")
    y = corrupt(truth, 0.4 * truth)
    counts = wk.audit(X, y, checked=first(truth, 100), random_state=0).confusions
    assert counts.loc[0, 1] == pytest.approx((y != truth).sum(), rel=0.25)
    assert counts.loc[1, 0] < 0.2 * counts.loc[0, 1]


def test_a_doubtful_class_becomes_weighted_rows_that_train_a_better_model():
    X, y, truth = problem("classification")
    X = X[["a", "b"]].set_axis([f"row {i}" for i in range(len(X))])
    X_fit, y_fit, weights = wk.audit(X, y, checked=first(truth, 80), random_state=0).training_set()
    assert len(X_fit) > len(X)
    pd.testing.assert_frame_equal(X_fit, X.loc[y_fit.index])
    np.testing.assert_allclose(pd.Series(weights, X_fit.index).groupby(level=0).sum(), 1)
    after, before = LogisticRegression().fit(X_fit, y_fit, weights), LogisticRegression().fit(X, y)
    brier = [np.mean((model.predict_proba(X)[:, 1] - truth) ** 2) for model in (after, before)]
    assert brier[0] < 0.7 * brier[1]


def test_the_training_set_of_a_regression_is_corrected():
    X, _, truth = problem("regression")
    X_fit, y_fit, weights = wk.audit(
        X, 2 * truth + 5, checked=first(truth, 30), random_state=0
    ).training_set()
    pd.testing.assert_frame_equal(X_fit, X)
    assert error_of(y_fit, truth) < 0.05
    assert weights.min() > 0.9


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("worst_rate", "accused"), [(0.15, []), (0.6, [0])])
def test_of_ten_annotators_only_a_worse_one_is_accused(seed, worst_rate, accused):
    rng = np.random.default_rng(seed)
    X, who = rng.normal(size=(500, 2)), rng.integers(10, size=500)
    truth = (X[:, 0] > 0).astype(int)
    y = np.where(rng.random(500) < np.where(who == 0, worst_rate, 0.15), 1 - truth, truth)
    checked = np.where(np.arange(500) < 200, truth, np.nan)
    annotators = wk.audit(X, y, checked=checked, annotator=who, random_state=0).annotators
    assert annotators.index[annotators["stands_out"]].tolist() == accused
