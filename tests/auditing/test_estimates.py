"""The estimates come from the random checks, and are declined where there are none to speak of."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.auditing.helpers import corrupt, error_of, first, people, true_labels
from tests.stored.versions import minor, skip_unless

both_tasks = pytest.mark.parametrize("task", ["classification", "regression"])


def holds(interval, truth):
    return bool(interval.low <= truth <= interval.high)


@pytest.fixture(scope="module")
def missed():
    """An audit of labels that miss half of the positives in Rye, and of which 150 are checked."""
    X = people(1200).set_axis([f"row {n}" for n in range(1200)])
    truth = true_labels(X, "classification", noise=1.5)
    y = corrupt(truth, 0.5 * truth * (X["town"] == "Rye").to_numpy())
    return X, y, truth, wk.audit(X, y, checked=first(truth, 150).to_numpy(), random_state=0)


def test_the_true_shares_are_estimated_where_a_count_of_the_labels_is_wrong(missed):
    _, y, truth, found = missed
    estimate = found.estimate()
    assert list(estimate) == ["value", "low", "high", "checked"]
    assert estimate.index.tolist() == [0, 1]
    assert estimate["checked"].tolist() == [150, 150]
    assert estimate["value"].sum() == pytest.approx(1)
    assert holds(estimate.loc[1], truth.mean())
    assert not holds(estimate.loc[1], y.mean())
    assert holds(found.error_left, error_of(found.rows["suggested"], truth))


def test_each_group_is_estimated_from_its_own_checks(missed):
    X, _, truth, found = missed
    town = X["town"].mask(np.arange(1200) >= 1150, "Hay")
    estimate = found.estimate(by=town.sample(frac=1, random_state=0))
    assert estimate.index.names == ["town", "class"]
    assert estimate.index.levels[0].tolist() == ["Ayr", "Ely", "Hay", "Rye"]
    assert estimate.loc[("Rye", 1), "value"] == pytest.approx(truth[town == "Rye"].mean(), abs=0.12)
    assert estimate.loc[("Rye", 1), "checked"] == (town[:150] == "Rye").sum()
    assert estimate.loc["Hay", ["value", "low", "high"]].isna().all(axis=None)
    with pytest.raises(wk.core.DataError, match="by has"):
        found.estimate(by=[1, 2])


def test_the_summary_and_the_page_lead_with_the_estimates(missed, tmp_path):
    X, _, _, found = missed
    share = "{:.1%} [{:.1%}, {:.1%}]".format(*found.estimate().loc[1])
    left = "Of the cleaned labels, {:.1%} [{:.1%}, {:.1%}] are still wrong.".format(*found.error_left)
    in_rye = "{:.1%} [{:.1%}, {:.1%}]".format(*found.estimate(X["town"]).loc[("Rye", 1)])
    page = found.report(tmp_path, by=X["town"]).read_text("utf-8")
    for text in (" ".join(found.summary(by=X["town"]).split()), page):
        assert text.index(left) < text.index(share) < text.index(in_rye) < text.index("town is")
    assert in_rye not in str(found)


def test_items_count_once_in_the_true_mean():
    items = np.append(np.arange(100), np.zeros(300, dtype=int))
    X = people(100).iloc[items].reset_index(drop=True)
    truth = np.arange(100.0)[items]
    found = wk.audit(X, truth + 1, checked=truth, item=items, task="regression", random_state=0)
    assert found.estimate().loc["mean"].tolist() == [49.5, 49.5, 49.5, 100]
    assert "The true mean is 49.5" in str(found)


@both_tasks
def test_groups_count_and_not_rows_when_whole_groups_are_checked(task):
    X, groups = people(900), np.arange(900) // 15
    truth = true_labels(X, task, noise=2.0)
    y = corrupt(truth, np.where(groups % 3 == 0, 0.7, 0.02))

    def width(checked):
        error = wk.audit(X, y, checked=pd.Series(truth).where(checked), groups=groups, random_state=0).error
        assert holds(error, error_of(y, truth))
        return error.high - error.low

    assert width(groups < 9) > 1.5 * width(np.random.default_rng(7).permutation(900) < 135)


@pytest.mark.parametrize("fault", ["swapped", "far off"])
def test_clean_checks_leave_room_for_errors_that_they_did_not_meet(fault):
    X, rng = people(900), np.random.default_rng(7)
    truth = true_labels(X, "regression")
    wrong, rate = (rng.permutation(truth), 0.05) if fault == "swapped" else (truth + 5, 0.02)
    y = np.where((rng.random(900) < rate) & (X.index >= 50), wrong, truth)
    found = wk.audit(X, y, checked=first(truth, 50), random_state=0)
    assert found.error.value == 0
    assert error_of(y, truth) < found.error.high < 4 * error_of(y, truth)
    assert found.estimate().loc["mean", "low"] < truth.mean()


def test_five_checks_show_a_wrong_unit():
    X = people()
    kilograms = 100 + 8 * true_labels(X, "regression")
    found = wk.audit(X, 2.2046 * kilograms, checked=first(kilograms, 5), random_state=0)
    actual = error_of(2.2046 * kilograms, kilograms)
    assert found.error.value == pytest.approx(actual, rel=0.1)
    assert holds(found.error, actual)
    assert error_of(found.rows["suggested"], kilograms) < 0.15 * actual


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("one sensor", "they favour some annotators"),
        ("one group", "in one group"),
        ("the most doubted", "doubt"),
        ("random and doubted", "doubt"),
        ("the lowest labels", "they favour some labels"),
        ("the oldest", "their features are unlike"),
    ],
)
def test_checks_that_do_not_stand_for_the_table_give_no_estimate(choice, cause):
    X, sensor = people(), np.arange(600) % 6
    truth = true_labels(X, "regression")
    y = corrupt(truth, 0.15)
    given = {"groups" if choice == "one group" else "annotator": sensor, "random_state": 0}
    if choice == "one group":
        given["groups"] = np.arange(600) // 15
    is_doubted = pd.Series(np.abs(y - X["a"] - X["b"])).rank(ascending=False) <= 30
    is_checked = {
        "one sensor": sensor == 0,
        "one group": X.index < 15,
        "the most doubted": is_doubted,
        "random and doubted": is_doubted | (X.index < 50),
        "the lowest labels": y < np.quantile(y, 0.1),
        "the oldest": X["age"] > 72,
    }[choice]
    found = wk.audit(X, y, checked=pd.Series(truth).where(is_checked), **given)
    assert np.isnan([*found.error, *found.estimate().iloc[0, :3]]).all()
    assert cause in found.caveats[0]
    assert "Check 50 random rows" in found.caveats[0]
    assert set(found.next_checks(50)["picked"]) == {"random"}
    assert error_of(found.rows["suggested"], truth) <= error_of(y, truth)


def test_a_correction_for_the_only_checked_sensor_is_not_made_to_the_others():
    X, sensor = people(), np.arange(600) % 6
    truth = true_labels(X, "regression")
    y = truth + 3 * (sensor == 0)
    checked = pd.Series(truth).where((sensor == 0) & (X.index < 300))
    suggested = wk.audit(X, y, checked=checked, annotator=sensor, random_state=0).rows["suggested"]
    np.testing.assert_array_equal(suggested[sensor != 0], y[sensor != 0])
    assert np.median(np.abs(suggested - truth)[(sensor == 0) & checked.isna()]) < 0.1


def test_complaints_beside_random_checks_count_for_themselves_alone():
    X = people()
    truth = true_labels(X, "classification", noise=30.0)
    y = corrupt(truth, 0.15)
    is_checked = (X.index < 80) | ((y != truth) & (X.index > 400))
    picked = np.where(X.index < 80, "random", None)
    found = wk.audit(X, y, checked=pd.Series(truth).where(is_checked), picked=picked, random_state=0)
    assert "count for themselves alone, since they found more errors" in found.caveats[0]
    assert found.error.value < 0.25


def test_the_next_checks_are_random_until_there_are_fifty():
    items = np.arange(600) // 2
    X = people(300).iloc[items].set_axis([f"row {n}" for n in range(600)])
    truth = true_labels(people(300), "classification")[items]
    y = corrupt(truth, 0.15)

    def audit(n_items):
        return wk.audit(X, y, checked=np.where(items < n_items, truth, np.nan), item=items, random_state=0)

    assert audit(40).next_checks(12)["picked"].tolist() == ["random"] * 10 + ["doubt"] * 2
    found = audit(60)
    sheet = found.next_checks(40)
    assert sheet["picked"].value_counts().to_dict() == {"doubt": 26, "random": 14}
    picked_items = items[X.index.get_indexer(sheet.index)]
    assert len(set(picked_items) - set(range(60))) == 40
    is_wrong = (found.rows["suggested"] != truth)[sheet.index[sheet["picked"] == "doubt"]]
    assert is_wrong.mean() > 2 * (found.rows["suggested"] != truth).mean()
    assert (len(found.next_checks(0)), len(found.next_checks(10_000))) == (0, 240)
    with pytest.raises(ValueError, match="n must be"):
        found.next_checks(-1)


def test_the_labellers_confidence_is_evidence():
    X, rng = people(), np.random.default_rng(7)
    truth = true_labels(X, "classification", noise=3.0)
    confidence = rng.random(600)
    y = corrupt(truth, np.where(confidence < 0.2, 0.85, 0.02))
    with_it, without = (
        wk.audit(X, y, checked=first(truth, 100), confidence=each, random_state=0).rows
        for each in (100 * confidence, None)
    )
    assert (
        with_it["doubt"][100:].corr(pd.Series(y != truth))
        > 0.5
        > without["doubt"][100:].corr(pd.Series(y != truth))
    )
    assert error_of(with_it["suggested"], truth) < 0.8 * error_of(without["suggested"], truth)


def test_an_audit_stored_by_0_3_prints_and_says_what_it_lacks(tmp_path):
    path = Path(__file__).parents[1] / "fixtures" / "pickles-0.3" / "audit.pickle.gz"
    stored_with = json.loads(path.with_name("audit.json").read_text("utf-8"))["pandas"]
    skip_unless(minor(stored_with) == minor(pd.__version__), "another pandas stored it")
    found = pickle.loads(gzip.decompress(path.read_bytes()))
    assert "{:.1%} [{:.1%}, {:.1%}]".format(*found.error) in found.report(tmp_path).read_text("utf-8")
    for call in (found.estimate, lambda: found.next_checks(5)):
        with pytest.raises(wk.core.FormatError, match="Audit the table again"):
            call()
