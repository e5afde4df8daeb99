"""Several scorers on the same fits, scorers that read side columns, and the trade-off between them."""

import pickle
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer

import weightkit as wk
from tests.studies.helpers import DATA, Page, assert_same, booster, brier, printed, run, tasks
from weightkit.studies import compare_tasks
from weightkit.studies.presenting.trade_off import TradeOff, in_words
from weightkit.studies.statistics.trade_off import front

SCORING = {"accuracy": "accuracy", "brier": brier, "F": "f1"}
ROWS = {"row": np.arange(len(DATA.y))}


def ablation(scoring, **settings):
    return run(wk.ablate, wk.GapBoostClassifier(n_estimators=4), scoring=scoring, **settings)


@cache
def three_scores():
    return ablation(SCORING)


@pytest.mark.parametrize("name", SCORING)
def test_each_scorer_gives_what_it_gives_alone_however_the_study_was_kept(name, tmp_path):
    study, alone = three_scores(), ablation({name: SCORING[name]})
    for kept in (study, wk.Study.load(study.save(tmp_path)), pickle.loads(pickle.dumps(study))):
        assert_same(kept.scored_by(name), alone)
        assert_same(kept.scored_by(name).scored_by("accuracy"), study)
    assert study.scored_by(name).scorers[0] == name


def test_the_csv_file_has_every_score(tmp_path):
    table = pd.read_csv(three_scores().save(tmp_path) / "scores.csv")
    assert table["score_brier"].tolist() == pytest.approx(three_scores().scored_by("brier").scores["score"])


@pytest.mark.parametrize("model", [booster(), LogisticRegression()], ids=["booster", "takes no side"])
def test_a_scorer_gets_the_side_columns_of_the_rows_that_it_scores(model):
    def aligned(model, X, y, side):
        assert X.shape == (len(side["row"]), 1)
        return np.mean(DATA.y[side["row"]] == y) + np.mean(DATA.domain[side["row"]] < 0)

    metric = make_scorer(lambda y, predicted, side: np.mean(DATA.y[side["row"]] == y))
    scoring = {"function": aligned, "metric": metric, "optional": lambda model, X, y, side=None: len(side)}
    study = run(wk.compare, {"m": model}, scoring=scoring, side=ROWS, preprocess=PCA(1))
    for name, expected in zip(scoring, (2, 1, 1), strict=True):
        outcomes = study.scored_by(name)._outcomes
        assert {value for each in outcomes for value in (each.score, *each.left_out)} == {expected}


def test_the_positive_class_goes_to_the_scorers_that_have_one():
    study = run(wk.compare, {"m": booster()}, scoring=[brier, "recall"], pos_label=0)
    assert study.scorers == ["brier", "recall"]
    assert_same(study.scored_by("recall"), run(wk.compare, {"m": booster()}, scoring="recall", pos_label=0))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scoring": {}}, "scoring is empty"),
        ({"scoring": ["f1", "f1"]}, "Two scorers are called 'f1'"),
        ({"scoring": {1: "f1"}}, "name must be text"),
        ({"scoring": {"a": "accuracy", "b": "f2"}}, "no scorer 'f2'"),
        ({"scoring": [brier], "pos_label": 0}, "pos_label cannot reach"),
        ({"scoring": {"gap": lambda model, X, y, side: 0}}, "'gap' reads side columns, and there are none"),
        (
            {"scoring": {"a": "accuracy", "gap": lambda model, X, y, side: side["rows"]}, "side": ROWS},
            "no side column 'rows'.*in the scorer 'gap'",
        ),
    ],
)
def test_a_bad_scorer_is_refused(settings, message):
    with pytest.raises(wk.WeightkitError, match=message):
        run(wk.compare, {"m": booster()}, **settings)


def test_a_shift_map_refuses_a_second_scorer_that_it_would_not_show():
    with pytest.raises(wk.WeightkitError, match="bench takes one scorer"):
        wk.bench("gapboost", scoring=["accuracy", "f1"])


def test_an_unknown_scorer_is_named():
    with pytest.raises(wk.WeightkitError, match=r"no scorer 'Brier'.*'brier'"):
        three_scores().scored_by("Brier")


def test_resuming_needs_the_same_scorers_in_the_same_order(tmp_path):
    def study(factor=1, names="ab"):
        scoring = dict(zip(names, ["accuracy", lambda *data: factor * brier(*data)], strict=True))
        return run(wk.compare, {"m": booster()}, scoring=scoring, out=tmp_path)

    first = study()
    assert_same(study().scored_by("b"), first.scored_by("b"))
    with pytest.raises(wk.WeightkitError, match="another score from one of the later scorers"):
        study(factor=2)
    first.scored_by("b").save(tmp_path)
    with pytest.raises(wk.WeightkitError, match="differs from this one in its scorer"):
        study()


def test_the_front_is_what_nothing_beats():
    scores = pd.DataFrame([[1, 0], [1, 0], [0.5, 0.5], [0.5, 0.4], [0, 1], [np.nan, 9]], list("abcdef"))
    assert front(scores) == ["a", "c", "e"]


@pytest.mark.parametrize(("third", "is_beaten"), [([0.5, 0.5], False), ([0.0, 0.0], True)])
def test_beaten_methods_are_mentioned_only_if_there_are_some(third, is_beaten):
    values = pd.DataFrame([[1.0, 0.0], [0.0, 1.0], third], index=list("abc"), columns=["speed", "size"])
    [sentence] = in_words(TradeOff(values, 0 * values, {}))
    assert ("each other method" in sentence) is is_beaten


def test_the_trade_off_has_a_point_for_each_method_and_names_that_do_not_collide():
    study, figure = three_scores(), Figure()
    axes = study.plot_trade_off(figure)
    expected = pd.concat([study.summary["score"], study.scored_by("brier").summary["score"]], axis="columns")
    drawn = np.vstack([line.get_xydata() for line in axes.lines[:-1]])
    assert sorted(drawn.tolist()) == sorted(expected.to_numpy().tolist())
    FigureCanvasAgg(figure).draw()
    boxes = [Text.get_window_extent(text) for text in axes.texts]
    assert len(boxes) == len(expected.round(10).drop_duplicates())
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert study.plot_trade_off(Figure(), against="F").get_ylabel().startswith("F ")


def test_a_sweeps_points_are_joined_in_the_order_of_their_values():
    study = run(wk.sweep, booster(), grid={"estimator__C": [1.0, 0.01, 0.1]}, scoring=["accuracy", brier])
    names = [f"estimator__C={value}" for value in (0.01, 0.1, 1)]
    (curve, *_) = study.plot_trade_off(Figure()).lines
    assert curve.get_ydata().tolist() == study.scored_by("brier").summary["score"][names].tolist()


def test_the_text_and_the_report_have_every_scorer_and_their_names_stay_text(tmp_path):
    name = "<script>$\\frac$ & 100%"
    study = run(wk.ablate, booster(), scoring={"accuracy": "accuracy", name: brier})
    assert f"By {name}: Of the rules" in printed(study)
    page = Page(study.report(tmp_path).read_text("utf-8"))
    assert "script" not in page.tags
    assert f"{name} (better upwards)" in page.picture_texts()
    assert r"\textless{}script\textgreater{}\$\textbackslash{}frac\$ \& 100\%" in study.to_latex()


def test_many_tasks_may_have_other_scorers_for_each_kind(tmp_path):
    def study(classification, regression):
        scoring = {"classification": classification, "regression": regression}
        return compare_tasks({"m": wk.schemes.fixed_share(0.8)}, tasks(), scoring=scoring, repeats=2)

    both = study({"main": "accuracy", "loss": "neg_log_loss"}, {"main": "r2"})
    alone = study({"loss": "neg_log_loss"}, "r2").select(kind="classification")
    assert_same(both.scored_by("loss"), alone)
    assert both["first"].scored_by("loss").summary.equals(alone["first"].summary)
    pictures = Page(both.report(tmp_path).read_text("utf-8")).picture_texts()
    assert "Mean rank in loss (better upwards)" in pictures
