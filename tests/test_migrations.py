"""Every path that a released pickle may name still imports, and states are upgraded or refused by version."""

import ast
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import attrs
import pytest
from sklearn.pipeline import make_pipeline

import weightkit as wk
from tests.cli.sample_table import sample_table
from tests.data import fit, make
from weightkit.migrations import states

LISTS = (Path(__file__).parent / "fixtures").glob("pickled-paths-*.txt")
PATHS = sorted({line for path in LISTS for line in path.read_text("utf-8").splitlines()})


def test_every_released_path_unpickles():
    for module, name in map(str.split, PATHS):
        assert callable(pickle.loads(f"c{module}\n{name}\n.".encode())), (module, name)


def test_a_newer_state_is_refused_with_the_advice_to_upgrade(monkeypatch):
    model = fit("gapboost", make())
    with monkeypatch.context() as later_release:
        later_release.setattr(states, "STATE_VERSION", states.STATE_VERSION + 1)
        stored = pickle.dumps(model)
    with pytest.raises(wk.core.FormatError, match="Upgrade weightkit"):
        pickle.loads(stored)


def test_an_older_state_goes_through_each_step_and_gains_new_parameters(monkeypatch):
    model = wk.BoostingClassifier(n_estimators=3)
    del model.verbose
    stored, version = pickle.dumps(model), states.STATE_VERSION
    monkeypatch.setattr(states, "STATE_VERSION", version + 2)
    steps = SimpleNamespace(upgrade=lambda state, old: state.setdefault("steps", []).append(old))
    monkeypatch.setitem(states.UPGRADES, "BoostingClassifier", "later")
    monkeypatch.setitem(sys.modules, "weightkit.migrations.upgrades.later", steps)
    loaded = pickle.loads(stored)
    assert (loaded.steps, loaded.verbose, loaded.n_estimators) == ([version, version + 1], 0, 3)


@attrs.frozen
class OwnRule(wk.rules.Factor):
    def log_factor(self, round):
        return round.member.loss


def test_a_plugins_rule_in_a_stored_scheme_gains_new_fields(monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, module := SimpleNamespace(OwnRule=OwnRule))
    stored = pickle.dumps(wk.Scheme({"own": OwnRule(strength=2.0)}))
    fields = {"plain": attrs.field(default=3), "made": attrs.field(factory=list, converter=tuple)}
    module.OwnRule = attrs.make_class("Later", fields, bases=(OwnRule,), frozen=True, slots=True)
    assert pickle.loads(stored).rules["own"] == module.OwnRule(strength=2.0)


def source_file(package, kind):
    return package.parent / f"{kind.__module__.replace('.', '/')}.py"


def plant_move(package, kind, new_module):
    """Move a class to a new module, as a later release might. Its old module stays."""
    old_file = source_file(package, kind)
    old_file.rename(package.parent / f"{new_module.replace('.', '/')}.py")
    old_file.write_text('"""Other things live here now."""\n', "utf-8")
    for file in package.rglob("*.py"):
        source = file.read_text("utf-8")
        file.write_text(
            source.replace(f"from {kind.__module__} import", f"from {new_module} import"), "utf-8"
        )
    entry = {kind.__name__: f"{new_module}:{kind.__name__}"}
    with (package / "migrations" / "paths.py").open("a", encoding="utf-8") as file:
        file.write(f"MOVED[{kind.__module__!r}] = {entry!r}\n")


def plant_field(package, kind, default):
    file = source_file(package, kind)
    source = file.read_text("utf-8")
    node = next(each for each in ast.parse(source).body if getattr(each, "name", None) == kind.__name__)
    lines = source.splitlines()
    lines.insert(node.end_lineno, f"    added: object = {default}")
    file.write_text("\n".join(lines), "utf-8")


AFTER_THE_CHANGES = """
import pickle
import weightkit as wk

scheme, uniform = pickle.load(open("stored.pickle", "rb"))
assert type(scheme.rules["error"]).__module__ == "weightkit.rules.elsewhere"
assert (scheme.rules["clip"].added, uniform.added) == (7, [])
assert scheme == wk.schemes.gapboost()
print(wk.load_model("stored.skops").predict("table.csv").tolist())
"""


def test_old_files_open_without_consent_after_a_planted_move_and_planted_fields(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample_table().to_csv("table.csv", index=False)
    table = wk.tables.read_table("table.csv", label="ill", domain="site", target="new")
    model = wk.TableModel(make_pipeline(wk.tables.TableEncoder(), wk.GapBoostClassifier(n_estimators=2)))
    wk.save_model(model.fit(table), "stored.skops")
    Path("stored.pickle").write_bytes(pickle.dumps((wk.schemes.gapboost(), wk.parts.Uniform())))

    package = shutil.copytree(Path(wk.__file__).parent, tmp_path / "weightkit")
    plant_move(package, wk.rules.ErrorUpweight, "weightkit.rules.elsewhere")
    plant_field(package, wk.rules.Clip, "7")
    plant_field(package, wk.parts.Uniform, "attrs.Factory(list)")
    printed = subprocess.check_output([sys.executable, "-c", AFTER_THE_CHANGES], text=True)
    assert printed.strip() == str(model.predict("table.csv").tolist())
