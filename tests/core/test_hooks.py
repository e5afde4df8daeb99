"""A rule needs only `start` and `update`, and may add any hook without a base class."""

import attrs
import numpy as np
import pytest

import weightkit as wk

DATA = wk.datasets.make_shift(60, 20, random_state=0)


@attrs.frozen
class Counter:
    def start(self, sample):
        return 0

    def update(self, log_weights, round, state):
        return log_weights, state + 1


class Opening(Counter):
    precedes_rounds = True


class Reticent(Counter):
    def memory_in(self, state):
        return f"{state} rounds"


class Resting(Counter):
    def is_at_rest(self, state, next_state):
        return state >= 2


class Undoing(Opening):
    def unlearn(self, rows, round, state):
        return np.where(round.sample.rows("source"), -np.inf, 0.0)


@attrs.frozen
class HeldOutLoss(Counter):
    def update(self, log_weights, round, state):
        return log_weights, [fit.loss[test].sum() for test, fit in round.held_out("all", 2)]


def states(**rules):
    scheme = wk.Scheme(rules, loss=wk.parts.ProbabilityLoss(), stop=wk.parts.WhenSettled())
    model = wk.BoostingClassifier(scheme, n_estimators=5, keep_weights=True, random_state=0)
    return model.fit(DATA.X, DATA.y, sample_domain=DATA.sample_domain).rule_states_


@pytest.mark.parametrize(
    ("rule", "shown"), [(Counter(), 5), (Opening(), 1), (Reticent(), "5 rounds"), (Resting(), 3)]
)
def test_each_hook_replaces_its_default(rule, shown):
    assert states(own=rule)["own"] == shown


def test_only_a_rule_that_can_unlearn_changes_held_out_fits():
    alone = states(loss=HeldOutLoss())["loss"]
    assert states(own=Opening(), loss=HeldOutLoss())["loss"] == alone
    assert states(own=Undoing(), loss=HeldOutLoss())["loss"] != pytest.approx(alone)
