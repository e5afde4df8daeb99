"""The trace is an exact account of the weights, in both engines and in a `Reweighter`."""

import io
import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import weightkit as wk
from tests import no_past
from weightkit.testing import strategies

DATA = wk.datasets.make_shift(90, 30, n_sources=2, flip=0.2, random_state=0)
N_ROWS = len(DATA.y)


@attrs.frozen(eq=False)
class ScriptedFactor(wk.rules.Factor):
    script: list

    def log_factor(self, round):
        term = self.script[round.index].copy()
        term[round.weights.argmax()] = 0  # Some row must keep a weight.
        return term


@attrs.frozen
class MixWithEven(wk.rules.Constraint):
    """Gives a weight back to rows that had none."""

    def project(self, log_weights, round):
        return np.log(np.exp(log_weights) + 0.1 / len(log_weights))


@attrs.frozen
class Temper(wk.rules.Constraint):
    def project(self, log_weights, round):
        return 0.5 * log_weights


@attrs.frozen
class Bare:
    """A third party's rule, with no base class."""

    def start(self, sample):
        return 0

    def update(self, log_weights, round, state):
        return log_weights + np.sin(np.arange(len(log_weights)) + state), state + 1


class BareOpening(Bare):
    precedes_rounds = True


@attrs.frozen
class DropFirstRows(wk.rules.Level):
    def log_level(self, round, memory):
        return wk.core.to_log(np.arange(round.sample.n_rows) >= 45)


def assert_adds_up(trace):
    weights, by_rule = trace.weights[-1], trace.by_rule
    assert np.isfinite(by_rule).all(axis=None)
    np.testing.assert_allclose(trace.weights.mean(axis=1), 1)
    is_positive = weights > 1e-300  # Smaller floats have too few digits for a logarithm.
    assert np.ptp(by_rule.sum(axis=1)[is_positive] - np.log(weights[is_positive])) < 1e-7


def fitted(scheme="gapboost", kind=wk.BoostingClassifier, X=DATA.X, y=DATA.y, **options):
    model = kind(scheme, n_estimators=6, keep_weights=True, random_state=0)
    return model.fit(X, y, sample_domain=DATA.sample_domain, **options)


scripts = st.lists(no_past.log_levels, min_size=no_past.N_ROUNDS, max_size=no_past.N_ROUNDS)
any_rule = st.one_of(
    strategies.rules(),
    strategies.levels(),
    st.builds(no_past.Scripted, scripts),
    st.builds(ScriptedFactor, scripts),
    st.sampled_from([MixWithEven(), Temper(), Bare(), BareOpening()]),
)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@settings(max_examples=150)
@given(st.lists(any_rule, max_size=5), st.sampled_from([wk.parts.Uniform(), wk.parts.TargetShare(1.0)]))
def test_it_adds_up_after_every_update(rules, initial):
    data = no_past.DATA
    loop = wk.Reweighter(
        wk.Scheme({f"rule{place}": rule for place, rule in enumerate(rules)}, initial=initial),
        data.X,
        data.y,
        n_rounds=no_past.N_ROUNDS + 2,
        sample_domain=data.domain,
        sample_weight=np.resize([1, 2, 0.5], no_past.N_ROWS),
        keep_weights=True,
        random_state=0,
    )
    assert_adds_up(loop.trace)
    rng = np.random.default_rng(0)
    for n_updates in range(1, no_past.N_ROUNDS + 1):
        loop.update(rng.dirichlet([2, 2], no_past.N_ROWS))
        assert_adds_up(loop.trace)
        assert len(loop.trace.weights) == n_updates + 1
        np.testing.assert_allclose(loop.trace.weights[-1], loop.weights)


@pytest.mark.parametrize(
    ("kind", "scheme"),
    [
        *((wk.BoostingClassifier, name) for name in ("gapboost", "tradaboost", "target_only", "fixed_share")),
        *((wk.BoostingRegressor, name) for name in ("gapboost_r", "two_stage_tradaboost_r2")),
        (wk.GradientTransferClassifier, "gradient_gapboost"),
        (wk.GradientTransferRegressor, "gradient_fine_tuning"),
    ],
)
def test_an_estimators_trace_is_of_the_weights_that_it_trained_on(kind, scheme):
    y = DATA.y + DATA.X[:, 0] if "Regressor" in kind.__name__ else DATA.y
    mass = np.resize([1, 0, 2], N_ROWS)
    model = fitted(scheme, kind, y=y, sample_weight=mass)
    assert_adds_up(model.trace_)
    np.testing.assert_allclose(model.trace_.weights, N_ROWS * model.sample_weights_)
    assert not model.trace_.weights[:, mass == 0].any()
    untraced = kind(scheme, n_estimators=6, random_state=0)
    untraced.fit(DATA.X, y, sample_weight=mass, sample_domain=DATA.sample_domain)
    np.testing.assert_array_equal(untraced.predict(DATA.X), model.predict(DATA.X))
    assert not hasattr(untraced, "trace_")


def test_each_rule_is_booked_what_it_stated():
    rules = {"error": wk.rules.ErrorUpweight(), "up": wk.rules.TargetUpweight(4), "clip": wk.rules.Clip(1.0)}
    y, domain = [0, 0, 1, 1], [0, -1, 0, -1]
    loop = wk.Reweighter(wk.Scheme(rules), None, y, sample_domain=domain, n_rounds=3, keep_weights=True)
    loop.update([[0.9, 0.1], [0.8, 0.2], [0.6, 0.4], [0.3, 0.7]])  # An error of 1/10, on the third row.
    expected = {"start": 0.0, "error": np.log([1, 1, 9, 1]), "up": np.log([1, 4, 1, 4]), "clip": 0.0}
    pd.testing.assert_frame_equal(loop.trace.by_rule, pd.DataFrame(expected))


def test_a_rule_that_did_not_move_stores_nothing():
    def size(rules):
        return len(pickle.dumps(fitted(wk.Scheme(rules, stop=wk.parts.Never())).trace_))

    moving, one_round = {"bare": Bare()}, 8 * N_ROWS
    assert size(moving | {"clip": wk.rules.Clip(1.0)}) < size(moving) + one_round
    assert size(moving | {"same": DropFirstRows()}) < size(moving) + 2 * one_round


def test_by_round_gives_each_groups_means():
    trace = fitted().trace_
    for rule, values in [(None, trace.weights[-1]), ("gap", trace.by_rule["gap"])]:
        table = trace.by_round(DATA.is_corrupted, rule)
        assert table.index.tolist() == [1, 2, 3, 4, 5, 6]
        assert table.iloc[-1].to_dict() == pytest.approx(
            {group: values[DATA.is_corrupted == group].mean() for group in (False, True)}
        )
    assert trace.by_round(None).columns.tolist() == [-1, 0, 1]


def test_amounts_are_cut_into_quantiles_and_codes_are_not():
    trace, row = fitted().trace_, np.arange(N_ROWS)
    by_amount = trace.by_round(np.where(row < 10, np.nan, row - 10))
    assert [(each.left, each.right) for each in by_amount.columns[:5]] == [
        (low, low + 39) for low in range(0, 200, 40)
    ]
    np.testing.assert_allclose(by_amount.iloc[:, 5], trace.weights[:, :10].mean(axis=1))
    assert trace.by_round(row % 12).columns.tolist() == list(range(12))
    assert trace.by_round(np.where(row < 190, 0, row + 0.5)).shape[1] == 2


@pytest.mark.parametrize(
    "kind", [list, np.array, pd.Categorical, lambda names: pd.Series(names, dtype="string")]
)
def test_names_may_come_in_any_container_and_be_missing(kind):
    trace = fitted().trace_
    table = trace.by_round(kind(["a", "b", None] * (N_ROWS // 3)))
    np.testing.assert_allclose(table.iloc[-1], trace.weights[-1].reshape(-1, 3).mean(axis=0))


def test_the_account_joins_a_frame_with_a_named_index():
    index = pd.MultiIndex.from_arrays(np.divmod(np.arange(N_ROWS), 4), names=["patient", "visit"])
    X = pd.DataFrame(DATA.X, index)
    loop = wk.Reweighter(wk.Scheme([]), X, DATA.y, n_rounds=1, keep_weights=True)
    assert X.join(pickle.loads(pickle.dumps(loop)).trace.by_rule).index.equals(index)


def test_a_frames_index_names_the_rows_and_aligns_a_series():
    X = pd.DataFrame(DATA.X, index=[f"row {number}" for number in range(N_ROWS)])
    trace = fitted(X=X, sample_weight=np.resize([1, 0], N_ROWS)).trace_
    assert trace.by_rule.index.equals(X.index)
    by = pd.Series(DATA.is_corrupted, X.index)
    pd.testing.assert_frame_equal(trace.by_round(by[::-1]), trace.by_round(by))


def test_a_series_is_not_reordered_by_numbers_that_may_name_no_row():
    shuffled = pd.DataFrame(DATA.X, index=np.random.default_rng(0).permutation(N_ROWS))
    named, bare = pd.Series(DATA.is_corrupted, shuffled.index), pd.Series(DATA.is_corrupted)
    for X, unclear, clear in [(shuffled.to_numpy(), named, bare), (shuffled, bare, named)]:
        trace = fitted(X=X).trace_
        with pytest.raises(wk.core.DataError, match=r"unclear.*to_numpy"):
            trace.by_round(unclear)
        pd.testing.assert_frame_equal(trace.by_round(clear), trace.by_round(DATA.is_corrupted))


def test_bad_arguments_name_the_cure():
    trace = fitted().trace_
    with pytest.raises(wk.core.DataError, match="one value for each training row"):
        trace.by_round([0, 1])
    with pytest.raises(wk.core.SchemeError, match=r"no rule 'gpa'.*gap"):
        trace.by_round(None, "gpa")
    with pytest.raises(wk.core.DataError, match=r"210 groups.*Merge"):
        trace.plot(np.arange(N_ROWS).astype(str), Figure())
    with pytest.raises(AttributeError, match="keep_weights=True"):
        _ = wk.Reweighter("adaboost", None, [0, 1], n_rounds=1).trace


def test_the_picture_has_the_weights_and_a_panel_for_each_rule():
    trace = fitted().trace_
    figure = trace.plot(DATA.is_corrupted, Figure())
    panels = {axes.get_title("left"): axes for axes in figure.axes if axes.axison}
    assert list(panels) == ["all rules together", "error", "gap", "target", "clip"]
    expected = trace.by_round(DATA.is_corrupted, "gap").iloc[-1] - trace.by_rule["gap"].mean()
    assert [line.get_ydata()[-1] for line in panels["gap"].lines[:2]] == pytest.approx(expected.tolist())
    figure.savefig(io.BytesIO())


def legend_of(figure):
    (legend,) = figure.legends or [axes.get_legend() for axes in figure.axes if axes.get_legend()]
    return legend


DAYS = pd.date_range("2024-01-01", periods=N_ROWS).to_series()


@pytest.mark.parametrize(
    ("by", "first"),
    [
        (DAYS, "2024-01-01 to 2024-02-11 (42)"),
        (DAYS.dt.date, "2024-01-01 to 2024-02-11 (42)"),
        (DAYS.dt.tz_localize("UTC"), "2024-01-01 to 2024-02-11 (42)"),
        (DAYS.where(DAYS > "2024-01-10"), "2024-01-11 to 2024-02-19 (40)"),
        (DAYS - DAYS.min(), "0 days to 41 days (42)"),
        (DAYS.dt.to_period("M").dt.start_time, "2024-01-01 (31)"),
        (
            pd.cut(DAYS, pd.to_datetime(["2023-12-31", "2024-01-31", "2025-01-01"])),
            "2023-12-31 to 2024-01-31 (31)",
        ),
        (1804 + np.arange(N_ROWS), "1804 to 1845 (42)"),
        (pd.array([None] * 10 + list(range(1804, 2004))), "1804 to 1843 (40)"),
        (-122.5 + np.arange(N_ROWS) / 100, "-122.5 to -122.09 (42)"),
        (np.pi * np.arange(N_ROWS) ** 4, "0 to 8877390 (42)"),
    ],
)
def test_the_legend_names_ranges_of_dates_and_of_close_numbers(by, first):
    assert legend_of(fitted().trace_.plot(by, Figure())).texts[0].get_text() == first


def test_ordered_categories_are_shaded_in_their_order():
    figure = fitted().trace_.plot(pd.qcut(np.arange(N_ROWS), 10), Figure())
    lightness = [sum(to_rgb(line.get_color())[:2]) for line in figure.axes[0].lines[:10]]
    assert lightness == sorted(lightness)


def test_the_line_of_reference_is_the_mean_of_the_rows_that_are_drawn():
    figure = fitted(sample_weight=np.resize([1, 0], N_ROWS)).trace_.plot(figure=Figure())
    assert figure.axes[0].lines[-1].get_ydata()[0] == pytest.approx(2)


def test_a_rule_that_selects_rows_is_drawn_by_the_share_left_out():
    figure = fitted(wk.Scheme({"drop": DropFirstRows()})).trace_.plot(figure=Figure())
    assert figure.axes[1].get_ylabel() == "rows left out"
    assert [line.get_ydata()[-1] for line in figure.axes[1].lines] == [0, 0.5, 0]


@pytest.mark.parametrize("n_groups", [1, 10, 20])
def test_the_legend_stays_inside_the_picture_with_names_as_text(n_groups):
    by = [f"$\\group {number % n_groups}$" for number in range(N_ROWS)]
    figure = fitted().trace_.plot(by, Figure())
    figure.savefig(io.BytesIO())
    legend = legend_of(figure)
    assert len(legend.texts) == n_groups
    assert all(figure.bbox.contains(*corner) for corner in legend.get_window_extent().corners())


def test_a_checkpoint_goes_on_with_its_trace():
    scheme = wk.Scheme([wk.rules.TargetUpweight(2), wk.rules.ErrorUpweight(), DropFirstRows(), Temper()])
    loop = wk.Reweighter(
        scheme, None, DATA.y, sample_domain=DATA.sample_domain, n_rounds=3, keep_weights=True
    )
    first, second = np.random.default_rng(0).dirichlet([2, 2], (2, N_ROWS))
    loop.update(first)
    earlier = loop.trace
    resumed = pickle.loads(pickle.dumps(loop))
    loop.update(second)
    resumed.update(second)
    pd.testing.assert_frame_equal(resumed.trace.by_rule, loop.trace.by_rule)
    np.testing.assert_array_equal(resumed.trace.weights, loop.trace.weights)
    assert len(earlier.weights) == 2
