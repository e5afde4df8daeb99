import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from tests.data import Data, fit, flipped, make
from weightkit import WeightkitError, diagnostics, schemes


def call(function, data, *model, **settings):
    return function(*model, data.X, data.y, sample_domain=data.domain, **settings)


@pytest.mark.parametrize(
    ("loss", "n_classes"), [("logistic", 2), ("logistic", 3), ("hinge", 2), ("squared", 0), ("absolute", 0)]
)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 9999),
    n_target=st.integers(1, 15),
    turn=st.floats(0, 2),
    penalty=st.floats(1e-2, 10),
    eta=st.floats(0.02, 0.48),
)
def test_the_gap_is_not_negative_and_lemma_1_holds(loss, n_classes, seed, n_target, turn, penalty, eta):
    data = make(seed, 25, n_target, n_classes=n_classes, turn=turn)
    assume(len(set(data.y)) > 1)
    weights = np.random.default_rng(seed).exponential(size=len(data.y)) ** 2
    settings = {"weights": weights, "loss": loss, "penalty": penalty, "eta": eta, "discrepancy": 0}
    bounds = call(diagnostics.linear_bounds, data, **settings)
    assert bounds.gap.total >= -1e-6
    assert bounds.norm <= bounds.gap.norm_bound + 1e-6
    assert bounds.target_loss.terms.loc["empirical loss", "value"] <= bounds.loss_bound


def ridge_by_hand(X, y, weights, penalty):
    X = np.c_[X, np.ones(len(y))]
    h = np.linalg.solve(X.T * weights @ X + penalty * np.eye(X.shape[1]), X.T @ (weights * y))
    return h, (X @ h - y) ** 2


def test_every_figure_of_a_ridge_problem_by_hand():
    X, y, domain = data = make(n_classes=0)
    w = np.linspace(1, 2, 105) / np.linspace(1, 2, 105).sum()
    S, T, lam, delta, N = domain >= 0, domain < 0, 3.0, 0.1, 105
    (h_S, loss_S), (h_T, loss_T) = ridge_by_hand(X, y, w * S, lam / 4), ridge_by_hand(X, y, w * T, lam / 4)
    halves = (w * S) @ (loss_T - loss_S), (w * T) @ (loss_S - loss_T)
    H = math.sqrt(sum(halves) / lam + (h_S @ h_S + h_T @ h_T) / 2)
    R = math.sqrt((X**2).sum(axis=1).max() + 1)
    B = (abs(y).max() + R * H) ** 2
    c, top, two = 4 * B * R**2 / lam, w.max(), math.sqrt(w @ w)
    epsilon = min(
        top * c + (c * (two**2 + top) + top * B) * math.sqrt(N * math.log(1 / delta) / 2),
        2 * top * two * c * math.sqrt(2 * N * math.log(4 / delta))
        + two * B * math.sqrt(math.log(2 / delta) / 2),
    )
    epsilon_prime = min(
        top * c
        + (c * (two**2 + top) + (two / math.sqrt(N) + top) * B) * math.sqrt(N * math.log(4 / delta) / 2),
        2 * top * two * c * math.sqrt(2 * N * math.log(8 / delta))
        + 2 * two * B * math.sqrt(math.log(4 / delta) / 2),
    )
    bounds = call(diagnostics.linear_bounds, data, weights=7 * w, penalty=lam, delta=delta, discrepancy=0.3)
    assert_allclose(
        [bounds.gap.source, bounds.gap.target, bounds.gap.norm_bound, bounds.loss_bound], [*halves, H, B]
    )
    assert_allclose(bounds.target_loss.total, w @ ridge_by_hand(X, y, w, lam)[1] + epsilon + 0.3 * w[S].sum())
    assert_allclose(bounds.excess_loss.total, epsilon_prime + 0.6 * w[S].sum())
    assert (
        call(diagnostics.linear_bounds, data).discrepancy == call(diagnostics.linear_bounds, data).loss_bound
    )

    model = fit(schemes.pooled(), data, sample_weight=w)
    proposition = call(diagnostics.ensemble_bound, data, model, penalty=lam, delta=delta)
    slack = 2 * c * w[T].max() * math.sqrt(2 * math.log(4 / delta)) + B * math.sqrt(math.log(2 / delta) / 50)
    assert_allclose(proposition.total, ridge_by_hand(X, y, w, lam)[1][T].mean() + slack)


def test_a_bound_says_when_it_is_vacuous():
    loose = call(diagnostics.linear_bounds, make())
    assert loose.target_loss.vacuous
    assert "Vacuous" in str(loose)
    assert [rule[0] for rule in loose.target_loss.terms["rule"]] == list("1234")
    y = np.arange(40_000) % 2
    easy = Data((2.0 * y - 1).reshape(-1, 1), y, -(np.arange(40_000) // 20_000))
    tight = call(diagnostics.linear_bounds, easy, penalty=0.5).target_loss
    assert not tight.vacuous
    assert "Vacuous" not in str(tight)


def test_identical_domains_have_no_gap_and_opposite_ones_a_large_one():
    X, y, _ = make()
    twice = Data(np.r_[X, X], np.r_[y, y], np.repeat([0, -1], 105))
    assert call(diagnostics.performance_gap, twice).total == pytest.approx(0, abs=1e-9)
    assert call(diagnostics.performance_gap, twice._replace(y=np.r_[y, 1 - y])).total > 1


def test_sparse_rows_give_the_same_gap():
    data = make(n_classes=3)
    in_sparse = call(diagnostics.performance_gap, data._replace(X=sparse.csr_array(data.X)))
    assert in_sparse.total == pytest.approx(call(diagnostics.performance_gap, data).total, rel=1e-5)


def test_the_gap_penalty_shrinks_the_gap_along_the_rounds():
    data = make(turn=1)
    gaps = call(diagnostics.gap_by_round, data, fit(schemes.gapboost().without("error"), data))
    assert gaps["total"].iloc[0] == pytest.approx(call(diagnostics.performance_gap, data).total)
    assert gaps["total"].iloc[-1] < gaps["total"].iloc[0] / 2
    assert np.isfinite(call(diagnostics.gap_by_round, data, fit("target_only", data)).to_numpy()).all()


@pytest.mark.parametrize("learner", [None, DecisionTreeClassifier()])
def test_the_discrepancy_is_measured_on_held_out_rows(learner):
    assert call(diagnostics.y_discrepancy, make(0, 300, 300, turn=0), estimator=learner) < 0.12
    assert call(diagnostics.y_discrepancy, flipped(0, 300, 300), estimator=learner) > 0.7


@pytest.mark.parametrize(
    ("function", "data", "settings", "message"),
    [
        (diagnostics.performance_gap, make(), {"eta": 0.5}, "eta"),
        (diagnostics.performance_gap, make(), {"loss": "squared"}, "logistic, hinge"),
        (diagnostics.performance_gap, make(), {"task": "ranking"}, "classification, regression"),
        (diagnostics.performance_gap, make(n_classes=3), {"loss": "hinge"}, "two classes"),
        (diagnostics.performance_gap, make(0, 0), {}, "no source rows"),
        (diagnostics.y_discrepancy, make(n_classes=3), {}, "two classes"),
        (diagnostics.y_discrepancy, make(0, 30, 1), {}, "two rows of each"),
    ],
)
def test_bad_input_is_refused(function, data, settings, message):
    with pytest.raises(WeightkitError, match=message):
        call(function, data, **settings)


def test_a_model_must_have_kept_the_weights_of_these_rows():
    with pytest.raises(WeightkitError, match="keep_weights=True"):
        call(diagnostics.gap_by_round, make(), fit("gapboost", make(), keep_weights=False))
    with pytest.raises(WeightkitError, match="105 rows, not 55"):
        call(diagnostics.gap_by_round, make(0, 30), fit("gapboost", make()))


@pytest.mark.parametrize(
    ("loss", "n_classes"), [("logistic", 2), ("hinge", 2), ("squared", 0), ("absolute", 0)]
)
def test_corollary_2_is_stated_only_for_a_loss_that_obeys_the_triangle_inequality(loss, n_classes):
    bounds = call(diagnostics.linear_bounds, make(n_classes=n_classes), loss=loss, discrepancy=0)
    assert ("best possible <=" in str(bounds)) == (bounds.excess_loss.unmet is None) == (loss == "absolute")
    assert ("triangle inequality" in str(bounds)) == (loss != "absolute")


@pytest.mark.parametrize("given", ["groups", "groups and time", "copies"])
def test_the_discrepancy_of_equal_domains_is_not_inflated_by_repeated_rows(given):
    patient = np.repeat(np.arange(300), 4)
    X, y, domain = (column[patient] for column in make(0, 150, 150, turn=0))
    near = Data(X + 1e-4 * np.random.default_rng(0).normal(size=X.shape), y, domain)
    metadata = {name: patient for name in ("groups", "time") if name in given}
    tree = DecisionTreeClassifier()
    assert call(diagnostics.y_discrepancy, near, estimator=tree) > 0.8
    assert (
        call(diagnostics.y_discrepancy, near if metadata else near._replace(X=X), estimator=tree, **metadata)
        < 0.2
    )
