"""Groups, copies, time and the user's own splits."""

import re
import warnings
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsClassifier

import weightkit as wk
from tests.data import Data, make
from tests.studies.helpers import DATA, assert_same, booster, printed, run
from weightkit.studies.planning.splits import TaskData, read_dataset
from weightkit.studies.running import storage
from weightkit.studies.statistics.intervals import estimate

NUMBERED = DATA._replace(X=np.c_[np.arange(110), DATA.X])
PATIENTS = np.r_[np.arange(60) % 30, 25 + np.arange(50) // 5]  # 25 to 29 are in the source and the target.


class Spy(ClassifierMixin, BaseEstimator):
    """Notes what it is given. The first column numbers the rows."""

    fits: ClassVar[list] = []

    def fit(self, X, y, sample_domain=None, groups=None, time=None):
        self.classes_ = np.unique(y)
        self.fits.append({"train": X[:, 0].astype(int), "groups": groups, "time": time})
        return self

    def predict(self, X):
        self.fits[-1]["test"] = X[:, 0].astype(int)
        return (X[:, 1] > 0).astype(int)


def spied(**settings):
    Spy.fits.clear()
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):
        return run(wk.compare, {"spy": Spy()}, NUMBERED, **settings), Spy.fits


def task_data(data, seed=0, **columns):
    sample, metadata = read_dataset(wk.datasets.Dataset(*data, "", **columns), "classification", None)
    return TaskData(sample, metadata, None, None, seed)


def test_no_group_is_on_both_sides_even_through_the_source():
    names = [f"patient {number}" for number in PATIENTS]
    study, fits = spied(groups=names, n_labelled=18)
    for fit in fits:
        assert not set(PATIENTS[fit["train"]]) & set(PATIENTS[fit["test"]])
        assert (fit["train"] >= 60).sum() == 18
        assert fit["groups"].tolist() == [names[row] for row in fit["train"]]
        assert set(np.flatnonzero(PATIENTS < 25)) < set(fit["train"])
    assert re.search(r"up to \d+ of \d+ target rows \(in 10 groups\)", printed(study))
    assert "10 source rows share a group" in printed(study)


@given(st.lists(st.integers(1, 9), min_size=2, max_size=12), st.floats(0, 1), st.integers(0, 30))
def test_any_groups_give_a_split_with_rows_on_both_sides(sizes, share, repeat):
    data = make(n_source=10, n_target=sum(sizes))
    groups = np.r_[-1 - np.arange(10), np.repeat(np.arange(len(sizes)), sizes)]
    n_labelled = max(round(share * (sum(sizes) - min(sizes))), 1)
    split = task_data(data, groups=groups).split(n_labelled, repeat, 31, 0)
    n_trained = (data.domain[split.train] < 0).sum()
    assert 0 < n_trained <= n_labelled
    assert n_trained == n_labelled or n_labelled > sum(sizes) - max(sizes)
    assert len(split.test)
    assert not set(groups[split.train]) & set(groups[split.test])
    assert pd.Series(split.test_blocks).groupby(groups[split.test]).nunique().max() == 1


def test_many_repeats_of_a_few_groups_get_the_freedom_of_the_groups(tmp_path):
    study, _ = spied(groups=PATIENTS, repeats=6, out=tmp_path)
    _, outcomes, _ = storage.load(tmp_path)
    values = np.array([(each.score, *each.left_out) for each in outcomes if each.method == "pooled"])
    six_tested = estimate(values, 4 / 10, 2, most_freedom=6 - 1)
    assert study.summary.loc["pooled", "low"] == six_tested.low < estimate(values, 4 / 10, 2).low


def test_the_labelled_rows_hold_two_classes_when_each_patient_has_one():
    y = np.r_[DATA.y[:60], PATIENTS[60:] == 31]
    data = task_data(DATA._replace(y=y), groups=PATIENTS)
    for repeat in range(10):
        train = data.split(10, repeat, 10, 0).train
        assert set(y[train[DATA.domain[train] < 0]]) == {0, 1}


def test_repeating_every_target_row_does_not_make_the_study_surer():
    once = make(n_source=60, n_target=18)
    rows = np.r_[np.arange(60), np.repeat(np.arange(60, 78), 4)]
    thrice = Data(*(column[rows] for column in once))
    models = {"fixed": Spy()}  # It learns nothing, so only the test rows matter.
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):
        single, copied = (run(wk.compare, models, data, n_labelled=1 / 3) for data in (once, thrice))
    columns = ["score", "low", "high"]
    assert copied.summary.loc["fixed", columns].tolist() == pytest.approx(
        single.summary.loc["fixed", columns]
    )
    assert "copies of other rows make up 54 of the target rows" in printed(copied)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_a_source_that_holds_the_test_rows_gains_nothing_and_is_named(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 60)), rng.integers(2, size=120)
    data = Data(np.r_[X, X[:80]], np.r_[y, y[:80]], np.repeat([0, -1], [120, 80]))
    study = run(wk.compare, {"nearest": KNeighborsClassifier(1)}, data, repeats=4)
    assert study.summary["score"].max() < 0.62
    assert study.verdict.answer == "cannot tell"
    for shown in (printed(study), study.report(tmp_path).read_text(), study._repr_html_()):
        assert "80 source rows are exact copies of target rows" in shown


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_a_source_that_a_split_leaves_out_whole_has_no_weight():
    groups = np.where(DATA.domain == 1, 60, np.arange(110))  # All of source 1 is one target row's patient.
    study = run(wk.compare, {"ours": booster()}, groups=groups, n_labelled=5, repeats=1)
    assert study.weight_flow().loc[1].round(3).to_dict() == {"-1": 0.143, "0": 0.857, "1": 0}


@pytest.mark.parametrize("days", [np.arange(110)[::-1], np.arange(110) // 7], ids=["distinct", "ties"])
def test_labels_come_before_the_test_rows_and_the_first_are_the_earliest(days):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")
    study, fits = spied(time=dates, n_labelled=10, repeats=3)
    labelled = [days[fit["train"][60:]] for fit in fits]
    for fit, early in zip(fits, labelled, strict=True):
        assert len(early) == 10
        assert fit["test"].tolist() == [row for row in range(60, 110) if days[row] > early.max()]
        assert (fit["time"] == dates[fit["train"]]).all()
    assert sorted(labelled[0]) == sorted(days[60:])[:10]
    assert labelled[0].mean() < labelled[1].mean() < labelled[2].mean()
    assert "3 forward splits in time" in printed(study)


def test_patients_who_are_seen_throughout_are_split_both_by_patient_and_in_time():
    days = np.arange(110) % 5
    _, fits = spied(time=days, groups=PATIENTS, n_labelled=10)
    for fit in fits:
        labelled = fit["train"][fit["train"] >= 60]
        assert len(labelled) == 10
        assert days[labelled].max() < days[fit["test"]].min()
        assert not set(PATIENTS[fit["train"]]) & set(PATIENTS[fit["test"]])


def test_a_splitter_of_the_users_own_decides_the_labels_and_the_repeats(tmp_path):
    study, fits = spied(cv=GroupKFold(5), groups=PATIENTS, n_labelled=None, out=tmp_path)
    assert sorted(np.concatenate([fit["test"] for fit in fits])) == list(range(60, 110))
    assert not any(set(PATIENTS[fit["train"]]) & set(PATIENTS[fit["test"]]) for fit in fits)
    assert (study.verdict.n_labelled, study.summary["repeats"]["spy"]) == (40, 5)
    assert_same(wk.Study.load(tmp_path), study)
    with pytest.raises(wk.WeightkitError, match="differs from this one in its groups, splits"):
        spied(cv=GroupKFold(5), groups=np.roll(PATIENTS, 5), n_labelled=None, out=tmp_path)


def test_splits_that_a_function_gives_are_replayed_exactly_and_their_leaks_are_counted():
    train, test = np.arange(72)[::-1], np.arange(72, 100)
    study, (fit,) = spied(cv=lambda task: [(train, test)], groups=PATIENTS, n_labelled=None)
    assert (fit["train"].tolist(), fit["test"].tolist()) == (train.tolist(), test.tolist())
    assert "13 of their test rows share a group" in printed(study)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": np.zeros(110)}, "all one group"),
        ({"groups": PATIENTS, "n_labelled": 46}, "no group of target rows to test on. Label at most 45"),
        ({"groups": [1, 2]}, "one value per row"),
        ({"time": np.zeros(110)}, "more than one time"),
        ({"time": np.arange(110) > 70}, "no later target row to test on. Label at most 11"),
        ({"cv": GroupKFold()}, "either cv or n_labelled"),
        ({"cv": lambda task: [([0, 60], [1])], "n_labelled": None}, "test on others alone"),
        ({"cv": lambda task: 5, "n_labelled": None}, "pairs of training and test rows"),
    ],
)
def test_bad_input_is_refused_with_its_cure(settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.compare, {"ours": booster()}, **settings)
