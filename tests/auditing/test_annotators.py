"""Annotators vote by what their answers are worth, and are accused only on evidence."""

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.auditing.helpers import corrupt, error_of, first, people, true_labels

both_tasks = pytest.mark.parametrize("task", ["classification", "regression"])


def crowd(n_items, n_workers, task="classification", rate=0.2):
    """Return X, each answer's item and worker, the answers and the truth. X says little."""
    items, workers = np.divmod(np.arange(n_items * n_workers), n_workers)
    truth = true_labels(people(n_items), task, noise=4.0)[items]
    return people(n_items).iloc[items].reset_index(drop=True), items, workers, corrupt(truth, rate), truth


def accused(found):
    return sorted(found.annotators.index[found.annotators["stands_out"]])


@both_tasks
@pytest.mark.parametrize("n_checked", [0, 30])
def test_constant_annotators_are_named_and_outvoted_by_fewer_good_ones(task, n_checked):
    X, items, workers, y, truth = crowd(180, 5, task, rate=0.08)
    y[workers < 3] = 1
    found = wk.audit(X, y, checked=first(truth, 5 * n_checked), annotator=workers, item=items, random_state=0)
    assert accused(found) == [0, 1, 2]
    assert "always gives one answer has no vote: 0, 1 and 2." in " ".join(found.caveats)
    assert error_of(found.rows["suggested"], truth) < 0.35 * error_of(y, truth)
    assert np.isnan(found.error.value) or found.error.low < error_of(y, truth) < found.error.high


def test_annotators_who_nearly_always_say_yes_are_outvoted_too():
    X, items, workers, y, truth = crowd(300, 5, rate=0.05)
    y[(workers < 3) & (np.random.default_rng(7).random(len(y)) < 0.92)] = 1
    found = wk.audit(X, y, annotator=workers, item=items, random_state=0)
    assert accused(found) == [0, 1, 2]
    assert error_of(found.rows["suggested"], truth) < 0.3 * error_of(y, truth)


@both_tasks
def test_other_answers_for_the_same_items_show_a_careless_annotator(task):
    X, items, workers, _, truth = crowd(200, 4, task)
    y = corrupt(truth, np.where(workers == 2, 0.45, 0.05))
    assert accused(wk.audit(X, y, annotator=workers, item=items, random_state=0)) == [2]


@both_tasks
@pytest.mark.parametrize("given", ["hard rows", "whole groups"])
def test_nobody_is_accused_of_the_rows_that_they_were_given(task, given):
    X, groups = people(900), np.arange(900) // 15
    who = groups % 4
    if given == "hard rows":
        truth = np.where(who == 3, true_labels(X, task, noise=10.0), true_labels(X, task))
        y, groups = corrupt(truth, 0.04), None
    else:
        truth = true_labels(X, task)
        y = corrupt(truth, np.where(np.isin(groups, [0, 4, 8, 12, 5, 30]), 0.7, 0.03))
    is_checked = np.random.default_rng(7).permutation(900) < 80
    found = wk.audit(
        X, y, checked=pd.Series(truth).where(is_checked), annotator=who, groups=groups, random_state=0
    )
    assert accused(found) == []
    assert found.segments.empty


def test_the_worse_of_two_sensors_is_named():
    X, rng = people(), np.random.default_rng(7)
    truth, sensor = 100 + 30 * true_labels(X, "regression", noise=2.0), np.array(["old", "new"] * 300)
    y = truth + np.where(sensor == "old", 9.3, 3.6) * rng.normal(size=600)
    found = wk.audit(X, y, checked=first(truth, 80), annotator=sensor, random_state=0)
    assert accused(found) == ["old"]
    assert found.annotators["error"].tolist() == pytest.approx([9.3, 3.6], rel=0.25)


def test_answers_vote_by_their_item_whatever_their_other_columns_hold():
    X, items, workers, y, truth = crowd(200, 5)
    X["seconds"] = np.random.default_rng(7).gamma(3, 4, len(X))
    found = wk.audit(X, y, annotator=workers, item=items, random_state=0)
    assert error_of(found.rows["suggested"], truth) < 0.45 * error_of(y, truth)
    with pytest.warns(wk.TransferWarning, match="'seconds'.*item="):
        wk.audit(X, y, annotator=workers, groups=items, random_state=0)


@both_tasks
def test_an_answer_that_was_exported_four_times_is_one_vote(task):
    X, items, workers, _, truth = crowd(200, 3, task)
    y = corrupt(truth, np.where(workers == 0, 0.4, 0.1))
    rows = np.append(np.arange(len(y)), np.tile(np.flatnonzero(workers == 0), 3))
    once, repeated = (
        wk.audit(X.iloc[each], y[each], annotator=workers[each], item=items[each], random_state=0)
        for each in (rows[: len(y)], rows)
    )
    errors = [error_of(each.rows["suggested"][: len(y)], truth) for each in (once, repeated)]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


@pytest.mark.parametrize("n_checked", [0, 30])
def test_an_item_has_one_suggestion_that_is_no_worse_than_the_majority(n_checked):
    X, items, workers, y, truth = crowd(1000, 3)
    found = wk.audit(
        X, y, checked=first(truth, 3 * n_checked), annotator=workers, groups=items, random_state=0
    )
    assert (found.rows["suggested"].groupby(items).nunique() == 1).all()
    majority = pd.Series(y).groupby(items).transform("median")
    assert error_of(found.rows["suggested"], truth) <= error_of(majority, truth)


def test_a_column_for_each_annotator_is_the_same_audit_on_the_users_rows(tmp_path):
    X, items, workers, y, truth = crowd(150, 3)
    names, index = np.array(["no", "yes"], dtype=object), pd.Index([f"item {n}" for n in range(150)])
    y, truth = names[y], names[truth]
    y[-4:] = None
    answers = pd.DataFrame(y.reshape(150, 3), index, ["ann", "bo", "cy"])
    checked = pd.Series(truth[::3], index).where(np.arange(150) < 60)
    with pytest.warns(wk.TransferWarning, match="1 row with no answer"):
        wide = wk.audit(X[::3].set_axis(index), answers, checked=checked, random_state=0)
    long = wk.audit(
        X[:-4],
        y[:-4],
        checked=first(truth, 180)[:-4],
        annotator=workers[:-4],
        item=items[:-4],
        random_state=0,
    )
    assert list(wide.error) == pytest.approx(list(long.error))
    pd.testing.assert_frame_equal(wide.estimate(), long.estimate())
    assert wide.rows["suggested"][:-1].tolist() == long.rows["suggested"][::3].tolist()
    assert wide.rows["label"][:-2].tolist() == answers[:-2].mode(axis="columns")[0].tolist()
    assert wide.rows.iloc[-1].isna().tolist() == [True, True, True, False, False]
    assert sorted(wide.annotators.index) == ["ann", "bo", "cy"]

    X_fit, y_fit, weights = wide.training_set()
    np.testing.assert_allclose(pd.Series(weights, y_fit.index).groupby(level=0).sum(), np.ones(149))
    assert list(X_fit) == list(X)
    assert set(wide.next_checks(500).index) == set(index[60:-1])
    assert len(wide.estimate(by=np.arange(150) % 2)) == 4
    assert "item 149" not in wide.report(tmp_path).read_text("utf-8")
