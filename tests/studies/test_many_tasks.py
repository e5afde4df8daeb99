import re
from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import weightkit as wk
from tests.data import flipped, make
from tests.studies.helpers import BASELINES, DropSource, Idle, Page, booster, printed, run, tasks
from weightkit.datasets import Dataset
from weightkit.studies import MultiTaskStudy, ablate_tasks, compare_tasks
from weightkit.studies.planning.records import Method, Outcome, Plan, TaskPlan
from weightkit.studies.statistics import across_tasks

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


def with_scores(scores, collections=None, names="abcdefgh", task_names=None, scoring="r2"):
    """A finished comparison with these scores, one row for each task; NaN stands for a failed fit."""
    methods = tuple(Method(name, "model") for name in names[: len(scores[0])])
    task_names = task_names or [f"task {number}" for number in range(len(scores))]
    template = TaskPlan("regression", scoring, (0,), (5,), "-1", ("0",), 10, 10, 2, methods, (), (), {})
    plans = [
        attrs.evolve(template, name=name, collection=str(collection))
        for name, collection in zip(
            task_names, task_names if collections is None else collections, strict=True
        )
    ]
    outcomes = [
        Outcome(
            method.name, 5, 0, name, **({"error": "no"} if np.isnan(x) else {"score": x, "left_out": (x, x)})
        )
        for name, row in zip(task_names, scores, strict=True)
        for method, x in zip(methods, row, strict=True)
    ]
    return MultiTaskStudy(Plan("comparison", 0, tuple(plans), {}), outcomes)


SCORES = np.random.default_rng(0).normal(size=(14, 4)) + np.array([3, 2.7, 0, -3])


@cache
def mixed_study():
    pair = booster(), wk.BoostingRegressor("tradaboost_r2", n_estimators=2)
    scoring = {"regression": "neg_mean_absolute_error"}
    return compare_tasks({"ours": pair, "bayes": GaussianNB()}, tasks(), repeats=2, scoring=scoring)


@cache
def ablation():
    wrong = [Dataset(*flipped(seed, 60, 40), "flipped") for seed in range(7)]
    return ablate_tasks(booster(3, drop=DropSource(), idle=Idle()), wrong, repeats=1, n_labelled=10)


def test_ranks_and_tests_are_scipys():
    study = with_scores(SCORES)
    assert study.ranks[list("abcd")].tolist() == pytest.approx(stats.rankdata(-SCORES, axis=1).mean(axis=0))
    assert study.ranks.is_monotonic_increasing
    assert study.friedman == pytest.approx((*stats.friedmanchisquare(*SCORES.T), 14))
    column = dict(zip("abcd", SCORES.T, strict=True))
    differences = [column[first] - column[second] for first, second in study.pairwise.index]
    raw = [stats.wilcoxon(each).pvalue for each in differences]
    ordered = sorted(raw)
    holm = [min(max((6 - at) * p for at, p in enumerate(ordered) if p <= each), 1) for each in raw]
    assert study.pairwise["p_value"].tolist() == pytest.approx(holm)
    assert study.pairwise["wins"].tolist() == [(each > 0).sum() for each in differences]
    interval = stats.ttest_1samp(differences[0], 0).confidence_interval()
    assert study.pairwise[["low", "high"]].iloc[0].tolist() == pytest.approx(interval)
    assert study.pairwise["reading"].tolist() == ["cannot tell"] + ["better"] * 5


def test_the_answer_names_the_methods_that_the_best_beats():
    said = printed(with_scores(SCORES))
    assert "ranks differ (Friedman's test, p < 0.001). It is clearly better than 'c' and 'd'." in said
    assert "not clearly better than any other" in printed(with_scores(SCORES[:, :2]))


def test_scores_on_unlike_scales_keep_their_digits_and_get_a_note():
    study = with_scores([[-1000.0, -2000.0]] * 5 + [[-0.001, -0.002]], scoring="neg_mean_absolute_error")
    assert "unlike scales" in printed(study)
    assert "| task 0 | **1000** | 2000 |" in study.to_markdown()
    assert "| task 5 | **0.0010** | 0.0020 |" in study.to_markdown()


def test_gains_over_a_constant_baseline_are_no_evidence_across_tasks_either():
    easy = [Dataset(*make(seed, 60, 40, turn=0), "easy") for seed in range(6)]
    trees = DecisionTreeClassifier(max_depth=2, min_samples_split=20)
    gain = compare_tasks({"trees": trees}, easy, n_labelled=10, repeats=1, scoring="roc_auc").summary.loc[
        "trees"
    ]
    assert gain["p_value"] < 0.05
    assert gain["reading"] == "cannot tell"


def test_more_tasks_from_one_collection_change_no_rank_and_no_test():
    rows = np.r_[np.arange(14), np.zeros(20, int)]
    study, alone = with_scores(SCORES[rows], rows), with_scores(SCORES)
    pd.testing.assert_series_equal(study.ranks, alone.ranks)
    assert study.friedman == pytest.approx(alone.friedman)
    pd.testing.assert_series_equal(study.pairwise["p_value"], alone.pairwise["p_value"])
    assert study.pairwise[["wins", "ties", "losses"]].sum(axis=1).eq(34).all()


def test_with_few_collections_there_are_ranks_and_no_test(tmp_path):
    study = with_scores(SCORES, np.arange(14) % 5)
    assert study.ranks.index[-1] == "d"
    assert np.isnan([study.friedman.p_value, *study.pairwise["p_value"]]).all()
    assert "No test is possible" in printed(study)
    assert "No test is possible" in study.report(tmp_path).read_text(encoding="utf-8")
    assert not study.plot_ranks(Figure().add_subplot()).collections


def test_methods_that_tie_everywhere_share_a_rank_and_do_not_differ():
    study = with_scores([[0.1 + 0.2, 0.3, 0.3]] * 8)
    assert study.ranks.tolist() == [2, 2, 2]
    assert study.friedman.p_value == 1
    assert study.pairwise[["ties", "p_value"]].to_numpy().tolist() == [[8, 1]] * 3


def test_two_methods_need_no_friedman_test_and_too_many_pairs_are_said_to_be_hopeless():
    assert with_scores(SCORES[:6, ::3]).pairwise["reading"].tolist() == ["better"]
    assert "Telling any of 6 pairs apart takes 8 collections" in printed(with_scores(SCORES[:7]))


def test_a_method_that_fails_on_a_task_ranks_last_there():
    study = with_scores([[np.nan, 1.0], [np.nan, 1.0], [2.0, 1.0]])
    assert study.ranks.to_dict() == pytest.approx({"b": 4 / 3, "a": 5 / 3})
    assert "| task 0 | **1.000** | n/a |" in study.to_markdown()


def test_pure_noise_is_called_a_difference_in_one_test_of_twenty():
    differences = np.random.default_rng(0).standard_t(2, size=(400, 12))
    assert 0.02 < np.mean([across_tasks.signed_rank_test(each)[0] < 0.05 for each in differences]) < 0.07


def test_the_diagram_joins_the_methods_that_cannot_be_told_apart():
    study = with_scores(SCORES)
    ax = study.plot_ranks(Figure().add_subplot())
    (bar,) = ax.collections
    assert bar.get_segments()[0][:, 0] == pytest.approx(study.ranks[:2], abs=0.05)
    assert [line.get_xdata()[0] for line in ax.lines] == study.ranks.tolist()


def test_each_task_scores_as_it_does_alone_with_the_methods_of_its_kind():
    study, (first, _, numbers) = mixed_study(), tasks()
    assert study.scores.columns.tolist() == ["task", "method", "repeat", "score", "n_labelled"]
    assert study.scores.groupby("task", sort=False)["n_labelled"].first().tolist() == [12, 20, 20]
    assert study.tasks["scoring"].tolist() == ["accuracy", "accuracy", "neg_mean_absolute_error"]
    alone = run(wk.compare, {"ours": booster(), "bayes": GaussianNB()}, make(0, 40, 40), n_labelled=12)
    pd.testing.assert_frame_equal(study[first.name].summary, alone.summary)
    assert study.task_scores.loc[numbers.name].dropna().index.tolist() == ["ours", *BASELINES]
    assert (study.fits["fit_time"] > 0).all()
    assert re.search("Classification: '.*Regression: '", printed(study))


def test_a_part_of_a_study_is_ranked_afresh_and_can_be_stored(tmp_path):
    part = mixed_study().select(kind="classification", methods=["ours", "bayes"])
    assert (part.ranks.sum(), len(part.scores)) == (3, 8)
    assert "There are no baselines" in printed(part[tasks()[0].name])
    assert part[tasks()[0].name].report(tmp_path).exists()
    for number, each in enumerate(
        [part, ablation().select(methods=["drop", *BASELINES]), ablation().select(methods=BASELINES)]
    ):
        assert wk.Study.load(each.save(tmp_path / str(number))).summary.equals(each.summary)
    with pytest.raises(wk.WeightkitError, match="Did you mean 'ours'"):
        part.select(methods="our")
    with pytest.raises(wk.WeightkitError, match="No fit of the study matches"):
        part.select(kind="regression")
    with pytest.raises(wk.WeightkitError, match="Only an ablation"):
        part.plot_effects()
    with pytest.raises(wk.WeightkitError, match="no gains"):
        part.plot_scores()


def test_a_rules_effect_is_its_mean_over_the_tasks():
    study = ablation()
    assert study.tasks.index.tolist()[:3] == ["flipped", "flipped (2)", "flipped (3)"]
    assert study.effects["reading"].to_dict() == {"drop": "helps", "idle": "never fired"}
    by_task = [study[name].effects.loc["drop", "shapley"] for name in study]
    assert study.task_effects["drop"].tolist() == by_task
    assert study.effects.loc["drop", ["shapley", "wins"]].tolist() == pytest.approx([np.mean(by_task), 7])
    assert study.summary.loc["pooled", ["losses", "reading"]].tolist() == [7, "hurts"]
    assert study.plot_effects(Figure().add_subplot()).images[0].get_array()[:, 0].tolist() == by_task
    assert "'drop' helps; 'idle' never fired" in printed(study)
    assert "'drop' adds +0." in printed(study.select(tasks=["flipped"]))


def test_raw_frames_several_sizes_and_other_methods_beside_the_variants():
    X, y, domain = make(n_source=40, n_target=40)
    frame = pd.DataFrame({"x": np.where(X[:, 0] > 2, np.nan, X[:, 0]), "word": np.where(y, "up", "down")})
    both = wk.datasets.each_target(frame, y, np.where(domain < 0, "Oslo", "Lima"))
    also = {"trees": wk.GradientTransferClassifier(n_estimators=2)}
    study = ablate_tasks("adaboost", both, also=also, n_labelled=[10, 0.5], repeats=1)
    assert study.failures.empty
    assert study.task_scores.index.tolist() == [("Lima", 10), ("Lima", 20), ("Oslo", 10), ("Oslo", 20)]
    assert (study.task_scores["all rules"] > 0.9).all()
    assert {"trees", "pooled [trees]"} < set(study.ranks.index)
    assert study.friedman.n_collections == 1
    assert study["Oslo"].verdict.method == "all rules"
    assert "Lima, 20 labels" in study.to_latex()
    assert len(study.select(n_labelled=10).task_scores) == 2


def test_the_same_data_under_two_names_is_one_collection():
    first = tasks()[0]
    study = compare_tasks({"ours": "pooled"}, {"one": first, "two": first}, repeats=1, baselines=False)
    assert study.tasks["collection"].to_dict() == {"one": "one", "two": "one"}


def test_a_protocol_can_bring_its_own_methods_splits_and_seeds():
    class Seed(BaseEstimator):
        def __init__(self, random_state=None):
            self.random_state = random_state

        def fit(self, X, y):
            self.n_rows_ = len(y)

    study = compare_tasks(
        lambda task: {f"for {task.name}": Seed()},
        tasks()[1:],
        cv=lambda task: [(np.arange(50 + more), np.arange(60, 80)) for more in (0, 2)],
        random_state=lambda task, repeat: 100 * len(task.name) + 1000 * repeat,
        scoring=lambda model, X, y: model.random_state + model.n_rows_,
        baselines=False,
    )
    assert study.scores["score"].tolist() == [650, 1652, 750, 1752]
    assert study.tasks["kind"].tolist() == ["classification", "regression"]


NAMES = [r"50% & $x_1$ #2 {a} ~^\ <b>|", "[1] *x* `y` [a](b) --", "<script>alert(1)</script>\n"]


def test_names_stay_text_in_latex_markdown_and_the_report(tmp_path):
    study = with_scores([[0.3, 0.2, -0.1]] * 3, names=NAMES, task_names=NAMES)
    latex, markdown = study.to_latex().splitlines(), study.to_markdown().splitlines()
    assert latex[4] == (
        r"50\% \& \$x\_1\$ \#2 \{a\} \textasciitilde{}\textasciicircum{}\textbackslash{} "
        r"\textless{}b\textgreater{}\textbar{} & \textbf{0.300} & 0.200 & $-$0.100 \\"
    )
    assert latex[5].startswith("{[}1{]} {*}x{*} `y` {[}a{]}(b) -{}- &")
    assert latex[-3] == r"Mean rank & \textbf{1.00} & 2.00 & 3.00 \\"
    assert markdown[3].startswith(r"| [1] \*x\* \`y\` [a\](b) -- | **0.300** |")
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in markdown} == {5}
    assert "<" not in "".join(markdown)
    report = Page(study.report(tmp_path).read_text(encoding="utf-8"))
    for page in (report, Page(study._repr_html_())):
        assert "script" not in page.tags
        assert NAMES[0] in page.texts
    assert any(NAMES[0] in each for each in report.picture_texts())


def test_the_report_and_the_tables_of_an_ablation(tmp_path):
    study = ablation()
    html = study.report(tmp_path).read_text(encoding="utf-8")
    assert re.search(r"<body>\s*<h1>Of the rules, .*drop.* helps", html)
    assert {"Shapley value", "Gain over target only", "flipped (7)"} <= Page(html).picture_texts()
    assert f"| Mean | **{study.effects['shapley']['drop']:+.3f}** | +0.000 |" in study.to_markdown()
    assert f"| pooled | {study.ranks['pooled']:.2f} |" in study.to_markdown("ranks")
    assert r"target\_only against pooled &" in study.to_latex("pairwise")
    with pytest.raises(wk.WeightkitError, match="no table 'effects'"):
        mixed_study().to_latex("effects")


@pytest.mark.parametrize(
    ("models", "given", "message"),
    [
        ({"ours": booster()}, [], "list of datasets.Dataset"),
        ({"ours": booster()}, tasks()[0], "list of datasets.Dataset"),
        ([booster()], tasks(), "map names to estimators"),
        ({"ours": 3}, tasks(), "must be an estimator"),
        ({"ours": (booster(), GaussianNB())}, tasks(), "one estimator for each kind"),
        ({"ours": booster()}, tasks(), "Task 'numbers': its labels make it a regression"),
        ({"ours": booster(), "other": "gapboost_r"}, tasks()[:1], "'other' suits none of the tasks"),
        ({"ours": booster()}, [attrs.evolve(tasks()[0], n_labelled=40)], "Task 'first': n_labelled=40"),
    ],
)
def test_bad_input_is_refused_with_its_cure(models, given, message):
    with pytest.raises(wk.WeightkitError, match=message):
        compare_tasks(models, given)


def test_only_a_model_that_runs_a_scheme_can_be_ablated():
    with pytest.raises(wk.WeightkitError, match="use compare"):
        ablate_tasks(make_pipeline(StandardScaler(), GaussianNB()), tasks()[:1])
