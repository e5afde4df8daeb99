"""An audit takes labels and features as people hold them, and names the cause if it cannot."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import weightkit as wk
from tests.auditing.helpers import corrupt, first, people, true_labels
from weightkit.core import DataError

X = people(200)
TRUTH = true_labels(X, "classification")
Y = corrupt(TRUTH, 0.15)
CHECKED = first(TRUTH, 40)
NAMES = np.array(["no", "yes"], dtype=object)
TEXTS = [f"parcel {i} came {['late again', 'on time'][label]}" for i, label in enumerate(TRUTH)]


def audit(X=X, y=Y, checked=CHECKED, **arguments):
    return wk.audit(X, y, checked=checked, random_state=0, **arguments)


@pytest.fixture(scope="module")
def plain():
    return audit()


@pytest.mark.parametrize(
    "form",
    [
        lambda: X.set_axis([7] * 100 + list(range(100, 0, -1))),
        lambda: X.assign(a=X["a"].mask(X.index % 17 == 0), empty=np.nan),
        lambda: X[["a", "b"]].to_numpy(),
        lambda: X.to_numpy().tolist(),
        lambda: sparse.csr_matrix(X[["a", "b"]].to_numpy()),
        lambda: sparse.hstack([sparse.coo_array(X[["a", "b"]].to_numpy()), sparse.eye_array(200)]).tocsr(),
        lambda: pytest.importorskip("polars").DataFrame(X.to_dict("list")),
        lambda: TEXTS,
        lambda: pd.Series(TEXTS, index=range(5, 205)),
    ],
)
def test_every_form_of_x_is_audited_and_handed_back(form):
    given = form()
    found = audit(given)
    assert found.rows["doubt"][Y != TRUTH].mean() > 3 * found.rows["doubt"][Y == TRUTH].mean()
    X_fit, y_fit, weights = found.training_set()
    assert type(X_fit) is type(given)
    assert np.shape(X_fit)[0] == len(y_fit) == len(weights)
    if isinstance(given, pd.DataFrame | pd.Series):
        assert found.rows.index.equals(given.index)


@pytest.mark.parametrize(
    ("y", "checked"),
    [
        (NAMES[Y], [*NAMES[TRUTH[:40]], *[None] * 80, *[""] * 80]),
        (pd.Categorical(NAMES[Y]), first(NAMES[TRUTH], 40).astype("string")),
        (Y == 1, CHECKED),
        (Y.tolist(), CHECKED.astype("Int64")),
        (Y.astype(float), CHECKED.to_numpy()),
    ],
)
def test_the_type_of_the_labels_changes_nothing(plain, y, checked):
    rows = audit(y=y, checked=checked).rows
    np.testing.assert_allclose(rows["doubt"], plain.rows["doubt"], atol=1e-6)
    assert rows["label"].tolist() == list(y)
    assert set(map(type, rows["suggested"].tolist())) == set(map(type, pd.Series(y).tolist()))


def test_a_class_may_be_among_the_checks_or_the_first_labels_alone():
    y, checked = NAMES[Y], first(NAMES[TRUTH], 40)
    y[1], checked[0] = "blank", "unclear"
    found = audit(y=y, checked=checked)
    assert found.rows.loc[0, ["suggested", "doubt"]].tolist() == ["unclear", 1]
    assert found.rows.loc[1, ["label", "doubt"]].tolist() == ["blank", 1]
    assert "No first label is 'unclear'" in str(found)


def test_a_checked_row_may_lack_a_first_label():
    found = audit(y=pd.Series(Y).mask(X.index < 5))
    assert found.rows["label"][:5].tolist() == TRUTH[:5].tolist()
    assert found.confusions.to_numpy().sum() == pytest.approx(195)


def test_one_group_for_all_rows_is_as_good_as_none(plain):
    assert audit(groups=["all"] * 200).error.value == pytest.approx(plain.error.value, abs=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": NAMES[Y]}, "is not spelt as the first labels are"),
        ({"y": NAMES[Y], "checked": first(np.array(["N", "Y"])[TRUTH], 40)}, "is not spelt as the first"),
        ({"checked": TRUTH[:40]}, "a missing value where a row was not checked"),
        ({"checked": CHECKED.notna()}, "looks like a mask"),
        ({"y": pd.Series(Y).mask(X.index == 50)}, "missing for 1 unchecked row, first for row 50"),
        ({"sample_domain": -Y}, "not both"),
        ({"task": "ranking"}, "task must be"),
        ({"y": X["a"], "checked": ["big", *[None] * 199]}, "checked holds 'big' in row 0"),
        ({"X": X[:5], "y": Y[:5], "checked": None}, "at least 10 first labels"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(DataError, match=message):
        audit(**arguments)


def test_a_likely_slip_in_a_check_is_pointed_out():
    with pytest.warns(wk.TransferWarning, match="'yess' in row 0.* of its own. Did you mean 'yes'"):
        audit(y=NAMES[Y], checked=["yess", *NAMES[TRUTH[1:40]], *[None] * 160])


def test_two_checks_that_disagree_about_an_item_are_named():
    checked, message = [0, 1, *[None] * 198], "Two checks disagree about one item: rows 0 and 1"
    items = np.arange(200) // 2
    with pytest.raises(DataError, match=message):
        audit(X.iloc[items], checked=checked, groups=items)
    items = np.r_[0, 0, 2:200]
    with pytest.warns(wk.TransferWarning, match=message):
        assert audit(X.iloc[items], checked=checked, groups=items).rows["suggested"][:2].tolist() == [0, 1]


def test_a_series_in_another_order_than_the_frame_is_refused():
    checked = pd.Series(np.asarray(CHECKED), index=X.index)
    with pytest.raises(DataError, match=r"pass checked\.loc\[X\.index\]"):
        audit(checked=checked[::-1])
