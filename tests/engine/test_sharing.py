"""A run that shares fits with the ones before it must equal a run of its own."""

import gc
import weakref
from itertools import product

import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from tests.data import fit, make
from weightkit import Scheme, schemes
from weightkit.core.sharing import SharedFits
from weightkit.rules import Clip, ErrorUpweight

DATA = make()
pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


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


@pytest.mark.parametrize("cap", [1.0, 0.012])
def test_every_variant_of_gapboost_is_as_if_fitted_alone(cap):
    full = schemes.gapboost(gamma_max=cap)
    removals = product(*([(), (name,)] for name in full.rules))
    variants = [full.without(*(name for names in removed for name in names)) for removed in removals]
    with SharedFits().active():
        shared = [fit(variant, DATA) for variant in variants]
    for variant, model in zip(variants, shared, strict=True):
        assert_same(model, fit(variant, DATA))


def test_other_settings_rows_or_rules_are_run_afresh():
    capped, bare = Scheme([ErrorUpweight(), Clip(1.0)]), Scheme([ErrorUpweight()])
    X = DATA.X.copy()
    X[1] += 1
    assert_shared_equals_alone(capped, bare, DATA._replace(X=X))
    assert_shared_equals_alone(capped, bare, n_estimators=3)
    assert_shared_equals_alone(capped, Scheme([ErrorUpweight(strength=0.5)]))


def test_shared_fits_are_freed_without_the_collector():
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
