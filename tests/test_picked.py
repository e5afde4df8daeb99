"""Only the checks that were picked at random score a model, and the rows of an item stay together."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import weightkit as wk
from weightkit.core import DataError
from weightkit.core.folds import held_out_rows, target_folds
from weightkit.core.validation import read_sample

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
DOMAIN = np.repeat([0, -1], [120, 80])
PICKED = np.array([None] * 120 + ["random", "doubt"] * 40)
RANDOM, DOUBTED = (np.flatnonzero(reason == PICKED) for reason in ("random", "doubt"))
# The doubted rows are the hard ones: their noise is twenty times the others'.
Y = X[:, 0] + RNG.normal(size=200) * np.where(PICKED == "doubt", 2, 0.1)
SIDE = {"picked": PICKED}


def sample_of(side=SIDE, **arguments):
    return read_sample(X, Y, sample_domain=DOMAIN, side=side, task="regression", **arguments)[0]


def auto(side):
    model = wk.AutoTransferRegressor(estimator="ridge", n_folds=2, random_state=0)
    return model.fit(X, Y, sample_domain=DOMAIN, side=side)


def search(side):
    model = wk.BoostingRegressor("pooled", Ridge(), n_estimators=1)
    searcher = wk.TargetSearchCV(
        model, {"estimator__alpha": [1, 1e4]}, scoring="neg_mean_squared_error", cv=2
    )
    return searcher.fit(X, Y, sample_domain=DOMAIN, side=side)


def study(side, **settings):
    models = {"pooled ridge": wk.BoostingRegressor("pooled", Ridge(), n_estimators=1)}
    return wk.compare(
        models, X, Y, sample_domain=DOMAIN, side=side, repeats=2, scoring="neg_mean_squared_error", **settings
    )


@pytest.mark.parametrize(
    "cv", [None, KFold(4), [(np.r_[:160], np.r_[160:200]), (np.r_[:120, 160:200], np.r_[120:160])]]
)
def test_each_random_check_is_tested_and_no_other(cv):
    assert sorted(held_out_rows(target_folds(sample_of(), 4, 0, cv))) == RANDOM.tolist()


@pytest.mark.parametrize("cv", [None, KFold(4)])
def test_the_doubted_checks_are_trained_on(cv):
    assert all(np.isin(DOUBTED, train).all() for train, _ in target_folds(sample_of(), 4, 0, cv))


def test_in_time_only_the_earlier_doubted_checks_are_trained_on():
    for train, test in target_folds(sample_of(time=np.arange(200)), 3, 0):
        assert np.isin(test, RANDOM).all()
        assert train.tolist() == list(range(test.min()))


@pytest.mark.parametrize("unmarked", ["random", "doubt"])
def test_one_mark_tells_the_checks_apart(unmarked):
    sample = sample_of({"picked": np.where(unmarked == PICKED, None, PICKED)})
    assert sorted(held_out_rows(target_folds(sample, 4, 0))) == RANDOM.tolist()


def test_an_automatic_fit_takes_its_intervals_and_its_verdict_from_the_random_checks():
    model = auto(SIDE)
    assert np.ptp(model.predict_interval(X[:1])) < 2 < np.ptp(auto(None).predict_interval(X[:1]))
    assert (model.report_.n_target, model.report_.n_independent) == (80, 40)
    assert "On 40 target rows held out" in str(model.report_)
    assert model.row_relevance_[DOUBTED].all()


def test_a_search_and_a_study_score_the_random_checks():
    assert search(SIDE).best_score_ > -0.2 > -1 > search(None).best_score_
    found = study(SIDE, random_state=0)
    assert found.summary.loc["pooled ridge", "score"] > -0.2
    assert "Only the 40 random checks are scored" in " ".join(str(found).split())


@pytest.mark.parametrize("n_random", [0, 1, 4])
@pytest.mark.parametrize("first_labels", [{}, {"first_label": X[:, 0]}])
def test_too_few_random_checks_give_a_model_and_no_verdict(n_random, first_labels):
    model = auto(
        {"picked": np.where(np.isin(range(200), RANDOM[:n_random]), "random", "doubt")} | first_labels
    )
    assert model.report_.verdict == "cannot tell"
    assert f"says that of {n_random} of the 80 checked rows" in model.report_.obstacle
    assert np.corrcoef(model.predict(X), X[:, 0])[0, 1] > 0.9


@pytest.mark.parametrize("run", [search, study])
def test_too_few_random_checks_to_score_on_are_refused(run):
    with pytest.raises(DataError, match="says that of 0 of the 80 checked rows"):
        run({"picked": ["doubt"] * 200})


def test_a_studys_own_splits_may_not_test_on_doubted_checks():
    with pytest.raises(DataError, match="does not mark as random"):
        study(SIDE, cv=lambda dataset: [(np.r_[:160], np.r_[160:200])])


@pytest.mark.parametrize("groups", [None, np.arange(200) // 2])
def test_no_item_straddles_a_fold(groups):
    items = np.where(np.arange(200) % 5 == 0, np.nan, np.arange(200) % 70)
    folds = target_folds(sample_of({"item": items}, groups=groups), 4, 0)
    assert len(folds) > 1
    for train, test in folds:
        assert not np.isin(items[test], items[train]).any()
        assert groups is None or not np.isin(groups[test], groups[train]).any()


def test_a_study_counts_an_item_once():
    assert "(in 20 groups)" in " ".join(str(study({"item": np.arange(200) // 4})).split())
