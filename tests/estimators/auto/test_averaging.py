import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import make
from tests.estimators.auto.helpers import auto
from weightkit.core.validation import read_sample
from weightkit.estimators import (
    ExponentialAveraging,
    HeldOut,
    PosteriorAveraging,
    StackedAveraging,
    TemperatureScaling,
)
from weightkit.estimators.auto.calibration import Sharpening

AVERAGINGS = [ExponentialAveraging(), PosteriorAveraging(), StackedAveraging()]


def held_out(outputs, truth=None, priors=None):
    """The last model is the target-only one."""
    n_models, n_rows = outputs.shape[:2]
    truth = np.zeros(outputs.shape[1:]) if truth is None else truth
    priors = np.ones(n_models) if priors is None else np.array(priors)
    return HeldOut(
        outputs, truth, priors, np.arange(n_models) < n_models - 1, np.ones(n_rows), np.arange(n_rows)
    )


def test_stacking_lets_twins_split_and_opposite_errors_cancel():
    noise = np.random.default_rng(0).normal(size=200)
    weights = StackedAveraging().weigh(held_out(np.array([noise, noise, -noise, 30 + noise])), 0)
    assert_allclose(weights, [0.25, 0.25, 0.5, 0], atol=0.01)


def test_exponential_weights_leave_the_prior_by_the_total_brier_loss():
    residuals = np.zeros((2, 10, 2))
    residuals[0, 3] = [0.5, -0.5]
    first, second = ExponentialAveraging().weigh(held_out(residuals, priors=[4.0, 1.0]), 0)
    assert first / second == pytest.approx(4 * np.exp(-0.5))


def test_the_posterior_keeps_to_the_prior_until_there_is_evidence():
    noise = np.random.default_rng(0).normal(size=200)
    tied = PosteriorAveraging().weigh(held_out(np.array([noise] * 3), priors=[3.0, 1.0, 1.0]), 0)
    assert tied[0] / tied[1] == pytest.approx(3, rel=0.15)
    assert tied[2] < 0.25
    assert PosteriorAveraging().weigh(held_out(np.array([2 * noise, 2 * noise, noise])), 0)[2] > 0.95


@pytest.mark.parametrize("averaging", AVERAGINGS, ids=repr)
@pytest.mark.parametrize("shape", [(12,), (12, 3)])
def test_repeating_the_rows_of_each_unit_adds_no_evidence(averaging, shape):
    rng = np.random.default_rng(0)
    once = held_out(rng.random((3, *shape)), rng.random(shape))
    rows = np.arange(12).repeat(5)
    repeated = attrs.evolve(
        once, outputs=once.outputs[:, rows], truth=once.truth[rows], mass=np.ones(60), units=rows
    )
    assert_allclose(averaging.weigh(repeated, 0), averaging.weigh(once, 0))
    assert averaging.weigh(once, 0).sum() == pytest.approx(1)


def test_sharpening_lets_weak_evidence_outvote_the_class_frequencies():
    frequencies = np.log([0.75, 0.25, 1e-12])
    plain, sharper = Sharpening(frequencies, frequencies, (1.0, 3.0))(np.array([[0.6, 0.4, 0.0]]))[:, 0]
    assert_allclose(plain, [0.6, 0.4, 0])
    assert_allclose(sharper, [3 / 11, 8 / 11, 0])


@pytest.mark.parametrize(("n_positive", "least", "most"), [(19, 0.5, 0.5), (28, 0.8, 28 / 30)])
def test_class_frequencies_move_to_the_targets_only_when_they_plainly_differ(n_positive, least, most):
    y, domain = np.r_[np.arange(200) % 2, np.arange(30) < n_positive], np.repeat([0, -1], [200, 30])
    sample, _ = read_sample(np.zeros((230, 1)), y, None, domain, task="classification")
    no_evidence = Sharpening.fit((domain == 0) / 200, sample, (1.0, 9.0))(np.array([[0.5, 0.5]]))[:, 0, 1]
    assert ((least <= no_evidence) & (no_evidence <= most)).all()


@pytest.mark.parametrize("power", [0.4, 1, 3])
def test_temperature_scaling_undoes_a_known_distortion(power):
    rng = np.random.default_rng(0)
    true = rng.dirichlet(np.ones(3), 3000)
    distorted = true**power / (true**power).sum(axis=1, keepdims=True)
    calibrate = TemperatureScaling().fit(distorted, rng.multinomial(1, true), np.ones(3000))
    assert np.abs(calibrate(distorted) - true).mean() < 0.02


def test_a_learner_that_claims_certainty_is_no_worse_than_the_base_rate():
    X, y, domain = make(0, 300, 1200, noise=1.0)
    train = make()._replace(X=X[:500], y=y[:500], domain=domain[:500])
    calibrated, raw = (
        log_loss(
            y[500:], auto(train, estimator=DecisionTreeClassifier(), calibration=each).predict_proba(X[500:])
        )
        for each in (None, False)
    )
    assert calibrated < log_loss(y[500:], np.full(1000, y[500:].mean())) < raw


class Last:
    def weigh(self, held_out, seed):
        return np.eye(len(held_out.priors))[-1]


class Uniform:
    def fit(self, probabilities, truth, mass):
        return lambda probabilities: (probabilities + 0.5) / 2


def test_averaging_and_calibration_can_be_swapped():
    data, tree = make(), DecisionTreeClassifier(max_depth=2, random_state=0)
    model = auto(data, {"tree": tree}, averaging=Last(), calibration=Uniform())
    assert_allclose(model.predict_proba(data.X), (tree.fit(data.X, data.y).predict_proba(data.X) + 0.5) / 2)


@pytest.mark.parametrize(
    ("n_classes", "settings", "message"),
    [
        (2, {"averaging": "stacking"}, "method weigh"),
        (2, {"averaging": type("Bad", (), {"weigh": lambda *_: [1.0]})()}, "Bad.weigh must return"),
        (2, {"calibration": "sigmoid"}, "method fit"),
        (0, {"calibration": TemperatureScaling()}, "for class probabilities"),
    ],
)
def test_bad_averaging_or_calibration_is_refused(n_classes, settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        auto(make(n_classes=n_classes), ["pooled"], **settings)
