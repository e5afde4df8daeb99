"""What every command promises about its flags and the files that it writes."""

import os
from pathlib import Path

import pytest
import typer

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.cli import app

ROLES = ["--label", "ill", "--domain", "site", "--target", "new"]
FIT = ["fit", "t.csv", *ROLES, "--scheme", "mine.toml", "--rounds", 2]
STUDY = ["t.csv", *ROLES, "--scheme", "mine.toml", "--rounds", 2, "--repeats", 2]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample_table().to_csv("t.csv", index=False)
    wk.registry.save_scheme(wk.schemes.adaboost(), "mine.toml")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(*command):
    before = contents()
    assert "would overwrite" in run(*command, code=1)
    assert contents() == before


@pytest.mark.parametrize("needed", ["t.csv", "mine.toml"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_output_of_a_fit_replaces_an_input(needed, link):
    if link:
        link(needed, "link")
        needed = "link"
    assert_refused(*FIT, "--out", needed)
    assert_refused(*FIT, "--out", "m.skops", "--report", needed)


def test_no_output_replaces_a_model_that_is_read():
    run(*FIT, "--out", "m.skops")
    assert_refused("fit", "t.csv", *ROLES, "--source-model", "m.skops", "--out", "m.skops")
    assert_refused("predict", "m.skops", "t.csv", "--out", "m.skops")


def test_no_output_replaces_another():
    Path("link").symlink_to("m.skops")
    assert_refused(*FIT, "--out", "m.skops", "--report", "link")
    Path("out").mkdir()
    Path("out/report.html").symlink_to("scores.csv")
    assert_refused("demo", "--out", "out")


@pytest.mark.parametrize(
    "command",
    [
        ["compare", *STUDY],
        ["ablate", *STUDY],
        ["bench", "gapboost", "t.csv", *ROLES, "--against", "mine.toml"],
    ],
)
@pytest.mark.parametrize(("name", "needed"), [("report.html", "mine.toml"), ("scores.csv", "t.csv")])
def test_no_file_of_a_study_replaces_an_input(command, name, needed):
    Path("out").mkdir()
    Path("out", name).symlink_to(f"../{needed}")
    assert_refused(*command, "--out", "out")


@pytest.mark.parametrize("command", [FIT, ["audit", "t.csv", "--label", "ill"]])
def test_a_run_that_is_stopped_in_its_report_leaves_the_earlier_outputs(command, monkeypatch):
    def stop(*arguments, **keywords):
        raise KeyboardInterrupt

    for name in ("o", "o.html"):
        Path(name).write_text("earlier")
    before = contents()
    monkeypatch.setattr("jinja2.Template.render", stop)
    run(*command, "--out", "o", "--report", "o.html", code=130)
    assert contents() == before


def commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (name,))
        else:
            yield (*path, name), command


def test_a_flag_for_one_value_is_refused_twice_in_every_command():
    n_tried = 0
    for path, command in commands(typer.main.get_command(app)):
        flags = [each for each in command.params if each.opts[0].startswith("--")]
        for flag in [each.opts[0] for each in flags if not (each.multiple or each.is_flag)][-2:]:
            assert "given 2 times" in run(*path, flag, 1, f"{flag}=2", code=2)
            n_tried += 1
    assert n_tried >= 20
    assert "--label takes one value" in run(*FIT, "--label", "age", "--out", "m", code=2)
    assert "one column twice" in run("check", "any", "--side", "a=1", "--side", "a=2", code=1)


def test_lists_and_switches_may_be_repeated():
    run(*FIT, "--drop", "job", "--drop", "income", "--day-first", "--day-first", "--out", "m")
    assert [column.name for column in wk.load_model("m").schema_.columns] == ["age"]


@pytest.mark.parametrize("skipping", [[], ["--skip-incomplete"]])
@pytest.mark.parametrize(
    ("blank", "site", "message"),
    [
        ("ill", "new", "The target has no labelled rows: 'ill' is missing in all 30 rows of 'new"),
        ("ill", "old", "The source has no labelled rows"),
        ("age", "new", "The target has no complete rows: 'age' is missing"),
    ],
)
def test_a_side_with_no_usable_rows_is_named(blank, site, message, skipping):
    frame = sample_table()
    frame[blank] = frame[blank].where(frame["site"] != site)
    frame.to_csv("t.csv", index=False)
    for name, rows in frame.groupby("site"):
        rows.drop(columns="site").to_csv(f"{name}.csv", index=False)
    by_file = ["--source", "old.csv", "--target-file", "new.csv", "--label", "ill"]
    for table in (["t.csv", *ROLES], by_file):
        assert message in run("fit", *table, "--time", "age", *skipping, "--out", "m", code=1)
