"""Side columns: how they are read, and that they go wherever rows go."""

import datetime
import logging
import pickle
import warnings
import zipfile
from pathlib import Path

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import RegressorMixin, clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import weightkit as wk
from tests.cli.sample_table import run, sample_table
from weightkit.cli import models
from weightkit.core.sharing import SharedFits
from weightkit.core.validation import read_sample
from weightkit.estimators import TransferEstimator
from weightkit.estimators.protocol import fit_on_sample, fit_transfer
from weightkit.model_selection import TargetKFold
from weightkit.rules import Factor
from weightkit.tables import read_table

ROWS = np.arange(60)
X = np.column_stack([ROWS, np.random.default_rng(0).normal(size=60)])
Y = X[:, 1] + np.sin(ROWS) ** 9 / 3
DOMAIN = np.repeat([0, -1], 30)
SIDE = {"row": ROWS.tolist(), "who": [f"secret {row % 7}" for row in ROWS]}


@attrs.frozen
class Aligned(Factor):
    """Doubts the odd rows, and fails unless each row has its own side values. X begins with its number."""

    needs = ("row", "who")

    def log_factor(self, round):
        rows, side = round.sample.X[:, 0].astype(int), round.sample.side
        assert side["row"].tolist() == rows.tolist()
        assert side["who"].tolist() == [SIDE["who"][row] for row in rows]
        return -1.0 * (side["row"] % 2)


@attrs.frozen
class Older(Factor):
    needs = ("age",)

    def log_factor(self, round):
        return -round.sample.side["age"] / 10


class SideMean(RegressorMixin, TransferEstimator):
    def fit_sample(self, sample):
        self.mean_ = sample.side["row"].mean()

    def predict(self, X):
        return np.full(len(X), self.mean_)


SCHEME = attrs.evolve(wk.schemes.gapboost_r(), rules=[Aligned()])


def booster(**settings):
    return wk.BoostingRegressor(SCHEME, n_estimators=2, random_state=0, **settings)


def side_of(side, n_rows=3):
    return read_sample(X[:n_rows], Y[:n_rows], side=side, task="regression")[0].side


DAYS = [datetime.date(2024, 1, day) for day in (3, 1, 2)]


@pytest.mark.parametrize(
    ("values", "expected", "kind"),
    [
        ([3, 1, 2], [3, 1, 2], "i"),
        ([3, None, 2], [3, np.nan, 2], "f"),
        (["a", 1, None], ["a", 1, None], "O"),
        ([(1, 2), (3, 4), (5, 6)], [(1, 2), (3, 4), (5, 6)], "O"),
        (DAYS, DAYS, "O"),
        (np.array(DAYS, dtype="M8[D]"), np.array(DAYS, dtype="M8[D]"), "M"),
        (np.array([[3.0], [1], [2]]), [3, 1, 2], "f"),
        (np.ma.masked_equal([3, -9, 2], -9), [3, np.nan, 2], "f"),
        (pd.Series([3, 1, 2], index=[2, 0, 1]), [3, 1, 2], "i"),
        (pd.Series([3, None, 2], dtype="Int64"), [3, np.nan, 2], "f"),
        (pd.Categorical(["b", "a", "b"]), ["b", "a", "b"], "O"),
    ],
)
def test_a_column_comes_as_given_and_read_only_also_after_a_hand_over(values, expected, kind):
    direct = side_of({"it": values})
    for side in (direct, side_of(direct.to_frame()), pickle.loads(pickle.dumps(direct))):
        assert side["it"].dtype.kind == kind
        assert not side["it"].flags.writeable
        is_missing = pd.isna(pd.Series(expected))
        assert pd.isna(side["it"]).tolist() == is_missing.tolist()
        assert list(side["it"][~is_missing]) == [each for each in expected if not pd.isna(each)]


def test_a_polars_frame_is_read():
    polars = pytest.importorskip("polars")
    side = side_of(polars.DataFrame({"age": [3, None, 2], "who": ["a", None, "b"], "day": DAYS}))
    np.testing.assert_array_equal(side["age"], [3, np.nan, 2])
    assert (side["who"].tolist(), side["day"].tolist()) == (["a", None, "b"], DAYS)


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ({"fine": [1, 2, 3], "age": [1, 2]}, r"'age' has shape \(2,\) and X has 3 rows"),
        ({"age": 5}, r"'age' has shape \(\)"),
        ({"age": np.ones((3, 2))}, r"'age' has shape \(3, 2\)"),
        ([1, 2, 3], "side must be a mapping or a data frame"),
        (pd.Series([1, 2, 3], name="age"), "side must be a mapping or a data frame"),
        (pd.DataFrame(np.ones((3, 2)), columns=["age", "age"]), "2 columns named 'age'"),
    ],
)
def test_a_bad_side_is_refused_by_name(side, message):
    with pytest.raises(wk.WeightkitError, match=message):
        side_of(side)


def test_a_missing_column_is_named_and_can_be_tested_for():
    side = side_of({"age": [1, 2, 3]})
    assert ("agee" in side, side.get("agee"), dict(side_of(None))) == (False, None, {})
    with pytest.raises(wk.WeightkitError, match=r"^There is no side column 'agee'.*Did you mean 'age'"):
        side["agee"]


@given(st.permutations(ROWS.tolist()), st.lists(st.integers(0, 59), max_size=20))
def test_permuting_rows_permutes_side_columns(order, absent):
    frame, weights = pd.DataFrame(SIDE), 1.0 * ~np.isin(ROWS, absent)
    whole, _ = read_sample(X, Y, None, DOMAIN, side=frame, task="regression")
    arguments = X[order], Y[order], weights[order], DOMAIN[order]
    permuted, _ = read_sample(*arguments, side=frame.iloc[order], task="regression")
    kept = [row for row in order if row not in absent]
    for sample in (permuted, whole.take(np.array(kept))):
        assert sample.X[:, 0].tolist() == kept
        assert sample.side.to_frame().to_dict("list") == frame.iloc[kept].to_dict("list")


GRADIENT = {"scheme": wk.Scheme([Aligned()]), "n_estimators": 3, "random_state": 0}
MODELS = {
    "vote": booster(),
    "chosen rounds": booster(select_rounds=2),
    "gradient": wk.GradientTransferRegressor(**GRADIENT),
    "gradient, chosen rounds": wk.GradientTransferRegressor(**GRADIENT, select_rounds=2),
    "early stopping": wk.GradientTransferRegressor(**GRADIENT, n_iter_no_change=1),
    "init": wk.GradientTransferRegressor("gradient_pooled", n_estimators=2, init=booster()),
    "learner": wk.BoostingRegressor("pooled", make_pipeline(FunctionTransformer(), booster())),
    "nested": wk.BoostingRegressor(attrs.evolve(wk.schemes.pooled(), trainer=wk.Boosted(SCHEME, 2))),
    "pipeline": make_pipeline(FunctionTransformer(), booster()),
    "search": wk.TargetSearchCV(booster(), {"scheme__aligned__strength": [0.5, 1]}, cv=2),
    "automatic": wk.AutoTransferRegressor({"mine": booster()}, n_folds=2, random_state=0),
}


@pytest.mark.parametrize("name", MODELS)
def test_they_reach_the_rule_and_are_not_kept(name):
    model = clone(MODELS[name])
    fit_transfer(model, X, Y, sample_weight=1.0 * (ROWS % 7 > 0), sample_domain=DOMAIN, side=SIDE)
    assert np.isfinite(model.predict(X)).all()
    assert b"secret" not in pickle.dumps(model)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "automatic"])
def test_without_them_the_rule_fails_by_name(name):
    with pytest.raises(wk.WeightkitError, match="'row'"):
        fit_transfer(clone(MODELS[name]), X, Y, sample_domain=DOMAIN)


def test_a_model_can_be_fitted_on_some_rows_of_a_sample():
    sample, _ = read_sample(X, Y, None, DOMAIN, side=SIDE, task="regression")
    assert fit_on_sample(SideMean(), sample, np.array([2, 4, 30, 40])).mean_ == 19


def test_diagnostics_that_refit_hand_them_to_their_learner():
    given = {"sample_domain": DOMAIN, "side": SIDE, "n_folds": 2}
    assert wk.diagnostics.rank_sources(X, Y, estimator=booster(), **given)["loss_ratio"].notna().all()
    learner = wk.GradientTransferClassifier(**GRADIENT)
    with warnings.catch_warnings(action="ignore", category=wk.TransferWarning):  # It flips labels on purpose.
        assert 0 <= wk.diagnostics.y_discrepancy(X, Y > 0, estimator=learner, **given) <= 1


def test_they_are_no_features_and_change_no_fold():
    model = wk.BoostingRegressor("gapboost_r", n_estimators=3, select_rounds=3, random_state=0)
    plain, given = (clone(model).fit(X, Y, sample_domain=DOMAIN, side=side) for side in (None, SIDE))
    np.testing.assert_array_equal(plain.validation_losses_, given.validation_losses_)
    np.testing.assert_array_equal(plain.predict(X), given.predict(X))


def test_fits_on_other_side_columns_are_not_shared():
    model = wk.BoostingRegressor("pooled", SideMean())
    with SharedFits(8).active():
        means = [clone(model).fit(X, Y, side={"row": ROWS + shift}).predict(X)[0] for shift in (0, 1)]
    assert means == [29.5, 30.5]


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_cuts_a_frame_and_a_dict_is_told_the_cure(routing):
    cv, params = TargetKFold(DOMAIN, 2), {"sample_domain": DOMAIN, "side": pd.DataFrame(SIDE)}
    with sklearn.config_context(enable_metadata_routing=routing):
        assert np.isfinite(cross_val_score(booster(), X, Y, cv=cv, params=params)).all()
        search = GridSearchCV(booster(), {"n_estimators": [2]}, cv=cv).fit(X, Y, **params)
        with pytest.raises(ValueError, match=r"side=pandas\.DataFrame\(side\)"):
            search.fit(X, Y, **params | {"side": SIDE})


def study(kind, subject, **settings):
    return kind(subject, X, Y, **{"sample_domain": DOMAIN, "side": SIDE, "repeats": 2} | settings)


def test_every_kind_of_study_hands_them_over():
    tasks = wk.datasets.each_target(X, Y, DOMAIN, side=SIDE)
    ablation = study(wk.ablate, booster())
    assert ablation.scores.groupby("method")["score"].mean().loc[["all rules", "no rules"]].nunique() == 2
    for found in (
        ablation,
        study(wk.compare, {name: MODELS[name] for name in ("pipeline", "search")}),
        study(wk.sweep, booster(), grid={"scheme__aligned__strength": [1, 2]}),
        wk.compare_tasks({"mine": booster()}, tasks, repeats=1),
        wk.ablate_tasks(booster(), tasks, repeats=1),
    ):
        assert found.failures.empty


@pytest.mark.parametrize("name", ["gradient", "learner", "nested", "pipeline", "search"])
def test_a_study_refuses_a_missing_column_before_any_fit(name):
    with pytest.raises(wk.WeightkitError, match="'who'"):
        study(wk.compare, {name: MODELS[name]}, side={"row": ROWS})


def test_bench_says_that_it_has_none():
    with pytest.raises(wk.WeightkitError, match=r"needs the side column 'row'.*Use ablate"):
        wk.bench(booster())


def test_a_fit_in_a_study_sees_no_test_rows_values():
    def mean_seen(model, X, y):
        return model.predict(X)[0]

    found = study(wk.compare, {"mine": SideMean()}, cv=[(ROWS[:40], ROWS[40:])], scoring=mean_seen)
    assert found.scores.set_index("method").loc["mine", "score"] == ROWS[:40].mean()


def test_workers_get_them():
    distributed = pytest.importorskip("distributed")
    expected = study(wk.ablate, booster()).scores["score"].tolist()
    with joblib.parallel_config("loky"):
        assert study(wk.ablate, booster(), n_jobs=2).scores["score"].tolist() == expected
    settings = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(1, threads_per_worker=1, silence_logs=logging.ERROR, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        assert study(wk.ablate, booster(), client=client).scores["score"].tolist() == expected


def test_a_study_resumes_on_the_same_columns_in_any_form_and_on_no_others(tmp_path):
    side = SIDE | {"gaps": ["a", None, 3] * 20}
    study(wk.ablate, booster(), out=tmp_path, side=side)
    study(wk.ablate, booster(), out=tmp_path, side=pd.DataFrame(side).iloc[:, ::-1])
    for other in (SIDE, side | {"gaps": ["a", None, 4] * 20}):
        with pytest.raises(wk.WeightkitError, match="differs from this one in its side columns"):
            study(wk.ablate, booster(), out=tmp_path, side=other)


ROLES = {"label": "ill", "domain": "site", "target": "new"}
FLAGS = ["t.csv", "--label", "ill", "--domain", "site", "--target", "new"]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = sample_table().assign(day=pd.date_range("2024-01-01", periods=60), who=SIDE["who"])
    frame.to_csv("t.csv", index=False)
    return frame


def test_a_table_types_its_side_columns_and_keeps_their_gaps(table):
    read = read_table("t.csv", **ROLES, time="day", side=["Income,day", "who", "site"])
    assert read.X.columns.tolist() == ["age", "job"]
    assert read.side.columns.tolist() == ["Income", "day", "who", "site"]
    np.testing.assert_array_equal(read.side["Income"], table["income"])
    assert read.side["day"].tolist() == table["day"].tolist()
    assert (read.side["who"].tolist(), read.side["site"].tolist()) == (SIDE["who"], table["site"].tolist())
    assert "the side column: numbers" in str(read)
    assert read_table("t.csv", **ROLES).side is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [({"side": "agee"}, "--side 'agee' is not a column"), ({"side": "age", "drop": "job,age"}, "both name")],
)
def test_a_table_refuses_a_side_column_that_is_not_there(table, flags, message):
    with pytest.raises(wk.WeightkitError, match=message):
        read_table("t.csv", **ROLES, **flags)


def test_the_commands_hand_them_to_a_scheme_files_rule(table, monkeypatch):
    class Plugin:
        @wk.hookimpl
        def weightkit_components(self):
            return {"older": Older}

    registry = wk.Registry({"mine": Plugin()})
    wk.save_scheme(wk.Scheme([Older()]), "mine.toml", registry)
    monkeypatch.setattr(models, "load_scheme", lambda path: wk.load_scheme(path, registry))
    flags = [*FLAGS, "--scheme", "mine.toml", "--rounds", "2", "--side", "age", "--side", "who"]
    assert "fail" not in run("ablate", *flags, "--repeats", "2")
    run("fit", *flags, "--evaluate", "--out", "m.skops")
    table.drop(columns=["age", "who"]).to_csv("later.csv", index=False)
    run("predict", "m.skops", "later.csv", "--out", "p.csv", "--trust", f"{__name__}.Older")
    assert len(Path("p.csv").read_text().splitlines()) == 61
    with zipfile.ZipFile("m.skops") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())
    assert "no --side" in run("bench", "gapboost", *FLAGS, "--side", "age", code=1)


def test_a_study_takes_a_side_column_that_cannot_be_pickled():
    data = wk.datasets.make_shift(40, 40, random_state=0)
    rows = {"sample_domain": data.sample_domain, "side": {"judge": [lambda: 1] * 80}}
    study = wk.compare(
        {"a": wk.BoostingClassifier("pooled")}, data.X, data.y, n_labelled=10, repeats=2, **rows
    )
    assert len(study.failures) == 0
