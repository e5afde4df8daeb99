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


@pytest.mark.parametrize("settings", [{"loss": "absolute_error"}, {"init": Ridge()}], ids=str)
def test_other_settings_set_a_partly_converted_source_aside(settings):
    y = converted(Y, 100, rows=IS_SOURCE & (np.arange(len(Y)) % 10 == 0))
    assert score(gradient(**settings), y) > score_alone(gradient(**settings), Y) - 0.03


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


def prices(seed, n_target, narrow=False):
    """Skewed amounts, with one law for both domains. A narrow target holds only small items."""
    rows = Rows.draw(seed, 1500, n_target)
    X = rows.X.copy()
    if narrow:
        X[rows.domain < 0, 0] = -1 + 0.2 * X[rows.domain < 0, 0]
    return X, np.exp(8 + X[:, 0] + 0.1 * X[:, 1] + 0.1 * rows.noise), rows.domain


def shops(domain, n_rows):
    return np.where(domain < 0, -1, np.arange(len(domain)) // n_rows)


def scales(X, y, domain):
    model = wk.GradientTransferRegressor("gradient_pooled", n_estimators=3, learning_rate=0.5, random_state=0)
    model.fit(X[:-N_TEST], y[:-N_TEST], sample_domain=domain[:-N_TEST])
    return np.array(list(model.source_scales_.values()))


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
class TestLikeIsComparedWithLike:
    @pytest.mark.parametrize("n_rows", [3, 25, 100, 1500])
    @pytest.mark.parametrize("seed", range(3))
    def test_sound_sources_are_left_alone_beside_a_narrow_target(self, seed, n_rows):
        X, y, domain = prices(seed, 50, narrow=True)
        assert (scales(X, y, shops(domain, n_rows)) == 1).all()

    @pytest.mark.parametrize("width", [0.2, 2.5])
    @pytest.mark.parametrize("seed", range(4))
    def test_a_target_of_another_width_in_every_feature_is_no_scale(self, seed, width):
        rows = Rows.draw(seed, 1000, 60)
        X = rows.X * np.where(rows.domain < 0, width, 1)[:, np.newaxis]
        y = 10 + 3 * X[:, 0] + 2 * np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + 0.3 * rows.noise
        assert scales(X, y, rows.domain) == 1

    @pytest.mark.parametrize("seed", range(5))
    def test_a_heavy_tail_is_no_scale(self, seed):
        rows = Rows.draw(seed, 1000, 60)
        assert scales(rows.X, np.exp(2 * rows.noise), rows.domain) == 1

    @pytest.mark.parametrize("n_rows", [25, 1500])
    @pytest.mark.parametrize("factor", [100, 0.001])
    def test_the_factor_is_the_true_one_beside_a_narrow_target(self, factor, n_rows):
        X, y, domain = prices(0, 50, narrow=True)
        found = scales(X, converted(y, factor, rows=domain == 0), shops(domain, n_rows))
        assert found == pytest.approx(1 / factor, rel=0.2)

    def test_small_sources_in_cents_are_told_from_those_in_dollars(self):
        X, y, domain = prices(0, 50)
        domain = shops(domain, 25)
        found = scales(X, converted(y, 100, rows=domain >= 30), domain)
        assert (found[:30] == 1).all()
        assert found[30:] == pytest.approx(0.01, rel=0.2)

    @pytest.mark.parametrize(("n_target", "every", "factor"), [(60, 10, 0), (15, 10, 0), (4, 1, 0.01)])
    def test_cents_in_some_rows_or_beside_few_labels_do_not_drown_the_target(self, n_target, every, factor):
        X, y, domain = prices(0, n_target)
        y = converted(y, 100, rows=(domain == 0) & (np.arange(len(y)) % every == 0))
        model = gradient().fit(X[:-N_TEST], y[:-N_TEST], sample_domain=domain[:-N_TEST])
        alone = gradient().fit(X[1500:-N_TEST], y[1500:-N_TEST])
        assert model.source_scales_ == {0: pytest.approx(factor, rel=0.3)}
        assert model.score(X[-N_TEST:], y[-N_TEST:]) > alone.score(X[-N_TEST:], y[-N_TEST:]) - 0.05

    def test_a_source_that_is_set_aside_does_not_move_a_quantile(self):
        X, y, domain = prices(0, 600)
        y = converted(y, 1000, rows=(domain == 0) & (np.arange(len(y)) % 10 == 0))
        model = gradient(loss="quantile", quantile=0.9).set_params(n_estimators=20)
        model.fit(X[:-N_TEST], y[:-N_TEST], sample_domain=domain[:-N_TEST])
        assert model.source_scales_ == {0: 0}
        assert (y[-N_TEST:] <= model.predict(X[-N_TEST:])).mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.filterwarnings("ignore:There (are no source rows|is nothing to transfer)")
@pytest.mark.parametrize(
    ("model", "factor"),
    [
        (wk.AutoTransferRegressor(n_folds=3, random_state=0), 100),
        (wk.AutoTransferRegressor(n_folds=3, random_state=0), 0.01),
        (wk.estimators.ResidualTransferRegressor(random_state=0), 100),
        (wk.estimators.ResidualTransferRegressor(random_state=0), -15),
    ],
    ids=["automatic-100", "automatic-0.01", "residual-100", "residual--15"],
)
def test_other_regressors_beat_the_target_alone(model, factor):
    assert score(model, converted(Y, factor)) > score_alone(model, Y)


def skewed(kind, seed, n_target):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1600 + n_target, 4))
    mean = X[:, 0] + 0.5 * X[:, 1]
    y = (
        rng.poisson(np.exp(mean - 1))
        if kind == "counts"
        else np.exp(1.3 * mean + 0.3 * rng.normal(size=len(X)))
    )
    domain = np.r_[np.zeros(600, int), np.full(n_target, -1)]
    return X[: len(domain)], y[: len(domain)].astype(float), domain


@pytest.mark.parametrize("kind", ["counts", "lognormal"])
def test_a_tail_that_a_small_target_missed_is_no_other_scale(kind):
    X, y, domain = skewed(kind, 17, 15)
    assert gradient().fit(X, y, sample_domain=domain).source_scales_ == {0: 1}


def test_survey_weights_are_no_evidence_of_another_scale():
    X, y, domain = skewed("counts", 15, 40)
    model = gradient().fit(X, y, sample_domain=domain, sample_weight=np.full(len(y), 100.0))
    assert model.source_scales_ == {0: 1}
