import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit

from tests.data import make
from weightkit import WeightkitError
from weightkit.core import folds
from weightkit.core.validation import read_sample
from weightkit.model_selection import TargetKFold

X, Y, DOMAIN = make(0, 30, 24)
SOURCE, TARGET = np.arange(30), np.arange(30, 54)
PATIENT = np.r_[100 + SOURCE, np.repeat(np.arange(6), 4)]


def sample_of(X=X, y=Y, domain=DOMAIN, weights=None, **metadata):
    return read_sample(X, y, weights, domain, task="classification", **metadata)[0]


def as_lists(splits):
    return [(train.tolist(), test.tolist()) for train, test in splits]


def test_independent_rows_are_dealt_as_they_always_were():
    shuffled = np.random.default_rng(7).permutation(TARGET)
    by_class = shuffled[np.argsort(Y[shuffled], kind="stable")]
    for fold, (train, test) in enumerate(folds.target_folds(sample_of(), 5, 7)):
        assert_array_equal(test, np.sort(by_class[fold::5]))
        assert_array_equal(train, np.setdiff1d(np.arange(54), test))
    held_out = [test.tolist() for _, test in folds.held_out_folds(sample_of(), TARGET, 5, 7)]
    assert held_out == [part.tolist() for part in np.array_split(shuffled, 5)]


@given(seed=st.integers(0, 9999), n_groups=st.integers(8, 40), timed=st.booleans())
def test_no_training_row_gives_a_test_row_away(seed, n_groups, timed):
    rng = np.random.default_rng(seed)
    original, groups, time = np.arange(54), rng.integers(n_groups, size=54), rng.integers(12, size=54)
    original[rng.integers(54, size=4)] = rng.integers(54, size=4)
    sample = sample_of(X[original], Y[original], groups=groups, time=time if timed else None)
    for splits in (folds.target_folds(sample, 3, seed), folds.held_out_folds(sample, TARGET, 3, seed)):
        assert splits
        tested = np.concatenate([test for _, test in splits])
        assert len(set(tested)) == len(tested)
        assert timed or sorted(tested) == TARGET.tolist()
        for train, test in splits:
            unrelated = ~np.isin(groups, groups[test]) & ~np.isin(original, original[test])
            assert unrelated[train].all()
            assert_array_equal(train[train < 30], SOURCE[unrelated[:30]])
            assert not timed or time[train[train >= 30]].max() < time[test].min()


def test_copies_fall_into_the_folds_of_the_rows_they_repeat():
    rows = np.r_[SOURCE, np.repeat(TARGET, 3)]
    repeated = folds.target_folds(sample_of(X[rows], Y[rows], DOMAIN[rows]), 4, 0)
    once = folds.target_folds(sample_of(), 4, 0)
    assert [np.unique(rows[test]).tolist() for _, test in repeated] == [test.tolist() for _, test in once]


def test_groups_of_unequal_size_fill_the_folds_evenly():
    groups = np.r_[100 + SOURCE, np.repeat(np.arange(8), [8, 5, 3, 3, 2, 1, 1, 1])]
    assert [len(test) for _, test in folds.target_folds(sample_of(groups=groups), 3, 0)] == [8, 8, 8]


def test_a_source_group_that_copies_many_target_rows_does_not_join_them():
    rows = np.r_[TARGET[:10], SOURCE[10:], TARGET]
    sample = sample_of(X[rows], Y[rows], groups=np.r_[np.full(30, 99), PATIENT[30:]])
    assert (folds.count_units(sample), folds.count_overlap(sample)) == (6, 10)


def test_a_row_without_a_group_stands_alone():
    sample = sample_of(groups=[None] * 34 + ["ann"] * 10 + ["bo"] * 10)
    assert (folds.count_units(sample), folds.count_overlap(sample)) == (6, 0)


@pytest.mark.parametrize("metadata", [{"groups": DOMAIN}, {"time": np.zeros(54)}])
def test_one_group_or_one_time_gives_no_folds(metadata):
    assert folds.target_folds(sample_of(**metadata), 5, 0) == []
    assert folds.held_out_folds(sample_of(**metadata), TARGET, 5, 0) == []


def test_a_late_time_that_most_rows_share_is_still_tested():
    time = np.r_[np.zeros(32), np.ones(22)]
    assert as_lists(folds.target_folds(sample_of(time=time), 2, 0)) == [([*range(32)], [*range(32, 54)])]


def test_patients_who_are_all_followed_throughout_are_split_by_patient_and_time():
    visit = np.r_[np.zeros(30), np.tile(np.arange(4), 6)]
    splits = folds.target_folds(sample_of(groups=PATIENT, time=visit), 3, 0)
    assert [(len(train) - 30, set(visit[test])) for train, test in splits] == [(3, {1}), (6, {2}), (9, {3})]


DAYS = pd.date_range("2024-01-01", periods=54)[::-1]


@pytest.mark.parametrize(
    "time",
    [
        DAYS,
        DAYS.tz_localize("UTC").to_series(),
        DAYS.strftime("%Y-%m-%d").tolist(),
        DAYS.date,
        DAYS.to_period("D"),
        [None] * 30 + list(range(24, 0, -1)),
        pd.Categorical.from_codes(np.arange(54)[::-1], [f"week {i}" for i in range(54)], ordered=True),
    ],
)
def test_every_kind_of_time_gives_the_same_order(time):
    expected = folds.target_folds(sample_of(time=-np.arange(54)), 3, 0)
    assert as_lists(folds.target_folds(sample_of(time=time), 3, 0)) == as_lists(expected)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"groups": PATIENT[1:]}, r"groups has shape \(53,\) and X has 54 rows"),
        ({"time": 3}, "time has shape"),
        ({"time": np.r_[np.arange(53), np.nan]}, "missing for target row 53"),
        ({"time": ["03/04/2024"] * 54}, "ISO 8601"),
    ],
)
def test_bad_groups_and_times_are_refused(metadata, message):
    with pytest.raises(WeightkitError, match=message):
        sample_of(**metadata)


@pytest.mark.parametrize("cv", [KFold(3), GroupKFold(3), TimeSeriesSplit(2)], ids=repr)
def test_a_general_splitter_splits_the_target_and_keeps_groups_apart(cv):
    splits = folds.target_folds(sample_of(groups=PATIENT), 5, 0, cv)
    assert len(splits) == cv.n_splits
    for train, test in splits:
        assert set(SOURCE) < set(train)
        assert set(test) < set(TARGET)
        assert not set(PATIENT[train]) & set(PATIENT[test])


def test_a_general_splitter_gets_the_target_rows_in_time_order():
    train, test = folds.target_folds(sample_of(time=-np.arange(54)), 5, 0, TimeSeriesSplit(2))[0]
    assert (train[30:].tolist(), test.tolist()) == ([*range(46, 54)], [*range(38, 46)])


class EvenRows:
    def split(self, X, y):
        yield np.r_[SOURCE, TARGET[1::2]], TARGET[::2]


@pytest.mark.parametrize(
    "cv",
    [
        TargetKFold(DOMAIN, 2),
        list(TargetKFold(DOMAIN, 2).split()),
        PredefinedSplit(np.r_[np.full(30, -1), np.arange(24) % 2]),
        EvenRows(),
    ],
)
def test_splits_by_row_number_still_hold_when_a_row_has_no_weight(cv):
    weights = (np.arange(54) != 3) & (np.arange(54) != 31)
    _, test = folds.target_folds(sample_of(weights=weights), 5, 0, cv)[0]
    assert_array_equal(np.flatnonzero(weights)[test], TARGET[::2])


@pytest.mark.parametrize(
    ("cv", "message"),
    [("loo", "must be a splitter"), ([([0], [54])], "below 54"), ([(TARGET, SOURCE)], "No split of cv")],
)
def test_unusable_splitters_are_refused(cv, message):
    with pytest.raises(WeightkitError, match=message):
        folds.target_folds(sample_of(), 5, 0, cv)


def test_out_of_fold_outputs_follow_the_held_out_rows():
    y = np.arange(6.0)
    sample, _ = read_sample(y[:, np.newaxis], y, task="regression")
    splits = [(np.array([0, 1, 2]), np.array([5, 3])), (np.array([3, 5]), np.array([0]))]
    outputs = folds.out_of_fold(sample, splits, lambda train: lambda X: 100 * len(train) + X[:, 0])
    assert outputs.tolist() == [305, 303, 200]
    assert folds.held_out_rows(splits).tolist() == [5, 3, 0]
