import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from weightkit.core import FormatError
from weightkit.core.writing import all_or_nothing, write_atomically, write_together

posix = pytest.mark.skipif(os.name != "posix", reason="Permissions and signals are POSIX's.")

# A command that gets the signal half-way through its output.
INTERRUPTED = """
import signal, sys
from weightkit.cli import app
from weightkit.core.writing import write_atomically

def pieces(number):
    yield "half"
    signal.raise_signal(number)

@app.command()
def write(number: int):
    write_atomically("out.csv", pieces(number))

app()
"""


def interrupt(folder, number):
    command = [sys.executable, "-c", INTERRUPTED, "write", str(int(number))]
    return subprocess.run(command, cwd=folder, check=False).returncode


@posix
def test_sigterm_leaves_the_earlier_file_and_no_draft(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    assert interrupt(tmp_path, signal.SIGTERM) == 143
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"out.csv": "earlier"}


@posix
def test_a_complete_run_clears_the_draft_of_a_killed_one_and_no_other(tmp_path):
    interrupt(tmp_path, signal.SIGKILL)
    [draft] = tmp_path.iterdir()
    write_atomically(tmp_path / "other.csv", "whole")
    assert draft.is_file()
    write_atomically(tmp_path / "out.csv", "whole")
    assert {each.name for each in tmp_path.iterdir()} == {"other.csv", "out.csv"}


@posix
def test_new_files_and_folders_get_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "folder").mkdir()
    write_together(tmp_path, {"x" * 255: "a", "new/inside": "b"})
    modes = {each.name: each.stat().st_mode for each in tmp_path.rglob("*")}
    assert modes["x" * 255] == modes["inside"] == modes["plain"]
    assert modes["new"] == modes["folder"]


def test_python_m_runs_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "weightkit", "--version"], text=True)
    assert printed.startswith("weightkit ")


@posix
def test_a_file_keeps_its_group_and_mode(tmp_path):
    others = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    group = min(others, default=os.getegid())
    file = tmp_path / "out.csv"
    file.write_text("earlier")
    os.chown(file, -1, group)
    file.chmod(0o640)
    write_atomically(file, "later")
    assert (file.read_text(), file.stat().st_gid, file.stat().st_mode & 0o777) == ("later", group, 0o640)


def test_two_runs_with_one_output_both_finish(tmp_path):
    def slow_run():
        yield "slow "
        with ThreadPoolExecutor() as other_run:
            other_run.submit(write_atomically, tmp_path / "out.csv", "quick run").result()
        assert (tmp_path / "out.csv").read_text() == "quick run"
        yield "run"

    write_atomically(tmp_path / "out.csv", slow_run())
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"out.csv": "slow run"}


def test_files_that_were_already_moved_are_put_back_if_a_later_one_cannot_be(tmp_path):
    def write_all():
        with all_or_nothing():
            for name in ("old", "new", "blocked"):
                write_atomically(tmp_path / name, "later")
            (tmp_path / "blocked").mkdir()

    (tmp_path / "old").write_text("earlier")
    with pytest.raises(FormatError, match="Cannot write"):
        write_all()
    assert {each.name for each in tmp_path.iterdir()} == {"old", "blocked"}
    assert (tmp_path / "old").read_text() == "earlier"
