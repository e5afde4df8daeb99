"""The commands on a table that has no domains."""

import re
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.cli import models
from weightkit.deployment import load_model
from weightkit.rules import Clip, ErrorUpweight, Factor
from weightkit.studies import Study
from weightkit.tables import TableEncoder, read_table

FRAME = sample_table().drop(columns="site")
OF_TRANSFER = re.compile("source|transfer|target", re.IGNORECASE)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)


def fit(*flags, label="ill", code=0):
    return run("fit", "t.csv", "--label", label, "--out", "m.skops", *flags, code=code)


def test_the_default_fit_is_the_automatic_estimator_on_all_the_rows():
    printed = fit("--report", "r.html") + run("show", "m.skops")
    printed += run("predict", "m.skops", "t.csv", "--out", "p.csv")
    X = FRAME[["age", "income", "job"]]
    with pytest.warns(wk.TransferWarning, match="no source rows"):
        expected = wk.AutoTransferClassifier(random_state=0).fit(X, FRAME["ill"])
    np.testing.assert_allclose(pd.read_csv("p.csv").iloc[:, 1:], expected.predict_proba(X), atol=1e-9)
    assert "A model of 'ill', fitted on 60 rows." in printed
    assert "Warning" not in printed
    assert not OF_TRANSFER.search(printed + Path("r.html").read_text("utf-8"))
    assert load_model("m.skops").target_ is None


@pytest.mark.parametrize(
    ("label", "flags"),
    [
        ("ill", ["--scheme", "adaboost"]),
        ("ill", ["--scheme", "gradient_pooled", "--rounds", 10]),
        ("ill", ["--learner", "tree", "--group", "income", "--skip-incomplete"]),
        ("age", ["--learner", "ridge"]),
    ],
)
def test_no_fit_or_evaluation_speaks_of_transfer(label, flags):
    printed = fit(*flags, "--evaluate", "--report", "r.html", label=label)
    assert "rows held out in 5 folds" in printed
    assert not OF_TRANSFER.search(printed + Path("r.html").read_text("utf-8"))


def test_a_scheme_that_needs_domains_is_refused():
    assert "Pass --domain COLUMN and --target NAME" in fit("--scheme", "gapboost", code=1)
    assert not Path("m.skops").exists()


@pytest.mark.parametrize(
    ("column", "values", "is_named"),
    [
        ("Site", ["old", "new"], True),
        ("part", ["earlier", "Target"], True),
        ("colour", ["red", "blue"], False),
        ("site", ["York", "York"], False),
    ],
)
def test_the_note_says_what_was_assumed_and_names_a_likely_domain(column, values, is_named):
    FRAME.assign(**{column: values * 30}).to_csv("t.csv", index=False)
    table = read_table("t.csv", label="ill")
    assert (table.sample_domain, table.target) == (None, None)
    assert column in table.X
    assert "all the rows are taken for one data set" in table.notes[-1]
    assert (f"--domain {column!r}" in table.notes[-1]) is is_named


def test_a_target_needs_a_domain():
    assert "--target needs --domain COLUMN" in fit("--target", "new", code=1)
    assert "--each-target needs --domain" in run(
        "compare", "t.csv", "--label", "ill", "--each-target", code=1
    )


@attrs.frozen
class DoubtTheCareless(Factor):
    needs = ("careless",)

    def log_factor(self, round):
        return -5.0 * round.sample.side["careless"]


def test_a_rule_that_reads_a_side_column_mends_the_model(monkeypatch):
    class Plugin:
        @wk.hookimpl
        def weightkit_components(self):
            return {"doubt": DoubtTheCareless}

    registry = wk.Registry({"mine": Plugin()})
    wk.save_scheme(wk.Scheme([DoubtTheCareless()]).as_stagewise(), "mine.toml", registry)
    monkeypatch.setattr(models, "load_scheme", lambda path: wk.load_scheme(path, registry))
    x, careless = np.random.default_rng(0).normal(size=300), np.arange(300) % 5 < 3
    pd.DataFrame({"x": x, "careless": 1 * careless, "ill": 1 * ((x > 0) ^ careless)}).to_csv(
        "t.csv", index=False
    )
    pd.DataFrame({"x": x}).to_csv("later.csv", index=False)

    assert "--side careless" in fit("--scheme", "mine.toml", code=1)
    printed = fit("--scheme", "mine.toml", "--side", "careless", "--rounds", 60)
    assert not OF_TRANSFER.search(printed)
    run("predict", "m.skops", "later.csv", "--out", "p.csv", "--trust", f"{__name__}.DoubtTheCareless")
    assert (pd.read_csv("p.csv")["prediction"] == (x > 0)).mean() > 0.9  # Most of the labels say otherwise.


def study(command, *flags, code=0):
    return run(command, "t.csv", "--repeats", 2, "--rounds", 3, "--out", "out", *flags, code=code)


def test_an_ablation_on_two_scorers_with_a_kept_rule_is_that_of_python():
    scheme = wk.Scheme([ErrorUpweight(), Clip(0.05)])
    wk.save_scheme(scheme, "mine.toml")
    flags = ["--label", "ill", "--scheme", "mine.toml", "--scoring", "roc_auc, accuracy", "--keep", "clip"]
    printed = study("ablate", *flags, "--labelled", 0.6)
    assert 0 < printed.index("By roc_auc") < printed.index("By accuracy")
    assert not OF_TRANSFER.search(printed)
    expected = wk.ablate(
        wk.BoostingClassifier(scheme, n_estimators=3),
        read_table("t.csv", label="ill").X,
        FRAME["ill"],
        n_labelled=36,
        repeats=2,
        scoring=["roc_auc", "accuracy"],
        keep=["clip"],
        preprocess=TableEncoder(),
    )
    found = Study.load("out")
    assert found.effects.index.tolist() == ["error"]
    for scorer in ("roc_auc", "accuracy"):
        pd.testing.assert_frame_equal(found.scored_by(scorer).scores, expected.scored_by(scorer).scores)


@pytest.mark.parametrize(("label", "scheme"), [("ill", "adaboost"), ("age", "adaboost_r2")])
def test_compare_holds_adaboost_against_no_rules(label, scheme):
    assert not OF_TRANSFER.search(study("compare", "--label", label))
    scores = Study.load("out").scores
    assert set(scores["method"]) == {scheme, "no rules", "pooled_trees"}
    assert set(scores["n_labelled"]) == {30}


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("compare", ["--scheme", "adaboost,gapboost"], "--scheme gapboost: The scheme tells rows apart"),
        ("ablate", ["--scheme", "gradient_gapboost"], "Pass --domain COLUMN"),
        ("ablate", ["--keep", "eror"], "Did you mean 'error'"),
        ("ablate", ["--scoring", "accuracy,rocauc"], "Did you mean 'roc_auc'"),
        ("ablate", ["--labelled", 60], "the 60 rows of the table"),
    ],
)
def test_a_study_that_cannot_run_is_refused_before_it_begins(command, flags, message):
    assert message in study(command, "--label", "ill", *flags, code=1)
    assert not Path("out/scores.csv").exists()


def test_compare_does_not_warn_that_the_automatic_estimator_has_no_source():
    assert not OF_TRANSFER.search(study("compare", "--label", "ill", "--auto"))
    assert Study.load("out").warnings.empty
