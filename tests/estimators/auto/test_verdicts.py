"""Rows that are not independent, and verdicts that used to mislead."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, ShuffleSplit

import weightkit as wk
from tests.data import Data, make
from tests.estimators.auto.helpers import auto, linear, quietly, wide


def patients(seed):
    """A faithful source, and 12 target patients with 6 near-equal rows each."""
    rng = np.random.default_rng(seed)
    groups = np.r_[np.arange(300), np.arange(300, 312).repeat(6)]
    X = rng.normal(size=(312, 20))
    y = (X @ rng.normal(size=20) + 2 * rng.normal(size=312) > 0).astype(int)
    X = X[groups] + 0.02 * rng.normal(size=(372, 20))
    return Data(X, y[groups], np.repeat([0, -1], [300, 72])), groups


def test_with_groups_a_faithful_source_does_not_hurt_and_intervals_count_groups():
    for data, groups in map(patients, range(3)):
        report, naive = (auto(data, ["pooled"], groups=each).report_ for each in (groups, None))
        assert report.verdict != "hurts"
        assert report.pooled_ratio.estimate < naive.pooled_ratio.estimate / 3
    assert "72 target rows in 12 independent groups" in " ".join(str(report).split())


def test_four_groups_give_no_verdict_however_many_rows_they_have():
    report = auto(wide(0, 0), ["pooled"], groups=np.r_[np.arange(4, 404), np.arange(30) % 4]).report_
    assert report.verdict == "cannot tell"
    assert "(there are 30 in 4 independent groups)" in " ".join(str(report).split())


@pytest.mark.parametrize("fit", [linear, auto])
def test_exact_copies_act_as_a_weight(fit):
    data = wk.datasets.make_shift(300, 520, regression=True, random_state=0)
    data, unseen = Data(data.X[:320], data.y[:320], data.sample_domain[:320]), (data.X[320:], data.y[320:])
    rows = np.r_[np.arange(300), np.arange(300, 320).repeat(3)]
    copied = fit(Data(*(column[rows] for column in data)), n_folds=3)
    weighted = fit(data, sample_weight=np.bincount(rows), n_folds=3)
    assert copied.report_.verdict == weighted.report_.verdict != "hurts"
    assert copied.score(*unseen) == pytest.approx(weighted.score(*unseen), abs=0.03)


@quietly
def test_noise_that_holds_copies_of_the_target_does_not_help_and_the_overlap_is_named():
    rng = np.random.default_rng(0)
    X, y, rows = rng.normal(size=(120, 20)), rng.integers(2, size=120), np.r_[np.arange(120), np.arange(80)]
    report = auto(Data(X[rows], y[rows], np.repeat([0, -1], [120, 80])), n_folds=2).report_
    assert report.verdict != "helps"
    assert report.loss_ratio.estimate > 0.85
    assert report.n_overlapping == 80
    assert "80 source rows" in " ".join(str(report).split())


class Spy(RegressorMixin, BaseEstimator):
    """Notes the first column of the rows that it is fitted on and then asked about."""

    seen = []  # noqa: RUF012

    def fit(self, X, y, sample_domain=None):
        self.all_, self.target_ = X[:, 0], X[sample_domain < 0, 0]
        return self

    def predict(self, X):
        self.seen.append((self.all_, self.target_, X[:, 0]))
        return X[:, 1]


def folds_seen(column, **settings):
    data = make(0, 40, 24, n_classes=0)
    data.X[:, 0] = column
    Spy.seen.clear()
    auto(data, [Spy()], n_folds=3, **settings)
    return Spy.seen[:3]


@pytest.mark.parametrize("cv", [None, GroupKFold(3), ShuffleSplit(3, test_size=2, random_state=0)])
def test_no_group_is_on_both_sides_even_if_the_source_holds_it(cv):
    groups = np.arange(64) % 8
    for trained, _, tested in folds_seen(groups, groups=groups, cv=cv):
        assert not set(trained) & set(tested)


def test_with_time_each_fold_is_predicted_from_earlier_target_rows():
    time = np.random.default_rng(0).permutation(64)
    for _, earlier, tested in folds_seen(time, time=time):
        assert earlier.max() < tested.min()


def test_a_source_that_is_all_one_of_the_targets_groups():
    report = auto(wide(0, 0), ["pooled"], groups=np.r_[np.zeros(400, int), np.arange(30) % 10]).report_
    assert report.n_overlapping == 400
    assert report.verdict == "cannot tell"


def test_one_split_of_the_users_own_is_enough():
    model = auto(wide(0, 0), ["pooled"], cv=[(np.arange(410), np.arange(410, 430))])
    assert model.report_.verdict == "helps"


def test_a_source_with_other_class_frequencies_does_not_hurt():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        y = np.r_[np.arange(400) % 2, np.arange(100) < 5]
        data = Data(rng.normal(size=(500, 8)) + 0.4 * y[:, np.newaxis], y, np.repeat([0, -1], [400, 100]))
        report = auto(data, ["pooled"]).report_
        assert report.pooled_ratio.low > 1
        assert report.verdict != "hurts"


def test_a_source_with_another_mean_does_not_hurt():
    data = make(0, 200, 30, n_classes=0, turn=0)
    report = auto(data._replace(y=data.y + 20 * (data.domain < 0)), ["pooled"]).report_
    assert report.loss_ratio.low > 1
    assert report.verdict == "cannot tell"
    assert "off only in its mean" in " ".join(str(report).split())


def test_a_source_that_predicts_the_target_hurts_if_no_candidate_can_use_it():
    data = make(0, 200, 30, n_classes=0, turn=0)
    report = auto(data._replace(y=np.where(data.domain < 0, 1, 10) * data.y), ["pooled"]).report_
    assert report.loss_ratio.low > 1
    assert report.verdict == "hurts"


def test_a_gain_over_a_constant_target_only_model_proves_nothing():
    report = auto(
        wide(0, 2), ["pooled"], LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1), n_folds=2
    ).report_
    assert report.verdict == "cannot tell"
    assert "Target-only predicts the same" in str(report)


@pytest.mark.parametrize("learner", [LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1), DummyRegressor()])
def test_a_fit_that_ends_up_constant_warns(learner):
    data = make(0, 10, 20, n_classes=2 * isinstance(learner, LGBMClassifier))
    with pytest.warns(wk.TransferWarning, match="the same for every target row"):
        auto(data, estimator=learner, n_folds=2)


def test_on_lightgbm_the_probabilities_beat_the_base_rate(shared_data):
    X = pd.read_csv(shared_data / "heart.csv")
    is_target, y = (X.pop("domain") == "va").to_numpy(), (X.pop(X.columns[-1]) > 0).to_numpy(int)
    X = pd.get_dummies(X).to_numpy(float)
    learner = LGBMClassifier(learning_rate=0.05, num_leaves=15, min_child_samples=10, n_jobs=1, verbose=-1)
    gains = []
    for seed in range(3):
        labelled, test = np.split(np.random.default_rng(seed).permutation(np.flatnonzero(is_target)), [50])
        train = np.r_[np.flatnonzero(~is_target), labelled]
        model = auto(Data(X[train], y[train], -is_target[train].astype(int)), estimator=learner, n_folds=3)
        base_rate = np.full(len(test), y[labelled].mean())
        gains.append(log_loss(y[test], base_rate) - log_loss(y[test], model.predict_proba(X[test])))
    assert np.mean(gains) > 0


class ReversesTheSource(wk.estimators.TransferRegressor):
    def fit_sample(self, sample):
        self.model_ = wk.learners.Ridge().fit(sample.X, np.where(sample.rows("source"), -sample.y, sample.y))

    def predict(self, X):
        return self.model_.predict(self.check_features(X))


def test_after_hurts_a_users_candidate_stays_only_if_it_beats_target_only():
    data = wk.datasets.make_shift(300, 40, n_features=20, concept_shift=0, regression=True, random_state=0)
    candidates = {"reversed": ReversesTheSource(), "as it is": wk.learners.Ridge()}
    model = wk.AutoTransferRegressor(candidates, random_state=0)
    model.fit(data.X, np.where(data.is_target, data.y, -data.y), sample_domain=data.sample_domain)
    assert model.report_.verdict == "hurts"
    assert model.report_.candidate_weights["as it is"] == 0
    assert model.report_.candidate_weights["reversed"] > 0.5
