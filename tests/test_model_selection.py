import numpy as np
import pytest

from weightkit import WeightkitError
from weightkit.model_selection import TargetKFold, TargetShuffleSplit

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
