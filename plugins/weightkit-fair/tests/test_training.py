"""The rules at their defaults close the gaps on new rows, whatever trains the model."""

from functools import partial

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import SGDClassifier
from weightkit_fair import DemographicParity, EqualizedOdds, Reweighing, odds_gap, parity_gap

import weightkit as wk
from weightkit.integrations import LightGBMCallback, XGBoostCallback

N = 3000
each_goal = pytest.mark.parametrize(
    ("rule", "gap"), [(DemographicParity(), parity_gap), (EqualizedOdds(), odds_gap)], ids=["parity", "odds"]
)


def draw(n_subgroups=2, shares=(0.6,), signal=1.5):
    """Return training rows and new rows. The second column is a proxy of the subgroup, which sways y."""
    random = np.random.default_rng(0)
    subgroup = random.integers(n_subgroups, size=8 * N)
    advantage = np.linspace(-1, 1, n_subgroups)[subgroup]
    X = random.normal(size=(len(subgroup), 3))
    X[:, 1] += 2 * advantage
    merit = signal * (X[:, 0] + 0.7 * advantage) + random.logistic(size=len(X))
    y = np.digitize(merit, np.quantile(merit, shares))
    return [(X[rows], y[rows], {"subgroup": subgroup[rows]}) for rows in (slice(N), slice(N, None))]


def in_lightgbm(scheme, X, y, side, n_trees=100, rate=0.1):
    loop = wk.Reweighter(scheme, None, y, side=side, n_rounds=n_trees)
    model = LGBMClassifier(n_estimators=n_trees, learning_rate=rate, num_leaves=4, n_jobs=1, verbose=-1)
    return model.fit(X, y, callbacks=[LightGBMCallback(loop)])


def in_xgboost(scheme, X, y, side):
    xgboost = pytest.importorskip("xgboost")
    loop, data = wk.Reweighter(scheme, None, y, side=side, n_rounds=50), xgboost.DMatrix(X, y)
    settings = {"objective": "binary:logistic", "max_depth": 2, "nthread": 1}
    booster = xgboost.train(settings, data, 50, callbacks=[XGBoostCallback(loop, data)])
    model = xgboost.XGBClassifier()
    model.load_model(booster.save_raw())
    return model


def in_gradient_boosting(scheme, X, y, side):
    model = wk.GradientTransferClassifier(scheme.as_stagewise(), n_estimators=60, random_state=0)
    return model.fit(X, y, side=side)


def in_a_vote(scheme, X, y, side):
    return wk.BoostingClassifier(scheme, random_state=0).fit(X, y, side=side)


def in_refits(scheme, X, y, side):
    loop = wk.Reweighter(scheme, None, y, side=side, n_rounds=30)
    for _ in range(30):
        model = wk.learners.Logistic().fit(X, y, sample_weight=loop.weights)
        loop.update(model.predict_proba(X))
    return model


def in_mini_batches(scheme, X, y, side, batches_a_round=15):
    random = np.random.default_rng(0)
    network = SGDClassifier("log_loss", learning_rate="constant", eta0=0.001, random_state=0)
    network.partial_fit(X[:200], y[:200], classes=[0, 1])
    loop = wk.Reweighter(scheme, None, y, side=side, n_rounds=300 // batches_a_round)
    batches = np.reshape([random.permutation(N) for _ in range(20)], (300, 200))
    for step, rows in enumerate(batches, 1):
        losses = -np.log(network.predict_proba(X[rows])[np.arange(200), y[rows]])
        network.partial_fit(X[rows], y[rows], sample_weight=loop.weigh(rows, losses=losses))
        if step % batches_a_round == 0:
            loop.update()
    return network


def assert_narrows(rule, gap, rows, fit=in_lightgbm, to=1 / 3):
    """The gap on new rows falls to this share of the plain model's, and not by giving up on accuracy."""
    train, test = rows
    plain, fair = (fit(wk.Scheme(rules), *train) for rules in ([], [rule]))
    assert gap(plain, *test) < -0.2
    assert gap(fair, *test) > to * gap(plain, *test)
    assert fair.score(*test[:2]) > plain.score(*test[:2]) - 0.12


@each_goal
@pytest.mark.parametrize(
    "fit", [in_lightgbm, in_xgboost, in_gradient_boosting, in_a_vote, in_refits, in_mini_batches]
)
def test_in_every_trainer(rule, gap, fit):
    assert_narrows(rule, gap, draw(), fit)


@each_goal
@pytest.mark.parametrize("batches_a_round", [1, 4])
def test_with_many_rounds_in_an_epoch(rule, gap, batches_a_round):
    assert_narrows(rule, gap, draw(), partial(in_mini_batches, batches_a_round=batches_a_round))


@pytest.mark.parametrize("fit", [in_lightgbm, in_xgboost, in_gradient_boosting, in_a_vote, in_mini_batches])
def test_reweighing_narrows_the_gap(fit):
    assert_narrows(Reweighing(), parity_gap, draw(), fit, to=1 / 2)


@each_goal
@pytest.mark.parametrize(("n_trees", "rate"), [(50, 0.1), (50, 0.5), (1000, 0.01), (1000, 0.05)])
def test_with_few_or_many_trees(rule, gap, n_trees, rate):
    assert_narrows(rule, gap, draw(), partial(in_lightgbm, n_trees=n_trees, rate=rate))


@each_goal
def test_a_model_that_overreacts_does_not_swing(rule, gap):
    # With so little signal, a small change of weight flips the predictions of a whole subgroup.
    assert_narrows(rule, gap, draw(shares=[0.5], signal=0.3), in_refits)


@each_goal
@pytest.mark.parametrize("settings", [{"n_subgroups": 12}, {"shares": [0.33, 0.67]}], ids=str)
def test_with_many_subgroups_or_three_classes(rule, gap, settings):
    assert_narrows(rule, gap, draw(**settings), to=1 / 2)


@each_goal
@pytest.mark.parametrize("labels", [[0, 1], [0]], ids=["both labels", "an empty cell"])
def test_a_subgroup_of_twenty_rows_does_not_upset_the_others(rule, gap, labels):
    train, test = draw()
    _, y, side = train
    side["subgroup"][np.flatnonzero(np.isin(y, labels))[:20]] = 2
    assert_narrows(rule, gap, (train, test))


@pytest.mark.parametrize("rule", [DemographicParity(), EqualizedOdds(), Reweighing()])
def test_a_class_of_two_percent_is_neither_lost_nor_overcalled(rule):
    train, (X, _, _) = draw(shares=[0.98], signal=4)
    assert 0.005 < in_lightgbm(wk.Scheme([rule]), *train).predict(X).mean() < 0.04


def test_the_tolerance_trades_the_gap_for_accuracy():
    train, test = draw()
    tolerances = np.array([0, 0.05, 0.1, 0.15])
    models = [in_lightgbm(wk.Scheme([DemographicParity(each)]), *train) for each in tolerances]
    # The two subgroups are equally large, so each lies one tolerance from everybody's rate.
    assert [-parity_gap(model, *train) for model in models] == pytest.approx(2 * tolerances, abs=0.02)
    assert np.diff([model.score(*test[:2]) for model in models]).min() > 0
