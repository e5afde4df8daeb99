"""A quantile covers its share of new rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_pinball_loss
from sklearn.tree import DecisionTreeRegressor

import weightkit as wk
from tests.benchmarks.against_lightgbm import N_TEST, REGRESSIONS, Rows
from weightkit.estimators.gradient import booster

NOISE = 1.5
LEARNERS = [None, DecisionTreeRegressor(max_depth=3), Ridge()]


def fitted(rows, y, quantile, learner=None, **metadata):
    # The gap rule needs a source, and its many short sums are slow with another learner.
    scheme = "gradient_gapboost" if learner is None and rows.domain[0] == 0 else "gradient_pooled"
    model = wk.GradientTransferRegressor(scheme, learner, loss="quantile", quantile=quantile)
    model.set_params(n_estimators=20, learning_rate=0.4, random_state=0)
    return model.fit(rows.X[:-N_TEST], y[:-N_TEST], sample_domain=rows.domain[:-N_TEST], **metadata)


def share_below(model, rows):
    """Return the expected share of new labels below the model, which the known noise gives exactly."""
    return norm.cdf(model.predict(rows.X[-N_TEST:]), rows.signal[-N_TEST:], NOISE).mean()


def mean_share_below(n_source, n_target, quantile, learner=None, source_noise=NOISE, repeats=1):
    shares = []
    for seed in range(repeats):
        rows = Rows.draw(seed, n_source, n_target)
        y = rows.signal + np.where(rows.domain < 0, NOISE, source_noise) * rows.noise
        shares.append(share_below(fitted(rows, y, quantile, learner), rows))
    return np.mean(shares)


@pytest.mark.parametrize("learner", LEARNERS, ids=str)
@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_covers_its_share_with_a_source(quantile, learner):
    assert mean_share_below(2000, 200, quantile, learner) == pytest.approx(quantile, abs=0.03)


@pytest.mark.parametrize(("n_rows", "repeats"), [(150, 6), (16000, 1)])
@pytest.mark.parametrize("quantile", [0.05, 0.8])
def test_a_quantile_covers_its_share_without_a_source(quantile, n_rows, repeats):
    assert mean_share_below(0, n_rows, quantile, repeats=repeats) == pytest.approx(quantile, abs=0.03)


@pytest.mark.parametrize("source_noise", [0.3, 4.0])
def test_a_source_with_other_noise_does_not_set_the_share(source_noise):
    assert mean_share_below(1500, 1000, 0.9, source_noise=source_noise) == pytest.approx(0.9, abs=0.03)


def test_calibration_lowers_the_pinball_loss_and_reaches_every_stage(monkeypatch):
    rows = Rows.draw(0, 0, 500)
    y = rows.signal + NOISE * rows.noise
    model = fitted(rows, y, 0.9)
    monkeypatch.setattr(booster, "calibrated", lambda model, *_: model)
    X, y_new = rows.X[-N_TEST:], y[-N_TEST:]
    ours, plain = (
        mean_pinball_loss(y_new, each.predict(X), alpha=0.9) for each in (model, fitted(rows, y, 0.9))
    )
    assert ours < plain
    stages = list(model.staged_predict(X))
    assert_allclose(stages[-1], model.predict(X))
    assert (y_new <= stages[9]).mean() == pytest.approx(0.9, abs=0.05)  # One fit of 500 rows.


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize("n_source", [0, 100])
def test_a_target_with_nothing_to_hold_out_still_gets_a_model(n_source):
    rows = Rows.draw(0, n_source, 60)
    groups = np.minimum(np.arange(n_source + 60), n_source)
    model = fitted(rows, rows.signal, 0.9, groups=groups)
    assert (rows.signal[:-N_TEST] <= model.predict(rows.X[:-N_TEST])).mean() > 0.75


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize(
    ("n_source", "groups", "time"),
    [
        (0, np.zeros(500), None),
        (0, np.zeros(500), np.arange(500)),
        (0, np.zeros(500), np.zeros(500)),
        (300, np.zeros(500), None),
        (300, np.arange(500) >= 300, None),
        (300, np.minimum(np.arange(500) // 10, 30), None),
    ],
    ids=["no source", "in time", "one day", "the table", "each domain", "the target"],
)
def test_one_group_is_calibrated_on_folds_of_its_rows(n_source, groups, time):
    shares = []
    for seed in range(3):
        rows = Rows.draw(seed, n_source, 500 - n_source)
        model = fitted(rows, rows.signal + NOISE * rows.noise, 0.9, groups=groups, time=time)
        shares.append(share_below(model, rows))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.03)


@pytest.mark.filterwarnings("error::weightkit.TransferWarning")
def test_a_far_quantile_is_not_called_a_misfit():
    rows = Rows.draw(0, 1000, 400)
    model = fitted(rows, rows.noise, 0.995, Ridge())
    assert model.history_["ensemble_error"].iloc[-1] > 2 * rows.noise[1000:1400].std()


def test_tied_labels_keep_a_far_quantile():
    X, y, domain = REGRESSIONS["ties"](Rows.draw(102, 2000, 200))
    model = wk.GradientTransferRegressor(loss="quantile", quantile=0.99, n_estimators=50, learning_rate=0.2)
    model.set_params(random_state=0).fit(X[:-N_TEST], y[:-N_TEST], sample_domain=domain[:-N_TEST])
    is_above = y[-N_TEST:] > model.predict(X[-N_TEST:]) + 0.01  # A tie is no miss.
    assert is_above.mean() < 0.02
