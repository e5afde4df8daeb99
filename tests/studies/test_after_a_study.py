"""Kept rules, and what can be taken from a finished study: schemes, choices, tables and weights."""

import gzip
import json
import pickle
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.studies.helpers import (
    DropSource,
    Idle,
    Noise,
    assert_same,
    booster,
    brier,
    curves_study,
    gapboost_study,
    printed,
    run,
    scores_of,
    tasks,
)
from weightkit.rules import Clip, ErrorUpweight, Factor
from weightkit.studies import ablate_tasks

FIXTURES = Path(__file__).parents[1] / "fixtures"


@attrs.frozen
class Faint(Factor):
    def log_factor(self, round):
        return 1e-4 * round.member.loss


def test_kept_rules_are_on_in_every_variant():
    study = run(
        wk.ablate, wk.GapBoostClassifier(n_estimators=4), repeats=3, scoring=brier, keep=["error", "clip"]
    )
    variants = study.summary.query("role != 'baseline'").index
    assert sorted(variants) == ["all rules", "error+clip", "error+gap+clip", "error+target+clip"]
    for name in variants:
        assert scores_of(study, name).tolist() == scores_of(gapboost_study(), name).tolist()
    assert study.effects.index.tolist() == ["gap", "target"]
    assert study.effects["shapley"].sum() == pytest.approx(study.difference("all rules", "error+clip").mean)
    assert "Every variant keeps 'error' and 'clip'." in printed(study)


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        (["clips"], "Did you mean 'clip'"),
        ([Clip()], "takes the names"),
        (["error", "clip"], "none to switch"),
    ],
)
def test_keep_must_name_some_of_the_rules(keep, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.ablate, booster(error=ErrorUpweight(), clip=Clip()), keep=keep)


def test_a_variants_scheme_is_the_same_after_loading_even_with_a_rule_of_ones_own(tmp_path):
    model = booster(mine=Noise("mine"), error=ErrorUpweight(), clip=Clip(0.2))
    study = run(wk.ablate, model, repeats=1)
    for kept in (study, study.at(20), wk.Study.load(study.save(tmp_path)), pickle.loads(pickle.dumps(study))):
        assert kept.scheme("mine+clip") == model.scheme.without("error")
        assert kept.scheme("error") == model.scheme.without("mine", "clip")
        assert kept.scheme("pooled") == wk.schemes.pooled()


def test_a_rule_that_cannot_be_found_again_is_at_hand_until_the_study_is_stored(tmp_path):
    @attrs.frozen
    class Local(Factor):
        def log_factor(self, round):
            return round.member.loss

    model = booster(mine=Local())
    study = ablate_tasks(model, tasks()[:1], scoring=["accuracy", "f1"], repeats=1)
    assert study.scored_by("f1")["first"].scheme("all rules") == model.scheme
    with pytest.raises(wk.WeightkitError, match=r"only in words.*scheme\.without.*'mine': Local"):
        wk.Study.load(study.save(tmp_path))["first"].scheme("all rules")


@pytest.mark.parametrize("name", ["Idle in this", "Popen in subprocess", "system in os"])
def test_a_stored_scheme_imports_nothing_and_builds_only_components(name, tmp_path):
    manifest = run(wk.ablate, booster(mine=Idle()), repeats=1).save(tmp_path) / "manifest.json"
    manifest.write_text(manifest.read_text().replace("Idle in tests.studies.helpers", name))
    with pytest.raises(wk.WeightkitError, match="is not defined"):
        wk.Study.load(tmp_path).scheme("all rules")
    assert "this" not in sys.modules


def test_choices_are_each_splits_best_parameters(tmp_path):
    grid = {"scheme__mine": ["drop", Noise("other")], "estimator__C": [1e-4, 1.0]}
    tuned = wk.TargetSearchCV(booster(mine=DropSource()), grid, cv=2)

    def is_dropped(model, X, y):
        return float(getattr(model, "best_params_", {}).get("scheme__mine") == "drop")

    study = run(wk.compare, {"tuned": tuned, "fixed": booster()}, scoring=is_dropped, repeats=6)
    choices = wk.Study.load(study.save(tmp_path)).choices
    assert choices.equals(study.choices)
    assert choices.index.tolist() == [("tuned", repeat) for repeat in range(6)]
    expected = np.where(scores_of(study, "tuned"), "drop", "Noise(purpose='other')")
    assert choices["scheme__mine"].tolist() == expected.tolist()
    assert choices["estimator__C"].tolist() == [1.0] * 6
    assert "'tuned' chose estimator__C=1, scheme__mine=" in printed(study)
    assert gapboost_study().choices.empty
    with pytest.raises(wk.WeightkitError, match=r"no scheme of its own.*study\.choices"):
        study.scheme("tuned")


def test_a_chosen_none_is_kept():
    tuned = wk.TargetSearchCV(DecisionTreeClassifier(), {"max_depth": [None]}, cv=2)
    choices = run(wk.compare, {"tree": tuned}, n_labelled=[10, 20], repeats=1).choices
    assert choices["max_depth"].to_dict() == {(10, "tree", 0): None, (20, "tree", 0): None}


def test_the_papers_table_holds_every_scorer():
    study = run(wk.ablate, booster(my_rule=DropSource(), error=ErrorUpweight()), scoring=["accuracy", brier])
    header, *rows = (line for line in study.to_latex().splitlines() if "&" in line)
    assert header == r"method & accuracy & gain over target only & brier & gain over target only \\"
    assert [row.partition(" & ")[0] for row in rows] == [
        name.replace("_", r"\_") for name in study.summary.index
    ]
    assert rf"\textbf{{{study.summary['score'].max():.3f} $\pm$" in rows[0]
    losses = study.scored_by("brier").summary["score"][study.summary.index]
    assert all(
        f"$-${-loss:.3f} $\\pm$" in row.split(" & ")[3] for loss, row in zip(losses, rows, strict=True)
    )
    assert f"{study.effects['shapley']['error']:+.3f} [" in study.to_markdown("effects").splitlines()[-1]
    assert r"target\_only, 40 labels & " in curves_study().to_latex()
    with pytest.raises(wk.WeightkitError, match="no table 'effects'"):
        curves_study().to_latex("effects")


def test_every_variant_has_its_weight_flow():
    study = run(wk.ablate, booster(drop=DropSource(), idle=Idle()))
    assert study.weight_flow("no rules").iloc[:, 0].tolist()[0] == pytest.approx(20 / 80)
    assert study.weight_flow("drop").iloc[:, 0].tolist() == pytest.approx(
        [0.25, 1 / (1 + 3 / np.e**5)], abs=1e-6
    )
    among_tasks = ablate_tasks(booster(drop=DropSource(), idle=Idle()), tasks()[:1], repeats=1)["first"]
    assert among_tasks.weight_flow("drop").shape == (2, 2)


def test_identical_variants_are_drawn_once():
    study = run(wk.ablate, booster(drop=DropSource(), idle=Idle(), placebo=Noise()), scoring=brier)
    axes = study.plot_scores(Figure())
    names = {label.get_text() for label in axes.get_yticklabels()}
    assert names == {"all rules", "drop", "placebo", "no rules", "pooled", "balanced"}
    assert [text.get_text() for text in axes.texts] == ["and 1 identical"] * 4


def test_rules_that_move_weight_but_no_prediction_are_named():
    data = wk.datasets.make_shift(200, 100, flip=0.2, random_state=0)
    settings = {"sample_domain": data.sample_domain, "repeats": 2}
    outvoted = wk.BoostingClassifier(wk.Scheme({"error": ErrorUpweight(), "idle": Idle()}), n_estimators=2)
    (caveat,) = wk.ablate(outvoted, data.X, data.y, **settings).caveats
    assert caveat.startswith("The rule 'error' moved weight, but changed no prediction")
    assert "The first member outvotes all the rest" in caveat
    (caveat,) = wk.compare({"mine": outvoted}, data.X, data.y, repeats=2).caveats
    assert caveat.startswith("Under 'mine' the rules moved weight, but changed no prediction")


def test_a_first_member_that_decides_a_median_is_named():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.standard_t(2, 200)
    (caveat,) = wk.ablate(
        wk.BoostingRegressor("adaboost_r2", n_estimators=2), X, X[:, 0] * 9 + y, repeats=2
    ).caveats
    assert "The first member outvotes all the rest" in caveat
    assert caveat.endswith("combiner=parts.WeightedMean().")


@attrs.frozen
class ActsOnManyRows(wk.rules.Level):
    fixed = True

    def log_level(self, round, memory):
        return (5.0 if round.sample.n_rows > 50 else 1e-6) * (round.sample.X[:, 0] > 1)


def test_a_caveat_that_holds_at_some_sizes_names_them():
    data = wk.datasets.make_shift(200, 100, random_state=0)
    model = wk.BoostingClassifier(wk.Scheme({"some": ActsOnManyRows()}), n_estimators=1)
    study = wk.ablate(model, data.X, data.y, n_labelled=[30, 40, 100], repeats=2)
    (caveat,) = study.at(30).caveats
    assert caveat.startswith("The rule 'some' moved weight, but changed no prediction")
    assert study.at(100).caveats == []
    assert study.caveats == [f"With 30 or 40 training rows: {caveat}"]


def test_a_rule_that_changes_predictions_or_probabilities_that_are_scored_is_not_named():
    model = booster(4, estimator=LogisticRegression(), drop=DropSource())
    assert "no prediction" not in printed(run(wk.ablate, model, scoring=lambda model, X, y: 1.0))
    faint = booster(faint=Faint())
    assert "changed no prediction" in printed(run(wk.ablate, faint))
    assert "no prediction" not in printed(run(wk.ablate, faint, scoring=brier))
    for scoring in (["accuracy", brier], [brier, "accuracy"]):
        assert "no prediction" not in printed(run(wk.ablate, faint, scoring=scoring))


def old_study(name):
    if name.endswith(".gz"):
        return pickle.loads(gzip.decompress((FIXTURES / name).read_bytes()))
    if name.endswith(".pickle"):
        return pickle.loads((FIXTURES / name).read_bytes())
    study = wk.Study.load(FIXTURES / name)
    return study if isinstance(study, wk.Study) else study["visits"]


@pytest.mark.parametrize(
    "name", ["study-v1", "study-v2", "study-v1.pickle", "pickles-0.3/study-ablation.pickle.gz"]
)
def test_an_old_study_has_every_new_method(name):
    study = old_study(name)
    assert_same(study.scored_by(study.scorers[0]), study)
    assert list(study.scheme("all rules").rules) == study.effects.index.tolist()
    assert study.choices.empty
    assert "all rules & " in study.to_latex()
    assert study.plot_scores(Figure()).patches
    with pytest.raises(wk.WeightkitError, match="stored before those of variants were kept"):
        study.weight_flow("no rules")


def as_format_2(folder):
    """Take from a folder what format 3 added."""
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"version": 2}))
    fits = [json.loads(line) for line in (folder / manifest["fits"]).read_text().splitlines()]
    for fit in fits:
        for field in ("predictions", "first_prevails", "choice", *["checksums"] * (fit["repeat"] > 0)):
            fit.pop(field, None)
    (folder / manifest["fits"]).write_text("".join(json.dumps(fit) + "\n" for fit in fits))
    return folder / manifest["fits"]


def test_a_study_of_format_2_resumes(tmp_path):
    first = run(wk.ablate, booster(), out=tmp_path)
    fits = as_format_2(tmp_path)
    fits.write_text("".join(fits.read_text().splitlines(keepends=True)[:-2]))
    assert run(wk.ablate, booster(), out=tmp_path).scores.equals(first.scores)
    assert json.loads((tmp_path / "manifest.json").read_text())["version"] == 3


def test_an_old_study_of_a_tuned_model_says_that_its_choices_were_not_kept(tmp_path):
    run(wk.compare, {"m": wk.TargetSearchCV(booster(), {"n_estimators": [1]}, cv=2)}, repeats=1, out=tmp_path)
    as_format_2(tmp_path)
    with pytest.raises(wk.WeightkitError, match="stored before tuned models' choices were kept"):
        _ = wk.Study.load(tmp_path).choices
