import math

import attrs
import numpy as np
import pandas as pd
import pytest

from tests.cli.sample_table import run
from tests.datasets.published_files import write_published
from weightkit import BoostingClassifier, WeightkitError, parts, rules, schemes
from weightkit.datasets import make_shift
from weightkit.studies.paper import experiments, figures, outputs, protocol
from weightkit.studies.paper.protocol import BASELINES, METHODS, PUBLISHED, Condition, average, measure

ONCE = ["--repeats", 1, "--jobs", 1]


@attrs.frozen
class Broken(rules.Factor):
    def log_factor(self, round):
        return np.full(round.sample.n_rows, np.nan)


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setattr(protocol, "ROUNDS", 2)
    return write_published(tmp_path)


def scores_of(*conditions, repeats=2):
    return measure(conditions, repeats, 0)


def test_the_published_means_are_the_papers():
    assert PUBLISHED[:6].mean().tolist() == pytest.approx([12.48, 12.87, 11.66, 8.00, 7.26], abs=0.006)
    assert PUBLISHED[6:].mean().tolist() == pytest.approx([39.86, 33.73, 36.95, 33.37, 32.11], abs=0.006)


def test_errors_are_on_the_unlabelled_target_rows():
    task = make_shift(50, 41, random_state=0)
    errors = scores_of(Condition(task, 40, BASELINES), repeats=6)["error"]
    assert set(errors) <= {0, 100}


def test_the_target_only_methods_never_see_the_source():
    methods = {
        "boosted": METHODS["AdaBoost T"],
        "plain": BASELINES["plain, target only"],
        "all": schemes.pooled(),
    }
    good, bad = (scores_of(Condition(make_shift(flip=flip, random_state=0), 20, methods)) for flip in (0, 1))
    assert (good["error"] == bad["error"]).tolist() == [True, True, False] * 2


def test_a_score_does_not_depend_on_what_else_runs(data):
    first, second = (attrs.evolve(make_shift(60, 60, random_state=n), name=str(n)) for n in (0, 1))
    together = scores_of(Condition(first, 10, BASELINES), Condition(second, 10, METHODS))
    alone = scores_of(Condition(second, 10, {"gapBoost": METHODS["gapBoost"]}))
    assert together.query("method == 'gapBoost'")["error"].tolist() == alone["error"].tolist()


def test_the_standard_error_is_over_repeats_of_the_mean_of_the_tasks():
    scores = pd.DataFrame({"method": "m", "repeat": [0, 0, 1, 1], "error": [0, 20, 10, 30]})
    assert average(scores, "method").loc["m"].tolist() == pytest.approx([15, 5])


def test_office_has_five_pairs_of_classes_for_each_published_task(data):
    conditions = [
        condition for condition in experiments.office_table(data) if "gapBoost" in condition.methods
    ]
    assert [condition.data.name for condition in conditions] == list(PUBLISHED.index[6:].repeat(5))
    assert [np.unique(condition.data.y).tolist() for condition in conditions[:5]] == np.arange(10).reshape(
        5, 2
    ).tolist()
    assert {condition.n_labelled for condition in conditions} == {10}


def test_the_grid_holds_the_penalties_that_its_names_say(data):
    methods = experiments.penalties_and_bonuses(data, [0.1], [0.25], [4])[0].methods
    expected = schemes.gapboost_agreement(math.log(0.25), math.log(4))
    assert methods == {"gapBoost(0.25, 4)": attrs.evolve(expected, trainer=parts.Resampled())}


def test_table2_prints_ours_beside_the_published(data):
    output = run("reproduce", "table2", "--data", data, "--only", "newsgroups", *ONCE, "--out", data / "out")
    scores = pd.read_csv(data / "out" / "table2-newsgroups.csv").set_index(["method", "task"])["error"]
    assert f"{scores['gapBoost', 'comp vs sci']:.2f} ( 7.68)" in output
    mean = next(line for line in output.splitlines() if line.startswith("gapBoost  "))
    assert mean.split()[1:] == [f"{scores['gapBoost'].mean():.2f}", "7.26"]
    assert all(name in output for name in ["gapBoost, agreement", "plain, pooled, unwhitened"])
    assert "66/66 fits done" in output


def test_table2_finds_a_missing_file_before_it_fits(data):
    (data / "dslr_SURF_L10.mat").unlink()
    output = run("reproduce", "table2", "--data", data, code=1)
    assert "dslr_SURF_L10.mat" in output
    assert "fits done" not in output


def drawn(data, name, *flags):
    run("reproduce", name, "--data", data, *ONCE, "--out", data, *flags)
    assert (data / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    return pd.read_csv(data / f"{name}.csv")


def test_figure1_draws_each_methods_mean(data):
    scores = drawn(data, "figure1", "--percents", "50,20")
    curves = {each.get_label(): each[0] for each in figures.draw_target_sizes(scores).axes[-1].containers}
    means = scores.query("method == 'TrAdaBoost'").groupby("labelled")["error"].mean()
    np.testing.assert_allclose(curves["TrAdaBoost"].get_xydata(), np.c_[[20, 50], means])


def test_figure2_draws_gapboost_at_each_penalty(data):
    scores = drawn(data, "figure2", "--percents", "20", "--factors", "0.9,0.1")
    curve = figures.draw_source_penalties(scores).axes[0].containers[0][0]
    means = scores.groupby("method")["error"].mean()[["gapBoost(0.1, 1)", "gapBoost(0.9, 1)"]]
    np.testing.assert_allclose(curve.get_xydata(), np.c_[[0.1, 0.9], means])


def test_figure3_has_the_bonus_upwards(data):
    scores = drawn(data, "figure3", "--percents", "20", "--factors", "0.5", "--bonuses", "1,4")
    cells = figures.draw_penalties_and_bonuses(scores).axes[0].images[0].get_array()
    np.testing.assert_allclose(cells, scores.groupby("method")[["error"]].mean())


@pytest.mark.parametrize("flags", [["--percents", "100"], ["--factors", "half"], ["--bonuses", "0.5"]])
def test_a_bad_grid_is_refused(data, flags):
    assert f"{flags[0]} must be numbers" in run("reproduce", "figure3", "--data", data, *flags, code=1)


def test_a_folder_that_cannot_be_made_is_refused_before_fitting(data):
    assert "--out" in run("reproduce", "figure1", "--data", data, "--out", data / "20Newsgroups.mat", code=1)


def test_an_interrupted_run_resumes_to_the_same_scores(tmp_path, monkeypatch):
    conditions, file = [Condition(make_shift(40, 40, random_state=0), 10, BASELINES)], tmp_path / "scores.csv"
    fit, fits = BoostingClassifier.fit_sample, []

    def counted(model, sample):
        fits.append(model)
        if len(fits) == 9:
            raise KeyboardInterrupt
        return fit(model, sample)

    expected = scores_of(*conditions, repeats=5)
    monkeypatch.setattr(BoostingClassifier, "fit_sample", counted)
    with pytest.raises(KeyboardInterrupt):
        outputs.running(conditions, 5, 0, 1, file).__enter__()
    with outputs.running(conditions, 5, 0, 1, file) as scores:
        pd.testing.assert_frame_equal(scores, expected)
    # The two that were missing, and one of each method again, to see that its code is unchanged.
    assert len(fits) == 9 + 2 + 2
    assert list(tmp_path.iterdir()) == [file]


def test_a_failed_fit_is_not_averaged_away():
    methods = {**BASELINES, "broken": attrs.evolve(schemes.adaboost(), rules=[Broken()])}
    with pytest.raises(WeightkitError, match="2 fits failed"):
        scores_of(Condition(make_shift(40, 40, random_state=0), 10, methods))
