"""The label model's evidence holds no true label, and its regressions hold checks out."""

import attrs
import numpy as np
import pytest

from tests.auditing.helpers import corrupt, people, true_labels
from weightkit.core import DataError
from weightkit.core.validation import read_sample
from weightkit.estimators.auto.first_labels import gather_evidence
from weightkit.labels import Evidence
from weightkit.labels.arrays import shrunken_means
from weightkit.learners.bayesian_linear import Prior, Problem, fit_posteriors


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_evidence_depends_neither_on_the_checks_nor_on_which_rows_they_are(task):
    X = people(150)
    truth = true_labels(X, task)
    cheap = corrupt(truth, 0.3)

    def evidence(is_checked):
        y, domain = np.where(is_checked, truth, cheap), np.where(is_checked, -1, 0)
        sample, _ = read_sample(X, y, None, domain, X.index // 3, side={"first_label": cheap}, task=task)
        return attrs.asdict(gather_evidence(sample, 0))

    np.testing.assert_equal(evidence(X.index < 20), evidence(X.index > 70))


def test_first_labels_that_are_written_otherwise_than_y_are_refused():
    sample, _ = read_sample([[0], [1]], [0, 1], side={"first_label": ["no", "yes"]}, task="classification")
    with pytest.raises(DataError, match="first_label is 'no' in row 0"):
        Evidence.of(sample, np.eye(2), None, 0)


def test_a_mean_of_few_rows_is_shrunk_most():
    codes = np.repeat([0, 1, 2, 3, -1], [300, 300, 300, 1, 5])
    values = np.array([-0.5, 0.0, 0.5, 3.0, 9.0])[codes] + np.random.default_rng(0).normal(size=len(codes))
    effects = shrunken_means(values, codes)
    assert effects[600] == pytest.approx(0.5, abs=0.15)
    assert 0 < effects[900] < 0.25 * values[900]
    assert effects[-1] == 0


@pytest.mark.parametrize("n_features", [3, 60])
@pytest.mark.parametrize("unit_size", [1, 4])
def test_left_out_scores_are_those_of_a_fit_without_the_unit(n_features, unit_size):
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(40, n_features)), rng.normal(size=40)
    priors = [[Prior(np.zeros(n_features), np.array([0.1]), 1.0)]]
    linear = Problem(features, np.zeros(n_features, dtype=int), y, np.ones(40), logistic=False)
    [whole], [rest] = (fit_posteriors([linear.take(np.arange(n, 40))], priors, 0) for n in (0, unit_size))
    left_out = whole.left_out_scores(np.arange(40) // unit_size)
    np.testing.assert_allclose(left_out[:unit_size], features[:unit_size] @ rest.mean, atol=1e-6)
