"""Whatever weightkit itself can fit must load without the user's consent."""

import importlib
import inspect

import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from sklearn.base import BaseEstimator, is_classifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import weightkit as wk
from tests.tables.helpers import FRAME, read
from weightkit.cli import models
from weightkit.deployment import TableModel
from weightkit.deployment.trusted import STORED_TYPES, untrusted
from weightkit.registry import default_registry
from weightkit.registry.component import BUILT_IN
from weightkit.tables import TableEncoder

pytestmark = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")

LABELS = {"classification": "ill", "regression": "age"}
ESTIMATORS = [
    kind
    for name in wk.estimators.__all__
    if inspect.isclass(kind := getattr(wk.estimators, name))
    and issubclass(kind, BaseEstimator)
    and not name.startswith(("TransferEstimator", "TransferClassifier", "TransferRegressor"))
]


def built_in(kind):
    return [one.name for one in default_registry().components(kind) if one.plugin == BUILT_IN]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    path = tmp_path_factory.mktemp("trusted") / "t.csv"
    FRAME.assign(
        site=["old", "older"] * 15 + ["new"] * 30,
        seen=pd.date_range("2024-01-01", periods=60),
        note=[f"seen on ward w{n % 19} by d{n % 17}" for n in range(60)],
    ).to_csv(path, index=False)
    return {task: read(path=path, label=label) for task, label in LABELS.items()}


def assert_trusted(*estimators, table):
    fitted = [TableModel(estimator).fit(table) for estimator in estimators]
    stored = skops.io.dumps(fitted)
    types = skops.io.get_untrusted_types(data=stored)
    assert untrusted(types) == []
    for model, loaded in zip(fitted, skops.io.loads(stored, trusted=types), strict=True):
        np.testing.assert_array_equal(loaded.estimator_.predict(table.X), model.estimator_.predict(table.X))


def command_line_estimator(table, scheme, learner=None):
    return models.for_scheme(scheme, default_registry().scheme(scheme), learner, table, 2)


@pytest.mark.parametrize("kind", ESTIMATORS, ids=lambda kind: kind.__name__)
def test_every_estimator(kind, tables):
    is_search = kind is wk.TargetSearchCV
    model = kind(wk.GapBoostRegressor(), {"n_estimators": [1, 2]}, cv=2) if is_search else kind()
    model.set_params(**{name: 2 for name in ("n_estimators", "n_folds") if name in model.get_params()})
    table = tables["classification" if is_classifier(model) else "regression"]
    if kind is wk.AutoTransferClassifier:  # The commands' tests save and load its default fit.
        model.set_params(estimator="logistic")
    takes_frames = get_tags(model).input_tags.string
    assert_trusted(model if takes_frames else make_pipeline(TableEncoder(), model), table=table)


@pytest.mark.parametrize("task", LABELS)
def test_every_scheme(task, tables):
    names = [name for name in built_in("scheme") if task in default_registry().scheme(name).tasks]
    assert_trusted(*(command_line_estimator(tables[task], name) for name in names), table=tables[task])


@pytest.mark.parametrize("task", LABELS)
def test_every_learner(task, tables):
    learners = [default_registry().learner(name) for name in built_in("learner")]
    learners = [each for each in learners if is_classifier(each) == (task == "classification")]
    learners += [
        models.named_learner(name, task) for name in ("tree", "forest", "svm", "knn", "boosted_trees")
    ]
    booster = wk.BoostingClassifier if task == "classification" else wk.BoostingRegressor
    boosters = [make_pipeline(TableEncoder(), booster("pooled", each, n_estimators=1)) for each in learners]
    assert_trusted(
        *boosters, command_line_estimator(tables[task], "gradient_pooled", "ridge"), table=tables[task]
    )


def test_the_rarer_shapes_of_a_fit(tables):
    regression, three = tables["regression"], read(FRAME.assign(ill=["a", "b"] * 15 + ["c"] * 30))
    assert_trusted(wk.GradientTransferRegressor(loss="quantile", n_estimators=2), table=regression)
    assert_trusted(
        *(command_line_estimator(three, name) for name in ("gapboost", "gradient_gapboost")),
        table=three,
    )


def test_every_listed_type_of_ours_exists():
    for name in STORED_TYPES:
        module, _, kind = name.rpartition(".")
        if module.startswith("weightkit."):
            assert inspect.isclass(getattr(importlib.import_module(module), kind))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "minkowski"])
@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "brute"])
def test_every_neighbour_tree(algorithm, metric):
    if algorithm == "brute" and metric != "euclidean" and sklearn.__version__.startswith("1.6."):
        pytest.skip("scikit-learn 1.6 itself cannot predict text labels with these settings")
    learner = KNeighborsClassifier(algorithm=algorithm, metric=metric, p=3)
    model = make_pipeline(TableEncoder(), wk.BoostingClassifier("pooled", learner, n_estimators=1))
    assert_trusted(model, table=read(FRAME))


def test_a_neighbour_tree_that_calls_a_function_needs_consent():
    assert untrusted(["sklearn.metrics._dist_metrics.PyFuncDistance64"])
