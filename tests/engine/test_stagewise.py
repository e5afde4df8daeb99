"""Stagewise sums against LightGBM's own and a naive loop, and what the rules see in them."""

import attrs
import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import weightkit as wk
from tests.data import Data, fit_gradient, flipped, gradient, make
from tests.oracles import naive_sum
from weightkit import parts, rules
from weightkit.core import WeightError
from weightkit.learners import Tree

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

SEEDS = st.integers(0, 1000)
N_CLASSES = st.sampled_from([0, 2, 3])


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_with_no_rules_the_model_is_lightgbms_own(n_classes):
    data = make(n_source=400, n_target=400, n_classes=n_classes)  # A smaller target would move the bins.
    data.X[::7, 1] = np.nan
    ours = fit_gradient(
        wk.Scheme(), data, Tree(15, min_leaf_weight=3, l2=1), n_estimators=40, learning_rate=0.1
    )
    theirs = (lightgbm.LGBMClassifier if n_classes else lightgbm.LGBMRegressor)(
        n_estimators=40,
        learning_rate=0.1,
        num_leaves=15,
        max_bin=63,
        min_child_weight=3,
        reg_lambda=1,
        min_child_samples=0,
        min_data_in_bin=1,
        n_jobs=1,
        verbose=-1,
    ).fit(np.c_[data.X, data.domain >= 0], data.y)
    as_target = np.c_[data.X, np.zeros(800)]
    expected = theirs.booster_.predict(as_target)
    assert_allclose(
        outputs(ours, data.X), np.c_[1 - expected, expected] if n_classes == 2 else expected, atol=1e-6
    )


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_naive_loop_agrees_round_by_round(n_classes):
    data = make(n_classes=n_classes, turn=1.5)
    scheme = wk.Scheme(
        [rules.ErrorUpweight(), rules.GapPenalty(-0.3), rules.TargetRelief(), rules.Clip(0.02)]
    )
    model = fit_gradient(scheme, data, Ridge(), learning_rate=0.3)
    assert (model.history_.filter(like="moved:").sum() > 0).all()
    weights, stages = naive_sum.gapboost(*data, Ridge, n_rounds=8, rate=0.3, rho=-0.3, cap=0.02)
    assert_allclose(model.sample_weights_, weights, rtol=1e-6)
    ours = (
        [p[:, 1] for p in model.staged_predict_proba(data.X)]
        if n_classes
        else list(model.staged_predict(data.X))
    )
    assert_allclose(ours, stages, atol=1e-6)


@attrs.frozen(eq=False)
class Spy(rules.Factor):
    seen: list

    def log_factor(self, round):
        self.seen.append({rows: round.fit(rows) for rows in ("all", "source", "target")})
        assert round.member is round.fit("all")
        return np.zeros(round.sample.n_rows)


def test_rules_see_whole_models_of_the_users_own_labels():
    data, seen = flipped(n_target=30), []
    data = data._replace(y=np.array(["no", "yes"])[data.y])
    model = fit_gradient(wk.Scheme([Spy(seen)]), data)
    target = data.domain < 0
    for fits, stage in zip(seen, model.staged_predict_proba(data.X), strict=True):
        assert_allclose(fits["all"].probabilities[target], stage[target], atol=1e-12)
        assert_allclose(fits["all"].model.predict_proba(data.X), stage, atol=1e-12)
        assert fits["target"].model is seen[0]["target"].model
    first = seen[0]
    assert first["target"].loss[target].mean() < 0.1 < 0.8 < first["source"].loss[target].mean()
    assert_array_equal(first["target"].predictions, first["target"].model.predict(data.X))


def test_the_rows_are_binned_once_however_many_rounds(monkeypatch):
    sizes, build = [], lightgbm.Dataset.__init__

    def counted(self, data, *arguments, **options):
        sizes.append(None if data is None else len(data))
        build(self, data, *arguments, **options)

    monkeypatch.setattr(lightgbm.Dataset, "__init__", counted)
    fit_gradient("gapboost", make(n_source=1200), n_estimators=12)
    # The rows that set the bins' edges, all rows, the source as a view of them, and the target.
    assert sizes == [2400, 1225, None, 25]


def test_the_intercept_follows_the_weights_when_no_tree_can_split():
    data = make(n_source=200, n_target=10)
    data = data._replace(y=np.r_[np.arange(200) % 20 > 0, np.arange(10) < 2] * 1)
    model = fit_gradient(wk.schemes.gradient_fine_tuning(after=0.0), data, Tree(min_leaf_weight=1e6))
    assert model.predict_proba(data.X[:1])[0, 1] == pytest.approx(0.2, abs=0.03)


def test_a_rule_cannot_revive_a_row_that_the_sum_left_out():
    @attrs.frozen
    class Reset(rules.Constraint):
        def project(self, log_weights, round):
            return np.zeros(len(log_weights))

    with pytest.raises(WeightError, match="started with none"):
        fit_gradient(wk.Scheme([Reset()], initial=parts.TargetShare(1)), make())


@settings(max_examples=12)
@given(SEEDS, N_CLASSES)
def test_a_weight_of_three_is_three_rows(seed, n_classes):
    data = make(seed, 30, 12, n_classes=n_classes)
    counts = np.random.default_rng(seed).integers(1, 4, 42)
    scheme = wk.schemes.gradient_fine_tuning(0.5, 0.8).with_rule("decay", rules.SourceDecay())
    weighted = fit_gradient(scheme, data, Ridge(), counts, n_estimators=3)
    repeated = fit_gradient(
        scheme, Data(*(np.repeat(c, counts, axis=0) for c in data)), Ridge(), n_estimators=3
    )
    assert_allclose(outputs(weighted, data.X), outputs(repeated, data.X), atol=1e-8)


@settings(max_examples=12)
@given(SEEDS, N_CLASSES)
def test_a_rule_that_moves_nothing_changes_nothing(seed, n_classes):
    data = make(seed, 40, 15, n_classes=n_classes)
    with_spy = fit_gradient(wk.Scheme([Spy([]), rules.Clip(1.0)]), data, n_estimators=3)
    assert_array_equal(
        outputs(with_spy, data.X), outputs(fit_gradient(wk.Scheme(), data, n_estimators=3), data.X)
    )


@settings(max_examples=12)
@given(SEEDS, N_CLASSES)
def test_factors_commute_and_the_target_rule_spares_the_target(seed, n_classes):
    data = make(seed, 40, 15, n_classes=n_classes, turn=2)
    named = {"gap": rules.GapPenalty(), "target": rules.TargetRelief()}
    forwards, backwards = (
        fit_gradient(wk.Scheme(dict(order(named.items()))), data, n_estimators=2).sample_weights_
        for order in (list, reversed)
    )
    assert_allclose(forwards, backwards)
    assert_allclose(forwards[1, 40:], forwards[1, -1])
    assert forwards[1, 40:].sum() >= forwards[0, 40:].sum() - 1e-12


@settings(max_examples=12)
@given(SEEDS, N_CLASSES)
def test_a_target_share_of_one_is_the_model_of_the_target_alone(seed, n_classes):
    data = make(seed, 30, 30, n_classes=n_classes)
    data.y[-3:] = data.y[-3:] if not n_classes else np.arange(3) % n_classes
    shared = fit_gradient(wk.Scheme(initial=parts.TargetShare(1)), data, Tree(4, min_leaf_weight=1))
    alone = gradient(wk.Scheme(), data, Tree(4, min_leaf_weight=1)).fit(data.X[30:], data.y[30:])
    assert_allclose(outputs(shared, data.X), outputs(alone, data.X), atol=1e-9)
