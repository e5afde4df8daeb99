import re
import shutil
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import weightkit as wk
from tests.registry.installing import installer, offering
from weightkit.cli import app


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, re.sub(" +", " ", result.output)


@pytest.fixture
def install(tmp_path):
    (tmp_path / "site").mkdir()
    with installer(tmp_path / "site") as install:
        yield install


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    return tmp_path / "here"


def test_plugins_lists_components_by_kind_and_failures_with_their_cause(install):
    install("good", offering('{"doubt": Doubt}'))
    install("bad", "raise RuntimeError('no [/licence]')")
    code, output = run("plugins")
    sections = {block.partition("\n")[0]: block for block in output.split("\n\n")}
    assert code == 0
    assert f"gapboost weightkit {wk.__version__} gapBoost: AdaBoost" in sections["Schemes"]
    assert "good:doubt weightkit-good 1.2 Lower the source [bold]a little[/]." in sections["Rules"]
    assert "last_half" in sections["Parts"]
    assert "logistic" in sections["Learners"]
    assert "bad RuntimeError: no [/licence]" in sections["Failures"]


@pytest.mark.parametrize(
    ("name", "follows"),
    [
        ("gapboost", "yes yes yes yes"),
        ("tradaboost", "yes no yes no"),
        ("adaboost", "yes no no no"),
        ("two_stage_tradaboost_r2", "yes no yes no"),
        ("pooled", "no no no no"),
    ],
)
def test_show_says_which_of_the_four_rules_a_scheme_follows(name, follows):
    assert re.findall(r"^ \d\. .*? (yes|no)\b", run("show", name)[1], re.MULTILINE) == follows.split()


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("gapboost", ["gamma_max None float or None", "gap GapPenalty()", "vote LogOddsVote()"]),
        ("transferboost", ["Transferability (its law is waived: a source that helps"]),
        ("clip", ["cap None float or None", "principle balance: rule 2", "classification and regression"]),
        ("hold_shares", ["principle none"]),
        ("boosted", ["scheme (required) Scheme", "slot trainer"]),
        ("logistic", ["a learner from weightkit", "C 1.0"]),
    ],
)
def test_show_prints_the_composition_or_the_parameters(name, lines):
    code, output = run("show", name)
    assert code == 0
    assert [line for line in lines if line not in output] == []


def test_show_reads_a_scheme_file():
    assert (
        "initial TargetShare(share=0.3)"
        in run("show", Path(__file__).parents[1] / "fixtures/scheme-v1.toml")[1]
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [("show gapbost", "Did you mean 'gapboost'"), ("show no.toml", "Cannot read"), ("check no", "No plugin")],
)
def test_an_unknown_name_is_an_error(command, message):
    code, output = run(*command.split())
    assert code == 1
    assert message in output


FLAWED = """
@attrs.frozen
class Floor(Constraint):
    tasks = wk.core.REGRESSION
    def project(self, log_weights, round):
        return np.maximum(log_weights, -50)

@attrs.frozen
class Needs:
    size: int
    def cast(self, round):
        return 1.0

def local():
    class Local:
        def check(self, round, settled):
            return None
    return Local

class Unoffered:
    def check(self, round, settled):
        return None

scheme = attrs.evolve(wk.schemes.adaboost_r2(), stop=Unoffered())
"""


def test_check_reports_each_component_and_fails_if_any_does(install):
    components = (
        '{"floor": Floor, "needs": Needs, "local": local(), "s": scheme, "x": 1, "n": wk.parts.Never}'
    )
    install("flawed", offering(components, FLAWED))
    code, output = run("check", "flawed")
    assert code == 1
    assert "FAILED rule flawed:floor\n Floor() breaks the law 'zero_stays_zero'" in output
    assert "skipped part flawed:needs\n It has no default for size" in output
    assert "Local cannot be pickled" in output
    assert "Unoffered is not registered" in output
    assert "1 is no component" in output
    assert "ok part flawed:n\n1 passed, 4 failed, 1 skipped." in output


@pytest.mark.parametrize("source", ["import absent", offering("{}")], ids=["broken", "empty"])
def test_check_fails_when_there_is_nothing_to_check(install, source):
    install("hollow", source)
    code, output = run("check", "hollow")
    assert code == 1
    assert "0 passed" in output


SITES = """
import attrs
import numpy as np
import weightkit as wk

@attrs.frozen
class Site(wk.rules.Factor):
    needs = ("site", "share")
    tasks = wk.core.REGRESSION

    def log_factor(self, round):
        side = round.sample.side
        return round.member.loss + np.log1p(-side["share"]) * [site.isupper() for site in side["site"]]

@wk.hookimpl
def weightkit_components():
    return {"site": Site}
"""


def test_check_draws_side_columns_from_the_given_values_and_prints_advice(install):
    install("sites", SITES)
    assert run("check", "sites")[0] == 1
    assert "site=north,south" in run("check", "sites", "--side", "site")[1]
    code, output = run("check", "sites", "--side", "site=N,s", "--side", "share=0.1, 0.5")
    assert code == 0
    assert "Warning: Site() cut the effective sample size" in output


def test_a_new_plugin_passes_the_kit(here, install):
    assert run("new-plugin", "my-rules")[0] == 0
    project = tomllib.loads((here / "my-rules/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"weightkit": {"my-rules": "weightkit_my_rules"}}
    shutil.copytree(here / "my-rules/src", here.parent / "site", dirs_exist_ok=True)
    install("my-rules", None, package=project["name"])
    code, output = run("check", "weightkit-my-rules")
    assert code == 0
    assert "3 passed" in output
    assert "doubt DoubtSource()" in run("show", "my_rules_boost")[1]


@pytest.mark.parametrize(
    ("name", "module"),
    [("weightkit-Soft", "weightkit_soft"), ("numpy", "weightkit_numpy"), ("a_1-b", "weightkit_a_1_b")],
)
def test_a_new_plugin_shadows_no_library(here, name, module):
    assert run("new-plugin", name)[0] == 0
    assert [path.name for path in here.iterdir()] == [name]
    assert (here / name / "src" / module / "py.typed").exists()


@pytest.mark.parametrize(
    "name", ["", "../up", "a/b", "two words", "1st", "é", "a--b", "a-", "x" * 41, "WeightKit"]
)
def test_an_odd_name_is_refused_and_nothing_is_written(here, name):
    code, output = run("new-plugin", name)
    assert code == 1
    assert "my-rules" in output
    assert list(here.parent.rglob("*")) == [here]


def test_an_existing_folder_is_left_alone(here):
    (here / "mine").mkdir()
    code, output = run("new-plugin", "mine")
    assert code == 1
    assert "already exists" in output
    assert not list((here / "mine").iterdir())


def test_a_failed_write_leaves_nothing(here, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    assert "No space left" in run("new-plugin", "mine")[1]
    assert not list(here.iterdir())
