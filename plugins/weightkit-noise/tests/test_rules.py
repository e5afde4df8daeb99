"""Each rule against a worked value or a naive oracle."""

from itertools import combinations, permutations, product
from math import comb

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from weightkit_noise import (
    AreaUnderMargin,
    ConfidentLearning,
    DataOOB,
    GeneralizedCrossEntropy,
    KNNShapley,
    SelfPaced,
    SmallLoss,
    TargetAlignment,
)

import weightkit as wk
from weightkit.testing import fake_round, level_after


def with_label_probabilities(p, y=None, **arguments):
    """Source rows whose labels get `p`, and one target row, last, that the member gets wrong."""
    p, y = np.append(p, 0.01), np.append(np.ones(len(p), int) if y is None else y, 0)
    of_one = np.where(y == 1, p, 1 - p)
    probabilities = {"all": np.column_stack([1 - of_one, of_one])}
    return fake_round(y=y, sample_domain=[0] * (len(p) - 1) + [-1], probabilities=probabilities, **arguments)


@pytest.mark.parametrize(("index", "kept"), [(0, [1, 0, 0, 0]), (2, [1, 0, 1, 1]), (3, [1, 1, 1, 1])])
def test_self_paced_lets_the_rows_in_from_easy_to_hard(index, kept):
    round = with_label_probabilities([0.9, 0.2, 0.7, 0.4], index=index, n_rounds=4)
    assert_allclose(level_after(SelfPaced(first_share=0), round), [*kept, 1])


@pytest.mark.parametrize(("index", "kept"), [(0, [1, 0, 1, 1]), (1, [1, 0, 1, 0]), (3, [1, 0, 1, 0])])
def test_small_loss_leaves_out_a_share_that_rises_to_the_noise_rate(index, kept):
    round = with_label_probabilities([0.9, 0.2, 0.7, 0.4], index=index, n_rounds=4)
    assert_allclose(level_after(SmallLoss(0.5, ramp=0.5), round), [*kept, 1])


@pytest.mark.parametrize(("by_class", "kept"), [(True, [1, 0, 1, 0]), (False, [1, 1, 0, 0])])
def test_small_loss_by_class_keeps_a_hard_class(by_class, kept):
    round = with_label_probabilities([0.9, 0.8, 0.2, 0.1], y=[0, 0, 1, 1], index=19)
    assert_allclose(level_after(SmallLoss(0.5, by_class=by_class), round), [*kept, 1])


def test_small_loss_counts_a_heavy_row_as_several_and_keeps_ties():
    heavy = with_label_probabilities([0.9, 0.5, 0.4, 0.1], sample_weight=[3, 1, 1, 1, 1], index=19)
    assert_allclose(level_after(SmallLoss(0.5), heavy), [1, 0, 0, 0, 1])
    tied = with_label_probabilities([0.9, 0.5, 0.5, 0.1], index=19)
    assert_allclose(level_after(SmallLoss(0.5), tied), [1, 1, 1, 0, 1])


def test_a_regression_is_judged_by_its_squared_residuals_over_their_mean():
    rows = {"y": [0.0, 1, 2, 3], "sample_domain": [0, 0, 0, -1], "task": "regression"}
    round = fake_round(**rows, predictions={"all": [0, 2, 0, 4]}, index=19)
    assert_allclose(level_after(SmallLoss(0.4), round), [1, 1, 0, 1])
    assert_allclose(level_after(GeneralizedCrossEntropy(0.5), round), np.exp([0, -1 / 3, -4 / 3, 0]))


def test_the_area_is_the_mean_margin_over_the_likeliest_other_class():
    first = [[0.6, 0.3, 0.1], [0.5, 0.1, 0.4], [0.2, 0.2, 0.6]]
    second = [[0.3, 0.3, 0.4], [0.2, 0.6, 0.2], [0.4, 0.2, 0.4]]
    rounds = [
        fake_round(y=[0, 1, 2], probabilities={"all": p}, index=index, n_rounds=2)
        for index, p in enumerate([first, second])
    ]
    rule = AreaUnderMargin(on="all")
    area = rule.remember(rounds[1], rule.remember(rounds[0], None))
    assert_allclose(area, np.log([2 * 0.75, 0.2 * 3, 3 * 1]) / 2)
    assert_allclose(level_after(rule, *rounds), [1, 0, 1])
    assert_allclose(level_after(attrs.evolve(rule, threshold=0.3), *rounds), [0, 0, 1])
    assert_allclose(level_after(attrs.evolve(rule, warm_up=0.5), rounds[0]), 1)


def test_a_rare_class_needs_only_the_margin_that_its_size_gives_it():
    round = with_label_probabilities([0.25, 0.15, 0.4, *[0.9] * 6], y=[1, 1, *[0] * 7], index=19)
    assert_allclose(level_after(AreaUnderMargin(), round)[:4], [1, 0, 0, 1])


def test_generalized_cross_entropy_gives_the_log_loss_the_papers_slope():
    p, q, step = np.array([0.9, 0.5, 0.1]), 0.7, 1e-6
    slope = ((1 - (p + step) ** q) - (1 - (p - step) ** q)) / q / (2 * step)
    weights = level_after(GeneralizedCrossEntropy(q), with_label_probabilities(p))
    assert_allclose(weights[:3] * -1 / p, slope, rtol=1e-6)


def test_confident_learning_agrees_with_a_loop_over_the_rows():
    random = np.random.default_rng(0)
    y, mass = np.arange(90) % 3, random.integers(1, 4, 90)
    p = np.array([random.dirichlet(1 + np.eye(3)[label] * label) for label in y])
    thresholds = [np.repeat(p[y == k, k], mass[y == k]).mean() for k in range(3)]
    kept = []
    for row, label in zip(p, y, strict=True):
        reached = [k for k in range(3) if row[k] >= thresholds[k]]
        kept.append(not reached or row.argmax() == label or max(reached, key=row.__getitem__) == label)
    round = fake_round(y=y, sample_weight=mass, probabilities={"out_of_fold": p})
    assert 10 < sum(kept) < 80
    assert_allclose(level_after(ConfidentLearning(on="all"), round), kept)


def test_confident_learning_spares_a_label_that_is_the_likeliest():
    # The thresholds are 0.62 and 0.45. Rows 2 and 3 reach only the rare class's.
    p = np.array([0.05, 0.05, 0.48, 0.94, 0.45])
    round = fake_round(y=[0, 0, 0, 0, 1], probabilities={"out_of_fold": np.column_stack([1 - p, p])})
    assert_allclose(level_after(ConfidentLearning(on="all"), round), [1, 1, 1, 0, 1])


def test_data_oob_agrees_with_bags_fitted_by_hand():
    data = wk.datasets.make_shift(40, 10, flip=0.3, random_state=0)
    X, y = data.X[:, :1], data.y
    round = fake_round(X=X, y=y, sample_domain=data.sample_domain, learner=DecisionTreeClassifier())
    random, units, answers = round.random("bags"), round.sample.units, [[0.5] for _ in y]
    for _ in range(6):
        seen = np.isin(units, random.choice(np.sort(units), len(y)))
        predictions = KNeighborsClassifier(1).fit(X[seen], y[seen]).predict(X)  # What a full tree does in 1D.
        for row in np.flatnonzero(~seen):
            answers[row].append(predictions[row] == y[row])
    assert_allclose(level_after(DataOOB(6, on="all"), round), [np.mean(each) for each in answers])


def test_data_oob_keeps_a_group_out_whole():
    round = fake_round(y=[0] * 16 + [1] * 2, groups=np.arange(18) // 2, learner=DummyClassifier())
    shares = level_after(DataOOB(3, on="all"), round)
    assert len(set(shares)) > 2
    assert_allclose(shares[::2], shares[1::2])


def test_data_oob_doubts_a_wild_number():
    round = fake_round(y=[50.0, *np.linspace(0, 1, 29)], task="regression", learner=DummyRegressor())
    shares = level_after(DataOOB(), round)
    assert shares[0] < 0.2 < 0.6 < shares[1:].min()


def with_residuals(residuals, **arguments):
    zeros = {"all": np.zeros(len(residuals))}
    return fake_round(y=residuals, predictions=zeros, task="regression", **arguments)


def test_alignment_is_the_residual_times_the_targets_in_the_same_leaf():
    rows = {"sample_domain": [0, 0, 0, 0, -1, -1, -1], "index": 9}
    first = with_residuals([1.0, -1, -2, 5, 1, 2, -0.5], leaves=[0, 0, 1, 2, 0, 0, 1], **rows)
    second = with_residuals([1.0, 4, -2, 0, 1, 0, 0], leaves=[0] * 7, **rows)
    assert_allclose(TargetAlignment().remember(first, None)[:4], [3, -3, 1, 0])
    assert_allclose(level_after(TargetAlignment(), first), [3, 0, 1, 0, 1, 1, 1])
    assert_allclose(level_after(TargetAlignment(), first, second)[:4], [3.2, 0.8, 0, 0])
    assert_allclose(level_after(TargetAlignment(warm_up=0.5), first), 1)


@pytest.mark.parametrize("n_trees", [None, 1, 2, 3])
def test_alignment_is_a_dot_product_of_explicit_gradients(n_trees):
    random = np.random.default_rng(0)
    y, p, mass = np.arange(12) % 3, random.dirichlet(np.ones(3), 12), random.integers(1, 4, 12)
    X = sparse.csr_matrix(random.normal(size=(12, 2)))
    leaves = n_trees and random.integers(3, size=(12, n_trees))
    inputs = np.eye(3)[leaves].reshape(12, -1) if n_trees else np.column_stack([X.toarray(), np.ones(12)])
    gradients = np.einsum("ij,ik->ijk", inputs, p - np.eye(3)[y])
    if n_trees == 3:  # As in gradient boosting, each class has a tree of its own.
        gradients *= np.repeat(np.eye(3), 3, axis=0)
    gradients = gradients.reshape(12, -1)
    round = fake_round(X=X, y=y, sample_weight=mass, probabilities={"all": p}, leaves=leaves)
    assert_allclose(TargetAlignment().remember(round, None), gradients @ (mass[8:] @ gradients[8:]))


def shapley_by_enumeration(matches, k):
    """Each row's value to one target row, given the rows in order of their distance from it."""
    n = len(matches)
    values = np.zeros(n)
    for row, size in product(range(n), range(n)):
        for others in combinations(sorted(set(range(n)) - {row}), size):
            gain = matches[sorted([*others, row])[:k]].sum() - matches[list(others)[:k]].sum()
            values[row] += gain / k / n / comb(n - 1, size)
    return values


def on_a_line(source, labels, target=(0,), target_labels=(1,)):
    """A sparse column is not rescaled, so its distances are the ones written here."""
    X = sparse.csr_matrix(np.array([*source, *target], dtype=float)[:, np.newaxis])
    return fake_round(X=X, y=[*labels, *target_labels], sample_domain=[0] * len(source) + [-1] * len(target))


@pytest.mark.parametrize("k", [1, 3, 8, 10])
def test_knn_shapley_agrees_with_enumeration_on_eight_rows(k):
    random = np.random.default_rng(k)
    x, y, target = random.normal(size=8), np.arange(8) % 3, random.normal(size=3)
    expected = np.zeros(8)
    for label, point in enumerate(target):
        order = np.argsort(abs(x - point))
        expected[order] += shapley_by_enumeration(y[order] == label, k) / 3
    round = on_a_line(x, y, target, [0, 1, 2])
    assert_allclose(KNNShapley(k).remember(round, None)[:8], expected, atol=1e-12)


def test_two_rows_at_one_distance_get_the_mean_over_their_orders():
    y, expected = np.array([1, 0, 1, 0, 1]), np.zeros(5)
    for pair in permutations([1, 2]):
        order = [0, *pair, 3, 4]
        expected[order] += shapley_by_enumeration(y[order] == 1, k=1) / 2
    assert_allclose(KNNShapley(1).remember(on_a_line([1, 2, 2, 3, 4], y), None)[:5], expected)


def test_the_multiplier_rises_with_the_value_and_spares_a_class_that_the_target_lacks():
    round = on_a_line([1, 2, 3, 4, 5], [0, 0, 1, 1, 2], target=[0, 9], target_labels=[0, 1])
    values = np.array([-0.1, 0, 0.1, 0.7, -0.1, 0, 0])
    assert_allclose(np.exp(KNNShapley().log_level(round, values)), [0, 0, 0.5, 1, 1, 1, 1])
    assert_allclose(np.exp(KNNShapley(ramp=0).log_level(round, values)), [0, 1, 1, 1, 1, 1, 1])


def test_a_large_target_is_sampled():
    round = on_a_line([1, 2], [0, 1], target=[0, 3], target_labels=[0, 1])
    assert sorted(KNNShapley(1, max_target_rows=1).remember(round, None)[:2]) == [0, 1]


@pytest.mark.parametrize(
    ("rule", "setting", "value"),
    [
        (SelfPaced(), "first_share", 50),
        (SmallLoss(), "noise_rate", 20),
        (SmallLoss(), "on", "sources"),
        (AreaUnderMargin(), "warm_up", 10),
        (GeneralizedCrossEntropy(), "q", -0.7),
        (ConfidentLearning(), "n_folds", 1),
        (DataOOB(), "n_bags", 0),
        (KNNShapley(), "k", 2.5),
    ],
)
def test_a_bad_setting_is_refused_by_name(rule, setting, value):
    with pytest.raises(wk.core.SchemeError, match=rf"\b{setting}\b"):
        attrs.evolve(rule, **{setting: value})
