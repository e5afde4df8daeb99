import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.studies import Study
from weightkit.studies.shifts import bench, methods
from weightkit.studies.shifts.inject import SHIFTS
from weightkit.studies.shifts.result import paired_differences

X = np.random.default_rng(0).normal(size=(240, 3))
Y = X.sum(axis=1)
ONCE = {"against": [], "n_labelled": 10, "repeats": 1}


@attrs.frozen
class DropSource(wk.rules.Factor):
    def log_factor(self, round):
        return -50.0 * round.sample.rows("source")


@attrs.frozen
class Idle(wk.rules.Factor):
    most_sources: int = 3

    def log_factor(self, round):
        if len(round.sample.sources) > self.most_sources:
            raise RuntimeError("no such luck")
        return np.zeros(round.sample.n_rows)


def two_rounds(**rules):
    parts = {"stop": wk.parts.AfterRounds(2), "combiner": wk.parts.LastMember()}
    return attrs.evolve(wk.schemes.pooled(), rules=rules, **parts)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("bench")


@pytest.fixture(scope="module")
def result(folder):
    scheme = two_rounds(**{"<drop>": DropSource(), "idle": Idle()})
    return bench(scheme, X, Y, name="<b>mine", against=[], n_labelled=10, repeats=3, out=folder)


def test_a_rule_that_drops_the_source_helps_only_where_the_source_is_wrong(result):
    readings = result.effects["reading"].xs(10, level="n_labelled").to_dict()
    assert readings["wrong source", "<drop>"] == readings["concept", "<drop>"] == "helps"
    assert readings["none", "<drop>"] != "helps"
    assert {readings[shift, "idle"] for shift in SHIFTS} == {"no change"}
    assert "The rule 'idle' changes no score." in str(result)


def test_a_gain_is_the_paired_t_interval_of_the_scores(result):
    scores = result.scores.query("shift == 'concept'").pivot(index="repeat", columns="method", values="score")
    test = stats.ttest_rel(scores["<b>mine"], scores["pooled"])
    expected = [(scores["<b>mine"] - scores["pooled"]).mean(), *test.confidence_interval()]
    assert result.gains.loc[("concept", 10, "pooled")].tolist() == pytest.approx([*expected, "helps"])


def test_ranks_leave_the_variants_out(result):
    assert result.ranks.index.tolist() == [(shift, 10) for shift in SHIFTS]
    assert result.ranks.loc[("wrong source", 10)][["balanced", "pooled"]].tolist() == [3, 4]


def test_the_folder_holds_the_study_and_a_report_in_which_names_stay_text(result, folder):
    page = (folder / "report.html").read_text("utf-8")
    assert all(shift in page for shift in SHIFTS)
    assert "&lt;b&gt;mine" in page
    assert "<b>" not in page
    assert "<drop>" not in page
    assert sorted(Study.load(folder).scores["score"]) == sorted(result.scores["score"])


def test_equal_methods_differ_in_about_one_cell_in_twenty():
    index = pd.MultiIndex.from_product([range(400), [20], range(6)], names=["shift", "n_labelled", "draw"])
    noise = np.random.default_rng(0).normal(size=(len(index), 2)) * np.tile([1, 1, 2, 2, 4, 4], 400)[:, None]
    readings = paired_differences(pd.DataFrame(noise, index), {"pair": (0, 1)}, "against")["reading"]
    assert 0.01 < (readings != "cannot tell").mean() < 0.06


def test_failed_fits_are_shown_as_such(tmp_path):
    with pytest.warns(wk.TransferWarning, match="1 fits failed"):
        result = bench(two_rounds(idle=Idle(most_sources=1)), X, Y, scoring="neg_mean_squared_error", **ONCE)
    assert result.gains.query("reading == 'fits failed'").index.unique("shift").tolist() == ["one bad source"]
    assert result.ranks.loc[("one bad source", 10), "the scheme"] == 4
    assert "no such luck" in str(result)
    assert "no such luck" in result.report(tmp_path).read_text("utf-8")


def test_other_schemes_get_the_same_learner_and_a_scheme_is_not_run_twice():
    others = methods.others(None, wk.BoostingRegressor("gapboost_r", Ridge(7), n_estimators=3), "regression")
    assert list(others) == ["adaboost_r2", "tradaboost_r2"]
    assert {(each.estimator.alpha, each.n_estimators) for each in others.values()} == {(7, 3)}


def test_a_gradient_scheme_runs_on_trees_beside_voting_schemes():
    model, usual = methods.estimator_for("gradient_gapboost", "regression"), wk.GradientTransferRegressor()
    assert model.n_estimators < usual.n_estimators
    assert model.n_estimators * model.learning_rate == pytest.approx(usual.n_estimators * usual.learning_rate)
    models = model.baselines()
    assert methods.add_variants(models, model)["all rules"] == "pooled"
    assert list(models)[3:] == ["without gap", "without target", "without clip"]
    assert isinstance(methods.others("gapboost_r", model, "regression")["gapboost_r"], wk.BoostingRegressor)


@pytest.mark.parametrize(
    ("scheme", "arguments", "cause"),
    [
        ("gapboost_r", {"X": X}, "both X and y"),
        ("gapboost_r", {"X": X[:50], "y": Y[:50]}, "50 rows are too few"),
        ("gapboost_r", {"X": X, "y": Y, "groups": [1]}, "groups has shape"),
        ("gapboost", {"task": "regression"}, "gapboost_r"),
        ("gapboost", {"task": "ranking"}, "task must be"),
        ("gapboost", {"against": ["gapboost_r"]}, "does not suit classification"),
        (wk.BoostingRegressor(), {"task": "classification"}, "does not suit"),
        (Ridge(), {}, "bench takes a scheme"),
        (two_rounds(idle=Idle(0)), {"X": X, "y": Y, **ONCE}, "Every fit of 'the scheme'.*no such luck"),
    ],
)
def test_bad_input_is_named(scheme, arguments, cause):
    with pytest.raises(wk.WeightkitError, match=cause):
        bench(scheme, **arguments)


def test_the_command_runs_a_gradient_scheme_from_a_file_on_the_built_in_tables(tmp_path):
    wk.registry.save_scheme(wk.schemes.gradient_pooled(2.0), tmp_path / "mine.toml")
    flags = ["--rounds", 2, "--repeats", 1, "--labelled", 20, "--against", "pooled", "--task", "regression"]
    output = run("bench", tmp_path / "mine.toml", *flags, "--out", tmp_path / "out")
    assert all(words in output for words in ["Against pooled, mine.toml", "diabetes", "points of r2"])
    assert "pooled (again)" in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_the_command_shifts_the_target_rows_of_a_raw_table(tmp_path):
    table = pd.concat([sample_table().assign(income=lambda t, n=n: t["income"] + n) for n in range(3)])
    table.to_csv(tmp_path / "t.csv", index=False)
    flags = ["--label", "ill", "--domain", "site", "--target", "new", "--repeats", 1]
    output = run("bench", "balanced", tmp_path / "t.csv", *flags, "--against", "weightkit_blend")
    assert "only the 90 target rows" in output
    assert [line.split()[1] for line in output.splitlines() if line.startswith("none")] == ["7", "18"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["gapbost"], "Did you mean"),
        (["gapboost,adaboost"], "one SCHEME"),
        (["gapboost", "--task", "regression"], "gapboost_r"),
        (["gapboost", "t.csv"], "both TABLE and --label"),
        (["gapboost", "--drop", "age"], "both TABLE and --label"),
        (["gapboost", "t.csv", "--label", "y", "--time", "day"], "no --time"),
    ],
)
def test_the_command_names_what_is_wrong(words, cause):
    assert cause in run("bench", *words, code=1)


def test_the_command_refuses_sizes_that_are_not_numbers():
    assert "commas" in run("bench", "gapboost", "--labelled", "few", code=2)
