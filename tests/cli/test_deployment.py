"""``weightkit fit``, ``predict`` and ``show``."""

import csv
import operator
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.deployment import load_model
from weightkit.tables import TableEncoder, read_table

FRAME = sample_table()
ROLES = ["--domain", "site", "--target", "new"]
QUICK = ["--scheme", "pooled"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A folder with the table, and an automatic model of each task with what fitting it printed."""
    folder = tmp_path_factory.mktemp("fitted")
    FRAME.to_csv(folder / "t.csv", index=False)
    for label, flags in [("ill", []), ("age", ["--learner", "ridge"])]:
        out = [*flags, "--out", folder / f"{label}.skops", "--report", folder / f"{label}.html"]
        (folder / f"{label}.txt").write_text(
            run("fit", folder / "t.csv", "--label", label, *ROLES, *out), "utf-8"
        )
    return folder


@pytest.fixture
def models(fitted):
    shutil.copytree(fitted, ".", dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("t.csv", index=False)


def fit(*flags, label="ill", code=0):
    out = [] if "--out" in flags else ["--out", "m.skops"]
    return run("fit", "t.csv", "--label", label, *ROLES, *out, *flags, code=code)


def predict(model="m.skops", table="t.csv", *flags):
    run("predict", model, table, "--out", "p.csv", *flags)
    return pd.read_csv("p.csv")


def test_the_default_fit_agrees_with_the_same_fit_in_python(models):
    X = FRAME[["age", "income", "job"]]
    expected = wk.AutoTransferClassifier(target_domain="new", random_state=0)
    expected.fit(X, FRAME["ill"], sample_domain=FRAME["site"])
    found = predict("ill.skops")
    assert list(found) == ["prediction", "probability_no", "probability_yes"]
    assert found["prediction"].tolist() == expected.predict(X).tolist()
    np.testing.assert_allclose(found.iloc[:, 1:], expected.predict_proba(X), atol=1e-9)
    printed = Path("ill.txt").read_text("utf-8")
    assert str(expected.report_) in printed
    assert "The columns that matter\n  age" in printed
    assert "Did the source help?" in Path("ill.html").read_text("utf-8")


def test_a_regression_gets_intervals_and_a_row_does_not_depend_on_the_others(models):
    found = predict("age.skops")
    np.testing.assert_allclose(found[["lower", "upper"]], load_model("age.skops").predict_interval("t.csv"))
    narrow = predict("age.skops", "t.csv", "--coverage", 0.5)
    assert (narrow["upper"] - narrow["lower"] < found["upper"] - found["lower"]).all()
    FRAME.iloc[[5, 3], ::-1].drop(columns=["site", "age"]).rename(columns=str.upper).to_csv(
        "two.csv", sep=";"
    )
    np.testing.assert_allclose(predict("age.skops", "two.csv"), found.iloc[[5, 3]], rtol=1e-9)


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--scheme", "gapboost"], make_pipeline(TableEncoder(), wk.BoostingClassifier())),
        (["--scheme", "gradient_gapboost"], wk.GradientTransferClassifier()),
    ],
)
def test_a_scheme_is_fitted_by_the_estimator_that_runs_it(flags, expected):
    assert "no verdict" in fit(*flags, "--rounds", 3, "--seed", 4)
    last = expected[-1] if hasattr(expected, "steps") else expected
    last.set_params(n_estimators=3, random_state=4)
    model = wk.deployment.TableModel(expected).fit(
        read_table("t.csv", label="ill", domain="site", target="new")
    )
    np.testing.assert_allclose(predict().iloc[:, 1:], model.predict_proba(FRAME), atol=1e-9)


@pytest.mark.parametrize(
    ("factors", "note"),
    [([1], None), ([100], "were multiplied by 0.0"), ([100, *[1] * 9], "were set aside")],
)
def test_fit_says_which_sources_were_rescaled(factors, note):
    x = np.random.default_rng(0).normal(size=660)
    price = (10 + x) * np.r_[np.resize(factors, 600), np.ones(60)]
    site = [*(f"shop {row // 100}" for row in range(600)), *["new"] * 60]
    pd.DataFrame({"x": x, "site": site, "price": price}).to_csv("t.csv", index=False)
    output = " ".join(fit("--scheme", "gradient_pooled", "--rounds", 20, label="price").split())
    if note is None:
        assert "the labels of" not in output
    else:
        assert "Note: the labels of 'shop 0', 'shop 1', 'shop 2', 'shop 3', 'shop 4' and 1 more" in output
        assert note in output


def test_kept_text_stays_text_and_unseen_categories_are_counted():
    FRAME.assign(ill=FRAME["ill"].replace({"yes": "=1+1"})).to_csv("t.csv", index=False)
    fit(*QUICK)
    kept = ["007", "-1.5", "=HYPERLINK(1)", "@x", "-2+3", "NA", "a,  b\nc"]
    later = FRAME[:7].assign(**{"+id": kept, "prediction": "old", "job": "pilot", "age": 70})
    later.to_csv("later.csv", index=False)
    output = run("predict", "m.skops", "later.csv", "--out", "p.csv", "--keep", "+id,prediction")
    assert "In 7 rows, 'job' has an unseen category" in output
    with Path("p.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'+id", "prediction (input)", "prediction", "probability_=1+1", "probability_no"]
    assert [row[0] for row in rows] == ["007", "-1.5", "'=HYPERLINK(1)", "'@x", "'-2+3", "NA", "a,  b\nc"]
    assert {row[2] for row in rows} == {"'=1+1"}


def test_a_late_fault_leaves_the_earlier_predictions_whole(monkeypatch):
    monkeypatch.setattr("weightkit.tables.reading.schema._CHUNK_ROWS", 16)
    fit(*QUICK)
    before = predict()
    assert len(before) == 60
    FRAME.assign(age=[30] * 59 + ["old"]).to_csv("t.csv", index=False)
    assert "row 61, column 'age'" in run("predict", "m.skops", "t.csv", "--out", "p.csv", code=1)
    pd.testing.assert_frame_equal(pd.read_csv("p.csv"), before)


def test_ambiguous_dates_are_settled_once():
    FRAME.assign(seen=["01/02/2024", "03/04/2024"] * 30).to_csv("t.csv", index=False)
    assert "--day-first or --month-first" in fit(*QUICK, code=1)
    assert "not both" in fit(*QUICK, "--day-first", "--month-first", code=2)
    assert "dates from 2024-01-02 to 2024-03-04" in fit(*QUICK, "--month-first")
    assert load_model("m.skops").schema_.read("t.csv")["seen"][0] == pd.Timestamp("2024-01-02")
    assert "dates (month/day/year or year-month-day)" in run("show", "m.skops")


@pytest.mark.parametrize("label", ["ill", "age"])
def test_the_error_is_estimated_on_rows_that_were_not_fitted(label):
    noise = np.random.default_rng(0).normal(size=(20, 10)).repeat(3, axis=0)
    frame = pd.DataFrame(noise + np.arange(60)[:, None] * 1e-6).add_prefix("<x>")
    y = {"ill": np.resize(["a", "b"], 20), "age": np.random.default_rng(1).normal(size=20)}[label].repeat(3)
    frame.assign(site=FRAME["site"], who=np.arange(60) // 3, **{label: y}).to_csv("t.csv", index=False)

    def loss(*flags):
        scheme = ["--scheme", "target_only", "--learner", "tree"]
        output = fit(*scheme, "--evaluate", "--report", "r.html", *flags, label=label)
        line = next(line for line in output.splitlines() if "Brier" in line or "root mean" in line)
        return float(line.split()[-5])

    assert loss("--group", "who") > 2 * loss("--drop", "who")
    page = Path("r.html").read_text("utf-8")
    assert "On 30 target rows held out in 5 folds" in page
    assert "&lt;x&gt;0" in page
    assert "<x>" not in page


def test_a_model_file_is_the_source_of_a_fit_on_the_target_alone():
    fit(*QUICK, "--out", "ill.skops")
    FRAME[30:].drop(columns="site").rename(columns=str.upper).assign(extra=1).to_csv("new.csv", index=False)
    flags = ["--label", "ill", "--source-model", "ill.skops", "--out", "m.skops"]
    assert "30 target rows (new) and 0 source rows" in run("fit", "new.csv", *flags)
    assert (predict("m.skops", "new.csv")["prediction"] == FRAME["ill"][30:].to_numpy()).mean() > 0.7
    with zipfile.ZipFile("m.skops") as archive:
        assert sum(Path("ill.skops").read_bytes() in archive.read(name) for name in archive.namelist()) == 1
    assert "needs the column 'age'" in run("fit", "new.csv", *flags, "--drop", "age", code=1)


def test_a_plain_skops_file_is_a_source_model_too():
    skops.io.dump(LinearRegression().fit(FRAME[["age"]].to_numpy(), FRAME["age"] * 2.5), "s.skops")
    FRAME[["age"]].assign(cost=FRAME["age"] * 2.5 + 7)[:12].to_csv("new.csv", index=False)
    run("fit", "new.csv", "--label", "cost", "--source-model", "s.skops", "--out", "m.skops")
    assert np.abs(predict()["prediction"] - (FRAME["age"] * 2.5 + 7)).mean() < 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (LinearRegression().fit(FRAME[["age"]], FRAME["age"]), "does not suit classification"),
        (LogisticRegression().fit(FRAME[["age"]], FRAME["age"] > 40), "are not those of 'ill'"),
        (LogisticRegression().fit(FRAME[["age"]].add_prefix("x"), FRAME["ill"]), "as features: xage"),
        (LogisticRegression().fit(FRAME[["age"]].to_numpy(), FRAME["ill"]), "1 columns by position"),
        (LogisticRegression(), "not a fitted estimator"),
    ],
)
def test_an_unsuited_source_model_is_refused(source, message):
    skops.io.dump(source, "s.skops")
    assert message in fit("--source-model", "s.skops", code=1)


def test_show_describes_a_model_under_any_name():
    fit(*QUICK, "--out", "model")
    shutil.copy("model", "gapboost")
    output = run("show", "model")
    for part in ["of 'ill' for the target 'new'", "Classes: no, yes", "(None, café, farm)", "scikit-learn"]:
        assert part in output
    assert "Rules, in order" in run("show", "gapboost")
    assert "no model file" in run("show", "absent.skops", code=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "t.csv"], "would overwrite t.csv"),
        (["--report", "m.skops"], "would overwrite m.skops"),
        (["--out", "absent/m.skops"], "no folder absent"),
        (["--out", "."], "is not a file"),
        (["--scheme", "adaboost,gapboost"], "one --scheme"),
        (["--source-model", "s.skops", "--learner", "tree"], "leave out --scheme and --learner"),
    ],
)
def test_fit_refuses_before_it_works(flags, message):
    assert message in fit(*flags, code=1)
    assert not Path("m.skops").exists()


def test_predict_refuses_what_it_cannot_give():
    fit(*QUICK)
    for flags, message, code in [
        (["--out", "t.csv"], "would overwrite", 1),
        (["--out", "p.xlsx"], "written as CSV", 1),
        (["--out", "p.csv.gz"], "written as CSV", 1),
        (["--out", "p.csv", "--coverage", 0.8], "no intervals", 1),
        (["--out", "p.csv", "--coverage", 80], "between 0 and 1", 2),
    ]:
        assert message in run("predict", "m.skops", "t.csv", *flags, code=code)


def test_consent_to_a_type_in_the_source_model_is_needed_again():
    same = FunctionTransformer(operator.pos)
    skops.io.dump(make_pipeline(same, LinearRegression()).fit(FRAME[["age"]], FRAME["age"] / 2), "s.skops")
    FRAME[["age"]].assign(cost=FRAME["age"] / 2 + 7)[:12].to_csv("new.csv", index=False)
    command = ["fit", "new.csv", "--label", "cost", "--source-model", "s.skops", "--out", "m.skops"]
    assert "does not know: _operator.pos" in run(*command, code=1)
    run(*command, "--trust", "_operator.pos")
    assert "does not know: _operator.pos" in run("show", "m.skops", code=1)
    assert len(predict("m.skops", "t.csv", "--trust", "_operator.pos")) == 60


def test_a_learner_that_cannot_fit_ends_with_a_message():
    FRAME[:33].to_csv("t.csv", index=False)
    assert "cannot fit this table: Expected n_neighbors" in fit(
        "--scheme", "gapboost", "--learner", "knn", code=1
    )
