"""Small inputs on which libraries of this kind tend to fail."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import weightkit as wk
from tests.data import EVERY_SCHEME, Data, booster, fit, flipped, make
from weightkit.model_selection import TargetKFold

quietly = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
routing = pytest.mark.parametrize("routed", [False, True])


@pytest.fixture(params=[2, 0], ids=["classes", "numbers"])
def data(request):
    return make(n_classes=request.param)


def pick(data, for_classes, for_numbers):
    return for_numbers if data.y.dtype.kind == "f" else for_classes


def gap(data):
    return pick(data, "gapboost", "gapboost_r")


def output(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@pytest.mark.parametrize(
    "family", [("adaboost", "adaboost_r2"), ("gapboost", "gapboost_r"), ("tradaboost", "tradaboost_r2")]
)
def test_a_perfect_first_member_is_kept_with_a_warning(data, family):
    with pytest.warns(wk.TransferWarning, match="nothing to do.*max_depth"):
        model = fit(pick(data, *family), data, pick(data, DecisionTreeClassifier(), DecisionTreeRegressor()))
    assert_allclose(model.predict(data.X), data.y)
    assert np.isfinite(model.estimator_weights_).all()
    assert model.estimator_weights_[0] > 0


@quietly
@pytest.mark.parametrize("name", ["gapboost", "gapboost_agreement", "transferboost"])
def test_a_flipped_source_loses_weight(name):
    model = fit(name, flipped(), n_estimators=20)
    assert model.estimator_weights_.min() >= 0
    assert model.history_["source_share"].iloc[-1] < model.history_["source_share"].iloc[0] - 0.3


def test_tradaboost_on_a_flipped_source_names_a_scheme_that_recovers():
    with pytest.warns(wk.TransferWarning, match="'gapboost_agreement'"):
        model = fit("tradaboost", flipped(), n_estimators=20)
    assert model.estimator_weights_.min() >= 0
    unseen = flipped(1, 0, 400)
    assert fit("gapboost_agreement", flipped(), n_estimators=20).score(unseen.X, unseen.y) > 0.8


def test_a_regression_that_a_negated_source_ruins_names_a_cure():
    X, y, domain = make(0, 200, 10, n_classes=0, noise=0.1, turn=0)
    with pytest.warns(wk.TransferWarning, match="AutoTransferRegressor"):
        model = fit("tradaboost_r2", Data(X, np.where(domain < 0, y, -3 * y), domain))
    assert model.estimator_weights_.min() >= 0


@quietly
@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
def test_every_record_has_one_length_and_a_stop_reason(name, n_classes):
    data = make(0, 30, 6, n_classes=n_classes, noise=3)
    model = fit(name, data, n_estimators=2 if "two_stage" in name else 30)
    stages = list(model.staged_predict(data.X))
    records = [
        model.estimator_weights_,
        model.estimator_errors_,
        model.history_,
        model.sample_weights_,
        stages,
    ]
    assert {len(record) for record in records} == {len(model.estimators_)}
    assert (model.stop_reason_ == "every round ran") <= (len(stages) == model.n_estimators)
    assert_allclose(stages[-1], model.predict(data.X))


@quietly
def test_a_huge_step_keeps_the_weights_finite_and_shows_the_shares(data):
    model = booster(gap(data), data).set_params(scheme__gap__rho=-5000.0, n_estimators=30)
    model.fit(data.X, data.y, sample_domain=data.domain)
    assert_allclose(model.sample_weights_.sum(axis=1), 1)
    assert_allclose(model.history_["source_share"], model.sample_weights_[:, data.domain >= 0].sum(axis=1))


@pytest.mark.parametrize(
    "learner",
    [SVC(), LogisticRegression(C=0.1), wk.learners.Logistic(C=0.1), SVR(), Ridge(50), wk.learners.Ridge(50)],
)
def test_round_one_equals_the_plain_learner_for_auxiliary_fits_too(learner):
    X, y, domain = data = make(n_classes=2 * sklearn.base.is_classifier(learner))
    seen = {}

    class Peek(wk.rules.Factor):
        def log_factor(self, round):
            seen.update({rows: round.fit(rows).model for rows in ("all", "source", "target")})
            return np.zeros(len(y))

    fit(wk.Scheme([Peek()], **wk.schemes.pooled().slots), data, learner)
    method = "decision_function" if hasattr(learner, "decision_function") else "predict"
    for name, rows in [("all", domain > -9), ("source", domain >= 0), ("target", domain < 0)]:
        plain = clone(learner).fit(X[rows], y[rows])
        assert_allclose(getattr(seen[name], method)(X), getattr(plain, method)(X), atol=1e-6)


def equivalence_cases():
    cases = [case for case in EVERY_SCHEME if "two_stage" not in case[0]]
    return [*cases, (wk.schemes.gapboost(gamma_max=0.008), 2), (wk.schemes.gapboost_r(gamma_max=0.005), 0)]


@quietly
@pytest.mark.parametrize(("scheme", "n_classes"), equivalence_cases())
def test_integer_weights_are_repeated_rows_and_zero_is_absent(scheme, n_classes):
    data = make(n_classes=n_classes, n_sources=2)
    counts = np.random.default_rng(0).integers(0, 4, len(data.y))
    learner = pick(data, wk.learners.Logistic(C=0.05), wk.learners.Ridge(20))
    weighted = fit(scheme, data, learner, counts)
    repeated = fit(scheme, Data(*(np.repeat(column, counts, axis=0) for column in data)), learner)
    assert_allclose(output(weighted, data.X), output(repeated, data.X), atol=1e-6)
    assert_allclose(weighted.history_["effective_size"], repeated.history_["effective_size"], rtol=1e-6)
    assert_array_equal(
        weighted.row_relevance_ == 0, (counts == 0) | ((scheme == "target_only") & (data.domain >= 0))
    )


def test_a_row_of_weight_zero_may_hold_anything(data):
    spoilt = Data(np.r_[data.X, [[np.nan] * 4]], np.r_[data.y, 99], np.r_[data.domain, 7])
    model = fit(gap(data), spoilt, sample_weight=np.r_[np.ones(len(data.y)), 0])
    assert_array_equal(output(model, data.X), output(fit(gap(data), data), data.X))


def test_a_learner_without_weights_is_resampled_with_a_seed(data):
    learner = pick(data, KNeighborsClassifier(), KNeighborsRegressor())
    first, again, other = (fit(gap(data), data, learner, random_state=seed) for seed in (0, 0, 1))
    assert_array_equal(
        first.estimators_[0].predict(data.X), clone(learner).fit(data.X, data.y).predict(data.X)
    )
    assert_array_equal(first.sample_weights_, again.sample_weights_)
    assert not np.allclose(first.sample_weights_, other.sample_weights_)
    assert first.estimators_[1].n_samples_fit_ == len(data.y)


@routing
def test_weights_reach_the_last_step_of_a_pipeline(data, routed):
    last = pick(data, LogisticRegression(), Ridge())
    nested = make_pipeline(StandardScaler(with_mean=False, with_std=False), make_pipeline(last))
    with sklearn.config_context(enable_metadata_routing=routed):
        assert_allclose(
            fit(gap(data), data, nested).sample_weights_, fit(gap(data), data, last).sample_weights_
        )


@quietly
def test_missing_values_and_categories_reach_the_learner(data):
    frame = pd.DataFrame(data.X, columns=list("abcd")).mask(data.X > 1.5)
    frame["kind"] = pd.Categorical(np.where(data.X[:, 0] > 0, "high", "low"))
    forest = pick(data, HistGradientBoostingClassifier, HistGradientBoostingRegressor)(
        max_iter=3, min_samples_leaf=3
    )
    model = fit(gap(data), data._replace(X=frame), forest, n_estimators=2)
    assert model.estimators_[1].is_categorical_.tolist() == [False] * 4 + [True]
    assert model.predict(frame).shape == data.y.shape


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_text_reaches_the_learner(data, container):
    texts = [
        " ".join(f"w{column}{'up' if value > 0 else 'down'}" for column, value in enumerate(row))
        for row in data.X
    ]
    last = pick(data, LogisticRegression(), Ridge())
    model = fit(gap(data), data._replace(X=container(texts)), make_pipeline(CountVectorizer(), last))
    counts = CountVectorizer().fit_transform(texts)
    assert_allclose(
        output(model, container(texts)), output(fit(gap(data), data._replace(X=counts), last), counts)
    )


@pytest.mark.parametrize(
    "container",
    [
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.coo_matrix,
        lambda X: pd.DataFrame(X, columns=list("abcd"), index=range(len(X), 0, -1)),
        lambda X: pl.DataFrame(X, schema=list("abcd")),
    ],
)
def test_every_container_gives_the_same_model(data, container):
    model = fit(gap(data), data._replace(X=container(data.X)))
    assert_allclose(output(model, container(data.X)), output(fit(gap(data), data), data.X), atol=1e-5)


@quietly
def test_lightgbm_is_a_learner(data):
    learner = pick(data, LGBMClassifier, LGBMRegressor)(
        n_estimators=20, min_child_samples=3, verbose=-1, n_jobs=1
    )
    frame = pd.DataFrame(data.X, columns=list("abcd"))
    assert fit(gap(data), data._replace(X=frame), learner, n_estimators=3).score(frame, data.y) > 0.7


def test_reordered_columns_are_refused(data):
    frame = pd.DataFrame(data.X, columns=list("abcd"))
    with pytest.raises(ValueError, match="feature names should match"):
        fit(gap(data), data._replace(X=frame)).predict(frame[list("dcba")])


@routing
def test_last_in_a_pipeline_every_row_is_transformed(data, routed):
    X = 50 + 9 * data.X
    pipeline = make_pipeline(StandardScaler(), booster(gap(data), data))
    keyword = "sample_domain" if routed else f"{pipeline.steps[-1][0]}__sample_domain"
    with sklearn.config_context(enable_metadata_routing=routed):
        pipeline.fit(X, data.y, **{keyword: data.domain})
    scaled = StandardScaler().fit_transform(X)
    assert_allclose(output(pipeline, X), output(fit(gap(data), data._replace(X=scaled)), scaled))


@routing
def test_searches_train_on_the_source_and_score_target_rows(data, routed):
    X, y, domain = data
    model, cv = booster(gap(data), data), TargetKFold(domain, 3)
    grid = {"scheme__clip__cap": [0.005, 1.0], pick(data, "estimator__C", "estimator__alpha"): [0.01, 100.0]}
    with sklearn.config_context(enable_metadata_routing=routed):
        scores = cross_val_score(model, X, y, cv=cv, params={"sample_domain": domain})
        search = GridSearchCV(model, grid, cv=cv, scoring=pick(data, "neg_brier_score", None))
        search.fit(X, y, sample_domain=domain)
    by_hand = [fit(gap(data), Data(X[a], y[a], domain[a])).score(X[b], y[b]) for a, b in cv.split(X)]
    assert_allclose(scores, by_hand)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    assert search.best_estimator_.scheme_.rules["clip"].cap == search.best_params_["scheme__clip__cap"]


@quietly
@pytest.mark.parametrize(
    "learner", [None, SVC(), RidgeClassifier(), KNeighborsClassifier(), SVC(decision_function_shape="ovo")]
)
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("scheme", ["gapboost", "pooled"])
def test_the_three_outputs_agree_for_any_learner(scheme, n_classes, learner):
    data = make(n_classes=n_classes)
    model = fit(scheme, data, learner)
    probabilities, scores = model.predict_proba(data.X), model.decision_function(data.X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.predict(data.X), probabilities.argmax(axis=1))
    assert_array_equal(model.predict(data.X), scores > 0 if n_classes == 2 else scores.argmax(axis=1))
    assert_array_equal(list(model.staged_decision_function(data.X))[-1], scores)
    assert_array_equal(list(model.staged_predict_proba(data.X))[-1], probabilities)


def test_probabilities_are_not_squashed_with_many_classes():
    data = make(0, 400, 60, n_classes=10, noise=0.1, turn=0)
    assert np.median(fit("gapboost", data).predict_proba(data.X).max(axis=1)) > 0.6


@pytest.mark.parametrize(
    "labels", [[-1, 1], ["no", "yes"], [False, True], np.array(["a", "b"], dtype=object)]
)
def test_the_same_labels_come_back(labels):
    data, labels = make(), np.asarray(labels)
    predicted = fit("gapboost", data._replace(y=labels[data.y])).predict(data.X)
    assert predicted.dtype == labels.dtype
    assert_array_equal(predicted, labels[fit("gapboost", data).predict(data.X)])


def test_masked_target_labels_are_refused():
    data = make()
    with pytest.raises(ValueError, match=r"masked.*skada"):
        fit("gapboost", data._replace(y=np.where(data.domain < 0, -1, data.y)))
    data = make(n_classes=0)
    with pytest.raises(ValueError, match=r"missing \(NaN\) for 25 rows"):
        fit("gapboost_r", data._replace(y=np.where(data.domain < 0, np.nan, data.y)))


@pytest.mark.parametrize("scheme", ["gapboost", wk.schemes.tradaboost(soft=True), "transferboost"])
@pytest.mark.parametrize("lacking", [0, -1])
@quietly
def test_a_class_may_be_missing_from_one_domain(scheme, lacking):
    data = make(n_classes=3)
    rows = (data.domain != lacking) | (data.y != 1)
    model = fit(scheme, Data(*(column[rows] for column in data)))
    assert model.predict_proba(data.X).shape == (105, 3)
    assert model.score(data.X, data.y) > 0.5


@pytest.mark.parametrize("scheme", ["gapboost", "tradaboost", "transferboost", "target_only"])
def test_a_one_class_target_works_with_a_warning(scheme):
    data = make()
    rows = (data.domain >= 0) | (data.y == 1)
    with pytest.warns(wk.TransferWarning, match="one class only, 1"):
        model = fit(scheme, Data(*(column[rows] for column in data)))
    assert_allclose(model.predict_proba(data.X).sum(axis=1), 1)


@quietly
@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
def test_one_target_row_works_with_a_warning(name, n_classes):
    data = make(0, 40, 1, n_classes=n_classes)
    with pytest.warns(wk.TransferWarning, match="one target row"):
        model = fit(name, data, n_estimators=3)
    assert np.isfinite(output(model, data.X)).all()


@pytest.mark.parametrize("values", [[0, 1], [False, True], ["books", "kitchen"]])
def test_domains_without_a_target_are_refused(data, values):
    named = data._replace(domain=np.where(data.domain < 0, values[1], values[0]))
    with pytest.raises(ValueError, match=rf"target_domain=.*{values[0]}.*{values[1]}"):
        fit(gap(data), named)
    assert_array_equal(
        fit(gap(data), named, target_domain=values[1]).sample_weights_, fit(gap(data), data).sample_weights_
    )


@pytest.mark.parametrize(("name", "n_classes"), EVERY_SCHEME)
def test_forgotten_domains_warn_if_the_scheme_needs_a_source(name, n_classes):
    data = make(n_classes=n_classes)._replace(domain=None)
    if name in ("adaboost", "adaboost_r2", "pooled"):
        assert fit(name, data).domain_shares_.columns.tolist() == ["target"]
    else:
        with pytest.warns(wk.TransferWarning, match="Pass sample_domain"):
            fit(name, data, n_estimators=2)


@quietly
def test_forgotten_domains_fit_as_plain_boosting():
    data = make()._replace(domain=None)
    assert_allclose(
        fit("gapboost", data, n_estimators=2).sample_weights_,
        fit("adaboost", data, n_estimators=2).sample_weights_,
    )


def test_a_fit_has_no_side_effects(data):
    weights, learner = (
        np.ones(len(data.y)),
        pick(data, DecisionTreeClassifier, DecisionTreeRegressor)(max_depth=2),
    )
    watched = lambda: pickle.dumps((data, weights, learner, np.random.get_state(), sklearn.get_config()))  # noqa: E731, NPY002
    before = watched()
    fit(gap(data), data, learner, weights, random_state=None)
    assert watched() == before


def test_importing_switches_nothing_on_and_loads_no_edge():
    edges = "{'matplotlib', 'typer', 'jinja2', 'dask', 'distributed', 'hypothesis', 'pytest'}"
    program = "import sys, sklearn, weightkit; routing = sklearn.get_config()['enable_metadata_routing']"
    program += f"; print(routing, {edges} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False set()"


def test_the_history_separates_the_rounds_error_from_the_ensembles(data):
    model, target = fit(gap(data), data), data.domain < 0
    misses = [stage - data.y[target] for stage in model.staged_predict(data.X[target])]
    expected = np.mean(np.square(misses), axis=1) ** pick(data, 1, 0.5)
    assert_allclose(model.history_["ensemble_error"], expected)
    assert_allclose(model.history_["error"], model.estimator_errors_)


@quietly
@pytest.mark.parametrize("name", [name for name, n_classes in EVERY_SCHEME if not n_classes])
def test_awkward_numbers_give_a_sensible_result(name):
    data = make(0, 40, 10, n_classes=0, noise=0, turn=0)
    for constant in (0.0, 3.3):
        assert_allclose(
            fit(name, data._replace(y=np.full(50, constant)), n_estimators=3).predict(data.X), constant
        )
    exact = fit(name, data, sklearn.linear_model.LinearRegression(), n_estimators=3)
    assert_allclose(exact.predict(data.X), data.y, atol=1e-9)
    outlier = data._replace(y=np.r_[1e12, data.y[1:]])
    model = fit(name, outlier, DecisionTreeRegressor(max_depth=4), n_estimators=3)
    assert np.median(np.abs(model.predict(data.X) - data.y)) < data.y.std()
