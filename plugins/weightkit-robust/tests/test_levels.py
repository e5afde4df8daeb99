import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from weightkit_robust import Focal, GroupDRO, JustTrainTwice, Recency

import weightkit as wk
from weightkit.testing import fake_round, level_after


def giving_the_labels(p, **arguments):
    """A round on the labels 1, ..., 1, 0, to which the member gives the probabilities `p`."""
    of_one = np.array([*p[:-1], 1 - p[-1]])
    probabilities = {"all": np.column_stack([1 - of_one, of_one])}
    return fake_round(y=[1] * (len(p) - 1) + [0], probabilities=probabilities, **arguments)


def test_focal_is_the_papers_factor_and_follows_the_model_part_of_the_way():
    first, second = giving_the_labels([0.9, 0.5, 0]), giving_the_labels([0.9, 0.8, 0.6])
    assert_allclose(level_after(Focal(), first, first), [0.01, 0.25, 1])
    assert_allclose(level_after(Focal(), first, second), [0.01, 0.16, 0.64])


@pytest.mark.parametrize("settings", [{}, {"weights": [0.9]}, {"n_classes": 3}], ids=str)
def test_focal_keeps_the_loss_near_that_of_plain_boosting(settings):
    X, y = make_classification(2500, 10, n_informative=5, random_state=0, **settings)
    pooled, focal = (
        log_loss(
            y[1000:], wk.GradientTransferClassifier(name).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
        )
        for name in ("gradient_pooled", "gradient_focal")
    )
    assert focal < 1.5 * pooled


def test_group_dro_multiplies_each_share_by_the_exponential_of_its_mean_loss():
    # The mean losses are ln 4 for "a", whose rows stand for three, and 0 for the blank.
    round = giving_the_labels([1 / 64, 1, 1], side={"site": ["a", "a", None]}, sample_weight=[1, 2, 1])
    rule = GroupDRO(eta=0.5, column="site")
    assert_allclose(level_after(rule, round), [2 / 3 * 4 / 3, 2 / 3 * 4 / 3, 1 / 3 * 4])
    assert_allclose(level_after(rule, round, round), [0.8 * 4 / 3, 0.8 * 4 / 3, 0.2 * 4])
    assert np.exp(rule.remember(round, None)) == pytest.approx([2 / 3, 1 / 3])


def test_just_train_twice_raises_the_mistakes_of_the_first_fit_and_no_later_ones():
    members = [[0.1, 0.1, 0.9], [0.9, 0.1, 0.9], [0.9, 0.9, 0.1]]
    rounds = [giving_the_labels(p, index=index, n_rounds=4) for index, p in enumerate(members)]
    rule = JustTrainTwice(upweight=5, after=0.5)
    assert_allclose(level_after(rule, rounds[0]), [1, 1, 1])
    assert_allclose(level_after(rule, *rounds), [1, 5, 1])


def test_by_default_the_raised_rows_get_half_of_their_class():
    of_one = np.array([0.9, 0.8, 0.7, 0.1, 0.1, 0.2, 0.9])
    round = fake_round(y=[1] * 4 + [0] * 3, probabilities={"all": np.column_stack([1 - of_one, of_one])})
    assert_allclose(level_after(JustTrainTwice(), round), [1, 1, 1, 3, 1, 1, 2])


def test_beside_a_rare_class_the_raised_rows_get_half_of_all_the_weight():
    round = giving_the_labels([0.9, 0.8, 0.7, 0.1, 0.9])
    assert_allclose(level_after(JustTrainTwice(), round), [1, 1, 1, 4, 1])
    all_right = giving_the_labels([0.9, 0.8, 0.7, 0.6, 0.9])
    assert_allclose(level_after(JustTrainTwice(least_share=0.25), all_right), [1, 1, 1, 4, 1])


def with_an_easy_feature(n_rows, agreement, seed):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_rows)
    easy = np.where(random.random(n_rows) < agreement, y, 1 - y)
    X = random.normal(size=(n_rows, 6))
    X[:, 0] += 2 * y
    X[:, 1] += 10 * easy
    return X, y, 2 * y + easy


def worst_group_accuracies(seed):
    X, y, subgroup = with_an_easy_feature(2000, 0.95, seed)
    X_test, y_test, test_subgroup = with_an_easy_feature(4000, 0.5, 0)
    worst = {}
    for name in ("pooled", "group_dro", "just_train_twice"):
        model = wk.GradientTransferClassifier(f"gradient_{name}", random_state=0)
        is_right = model.fit(X, y, side={"subgroup": subgroup}).predict(X_test) == y_test
        worst[name] = pd.Series(is_right).groupby(test_subgroup).mean().min()
    return worst


def test_the_worst_group_gains_over_ten_points():
    worst = pd.DataFrame([worst_group_accuracies(seed) for seed in range(10, 15)])
    gains = worst.sub(worst["pooled"], axis=0)
    assert (gains["group_dro"] > 0.1).all()
    # At one seed, a third of the rows that it raises belong to the majority, and it gains next to nothing.
    assert (gains["just_train_twice"] > 0.1).sum() >= 4
    assert (gains["just_train_twice"] > -0.05).all()


@pytest.mark.parametrize(
    "age",
    [
        [0, 30, 90],
        np.array([0, 30, 90], dtype=np.uint8),
        np.array([0, 30.0, 90], dtype=object),
        pd.array([0, 30, 90], dtype="Int64"),
        pd.to_timedelta([0, 30, 90], unit="D"),
    ],
    ids=["list", "unsigned", "object", "nullable", "durations"],
)
def test_recency_halves_the_weight_with_each_half_life(age):
    assert_allclose(level_after(Recency(30), fake_round(y=[0, 1, 0], side={"age": age})), [1, 0.5, 0.125])


@pytest.mark.parametrize("age", [[1, np.nan, 2], [1, None, 2], list("abc"), pd.date_range("2020", periods=3)])
def test_what_is_no_age_is_refused_with_the_cure(age):
    with pytest.raises(wk.core.DataError, match=r"'age'\. Fill its blanks; if it holds dates"):
        level_after(Recency(), fake_round(y=[0, 1, 0], side={"age": age}))
