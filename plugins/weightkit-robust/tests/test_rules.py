import math

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeClassifier
from weightkit_robust import (
    BalancedClasses,
    ClassBalance,
    DropMisleading,
    EffectiveSizeFloor,
    SkipFirst,
    SoftGapPenalty,
)

import weightkit as wk
from weightkit.core import SchemeError, effective_size, to_weights
from weightkit.testing import fake_round, weights_after


def binary(p):
    return np.column_stack([1 - np.array(p), p])


def shares(values):
    return np.array(values) / np.sum(values)


def test_the_soft_gap_is_rho_times_the_total_variation_distance():
    source = [[1, 0, 0], [0.5, 0.3, 0.2], [0.2, 0.2, 0.6]]
    target = [[0, 0, 1], [0.3, 0.4, 0.3], [0.2, 0.2, 0.6]]
    round = fake_round(y=[0, 1, 2], probabilities={"source": source, "target": target})
    assert_allclose(SoftGapPenalty(-2.0).log_factor(round), [-2, -0.4, 0])


def test_for_certain_learners_the_soft_gap_is_the_hard_one():
    round = fake_round(y=np.arange(60) % 3, learner=DecisionTreeClassifier())
    hard = wk.rules.GapPenalty().log_factor(round)
    assert hard.any()
    assert_allclose(SoftGapPenalty().log_factor(round), hard)


def test_the_floor_takes_the_root_that_reaches_it():
    # Weights 3 and 1 have an effective size of 1.6, which is 0.8 of two rows.
    after = weights_after(EffectiveSizeFloor(0.8), fake_round(weights=[81, 1, 0], sample_domain=[0, -1, -1]))
    assert_allclose(after, [0.75, 0.25, 0])


def test_weights_above_the_floor_are_left_alone():
    assert_allclose(weights_after(EffectiveSizeFloor(), fake_round(weights=[1, 2, 3])), shares([1, 2, 3]))


def test_a_floor_of_one_gives_each_row_its_mass():
    round = fake_round(weights=[9, 1, 4], sample_weight=[1, 2, 3])
    assert_allclose(weights_after(EffectiveSizeFloor(1.0), round), shares([1, 2, 3]))


def test_the_floor_recovers_weights_too_small_for_a_float():
    round = fake_round(y=[0, 1, 0, 1])
    after = EffectiveSizeFloor().project(np.array([0, -1e4, -2e4, -3e4]), round)
    assert effective_size(to_weights(after), np.ones(4)) == pytest.approx(2)


def test_the_floor_per_domain_keeps_the_shares():
    round = fake_round(weights=[81, 1, 0, 0, 900, 900], sample_domain=[0, 0, 1, 1, -1, -1])
    after = weights_after(EffectiveSizeFloor(0.8, per_domain=True), round)
    assert_allclose(after, shares([61.5, 20.5, 0, 0, 900, 900]))


def test_classes_are_balanced_within_each_domain_which_keeps_its_share():
    round = fake_round(
        y=list("aabaabab"), sample_domain=[0, 0, 0, 1, 1, 2, -1, -1], weights=[1, 3, 4 / 3, 1, 2, 0, 5, 1]
    )
    assert_allclose(weights_after(ClassBalance(), round), shares([2 / 3, 2, 8 / 3, 1, 2, 0, 3, 3]))


def test_half_strength_takes_the_root_of_the_class_shares():
    round = fake_round(y=[0, 1], sample_domain=[-1, -1], weights=[9, 1])
    assert_allclose(weights_after(ClassBalance(0.5), round), [0.75, 0.25])


def test_the_balanced_start_keeps_the_shares_of_the_start_it_wraps():
    sample = fake_round(y=[0, 0, 1, 0, 1], sample_domain=[0, 0, 0, -1, -1]).sample
    start = BalancedClasses(wk.parts.TargetShare(0.8)).log_weights(sample, seed=0)
    assert_allclose(to_weights(start), [0.05, 0.05, 0.1, 0.4, 0.4])


def with_target_probabilities(p, **arguments):
    """Source rows of class 1, to which the target's learner gives `p`, and two target rows that it misses."""
    y, domain = [1] * len(p) + [0, 1], [0] * len(p) + [-1, -1]
    return fake_round(y=y, sample_domain=domain, probabilities={"target": binary([*p, 1, 0])}, **arguments)


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        (DropMisleading(), [1, 0, 1, 0, 1]),
        (DropMisleading(1.0), [0, 0, 1, 0, 0]),
        (DropMisleading(1.0, k=1), [1, 0, 1, 1, 1]),
        (DropMisleading(1.0, k=99), [0, 0, 1, 0, 0]),
        (DropMisleading(0.0), [1, 1, 1, 1, 1]),
    ],
)
def test_the_most_confidently_wrong_source_rows_go(rule, kept):
    assert_allclose(
        weights_after(rule, with_target_probabilities([0.4, 0.1, 0.9, 0.2, 0.3])), shares([*kept, 1, 1])
    )


def test_rows_tied_at_the_cut_share_the_loss():
    after = weights_after(DropMisleading(1.0, k=2), with_target_probabilities([0.1, 0.3, 0.3]))
    assert_allclose(after, shares([0, 0.5, 0.5, 1, 1]))


def test_a_heavy_row_counts_as_several_towards_k():
    after = weights_after(
        DropMisleading(1.0, k=2), with_target_probabilities([0.1, 0.3], sample_weight=[3, 1, 1, 1])
    )
    assert_allclose(after, shares([1, 1, 1, 1]))


def test_rows_already_at_zero_do_not_count_towards_k():
    after = weights_after(
        DropMisleading(1.0, k=1), with_target_probabilities([0.1, 0.2, 0.3], weights=[0, 1, 1, 1, 1])
    )
    assert_allclose(after, shares([0, 0, 1, 1, 1]))


def test_nothing_goes_if_nothing_is_wrong():
    assert_allclose(weights_after(DropMisleading(1.0), with_target_probabilities([0.8, 0.9])), 0.25)


def test_a_class_that_the_target_lacks_stays_while_a_wrong_row_of_another_goes():
    predicts_0, predicts_1 = [0.9, 0.1, 0], [0.1, 0.9, 0]
    probabilities = {"target": [predicts_0, predicts_0, predicts_0, predicts_0, predicts_1]}
    round = fake_round(y=[0, 1, 2, 0, 1], sample_domain=[0, 0, 0, -1, -1], probabilities=probabilities)
    assert_allclose(weights_after(DropMisleading(1.0), round), shares([1, 0, 1, 1, 1]))


def test_rows_are_dropped_only_once():
    rule, round = DropMisleading(), with_target_probabilities([0.1, 0.2])
    once, state = rule.update(round.log_weights, round, rule.start(round.sample))
    assert np.isneginf(once).tolist() == [True, False, False, False]
    assert np.array_equal(rule.update(once, round, state)[0], once)


def test_a_lone_first_member_is_not_skipped():
    assert SkipFirst().weigh(np.array([2.0]), np.array([0.1])).tolist() == [2.0]


def test_skip_first_suits_what_its_combiner_suits():
    assert SkipFirst(wk.parts.WeightedMedian()).tasks == {"regression"}


@pytest.mark.parametrize(
    ("component", "setting", "value"),
    [
        (SoftGapPenalty(), "rho", 0.1),
        (EffectiveSizeFloor(), "fraction", 50),
        (EffectiveSizeFloor(), "per_domain", "yes"),
        (ClassBalance(), "strength", math.nan),
        (DropMisleading(), "fraction", 10),
        (DropMisleading(), "k", 0.5),
        (BalancedClasses(), "of", ClassBalance()),
        (SkipFirst(), "of", wk.parts.Uniform()),
    ],
)
def test_a_bad_setting_is_refused_by_name(component, setting, value):
    with pytest.raises(SchemeError, match="cannot fill the" if setting == "of" else rf"\b{setting}\b"):
        attrs.evolve(component, **{setting: value})


def with_a_rare_class(source, target):
    """Six source rows and a target row of class 0, then two source rows of class 1."""
    probabilities = {"source": binary(source), "target": binary(target)}
    return fake_round(y=[0] * 7 + [1] * 2, sample_domain=[0] * 6 + [-1, 0, 0], probabilities=probabilities)


def test_a_rare_class_gets_the_mean_gap_of_the_other_rows():
    round = with_a_rare_class(source=[0.7, *[0] * 6, 0.9, 0.8], target=[0] * 9)
    assert_allclose(SoftGapPenalty(-1.0).log_factor(round), [-0.7, *[0] * 6, -0.1, -0.1])


def test_a_rare_label_is_misleading_only_if_it_loses_even_so():
    # The classes have 9 and 3 rows, so a probability of 0.3 counts as 0.9.
    y, domain = [0] * 9 + [1] * 3, [-1, *[0] * 10, -1]
    round = fake_round(y=y, sample_domain=domain, probabilities={"target": binary([0] * 9 + [0.3, 0.2, 0.9])})
    assert_allclose(weights_after(DropMisleading(1.0), round), shares([1] * 10 + [0, 1]))
