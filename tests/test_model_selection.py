import numpy as np
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.data import make
from weightkit import BoostingClassifier, WeightkitError
from weightkit.model_selection import TargetKFold, TargetShuffleSplit, TargetTimeSplit

DOMAIN = np.tile(["old", "new", "older"], 20)
TARGET, SOURCE = set(range(1, 60, 3)), {*range(0, 60, 3), *range(2, 60, 3)}
RARE = np.isin(np.arange(60), [1, 4, 7, 10])


@pytest.mark.parametrize("shuffle", [False, True])
def test_folds_test_each_target_row_once_and_train_on_all_the_source(shuffle):
    splitter = TargetKFold(DOMAIN, 3, target_domain="new", shuffle=shuffle, random_state=0)
    splits = list(splitter.split(DOMAIN))
    assert len(splits) == splitter.get_n_splits() == 3
    assert sorted(row for _, test in splits for row in test) == sorted(TARGET)
    assert all(set(train) == SOURCE | TARGET - set(test) for train, test in splits)


@pytest.mark.parametrize(("n_labelled", "count"), [(7, 7), (0.25, 5), (0.001, 1)])
def test_shuffled_splits_label_the_asked_number(n_labelled, count):
    splitter = TargetShuffleSplit(DOMAIN, 4, n_labelled=n_labelled, target_domain="new", random_state=0)
    for (train, test), (again, _) in zip(splitter.split(), splitter.split(), strict=True):
        assert set(train) == set(again) == SOURCE | TARGET - set(test)
        assert len(test) == 20 - count


def test_stratified_splits_spread_a_rare_class():
    settings = {"target_domain": "new", "stratify": True, "random_state": 0}
    assert all(
        RARE[test].sum() == 1 for _, test in TargetKFold(DOMAIN, 4, shuffle=True, **settings).split(y=RARE)
    )
    assert all(
        RARE[train].sum() == 1
        for train, _ in TargetShuffleSplit(DOMAIN, n_labelled=5, **settings).split(y=RARE)
    )


def test_the_repr_leaves_out_the_domains():
    assert repr(TargetKFold(DOMAIN)).startswith("TargetKFold(<60 domains>, n_splits=5")


@pytest.mark.parametrize(
    ("splitter", "X", "message"),
    [
        (TargetKFold(DOMAIN), None, "target_domain="),
        (TargetKFold(DOMAIN, target_domain="new"), np.zeros(9), "X has 9 rows"),
        (TargetKFold(DOMAIN, 21, target_domain="new"), None, "Lower n_splits"),
        (TargetKFold(DOMAIN, target_domain="new", stratify=True), None, "Pass y"),
        (TargetShuffleSplit(DOMAIN, n_labelled=20, target_domain="new"), None, "below 20"),
        (TargetShuffleSplit(DOMAIN, n_labelled=2.5, target_domain="new"), None, "whole number"),
    ],
)
def test_impossible_splits_are_refused(splitter, X, message):
    with pytest.raises(WeightkitError, match=message):
        next(splitter.split(X))


X, Y, VISITED = make(0, 40, 36)
PATIENT = np.r_[np.arange(40) + 10, np.repeat(np.arange(12), 3)]  # Patients 10 and 11 are in both domains.
SPLITTERS = [
    TargetKFold(VISITED, 4),
    TargetKFold(VISITED, 4, shuffle=True, stratify=True, random_state=0),
    TargetShuffleSplit(VISITED, 4, n_labelled=13, stratify=True, random_state=0),
    TargetTimeSplit(VISITED, 3),
]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=repr)
def test_no_group_is_on_both_sides(splitter):
    splits = list(splitter.split(X, Y, PATIENT))
    assert len(splits) == splitter.get_n_splits()
    for train, test in splits:
        assert not set(PATIENT[train]) & set(PATIENT[test])
        assert set(train[train < 40]) == {row for row in range(40) if PATIENT[row] not in PATIENT[test]}


@pytest.mark.parametrize("splitter", SPLITTERS, ids=repr)
def test_no_copy_of_a_test_row_is_trained_on(splitter):
    for train, test in splitter.split(X[PATIENT], Y[PATIENT]):
        assert not set(PATIENT[train]) & set(PATIENT[test])


def test_whole_groups_are_labelled_as_near_to_the_number_as_they_allow():
    groups = np.r_[np.arange(40) + 100, np.repeat(np.arange(10), [1, 2, 3, 4, 5, 1, 2, 6, 6, 6])]
    splits = TargetShuffleSplit(VISITED, 20, n_labelled=15, random_state=0).split(groups=groups)
    assert all(abs(len(train) - 55) <= 3 and len(train) + len(test) == 76 for train, test in splits)


def test_the_earliest_rows_are_labelled_and_rows_of_one_time_stay_together():
    time = np.r_[np.arange(40), np.arange(36)[::-1] // 4]
    ((train, test),) = TargetTimeSplit(VISITED, 1, time=time, n_labelled=7).split()
    assert (train.tolist(), test.tolist()) == ([*range(40), *range(68, 76)], [*range(40, 68)])
    ((train, _),) = TargetTimeSplit(VISITED, 1, time=time, n_labelled=7, future_source=False).split()
    assert train.tolist() == [0, 1, *range(68, 76)]


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (TargetKFold(VISITED), "1 groups of target rows cannot fill 5 folds"),
        (TargetShuffleSplit(VISITED), "all one group"),
        (TargetTimeSplit(VISITED), "allow 0 of the 5 splits"),
    ],
)
def test_too_few_groups_are_refused(splitter, message):
    with pytest.raises(WeightkitError, match=message):
        next(splitter.split(groups=VISITED))


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_searches_hand_the_groups_to_the_splitter(routed, piped):
    model, cv = BoostingClassifier("balanced"), TargetKFold(VISITED, 3)
    expected = [
        model.fit(X[train], Y[train], sample_domain=VISITED[train]).score(X[test], Y[test])
        for train, test in cv.split(X, Y, PATIENT)
    ]
    model = Pipeline([("same", FunctionTransformer()), ("last", model)]) if piped else model
    params = {"last__sample_domain" if piped and not routed else "sample_domain": VISITED}
    arguments = {"params": params | {"groups": PATIENT}} if routed else {"params": params, "groups": PATIENT}
    with sklearn.config_context(enable_metadata_routing=routed):
        assert cross_val_score(model, X, Y, cv=cv, **arguments).tolist() == expected
        search = GridSearchCV(model, {}, cv=cv).fit(X, Y, groups=PATIENT, **params)
    assert search.best_score_ == pytest.approx(np.mean(expected))
