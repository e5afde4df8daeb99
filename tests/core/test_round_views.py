"""What a round shows beyond its member: folds, the ensemble, residuals and leaves."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import weightkit as wk
from tests.data import Data, booster, fit, fit_gradient, gradient, make
from tests.levels import watching
from weightkit import parts, rules
from weightkit.engine.stagewise.building import SumBuilder
from weightkit.learners import Stump, Tree

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

DATA = make()
N = len(DATA.y)
both_engines = pytest.mark.parametrize("run", [fit, fit_gradient])


def outputs(fit):
    return fit.predictions if fit.sample.classes is None else fit.probabilities


def test_progress_ends_at_one():
    scheme, seen = watching(lambda round: round.progress)
    fit(scheme, DATA, n_estimators=4)
    assert seen == [0.25, 0.5, 0.75, 1]


def test_residuals_and_the_probability_of_the_label():
    member = wk.testing.fake_round(y=["b", "a"], probabilities={"all": [[0.3, 0.7], [0.4, 0.6]]}).member
    assert_allclose(member.residuals, [[-0.3, 0.3], [0.6, -0.6]])
    assert_allclose(member.label_probabilities, [0.7, 0.4])
    member = wk.testing.fake_round(y=[1.5, 2], predictions={"all": [1, 3]}, task="regression").member
    assert_allclose(member.residuals, [0.5, -1])


def test_the_log_loss_is_finite_and_in_a_regression_has_a_mean_of_one():
    member = wk.testing.fake_round(y=[1, 0], probabilities={"all": [[0.3, 0.7], [0, 1]]}).member
    assert_allclose(member.log_loss, -np.log([0.7, 1e-12]))
    rows = {"y": [1.5, 2], "sample_weight": [2, 1], "task": "regression"}
    assert_allclose(wk.testing.fake_round(**rows, predictions={"all": [1, 3]}).member.log_loss, [0.5, 2])
    assert not wk.testing.fake_round(**rows, predictions={"all": [1.5, 2 + 1e-15]}).member.log_loss.any()


@pytest.mark.parametrize("build", [booster, gradient])
@pytest.mark.parametrize("rows", ["all", "source", "target"])
def test_no_label_of_a_group_or_copy_reaches_its_out_of_fold_output(build, rows):
    X, y, domain = make(n_classes=0)
    groups = np.arange(N) % 30  # Across the domains.
    X[[1, 2, 3, 4, 5, 6, 7, 8]] = X[[100, 80, 81, 82, 83, 84, 85, 86]]
    related = np.isin(groups, [groups[1], groups[100]])

    def out_of_fold(y):
        scheme, seen = watching(lambda round: round.out_of_fold(rows).predictions)
        build(scheme, Data(X, y, domain), n_estimators=2).fit(X, y, sample_domain=domain, groups=groups)
        assert_allclose(*seen)
        return seen[0]

    # Too small a change to reorder the labels, by which the folds are stratified.
    before, after = out_of_fold(y), out_of_fold(y + 1e-4 * related)
    assert before.shape == (N,)
    assert_allclose(before[related], after[related], rtol=1e-12)
    assert np.abs(before - after).max() > 1e-7


def test_out_of_fold_trains_on_the_rows_asked_for():
    X, y, domain = make(n_target=4, n_classes=0)
    scheme, seen = watching(lambda round: round.out_of_fold("target").residuals)
    fit(scheme, Data(X, y, domain), Ridge(), n_estimators=1)
    for row in range(-4, 0):
        others = np.setdiff1d(range(-4, 0), row)
        assert seen[0][row] == pytest.approx(y[row] - Ridge().fit(X[others], y[others]).predict(X)[row])


@both_engines
def test_out_of_fold_on_three_rows_with_a_rare_class_and_a_row_of_no_weight(run):
    data = Data(np.arange(8.0).reshape(4, 2) ** 2, np.array(["a", "b", "a", "c"]), np.array([0, 0, -1, -1]))
    scheme, seen = watching(lambda round: round.out_of_fold())
    run(scheme, data, sample_weight=[1, 1, 1, 0], n_estimators=1)
    assert_allclose(seen[0].probabilities.sum(axis=1), [1, 1, 1])
    assert (seen[0].predictions[1], seen[0].loss[1]) == ("a", 1)


def test_a_rule_that_cannot_hold_anything_out_is_skipped_with_a_warning():
    scheme, seen = watching(lambda round: round.out_of_fold())
    with pytest.warns(wk.TransferWarning, match="single group"):
        booster(scheme, DATA).fit(DATA.X, DATA.y, groups=np.zeros(N))
    assert not seen


def test_a_sum_fits_its_folds_once(monkeypatch):
    sizes, original = [], SumBuilder._auxiliary
    monkeypatch.setattr(SumBuilder, "_auxiliary", lambda *args: sizes.append(len(args[1])) or original(*args))
    fit_gradient(watching(lambda round: round.index % 2 and round.out_of_fold(n_folds=3))[0], DATA)
    assert sizes == [70, 70, 70]


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize(
    ("n_classes", "combiner"),
    [
        (3, parts.WeightedVote()),
        (2, parts.LastHalf(parts.SoftVote())),
        (0, parts.WeightedMedian()),
        (0, None),
    ],
)
def test_the_ensemble_is_the_model_so_far(n_classes, combiner, every):
    data = make(n_classes=n_classes)
    scheme, seen = watching(lambda round: None if round.index % every else outputs(round.ensemble))
    scheme = scheme.with_rule("error", rules.ErrorUpweight())
    if combiner is None:
        model = fit_gradient(scheme, Data(data.X, data.y, None))
    else:
        model = booster(scheme, data, n_estimators=7).set_params(scheme__combiner=combiner).fit(*data[:2])
    stages = model.staged_predict_proba(data.X) if n_classes else model.staged_predict(data.X)
    assert_allclose(seen[::every], list(stages)[::every], atol=1e-9)


class CountingRidge(Ridge):
    n_predicted = 0

    def predict(self, X):
        CountingRidge.n_predicted += len(X) == N
        return super().predict(X)


@pytest.mark.parametrize("combiner", [parts.WeightedMean(), parts.WeightedMedian()])
def test_reading_the_ensemble_runs_no_member_again(combiner, monkeypatch):
    monkeypatch.setattr(CountingRidge, "n_predicted", 0)
    data = make(n_classes=0)
    model = booster(watching(lambda round: round.ensemble)[0], data, CountingRidge(), n_estimators=10)
    model.set_params(scheme__combiner=combiner).fit(data.X, data.y, sample_domain=data.domain)
    assert CountingRidge.n_predicted == 10


def is_constant_in_each_leaf(values, leaves):
    return len(set(leaves)) > 1 and pd.Series(values).groupby(leaves).agg(np.ptp).max() < 1e-9


@pytest.mark.parametrize(
    "learner", [Stump(), Tree(4), make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=2))]
)
def test_the_leaves_of_a_member_that_votes(learner):
    scheme, seen = watching(lambda round: round.member)
    fit(scheme, make(n_classes=0) if isinstance(learner, Tree) else DATA, learner, n_estimators=1)
    assert is_constant_in_each_leaf(outputs(seen[0]).reshape(N, -1)[:, 0], seen[0].leaves)


@pytest.mark.parametrize("learner", [None, DecisionTreeRegressor(max_depth=2)])
def test_the_leaves_of_a_sum_are_those_of_its_latest_step(learner):
    scheme, seen = watching(lambda round: (round.member.predictions, round.member.leaves))
    fit_gradient(scheme, make(n_classes=0), learner, n_estimators=6, learning_rate=0.5)
    for (before, _), (after, leaves) in pairwise(seen):
        assert is_constant_in_each_leaf(after - before, leaves)


@pytest.mark.parametrize(
    ("run", "n_classes", "learner", "shape"),
    [
        (fit_gradient, 2, None, (N,)),
        (fit_gradient, 3, None, (N, 3)),
        (fit_gradient, 3, DecisionTreeRegressor(max_depth=2), (N, 3)),
        (fit_gradient, 2, Ridge(), None),
        (fit, 2, RandomForestClassifier(4, max_depth=2), (N, 4)),
        (fit, 2, None, None),
    ],
)
def test_several_trees_give_a_column_each_and_no_tree_gives_none(run, n_classes, learner, shape):
    scheme, seen = watching(lambda round: round.member.leaves)
    run(scheme, make(n_classes=n_classes), learner, n_estimators=2)
    assert getattr(seen[1], "shape", None) == shape


def test_a_step_with_no_split_has_one_leaf():
    scheme, seen = watching(lambda round: round.member.leaves)
    fit_gradient(scheme, DATA, Tree(min_leaf_weight=1e6), n_estimators=2)
    assert_array_equal(seen, np.zeros((2, N)))
