"""A job beyond a limit is refused before any work, and the manual states each limit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

import weightkit as wk
from tests.cli.sample_table import run
from weightkit import limits
from weightkit.core import WeightkitError
from weightkit.engine.nesting import Boosted
from weightkit.model_selection import TargetShuffleSplit

HUGE = 10**12
DATA = wk.datasets.make_shift(40, 40, random_state=0)
ROWS = {"X": DATA.X, "y": DATA.y, "sample_domain": DATA.sample_domain}
MODEL = wk.BoostingClassifier("gapboost")


@pytest.mark.parametrize(
    "job",
    [
        lambda: wk.BoostingClassifier(n_estimators=HUGE).fit(**ROWS),
        lambda: wk.BoostingClassifier(select_rounds=HUGE).fit(**ROWS),
        lambda: wk.GradientTransferClassifier(n_estimators=HUGE).fit(**ROWS),
        lambda: wk.AutoTransferClassifier(n_estimators=HUGE).fit(**ROWS),
        lambda: wk.AutoTransferClassifier(n_folds=HUGE).fit(**ROWS),
        lambda: wk.AutoTransferClassifier(n_jobs=HUGE).fit(**ROWS),
        lambda: wk.TargetSearchCV(MODEL, {"n_estimators": [1]}, cv=HUGE).fit(**ROWS),
        lambda: wk.Reweighter(wk.Scheme([]), None, DATA.y, n_rounds=HUGE),
        lambda: Boosted(wk.Scheme([]), n_rounds=HUGE),
        lambda: TargetShuffleSplit(DATA.sample_domain, HUGE),
        lambda: wk.ablate(MODEL, **ROWS, repeats=HUGE),
        lambda: wk.ablate(MODEL, **ROWS, n_jobs=HUGE),
        lambda: wk.sweep(MODEL, **ROWS, grid={"n_estimators": range(1, HUGE)}),
        lambda: wk.compare_tasks({"model": MODEL}, [DATA] * 100, repeats=10_000),
        lambda: wk.bench("gapboost", repeats=HUGE),
        lambda: wk.bench("gapboost", repeats=5_000),
        lambda: MODEL.fit(np.zeros((20_000, 1)), np.arange(20_000) % 2, sample_domain=np.arange(20_000) - 9),
        lambda: wk.datasets.each_target(np.zeros((5000, 1)), np.zeros(5000), np.arange(5000)),
    ],
)
def test_a_number_beyond_its_limit_is_refused(job):
    with pytest.raises(WeightkitError, match=r"at most \d|the limit is \d"):
        job()


@pytest.mark.parametrize("flag", ["--rounds", "--repeats", "--jobs"])
@pytest.mark.parametrize("command", ["compare", "bench"])
def test_a_flag_beyond_its_limit_is_refused(command, flag):
    assert flag in run(command, "any", "--label", "y", flag, HUGE, code=2)


def test_too_many_classes_are_refused(tmp_path):
    frame = pd.DataFrame({"x": np.arange(4200) % 7, "y": np.arange(4200) // 2})
    frame.to_csv(tmp_path / "t.csv", index=False)
    message = "2,100 classes, and the limit is 2,000"
    for model in (MODEL, wk.GradientTransferClassifier(), wk.AutoTransferClassifier()):
        with pytest.raises(WeightkitError, match=message):
            model.fit(frame[["x"]], frame["y"])
    flags = ["--label", "y", "--task", "classification", "--out", tmp_path / "o.csv"]
    assert message in run("audit", tmp_path / "t.csv", *flags, code=1)


def test_your_own_loop_takes_a_vocabulary_as_classes():
    loop = wk.Reweighter(wk.Scheme([]), None, np.arange(40_000) // 2, classes=range(50_000), n_rounds=10**6)
    np.testing.assert_allclose(loop.weights, np.ones(40_000))


@pytest.mark.parametrize(("progress", "said"), [(None, "This study will make 52 fits.\n"), (False, "")])
def test_a_long_study_first_says_how_many_fits_it_will_make(progress, said, capsys):
    models = {"constant": DummyClassifier()}
    study = wk.compare_tasks(models, [DATA], repeats=52, baselines=False, progress=progress)
    assert len(study.scores) == 52
    assert capsys.readouterr().err == said


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    values = [value for name, value in vars(limits).items() if name.startswith("MAX_")]
    assert values
    assert [value for value in values if f"| {value:,} |" not in page] == []
