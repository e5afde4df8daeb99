import logging
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import weightkit as wk
from tests.studies.helpers import DATA, assert_same, booster, brier, logged_study, run
from weightkit.core import FormatError
from weightkit.rules import ErrorUpweight, Factor
from weightkit.studies.planning.fingerprint import fingerprint
from weightkit.studies.running import worker


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").touch()
    return tmp_path / "log"


def notebook_model():
    @attrs.frozen
    class Doubt(Factor):
        def log_factor(self, round):
            return -0.5 * round.fit("target").loss * round.sample.rows("source")

    return booster(3, error=ErrorUpweight(), doubt=Doubt())


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_study_resumes_with_no_finished_fit_lost(tmp_path, log):
    out = tmp_path / "study"
    code = "import sys; from tests.studies.helpers import *; logged_study(sys.argv[1], out=sys.argv[2])"
    killed = subprocess.run(
        [sys.executable, "-c", code, log, out],
        env=os.environ | {"KILL_AT": "3", "PYTHONHASHSEED": "1"},
        cwd=Path(__file__).parents[2],
    )
    assert killed.returncode == -signal.SIGKILL
    with pytest.raises(FormatError, match="unfinished: it holds 9 of 21 fits"):
        wk.Study.load(out)
    with next(out.glob("fits-*")).open("a") as file:
        file.write('{"method":"cut sho')
    resumed = logged_study(log, out=out)
    # The logged rule is in two variants in each of three repeats, and each variant is refitted as a check.
    assert log.stat().st_size == 6 + 2
    assert_same(resumed, logged_study(log))
    assert_same(resumed, wk.Study.load(out))


def test_an_unseeded_study_resumes_with_the_seed_that_it_drew(tmp_path, log):
    first, again = (logged_study(log, out=tmp_path, random_state=None, repeats=2) for _ in range(2))
    assert_same(first, again)
    assert log.stat().st_size == 4 + 2


def test_a_failed_fit_is_tried_again(tmp_path):
    log = tmp_path / "missing"
    with pytest.warns(wk.TransferWarning, match="2 of 7 fits failed"):
        failed = logged_study(log, out=tmp_path, repeats=1)
    assert failed.effects["reading"].tolist() == ["fits failed"] * 2
    assert "too many fits failed" in " ".join(str(failed).split())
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


def rule_from(body, rho=1):
    cell = {"Factor": Factor, "RHO": rho, "__name__": "notebook"}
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
        lambda n: rule_from(f"{n} * round.member.loss"),
        lambda n: rule_from("RHO * round.member.loss", n),
        lambda n: lambda: n,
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
def test_fingerprints_follow_content_and_code_but_not_identity(make):
    assert fingerprint(make(0)) == fingerprint(make(0)) != fingerprint(make(1))


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_change_no_result(backend):
    model = notebook_model()
    with joblib.parallel_config(backend):
        parallel = run(wk.ablate, model, n_jobs=2, scoring=brier)
    assert_same(parallel, run(wk.ablate, model, scoring=brier))
    assert not vars(worker._worker)


def test_dask_gives_the_same_study_and_is_sent_the_data_once(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    sent, getstate = [], worker.TaskContext.__getstate__
    monkeypatch.setattr(
        worker.TaskContext, "__getstate__", lambda context: sent.append(1) or getstate(context)
    )
    model = notebook_model()
    # Over TCP, so that everything is really serialised, but in this process, which starts much sooner.
    settings = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(1, threads_per_worker=2, silence_logs=logging.ERROR, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        remote = run(wk.ablate, model, client=client, out=tmp_path)
    assert 1 <= len(sent) <= 2 < len(remote.scores)
    assert_same(remote, run(wk.ablate, model))


def test_progress_is_shown_when_asked_for_and_not_in_a_pipe(capsys):
    run(wk.ablate, booster(), repeats=1)
    assert capsys.readouterr() == ("", "")
    run(wk.ablate, booster(), repeats=1, progress=True)
    assert "5/5" in capsys.readouterr().err
