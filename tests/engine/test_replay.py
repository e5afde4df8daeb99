"""A run that is answered from the one before it must equal a run of its own."""

import gc
import weakref
from itertools import product

import attrs
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from tests.data import fit, make
from weightkit import Scheme, schemes
from weightkit.core import SharedFits
from weightkit.engine.replay import Recording
from weightkit.rules import Clip, ErrorUpweight, Factor, TargetRelief

DATA = make()
pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


@pytest.fixture
def replayed(monkeypatch):
    found, replay = [], Recording.replay
    monkeypatch.setattr(
        Recording, "replay", lambda self, *args: found.append(list(args[0].rules)) or replay(self, *args)
    )
    return found


def assert_shared_equals_alone(first, second, data=DATA, **settings):
    with SharedFits().active():
        fit(first, DATA)
        shared = fit(second, data, **settings)
    assert_same(shared, fit(second, data, **settings))


def assert_same(first, second):
    assert_frame_equal(first.history_, second.history_, check_exact=True)
    assert_array_equal(first.sample_weights_, second.sample_weights_)
    assert_array_equal(first.row_relevance_, second.row_relevance_)
    assert_array_equal(first.predict_proba(DATA.X), second.predict_proba(DATA.X))
    assert first.stop_reason_ == second.stop_reason_


@pytest.mark.parametrize(("cap", "n_replayed"), [(1.0, 10), (0.012, 6)])
def test_every_variant_of_gapboost_is_as_if_fitted_alone(cap, n_replayed, replayed):
    full = schemes.gapboost(gamma_max=cap)
    removals = product(*([(), (name,)] for name in full.rules))
    variants = [full.without(*(name for names in removed for name in names)) for removed in removals]
    with SharedFits().active():
        shared = [fit(variant, DATA) for variant in variants]
    assert len(replayed) == n_replayed
    for variant, model in zip(variants, shared, strict=True):
        assert_same(model, fit(variant, DATA))


@attrs.frozen
class Constant(Factor):
    def log_factor(self, round):
        return np.full(round.sample.n_rows, -1.0)


@attrs.frozen
class ReadsTheIndex(Factor):
    def log_factor(self, round):
        return np.zeros(round.sample.n_rows) * round.index


@attrs.frozen
class AsksForAFit(Factor):
    def log_factor(self, round):
        return 0 * round.fit("source").loss


class Counts:
    def start(self, sample):
        return 0

    def update(self, log_weights, round, state):
        return log_weights, state + 1


@pytest.mark.parametrize("rule", [Constant(), ReadsTheIndex(), AsksForAFit(), Counts()])
def test_a_rule_that_moves_no_weight_may_still_matter(rule, replayed):
    relief = {"target": TargetRelief()} if isinstance(rule, Factor) else {}
    scheme = Scheme({"gap": rule, **relief})
    assert_shared_equals_alone(scheme, scheme.without("gap"))
    assert replayed == []


def test_other_settings_rows_or_rules_are_run_afresh(replayed):
    capped, bare = Scheme([ErrorUpweight(), Clip(1.0)]), Scheme([ErrorUpweight()])
    X = DATA.X.copy()
    X[1] += 1  # Not among the few rows that the key is made from.
    assert_shared_equals_alone(capped, bare, DATA._replace(X=X))
    assert_shared_equals_alone(capped, bare, n_estimators=3)
    assert_shared_equals_alone(capped, Scheme([ErrorUpweight(strength=0.5)]))
    assert replayed == []
    assert_shared_equals_alone(capped, bare)
    assert replayed == [["error"]]


def test_a_rule_that_cannot_be_compared_is_run_afresh(replayed):
    class Local(ErrorUpweight):
        pass

    assert_shared_equals_alone(Scheme({"error": Local(), "clip": Clip(1.0)}), Scheme({"error": Local()}))
    assert replayed == []


def test_a_recording_goes_with_its_shared_fits_and_needs_no_collector():
    shared = SharedFits()
    gc.disable()
    try:
        with shared.active():
            fit(schemes.gapboost(gamma_max=1.0), DATA)
        reference = weakref.ref(shared)
        del shared
        assert reference() is None
    finally:
        gc.enable()
