"""Levels beside factors and constraints."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import weightkit as wk
from tests.data import fit, fit_gradient, make
from tests.levels import KeepEasy, Recency, RecentLoss, Stated, StatedOnce, Temper
from tests.no_past import Scripted, assert_no_past, log_levels, pasts
from weightkit import parts, rules
from weightkit.core import EmptyFitError, to_log

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

DATA = make()
N = len(DATA.y)
IS_TARGET = DATA.domain < 0
BUILT_IN = [each.factory for each in wk.Registry().components("rule") if each.plugin == "weightkit"]
CONSTRAINTS = [kind() for kind in BUILT_IN if issubclass(kind, rules.Constraint)]
CONSTRAINTS += [Temper(), rules.Clip(0.04), rules.Clip(0.04, exact=True), rules.FineTune(0.2, 0.7)]
LEVELS = [kind() for kind in BUILT_IN if issubclass(kind, rules.Level)] + [
    Recency(),
    RecentLoss(),
    KeepEasy(),
]
both_engines = pytest.mark.parametrize("run", [fit, fit_gradient])


def weights_by_round(listed, n_rounds, n_rows=6, **options):
    loop = wk.Reweighter(wk.Scheme(listed), None, np.arange(n_rows) % 2, n_rounds=n_rounds, **options)
    weights = [loop.weights]
    for _ in range(n_rounds):
        loop.update(np.full((n_rows, 2), 0.5))
        weights.append(loop.weights)
    return np.array(weights)


@pytest.mark.parametrize("rule", CONSTRAINTS + LEVELS, ids=repr)
@given(st.data(), pasts, log_levels)
def test_todays_weights_do_not_depend_on_earlier_levels(rule, data, past, today):
    # Those that fit nothing, to keep it quick.
    others = data.draw(
        st.lists(st.sampled_from([*CONSTRAINTS[-4:], rules.HoldShares(), *LEVELS[-3:]]), max_size=2)
    )
    listed = data.draw(st.permutations([rule, *others]))
    assert_no_past(listed, data.draw(st.integers(0, len(listed))), past, today)


@pytest.mark.parametrize("constraint", [Temper(), rules.Clip(0.18)])
def test_a_row_that_sat_out_a_round_returns_to_its_weight(constraint):
    sits_out = Scripted([to_log(np.arange(6) > 0), np.zeros(6)])
    assert_allclose(weights_by_round([sits_out, constraint], 2)[1:], [[0, *[1.2] * 5], [1] * 6], atol=1e-12)


@pytest.mark.parametrize("kind", [Stated, StatedOnce])
def test_a_constraint_bends_a_level_once_however_many_rounds_pass(kind):
    logs = np.array([-np.inf, -2, -1, 0, 1, 2])
    expected = np.exp(0.8 * logs) / np.exp(0.8 * logs).mean()
    weights = weights_by_round([kind(lambda round: logs), Temper()], 60)[1:]
    assert_allclose(weights, np.broadcast_to(expected, weights.shape), atol=1e-12)


def test_a_clip_caps_the_level_and_what_it_cut_is_forgotten():
    level = Scripted([np.log([13, 1, 1, 1]), np.zeros(4)])
    weights = weights_by_round([level, rules.Clip(0.5, exact=True)], 2, n_rows=4)
    assert_allclose(weights[1:, 0] / weights[1:, 1], [3, 1])


def test_a_constraint_carries_what_it_did_to_a_factor_but_not_to_a_level():
    term, level = np.linspace(0, 1, 6), np.linspace(2, 0, 6) ** 2
    weights = weights_by_round([Constant(term), Stated(lambda round: level), Temper()], 3)
    expected = np.exp((0.8 + 0.8**2 + 0.8**3) * term + 0.8 * level)
    assert_allclose(weights[-1], expected / expected.mean())


@attrs.frozen(eq=False)
class Constant(rules.Factor):
    term: np.ndarray

    def log_factor(self, round):
        return self.term


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_that_is_left_out_collects_no_term(order):
    out, back = to_log(np.arange(6) > 0), np.zeros(6)
    doubles_two_rows = Constant(np.log([2, 2, 1, 1, 1, 1]))
    weights = weights_by_round([Scripted([out, out, out, back, back]), doubles_two_rows][::order], 5)[-1]
    assert_allclose(weights[:3] / weights[2], [2**2, 2**5, 1])


def test_a_row_that_is_left_out_does_not_tower_over_a_domain_that_fell():
    out, back = to_log(np.arange(6) > 0), np.zeros(6)
    halves_the_source = Constant(np.log([0.5, 0.5, 0.5, 0.5, 1, 1]))
    listed = [Scripted([out, out, out, back, back]), halves_the_source]
    weights = weights_by_round(listed, 5, sample_domain=[0, 0, 0, 0, -1, -1])[-1]
    assert_allclose(weights / weights[-1], [*[2**-5] * 4, 1, 1])


@both_engines
@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("kind", [Stated, StatedOnce])
def test_a_level_that_prefers_no_row_leaves_gapboost_as_published(run, place, kind):
    listed = list(wk.schemes.gapboost(gamma_max=1.02 / N).rules.values())
    published = run(wk.Scheme(listed), DATA)
    listed.insert(place, kind(lambda round: np.full(N, 3.0)))
    assert published.history_["moved:clip"].sum() > 0
    assert_array_equal(run(wk.Scheme(listed), DATA).sample_weights_, published.sample_weights_)


@both_engines
@pytest.mark.parametrize("others", [[], [rules.HoldShares()], [rules.Clip()]])
def test_a_targets_weight_holds_from_the_first_round(run, others):
    weights = run(wk.Scheme([rules.TargetUpweight(4), *others], stop=parts.Never()), DATA).sample_weights_
    assert_allclose(weights[:, IS_TARGET] / weights[:, :1], 4)


def test_a_targets_weight_holds_from_the_first_epoch():
    weights = weights_by_round([rules.TargetUpweight(4)], 2, sample_domain=[0, 0, 0, 0, -1, -1])
    assert_allclose(weights, [[0.5, 0.5, 0.5, 0.5, 2, 2]] * 3)


def test_a_level_that_is_skipped_does_not_linger():
    def only_at_first(round):
        if round.index:
            raise EmptyFitError
        return np.arange(6.0)

    assert_allclose(weights_by_round([Stated(only_at_first), Temper()], 2)[-1], 1)


def test_a_level_that_stays_the_same_has_moved_weight_once():
    scheme = wk.Scheme([Stated(lambda round: np.log([3, 1])), Temper(1.0)])
    loop = wk.Reweighter(scheme, None, [0, 1], n_rounds=2)
    for _ in range(2):
        loop.update(np.full((2, 2), 0.5))
    assert_allclose(loop.history["moved:stated"], [0.25, 0])


class CountsAndTempers:
    def start(self, sample):
        return []

    def update(self, log_weights, round, state):
        state.append(round.index)
        return 0.8 * log_weights, state


def test_a_rule_of_no_kind_bends_a_level_once_and_its_state_counts_each_round_once():
    scheme = wk.Scheme({"level": Stated(lambda round: np.log([3, 1])), "own": CountsAndTempers()})
    loop = wk.Reweighter(scheme, None, [0, 1], n_rounds=3)
    for _ in range(3):
        loop.update(np.full((2, 2), 0.5))
    assert loop.rule_states["own"] == [0, 1, 2]
    assert loop.weights[0] / loop.weights[1] == pytest.approx(3**0.8)


@both_engines
def test_a_constraint_beside_a_level_sees_the_real_member(run):
    seen = []

    @attrs.frozen
    class Look(rules.Constraint):
        def project(self, log_weights, round):
            views = round.vote, round.error, round.ensemble.loss.sum(), round.term("error").sum()
            seen.append((round.index, round.fit("all") is round.member, *views))
            return log_weights

    model = run(wk.Scheme([KeepEasy(), rules.ErrorUpweight(), Look()]), DATA, n_estimators=3)
    assert seen[0::2] == seen[1::2]
    assert [view[:4] for view in seen[::2]] == [
        (index, True, *pair) for index, pair in enumerate(model.history_[["vote", "error"]].to_numpy())
    ]
