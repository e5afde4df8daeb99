import os
import signal
import subprocess
import sys

import pytest

from weightkit.utils.files import write_atomically, write_together

posix = pytest.mark.skipif(os.name != "posix", reason="Permissions and signals are POSIX's.")

# A command that gets the signal half-way through its output.
INTERRUPTED = """
import signal, sys
from weightkit.cli import app
from weightkit.utils.files import write_atomically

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
