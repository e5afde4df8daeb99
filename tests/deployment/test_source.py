"""A stored model as the source of the next."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from lightgbm import LGBMRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from tests.cli.sample_table import run
from weightkit.core import DataError
from weightkit.deployment import TableModel, load_model, save_model
from weightkit.deployment.source import freeze_source, load_source
from weightkit.estimators import ResidualTransferClassifier
from weightkit.tables import Schema, read_table

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(seed, names=("a", "b")):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(30, len(names))), columns=list(names))
    return X, X.iloc[:, 0] * 3 + X.iloc[:, 1] + rng.normal(size=30) / 10


def count_calls(monkeypatch, kind, method):
    calls, original = [], getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda self, X: calls.append(len(X)) or original(self, X))
    return calls


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_each_update_in_python_adds_a_constant(task, monkeypatch):
    first, kind, method = {
        "regression": (LinearRegression, wk.AutoTransferRegressor, "predict"),
        "classification": (LogisticRegression, wk.AutoTransferClassifier, "predict_proba"),
    }[task]
    X, y = rows(0)
    y = y if task == "regression" else y > 0
    model, sizes = first().fit(X, y), []
    for _ in range(4):
        model = kind(["target_only"], n_folds=2, source_model=FrozenEstimator(model), random_state=0).fit(
            X, y
        )
        sizes.append(len(pickle.dumps(model)))
    assert sizes[3] < 5 * sizes[0]
    calls = count_calls(monkeypatch, first, method)
    pickle.loads(pickle.dumps(model)).predict(X)
    assert calls == [30]


def test_workers_do_not_copy_the_source(monkeypatch):
    X, y = rows(0)
    source = FrozenEstimator(LinearRegression().fit(X, y))
    model = wk.AutoTransferRegressor(["target_only"], n_folds=2, source_model=source, n_jobs=2).fit(X, y)
    calls = count_calls(monkeypatch, LinearRegression, "predict")
    model.predict(X)
    assert calls == [30]


def test_correcting_the_sources_outputs_is_predicting_even_with_a_new_class():
    X, y = rows(0)
    source = FrozenEstimator(LogisticRegression().fit(X, np.where(y > 0, "c", "a")))
    model = ResidualTransferClassifier(source).fit(X, np.select([y > 1, y < -1], ["c", "a"], "b"))
    np.testing.assert_allclose(model.correct(X, source.predict_proba(X)), model.predict_proba(X), rtol=1e-12)


def test_each_update_of_a_file_adds_a_constant_and_asks_for_the_first_ones_consent(monkeypatch):
    X, y = rows(0)
    skops.io.dump(make_pipeline(FunctionTransformer(pd.DataFrame), LinearRegression()).fit(X, y), "0")
    [needed] = skops.io.get_untrusted_types(file="0")
    X.assign(y=y).to_csv("t.csv", index=False)
    for n in (1, 2, 3):
        printed = run("fit", "t.csv", "--label", "y", "--source-model", n - 1, "--out", n, "--trust", needed)
        assert f"to open it, pass --trust {needed}" in printed
    assert Path("3").stat().st_size < 3.5 * Path("1").stat().st_size
    with pytest.raises(wk.WeightkitError, match=f"does not know: {needed}"):
        load_model("3")
    model = pickle.loads(pickle.dumps(load_model("3", trusted=[needed])))
    calls = count_calls(monkeypatch, LinearRegression, "predict")
    assert np.abs(model.predict(X) - y).mean() < 0.5
    assert calls == [30]


def test_each_update_that_python_saves_adds_a_constant():
    X, y = rows(0)
    X.assign(y=y).to_csv("t.csv", index=False)
    table = read_table("t.csv", label="y", source_schema=Schema(()))
    previous, sizes = LinearRegression().fit(X, y), []
    for _ in range(4):
        update = wk.AutoTransferRegressor(["target_only"], n_folds=2, source_model=FrozenEstimator(previous))
        model = TableModel(update).fit(table)
        save_model(model, "m.skops")
        sizes.append(Path("m.skops").stat().st_size)
        previous = load_model("m.skops").estimator_
    assert sizes[3] < 5 * sizes[0]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(previous)).predict(X), model.predict(X))


def frozen_on(model, frame):
    skops.io.dump(model, "s.skops")
    frame.to_csv("t.csv", index=False)
    table = read_table("t.csv", label="y", source_schema=Schema(()))
    return freeze_source(load_source("s.skops", ()), table), table


def trees(X, y):
    return LGBMRegressor(n_estimators=3, min_child_samples=2, min_data_per_group=1, n_jobs=1, verbose=-1).fit(
        X, y
    )


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("names", [("blood pressure", "a_b c"), (" two  spaces ", "Wiek (lata) ż")])
def test_lightgbms_names_are_matched(names, as_array):
    X, y = rows(0, names)
    model = trees(X.to_numpy() if as_array else X, y)
    frozen, table = frozen_on(model, (X if as_array else X.iloc[:, ::-1]).assign(y=y))
    np.testing.assert_allclose(frozen.predict(table.X), model.booster_.predict(X.to_numpy()))


def test_lightgbms_categories_keep_their_codes():
    X, y = rows(0)
    X["blood type"] = pd.Categorical(np.where(y > 0, "O", "A"), ["O", "B", "A"])
    model = trees(X[["blood type"]], y)
    frozen, table = frozen_on(model, X.assign(y=y))
    np.testing.assert_allclose(frozen.predict(table.X), model.predict(X[["blood type"]]))
    assert np.ptp(frozen.predict(table.X)) > 0


def test_two_columns_with_one_lightgbm_name_are_refused():
    X, y = rows(0, ("blood pressure", "age"))
    with pytest.raises(DataError, match="could be 'blood pressure' or 'blood_pressure'"):
        frozen_on(trees(X, y), X.assign(blood_pressure=X["age"] + 1, y=y))
