"""Every path that a released pickle may name still imports, and states are upgraded or refused by version."""

import pickle
from pathlib import Path

import pytest

import weightkit as wk
from tests.data import fit, make
from weightkit import migrations

LISTS = (Path(__file__).parent / "fixtures").glob("pickled-paths-*.txt")
PATHS = sorted({line for path in LISTS for line in path.read_text("utf-8").splitlines()})


def test_every_released_path_unpickles():
    for module, name in map(str.split, PATHS):
        assert callable(pickle.loads(f"c{module}\n{name}\n.".encode())), (module, name)


def test_a_newer_state_is_refused_with_the_advice_to_upgrade(monkeypatch):
    model = fit("gapboost", make())
    with monkeypatch.context() as later_release:
        later_release.setattr(migrations, "STATE_VERSION", migrations.STATE_VERSION + 1)
        stored = pickle.dumps(model)
    with pytest.raises(wk.core.FormatError, match="Upgrade weightkit"):
        pickle.loads(stored)


def test_an_older_state_goes_through_each_step_and_gains_new_parameters(monkeypatch):
    model = wk.BoostingClassifier(n_estimators=3)
    del model.verbose
    stored, version = pickle.dumps(model), migrations.STATE_VERSION
    monkeypatch.setattr(migrations, "STATE_VERSION", version + 2)
    monkeypatch.setitem(migrations.UPGRADES, version, lambda state: state.update(steps=["first"]))
    monkeypatch.setitem(migrations.UPGRADES, version + 1, lambda state: state["steps"].append("second"))
    loaded = pickle.loads(stored)
    assert (loaded.steps, loaded.verbose, loaded.n_estimators) == (["first", "second"], 0, 3)
