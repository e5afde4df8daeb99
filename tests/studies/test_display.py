import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.naive_bayes import GaussianNB

import weightkit as wk
from tests.data import make
from tests.studies.helpers import DATA, Page, booster, curves_study, gapboost_study, run
from weightkit.reporting.wording import numbers
from weightkit.rules import ErrorUpweight
from weightkit.studies.presenting import plots, text


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(labels):
    return [label.get_text() for label in labels]


def test_the_report_is_self_contained_and_leads_with_the_answer(tmp_path):
    study = gapboost_study()
    html = study.report(tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.search(r"<body>\s*<h1>Of the rules, .*never fired.</h1>", html)
    assert f"{study.verdict.gain:+.3f}" in html
    assert f"{study.gaps.loc['all rules', 'last']:.3g} (" in html
    assert "four rules" in html
    assert [address[:19] for address in Page(html).addresses] == ["data:image/svg+xml;"] * 3


def test_users_names_stay_text_everywhere(tmp_path):
    script, formula, escape = "<script>alert(1)</script>", "_$\\frac$ 東京 {{7*7}}", "\x1b[2J[bold]"
    names = np.array([script, formula, escape])[DATA.domain]
    model = booster(**{script: ErrorUpweight()})
    study = run(wk.ablate, model, sample_domain=names, target_domain=escape, notes=script)
    report = Page(study.report(tmp_path).read_text(encoding="utf-8"))
    for page in (report, Page(study._repr_html_())):
        assert "script" not in page.tags
        assert script in page.texts
    assert {script, formula} <= report.picture_texts()
    assert "\x1b" not in str(study)
    assert "\\x1b[2J[bold]" in str(study)


def test_a_report_of_several_sizes_has_curves_and_each_sizes_verdict(tmp_path):
    html = curves_study().report(tmp_path).read_text(encoding="utf-8")
    assert {"Labelled target rows", "n_estimators"} <= Page(html).picture_texts()
    assert "With 5 target labels" in html
    assert "With 40 target labels" in html


def test_the_effects_plot_shows_the_table(ax):
    effects = gapboost_study().effects
    assert gapboost_study().plot_effects(ax) is ax
    assert [bar.get_width() for bar in ax.patches] == effects["shapley"].tolist()
    assert [line[:, 0].tolist() for line in ax.collections[0].get_segments()] == effects[
        ["low", "high"]
    ].to_numpy().tolist()
    assert texts(ax.get_yticklabels()) == effects.index.tolist()
    assert texts(ax.texts) == ["never fired"]


def test_a_plot_makes_its_own_figure_and_a_long_list_keeps_the_model_and_baselines(monkeypatch):
    monkeypatch.setattr(plots, "_MOST_ROWS", 2)
    pyplot.switch_backend("agg")
    ax = gapboost_study().plot_scores()
    pyplot.close(ax.figure)
    assert {"all rules", "pooled", "balanced"} < set(texts(ax.get_yticklabels()))
    assert ax.get_title() == "The best 2 of 16, and the baselines"


def test_learning_curves_follow_the_summary(ax, monkeypatch):
    monkeypatch.setattr(plots, "_MOST_CURVES", 3)
    summary = curves_study().summary["score"]
    curves_study().plot_learning_curves(ax)
    assert len(ax.lines) == 6
    for line, name in zip(ax.lines, texts(ax.get_legend().get_texts()), strict=True):
        assert line.get_xydata().tolist() == [[size, summary[size, name]] for size in (5, 40)]


def test_parameter_curves_are_in_numeric_order(ax):
    study = curves_study().at(40)
    study.plot_sweep(ax, model="tr")
    expected = [[count, study.summary["score"][f"tr: n_estimators={count}"]] for count in (1, 3)]
    assert ax.lines[0].get_xydata().tolist() == expected


def test_values_that_are_not_numbers_become_labels(ax):
    grid = {"scheme__error": [ErrorUpweight(), ErrorUpweight(on="target")]}
    run(wk.sweep, booster(), grid=grid, repeats=1).plot_sweep(ax)
    assert texts(ax.get_xticklabels()) == ["ErrorUpweight()", "ErrorUpweight(on='target')"]


def test_a_heat_map_leaves_impossible_pairs_blank(ax):
    grid = {"rho_source": [-1.0, -0.5], "rho_target": [-1.0, 0.0]}
    with pytest.warns(wk.TransferWarning, match="rho_source <= rho_target"):
        study = run(wk.sweep, wk.GapBoostClassifier(n_estimators=3), grid=grid, repeats=1)
    gains = study.plot_sweep(ax).images[0].get_array()
    assert gains.mask.tolist() == [[False, False], [True, False]]
    assert gains[0, 1] == study.summary["gain"]["rho_source=-1, rho_target=0"]
    assert study.summary["reading"]["rho_source=-0.5, rho_target=-1"] == "fits failed"


def test_the_weight_flow_gathers_the_lightest_of_many_sources(ax):
    study = run(wk.compare, {"ours": booster()}, make(n_sources=10), repeats=1, n_labelled=10)
    np.testing.assert_allclose(study.weight_flow().sum(axis=1), 1, atol=1e-5)
    legend = texts(study.plot_weight_flow(ax).get_legend().get_texts())
    assert (len(legend), legend[0], legend[-1]) == (8, "4 other sources", "-1 (target)")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: curves_study().plot_effects(), "Only an ablation"),
        (lambda: gapboost_study().plot_sweep(), "Only a sweep"),
        (lambda: curves_study().plot_sweep(model="gaps"), "Did you mean 'gap'"),
        (
            lambda: run(wk.compare, {"plain": GaussianNB()}, repeats=1).plot_weight_flow(),
            "no weights by round",
        ),
        (lambda: gapboost_study().plot_trade_off(), "needs two scorers"),
    ],
)
def test_a_plot_that_the_study_cannot_give_says_why(draw, message):
    with pytest.raises(wk.WeightkitError, match=message):
        draw()


def test_a_rule_that_pays_only_beside_the_others_is_not_written_off():
    columns = ["reading", "removal", "removal_low", "removal_high"]
    rows = {
        "a": ["hurts", -0.1, -0.3, 0.1],
        "b": ["cannot tell", -0.2, -0.3, -0.1],
        "c": ["hurts", 0.2, 0.1, 0.3],
    }
    first, second = text._about_partners(pd.DataFrame(rows.values(), index=rows, columns=columns))
    assert first.startswith("Yet 'a' does better beside all the other rules")
    assert second == "Yet the full scheme needs 'b': removing it gives -0.200 [-0.300, -0.100]."


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.12345, np.nan], ["+0.123", "n/a"]),
        ([-12345.6, 1], ["-12346", "+1"]),
        ([0.00012], ["+0.00012"]),
        ([3e12], ["+3.00e+12"]),
    ],
)
def test_numbers_keep_their_digits_at_any_scale(values, expected):
    assert numbers(values) == expected
