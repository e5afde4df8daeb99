"""Levels, and the side columns that rules need."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import weightkit as wk
from tests.data import booster, fit, fit_gradient, gradient, make
from tests.levels import MeanLoss, Recency, Stated, StatedOnce, either_task, watching
from weightkit import parts, rules
from weightkit.core import DataError, SchemeError, WeightError, to_log

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

DATA = make()
N = len(DATA.y)
AGE = np.linspace(900, 0, N)
BY_AGE = 0.5 ** (AGE / 365) / (0.5 ** (AGE / 365)).sum()
LOGS = arrays(float, N, elements=st.floats(-5, 5))
both_engines = pytest.mark.parametrize("run", [fit, fit_gradient])
both_estimators = pytest.mark.parametrize("build", [booster, gradient])


def fit_with_age(model):
    return model.fit(DATA.X, DATA.y, sample_domain=DATA.domain, side={"age": AGE})


@both_estimators
@pytest.mark.parametrize("select_rounds", [None, 3])
def test_a_fixed_level_weights_every_round_and_shows_in_the_first(build, select_rounds):
    scheme = wk.Scheme([Recency()], stop=parts.Never())
    model = fit_with_age(build(scheme, DATA, select_rounds=select_rounds))
    assert_allclose(model.sample_weights_, np.broadcast_to(BY_AGE, model.sample_weights_.shape))
    first, *later = model.history_["moved:recency"]
    assert first == pytest.approx(np.abs(BY_AGE - 1 / N).sum() / 2)
    assert not any(later)


@both_engines
def test_a_fixed_level_is_computed_once_and_may_fit(run):
    scheme, seen = watching(lambda round: (round.fit("all").loss, round.out_of_fold().loss), StatedOnce)
    model = run(scheme, DATA)
    assert len(seen) == 1
    assert_allclose(model.predict_proba(DATA.X), run(either_task([]), DATA).predict_proba(DATA.X))


@both_engines
@pytest.mark.parametrize("view", ["member", "error", "vote", "ensemble", "progress"])
def test_a_fixed_level_has_no_member(run, view):
    with pytest.raises(SchemeError, match="before the first round") as caught:
        run(wk.Scheme({"early": StatedOnce(lambda round: getattr(round, view))}), DATA)
    assert "rule 'early'" in caught.value.__notes__[0]


def test_a_fixed_level_counts_once_inside_or_outside_a_nested_scheme():
    plain = fit_with_age(booster(either_task([Recency()]), DATA)).predict_proba(DATA.X)
    for outer, inner in (([Recency()], []), ([], [Recency()])):
        scheme = either_task(outer, trainer=wk.Boosted(either_task(inner), 3), stop=parts.Never())
        assert_allclose(fit_with_age(booster(scheme, DATA)).predict_proba(DATA.X), plain, atol=1e-6)


@both_engines
@given(logs=LOGS)
def test_a_fixed_level_alone_gives_the_weights_of_the_same_sample_weight(run, logs):
    by_level = run(wk.Scheme([StatedOnce(lambda round: logs)]), DATA, n_estimators=2)
    by_mass = run(wk.Scheme(), DATA, sample_weight=np.exp(logs), n_estimators=2)
    assert_allclose(by_level.sample_weights_, by_mass.sample_weights_)


@given(logs=LOGS, order=st.permutations(range(5)))
def test_levels_commute_with_each_other_and_with_factors(logs, order):
    listed = [
        Stated(lambda round: logs * round.progress, on="source"),
        StatedOnce(lambda round: -logs[::-1]),
        MeanLoss(strength=2),
        rules.ErrorUpweight(),
        rules.TargetPreference(),
    ]
    first, second = (fit(wk.Scheme(each), DATA, n_estimators=3) for each in (listed, np.take(listed, order)))
    assert_allclose(first.sample_weights_, second.sample_weights_, rtol=1e-6)


@both_engines
def test_a_level_does_not_pile_up_and_leaves_a_factor_its_effect(run):
    logs = np.linspace(-1, 1, N)
    factor = rules.TargetPreference()
    alone = run(wk.Scheme([factor]), DATA).sample_weights_[1:]
    both = run(wk.Scheme([Stated(lambda round: logs, on="source", strength=2), factor]), DATA)
    expected = alone * np.exp(2 * logs * (DATA.domain >= 0))
    assert_allclose(both.sample_weights_[1:], expected / expected.sum(axis=1, keepdims=True))


@both_engines
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("kind", [Stated, StatedOnce])
@pytest.mark.parametrize("which", ["one", "class", "source", "target", "all"])
def test_floored_rows_weigh_nothing_and_return(run, n_classes, kind, which):
    data = make(n_classes=n_classes)
    out = {"one": np.arange(N) == 3, "class": data.y <= 0, "source": data.domain >= 0}
    out = (out | {"target": data.domain < 0, "all": np.ones(N, bool)})[which]
    level = kind(lambda round: to_log(~out | (round.index > 1)), strength=0.001)
    model = run(either_task([level], stop=parts.Never()), data, n_estimators=4)
    floored = np.full(N, 1 / N) if out.all() else ~out / (~out).sum()
    assert_allclose(model.sample_weights_[2], floored)
    assert_allclose(model.sample_weights_[3], floored if kind.fixed else 1 / N, rtol=1e-10)
    assert np.isfinite(model.predict_proba(data.X) if n_classes else model.predict(data.X)).all()


def test_a_floored_row_is_as_if_absent_though_a_factor_keeps_raising_it():
    kept = np.arange(N) % 4 > 0
    scheme = wk.Scheme([StatedOnce(lambda round: to_log(kept)), rules.ErrorUpweight(), rules.GapPenalty()])
    weights = fit(scheme, DATA, LogisticRegression(), n_estimators=30).sample_weights_
    assert weights[:, ~kept].max() < 1e-100


@attrs.frozen
class Remembering(Stated):
    def remember(self, round, memory):
        return {"first": self.of(round)} if memory is None else memory


@attrs.frozen
class Counting(Stated):
    def remember(self, round, memory):
        memory = memory or [0]
        memory[0] += 1
        return memory


@pytest.mark.parametrize(
    ("level", "n_members"),
    [
        (StatedOnce(lambda round: -AGE / 365), 1),
        (Stated(lambda round: -AGE / 365), 2),
        (Remembering(lambda round: -AGE / 365), 2),
        (Counting(lambda round: -AGE / 365), 6),
        (Stated(lambda round: -AGE * (round.progress > 2)), 6),
        (Stated(lambda round: 0 * round.ensemble.loss), 6),
    ],
)
def test_a_vote_stops_once_a_level_can_no_longer_change(level, n_members):
    assert len(fit(wk.Scheme([level]), DATA).estimators_) == n_members


@pytest.mark.parametrize("kind", [Stated, StatedOnce])
@pytest.mark.parametrize(
    ("logs", "strength", "fault"),
    [
        (np.full(N, np.nan), 1, "NaN"),
        (np.full(N, np.inf), 1, r"\+inf"),
        (np.full(N, -np.inf), -1, r"\+inf"),
        (np.zeros((N, 1)), 1, "shape"),
        (0.0, 1, "shape"),
    ],
)
def test_a_faulty_level_is_named(kind, logs, strength, fault):
    with pytest.raises(WeightError, match=rf"round 1, rule 'mine' \({kind.__name__}\) returned .*{fault}"):
        fit(wk.Scheme({"mine": kind(lambda round: logs, strength=strength)}), DATA)


@both_engines
def test_the_last_memories_are_kept_with_the_weights(run):
    model = run(wk.Scheme([MeanLoss(), rules.Clip()]), DATA, n_estimators=3)
    assert model.rule_states_["mean_loss"]["count"] == 3
    assert model.rule_states_["clip"] is None
    assert not hasattr(model.set_params(keep_weights=False).fit(DATA.X, DATA.y), "rule_states_")


@attrs.frozen
class StartByColumn:
    column: str

    @property
    def needs(self):
        return self.column

    def log_weights(self, sample, seed):
        pytest.fail("The scheme should have been refused.")


@pytest.mark.parametrize(
    ("scheme", "named"),
    [
        (wk.Scheme([Recency()]), r"rule 'recency' \(Recency\)"),
        (wk.Scheme(initial=StartByColumn("age")), r"part 'initial' \(StartByColumn\)"),
        (wk.Scheme(trainer=wk.Boosted(wk.Scheme([Recency()]))), r"part 'trainer' \(Boosted\)"),
    ],
)
def test_a_missing_side_column_is_refused_by_name(scheme, named):
    assert scheme.needs == ("age",)
    with pytest.raises(DataError, match=f"{named} needs the side column 'age'. Pass side=.*Given: 'Age'"):
        booster(scheme, DATA).fit(DATA.X, DATA.y, side={"Age": AGE})


@both_estimators
def test_an_ablation_sees_that_a_fixed_level_fired(build):
    model = build(wk.Scheme([Recency()]), DATA)
    study = wk.ablate(
        model, DATA.X, DATA.y, sample_domain=DATA.domain, side={"age": AGE}, repeats=3, random_state=0
    )
    assert study.effects.loc["recency", "fired"] == 1


def test_grids_and_scheme_files_reach_a_level(tmp_path):
    model = clone(gradient(wk.Scheme([Recency()]), DATA))
    model.set_params(scheme__recency__half_life=30.0, scheme__recency__on="source")
    assert model.scheme == wk.Scheme([Recency(30.0, on="source")])

    registry = wk.Registry({"mine": {"recency": Recency}})
    wk.save_scheme(model.scheme, tmp_path / "scheme.toml", registry=registry)
    assert wk.load_scheme(tmp_path / "scheme.toml", registry=registry) == model.scheme


def test_a_setting_that_hides_the_start_method_is_refused():
    @attrs.frozen
    class Paced(Recency):
        start: float = 0.5

    with pytest.raises(SchemeError, match="'paced' has a setting named start"):
        wk.Scheme([Paced()])


@attrs.frozen
class Revive(rules.Constraint):
    def project(self, log_weights, round):
        return np.zeros(len(log_weights))


def test_a_constraint_can_revive_a_row_in_a_vote_but_not_in_a_sum_and_the_kit_objects():
    scheme = wk.Scheme([Revive()], initial=parts.TargetShare(1.0))
    assert_array_equal(fit(scheme, DATA).sample_weights_[:2, 0] > 0, [False, True])
    with pytest.raises(WeightError, match="row that started with none"):
        fit_gradient(scheme, DATA)
    with pytest.raises(AssertionError, match="which had none"):
        wk.testing.check_rule(Revive())


@attrs.frozen
class Keep(wk.rules.Level):
    as_log: bool = True
    fixed = True

    def log_level(self, round, memory):
        is_kept = round.sample.y < 100
        return wk.core.to_log(is_kept) if self.as_log else is_kept


def test_a_mask_is_not_taken_for_a_logarithm():
    with pytest.raises(wk.core.WeightError, match=r"returned a mask.*to_log\(mask\)"):
        wk.Reweighter(wk.Scheme([Keep(as_log=False)]), None, [0.5, 1.5, 900.5], n_rounds=1)


def test_a_floored_row_does_not_set_the_scale_of_a_regressions_loss():
    y = np.array([0.1, 0.2, 0.1, 1.0, 900.0])
    floored = wk.Reweighter(wk.Scheme([Keep(), wk.rules.ErrorUpweight()]), None, y, n_rounds=1)
    absent = wk.Reweighter(wk.Scheme([wk.rules.ErrorUpweight()]), None, y, sample_weight=y < 100, n_rounds=1)
    floored.update(np.zeros(5))
    absent.update(np.zeros(5))
    assert floored.weights[3] > 1.2 * floored.weights[0]
    np.testing.assert_allclose(floored.weights, absent.weights)
