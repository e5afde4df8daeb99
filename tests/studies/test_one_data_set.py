"""Studies with no `sample_domain`, whose verdict is on the rules."""

import re

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from tests.studies.helpers import Idle, Logged, Noise, Page, assert_same, booster, printed, scores_of
from weightkit.rules import Clip, ErrorUpweight, Factor
from weightkit.studies import ablate_tasks, compare_tasks

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
NUMBER = X @ [2.0, 1.0, 0.0] + RNG.normal(size=120)
Y = (NUMBER > 0).astype(int)


@attrs.frozen
class RaiseClass(Factor):
    size: float = 2.5

    def log_factor(self, round):
        return self.size * round.sample.y


def speaks_of_transfer(study, folder):
    page = Page(study.report(folder / "report.html").read_text("utf-8"))
    texts = [str(study), study._repr_html_(), study.to_latex(), *page.texts, *page.picture_texts()]
    return re.findall("transfer|source|target", " ".join(texts), re.IGNORECASE)


def test_a_split_trains_on_half_and_the_baseline_is_the_learner_with_no_rules():
    splits = list(KFold(2).split(X))
    study = wk.compare({"mine": booster(estimator=LogisticRegression())}, X, Y, cv=splits)
    expected = [
        LogisticRegression().fit(X[train], Y[train]).score(X[test], Y[test]) for train, test in splits
    ]
    assert scores_of(study, "no rules").tolist() == expected
    assert study.summary["role"].to_dict() == {"mine": "model", "no rules": "baseline"}
    assert wk.compare({"mine": booster()}, X, Y, repeats=1).verdict.n_labelled == 60


@pytest.mark.parametrize(("scoring", "answer"), [("balanced_accuracy", "helps"), ("accuracy", "hurts")])
def test_the_verdict_is_on_the_rules(scoring, answer):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 2))
    rare = (rows[:, 0] + 2 * rng.normal(size=1000) > 2.5).astype(int)
    model = booster(4, rare=RaiseClass(1.2), idle=Idle())
    model.set_params(scheme__vote=wk.parts.EqualVote())
    study = wk.ablate(model, rows, rare, scoring=scoring, repeats=8)
    assert study.verdict.answer == study.effects.loc["rare", "reading"] == answer
    assert study.verdict.gain == pytest.approx(study.effects["shapley"].sum())
    assert f"With 500 training rows, the rules together {answer[:-1]}: " in printed(study)
    assert sorted(study.summary.index) == ["all rules", "idle", "no rules", "rare"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: wk.ablate(booster(), X, Y, n_labelled=[20, 60], scoring=["accuracy", "roc_auc"], repeats=2),
        lambda: wk.ablate(booster(), X, NUMBER > 3, groups=np.arange(120) % 8, repeats=2),
        lambda: wk.ablate(booster(), X, Y, time=np.arange(120), repeats=2),
        lambda: wk.compare({"mine": booster(), "plain": LogisticRegression()}, X, Y, repeats=2),
        lambda: wk.compare({"plain": Ridge()}, np.r_[X, X], np.r_[NUMBER, NUMBER], repeats=2),
        lambda: wk.sweep(booster(), X, Y, grid={"estimator__C": [0.1, 1.0]}, repeats=2),
        lambda: wk.sweep(booster(), X, Y, grid={"estimator__C": [0.1, 1], "n_estimators": [2, 3]}, repeats=2),
        lambda: wk.sweep(
            Ridge(), X, NUMBER, grid={"alpha": [1, 9], "fit_intercept": [True, False]}, repeats=2
        ),
        lambda: ablate_tasks(booster(), tables(6), scoring=["accuracy", "f1"], repeats=2),
    ],
)
def test_nothing_speaks_of_transfer_and_all_is_stored(make, tmp_path):
    study = make()
    assert study.failures.empty
    assert not speaks_of_transfer(study, tmp_path)
    assert_same(wk.Study.load(study.save(tmp_path / "study")), study)


def tables(n_tables):
    return [
        wk.datasets.Dataset(X[at:] + at, Y[at:], None, f"table {at}", n_labelled=50) for at in range(n_tables)
    ]


@pytest.mark.parametrize("kind", [wk.GradientTransferClassifier, wk.GradientTransferRegressor])
def test_gradient_boosting_takes_a_raw_frame(kind):
    frame = pd.DataFrame(
        {"size": np.where(X[:, 2] > 1.5, np.nan, X[:, 0]), "kind": np.where(X[:, 1] > 0, "a", "b")}
    )
    y = np.where(Y, "yes", "no") if kind is wk.GradientTransferClassifier else NUMBER
    model = kind(wk.Scheme({"placebo": Noise()}), n_estimators=5, learning_rate=0.5)
    ablation, comparison = (
        wk.ablate(model, frame, y, repeats=2),
        wk.compare({"m": model}, frame, y, repeats=2),
    )
    assert scores_of(ablation, "no rules") == pytest.approx(scores_of(comparison, "no rules"))
    assert ablation.effects.loc["placebo", "fired"] == 1
    assert ablation.summary["score"].min() > 0.3


def test_a_model_with_no_rules_is_ranked_and_not_judged():
    models = {"mine": booster(estimator=DummyClassifier()), "plain": LogisticRegression()}
    study = wk.compare(models, X, Y, repeats=6)
    assert (study.summary.index[0], study.verdict.method) == ("plain", "mine")
    assert study.summary.loc["plain", "reading"] == ""
    assert "'plain' scores best, and beats 'mine'" in printed(study)
    axes = study.plot_scores(Figure().add_subplot())
    assert axes.collections[1].get_offsets()[:, 0].tolist() == study.summary["score"].tolist()


def test_plain_models_alone_are_compared_with_each_other():
    study = wk.compare({"guess": DummyClassifier(), "plain": LogisticRegression()}, X, Y, repeats=6)
    assert study.summary.index.tolist() == ["plain", "guess"]
    assert study.verdict.answer == "cannot tell"
    assert "'plain' scores best, and beats 'guess'" in printed(study)


def test_each_learner_has_its_own_baseline_whatever_wraps_it():
    scaled = make_pipeline(StandardScaler(), booster())
    models = {
        "one": booster(),
        "same learner": booster(3),
        "tuned": wk.TargetSearchCV(booster(), {"n_estimators": [2, 3]}, cv=2),
        "grid": GridSearchCV(booster(), {"n_estimators": [2, 3]}, cv=2),
        "scaled": scaled,
    }
    summary = wk.compare(models, X, Y, repeats=1).summary
    assert sorted(summary.query("role == 'baseline'").index) == ["no rules", "no rules [scaled]"]
    assert summary.loc[list(models), "gain"].notna().all()


def test_no_test_row_shares_a_group_with_a_training_row_or_precedes_it():
    class Remembering(DummyClassifier):
        def fit(self, X, y):
            self.rows_ = X[:, 0]
            return super().fit(X, y)

    scoring = {
        "apart": lambda model, X, y: float(not np.isin(X[:, 0] // 4, model.rows_ // 4).any()),
        "later": lambda model, X, y: float(X[:, 0].min() > model.rows_.max()),
    }
    rows = np.arange(120.0)
    for name, columns in (("apart", {"groups": rows // 4}), ("later", {"time": rows})):
        study = wk.compare(
            {"m": Remembering()}, rows[:, np.newaxis], Y, scoring=scoring, repeats=4, **columns
        )
        assert study.scored_by(name).scores["score"].eq(1).all()


@pytest.mark.filterwarnings("ignore:(?s).*The scheme needs source rows")  # The logging rule does.
def test_it_resumes_with_the_missing_fits(tmp_path):
    log = tmp_path / "log"
    log.touch()
    model = booster(log=Logged(str(log)), error=ErrorUpweight(), clip=Clip())

    def study(**settings):
        return wk.ablate(model, X, Y, **{"keep": ["log"], "repeats": 3, "out": tmp_path / "study"} | settings)

    first = study()
    (fits,) = (tmp_path / "study").glob("fits-*")
    fits.write_text("".join(fits.read_text().splitlines(keepends=True)[:-5]))
    log.write_text("")
    assert_same(study(), first)
    assert len(log.read_text()) == 4 + 4  # One check of each variant, and the last split.
    with pytest.raises(wk.WeightkitError, match="differs from this one"):
        study(keep=["clip"])


def test_many_tasks_score_as_each_does_alone():
    study = ablate_tasks(
        booster(), tables(2), also={"other": booster(3), "plain": LogisticRegression()}, repeats=2
    )
    alone = wk.ablate(booster(), X[1:] + 1, Y[1:], n_labelled=50, repeats=2)
    pd.testing.assert_frame_equal(study["table 1"].effects, alone.effects)
    assert sorted(study.ranks.index) == ["all rules", "no rules", "other", "plain"]
    assert study.tasks["n_rows"].tolist() == [120, 119]
    assert study.select(methods=["other", "no rules"]).summary.loc["other", "collections"] == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wk.ablate(booster(), X, Y, target_domain="a"), "sample_domain, which is missing"),
        (lambda: wk.ablate(booster(), X, Y, sample_domain=[-1] * 120), "leave it out to study the rules"),
        (lambda: wk.ablate(booster(), X, Y, groups=[0] * 120), "The rows are all one group"),
        (lambda: wk.ablate(booster(), X, Y, repeats=1).weight_flow(), "no domains.*trace_"),
        (
            lambda: compare_tasks({"m": booster()}, [*tables(1), wk.datasets.make_shift(40, 40)]),
            "Some tasks have a sample_domain",
        ),
    ],
)
def test_what_needs_a_source_says_so(call, message):
    with pytest.raises(wk.WeightkitError, match=message):
        call()


def test_too_many_labels_are_refused_without_a_word_of_a_target():
    with pytest.raises(wk.WeightkitError, match="some of the 120 rows to test on"):
        wk.ablate(booster(), X, Y, n_labelled=120)


def test_an_automatic_estimator_does_not_miss_the_source():
    study = wk.compare({"auto": wk.AutoTransferClassifier(estimator="logistic")}, X, Y, repeats=2)
    assert study.warnings.empty


def test_a_dataset_with_no_domains_is_all_target():
    [table] = tables(1)
    assert table.is_target.tolist() == [True] * 120
    assert repr(table) == "<Dataset 'table 0': 120 rows, 3 features>"


def test_a_report_shows_the_figures_that_it_is_given(tmp_path):
    study = wk.ablate(booster(), X, Y, repeats=2)
    trace = booster().set_params(keep_weights=True).fit(X, Y).trace_
    figures = {"<b>By class</b>": trace.plot(np.where(Y, "ill", "well"), Figure())}
    page = Page(study.report(tmp_path, figures=figures).read_text("utf-8"))
    assert "<b>By class</b>" in page.texts
    assert f"ill ({Y.sum()})" in page.picture_texts()
    with pytest.raises(wk.WeightkitError, match="must map headings to matplotlib figures"):
        study.report(tmp_path, figures={"The trace": trace})
