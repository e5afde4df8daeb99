"""Checks that do not stand for the table, and tables that would mislead the audit."""

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.auditing.helpers import corrupt, first, people, true_labels

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

X = people()
ROW = np.arange(len(X))
TRUTH = true_labels(X, "classification", noise=2.0)
CHEAP = corrupt(TRUTH, 0.12)


def audit(X=X, y=CHEAP, **given):
    return wk.audit(X, y, random_state=0, **given)


@pytest.mark.parametrize("n_confirmed", [1, 8])
@pytest.mark.parametrize("reason", [None, "random"])
def test_corrections_with_a_few_confirmations_change_nothing(n_confirmed, reason):
    is_checked = ((ROW < 300) & (CHEAP != TRUTH)) | np.isin(ROW, ROW[CHEAP == TRUTH][:n_confirmed])
    found = audit(checked=pd.Series(TRUTH).where(is_checked), picked=np.where(is_checked, reason, None))
    assert np.isnan(found.error).all()
    assert (found.rows["suggested"] == CHEAP)[~is_checked].all()
    assert "put 'ok' in each row" in found.caveats[0]


def test_the_checks_clear_an_expert_whom_the_others_outvote():
    rng = np.random.default_rng(0)
    shared = corrupt(TRUTH, 0.2)
    answers = {f"model {n}": shared ^ (rng.random(len(X)) < 0.02) for n in range(3)}
    found = audit(y=pd.DataFrame({"expert": TRUTH, **answers}), checked=first(TRUTH, 40))
    assert not found.annotators.loc["expert", "stands_out"]
    assert "of the annotators' answers are wrong" in " ".join(str(found).split())


def with_a_second_labeller(is_checked):
    y = np.where(ROW < 300, TRUTH, corrupt(TRUTH, 0.4))
    given = {"checked": pd.Series(TRUTH).where(is_checked), "picked": np.where(is_checked, "random", None)}
    return audit(y=y, annotator=np.where(ROW < 300, "old", "new"), **given), np.mean(y != TRUTH)


def test_old_random_checks_give_no_estimate_for_a_new_labellers_rows():
    found, _ = with_a_second_labeller((ROW < 300) & (ROW % 6 == 0))
    assert np.isnan(found.error).all()
    assert "favour some annotators" in found.caveats[0]
    assert set(found.next_checks(50)["picked"]) == {"random"}


def test_a_new_labeller_with_fewer_checks_counts_by_its_rows():
    found, error = with_a_second_labeller(np.where(ROW < 300, ROW % 2 == 0, ROW % 8 == 0))
    assert found.error.low < error < found.error.high


@pytest.mark.parametrize(("is_checked", "is_noted"), [(ROW < 60, True), (ROW % 10 == 0, False)])
def test_checks_of_the_top_of_the_table_are_noted(is_checked, is_noted):
    found = audit(checked=pd.Series(TRUTH).where(is_checked))
    assert any("last 90% of the table" in caveat for caveat in found.caveats) == is_noted


def test_right_zeros_stay_while_the_other_readings_are_corrected():
    rng = np.random.default_rng(0)
    truth = np.where(X["a"] > 0.5, np.exp(1 + 0.5 * X["a"] + 0.4 * rng.normal(size=len(X))), 0)
    y = np.where(rng.random(len(X)) < 0.15, 0, 1.3 * truth)
    rows = audit(y=y, checked=first(truth, 150), task="regression").rows[150:]
    assert (rows["suggested"][rows["label"] == 0] == 0).all()
    left, before = (
        np.abs(rows[name] - truth[150:])[rows["label"] > 0].mean() for name in ("suggested", "label")
    )
    assert left < before / 2


def test_the_time_of_writing_is_no_feature_of_a_table_that_is_sorted_by_label():
    order = np.argsort(CHEAP, kind="stable")
    table = X.iloc[order].reset_index(drop=True)
    stamped = table.assign(at=pd.date_range("2024-03-01", periods=len(X), freq="min"))
    pd.testing.assert_frame_equal(audit(stamped, CHEAP[order]).rows, audit(table, CHEAP[order]).rows)


def test_the_training_set_lacks_an_earlier_audits_output():
    earlier = audit().rows[["suggested", "doubt"]]
    assert audit(X.join(earlier)).training_set()[0].columns.equals(X.columns)


def test_groups_keep_their_own_order_and_a_name_is_no_column():
    found = audit(checked=first(TRUTH, 60))
    bands = pd.cut(X["age"], 3, labels=["young", "middle", "old"])
    assert found.estimate(by=bands).index.unique(0).tolist() == ["young", "middle", "old"]
    with pytest.raises(wk.core.DataError, match=r"such as X\['age'\]"):
        found.estimate(by="age")


def test_a_repeated_index_is_named_where_the_sheet_cannot_be_matched():
    table = X.set_axis(ROW // 2)
    with pytest.raises(wk.core.DataError, match="reset_index"):
        audit(table, picked=audit(table).next_checks(20)["picked"])


def test_old_checks_correct_the_rows_of_a_new_day():
    truth = true_labels(X, "classification", noise=0.1)
    y, is_checked = corrupt(truth, 0.15), (ROW < 400) & (ROW % 4 == 0)
    given = {"checked": pd.Series(truth).where(is_checked), "picked": np.where(is_checked, "random", None)}
    found = audit(X.assign(day=ROW // 200), y, **given)
    assert np.mean((found.rows["suggested"] != truth)[400:]) < np.mean((y != truth)[400:]) / 2
    assert "No random check lies in the last" in found.caveats[0]


def test_honest_checks_of_ten_classes_may_find_most_labels_wrong():
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=len(X))
    y = (truth + (ROW % 5 < 3) * rng.integers(1, 10, len(X))) % 10
    assert audit(y=y, checked=first(truth, 200)).error.value == pytest.approx(0.6, abs=0.05)
