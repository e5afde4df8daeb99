import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from weightkit.core import to_weights
from weightkit.core.validation import read_sample
from weightkit.parts import MatchedSource

RNG = np.random.default_rng(0)
DOMAIN = np.repeat([0, -1], [3000, 50])
X = np.c_[RNG.normal(size=(3050, 2)) + np.outer(DOMAIN < 0, [1.0, 0.0]), np.full(3050, 0.1)]
Y = RNG.normal(size=3050) - 0.5 * (DOMAIN < 0)


def weights_of(part, X=X, y=Y, mass=None, domain=DOMAIN):
    return to_weights(part.log_weights(read_sample(X, y, mass, domain, task="regression")[0], 0))


def test_a_slight_penalty_matches_the_targets_means_and_keeps_its_share():
    weights, both = weights_of(MatchedSource(penalty=1e-6)), np.c_[X, Y]
    assert_allclose(
        np.average(both[:3000], axis=0, weights=weights[:3000]), both[3000:].mean(axis=0), atol=1e-4
    )
    assert_allclose(weights[3000:], 1 / 3050)
    assert weights_of(MatchedSource(0.3))[3000:].sum() == pytest.approx(0.3)


def test_a_heavy_penalty_tilts_nothing():
    assert_allclose(weights_of(MatchedSource(penalty=1e9)), 1 / 3050, rtol=1e-5)


@pytest.mark.parametrize("features", [sparse.csr_array(X), ["text"] * 3050, X * np.nan, np.tile(X, 67)])
def test_other_features_leave_the_label_alone_to_match(features):
    assert_allclose(weights_of(MatchedSource(), features), weights_of(MatchedSource(), np.zeros((3050, 1))))


def test_a_weight_of_two_is_a_repeated_row():
    counts = RNG.integers(1, 3, 3050)
    repeated = weights_of(
        MatchedSource(), X.repeat(counts, axis=0), Y.repeat(counts), None, DOMAIN.repeat(counts)
    )
    assert_allclose((weights_of(MatchedSource(), mass=counts) / counts).repeat(counts), repeated)


def test_a_target_out_of_the_sources_reach_gives_finite_weights():
    assert np.isfinite(weights_of(MatchedSource(), y=Y + 1e6 * (DOMAIN < 0))).all()
    assert_allclose(weights_of(MatchedSource(), domain=None), 1 / 3050)
