import copy
import pickle
import subprocess
import sys

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.utils.class_weight import compute_sample_weight

import weightkit as wk
from tests.integrations.helpers import (
    N_ROUNDS,
    N_ROWS,
    OWN,
    TILT,
    Breaks,
    Hard,
    Tilt,
    X,
    Y,
    make_loop,
    outputs_seen,
    replayed_objective,
    weighted_objective,
)
from weightkit.core import DataError, SchemeError
from weightkit.integrations import LightGBMCallback

# Left alone, LightGBM chooses between rows and columns by timing both.
BASE = {"verbose": -1, "num_leaves": 7, "learning_rate": 0.3, "n_jobs": 1, "force_col_wise": True}
BINARY = {"objective": "binary"}
ESTIMATOR = BASE | {"n_estimators": N_ROUNDS}
y = Y["binary"]


def dataset(labels=y, **fields):
    return lightgbm.Dataset(X, labels, free_raw_data=False, **fields)


def train(params, data, loop=None, n_trees=N_ROUNDS, callbacks=(), **settings):
    ours = [] if loop is None else [LightGBMCallback(loop)]
    return lightgbm.train(BASE | params, data, n_trees, callbacks=[*ours, *callbacks], **settings)


def assert_same(model, other):
    assert_allclose(model.predict(X, raw_score=True), other.predict(X, raw_score=True), atol=1e-5)


@pytest.mark.parametrize("rules", [[Hard()], [Tilt(), Hard()]], ids=["from even", "from uneven"])
@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
@pytest.mark.parametrize(
    ("params", "labels", "loss", "hessian_factor"),
    [
        (BINARY, "binary", "logistic", 1),
        ({"objective": "xentropy"}, "binary", "logistic", 1),
        ({"objective": "multiclass", "num_class": 3}, "classes", "softmax", 3 / 2),
        ({"objective": "ova", "num_class": 3}, "classes", "one-vs-all", 1),
        ({}, "number", "squared", 1),
        ({"objective": "poisson"}, "positive", "poisson", np.exp(0.7)),
    ],
)
def test_it_matches_a_custom_objective(params, labels, loss, hessian_factor, own, rules):
    labels, params = Y[labels], params | {"boost_from_average": False}
    loop, twin = make_loop(labels, rules), make_loop(labels, rules)
    model = train(params, dataset(labels, weight=own), loop)
    objective = weighted_objective(twin, loss, labels, own, hessian_factor)
    assert_same(model, train(params | {"objective": objective}, dataset(labels)))
    assert loop.n_updates == N_ROUNDS
    assert_allclose(loop.trace.weights[:-1], twin.trace.weights, rtol=1e-5)
    assert np.abs(model.predict(X) - train(params, dataset(labels, weight=own)).predict(X)).max() > 0.02


@pytest.mark.parametrize(
    ("objective", "labels", "loss"), [("binary", "binary", "logistic"), ("l2", "number", "squared")]
)
@pytest.mark.parametrize(
    "params",
    [
        {"bagging_fraction": 0.7, "bagging_freq": 3},
        {"subsample": 0.4, "subsample_freq": 1, "feature_fraction": 0.6},
        {"data_sample_strategy": "goss", "learning_rate": 0.5},
        # With a custom objective dart's draws vary from run to run, so here it drops every tree.
        {"boosting": "dart", "drop_rate": 1, "skip_drop": 0, "uniform_drop": True},
        {"force_row_wise": True, "force_col_wise": False},
        {"extra_trees": True},
        {"linear_tree": True},
    ],
    ids=lambda params: next(iter(params)),
)
def test_random_draws_are_those_of_a_custom_objective(params, objective, labels, loss):
    labels, params = Y[labels], params | {"boost_from_average": False}
    loop = make_loop(labels)
    model = train(params | {"objective": objective}, dataset(labels), loop)
    assert_same(model, train(params | {"objective": replayed_objective(loop, loss, labels)}, dataset(labels)))
    assert_allclose(last_column(outputs_seen(loop)[-1]), model.predict(X), atol=1e-6)  # Single precision.


def last_column(outputs):
    return outputs.reshape(N_ROWS, -1)[:, -1]


OBJECTIVES = [
    (BINARY | {"is_unbalance": True}, "binary"),
    (BINARY | {"scale_pos_weight": 3, "sigmoid": 2}, "binary"),
    (BINARY | {"use_quantized_grad": True, "stochastic_rounding": False}, "binary"),
    ({"objective": "multiclass", "num_class": 3}, "classes"),
    ({"objective": "multiclassova", "num_class": 3, "is_unbalance": True}, "classes"),
    ({"objective": "rmse", "reg_sqrt": True}, "positive"),
    ({"objective": "quantile", "alpha": 0.8}, "number"),
    *(({"objective": name}, "positive") for name in ["l1", "huber", "fair", "mape", "gamma", "tweedie"]),
]


@pytest.mark.parametrize(("params", "labels"), OBJECTIVES, ids=str)
def test_each_tree_is_the_one_that_its_weights_alone_would_grow(params, labels):
    labels, params = Y[labels], params | {"boost_from_average": False}
    loop = make_loop(labels)
    model = train(params, dataset(labels), loop)
    for k in range(1, N_ROUNDS):
        before = model.predict(X, raw_score=True, num_iteration=k)
        tree = train(params, dataset(labels, weight=loop.trace.weights[k], init_score=before), n_trees=1)
        grown = model.predict(X, raw_score=True, start_iteration=k, num_iteration=1)
        assert_allclose(grown, tree.predict(X, raw_score=True), atol=1e-5)
    predicted = model.predict(X)
    if predicted.ndim == 2:
        predicted /= predicted.sum(axis=1, keepdims=True)
    assert_allclose(last_column(outputs_seen(loop)[-1]), last_column(predicted), atol=1e-9)


@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
@pytest.mark.parametrize(("params", "labels"), OBJECTIVES, ids=str)
def test_a_fixed_level_is_a_sample_weight_from_the_starting_score_on(params, labels, own):
    labels = Y[labels]
    loop = make_loop(labels, [Tilt()])
    weights = TILT / TILT.mean() * (1 if own is None else own)
    assert_same(
        train(params, dataset(labels, weight=own), loop), train(params, dataset(labels, weight=weights))
    )


def test_dart_drops_the_trees_that_it_would_without_the_callback():
    params = BINARY | {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0.1}
    model = train(params, dataset(), make_loop(y, [Tilt()]))
    assert_same(model, train(params, dataset(weight=TILT / TILT.mean())))


def test_the_rules_see_init_score():
    loop = make_loop(Y["number"])
    model = train({}, dataset(Y["number"], init_score=X[:, 0].copy()), loop)
    assert_allclose(outputs_seen(loop)[-1], X[:, 0] + model.predict(X))


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize(
    ("labels", "params"), [("binary", BINARY), ("classes", {"objective": "multiclass", "num_class": 3})]
)
def test_a_classifier_with_names_and_weights(labels, params, class_weight):
    names = np.array(["ant", "bee", "cat"])[Y[labels]]
    model = lightgbm.LGBMClassifier(**ESTIMATOR, class_weight=class_weight)
    model.fit(X, names, sample_weight=OWN, callbacks=[LightGBMCallback(make_loop(names))])
    weights = OWN * compute_sample_weight(class_weight, names)
    assert_same(model.booster_, train(params, dataset(Y[labels], weight=weights), make_loop(Y[labels])))


def test_a_regressor():
    labels = Y["number"]
    model = lightgbm.LGBMRegressor(**ESTIMATOR).fit(
        X, labels, callbacks=[LightGBMCallback(make_loop(labels))]
    )
    assert_same(model.booster_, train({}, dataset(labels), make_loop(labels)))


@pytest.mark.parametrize(
    ("codes", "labels", "classes"),
    [(2 * y - 1, 2 * y - 1, None), (y, np.array(["yes", "no"])[y], ["yes", "no"])],
    ids=["signs", "another order"],
)
def test_other_spellings_of_two_classes(codes, labels, classes):
    model = train(BINARY, dataset(codes), make_loop(labels, classes=classes))
    assert_same(model, train(BINARY, dataset(), make_loop(y)))


def test_a_class_without_rows():
    labels, params = 2 * y, {"objective": "multiclass", "num_class": 3}
    with pytest.raises(SchemeError, match=r"has 3 classes, and the loop has 2.*classes="):
        train(params, dataset(labels), make_loop(labels))
    loop = make_loop(labels, classes=[0, 1, 2])
    model = train(params, dataset(labels), loop)
    assert_allclose(outputs_seen(loop)[-1], model.predict(X))


@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
def test_metrics_use_the_data_s_own_weights(own):
    labels, log = Y["number"], {}
    data = dataset(labels, weight=own)
    valid_sets = [data, lightgbm.Dataset(X[:100], labels[:100], reference=data)]
    model = train(
        {}, data, make_loop(labels), valid_sets=valid_sets, callbacks=[lightgbm.record_evaluation(log)]
    )
    errors = [(model.predict(X, num_iteration=k + 1) - labels) ** 2 for k in range(N_ROUNDS)]
    assert_allclose(log["training"]["l2"], np.average(errors, axis=1, weights=own), rtol=1e-5)
    assert_allclose(log["valid_1"]["l2"], np.mean(np.array(errors)[:, :100], axis=1), rtol=1e-5)
    assert_same(model, train({}, dataset(labels, weight=own), make_loop(labels)))


@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
def test_early_stopping(own):
    data, loop = dataset(weight=own), make_loop(y, n_rounds=50)
    valid = lightgbm.Dataset(X, 1 - y, reference=data)
    model = train(BINARY | {"early_stopping_round": 3}, data, loop, 50, valid_sets=[valid])
    assert loop.n_updates == model.best_iteration + 3 < 50
    assert_same(model, train(BINARY, dataset(weight=own), make_loop(y), model.best_iteration))
    assert_array_equal(data.get_field("weight"), np.ones(N_ROWS) if own is None else own)


@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
def test_the_data_is_as_it_was(own):
    def metric(outputs, data):  # Reading the weights makes the Dataset remember them.
        return "mean", np.average(outputs, weights=data.get_weight()), True

    data = dataset(weight=own)
    train(BINARY, data, make_loop(y), valid_sets=[data], feval=metric)
    assert_array_equal(data.get_weight(), own)
    assert_array_equal(data.get_field("weight"), own)
    assert_same(train(BINARY, data), train(BINARY, dataset(weight=own)))


def test_the_weights_are_back_after_an_exception():
    data = dataset(weight=OWN)
    with pytest.raises(ZeroDivisionError):
        train(BINARY, data, make_loop(y, [Tilt(), Breaks()]))
    assert_array_equal(data.get_field("weight"), OWN)


@pytest.mark.parametrize("objective", ["l2", "mape"])
def test_a_kept_booster_goes_on_without_the_rules(objective):
    labels, params = Y["positive"], {"objective": objective}
    model = train(params, dataset(labels, weight=OWN), make_loop(labels), keep_training_booster=True)
    expected = train(params, dataset(labels, weight=OWN), n_trees=1, init_model=copy.deepcopy(model))
    model.update()
    assert_same(model, expected)


def test_another_callback_may_reset_the_parameters():
    def reset(env):
        env.model.reset_parameter(env.params)

    model = train(BINARY, dataset(), make_loop(y), callbacks=[reset])
    assert_same(model, train(BINARY, dataset(), make_loop(y)))


def test_continuing_with_the_same_loop_is_one_run():
    loop = make_loop(y)
    first = train(BINARY, dataset(), loop, 3)
    model = train(BINARY, dataset(), pickle.loads(pickle.dumps(loop)), N_ROUNDS - 3, init_model=first)
    assert_same(model, train(BINARY, dataset(), make_loop(y)))


def test_the_same_callback_and_data_may_continue():
    data, callback = dataset(weight=OWN), LightGBMCallback(make_loop(y))
    first = train(BINARY, data, n_trees=3, callbacks=[callback])
    model = train(BINARY, data, n_trees=N_ROUNDS - 3, callbacks=[callback], init_model=first)
    assert_same(model, train(BINARY, dataset(weight=OWN), make_loop(y)))


def test_a_fresh_loop_continues_a_plain_model():
    first, loop = train(BINARY, dataset(), n_trees=3), make_loop(y)
    model = train(BINARY, dataset(), loop, init_model=first)
    objective = weighted_objective(make_loop(y), "logistic", y)
    assert_same(model, train({"objective": objective}, dataset(), init_model=first))
    assert loop.n_updates == N_ROUNDS


@pytest.mark.parametrize(
    "params",
    [
        BINARY | {"metric": "auc", "seed": 5},
        {"application": "binary", "metric": "None"},
        {"objective": "xentropy"},
    ],
)
def test_the_model_is_ordinary(params):
    model, plain = train(params, dataset(), make_loop(y)), train(params, dataset())
    assert model.params == plain.params
    assert model.model_to_string().split("parameters:")[1] == plain.model_to_string().split("parameters:")[1]
    assert vars(model).keys() == vars(plain).keys()
    assert b"weightkit" not in pickle.dumps(model)


def test_the_loop_s_sample_weight_counts_once():
    mass = OWN * (np.arange(N_ROWS) % 7 > 0)
    model = train(BINARY, dataset(), make_loop(y, [], sample_weight=mass))
    assert_same(model, train(BINARY, dataset(weight=mass / mass.mean())))
    with pytest.raises(DataError, match="count twice"):
        train(BINARY, dataset(weight=3 * mass), make_loop(y, sample_weight=mass))
    with pytest.raises(DataError, match="count twice"):
        train({}, dataset(Y["number"], weight=mass), make_loop(Y["number"], sample_weight=mass))
    callbacks = [LightGBMCallback(make_loop(y, sample_weight=mass))]
    with pytest.raises(DataError, match="count twice"):
        lightgbm.LGBMClassifier(**ESTIMATOR, class_weight="balanced").fit(X, y, mass, callbacks=callbacks)


def test_other_weights_in_the_loop_and_the_data_multiply():
    model = train(BINARY, dataset(weight=OWN), make_loop(y, [], sample_weight=TILT))
    assert_same(model, train(BINARY, dataset(weight=OWN * TILT / TILT.mean())))


@pytest.mark.parametrize(
    ("params", "labels", "message"),
    [
        ({"objective": "lambdarank"}, "binary", "'lambdarank' is a ranking objective"),
        ({"objective": "xendcg"}, "binary", "'rank_xendcg' is a ranking objective"),
        ({"objective": "xentlambda"}, "binary", "'cross_entropy_lambda' is not served"),
        ({"objective": lambda raw, data: (raw - y, np.ones(N_ROWS))}, "binary", "custom objective"),
        ({"objective": "poisson"}, "classes", "task='regression'"),
        (BINARY, "classes", "has 2 classes, and the loop has 3"),
        ({"objective": "multiclass", "num_class": 2}, "share", "task='classification'"),
        ({"boosting": "random_forest", "feature_fraction": 0.5}, "number", "boosting='rf'"),
        ({"use_quantized_grad": True}, "number", "use_quantized_grad"),
        ({"objective": "mape", "boosting": "dart"}, "positive", "'mape' must be rebuilt"),
        ({"objective": "mape", "boosting": "goss"}, "positive", "'mape' must be rebuilt"),
        ({"objective": "mape", "extra_trees": True}, "positive", "'mape' must be rebuilt"),
        (BINARY | {"num_iterations": N_ROUNDS + 1}, "binary", "More trees than rounds.*n_rounds=8"),
    ],
)
def test_settings_that_are_refused(params, labels, message):
    data, loop = dataset(Y[labels], group=[N_ROWS]), make_loop(Y[labels])
    with pytest.raises(SchemeError, match=message):
        train(params, data, loop)
    assert loop.n_updates == 0
    assert data.get_field("weight") is None


@pytest.mark.parametrize(
    ("params", "labels", "given"),
    [
        (BINARY, y, y[::-1]),
        (BINARY, y, 1 - y),
        ({}, Y["number"], Y["number"][::-1]),
        ({}, Y["number"] * 1e-12, Y["number"] * 2e-12),
    ],
)
def test_other_labels_are_refused(params, labels, given):
    with pytest.raises(DataError, match="labels differ from the loop's"):
        train(params, dataset(given.copy()), make_loop(labels))


def test_another_number_of_rows_is_refused():
    with pytest.raises(DataError, match="has 300 rows, and the loop has 400"):
        train(BINARY, lightgbm.Dataset(X[:300], y[:300]), make_loop(y))


def test_cv_is_refused():
    with pytest.raises(SchemeError, match=r"lightgbm\.cv"):
        lightgbm.cv(BASE | BINARY, dataset(), 3, callbacks=[LightGBMCallback(make_loop(y))])


@pytest.mark.parametrize("n_used", [3, N_ROUNDS])
def test_a_used_loop_is_refused_for_a_new_model(n_used):
    loop = make_loop(y)
    train(BINARY, dataset(), loop, n_used)
    with pytest.raises(SchemeError, match=f"used for {n_used} of its 8 rounds"):
        train(BINARY, dataset(), loop, 2)


def test_continuing_beyond_the_rounds_is_refused():
    loop = make_loop(y)
    first = train(BINARY, dataset(), loop)
    with pytest.raises(SchemeError, match="More trees than rounds"):
        train(BINARY, dataset(), loop, 1, init_model=first)


def test_two_callbacks_are_refused():
    with pytest.raises(SchemeError, match="Another callback"):
        train(BINARY, dataset(), make_loop(y), callbacks=[LightGBMCallback(make_loop(y))])


def test_copies_and_searches_are_refused():
    callback = LightGBMCallback(make_loop(y))
    for copier in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(SchemeError, match="cannot be copied"):
            copier(callback)
    with pytest.raises(SchemeError, match="constructor"):  # Where LightGBM would ignore it.
        lightgbm.LGBMClassifier(**ESTIMATOR, callbacks=[callback]).fit(X, y)
    search = GridSearchCV(lightgbm.LGBMClassifier(**ESTIMATOR), {"max_depth": [2]}, cv=2)
    with pytest.raises(ValueError, match="In a search"):
        search.fit(X, y, callbacks=[callback])


def test_a_scheme_is_no_loop():
    with pytest.raises(SchemeError, match="takes a Reweighter, and got a Scheme"):
        LightGBMCallback(wk.Scheme())


def test_a_loop_without_labels_is_refused():
    with pytest.raises(SchemeError, match="needs a loop with labels"):
        LightGBMCallback(wk.Reweighter(wk.Scheme(), None, None, n_rows=N_ROWS, n_rounds=N_ROUNDS))


def test_importing_loads_no_trainer():
    script = "import sys, weightkit.integrations; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "weightkit.integrations.xgboost_callback" in loaded
    assert not loaded & {"xgboost", "lightgbm", "torch", "tensorflow", "jax", "transformers"}
