import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from tests.studies.helpers import Page
from weightkit.cli import app
from weightkit.cli.models import named_learner
from weightkit.deployment import load_model
from weightkit.studies import Study, compare
from weightkit.tables import TableEncoder

QUICK = ["--repeats", 2, "--rounds", 2]
TABLE = ["t.csv", "--domain", "site", "--target", "new", *QUICK]
BASELINES = {"target_only", "pooled", "balanced"}
WITH_TREES = BASELINES | {"pooled_trees"}


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample_table().to_csv("t.csv", index=False)


@pytest.fixture
def without_lightgbm(monkeypatch):
    """Also spares a test the pooled trees, which take longer than all else in these small studies."""

    def absent():
        raise wk.core.DependencyError("Install OpenMP.")

    monkeypatch.setattr("weightkit.learners.tree_growing.load_lightgbm", absent)


def methods(folder="out"):
    return set(pd.read_csv(f"{folder}/scores.csv")["method"])


def test_version():
    assert run("--version") == f"weightkit {wk.__version__}\n"


def test_demo_compares_then_ablates_and_can_be_run_again(tmp_path, monkeypatch):
    output = run("demo", "--repeats", 1)
    assert all(name in output for name in ["tradaboost", "gapboost_agreement", *BASELINES])
    drawn = Page((tmp_path / "weightkit-demo" / "report.html").read_text("utf-8")).picture_texts()
    assert "all rules together" in drawn
    assert any(text.startswith("source, wrong label") for text in drawn)
    monkeypatch.setattr(wk, "compare", lambda *data, **settings: "")  # Only the ablation is saved.
    run("demo", "--repeats", 1, "--seed", 1)
    assert Study.load("weightkit-demo").effects.index.tolist() == ["error", "gap", "target", "clip"]


def test_ablate_says_how_it_read_and_saves_everything(tmp_path):
    output = run("ablate", *TABLE, "--label", "ill", "--labelled", 10, "--out", "out")
    assert "3 categories (None, café, farm), 1 missing" in output
    assert "The task is classification" in output
    study = Study.load("out")
    assert len(study.scores) == 2 * (16 + 3)
    assert set(study.scores["n_labelled"]) == {10}
    assert "café" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_study_that_an_earlier_release_encoded_is_kept_and_not_resumed(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "study-v2", "out")
    stored = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    result = CliRunner().invoke(app, list(map(str, ["ablate", *TABLE, "--label", "ill", "--out", "out"])))
    assert result.exit_code == 1
    assert "encoded the table in another way" in result.output
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == stored


def test_the_scores_are_those_of_the_same_study_in_python(without_lightgbm):
    flags = ["--drop", "job,income", "--scheme", "gapboost", "--scoring", "neg_log_loss", "--seed", 7]
    run("compare", *TABLE, "--label", "ill", *flags, "--labelled", "0.2,10", "--out", "out")
    frame = sample_table()
    expected = compare(
        {"gapboost": wk.BoostingClassifier(n_estimators=2, target_domain="new")},
        frame[["age"]],
        frame["ill"],
        sample_domain=frame["site"],
        n_labelled=[6, 10],
        repeats=2,
        scoring="neg_log_loss",
        random_state=7,
        preprocess=TableEncoder(),
    )
    pd.testing.assert_frame_equal(Study.load("out").scores, expected.scores)


@pytest.mark.parametrize(
    ("label", "taken", "left"),
    [("ill", "transferboost", "gapboost_r"), ("age", "two_stage_tradaboost_r2", "gapboost")],
)
def test_compare_takes_the_schemes_that_suit_the_label(label, taken, left, without_lightgbm):
    run("compare", *TABLE, "--label", label, "--out", "out")
    assert methods() > BASELINES | {taken}
    assert left not in methods()


def test_a_scheme_for_numbers_settles_a_label_of_a_few_whole_numbers():
    sample_table().assign(ill=[1, 2, 3] * 20).to_csv("t.csv", index=False)
    assert "task is regression" in run("ablate", *TABLE, "--label", "ill", "--scheme", "tradaboost_r2")


def test_a_scheme_file_and_another_learner():
    wk.save_scheme(wk.schemes.gapboost().without("clip", "target"), "mine.toml")
    run("ablate", *TABLE, "--label", "ill", "--scheme", "mine.toml", "--learner", "tree", "--out", "out")
    assert Study.load("out").effects.index.tolist() == ["error", "gap"]


def test_learners_by_name():
    assert type(named_learner("svm", "regression")).__name__ == "SVR"
    assert type(named_learner("logistic", "classification")) is wk.learners.Logistic


def test_several_files_may_follow_one_source_flag():
    frame = sample_table().drop(columns="site")
    for name, rows in {"a": frame[:15], "b": frame[15:30], "c": frame[30:]}.items():
        rows.to_csv(f"{name}.csv", index=False)
    files = ["--source", "a.csv", "b.csv", "--target-file", "c.csv"]
    run("compare", *files, "--label", "ill", "--scheme", "adaboost,gapboost", *QUICK, "--out", "out")
    assert set(Study.load("out").weight_flow("gapboost").columns) == {"a", "b", "c"}
    assert methods() == WITH_TREES | {"adaboost", "gapboost"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--scheme", "gapbost"], "Did you mean 'gapboost'"),
        (["--scheme", "absent.toml"], "absent.toml"),
        (["--scheme", "gapboost_r"], "Pass --scheme gapboost,"),
        (["--scheme", "adaboost,gapboost"], "use compare"),
        (["--learner", "tre"], "also takes: tree"),
        (["--learner", "ridge"], "another --learner"),
        (["--labelled", "30"], "from 1 to 29"),
        (["--labelled", "few"], "from 1 to 29"),
        (["--task", "regression"], "needs numbers"),
        (["--pos-label", "yess"], "Did you mean 'yes'"),
        (["--pos-label", "1", "--label", "age"], "--pos-label is for classification"),
        (["--scheme", "gradient_pooled", "--learner", "logistic"], "fits regressors to gradients"),
    ],
)
def test_bad_input_ends_with_a_message(flags, message):
    label = [] if "--label" in flags else ["--label", "ill"]
    assert message in run("ablate", *TABLE, *label, *flags, code=1)


def test_no_jobs_is_a_usage_error():
    assert "number of processes" in run("ablate", *TABLE, "--label", "ill", "--jobs", 0, code=2)


def test_a_wide_table_lists_only_its_remarkable_columns(without_lightgbm):
    frame = sample_table()
    frame.assign(**{f"x{n}": frame["age"] % (n + 2) for n in range(70)}).to_csv("t.csv", index=False)
    output = run("compare", *TABLE, "--label", "ill", "--scheme", "pooled")
    assert "71 others" in output
    assert "1 missing" in output


def test_names_from_the_table_stay_text(without_lightgbm):
    sample_table().rename(columns={"job": "[/b]\x1b]0;x\x07"}).to_csv("t.csv", index=False)
    shown = run("compare", *TABLE, "--label", "ill", "--scheme", "pooled")
    refused = run("compare", *TABLE, "--label", "absent", code=1)
    assert r"[/b]\x1b]0;x\x07" in shown
    assert r"[/b]\x1b]0;x\x07" in refused


def test_a_terminal_that_lacks_a_letter(without_lightgbm):
    words = ["compare", *map(str, TABLE), "--label", "ill", "--scheme", "pooled"]
    result = CliRunner(charset="cp1251").invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0
    assert rb"caf\xe9" in result.stdout_bytes


def test_compare_can_add_the_automatic_estimator(without_lightgbm):
    run(
        "compare",
        *TABLE,
        "--label",
        "age",
        "--scheme",
        "gapboost_r",
        "--auto",
        "--learner",
        "ridge",
        "--out",
        "out",
    )
    assert methods() == BASELINES | {"gapboost_r", "auto"}
    assert Study.load("out").failures.empty


@pytest.mark.parametrize("dropped", ["income", "job,income"])
def test_the_automatic_estimator_is_held_against_the_same_baselines(dropped):
    flags = ["--scheme", "adaboost", "--auto", "--drop", dropped, "--labelled", 4, "--out", "out"]
    run("compare", *TABLE, "--label", "ill", *flags)
    assert methods() == WITH_TREES | {"adaboost", "auto"}


def test_a_gradient_scheme_is_ablated_on_the_raw_table():
    run(
        "ablate",
        *TABLE,
        "--label",
        "ill",
        "--scheme",
        "gradient_gapboost",
        "--learner",
        "boosted_trees",
        "--out",
        "out",
    )
    assert {"gap", "target", "clip"} <= set(Study.load("out").effects.index)


@pytest.mark.parametrize(("flag", "keyword"), [("--group", "groups"), ("--time", "time")])
def test_groups_time_and_the_positive_class_reach_the_study(flag, keyword):
    frame = sample_table().assign(visit=[n // 3 for n in range(60)])
    frame.to_csv("t.csv", index=False)
    flags = [
        "--drop",
        "job,income",
        "--scheme",
        "adaboost",
        "--scoring",
        "f1",
        "--pos-label",
        "NO",
        flag,
        "visit",
    ]
    run("ablate", *TABLE, "--label", "ill", *flags, "--out", "out")
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):
        expected = wk.ablate(
            wk.BoostingClassifier("adaboost", n_estimators=2, target_domain="new"),
            frame[["age"]],
            frame["ill"],
            sample_domain=frame["site"],
            repeats=2,
            scoring="f1",
            pos_label="no",
            preprocess=TableEncoder(),
            **{keyword: frame["visit"]},
        )
    pd.testing.assert_frame_equal(Study.load("out").scores, expected.scores)


@pytest.mark.parametrize("command", ["compare", "ablate"])
def test_every_domain_can_be_the_target_in_turn(command, tmp_path):
    flags = ["--domain", "site", "--each-target", "--scheme", "adaboost", "--labelled", 0.5, "--out", "out"]
    run(command, "t.csv", "--label", "ill", *flags, *QUICK)
    scores = Study.load("out").scores
    assert (set(scores["task"]), set(scores["n_labelled"])) == ({"old", "new"}, {15})
    assert (tmp_path / "out" / "report.html").is_file()


def test_compare_goes_on_without_lightgbm_and_with_ambiguous_dates(without_lightgbm):
    sample_table().assign(seen=["01/02/2024", "03/04/2024"] * 30).to_csv("t.csv", index=False)
    output = run("compare", *TABLE, "--label", "ill", "--scheme", "adaboost")
    assert "left out of the baselines. Install OpenMP." in output
    assert "Pass --day-first or --month-first" in output


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from weightkit.cli import app; app(['fit', '--help'], standalone_mode=False); "
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split()
    assert b"weightkit.cli.flags" in loaded
    assert not {b"numpy", b"pandas", b"sklearn", b"matplotlib"}.intersection(loaded)


def test_a_study_that_began_without_the_pooled_trees_is_another_study(without_lightgbm, monkeypatch):
    command = ["compare", *TABLE, "--label", "ill", "--scheme", "adaboost", "--out", "out"]
    run(*command)
    monkeypatch.setattr("weightkit.learners.tree_growing.load_lightgbm", lambda: None)
    assert "differs from this one in its models, methods" in run(*command, code=1)
    assert set(Study.load("out").scores["method"]) == BASELINES | {"adaboost"}


@pytest.mark.parametrize("fixture", ["study-v1", "study-v2"])
def test_compare_leaves_the_folder_of_an_earlier_release_as_it_is(fixture):
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / fixture, "out")
    scores = Study.load("out").scores
    assert "another folder" in run("compare", *TABLE, "--label", "ill", "--out", "out", code=1)
    pd.testing.assert_frame_equal(Study.load("out").scores, scores)


def test_a_gradient_scheme_gets_the_raw_table_beside_a_voting_one():
    flags = [*TABLE, "--label", "ill", "--scoring", "neg_log_loss"]
    run("compare", *flags, "--scheme", "gradient_gapboost", "--out", "alone")
    run("compare", *flags, "--scheme", "adaboost,gradient_gapboost", "--out", "beside")
    alone, beside = (
        Study.load(folder).scores.query("method == 'gradient_gapboost'")["score"].tolist()
        for folder in ("alone", "beside")
    )
    assert alone == beside


@pytest.mark.parametrize("others", [[], ["--drop", "noise"]])
def test_fit_and_studies_learn_from_every_category_of_a_wide_column(others, without_lightgbm):
    # The label follows from the shop. A model of 250 of these 900 shops would get 64% right.
    shop = np.tile(np.arange(900), 7)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in shop], "ill": shop % 2})
    frame["noise"] = np.random.default_rng(0).normal(size=len(shop))
    frame["site"] = np.where(np.arange(len(shop)) < 5400, "old", "new")
    frame.to_csv("t.csv", index=False)
    flags = ["t.csv", "--label", "ill", "--domain", "site", "--target", "new", "--scheme", "pooled", *others]
    assert "--trust" not in run("fit", *flags, "--out", "m.skops")
    model = load_model("m.skops")
    assert (model.predict(frame) == frame["ill"]).mean() > 0.95
    assert model.importances_["shop"] > 0.9
    assert np.isfinite(model.predict_proba(frame[:2].assign(shop=["new shop", "s1"]))).all()
    if not others:  # Without the noise, the source holds nothing but copies of the test rows.
        run("compare", *flags, *QUICK, "--out", "out")
        assert Study.load("out").scores.query("method == 'pooled'")["score"].min() > 0.95


@pytest.mark.parametrize("learner", ["knn", "svm"])
def test_a_learner_that_keeps_the_rows_of_a_wide_column_opens_without_consent(learner):
    shop = np.tile(np.arange(260), 6)
    frame = pd.DataFrame({"shop": [f"s{n}" for n in shop], "ill": shop % 2})
    frame.to_csv("t.csv", index=False)
    run("fit", "t.csv", "--label", "ill", "--scheme", "pooled", "--learner", learner, "--out", "m.skops")
    assert (load_model("m.skops").predict(frame) == frame["ill"]).all()
