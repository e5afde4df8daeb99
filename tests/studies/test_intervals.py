"""The intervals in simulation, on a nearest-mean classifier so that hundreds of data sets take a second."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import weightkit as wk
from weightkit.core.validation import read_sample
from weightkit.studies.planning.splits import TaskData
from weightkit.studies.statistics.intervals import estimate, interval_of_draws

REPEATS, RUNS = 10, 120


def simulate(seed, n_target, n_labelled, columns, jitter, repeats=REPEATS):
    """Return the study's interval for a difference of two classifiers, and the plain paired t-test's p."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], n_target)
    X = rng.normal(size=(n_target, 10)) + 0.3 * y[:, np.newaxis]
    sample, _ = read_sample(X, y, task="classification")
    data = TaskData(sample, {}, None, None, seed)
    values = []
    for repeat in range(repeats):
        split = data.split(n_labelled, repeat, repeats, seed)
        right = []
        for own in columns:
            weights = y[split.train] * np.exp(jitter * rng.normal(size=n_labelled))
            right.append(np.sign(split.X_test[:, own] @ (weights @ split.X_train[:, own])) == y[split.test])
        gain = right[0] - right[1].astype(float)
        kept = split.test_blocks != np.arange(-1, data.n_blocks)[:, np.newaxis]
        values.append(kept @ gain / kept.sum(axis=1))
    values = np.array(values)
    t = values[:, 0].mean() / (values[:, 0].std(ddof=1) / np.sqrt(repeats) + 1e-12)
    return estimate(values, n_labelled / n_target, n_target // n_labelled), abs(t) > stats.t.ppf(
        0.975, repeats - 1
    )


def rates(*settings):
    runs = [simulate(seed, *settings) for seed in range(RUNS)]
    return np.mean([(found.low > 0 or found.high < 0, plain) for found, plain in runs], axis=0)


@pytest.mark.parametrize(("n_target", "n_labelled"), [(300, 20), (100, 80), (200, 100)])
def test_a_placebo_is_called_significant_at_about_the_nominal_rate(n_target, n_labelled):
    ours, _ = rates(n_target, n_labelled, [slice(10), slice(10)], 0.7)
    assert 0 < ours <= 0.09


@pytest.mark.parametrize(("n_target", "n_labelled"), [(300, 20), (100, 70)])
def test_the_luck_of_one_pool_of_rows_fools_the_plain_t_test_but_not_the_study(n_target, n_labelled):
    ours, plain = rates(n_target, n_labelled, [slice(5), slice(5, 10)], 0)
    assert ours <= 0.1
    assert plain > 0.2


def test_a_real_difference_is_found():
    ours, _ = rates(300, 30, [slice(10), slice(2)], 0)
    assert ours > 0.85


def test_with_no_shared_rows_it_is_the_paired_t_interval():
    scores = np.random.default_rng(0).normal(size=8)
    found = estimate(np.repeat(scores[:, np.newaxis], 21, axis=1), 0.01, 100)
    assert found[1:3] == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


def test_disagreeing_samples_of_a_shapley_value_widen_the_interval():
    samples = np.arange(8.0)
    found = estimate(np.ones((8, 5, 21)) * samples[:, np.newaxis, np.newaxis], 0.01, 100)
    assert found[1:3] == pytest.approx(stats.ttest_1samp(samples, 0).confidence_interval())


def test_failed_repeats_are_left_out_and_one_repeat_has_no_interval():
    found = estimate(np.array([[0.5] * 4, [np.nan] * 4]), 0.1, 10)
    np.testing.assert_equal(tuple(found), (0.5, np.nan, np.nan, 1))


@pytest.mark.parametrize("repeats", [2, 3])
def test_few_splits_raise_no_more_false_alarms_than_many(repeats):
    """With few labels the splits differ much, and two of them often agree by chance."""
    runs = [simulate(seed, 600, 10, [slice(5), slice(5, 10)], 0, repeats)[0] for seed in range(400)]
    assert np.mean([found.low > 0 or found.high < 0 for found in runs]) <= 0.065


def test_splits_that_agree_exactly_leave_the_doubt_of_their_test_rows():
    data = wk.datasets.make_shift(600, 200, flip=0.3, random_state=0)
    model = wk.GapBoostClassifier(n_estimators=3)
    effects = wk.ablate(model, data.X, data.y, sample_domain=data.sample_domain, repeats=2).effects
    assert effects.loc["gap", "reading"] == "cannot tell"
    for column in ("high", "removal_high", "alone_high"):
        width = effects[column] - effects[column.replace("high", "low")]
        assert (width.drop("clip") > 1 / 170).all()
        assert width["clip"] == 0  # It never fired, so the models with it and without are the same.


def test_a_perfect_score_allows_for_rows_that_were_not_seen():
    y = np.arange(200) % 2
    X = (y + np.linspace(0, 0.1, 200))[:, np.newaxis]
    models = {"one": LogisticRegression(), "same": LogisticRegression(), "other": LogisticRegression(C=9)}
    study = wk.compare(models, X, y, repeats=3)
    assert study.summary.loc["one", ["score", "low"]].tolist() == pytest.approx([1, 0.05 ** (1 / 100)])
    assert study.difference("one", "other")[:3] == pytest.approx((0, -0.03, 0.03), abs=0.001)
    assert study.difference("one", "same")[:3] == (0, 0, 0)


def test_a_few_independent_draws_that_agree_give_no_interval():
    np.testing.assert_equal(interval_of_draws(np.array([0.25, 0.25])), (0.25, np.nan, np.nan))
    values = np.array([0.25, 0.5])
    assert interval_of_draws(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
