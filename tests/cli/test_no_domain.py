"""The commands on a table that has no domains."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.deployment import load_model
from weightkit.tables import read_table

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
