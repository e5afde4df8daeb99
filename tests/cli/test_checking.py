"""The loop of ``weightkit audit``: pick rows, check them in a sheet, and read the estimates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import weightkit as wk
from tests.cli.sample_table import run

TABLE = ["t.csv", "--label", "cheap"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(n_rows=200):
    """Return the table and the truth, indexed by the file's rows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"region": rng.choice(["north", "south"], n_rows), "size": rng.normal(size=n_rows).round(3)},
        index=range(2, n_rows + 2),
    )
    truth = pd.Series(np.where(frame["size"] > 0, "yes", "no"), frame.index)
    frame["cheap"] = truth.mask(rng.random(n_rows) < 0.25, "no")
    frame.to_csv("t.csv", index=False)
    return frame, truth


def fill_in(path, truth):
    sheet = pd.read_csv(path).set_index("row")
    sheet["true_label"] = truth[sheet.index].mask(truth[sheet.index] == sheet["cheap"], "ok")
    sheet.sort_values("size").to_csv(path, sep=";", decimal=",")
    return sheet["picked"]


def two_rounds(truth):
    run("audit", *TABLE, "--to-check", "1.csv")
    first = fill_in("1.csv", truth)
    printed = run("audit", *TABLE, "--checks", "1.csv", "--to-check", "2.csv", "--n-checks", 30)
    assert "--checks 1.csv --checks 2.csv" in printed
    return first, fill_in("2.csv", truth)


def test_two_rounds_give_what_the_function_finds():
    frame, truth = save()
    first, second = two_rounds(truth)
    assert first.tolist() == ["random"] * 50
    assert len(second) == 30
    assert set(second) == {"random", "doubt"}
    assert second.index.intersection(first.index).empty

    outputs = ["--out", "o.csv", "--report", "o.html"]
    printed = run("audit", *TABLE, "--checks", "1.csv", "--checks", "2.csv", "--by", "region", *outputs)
    picked = pd.concat([first, second]).reindex(frame.index)
    X = frame[["region", "size"]].astype({"region": "category"})
    found = wk.audit(X, frame["cheap"], checked=truth.where(picked.notna()), picked=picked, random_state=0)
    assert found.summary(frame["region"]) in printed
    assert pd.read_csv("o.csv")["suggested"].tolist() == found.rows["suggested"].tolist()
    north = f"{found.estimate(frame['region']).loc[('north', 'yes'), 'value']:.1%}"
    assert north in printed
    assert north in Path("o.html").read_text("utf-8")

    # A model and a study are scored on the random checks alone.
    n_random = (picked == "random").sum()
    flags = [*TABLE, "--checks", "1.csv", "--checks", "2.csv", "--scheme", "pooled"]
    printed = run("fit", *flags, "--evaluate", "--out", "m.skops")
    assert f"On {n_random} target rows held out" in printed
    assert "does not read the cheap labels in 'cheap'" in printed
    assert [column.name for column in wk.load_model("m.skops").schema_.columns] == ["region", "size"]
    run("ablate", *flags[:-1], "adaboost", "--rounds", 2, "--repeats", 2, "--labelled", 0.5, "--out", "study")
    assert set(wk.Study.load("study").scores["n_labelled"]) <= {n_random // 2, (n_random + 1) // 2}


def test_a_filled_sheet_is_never_replaced():
    _, truth = save(60)
    run("audit", *TABLE, "--to-check", "1.csv", "--n-checks", 20)
    fill_in("1.csv", truth)
    before = Path("1.csv").read_bytes()
    assert "someone has filled in" in run("audit", *TABLE, "--to-check", "1.csv", "--out", "o.csv", code=1)
    for flag in ("--to-check", "--out", "--report"):
        assert "would overwrite" in run("audit", *TABLE, "--checks", "1.csv", flag, "1.csv", code=1)
    assert "would overwrite" in run("fit", *TABLE, "--checks", "1.csv", "--out", "1.csv", code=1)
    assert Path("1.csv").read_bytes() == before
    assert not Path("o.csv").exists()


def test_the_checker_is_told_where_ok_is_a_class():
    save(40)[0].replace({"yes": "OK", "no": "faulty"}).to_csv("t.csv", index=False)
    assert "'ok' is a class" in run("audit", *TABLE, "--to-check", "1.csv")


def test_tomorrows_file_is_audited_with_the_old_checks():
    frame, truth = save(120)
    frame[:80].to_csv("t.csv", index=False)
    frame[80:].to_csv("later.csv", index=False)
    run("audit", *TABLE, "--to-check", "1.csv", "--n-checks", 30)
    first = fill_in("1.csv", truth)
    flags = [*TABLE, "later.csv", "--checks", "1.csv"]
    run("audit", *flags, "--to-check", "2.csv", "--n-checks", 500)
    sheet = pd.read_csv("2.csv").set_index("row")
    assert len(sheet) == 90
    sheet.assign(true_label=pd.Series({"5 of later.csv": "ok"})).to_csv("2.csv")
    run("audit", *flags, "--checks", "2.csv", "--out", "o.csv")
    assert (np.flatnonzero(pd.read_csv("o.csv")["checked"]) + 2).tolist() == [*sorted(first.index), 85]


def test_answers_may_be_columns_or_rows():
    frame, truth = save(90)
    rng = np.random.default_rng(1)
    names = ["ann", "bo", "cy"]
    other = truth.map({"yes": "no", "no": "yes"})
    answers = pd.DataFrame({name: truth.mask(rng.random(90) < 0.15, other) for name in names})
    answers.iloc[::9, 0] = answers.iloc[4] = np.nan
    wide = pd.concat([frame[["size"]], answers], axis="columns")
    wide.to_csv("wide.csv", index=False)
    run("audit", "wide.csv", "--label", "ann", "--label", "bo", "--label", "cy", "--out", "o.csv")
    rows = pd.read_csv("o.csv", skip_blank_lines=False).set_axis(frame.index)
    answered = wide.dropna(how="all", subset=names)
    found = wk.audit(answered[["size"]], answered[names], random_state=0)
    for name in ("label", "suggested"):
        assert rows[name].dropna().to_dict() == found.rows[name].to_dict()

    long = (
        wide.reset_index(names="photo").melt(["photo", "size"], var_name="who", value_name="cheap").dropna()
    )
    long["sure"] = rng.uniform(0.5, 1, len(long)).round(2)
    long.to_csv("t.csv", index=False)
    roles = ["--item", "photo", "--annotator", "who", "--confidence", "sure"]
    run("audit", *TABLE, *roles, "--out", "o.csv", "--to-check", "1.csv")
    arguments = {"item": long["photo"].astype(str), "annotator": long["who"], "confidence": long["sure"]}
    found = wk.audit(long[["size"]], long["cheap"], **arguments, random_state=0)
    np.testing.assert_allclose(pd.read_csv("o.csv")["doubt"], found.rows["doubt"], atol=1e-9)
    assert pd.read_csv("1.csv")["photo"].nunique() == 50


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["--n-checks", 5], 2, "--n-checks"),
        (["--to-check", "s.csv", "--domain", "region", "--target", "north"], 2, "--to-check"),
        (["--to-check", "s.xlsx"], 1, "Pass --to-check s.csv"),
        (["--checks", "absent.csv"], 1, "There is no file absent.csv"),
        (["--checks", "t.csv"], 1, "pass --checked"),
        (["--by", "regoin"], 1, "--by 'regoin' is not a column. Did you mean 'region'?"),
        (["--label", "cheap"], 1, "both name 'cheap'"),
        (["--label", "region", "--annotator", "size"], 1, "neither --annotator"),
        (["--confidence", "region"], 1, "which is not a number"),
    ],
)
def test_a_slip_is_named(flags, code, cause):
    save(40)
    assert cause in run("audit", *TABLE, *flags, code=code)
