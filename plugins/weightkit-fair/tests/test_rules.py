import numpy as np
import pytest
from numpy.testing import assert_allclose
from weightkit_fair import DemographicParity, EqualizedOdds, Reweighing, gradient_equalized_odds

import weightkit as wk
from weightkit.testing import check_rule, fake_round, level_after, parametrize_with_checks

RULES = [DemographicParity(), EqualizedOdds(), Reweighing()]
Y = np.array([0, 0, 1, 1, 0, 0, 1, 1])
SIDE = {"subgroup": list("aaaabbbb")}
SIGNS = np.array([1, 1, -1, -1, -1, -1, 1, 1])
"""The direction that makes "a" be predicted positive less often, and "b" more."""
FAVOURS_A = [0, 1, 1, 1, 0, 0, 1, 1]
FAVOURS_B = [0, 0, 1, 1, 0, 1, 1, 1]


def saying(predicted, y=Y, side=SIDE, **arguments):
    return fake_round(y=y, side=side, predictions={"all": predicted}, **arguments)


def logs(rule, *rounds):
    return np.log(level_after(rule, *rounds))


def test_the_kit_takes_a_rule_that_names_a_class():
    check_rule(EqualizedOdds(classes=[1]))


@parametrize_with_checks("fair")
def test_laws(check):
    check()


@parametrize_with_checks([DemographicParity(0.05), EqualizedOdds(0.05, column="region")])
def test_laws_with_other_settings(check):
    check()


def test_parity_adds_up_the_shortfalls_and_looks_three_steps_ahead():
    round = saying(FAVOURS_A)  # 3/4 and 1/2 are predicted positive, so each is 1/8 from everybody's rate.
    assert_allclose(logs(DemographicParity(), round), (1 + 3) / 8 * SIGNS)
    assert_allclose(logs(DemographicParity(), round, round), (2 + 3) / 8 * SIGNS)


def test_a_step_that_overshoots_is_halved():
    found = logs(DemographicParity(), saying(FAVOURS_A), saying(FAVOURS_B))
    assert_allclose(found, (1 - (1 + 3) / 2) / 8 * SIGNS)


def test_a_gap_that_never_closes_leaves_the_weights_bounded():
    found = logs(DemographicParity(), *[saying(FAVOURS_A)] * 100)
    assert_allclose(found, np.where(SIGNS > 0, 1.5, -3))


def test_only_what_lies_beyond_the_tolerance_counts():
    assert_allclose(logs(DemographicParity(0.1), saying(FAVOURS_A)), 4 * 0.025 * SIGNS)
    assert not logs(DemographicParity(0.2), saying(FAVOURS_A)).any()


def test_weights_that_are_no_longer_needed_go():
    found = logs(DemographicParity(0.1), *[saying(FAVOURS_A)] * 5, *[saying(Y)] * 20)
    assert_allclose(found, 0, atol=1e-6)


def test_if_only_a_minority_is_beyond_the_tolerance_the_others_move_too():
    round = saying([0, 0, 1, 1, 0, 1, 1, 0], side={"subgroup": list("aabbbbbb")})
    found = logs(DemographicParity(0.25), round)
    assert_allclose(found, np.where(Y, 1, -1) * np.repeat([0.75, -0.25], [2, 6]))


def test_the_odds_move_only_the_class_whose_rates_differ():
    assert_allclose(logs(EqualizedOdds(), saying(FAVOURS_A)), [1, 1, 0, 0, -1, -1, 0, 0])


@pytest.mark.parametrize("classes", [["yes"], "yes", {"yes"}, np.array(["yes"])], ids=repr)
def test_equal_opportunity_leaves_the_other_class_alone(classes, tmp_path):
    words = np.array(["no", "yes"])
    scheme = gradient_equalized_odds(classes=classes)
    found = logs(scheme.rules["equalized_odds"], saying(words[[0, 1, 1, 1, 0, 0, 0, 1]], words[Y]))
    assert_allclose(found, [0, 0, -1, -1, 0, 0, 1, 1])
    wk.save_scheme(scheme, tmp_path / "scheme.toml")
    assert wk.load_scheme(tmp_path / "scheme.toml") == scheme


def test_with_three_classes_each_has_its_own_rate():
    round = saying([0, 1, 2, 0, 1, 1], [0, 1, 2] * 2, {"subgroup": list("aaabbb")})
    assert_allclose(logs(DemographicParity(), round), np.array([0, 1, -1, 0, -1, 1]) * 4 / 6, atol=1e-12)
    assert_allclose(logs(EqualizedOdds(), round), [0, 0, -2, 0, 0, 1.5])


def test_reweighing_makes_the_label_independent_of_the_subgroup():
    y, subgroup, mass = [0, 1, 0, 1], list("aabb"), [6, 2, 1, 1]
    found = level_after(Reweighing(), saying(y, y, {"subgroup": subgroup}, sample_weight=mass))
    assert_allclose(found * mass / 10, [0.8 * 0.7, 0.8 * 0.3, 0.2 * 0.7, 0.2 * 0.3])


@pytest.mark.parametrize("rule", RULES)
def test_blanks_are_one_subgroup_and_a_class_may_be_missing_from_it(rule):
    y = [0, 0, 1, 1, 0, 0, 0, 0]
    blank = logs(rule, saying(FAVOURS_A, y, {"subgroup": ["a"] * 4 + [None, np.nan] * 2}))
    assert_allclose(blank, logs(rule, saying(FAVOURS_A, y)))
    assert np.isfinite(blank).all()


@pytest.mark.parametrize("rule", RULES)
def test_one_subgroup_and_a_class_with_no_rows_change_nothing(rule):
    loop = wk.Reweighter(wk.Scheme([rule]), None, Y, side={"subgroup": Y * 0}, classes=[0, 1, 2], n_rounds=1)
    loop.update(np.eye(3)[FAVOURS_A])
    assert_allclose(loop.weights, 1)


@pytest.mark.parametrize("rule", RULES[:2])
def test_rows_whose_batch_has_not_come_do_not_count(rule):
    side = {"subgroup": [*SIDE["subgroup"], *"aaaaaaac"]}
    loop = wk.Reweighter(wk.Scheme([rule]), None, np.tile(Y, 2), side=side, n_rounds=1)
    loop.weigh(np.arange(8), np.eye(2)[FAVOURS_A])
    loop.update()
    # Half of the rows have come, which earns half a step.
    ratios = loop.weights[:8] / np.sqrt(level_after(rule, saying(FAVOURS_A)))
    assert_allclose(ratios, loop.weights[-1])


def after_rounds(rule, *rounds):
    """Return the log-weights after rounds of the given rows, of 1,000 in which "a" is favoured."""
    side = {"subgroup": SIDE["subgroup"] * 125}
    loop = wk.Reweighter(wk.Scheme([rule]), None, np.tile(Y, 125), side=side, n_rounds=9)
    outputs = np.eye(2)[FAVOURS_A * 125]
    for rows in rounds:
        loop.weigh(rows, outputs[rows])
        loop.update()
    return np.log(loop.weights)


@pytest.mark.parametrize("rule", RULES[:2])
@pytest.mark.parametrize("few", [[], [0, 1, 4, 5], [0, 6]], ids=["no rows", "same gap", "opposite gap"])
def test_a_last_short_batch_is_passed_over(rule, few):
    every = np.arange(1000)
    assert_allclose(after_rounds(rule, every, few), after_rounds(rule, every))
    assert_allclose(after_rounds(rule, every, [], few, every), after_rounds(rule, every, every))


@pytest.mark.parametrize("rule", RULES[:2])
def test_a_short_first_round_leaves_the_next_its_whole_step(rule):
    every = np.arange(1000)
    assert_allclose(after_rounds(rule, np.arange(8), every), after_rounds(rule, every), atol=0.01)


@pytest.mark.parametrize("rule", RULES[:2])
def test_rounds_that_stay_short_count_again(rule):
    every, short = np.arange(1000), np.arange(200)
    assert not np.allclose(after_rounds(rule, every, short, short, short), after_rounds(rule, every))


def test_bad_settings_are_refused_by_name():
    with pytest.raises(wk.core.SchemeError, match="DemographicParity's tolerance"):
        DemographicParity(5)
    with pytest.raises(wk.core.SchemeError, match="classes must list one or more"):
        EqualizedOdds(classes=[])
    with pytest.raises(wk.core.DataError, match=r"names '1'.*\[0, 1\]"):
        logs(EqualizedOdds(classes=["1"]), saying(Y))
    with pytest.raises(wk.core.WeightkitError, match="subgroup"):
        wk.Reweighter(wk.Scheme([EqualizedOdds()]), None, Y, n_rounds=1)
