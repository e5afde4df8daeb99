from contextlib import nullcontext
from itertools import permutations
from unittest.mock import Mock

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

import weightkit as wk
from tests.data import flipped
from tests.studies.helpers import (
    BASELINES,
    DATA,
    NUMBERS,
    DropSource,
    Idle,
    Noise,
    assert_same,
    booster,
    brier,
    gapboost_study,
    printed,
    run,
    scores_of,
)
from weightkit.core.sharing import SharedFits
from weightkit.engine.fitter import Fitter
from weightkit.rules import ErrorUpweight, Factor
from weightkit.studies import shapley
from weightkit.studies.running import runner, worker


def full_minus_empty(study):
    return (scores_of(study, "all rules") - scores_of(study, "no rules")).mean()


def test_every_combination_and_the_baselines_are_scored_in_every_repeat():
    study = gapboost_study()
    assert study.scores.groupby("method")["repeat"].agg(list).tolist() == [[0, 1, 2]] * 19
    assert set(study.summary.query("role == 'baseline'").index) == set(BASELINES)
    assert study.effects.index.tolist() == ["error", "gap", "target", "clip"]
    assert len(study.interactions) == 6


def test_the_effects_follow_from_the_scores():
    study = gapboost_study()
    mean, effects = study.summary["score"], study.effects
    assert effects["shapley"].sum() == pytest.approx(full_minus_empty(study), abs=1e-14)
    assert effects.loc["gap", "removal"] == pytest.approx(mean["error+target+clip"] - mean["all rules"])
    assert effects.loc["gap", "alone"] == pytest.approx(mean["gap"] - mean["no rules"])
    assert effects.loc["gap", ["alone", "removal"]].all()
    assert (effects["low"] <= effects["shapley"]).all()
    assert (effects["shapley"] <= effects["high"]).all()
    # The relief moves weight only beside the penalty that it cancels.
    assert effects["fired"].tolist() == [1, 1, 0.5, 0]


def test_a_variant_scores_as_the_same_model_does_in_a_comparison():
    model = wk.BoostingClassifier(wk.schemes.gapboost().without("error"), n_estimators=4)
    alone = run(wk.compare, {"mine": model}, repeats=3, scoring=brier)
    assert scores_of(alone, "mine").tolist() == scores_of(gapboost_study(), "gap+target+clip").tolist()


def game(n_rules, seed):
    rules = [f"rule {number}" for number in range(n_rules)]
    orders, rng = shapley.sample_orders(rules, seed), np.random.default_rng(seed)
    return {on: rng.normal(size=(2, 3)) for on in shapley.coalitions(rules, orders)}, rules, orders


@given(st.integers(1, 11), st.integers(0, 2**30))
def test_shapley_values_sum_to_the_full_score_minus_the_empty_one(n_rules, seed):
    values, rules, orders = game(n_rules, seed)
    total = sum(shapley.shapley_value(values, rules, orders, rule).mean(axis=0) for rule in rules)
    np.testing.assert_allclose(total, values[frozenset(rules)] - values[frozenset()], atol=1e-12)


def test_exact_shapley_values_are_the_mean_gain_over_all_orders():
    values, rules, orders = game(4, 0)
    befores = [frozenset(order[: order.index("rule 2")]) for order in permutations(rules)]
    expected = np.mean([values[before | {"rule 2"}] - values[before] for before in befores], axis=0)
    np.testing.assert_allclose(shapley.shapley_value(values, rules, orders, "rule 2")[0], expected)


@pytest.mark.parametrize("n_rules", [4, 9])
def test_the_interaction_is_what_a_pair_earns_only_together(n_rules):
    tried, rules, orders = game(n_rules, 0)
    values = {on: np.array([[len(on) + 3.0 * (on >= {"rule 0", "rule 1"})]]) for on in tried}
    assert shapley.interaction(values, rules, orders, "rule 0", "rule 1").item() == pytest.approx(3)
    assert shapley.interaction(values, rules, orders, "rule 0", "rule 2").item() == 0
    assert shapley.shapley_value(values, rules, orders, "rule 0").mean() == pytest.approx(2.5)


def test_many_rules_are_sampled_and_still_add_up(tmp_path):
    rules = {f"noise {number}": Noise(str(number)) for number in range(7)}
    study = run(wk.ablate, booster(**rules, idle=Idle()), scoring=brier, repeats=1, out=tmp_path)
    assert study.scores["method"].nunique() < 2**8 / 2
    assert study.effects["shapley"].sum() == pytest.approx(full_minus_empty(study), abs=1e-14)
    assert study.effects.loc["idle", "shapley"] == 0
    assert_same(wk.Study.load(tmp_path), study)


@attrs.frozen
class Late(Factor):
    """Never fires, but reads the round's number, which puts off the early stop."""

    def log_factor(self, round):
        return (round.index > 99) * round.sample.rows("target")


@pytest.mark.parametrize("rule", [Idle(), Late(), wk.rules.Clip(1.0)])
def test_a_rule_that_never_fires_gets_exactly_zero_and_says_so(rule):
    model = booster(3, ExtraTreeClassifier(max_depth=2), error=ErrorUpweight(), idle=rule)
    study = run(wk.ablate, model, scoring=brier)
    idle = study.effects.loc["idle"]
    assert idle.drop(["reading", "repeats"]).eq(0).all()
    assert idle["reading"] == "never fired"
    assert "'idle' never fired" in printed(study)
    assert study.effects["shapley"].sum() == pytest.approx(full_minus_empty(study), abs=1e-14)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_a_rule_that_matters_is_found_and_a_placebo_beside_it_is_not():
    study = run(wk.ablate, booster(3, drop=DropSource(), placebo=Noise()), flipped(n_target=80), repeats=4)
    assert study.effects["reading"].tolist() == ["helps", "cannot tell"]
    assert study.effects.loc["drop", "moved"] > study.effects.loc["placebo", "moved"] > 0


def test_the_order_of_the_fits_changes_no_result(monkeypatch):
    """Each worker meets its own part of the fits, so what it can share differs from run to run."""
    model, execute = wk.GapBoostClassifier(n_estimators=3), runner.execute
    forwards = run(wk.ablate, model, repeats=1, scoring=brier)
    monkeypatch.setattr(runner, "execute", lambda jobs, *rest: execute(jobs[::-1], *rest))
    assert_same(run(wk.ablate, model, repeats=1, scoring=brier), forwards)


def test_sharing_saves_fits_and_changes_no_result(monkeypatch):
    fits, fit = [], Fitter._fit
    monkeypatch.setattr(Fitter, "_fit", lambda *arguments: fits.append(1) or fit(*arguments))
    model = wk.GapBoostRegressor(n_estimators=3)
    shared, n_shared = run(wk.ablate, model, NUMBERS, repeats=1), len(fits)
    monkeypatch.setattr(SharedFits, "active", lambda self: nullcontext())
    assert_same(run(wk.ablate, model, NUMBERS, repeats=1), shared)
    assert n_shared < (len(fits) - n_shared) / 3


def test_a_regression_is_scored_by_r2_and_has_a_gap():
    study = run(wk.ablate, wk.BoostingRegressor("tradaboost_r2", n_estimators=3), NUMBERS)
    assert "scored by r2" in printed(study)
    assert 0.3 < study.summary.loc["target_only", "score"] < 1
    assert study.gaps.loc["all rules", "first"] == pytest.approx(study.gaps.loc["pooled", "last"])


def test_a_gap_that_cannot_be_measured_costs_no_score(monkeypatch):
    monkeypatch.setattr(worker, "performance_gap", Mock(side_effect=MemoryError("too wide")))
    with pytest.warns(wk.TransferWarning, match="gap could not be measured: too wide"):
        study = run(wk.ablate, booster(), repeats=1)
    assert study.failures.empty
    assert study.gaps.empty


def test_a_pipeline_is_the_same_as_preprocessing():
    piped = run(wk.ablate, make_pipeline(StandardScaler(), "passthrough", booster()), scoring=brier)
    assert_same(piped, run(wk.ablate, booster(), preprocess=StandardScaler(), scoring=brier))
    whole = run(wk.compare, {"all rules": make_pipeline(StandardScaler(), booster())}, scoring=brier)
    assert whole.scores.equals(piped.scores.query("method != 'no rules'").reset_index(drop=True))
    assert whole.gaps.equals(piped.gaps)


@pytest.mark.parametrize("container", [pd.DataFrame, sparse.coo_matrix, np.ndarray.tolist, "polars"])
def test_any_container_gives_the_same_scores(container, tmp_path):
    container = pytest.importorskip("polars").DataFrame if container == "polars" else container
    data = DATA._replace(X=container(DATA.X), y=pd.Series(DATA.y, index=np.arange(110)[::-1]))
    assert run(wk.ablate, booster(), data, out=tmp_path).scores.equals(run(wk.ablate, booster()).scores)


def test_raw_text_reaches_the_learner_and_has_no_gap(tmp_path):
    texts = [" ".join(f"w{at}{value > 0}" for at, value in enumerate(row)) for row in DATA.X]
    model = booster(2, make_pipeline(CountVectorizer(), LogisticRegression()))
    study = run(wk.ablate, model, DATA._replace(X=texts), repeats=1)
    assert study.scores["score"].min() > 0.5
    assert study.gaps.empty
    assert "Not measured" in study.report(tmp_path).read_text(encoding="utf-8")


def test_the_target_is_the_models_and_the_domains_keep_their_names():
    names = np.array(["books", "dvd", "kitchen"])[DATA.domain].tolist()
    study = run(wk.ablate, booster().set_params(target_domain="kitchen"), sample_domain=names)
    assert study.scores.equals(run(wk.ablate, booster()).scores)
    flow = study.weight_flow()
    assert flow.loc[1].to_dict() == {"kitchen": 0.25, "books": 0.375, "dvd": 0.375}
    assert study.weight_flow("balanced")["kitchen"].tolist() == [0.5]


def test_a_rule_named_like_a_baseline_does_not_displace_it():
    study = run(wk.ablate, booster(pooled=DropSource(), error=ErrorUpweight()), repeats=1)
    assert study.summary.loc[["pooled", "pooled (baseline)"], "role"].tolist() == ["variant", "baseline"]


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (LogisticRegression(), {}, "use compare"),
        (wk.BoostingClassifier("pooled"), {}, "this scheme has 0"),
        (booster(**{str(number): Idle() for number in range(33)}), {}, "1 to 32 rules"),
        (wk.BoostingClassifier("gapboost_r"), {}, "does not suit classification"),
        (booster(), {"n_labelled": 50}, "leave some of the 50 target rows"),
        (booster(), {"n_labelled": []}, "n_labelled is empty"),
        (booster(), {"n_labelled": "many"}, "n_labelled must be"),
        (booster(), {"repeats": 0}, "repeats must be"),
        (booster(), {"repeats": 10_000, "n_labelled": range(5, 15)}, "200,000 fits"),
        (booster(), {"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        (booster(), {"scoring": [["accuracy", "f1"]]}, "one scorer"),
        (booster(), {"preprocess": StandardScaler}, "must be a transformer"),
        (booster(), {"sample_domain": [-1] * 110}, "needs source rows"),
        (booster(), {"sample_domain": [0] * 109 + [-1]}, "two target rows"),
        (booster(), {"sample_domain": [0] * 60 + [1] * 50}, "target_domain=1"),
    ],
)
def test_bad_input_is_refused_with_its_cure(model, settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.ablate, model, **settings)
