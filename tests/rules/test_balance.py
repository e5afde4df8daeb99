from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from weightkit.core import to_weights
from weightkit.rules import Clip

rows = st.lists(st.tuples(st.floats(-700, 0) | st.just(-np.inf), st.integers(1, 3)), min_size=2, max_size=20)


def project(clip, log_weights, mass):
    return clip.project(
        np.asarray(log_weights), SimpleNamespace(sample=SimpleNamespace(mass=np.asarray(mass)))
    )


@settings(max_examples=200)
@given(rows=rows, cap=st.floats(0.01, 1))
def test_the_exact_cap_is_bounded_and_idempotent(rows, cap):
    log_weights, mass = np.array([(0, 1), *rows], dtype=float).T
    clip, active = Clip(cap, exact=True), np.isfinite(log_weights)
    once = project(clip, log_weights, mass)
    assert (to_weights(once) / mass <= max(cap, 1 / mass[active].sum()) * (1 + 1e-9)).all()
    assert np.array_equal(np.isfinite(once), active)
    assert_allclose(to_weights(project(clip, once, mass)), to_weights(once), atol=1e-9)


def test_the_papers_clip_can_end_above_the_cap_and_the_exact_one_cannot():
    log_weights = np.log([0.6, 0.25, 0.1, 0.05])
    assert_allclose(
        to_weights(project(Clip(0.35), log_weights, np.ones(4))), np.array([0.35, 0.25, 0.1, 0.05]) / 0.75
    )
    assert_allclose(
        to_weights(project(Clip(0.35, exact=True), log_weights, np.ones(4))), [0.35, 0.35, 0.2, 0.1]
    )


@pytest.mark.parametrize(("heavy", "is_cut"), [(0.0, False), (5.0, False), (6.0, True)])
@pytest.mark.parametrize("offset", [0, -50])
def test_one_heavy_row_among_many_is_found(heavy, is_cut, offset):
    log_weights = np.full(20_000, float(offset))
    log_weights[1] += heavy
    after = project(Clip(0.01), log_weights, np.ones(20_000))
    assert (after is not log_weights) == is_cut
