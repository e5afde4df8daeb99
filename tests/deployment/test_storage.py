import io
import json
import os
import pickle
import zipfile
from pathlib import Path

import attrs
import numpy as np
import pytest
import skops.io
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from tests.tables.helpers import CLEAN, FRAME, read
from weightkit.core import FormatError
from weightkit.deployment import TableModel, load_model, save_model, storage, trusted
from weightkit.deployment.storage import load_archive
from weightkit.tables import TableEncoder


@attrs.frozen
class Homemade(wk.rules.Factor):
    def log_factor(self, round):
        return round.member.loss


@pytest.fixture
def model():
    model = TableModel(make_pipeline(TableEncoder(), wk.BoostingClassifier("pooled"))).fit(read(CLEAN))
    save_model(model, "m.skops")
    return model


def rewrite(**members):
    with zipfile.ZipFile("m.skops") as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile("m.skops", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (
            contents | {name.replace("_", "."): each for name, each in members.items()}
        ).items():
            archive.writestr(name, content)


def test_a_loaded_model_predicts_the_same_from_files_and_frames(model):
    loaded = load_model("m.skops")
    np.testing.assert_array_equal(loaded.predict_proba("t.csv"), model.predict_proba(FRAME))
    assert loaded.schema_ == model.schema_
    assert next(iter(loaded.importances_)) == "age"
    assert not hasattr(loaded, "predict_interval")


def test_an_estimator_of_another_library_gets_the_pooled_rows():
    table = read(CLEAN)
    plain = make_pipeline(TableEncoder(), LogisticRegression())
    np.testing.assert_array_equal(
        TableModel(plain).fit(table).predict(FRAME), plain.fit(table.X, table.y).predict(table.X)
    )
    with pytest.raises(wk.WeightkitError, match="read_table"):
        TableModel(plain).fit(FRAME)


def test_another_type_needs_consent_or_registration(monkeypatch):
    booster = wk.BoostingClassifier(wk.Scheme([Homemade()]), n_estimators=2)
    save_model(TableModel(make_pipeline(TableEncoder(), booster)).fit(read(CLEAN)), "m.skops")
    name = f"{Homemade.__module__}.Homemade"
    with pytest.raises(FormatError, match=f"does not know: {name}. .*--trust"):
        load_model("m.skops")
    assert load_model("m.skops", trusted=[name]).label_ == "ill"

    class Plugin:
        @wk.hookimpl
        def weightkit_components(self):
            return {"homemade": Homemade}

    monkeypatch.setattr(
        trusted, "default_registry", lambda: wk.Registry(plugins={"mine": Plugin()}, autoload=False)
    )
    assert load_model("m.skops").label_ == "ill"


def test_a_function_in_the_file_is_refused(model):
    model.estimator_.steps.insert(0, ("hook", FunctionTransformer(os.getcwd)))
    save_model(model, "m.skops")
    with pytest.raises(FormatError, match=r"does not know: \w+\.getcwd"):
        load_model("m.skops")


def test_damaged_and_foreign_files_are_refused(model):
    whole = Path("m.skops").read_bytes()
    flipped = whole[:200] + bytes(50) + whole[250:]
    for content in (b"", whole[: len(whole) // 2], whole[:-5], flipped, pickle.dumps(model), CLEAN.encode()):
        Path("m.skops").write_bytes(content)
        with pytest.raises(FormatError, match="truncated, damaged or not a model file"):
            load_model("m.skops")
    skops.io.dump(LogisticRegression(), "m.skops")
    with pytest.raises(FormatError, match="a skops file, but not a model"):
        load_model("m.skops")
    with pytest.raises(FormatError, match="no model file"):
        load_model("absent.skops")


def test_a_newer_format_is_refused_before_its_contents_are_read(model):
    rewrite(weightkit_json='{"version": 2}', schema_json="anything")
    with pytest.raises(FormatError, match=r"version 2.*Upgrade weightkit"):
        load_model("m.skops")


def test_another_scikit_learn_gets_one_warning(model):
    rewrite(weightkit_json=json.dumps({"version": 1, "packages": {"scikit-learn": "0.1"}}))
    with pytest.warns(wk.TransferWarning, match="scikit-learn 0.1"):
        load_model("m.skops")


@pytest.mark.parametrize("member", ["schema_json", "big_npy", "big_npz", None])
def test_an_oversized_file_is_refused_unopened(model, member, monkeypatch):
    monkeypatch.setattr(storage, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr(storage, "MAX_JSON_BYTES", 500_000)
    matrix = io.BytesIO()
    sparse.save_npz(matrix, sparse.csr_matrix(np.ones((400, 400))))
    contents = {"schema_json": bytes(600_000), "big_npy": bytes(2_000_000), "big_npz": matrix.getvalue()}
    rewrite(**{member: contents[member]}) if member else os.truncate("m.skops", 2_000_000)
    with pytest.raises(FormatError, match="too large"):
        load_model("m.skops")


def test_a_failed_write_leaves_the_earlier_file_whole(model, monkeypatch):
    before = Path("m.skops").read_bytes()
    with pytest.raises(FormatError, match=r"takes a TableModel, not \w+\. Store that with"):
        save_model(model.estimator_, "m.skops")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        with pytest.raises(FormatError, match="Cannot write"):
            save_model(model, "m.skops")
    monkeypatch.setattr(TableEncoder, "__getstate__", lambda _: 1 / 0)
    with pytest.raises(FormatError, match="cannot store"):
        save_model(model, "m.skops")
    assert Path("m.skops").read_bytes() == before


def test_a_stored_generator_cannot_name_a_function_to_call(monkeypatch):
    calls = []
    monkeypatch.setattr(np.random, "recorder", lambda *arguments: calls.append(arguments), raising=False)
    altered = io.BytesIO()
    stored = io.BytesIO(skops.io.dumps(np.random.default_rng(0)))
    with zipfile.ZipFile(stored) as archive, zipfile.ZipFile(altered, "w") as copy:
        for name in archive.namelist():
            copy.writestr(name, archive.read(name).replace(b"PCG64", b"recorder"))
    with pytest.raises(FormatError):
        load_archive(altered.getvalue(), "m.skops", ())
    assert calls == []


def test_a_model_file_holds_no_trace_and_the_model_keeps_its_own():
    booster = wk.BoostingClassifier("adaboost", n_estimators=2, keep_weights=True)
    model = TableModel(make_pipeline(TableEncoder(), booster)).fit(read(CLEAN))
    save_model(model, "m.skops")
    loaded = load_model("m.skops")
    assert hasattr(model.estimator_[-1], "trace_")
    assert not hasattr(loaded.estimator_[-1], "trace_")
    np.testing.assert_array_equal(loaded.predict_proba(FRAME), model.predict_proba(FRAME))
