import csv
import json
import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import weightkit as wk
from tests.studies.helpers import Idle, assert_same, booster, curves_study, gapboost_study, printed, run
from weightkit.core import FormatError
from weightkit.studies.running import storage

STORED = Path(__file__).parents[1] / "fixtures" / "study-v1"
STORED_TASKS = STORED.with_name("study-v2")
STORED_RULES = STORED.with_name("study-v3")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "study")


def test_a_study_stored_in_version_1_still_opens():
    study = wk.Study.load(STORED)
    pd.testing.assert_frame_equal(study.scores, pd.read_csv(STORED / "scores.csv"))
    assert study.effects["reading"].to_dict() == {"error": "cannot tell", "clip": "never fired"}
    assert study.weight_flow().columns.tolist() == ["kitchen", "books", "dvd"]
    assert study.notes == "Stored in format version 1."
    assert (study.gaps["first"] > 0).all()


def test_a_study_stored_in_version_2_still_opens():
    study = wk.Study.load(STORED_TASKS)
    pd.testing.assert_frame_equal(study.scores, pd.read_csv(STORED_TASKS / "scores.csv"))
    assert study.tasks["collection"].to_dict() == {"visits": "clinic", "prices": "prices"}
    assert study.effects.index.tolist() == ["error"]
    assert study.notes == "Stored in format version 2."
    assert "(in 10 groups)" in printed(study["visits"])
    assert "'yes' as the positive class" in printed(study["visits"])
    assert "forward splits in time" in printed(study["prices"])


def test_a_study_stored_in_version_3_still_opens():
    study = wk.Study.load(STORED_RULES)
    stored = pd.read_csv(STORED_RULES / "scores.csv")
    pd.testing.assert_frame_equal(study.scores, stored.drop(columns="score_gap"))
    assert study.scored_by("gap").scores["score"].tolist() == pytest.approx(stored["score_gap"].tolist())
    assert study.tasks["n_rows"].to_dict() == {"loans": 40}
    assert study.effects.index.tolist() == ["error"]
    assert list(study["loans"].scheme("clip").rules) == ["clip"]
    assert study.choices.index.tolist() == [("loans", "tuned", 0), ("loans", "tuned", 1)]
    assert study.notes == "Stored in format version 3."


@pytest.mark.parametrize("make", [gapboost_study, curves_study])
def test_a_study_round_trips_exactly(make, tmp_path):
    study = make()
    loaded = wk.Study.load(study.save(tmp_path / "new" / "folder"))
    assert_same(loaded, study)
    assert (str(loaded), loaded.notes) == (str(study), study.notes)
    assert loaded.weight_flow().equals(study.weight_flow())


def test_the_manifest_holds_schemes_seeds_and_versions(tmp_path):
    manifest = manifest_of(gapboost_study().save(tmp_path))
    assert wk.registry.scheme_from_dict(manifest["methods"][0][0]["scheme"]) == wk.schemes.gapboost()
    assert len(manifest["plan"]["tasks"][0]["seeds"]) == 3
    assert manifest["plan"]["versions"]["weightkit"] == wk.__version__
    run(wk.ablate, booster(mine=Idle()), repeats=1).save(tmp_path)
    assert "'mine': Idle()" in manifest_of(tmp_path)["methods"][0][0]["scheme"]
    assert len(contents(tmp_path)) == 3


def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    risky, harmless = (
        ["=1+1", "+x", "-2", "@SUM(A1)", " =x", "\tx", "'=x"],
        ["NA", "007", 'a,"b";=c\nd', "東京"],
    )
    study = run(wk.compare, dict.fromkeys(risky + harmless, booster(1)), repeats=1, scoring="neg_log_loss")
    with (study.save(tmp_path) / "scores.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["method"] for row in rows[:-3]] == [f"'{name}" for name in risky] + harmless
    assert [float(row["score"]) for row in rows] == study.scores["score"].tolist()
    assert_same(wk.Study.load(tmp_path), study)


@pytest.mark.parametrize("failing", range(3))
def test_a_failed_write_leaves_the_earlier_study_whole(stored, monkeypatch, failing):
    study, written = gapboost_study(), iter(range(9))

    def full_disk(descriptor):
        if next(written) == failing:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(FormatError, match="No space left") as caught:
        study.save(stored)
    assert ".weightkit-" not in str(caught.value)
    assert contents(stored) == contents(STORED)


@pytest.mark.parametrize("name", ["scores.csv", "manifest.json"])
def test_a_strangers_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("{}")
    for write in (gapboost_study().save, lambda folder: run(wk.ablate, booster(), out=folder)):
        with pytest.raises(FormatError, match="another folder"):
            write(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


def test_a_missing_folder_and_a_file_in_its_place_are_clear_errors(stored):
    with pytest.raises(FormatError, match="No such file"):
        wk.Study.load(stored / "absent")
    with pytest.raises(FormatError, match="Cannot write"):
        gapboost_study().save(stored / "scores.csv")


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("manifest.json", '"version": 1', '"version": 4', "format version 4.*Upgrade"),
        ("manifest.json", '"version": 1', '"version": "one"', "format version is 'one'"),
        ("manifest.json", '"fits": "', '"fits": "../', "Cannot read"),
        ("manifest.json", '"n_groups": 20', '"n_groups": 2000000000', "groups are wrong"),
        ("manifest.json", '"name": "clip"', '"name": "error"', "distinct names"),
        ("manifest.json", '"kitchen"', '"\\ud800"', "valid Unicode"),
        ("manifest.json", "{", "[" * 100_000, "recursion"),
        ("fits-*", '"repeat":0', '"repeat":7', "not in the manifest"),
        ("fits-*", '"left_out":[', '"left_out":[1,', "too many or too few"),
        ("fits-*", '"clip":0.0', '"clip":NaN', "out of range"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_or_newer_study_is_refused(stored, file, old, new, message):
    path = next(stored.glob(file))
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(FormatError, match=message):
        wk.Study.load(stored)


def test_an_oversized_file_is_refused_unread(stored):
    os.truncate(stored / "manifest.json", storage.LARGEST_MANIFEST + 1)
    with pytest.raises(FormatError, match="at most 32 MB"):
        wk.Study.load(stored)


def places(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        if not (isinstance(key, int) and key > 1):
            yield node, key
            yield from places(child)


WORDS = st.sampled_from(["this", "os:system", "error", "pooled", "model", "baseline", "sweep", "class"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def opens_or_is_refused(folder, n_fits=21):
    try:
        study = wk.Study.load(folder)
    except FormatError as error:
        assert str(folder) in str(error)  # noqa: PT017
    else:
        assert len(study.scores) == n_fits
        assert "scored by" in printed(study)
    assert "this" not in sys.modules


@settings(max_examples=80)
@given(st.sampled_from([STORED, STORED_TASKS, STORED_RULES]), st.data())
def test_any_edit_gives_a_study_or_a_clear_error(scratch, stored, data):
    manifest = manifest_of(stored)
    name = manifest["fits"]
    fits = [json.loads(line) for line in (stored / name).read_text().splitlines()]
    spots = list(places([manifest, fits]))
    node, key = spots[data.draw(st.integers(1, len(spots) - 1))]
    if data.draw(st.booleans()):
        node[key] = data.draw(VALUES)
    else:
        del node[key]
    (scratch / "manifest.json").write_text(json.dumps(manifest))
    (scratch / name).write_text("".join(json.dumps(fit) + "\n" for fit in fits))
    opens_or_is_refused(scratch, {STORED: 21, STORED_TASKS: 20, STORED_RULES: 8}[stored])


@given(
    st.sampled_from(["manifest.json", "fits-*"]), st.integers(0, 4000), st.binary(max_size=8), st.booleans()
)
def test_any_bytes_give_a_study_or_a_clear_error(scratch, file, at, junk, cut):
    shutil.copytree(STORED, scratch, dirs_exist_ok=True)
    path = next(scratch.glob(file))
    whole = path.read_bytes()
    path.write_bytes(whole[:at] + junk + (b"" if cut else whole[at:]))
    opens_or_is_refused(scratch)
