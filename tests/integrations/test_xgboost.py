import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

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
from weightkit.integrations import XGBoostCallback

xgboost = pytest.importorskip("xgboost")

BASE = {"max_depth": 3, "nthread": 1, "seed": 0}
BINARY = {"objective": "binary:logistic"}
y = Y["binary"]


def matrix(labels=y, **fields):
    return xgboost.DMatrix(X, labels, **fields)


def train(params, data, loop=None, n_trees=N_ROUNDS, callbacks=(), **settings):
    ours = [] if loop is None else [XGBoostCallback(loop, data)]
    return xgboost.train(
        BASE | params, data, n_trees, callbacks=[*ours, *callbacks], verbose_eval=False, **settings
    )


def margins(model, **settings):
    return model.predict(xgboost.DMatrix(X), output_margin=True, **settings)


def assert_same(model, other):
    assert_allclose(margins(model), margins(other), atol=1e-4)


@pytest.mark.parametrize("kind", ["DMatrix", "QuantileDMatrix"])
@pytest.mark.parametrize("rules", [[Hard()], [Tilt(), Hard()]], ids=["from even", "from uneven"])
@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
@pytest.mark.parametrize(
    ("params", "labels", "loss", "hessian_factor"),
    [
        (BINARY, "binary", "logistic", 1),
        ({"objective": "binary:logitraw"}, "binary", "logistic", 1),
        ({"objective": "multi:softprob", "num_class": 3}, "classes", "softmax", 2),
        ({"objective": "multi:softmax", "num_class": 3}, "classes", "softmax", 2),
        ({}, "number", "squared", 1),
        ({"objective": "count:poisson", "max_delta_step": 0.7}, "positive", "poisson", np.exp(0.7)),
    ],
)
def test_it_matches_a_custom_objective(params, labels, loss, hessian_factor, own, rules, kind):
    labels, params = Y[labels], params | {"base_score": 0.5}
    loop, twin = make_loop(labels, rules), make_loop(labels, rules)
    data = getattr(xgboost, kind)(X, labels, weight=own)
    model = train(params, data, loop)
    objective = weighted_objective(twin, loss, labels, own, hessian_factor)
    assert_same(model, train(params, matrix(labels), obj=objective))
    assert loop.n_updates == N_ROUNDS
    assert_allclose(loop.trace.weights[:-1], twin.trace.weights, rtol=1e-4)
    assert np.abs(margins(model) - margins(train(params, data))).max() > 0.02
    assert_array_equal(data.get_weight(), [] if own is None else own)


@pytest.mark.parametrize(
    "params",
    [
        {"subsample": 0.6, "colsample_bytree": 0.6},
        {"booster": "dart", "rate_drop": 0.5},
        {"tree_method": "exact"},
        {"num_parallel_tree": 2, "subsample": 0.6},
    ],
    ids=lambda params: next(iter(params)),
)
def test_random_draws_are_those_of_a_custom_objective(params):
    loop, params = make_loop(y), params | BINARY | {"base_score": 0.5}
    model = train(params, matrix(), loop)
    assert_same(model, train(params, matrix(), obj=replayed_objective(loop, "logistic", y)))
    assert_allclose(outputs_seen(loop)[-1][:, 1], model.predict(matrix()), atol=1e-6)


OBJECTIVES = [
    (BINARY | {"scale_pos_weight": 3}, "binary"),
    ({"objective": "reg:logistic"}, "share"),
    ({"objective": "reg:quantileerror", "quantile_alpha": 0.8}, "number"),
    ({"objective": "reg:absoluteerror"}, "number"),
    *(
        ({"objective": f"reg:{name}"}, "positive")
        for name in ["squaredlogerror", "pseudohubererror", "gamma", "tweedie"]
    ),
]


@pytest.mark.parametrize(("params", "labels"), OBJECTIVES, ids=str)
def test_each_tree_is_the_one_that_its_weights_alone_would_grow(params, labels):
    labels = Y[labels]
    loop = make_loop(labels)
    model = train(params, matrix(labels), loop)
    for k in range(1, N_ROUNDS):
        before = margins(model, iteration_range=(0, k))
        data = matrix(labels, weight=loop.trace.weights[k], base_margin=before)
        after = train(params, data, n_trees=1).predict(data, output_margin=True)
        assert_allclose(margins(model, iteration_range=(0, k + 1)), after, atol=1e-4)
    assert_allclose(outputs_seen(loop)[-1].reshape(N_ROWS, -1)[:, -1], model.predict(matrix()), atol=1e-5)


@pytest.mark.parametrize(("params", "labels"), OBJECTIVES, ids=str)
def test_a_fixed_level_is_a_sample_weight_from_the_base_score_on(params, labels):
    labels = Y[labels]
    model = train(params, matrix(labels), make_loop(labels, [Tilt()]))
    assert_same(model, train(params, matrix(labels, weight=TILT / TILT.mean())))


def test_the_rules_see_base_margin():
    data, loop = matrix(Y["number"], base_margin=X[:, 0]), make_loop(Y["number"])
    model = train({"base_score": 0}, data, loop)
    assert_allclose(outputs_seen(loop)[-1], X[:, 0] + margins(model), atol=1e-5)


@pytest.mark.parametrize("own", [None, OWN], ids=["no weights", "own weights"])
def test_metrics_use_the_data_s_own_weights(own):
    labels, log = Y["number"], {}
    data = matrix(labels, weight=own)
    model = train({}, data, make_loop(labels), evals=[(data, "train")], evals_result=log)
    errors = [(margins(model, iteration_range=(0, k + 1)) - labels) ** 2 for k in range(N_ROUNDS)]
    assert_allclose(log["train"]["rmse"], np.average(errors, axis=1, weights=own) ** 0.5, rtol=1e-5)


def test_early_stopping():
    data, loop = matrix(weight=OWN), make_loop(y, n_rounds=50)
    model = train(BINARY, data, loop, 50, evals=[(matrix(1 - y), "valid")], early_stopping_rounds=3)
    assert loop.n_updates == model.num_boosted_rounds() == model.best_iteration + 4 < 50
    assert_array_equal(data.get_weight(), OWN)
    assert_same(model, train(BINARY, data, make_loop(y), loop.n_updates))


def test_the_weights_are_back_after_an_exception():
    data = matrix(weight=OWN)
    with pytest.raises(ZeroDivisionError):
        train(BINARY, data, make_loop(y, [Tilt(), Breaks()]))
    assert_array_equal(data.get_weight(), OWN)
    data = matrix(Y["number"], weight=OWN)
    with pytest.raises(xgboost.core.XGBoostError, match="label"):  # From inside the iteration.
        train({"objective": "count:poisson"}, data, make_loop(Y["number"], [Tilt()]))
    assert_array_equal(data.get_weight(), OWN)


def test_continuing_with_the_same_loop_is_one_run():
    data, loop = matrix(weight=OWN), make_loop(y)
    model = train(BINARY, data, loop, N_ROUNDS - 3, xgb_model=train(BINARY, data, loop, 3))
    assert_same(model, train(BINARY, data, make_loop(y)))


def test_a_fresh_loop_continues_a_plain_model():
    first = train(BINARY, matrix(), n_trees=3)
    model = train(BINARY, matrix(), make_loop(y), xgb_model=first)
    objective = weighted_objective(make_loop(y), "logistic", y)
    assert_same(model, train(BINARY, matrix(), obj=objective, xgb_model=first))


def test_the_model_is_ordinary_even_if_stopped_before_an_iteration():
    class Stop(xgboost.callback.TrainingCallback):
        def before_iteration(self, model, epoch, evals_log):
            return epoch == 3

    params = BINARY | {"base_score": 0.5}
    model, plain = (
        train(params, matrix(), make_loop(y), callbacks=[Stop()]),
        train(params, matrix(), n_trees=3),
    )
    assert json.loads(model.save_config()) == json.loads(plain.save_config())
    assert b"weightkit" not in pickle.dumps(model)


@pytest.mark.parametrize(
    ("params", "labels", "message"),
    [
        ({"objective": "rank:ndcg"}, "binary", "'rank:ndcg' is a ranking objective"),
        ({"objective": "binary:hinge"}, "binary", "'binary:hinge' is not served"),
        ({"objective": "survival:cox"}, "positive", "'survival:cox' is not served"),
        ({}, "binary", "predicts numbers, and the loop is a classification"),
        ({"objective": "multi:softmax", "num_class": 4}, "classes", "has 4 classes, and the loop has 3"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, "number", "each quantile_alpha"),
    ],
)
def test_settings_that_are_refused(params, labels, message):
    with pytest.raises(SchemeError, match=message):
        train(params, matrix(Y[labels]), make_loop(Y[labels]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: matrix(y[::-1].copy()), "labels differ from the loop's"),
        (lambda: xgboost.DMatrix(X[:300], y[:300]), "has 300 rows, and the loop has 400"),
        (lambda: matrix(np.column_stack([y, y])), "several targets"),
        (lambda: matrix(group=[N_ROWS]), "query groups"),
        (lambda: matrix(weight=OWN), "count twice"),
    ],
)
def test_data_that_is_refused(make, message):
    with pytest.raises(DataError, match=message):
        train(BINARY, make(), make_loop(y, sample_weight=OWN))


def test_a_custom_objective_is_refused():
    with pytest.raises(SchemeError, match="custom objective"):
        train(BINARY, matrix(), make_loop(y), obj=lambda raw, data: (raw - y, np.ones(N_ROWS)))


def test_more_trees_than_rounds_and_a_used_loop_are_refused():
    loop = make_loop(y)
    with pytest.raises(SchemeError, match="More trees than rounds"):
        train(BINARY, matrix(), loop, N_ROUNDS + 1)
    with pytest.raises(SchemeError, match="used for 8 of its 8 rounds"):
        train(BINARY, matrix(), loop)


def test_cv_and_an_equal_matrix_are_refused():
    data = matrix()
    callbacks = [XGBoostCallback(make_loop(y), data)]
    with pytest.raises(SchemeError, match=r"xgboost\.cv"):
        xgboost.cv(BASE | BINARY, data, 3, callbacks=callbacks)
    with pytest.raises(DataError, match="another matrix"):
        train(BINARY, matrix(), callbacks=callbacks)


def test_the_estimators_are_refused():
    with pytest.raises(DataError, match="XGBClassifier"):
        XGBoostCallback(make_loop(y), X)
    model = xgboost.XGBClassifier(
        n_estimators=3, n_jobs=1, callbacks=[XGBoostCallback(make_loop(y), matrix())]
    )
    with pytest.raises(DataError, match="XGBClassifier"):
        model.fit(X, y)
    with pytest.raises(SchemeError, match="cannot be copied"):
        clone(model)
