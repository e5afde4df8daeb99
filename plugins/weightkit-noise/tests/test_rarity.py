"""The allowance for a rare class, against worked values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from weightkit_noise import GeneralizedCrossEntropy, SelfPaced, TargetAlignment
from weightkit_noise.rare_classes import least_multiplier, rarity

from weightkit.testing import fake_round, level_after


def with_sizes(source, target, of_one=0.5):
    """A source row of each of two classes, then a target row of each that has any, of these masses."""
    mass = np.array([*source, *target])
    y, domain = np.array([0, 1, 0, 1])[mass > 0], np.array([0, 0, -1, -1])[mass > 0]
    probabilities = {"all": np.tile([1 - of_one, of_one], (len(y), 1))}
    return fake_round(y=y, sample_domain=domain, sample_weight=mass[mass > 0], probabilities=probabilities)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ([600, 400], [60, 40], 1),
        ([900, 90], [100, 10], 5),
        ([900, 100], [100, 0], 5),
        ([901, 99], [99, 1], 5 * 4 / 9.9),  # One row allows for four, where the source suggests 9.9.
    ],
)
def test_rarity_makes_a_class_half_as_common_as_far_as_the_target_bears_it_out(source, target, expected):
    assert_allclose(rarity(with_sizes(source, target).sample)[:2], [1, expected])


@pytest.mark.parametrize(("n_rare", "least"), [(0, 1), (4, 0.6), (10, 0)])
def test_a_class_is_spared_until_the_target_has_ten_rows_of_it(n_rare, least):
    sample = with_sizes([950, 50], [100, n_rare]).sample
    assert_allclose(least_multiplier(sample, sample.indices("target"))[:2], [0, least])


@pytest.mark.parametrize(("p", "raised"), [(0.1, 0.5), (0.3, 1)])
def test_generalized_cross_entropy_raises_a_rare_labels_probability_up_to_one(p, raised):
    round = with_sizes([900, 90], [100, 10], of_one=p)
    assert_allclose(level_after(GeneralizedCrossEntropy(q=1), round)[:2], [1 - p, raised])


def test_beside_a_rare_class_self_paced_lets_in_every_row_that_the_model_gets_right():
    of_one = np.array([0.01, 0.02, 0.03, 0.04, 0.2, 0.4, 0.7, 0.9])
    round = fake_round(y=[0] * 7 + [1], probabilities={"all": np.column_stack([1 - of_one, of_one])})
    assert_allclose(level_after(SelfPaced(on="all"), round), [1, 1, 1, 1, 1, 1, 0, 1])


def test_alignment_spares_a_class_that_the_target_lacks():
    round = with_sizes([90, 10], [20, 0])
    level = TargetAlignment(warm_up=0).log_level(round, np.array([1.0, -1.0, 1.0]))
    assert_allclose(np.exp(level[:2]), [1 / 0.9, 1])
