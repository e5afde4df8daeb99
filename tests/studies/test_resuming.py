import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import types
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from tests.studies.helpers import (
    DATA,
    assert_same,
    booster,
    logged_study,
    logged_tasks,
    printed,
    run,
    tasks,
)
from weightkit.core import FormatError
from weightkit.rules import ErrorUpweight, Factor
from weightkit.studies.planning.fingerprint import fingerprint, identity


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_study_resumes_with_no_finished_fit_lost(tmp_path, log):
    out = tmp_path / "study"
    code = "import sys; from tests.studies.helpers import *; logged_tasks(sys.argv[1], out=sys.argv[2])"
    killed = subprocess.run(
        [sys.executable, "-c", code, log, out],
        env=os.environ | {"KILL_AT": "4", "PYTHONHASHSEED": "1"},
        cwd=Path(__file__).parents[2],
    )
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(FormatError, match="unfinished: it holds 16 of 24 fits"):
        wk.Study.load(out)
    with next(out.glob("fits-*")).open("a") as file:
        file.write('{"method":"cut sho')
    resumed = logged_tasks(log, out=out)
    assert log.stat().st_size == 6 + 2  # Each of the six fits once, and one on each task again as a check.
    assert_same(resumed, logged_tasks(log))
    assert_same(resumed, wk.Study.load(out))
    assert len(list(out.iterdir())) == 3


def test_other_tasks_are_refused(tmp_path):
    wk.studies.compare_tasks({"ours": booster()}, tasks()[:1], repeats=1, out=tmp_path)
    with pytest.raises(FormatError, match="differs from this one in its tasks"):
        wk.studies.compare_tasks({"ours": booster()}, tasks()[:2], repeats=1, out=tmp_path)


def test_an_unseeded_study_resumes_with_the_seed_that_it_drew(tmp_path, log):
    first, again = (logged_study(log, out=tmp_path, random_state=None, repeats=2) for _ in range(2))
    assert_same(first, again)
    assert log.stat().st_size == 4 + 2


def test_a_failed_fit_is_tried_again(tmp_path):
    log = tmp_path / "missing"
    with pytest.warns(wk.TransferWarning, match="2 of 7 fits failed"):
        failed = logged_study(log, out=tmp_path, repeats=1)
    assert failed.effects["reading"].tolist() == ["fits failed"] * 2
    assert "too many fits failed" in printed(failed)
    assert "FileNotFoundError" in failed.report(tmp_path).read_text(encoding="utf-8")
    log.touch()
    assert logged_study(log, out=tmp_path, repeats=1).failures.empty


def test_resuming_with_other_data_or_settings_is_refused_and_loses_nothing(tmp_path):
    run(wk.ablate, booster(), out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    changes = [
        ("data", {"data": DATA._replace(X=np.nextafter(DATA.X, 9))}),
        ("data", {"data": DATA._replace(y=1 - DATA.y)}),
        ("data", {"sample_domain": np.minimum(DATA.domain, 0)}),
        ("models", {"models": booster(3)}),
        ("models", {"models": booster(error=ErrorUpweight(strength=0.5))}),
        ("scorer", {"scoring": "f1"}),
        ("preprocessing", {"preprocess": StandardScaler()}),
        ("n_labelled", {"n_labelled": 21}),
        ("repeats", {"repeats": 3}),
        ("seed", {"random_state": 1}),
    ]
    for name, change in changes:
        with pytest.raises(FormatError, match=f"differs from this one in its {name}\\."):
            run(wk.ablate, **{"models": booster(), "out": tmp_path} | change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


NOTEBOOK = """
from weightkit.rules import Factor
SETTINGS, TABLE = {"rho": -1.0}, np.array([1.0])
def helper(): return 1.0
class Mine(Factor):
    SCALE = 1.0
    @property
    def size(self): return 1.0
    @staticmethod
    def unit(): return 1.0
    def log_factor(self, round):
        rho = SETTINGS["rho"] * TABLE[0] * helper() * self.SCALE * self.size * self.unit() * other.value
        return rho * round.sample.rows("source")
"""


def notebook_study(out, old="", new="", value=1.0):
    cell = {"np": np, "__name__": "notebook", "other": types.ModuleType("other")}
    cell["other"].value = value
    exec(NOTEBOOK.replace(old, new) if old else NOTEBOOK, cell)
    return run(wk.compare, {"mine": booster(mine=cell["Mine"]())}, repeats=1, out=out)


def test_changed_behaviour_is_refused_however_it_changed_and_however_little(tmp_path):
    first = notebook_study(tmp_path)
    assert_same(notebook_study(tmp_path, "def helper", "# A comment.\ndef helper"), first)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for start in (
        "helper(): return ",
        '"rho": -',
        "array([",
        "SCALE = ",
        "size(self): return ",
        "unit(): return ",
    ):
        with pytest.raises(FormatError, match=r"its behaviour.*'mine' now gives other outputs"):
            notebook_study(tmp_path, start + "1.0", start + "1.0001")
    with pytest.raises(FormatError, match=r"'mine' scored 0\.\d+ and now scores 0\.\d+"):
        notebook_study(tmp_path, value=-9)
    with pytest.raises(FormatError, match="now fails with TypeError"):
        notebook_study(tmp_path, value=None)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_method_that_is_not_repeatable_resumes_with_a_warning(tmp_path):
    draws = iter(np.linspace(1, 2, 9))
    edit = "* other.value", "* other.value()", lambda: next(draws)
    study = partial(notebook_study, tmp_path, *edit)
    first = study()
    with pytest.warns(wk.TransferWarning, match="'mine' were kept unchecked"):
        assert_same(study(), first)


def test_notes_are_kept_unless_new_ones_are_given(tmp_path):
    for given, kept in (("first", "first"), ("", "first"), ("second", "second")):
        study = run(wk.compare, {"ours": booster()}, repeats=1, out=tmp_path, notes=given)
        assert study.notes == wk.Study.load(tmp_path).notes == kept


def test_a_folder_has_one_writer(tmp_path):
    other, refusals = run(wk.compare, {"other": booster()}, repeats=1), []

    def intrude(model, X, y):
        for write in (other.save, lambda out: run(wk.compare, {"other": booster()}, out=out)):
            if len(refusals) < 2:
                with pytest.raises(FormatError, match="Another study is writing") as caught:
                    write(tmp_path)
                refusals.append(caught)
        return 1.0

    study = run(wk.compare, {"ours": booster()}, scoring=intrude, repeats=1, out=tmp_path)
    assert len(refusals) == 2
    assert_same(wk.Study.load(tmp_path), study)


def test_an_edited_rule_or_scorer_is_refused(tmp_path):
    def study(rule="round.member.loss", scorer="model.score(X, y)"):
        model = booster(mine=rule_from(rule))
        return run(wk.compare, {"mine": model}, scoring=eval(f"lambda model, X, y: {scorer}"), out=tmp_path)

    first = study()
    with pytest.raises(FormatError, match=r"its behaviour.*'mine'"):
        study(rule="-round.member.loss")
    with pytest.raises(FormatError, match=r"its behaviour.*and now scores"):
        study(scorer="model.score(X, y) ** 2")
    assert_same(study(rule="1 * round.member.loss"), first)


def test_a_rule_that_only_ever_failed_can_be_mended(tmp_path):
    def study(rule, **settings):
        return run(wk.compare, {"mine": booster(mine=rule_from(rule))}, **settings)

    with pytest.warns(wk.TransferWarning, match="2 of 8 fits failed"):
        study("round.member.los", out=tmp_path)
    assert_same(study("round.member.loss", out=tmp_path), study("round.member.loss"))


def test_a_study_of_format_version_1_is_not_resumed_and_loses_nothing(tmp_path):
    out = shutil.copytree(FIXTURES / "study-v1", tmp_path / "study")
    with pytest.raises(FormatError, match=r"format version 1, which cannot be resumed.*Study\.load"):
        run(wk.ablate, booster(), out=out)
    assert_same(wk.Study.load(out), wk.Study.load(FIXTURES / "study-v1"))


def as_an_earlier_release_left_it(folder, release):
    """Give a study the fingerprints of other bytecode, and take its last two fits away."""
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["plan"]["versions"]["weightkit"] = release
    (task,) = manifest["plan"]["tasks"]
    del task["fingerprint_version"]
    task["fingerprints"] |= {"models": "0" * 64, "scorer": "1" * 64}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    fits = folder / manifest["fits"]
    fits.write_text("".join(fits.read_text().splitlines(keepends=True)[:-2]))


def test_a_study_with_fingerprints_of_bytecode_resumes_unless_it_changed(tmp_path):
    def study(rule="round.member.loss", n_estimators=2, **settings):
        return run(
            wk.compare, {"mine": booster(n_estimators, mine=rule_from(rule))}, out=tmp_path, **settings
        )

    first = study()
    as_an_earlier_release_left_it(tmp_path, "0.2.0")
    changes = {
        "data": {"data": DATA._replace(X=np.nextafter(DATA.X, 9))},
        "models": {"n_estimators": 3},
        "scorer": {"scoring": "f1"},
        "preprocessing": {"preprocess": StandardScaler()},
        "behaviour": {"rule": "-round.member.loss"},
    }
    for name, change in changes.items():
        with pytest.raises(FormatError, match=f"differs from this one in its {name}[.:]"):
            study(**change)
    with pytest.warns(wk.TransferWarning, match=r"made by weightkit 0\.2\.0") as caught:
        assert_same(study(), first)
    assert caught[0].filename.endswith("helpers.py")


def test_a_pickled_study_opens_even_from_the_first_release():
    stored = wk.Study.load(FIXTURES / "study-v1")
    assert_same(pickle.loads((FIXTURES / "study-v1.pickle").read_bytes()), stored)
    assert_same(pickle.loads(pickle.dumps(stored)), stored)


def rule_from(body):
    cell = {"Factor": Factor, "__name__": "notebook"}
    exec(f"class Mine(Factor):\n def log_factor(self, round): return {body}", cell)
    return cell["Mine"]()


class Holder:
    def __init__(self, held):
        self.held, self.me, self.module = held, self, np

    def method(self):
        return self.held


@pytest.mark.parametrize(
    "make",
    [
        lambda n: partial(max, n),
        lambda n: Holder(n).method,
        lambda n: {"a", "b", n},
        lambda n: [np.mean, np.sum][n],
        lambda n: [StandardScaler.fit, StandardScaler.transform][n],
        lambda n: [len, abs][n],
        np.random.RandomState,
        lambda n: sparse.csc_matrix([[0, n + 1.0]]),
        lambda n: pd.DataFrame({"text": ["a", "b" * n], "kind": pd.Categorical(["x", None])}),
        lambda n: pd.DataFrame({f"name {n}": [1.0]}),
        lambda n: pd.Series([np.r_[np.zeros(2000), n, np.zeros(2000)], None]),
    ],
)
def test_fingerprints_follow_content_but_not_identity(make):
    assert fingerprint(make(0)) == fingerprint(make(0)) != fingerprint(make(1))


def test_identities_tell_apart_code_that_has_one_name():
    def scaled(factor):
        return lambda X: factor * X

    doubled, again, halved = (
        lambda X: X * 2,
        lambda X: X * 2,
        lambda X: X / 2,
    )
    assert identity(doubled) == identity(again) != identity(halved)
    assert identity(scaled(2)) == identity(scaled(2)) != identity(scaled(3))
    ones, zeros = scaled(np.ones(2)), scaled(np.zeros(2))
    assert identity(ones) != identity(zeros)
    assert identity(rule_from("1")) != identity(rule_from("2"))
