import logging
import os
from concurrent.futures import CancelledError
from unittest.mock import Mock

import attrs
import joblib
import pytest

import weightkit as wk
from tests.studies.helpers import assert_same, booster, brier, logged_tasks, run
from weightkit.rules import ErrorUpweight, Factor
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


@pytest.mark.filterwarnings("ignore:.*multi-threaded, use of fork:DeprecationWarning")
def test_a_back_end_that_returns_whole_lists_gives_the_same_study():
    with joblib.parallel_config("multiprocessing"):
        parallel = run(wk.ablate, booster(), n_jobs=2, scoring=brier)
    assert_same(parallel, run(wk.ablate, booster(), scoring=brier))


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_study_on_dask_outlives_the_only_worker_process(tmp_path, log):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        before = client.run(os.getpid)
        client.run(lambda: os.environ.update(KILL_AT="2"))  # The worker that replaces it does not have this.
        remote = logged_tasks(log, client=client, out=tmp_path / "study")
        assert set(client.run(os.getpid).values()).isdisjoint(before.values())
    assert_same(remote, logged_tasks(log))


@pytest.mark.parametrize("while_receiving", [False, True])
def test_workers_that_keep_dying_end_the_study_with_the_way_to_resume(while_receiving):
    comm = pytest.importorskip("distributed.comm")
    client = Mock(**{"scatter.side_effect": comm.CommClosedError if while_receiving else CancelledError})
    with pytest.raises(wk.WeightkitError, match=r"10 fits to go.*the same call resumes"):
        run(wk.ablate, booster(), client=client)
    assert client.scatter.call_count == 3


def test_progress_is_shown_when_asked_for_and_not_in_a_pipe(capsys, monkeypatch):
    run(wk.ablate, booster(), repeats=1)
    assert capsys.readouterr() == ("", "")
    run(wk.ablate, booster(), repeats=1, progress=True)
    assert capsys.readouterr().err.splitlines()[-2:] == ["4/5 fits done", "5/5 fits done"]
    monkeypatch.setenv("FORCE_COLOR", "1")
    run(wk.ablate, booster(), repeats=1)
    assert "100%" in capsys.readouterr().err
