"""The second yardstick: raw business and science tables, against eight recipes that people write by hand.

A model gets the frame as it is, with strings, missing values and categories that the source never had. Loss
is the Brier score, or the RMSE, on unseen target rows. The data is read from WEIGHTKIT_DATA.

The baselines are a linear model on the target, pooled and balanced; extra trees on the target; and LightGBM
on the target, pooled, balanced, and continued from the source. The pooled ones see the domain.
"""

import time
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.benchmarks import tasks
from tests.data import DATA_FOLDER

MOST_SOURCE_ROWS, MOST_TEST_ROWS = 4000, 1500
BASELINES = [
    *(f"linear {weighting}" for weighting in ("target", "pooled", "balanced")),
    "forest target",
    *(f"gbdt {weighting}" for weighting in ("target", "pooled", "balanced", "continued")),
]
# The target with 50 labels, the target with 200, and the transform of a regression's label.
TABLES = {
    "adult": ("Asia", "Other Latin America", None),
    "bank_marketing": ("year 2009", "year 2010", None),
    "hotel_bookings": ("City Hotel", "Resort Hotel", None),
    "software_defects": ("ant", "camel", None),
    "covertype": ("Comanche Peak", "Rawah", None),
    "online_shoppers": ("Mar", "Nov", None),
    "california_housing": ("NEAR BAY", "INLAND", np.log),
    "king_county": ("Bellevue", "Federal Way", np.log),
    "diamonds": ("clarity I1", "clarity IF", np.log),
    "abalone": ("infant", "female", np.asarray),
    "gas_turbine": ("year 2015", "year 2013", np.asarray),
    "nyc_flights": ("ExpressJet", "Southwest", lambda minutes: np.arcsinh(minutes / 15)),
}


@cache
def table(stem, target, n_labelled):
    """The task of one of `TABLES` with any of its domains as the target."""
    frame, transform = pd.read_csv(DATA_FOLDER / "tables" / f"{stem}.csv"), TABLES[stem][2]
    X, label, domain = frame.iloc[:, 1:-1], frame.iloc[:, -1].to_numpy(), frame["domain"].to_numpy(str)
    y = transform(label.astype(float)) if transform else np.unique(label, return_inverse=True)[1]
    name = f"{stem}: {target}, {n_labelled}"
    return tasks.cut(name, stem, X, y, domain, target, n_labelled, most_source_rows=MOST_SOURCE_ROWS)


def evaluation():
    """The 24 real tasks."""
    for stem, (few, more, _) in TABLES.items():
        yield table(stem, few, 50)
        yield table(stem, more, 200)


def spoil(task, how, column=None):
    """Shuffle or reverse the source's labels: all, or those where `column` is above its median."""

    def reverse(y):
        return (2 * y.mean() if tasks.kind_of(task) == "regression" else task.y.max()) - y

    rows = (task.X[column] > task.X[column][~task.is_target].median()).to_numpy() if column else True
    name = f"{task.name}, {how}" + (f" at high {column}" if column else "")
    return tasks.spoilt(task, name, tasks.shuffle if how == "shuffled" else reverse, rows)


def spoilt():
    """Eight of the real tasks, with wrong source labels that the domains do not give away."""
    yield spoil(table("adult", "Asia", 50), "reversed")
    yield spoil(table("hotel_bookings", "Resort Hotel", 200), "shuffled")
    yield spoil(table("adult", "Other Latin America", 200), "reversed", "age")
    yield spoil(table("software_defects", "ant", 50), "reversed", "cam")
    yield spoil(table("king_county", "Bellevue", 50), "shuffled")
    yield spoil(table("gas_turbine", "year 2013", 200), "reversed")
    yield spoil(table("diamonds", "clarity I1", 50), "shuffled", "depth")
    yield spoil(table("california_housing", "INLAND", 200), "reversed", "housing_median_age")


def split(task, seed):
    return tasks.split(task, seed, MOST_TEST_ROWS)


def loss(model, X, y):
    if y.dtype.kind == "f":
        return tasks.loss(model, X, y)
    is_true = model.classes_ == y[:, None]
    # A class that the model never saw has probability 0, which costs 1.
    return np.mean(((model.predict_proba(X) - is_true) ** 2).sum(axis=1) + ~is_true.any(axis=1))


def encoder():
    """The usual preparation for a linear model."""
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    words = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=5, sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (words, make_column_selector(dtype_exclude="number")),
    )


class Recipe(BaseEstimator):
    """One of `BASELINES`. It sees a column that marks the target, and keeps its own seed in a study."""

    def __init__(self, name):
        self.name = name

    def fit(self, X, y, sample_domain):
        (family, weighting), is_target = self.name.split(), sample_domain < 0
        self.encoder_ = None if family == "gbdt" else encoder().fit(X)
        X = self.encode(X, is_target)
        if weighting == "continued":
            self.model_, self.classes_ = self.continued(X, y, is_target), np.arange(int(y.max()) + 1)
        else:
            self.model_ = tasks.fit_weighted(self.learner(family, weighting), weighting, X, y, is_target)
            self.classes_ = getattr(self.model_, "classes_", None)
        return self

    def encode(self, X, is_target=True):
        if self.encoder_ is not None:
            return np.c_[self.encoder_.transform(X), np.broadcast_to(is_target, len(X))]
        categories = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
        return X.astype(categories).assign(is_target=is_target)

    def learner(self, family, weighting):
        if family == "linear":
            return tasks.linear_model(self)
        if family == "forest":
            forest = ExtraTreesRegressor if is_regressor(self) else ExtraTreesClassifier
            return forest(min_samples_leaf=2, random_state=0)
        gbdt = lightgbm.LGBMRegressor if is_regressor(self) else lightgbm.LGBMClassifier
        size = {"n_estimators": 50, "num_leaves": 4, "min_child_samples": 5} if weighting == "target" else {}
        return gbdt(learning_rate=0.05, n_jobs=1, verbose=-1, random_state=0, **size)

    def continued(self, X, y, is_target):
        """A hundred trees on the source, then fifty small ones on the target."""
        settings = {"learning_rate": 0.05, "num_threads": 1, "verbose": -1}
        if is_regressor(self) or y.max() == 1:
            settings["objective"] = "l2" if is_regressor(self) else "binary"
        else:
            settings |= {"objective": "multiclass", "num_class": int(y.max()) + 1}
        source, target = (lightgbm.Dataset(X[rows], y[rows]) for rows in (~is_target, is_target))
        small = {"num_leaves": 4, "min_data_in_leaf": 5, "lambda_l2": 1.0}
        return lightgbm.train(settings | small, target, 50, init_model=lightgbm.train(settings, source, 100))


class RecipeClassifier(ClassifierMixin, Recipe):
    def predict_proba(self, X):
        if not isinstance(self.model_, lightgbm.Booster):
            return self.model_.predict_proba(self.encode(X))
        output = self.model_.predict(self.encode(X))
        return output if output.ndim == 2 else np.c_[1 - output, output]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class RecipeRegressor(RegressorMixin, Recipe):
    def predict(self, X):
        return self.model_.predict(self.encode(X))


def baselines(kind):
    return {name: (RecipeRegressor if kind == "regression" else RecipeClassifier)(name) for name in BASELINES}


def recipe_seconds(task, train, test):
    """The CPU time of the eight recipes together, with the encoding that four of them share counted once."""
    start = time.process_time()
    for recipe in baselines(tasks.kind_of(task)).values():
        loss(tasks.fit(recipe, task, train), task.X.iloc[test], task.y[test])
    fitted = time.process_time()
    encoder().fit(task.X.iloc[train]).transform(task.X.iloc[np.r_[train, test]])
    return fitted - start - 3 * (time.process_time() - fitted)
