"""The gradient estimators, as a user meets them."""

import pickle
import subprocess
import sys

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import weightkit as wk
from tests.data import GRADIENT_SCHEMES, Data, fit, fit_gradient, gradient, make
from weightkit import parts, rules
from weightkit.core import DataError, SchemeError
from weightkit.testing.copies import held_by

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

QUICK = {"n_estimators": 10, "learning_rate": 0.5, "random_state": 0}


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@parametrize_with_checks([wk.GradientTransferClassifier(**QUICK), wk.GradientTransferRegressor(**QUICK)])
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("scheme", GRADIENT_SCHEMES)
def test_a_gradient_scheme_learns_and_records(scheme, n_classes):
    data = make(n_source=200, n_target=60, n_classes=n_classes, n_sources=2, noise=0.2, turn=0.2)
    model = fit_gradient(scheme, data, n_estimators=30, learning_rate=0.3)
    target = data.domain < 0
    assert model.score(data.X[target], data.y[target]) > 0.8
    assert model.sample_weights_.shape == (30, 260)
    assert_allclose(model.sample_weights_.sum(axis=1), 1)
    assert len(model.history_) == model.n_estimators_ == 30
    stages = list(model.staged_predict_proba(data.X) if n_classes else model.staged_predict(data.X))
    assert len(stages) == 30
    assert_allclose(stages[-1], outputs(model, data.X), atol=1e-12)
    if not n_classes:
        error = np.sqrt(np.mean((stages[9] - data.y)[target] ** 2))
        assert model.history_["ensemble_error"].iloc[9] == pytest.approx(error)


def raw_table(n_rows=300):
    rng = np.random.default_rng(0)
    town = rng.choice(["Ayr", "Rye", "Ely", None], n_rows)
    size = np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows))
    X = pd.DataFrame({"noise": rng.normal(size=n_rows), "town": town, "size": size})
    y = 3.0 * (town == "Rye") + np.nan_to_num(size, nan=2.0)
    return Data(
        X.assign(kind=pd.Categorical(rng.choice(["a", "b"], n_rows))), y, np.where(X.index < 250, 0, -1)
    )


@pytest.mark.parametrize("learner", [None, Ridge(), DecisionTreeRegressor(max_depth=3)], ids=str)
def test_raw_frames_and_importances_by_column(learner):
    data = raw_table()
    model = fit_gradient("gradient_pooled", data, learner, n_estimators=40, learning_rate=0.3)
    assert model.score(data.X, data.y) > 0.9
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[[1, 2]].sum() > 0.95
    later = data.X.head(2).assign(town=["Oban", "Rye"], kind=["new", "a"], size=0.0)
    unseen, rye = model.predict(later)
    assert rye > unseen + 1


def test_polars_gives_what_pandas_gives():
    data = raw_table()
    frame = pl.from_pandas(data.X)
    ours = fit_gradient("gradient_gapboost", data._replace(X=frame)).predict(frame)
    assert_allclose(ours, fit_gradient("gradient_gapboost", data).predict(data.X))


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas], ids=["pandas", "polars"])
def test_a_learner_that_picks_columns_by_name_gets_the_frame(convert):
    if convert is pl.from_pandas and sklearn.__version__.startswith("1.6."):
        pytest.skip("this ColumnTransformer cannot read the frames of polars 2")
    data = raw_table()
    data = data._replace(X=convert(data.X.fillna({"town": "none"})))
    learner = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())
    model = fit_gradient("gradient_pooled", data, learner, learning_rate=0.8)
    assert model.score(data.X, data.y) > 0.5
    with pytest.raises(AttributeError, match="permutation_importance"):
        model.feature_importances_  # noqa: B018


def test_sparse_rows_give_what_dense_rows_give():
    data = make(n_classes=0)
    dense = fit_gradient("gradient_pooled", data, Ridge(solver="lsqr", tol=1e-12)).predict(data.X)
    X = sparse.csr_array(data.X)
    model = fit_gradient("gradient_pooled", data._replace(X=X), Ridge(solver="lsqr", tol=1e-12))
    assert_allclose(model.predict(X), dense, atol=1e-6)


def test_the_model_predicts_for_the_target():
    data = make(n_source=300, n_target=60, n_classes=0, n_sources=3, turn=0, noise=0.1)
    shifted = data._replace(y=data.y + np.array([10, 20, -10, 0])[data.domain])
    model = fit_gradient("gradient_pooled", shifted, LinearRegression(), learning_rate=1.0)
    assert np.abs(model.predict(data.X) - data.y).mean() < 0.2


def test_a_learner_that_takes_no_weights_is_resampled():
    data = make(n_classes=0, noise=0.1, turn=0.1)
    model = fit_gradient("gradient_gapboost", data, KNeighborsRegressor(3), learning_rate=0.3)
    assert model.resampled_
    assert model.score(data.X, data.y) > 0.5


def test_a_learner_with_no_penalty_stays_finite_on_a_lone_wrong_row():
    X = np.r_[np.linspace(-1, 1, 100), 1.0][:, np.newaxis]
    y = np.r_[X[:100, 0] > 0, False]
    model = wk.GradientTransferClassifier("gradient_pooled", LinearRegression(), learning_rate=1.0).fit(X, y)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_quantile_loss_covers_its_share_of_new_rows(quantile):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4000, 2))
    y = 5 * X[:, 0] + (0.2 + X[:, 1]) * rng.exponential(size=4000)
    model = wk.GradientTransferRegressor(
        "gradient_pooled", loss="quantile", quantile=quantile, random_state=0
    )
    model.set_params(estimator__max_leaves=4, estimator__min_leaf_weight=50).fit(X[:2000], y[:2000])
    truth = 5 * X[2000:, 0] - (0.2 + X[2000:, 1]) * np.log1p(-quantile)
    assert (y[2000:] <= model.predict(X[2000:])).mean() == pytest.approx(quantile, abs=0.04)
    assert np.abs(model.predict(X[2000:]) - truth).mean() < 0.25


def test_absolute_loss_shrugs_off_outliers():
    data = make(n_source=400, n_classes=0, noise=0.1, turn=0)
    spoilt = data._replace(y=data.y + 1e4 * (np.arange(len(data.y)) % 20 == 0))
    model = fit_gradient("gradient_pooled", spoilt, Ridge(), loss="absolute_error", n_estimators=60)
    assert np.abs(model.set_params(learning_rate=0.2).fit(*spoilt[:2]).predict(data.X) - data.y).mean() < 0.2


@pytest.mark.parametrize("scale", [2.0**-200, 2.0**200])
def test_the_labels_unit_changes_nothing(scale):
    data = make(n_classes=0, turn=3)
    usual = fit_gradient("gradient_gapboost", data)
    assert usual.history_["moved:gap"].sum() > 0
    scaled = fit_gradient("gradient_gapboost", data._replace(y=data.y * scale))
    assert_allclose(scaled.predict(data.X) / scale, usual.predict(data.X), rtol=1e-6)


@pytest.mark.parametrize("wrap", [lambda model: model, FrozenEstimator], ids=["bare", "frozen"])
def test_a_fitted_model_to_start_from_survives_clone(wrap):
    data = make(n_classes=3)
    start = LogisticRegression().fit(data.X[:80], data.y[:80])
    two_classes = (data.domain < 0) & (data.y != 1)
    model = clone(wk.GradientTransferClassifier("gradient_pooled", init=wrap(start), learning_rate=1e-12))
    model.fit(data.X[two_classes], data.y[two_classes])
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_allclose(model.predict_proba(data.X), start.predict_proba(data.X), atol=1e-8)


def test_an_unfitted_model_to_start_from_is_fitted_on_all_rows():
    data = make(n_classes=0)
    model = fit_gradient("gradient_pooled", data, init=Ridge(), learning_rate=1e-12)
    assert_allclose(model.predict(data.X), Ridge().fit(data.X, data.y).predict(data.X), atol=1e-8)
    assert not hasattr(model.init, "coef_")


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_early_stopping_ends_a_fit_on_noise(n_classes):
    data = make(n_target=60, n_classes=n_classes, noise=50)
    model = fit_gradient("gradient_pooled", data, n_estimators=300, learning_rate=0.3, n_iter_no_change=5)
    assert model.n_estimators_ == model.validation_losses_.argmin() + 1 < 15
    assert len(model.validation_losses_) < 60
    assert "held-out" in model.stop_reason_


def test_the_validation_loss_is_that_of_the_held_out_rows():
    data = make(n_target=40)
    train, test = np.arange(100), np.arange(100, 120)
    model = fit_gradient("gradient_fine_tuning", data, cv=[(train, test)])
    alone = fit_gradient("gradient_fine_tuning", Data(*(column[train] for column in data)))
    expected = [log_loss(data.y[test], stage) for stage in alone.staged_predict_proba(data.X[test])]
    assert_allclose(model.validation_losses_, expected)


def test_the_baselines_are_the_same_trees_without_rules():
    data = make(n_classes=0)
    baselines = gradient("gradient_gapboost", data).baselines()
    fitted = {name: model.fit(data.X, data.y, sample_domain=data.domain) for name, model in baselines.items()}
    shares = {name: model.history_["target_share"].iloc[-1] for name, model in fitted.items()}
    assert shares == pytest.approx({"target_only": 1, "pooled": 25 / 105, "balanced": 0.5})
    other_source = data._replace(y=np.where(data.domain < 0, data.y, 1e6))
    again = clone(baselines["target_only"]).fit(*other_source[:2], sample_domain=data.domain)
    assert_array_equal(again.predict(data.X), fitted["target_only"].predict(data.X))


def test_an_ablation_credits_the_gap_rule_on_a_reversed_source():
    data = wk.datasets.make_shift(300, 200, n_features=3, flip=1.0, random_state=0)
    model = wk.GradientTransferClassifier(n_estimators=15, learning_rate=0.3)
    model.set_params(estimator__min_features=1)  # Trees that always see the domain undo much of it unaided.
    study = wk.ablate(model, data.X, data.y, sample_domain=data.sample_domain, n_labelled=40, repeats=2)
    assert list(study.effects.index) == ["gap", "target", "clip"]
    assert study.effects.loc["gap", "shapley"] > 0.1


@pytest.mark.parametrize("learner", [None, Ridge()], ids=str)
def test_a_stored_model_predicts_alike_and_holds_no_rows(learner):
    data = make(n_source=137, n_target=31, n_classes=3)
    model = fit_gradient("gradient_fine_tuning", data, learner, keep_weights=False, n_estimators=2)
    expected, stored = model.predict_proba(data.X), skops.io.dumps(model)
    for copy in (
        pickle.loads(pickle.dumps(model)),
        skops.io.loads(stored, skops.io.get_untrusted_types(data=stored)),
    ):
        assert_array_equal(copy.predict_proba(data.X), expected)
    by_row = [part for part in held_by(model) if isinstance(part, np.ndarray) and 168 in part.shape]
    assert [part is model.row_relevance_ for part in by_row] == [True]


@pytest.mark.parametrize("n_classes", [0, 2])
def test_constant_columns_give_the_constant_model(n_classes):
    data = make(n_classes=n_classes)
    model = gradient("gradient_pooled", data).fit(np.ones((105, 2)), data.y)
    assert outputs(model, np.ones((1, 2))).ravel()[-1] == pytest.approx(data.y.mean())
    assert_array_equal(model.feature_importances_, [0, 0])


@pytest.mark.parametrize(
    ("scheme", "part"),
    [
        ("pooled", "vote=EqualVote"),
        ("tradaboost", "combiner=LastHalf"),
        ("adaboost", "stop=WhenPerfectOrChance"),
        ("multisource_tradaboost", "member=BestSource"),
        (wk.Scheme(trainer=wk.Boosted(wk.Scheme())), "trainer=Boosted"),
        (wk.Scheme(combiner=parts.SoftVote()), "combiner=SoftVote"),
    ],
)
def test_a_part_that_means_nothing_in_a_sum_is_refused_by_name(scheme, part):
    with pytest.raises(SchemeError, match=part):
        fit_gradient(scheme, make())


@attrs.frozen
class Bagging:
    adopts: bool

    def train(self, request):
        trained = request.learn(request.weights)
        return request.adopt(trained.model) if self.adopts else request.learn(request.weights)


@pytest.mark.parametrize("adopts", [False, True])
def test_a_trainer_that_is_no_single_step_is_refused_by_name(adopts):
    with pytest.raises(SchemeError, match="trainer=Bagging"):
        fit_gradient(wk.Scheme(trainer=Bagging(adopts)), make())


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize(
    "scheme",
    ["gapboost", "transferboost", wk.Scheme([rules.SourceDecay()], trainer=parts.Resampled())],
    ids=str,
)
def test_a_scheme_with_the_default_vote_runs_in_a_sum(scheme, n_classes):
    data = make(n_source=200, n_classes=n_classes, n_sources=2, noise=0.2, turn=0.2)
    model = fit_gradient(scheme, data, n_estimators=20, learning_rate=0.3)
    assert model.scheme_.is_stagewise
    assert model.history_.filter(like="moved:").to_numpy().sum() > 0.1
    assert model.score(data.X, data.y) > 0.6


@pytest.mark.parametrize(("n_classes", "name"), [(2, "Classifier"), (0, "Regressor")])
def test_a_voting_estimator_names_the_one_that_runs_a_gradient_scheme(n_classes, name):
    with pytest.raises(SchemeError, match=f"GradientTransfer{name}"):
        fit("gradient_gapboost", make(n_classes=n_classes))


@pytest.mark.parametrize(
    ("n_classes", "settings", "error", "message"),
    [
        (2, {"estimator": LogisticRegression()}, SchemeError, "fits a regressor to each step"),
        (2, {"learning_rate": 0}, SchemeError, "learning_rate"),
        (2, {"n_iter_no_change": 0}, SchemeError, "n_iter_no_change"),
        (2, {"init": "zero"}, SchemeError, "init must be a model"),
        (2, {"init": Ridge()}, SchemeError, "regressor"),
        (2, {"init": LogisticRegression().fit(np.eye(4), [5, 5, 6, 6])}, DataError, "labels"),
        (0, {"loss": "huber"}, SchemeError, "Choose from: squared_error"),
        (0, {"quantile": 0.9}, SchemeError, "loss='quantile'"),
        (0, {"loss": "quantile", "quantile": 1}, SchemeError, "quantile"),
    ],
)
def test_a_bad_setting_is_named(n_classes, settings, error, message):
    with pytest.raises(error, match=message):
        fit_gradient("gradient_gapboost", make(n_classes=n_classes), **settings)


def test_weights_on_a_scale_that_bars_every_split_are_named():
    with pytest.warns(wk.TransferWarning, match="scale it to a mean near 1"):
        fit_gradient("gradient_pooled", make(n_classes=0), sample_weight=np.full(105, 1 / 105))
    with pytest.raises(DataError, match="Scale it to a mean near 1"):
        fit_gradient("gradient_pooled", make(n_classes=0), sample_weight=np.full(105, 1e40))


def test_early_stopping_needs_rows_to_hold_out():
    with pytest.raises(DataError, match="at least two target rows"):
        fit_gradient("gradient_pooled", make(n_target=1), n_iter_no_change=3)


def test_without_openmp_only_trees_fail_and_say_how_to_mend_it():
    script = """
import sys

class NoOpenMP:
    def find_spec(self, name, path=None, target=None):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")

sys.meta_path.insert(0, NoOpenMP())
import weightkit as wk

data = wk.datasets.make_shift(50, 20, random_state=0)
rows = {"X": data.X, "y": data.y, "sample_domain": data.sample_domain}
wk.GradientTransferClassifier(estimator="ridge", n_estimators=2).fit(**rows)
wk.testing.check_rule(wk.rules.Clip())
try:
    wk.GradientTransferClassifier().fit(**rows)
except wk.core.DependencyError as error:
    print(error)
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "apt-get install libgomp1" in printed
