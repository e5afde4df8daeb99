import sys

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import Lasso, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import weightkit as wk
from tests.data import make
from tests.estimators.auto.helpers import auto, houses, linear


@pytest.fixture
def plugin(monkeypatch):
    def near():
        """Nearest target rows."""
        return wk.Candidate(KNeighborsRegressor(3), prior=2.0, rows="target", kind="neighbours")

    registry = wk.Registry(
        {"mine": {"near": near, "step": DecisionTreeRegressor(max_depth=1)}}, autoload=False
    )
    monkeypatch.setattr("weightkit.estimators.auto.own_candidates.default_registry", lambda: registry)
    return registry


def test_a_forest_a_booster_a_scheme_and_a_plugins_candidate_are_averaged(plugin):
    data = make(n_classes=0)
    forest = RandomForestRegressor(5, random_state=1)
    booster = wk.GapBoostRegressor(n_estimators=2, target_domain="elsewhere")
    model = auto(data, [forest, booster, "balanced", wk.Candidate("mine:near", 3.0), "step"], n_folds=3)
    weights = model.report_.candidate_weights
    names = ["target_only", "candidate 1", "candidate 2", "balanced", "mine:near", "step"]
    assert list(model.candidates_) == names
    assert model.candidates_["balanced"] == wk.Candidate(wk.schemes.balanced())
    assert model.candidates_["mine:near"].prior == 6
    assert model.report_.kind_weights.get("neighbours", 0) == weights["mine:near"]
    target = data.domain < 0
    alone = [
        wk.BoostingRegressor("target_only").fit(*data[:2], sample_domain=data.domain),
        clone(forest).fit(data.X, data.y),
        wk.GapBoostRegressor(n_estimators=2).fit(*data[:2], sample_domain=data.domain),
        wk.BoostingRegressor("balanced").fit(*data[:2], sample_domain=data.domain),
        KNeighborsRegressor(3).fit(data.X[target], data.y[target]),
        DecisionTreeRegressor(max_depth=1).fit(data.X, data.y),
    ]
    assert_allclose(
        model.predict(data.X), list(weights.values()) @ np.array([one.predict(data.X) for one in alone])
    )
    assert not hasattr(forest, "estimators_")


def test_a_plugins_candidate_counts_only_when_named(plugin):
    assert [each.summary for each in plugin.components("candidate")] == [
        "Nearest target rows.",
        "A candidate: DecisionTreeRegressor.",
    ]
    candidates = linear(make(n_classes=0), n_folds=2).candidates_
    assert all(isinstance(each.estimator, wk.Scheme) for each in candidates.values())


def test_a_prior_moves_the_weight():
    def weight(prior):
        model = auto(make(), {"one": wk.Candidate("pooled", prior), "two": "pooled"})
        return model.report_.candidate_weights["one"] / model.report_.candidate_weights["two"]

    assert weight(5.0) == pytest.approx(5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"estimator": "ridge"},
        {"extra_candidates": {"mine": wk.Candidate("balanced", 0.2), "other": Ridge()}},
    ],
)
@pytest.mark.usefixtures("small_defaults")
def test_the_candidates_passed_back_in_give_the_same_model_under_the_same_averaging(settings):
    data = make(0, 60, 20, n_classes=0)
    shared = {"averaging": wk.estimators.ExponentialAveraging(), "n_folds": 2}
    model = auto(data, **shared, **settings)
    assert all(isinstance(each, wk.Candidate) for each in model.candidates_.values())
    assert list(model.candidates_) == list(model.report_.candidate_weights)
    again = auto(data, model.candidates_, settings.get("estimator"), **shared)
    assert again.report_.candidate_weights == pytest.approx(model.report_.candidate_weights)
    assert_allclose(again.predict(data.X), model.predict(data.X))


@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("small_defaults")
def test_some_of_the_defaults_passed_back_in_are_the_users_own_whatever_their_names():
    data = houses(0, 100, 20)
    found = auto(data, n_folds=2).candidates_
    names = ["pooled", "trees on a linear model", "target-only forest"]
    named = auto(data, {name: found[name] for name in names}, n_folds=2)
    unnamed = auto(data, [found[name] for name in names], n_folds=2)
    assert list(named.candidates_) == ["target_only", *names]
    assert_allclose(named.predict(data.X), unnamed.predict(data.X))


@pytest.mark.usefixtures("small_defaults")
def test_extra_candidates_join_the_defaults_which_keep_their_priors():
    class Priors:
        def weigh(self, held_out, seed):
            return held_out.priors

    data = make(0, 60, 20, n_classes=0, turn=0)
    before, after = (
        auto(data, extra_candidates=extra, averaging=Priors(), n_folds=2).report_.candidate_weights
        for extra in (None, [wk.Candidate(Ridge(), 0.6)])
    )
    share = after.pop("extra candidate 1")
    assert share == pytest.approx(2 * after["trees on a linear model"])
    assert after == pytest.approx({name: weight * (1 - share) for name, weight in before.items()})
    with pytest.raises(wk.WeightkitError, match="'pooled' is taken"):
        auto(data, extra_candidates=["pooled"])


@attrs.frozen
class Aligned(wk.rules.Factor):
    """Reads a side column, which must be a copy of the labels."""

    needs = ("copy",)

    def log_factor(self, round):
        assert_allclose(round.sample.side["copy"], round.sample.y)
        return np.zeros(round.sample.n_rows)


@pytest.mark.filterwarnings("error")
def test_side_columns_are_cut_with_the_folds_and_a_missing_one_is_refused():
    data = make(0, 40, 12, n_classes=0, turn=0)
    settings = {
        "extra_candidates": {"mine": wk.schemes.gradient_pooled().with_rule("copy", Aligned())},
        "n_folds": 2,
    }
    assert auto(data, ["pooled"], side={"copy": data.y}, **settings).report_.candidate_weights["mine"] > 0
    with pytest.raises(wk.WeightkitError, match="'copy'"):
        auto(data, ["pooled"], **settings)


def test_on_a_raw_table_an_estimator_gets_the_encoding_only_if_it_needs_it():
    by_name = make_pipeline(make_column_transformer((OneHotEncoder(), ["town"])), Ridge())
    candidates = {"by name": by_name, "tree": DecisionTreeRegressor(max_depth=3), "sum": "gradient_pooled"}
    data = houses(0, 150, 20)
    model = auto(data, candidates, n_folds=2)
    assert model.report_.candidate_weights["by name"] < 0.2
    assert model.score(*houses(1, 0, 200)[:2]) > 0.5
    with pytest.warns(wk.TransferWarning, match="Left out 'tree'"):
        auto(data, {"tree": wk.Candidate(DecisionTreeRegressor(), encode=False)}, n_folds=2)


class Declaring(DecisionTreeRegressor):
    penalties = {"ccp_alpha": [0.0, 0.1]}  # noqa: RUF012


@pytest.mark.parametrize(
    ("learner", "penalties", "n_penalties"),
    [
        (GradientBoostingRegressor(n_estimators=2), None, 1),
        (make_pipeline(StandardScaler(), Ridge()), None, 3),
        (TransformedTargetRegressor(Ridge()), None, 3),
        (make_pipeline(StandardScaler(), Lasso(0.01)), None, 3),
        (Declaring(), None, 2),
        (DecisionTreeRegressor(), {"ccp_alpha": [0.01, 0.1]}, 3),
    ],
)
def test_penalties_are_known_or_declared_and_never_guessed_from_a_name(learner, penalties, n_penalties):
    model = auto(make(0, 30, 8, n_classes=0), estimator=learner, penalties=penalties, n_folds=2)
    assert len(model.report_.candidate_weights) == 5 * n_penalties


def test_penalties_must_be_lists():
    with pytest.raises(wk.WeightkitError, match="penalties must map"):
        linear(make(), penalties={"C": 3})


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_a_huge_constant_column_changes_nothing(container):
    data = make(n_classes=0)
    X = container(np.c_[data.X, np.full(105, 1.7e12)])
    model, plain = linear(data._replace(X=X), n_folds=2), linear(data, n_folds=2)
    assert model.candidates_ == plain.candidates_
    assert_allclose(model.predict(X), plain.predict(data.X), atol=0.01)


def test_the_real_cause_is_given_when_target_only_cannot_be_fitted():
    class NeedsValues(HistGradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            if np.isnan(X).all(axis=0).any():
                raise ValueError("a column is empty")
            return super().fit(X, y, sample_weight)

    data = make(0, 60, 60)
    data.X[data.domain < 0, 0] = np.nan
    with pytest.warns(wk.TransferWarning, match="Left out 'target_only'"):
        report = auto(data, ["pooled"], NeedsValues(max_iter=20), n_folds=2).report_
    assert "No target-only model could be fitted" in str(report)
    assert "a column is empty" in report.obstacle


def test_without_openmp_the_trees_are_left_out_with_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    data = make(turn=0, noise=0.3)
    with pytest.warns(wk.TransferWarning, match="Left out the boosted trees.*libgomp"):
        model = auto(data, n_folds=2)
    assert "boosted trees" not in model.report_.kind_weights
    assert model.score(data.X, data.y) > 0.85
