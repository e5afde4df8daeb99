"""A reweighter that 0.3 pickled goes on as it would have, unless that was wrong."""

import gzip
import pickle
import warnings

import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import InconsistentVersionWarning

from tests.stored.reweighters import FAULTY, SOUND, started, weights_to_the_end
from tests.stored.things import FIXTURES
from weightkit import rules


@pytest.fixture
def stored():
    """By name: the reweighter, and the weights that 0.3 gave from there on."""
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        return pickle.loads(gzip.decompress((FIXTURES / "reweighters-0.3.pickle.gz").read_bytes()))


@pytest.mark.parametrize("name", SOUND)
def test_it_goes_on_with_the_same_weights_and_can_be_stored_again(stored, name):
    loop, expected = stored[name]
    assert_allclose(weights_to_the_end(pickle.loads(pickle.dumps(loop))), expected, atol=1e-9)


def test_a_level_that_a_constraint_had_bent_loses_its_past(stored):
    name = "a level and a constraint"
    loop, by_old_release = stored[name]
    weights = weights_to_the_end(loop)
    assert by_old_release[1].max() > 3
    assert_allclose(weights[0], by_old_release[0])
    assert_allclose(weights[1:], weights_to_the_end(started(FAULTY[name]))[1:], atol=1e-9)


def test_rows_that_were_out_do_not_take_over_beside_a_factor(stored):
    loop, _ = stored["a level, a factor and a constraint"]
    out = loop.weights < 1e-100
    weights = weights_to_the_end(loop)[1]
    assert 0 < weights[out].sum() < out.sum() * weights[~out].max()


def test_a_targets_weight_that_was_still_to_act_does(stored):
    loop, _ = stored["not started"]
    assert_allclose(weights_to_the_end(loop), weights_to_the_end(started([rules.TargetUpweight()], 0)))
