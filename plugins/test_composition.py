"""The plugins' rules beside each other and the built-in ones. They must be installed."""

# ruff: noqa: D103

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from weightkit_noise import SelfPaced, SmallLoss
from weightkit_robust import EffectiveSizeFloor

import weightkit as wk
from tests.benchmarks.pairs import LARGEST_DROP, LEAST_SHARE, installed_rules, measure
from tests.levels import Temper
from tests.no_past import assert_no_past, log_levels, pasts

RULES = installed_rules("classification") | {"temper": Temper()}
LEVELS = [name for name, rule in RULES.items() if isinstance(rule, wk.rules.Level)]
CONSTRAINTS = [name for name, rule in RULES.items() if isinstance(rule, wk.rules.Constraint)]
KNOWN_TO_CLASH = [
    # Both raise the wrong labels, which then hold most of the weight. The manual says so.
    {"focal", "just_train_twice"},
    # Its later members learn those wrong labels too. Alone it settles after one, which the first outvotes.
    # Any level that keeps the vote going, even a random one, lets them win.
    {"just_train_twice", "demographic_parity"},
]

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


@cache
def outcome(engine, task, *names):
    return np.array(measure([RULES[name] for name in names], engine, task))


def assert_composes(engine, *names, task="classification"):
    size, score = outcome(engine, task, *names)
    size_alone, score_alone = np.min([outcome(engine, task, name) for name in names], axis=0)
    assert size > LEAST_SHARE * size_alone, names
    if set(names) not in KNOWN_TO_CLASH:
        assert score > score_alone - LARGEST_DROP, names


@pytest.mark.parametrize("name", LEVELS + CONSTRAINTS)
@settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(st.data(), pasts, log_levels)
def test_todays_weights_do_not_depend_on_earlier_levels(name, data, past, today):
    others = data.draw(st.lists(st.sampled_from(CONSTRAINTS), min_size=1, max_size=2))
    listed = data.draw(st.permutations([RULES[each] for each in (name, *others)]))
    assert_no_past(listed, data.draw(st.integers(0, len(listed))), past, today)


@pytest.mark.parametrize("name", LEVELS)
def test_a_level_composes_with_every_level_and_constraint_in_a_vote(name):
    for other in LEVELS[LEVELS.index(name) + 1 :] + CONSTRAINTS:
        assert_composes("vote", name, other)


@pytest.mark.parametrize("level", ["small_loss", "self_paced", "area_under_margin"])
@pytest.mark.parametrize("other", ["temper", "effective_size_floor", "clip", "error_upweight"])
def test_a_level_that_leaves_rows_out_composes_in_gradient_boosting(level, other):
    assert_composes("gradient", level, other)


@pytest.mark.parametrize(
    "pair", [("generalized_cross_entropy", "error_upweight"), ("small_loss", "transferability")], ids="+".join
)
def test_rows_that_a_regression_does_not_learn_never_take_over(pair):
    assert_composes("gradient", *pair, task="regression")


@pytest.mark.parametrize("constraint", [Temper(), EffectiveSizeFloor(0.9)])
@pytest.mark.parametrize("level", [SmallLoss(), SelfPaced()])
def test_no_row_that_returns_outweighs_the_others(level, constraint):
    data = wk.datasets.make_shift(600, 200, flip=0.3, random_state=0)
    model = wk.GradientTransferClassifier(wk.Scheme([level, constraint]), n_estimators=40, keep_weights=True)
    weights = model.fit(data.X, data.y, sample_domain=data.sample_domain).sample_weights_
    np.testing.assert_allclose(weights.max(axis=1), np.median(weights, axis=1))
