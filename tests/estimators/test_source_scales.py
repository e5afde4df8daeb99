"""Sources whose labels are on another scale than the target's."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import weightkit as wk
from tests.benchmarks.against_lightgbm import N_TEST, REGRESSIONS, Rows

pytestmark = pytest.mark.filterwarnings("ignore:The scheme needs source rows")

ROWS = Rows.draw(0, 1500, 100)
Y = 10 + ROWS.signal + ROWS.noise
IS_SOURCE = ROWS.domain == 0


def gradient(**settings):
    return wk.GradientTransferRegressor(n_estimators=50, learning_rate=0.2, random_state=0, **settings)


def score(model, y, domain=ROWS.domain, train=slice(-N_TEST)):
    model.fit(ROWS.X[train], y[train], sample_domain=domain[train])
    return model.score(ROWS.X[-N_TEST:], y[-N_TEST:])


def score_alone(model, y):
    return score(model, y, train=slice(IS_SOURCE.sum(), -N_TEST))


def converted(y, factor, offset=0, rows=IS_SOURCE):
    return np.where(rows, factor * y + offset, y)


@pytest.mark.parametrize(("factor", "offset"), [(100, 0), (15, 0), (1.8, 32), (0.01, 0), (-1, 0), (-20, 5)])
def test_a_source_on_another_scale_helps_as_on_the_targets(factor, offset):
    model = gradient()
    found = score(model, converted(Y, factor, offset))
    assert model.source_scales_ == {0: pytest.approx(1 / factor, rel=0.2)}
    assert found > score(gradient(), Y) - 0.03 > score_alone(gradient(), Y)


@pytest.mark.parametrize(
    "settings", [{"loss": "absolute_error"}, {"init": Ridge()}, {"scheme": "gradient_pooled"}], ids=str
)
def test_other_settings_convert_it_too(settings):
    assert score(gradient(**settings), converted(Y, 100)) > score(gradient(**settings), Y) - 0.03


def test_a_useless_source_in_cents_does_not_drown_a_correction():
    model = wk.estimators.ResidualTransferRegressor(random_state=0)
    with pytest.warns(wk.TransferWarning, match="nothing to transfer"):
        alone = score_alone(model, Y)
    assert score(model, np.where(IS_SOURCE, 100 * np.roll(Y, 1), Y)) > alone - 0.03


@pytest.mark.parametrize("problem", ["outside the range", "in a sliver"])
def test_a_source_in_cents_that_does_not_reach_the_target_does_no_harm(problem):
    X, y, domain = REGRESSIONS[problem](Rows.draw(100, 2000, 100))
    model = gradient().fit(
        X[:-N_TEST], converted(y, 100, rows=domain == 0)[:-N_TEST], sample_domain=domain[:-N_TEST]
    )
    assert model.score(X[-N_TEST:], y[-N_TEST:]) > 0.9


def test_skewed_amounts_in_cents_help():
    amounts = np.exp(0.3 * Y)
    assert score(gradient(), converted(amounts, 100)) > score_alone(gradient(), amounts)


@pytest.mark.parametrize("n_rows", [12, 500])
def test_one_of_several_sources_is_converted_alone(n_rows):
    domain = np.where(IS_SOURCE, np.resize(["a", "b"], len(Y)), "target")
    domain[:n_rows] = "cents"
    model = gradient()
    assert score(model, converted(Y, 100, rows=domain == "cents"), domain) > score(gradient(), Y) - 0.03
    assert model.source_scales_["a"] == model.source_scales_["b"] == 1
    assert 0.003 < model.source_scales_["cents"] < 0.03


def test_a_useless_source_in_cents_does_not_drown_the_target():
    y = np.where(IS_SOURCE, 100 * np.roll(Y, 1), Y)
    assert score(gradient(), y) > score_alone(gradient(), Y) - 0.05


@pytest.mark.parametrize("difference", ["noise", "outliers", "half reversed", "half zero", "wider features"])
def test_other_differences_are_not_taken_for_a_scale(difference):
    X, is_half = ROWS.X.copy(), ROWS.X[:, 4] > 0
    X[IS_SOURCE, 0] *= 4 if difference == "wider features" else 1
    source_y = {
        "noise": Y + 4 * ROWS.noise,
        "outliers": Y + 1e3 * (ROWS.X[:, 4] > 1.5),
        "half reversed": np.where(is_half, 20 - Y, Y),
        "half zero": np.where(is_half, 0, Y),
        "wider features": Y + 2 * (X - ROWS.X)[:, 0],
    }[difference]
    y = np.where(IS_SOURCE, source_y, Y)
    model = gradient().fit(X[:-N_TEST], y[:-N_TEST], sample_domain=ROWS.domain[:-N_TEST])
    assert model.source_scales_ == {0: 1}


@pytest.mark.filterwarnings("ignore:There (are no source rows|is nothing to transfer)")
@pytest.mark.parametrize(
    ("model", "factor"),
    [
        (wk.AutoTransferRegressor(n_folds=3, random_state=0), 100),
        (wk.AutoTransferRegressor(n_folds=3, random_state=0), 0.01),
        (wk.AutoTransferRegressor(n_folds=3, random_state=0), -1),
        (wk.estimators.ResidualTransferRegressor(random_state=0), 100),
        (wk.estimators.ResidualTransferRegressor(random_state=0), -15),
    ],
    ids=["automatic-100", "automatic-0.01", "automatic--1", "residual-100", "residual--15"],
)
def test_other_regressors_beat_the_target_alone(model, factor):
    assert score(model, converted(Y, factor)) > score_alone(model, Y)
