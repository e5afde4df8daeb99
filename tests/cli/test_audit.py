"""``weightkit audit``, and ``--checked``."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.cli.sample_table import run
from weightkit.deployment import load_model
from weightkit.tables import read_table

ROLES = ["--label", "cheap", "--checked", "gold"]
COLUMNS = ["label", "suggested", "doubt", "weight", "checked"]


def save(classes=("no", "yes"), **cells):
    """Write 80 rows whose first 20 are checked. A keyword changes a column's cells, by the file's row."""
    rng = np.random.default_rng(0)
    size = rng.normal(size=80).round(3)
    truth = (size > 0).astype(int)
    frame = pd.DataFrame(
        {
            "size": size,
            "noise": rng.normal(size=80).round(3),
            "who": rng.choice(["ann", "bo"], 80),
            "cheap": np.array(classes)[np.where(np.arange(80) % 7 == 0, 1 - truth, truth)],
            "gold": np.where(np.arange(80) < 20, np.array(classes)[truth], ""),
        },
        index=range(2, 82),
    ).astype(object)
    for name, values in cells.items():
        if isinstance(values, dict):
            frame.loc[list(values), name] = list(values.values())
        else:
            frame[name] = values
    frame.to_csv("t.csv", index=False)
    return frame


def audited(*flags):
    printed = run("audit", "t.csv", *flags, "--out", "o.csv")
    return pd.read_csv("o.csv", dtype=str, keep_default_na=False, index_col=False), printed


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_command_writes_what_the_function_finds():
    frame = save()
    run("audit", "t.csv", *ROLES, "--annotator", "who", "--seed", 3, "--out", "o.csv", "--report", "o.html")
    X = frame[["noise", "size"]].astype(float)
    found = wk.audit(X, frame["cheap"], checked=frame["gold"], annotator=frame["who"], random_state=3)
    pd.testing.assert_frame_equal(pd.read_csv("o.csv"), found.rows.reset_index(drop=True), check_dtype=False)
    assert f"<tr><th>{found.rows.query('not checked')['doubt'].idxmax()}</th>" in Path("o.html").read_text(
        "utf-8"
    )


def test_every_row_of_the_file_has_one_in_the_output():
    blank = {name: {50: ""} for name in ["size", "noise", "who", "gold"]}
    frame = save(id=[f"{n:03}" for n in range(80)], cheap={3: "", 30: "", 40: "NA", 50: ""}, **blank)
    rows, printed = audited(*ROLES, "--drop", "id", "--keep", "id", "--drop-row", 60)
    assert list(rows.columns) == ["id", *COLUMNS]
    assert rows["id"].tolist() == frame["id"].tolist()
    assert rows["label"].tolist() == frame["cheap"].tolist()
    assert (rows.index[rows["doubt"] == ""] + 2).tolist() == [30, 40, 50, 60]
    assert rows["suggested"][:20].tolist() == frame["gold"][:20].tolist()
    assert "Left out 3 of 79 rows for having no 'cheap'; the first is t.csv, row 30" in printed


@pytest.mark.parametrize("classes", [("0.0", "1.0"), ("007", "010"), ("FALSE", "TRUE"), ("1.50", "2.50")])
def test_labels_come_back_as_they_were_spelt(classes):
    frame = save(classes)
    rows, _ = audited(*ROLES)
    assert rows["label"].tolist() == frame["cheap"].tolist()
    assert set(rows["suggested"]) == set(classes)


def test_a_regression_is_written_in_one_notation():
    frame = save()
    truth = (100 + 10 * frame["size"].astype(float)).round(1)
    save(cheap=(truth + 5).map("${:.2f}".format), gold=truth.map("${:.2f}".format)[:20])
    rows, printed = audited(*ROLES)
    np.testing.assert_allclose(rows["label"].astype(float), truth + 5)
    np.testing.assert_allclose(rows["suggested"].astype(float), truth, atol=1)
    assert "too high" in printed


def test_text_stays_text_and_a_kept_column_may_share_an_outputs_name():
    save(("=no()", "@yes"), weight=["-1.5", "=1+1", "two\nlines", " spaced  out"] * 20)
    rows, printed = audited(*ROLES, "--keep", "weight", "--drop", "weight")
    assert set(rows["label"]) == set(rows["suggested"]) == {"'=no()", "'@yes"}
    assert rows["weight (input)"][:4].tolist() == ["-1.5", "'=1+1", "two\nlines", "spaced  out"]
    assert "the kept column is 'weight (input)'" in printed


def test_an_audit_takes_trusted_rows_or_none():
    frame = save(site=["lab"] * 30 + ["field"] * 50)
    rows, _ = audited("--label", "cheap", "--drop", "gold", "--domain", "site", "--target", "lab")
    assert rows["checked"].tolist() == ["True"] * 30 + ["False"] * 50
    assert rows["label"].tolist() == frame["cheap"].tolist()
    save(gold="")
    rows, printed = audited(*ROLES)
    assert "'gold' is blank in every row" in printed
    assert rows.equals(audited("--label", "cheap")[0])


@pytest.mark.parametrize(
    "outputs",
    [["--out", "t.csv"], ["--out", "o.csv", "--report", "./t.csv"], ["--out", "o", "--report", "o"]],
)
def test_no_output_replaces_a_file_that_is_needed(outputs):
    save()
    before = Path("t.csv").read_bytes()
    assert "would overwrite" in run("audit", "t.csv", *ROLES, *outputs, code=1)
    assert [file.read_bytes() for file in Path().iterdir()] == [before]


@pytest.mark.parametrize("command", ["audit", "fit"])
@pytest.mark.parametrize(
    ("cells", "flags", "cause"),
    [
        ({"gold": ["x"] * 20 + [""] * 60}, [], "row 2, column 'gold' holds 'x', which is a mark"),
        ({"classes": ("0", "1"), "gold": {7: "yes"}}, [], "row 7, column 'gold' holds 'yes', which is not a"),
        (
            {"item": np.arange(80) // 2, "size": 1, "noise": 2, "who": "bo", "gold": {2: "yes", 3: "no"}},
            ["--group", "item"],
            "Two checks disagree about one item: rows 2 and 3",
        ),
        ({"classes": ("0", "1"), "gold": {7: "TRUE"}}, [], "must be written as the first labels are"),
        ({"gold": dict.fromkeys(range(22, 82), "open")}, [], "was not checked, pass --na gold=open"),
        ({}, ["--annotator", "gold"], "--annotator and --checked both name 'gold'"),
        ({}, ["--annotator", "who", "--group", "WHO"], "--group and --annotator both name 'who'"),
        ({}, ["--checked", "cheap"], "--checked and --label both name 'cheap'"),
        ({}, ["--drop", "gold"], "--checked and --drop both name 'gold'"),
        ({}, ["--side", "gold"], "--side and --checked both name 'gold'"),
        ({}, ["--checked", "gould"], "--checked 'gould' is not a column. Did you mean 'gold'?"),
        ({}, ["--domain", "who", "--target", "bo"], "leave out --domain"),
    ],
)
def test_a_slip_is_named(command, cells, flags, cause):
    save(**cells)
    roles = ROLES[:2] if "--checked" in flags else ROLES
    assert cause in run(command, "t.csv", *roles, *flags, "--out", "o.csv", code=1)
    assert not Path("o.csv").exists()


@pytest.mark.parametrize(
    ("cell", "cause"), [("", "is blank in every row"), ("no", "has a value in every row")]
)
def test_a_fit_needs_checked_and_unchecked_rows(cell, cause):
    save(gold=cell)
    assert cause in run("fit", "t.csv", *ROLES, "--out", "m.skops", code=1)


def test_ticks_in_place_of_labels_are_refused():
    save(("0", "1"), gold=["1"] * 20 + [""] * 60)
    assert "as a tick would be" in run("audit", "t.csv", *ROLES, "--out", "o.csv", code=1)
    save(("0", "1"))
    assert "tick" not in str(read_table("t.csv", label="cheap", checked="gold"))


def test_the_checked_rows_are_the_target_and_the_first_labels_a_side_column():
    frame = save(("0", "1"), gold={2: "1.0", 3: "0 ", 4: "2"}, cheap={5: ""}, who={9: ""})
    table = read_table("t.csv", label="cheap", checked="gold", annotator="who")
    assert list(table.X.columns) == ["noise", "size"]
    assert (table.sample_domain == table.target).tolist() == [True] * 20 + [False] * 60
    assert table.y.tolist() == [int(float(each)) for each in [*frame["gold"][:20], *frame["cheap"][20:]]]
    np.testing.assert_array_equal(table.side["first_label"], pd.to_numeric(frame["cheap"]))
    assert table.side["annotator"].fillna("").tolist() == frame["who"].tolist()
    assert any("row 4, column 'gold' holds 2, which no first label does" in note for note in table.notes)


@pytest.mark.parametrize("flags", [[], ["--scheme", "pooled", "--evaluate", "--report", "m.html"]])
def test_a_model_fitted_on_checks_predicts_from_the_features_alone(flags):
    frame = save()
    run("fit", "t.csv", *ROLES, "--annotator", "who", *flags, "--out", "m.skops")
    assert load_model("m.skops").n_target_ == 20
    frame[["size", "noise"]].to_csv("later.csv", index=False)
    run("predict", "m.skops", "later.csv", "--out", "p.csv")
    assert np.mean((pd.read_csv("p.csv")["prediction"] == "yes") == (frame["size"] > 0).to_numpy()) > 0.85
