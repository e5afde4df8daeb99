"""The first yardstick: real tasks on prepared numeric features, their splits, and three linear baselines.

There are 23 tasks to report on, and 30 others to make choices on. Features are prepared without labels. Loss
is the error rate in percent, or the RMSE, on unseen target rows. The data is read from WEIGHTKIT_DATA.
"""

from functools import cache

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge

from tests.data import DATA_FOLDER
from weightkit.datasets import Dataset

KINDS = ("classification", "regression")
BASELINES = ["target_only", "pooled", "balanced"]
MOST_SOURCE_ROWS = 2000
OFFICE = {"amazon": "amazon", "caltech": "Caltech10", "dslr": "dslr", "webcam": "webcam"}


def kind_of(task):
    return KINDS[task.y.dtype.kind == "f"]


def split(task, seed, most_test_rows=None):
    """All the source and a few target rows, of two classes at least; and the other target rows."""
    rng = np.random.default_rng(seed)
    while True:
        labelled, test = np.split(rng.permutation(np.flatnonzero(task.is_target)), [task.n_labelled])
        if kind_of(task) == "regression" or len(set(task.y[labelled])) > 1:
            return np.r_[np.flatnonzero(~task.is_target), labelled], test[:most_test_rows]


def loss(model, X, y):
    miss = model.predict(X) - y
    return np.sqrt(np.mean(miss**2)) if y.dtype.kind == "f" else 100 * np.mean(miss != 0)


def fit(model, task, rows):
    X = task.X.iloc[rows] if hasattr(task.X, "iloc") else task.X[rows]
    return model.fit(X, task.y[rows], sample_domain=task.sample_domain[rows])


def fit_weighted(learner, weighting, X, y, is_target):
    """Fit on the target rows, on all rows, or with half of the weight on each side."""
    if weighting == "balanced":
        halves = len(y) / 2 / np.where(is_target, is_target.sum(), (~is_target).sum())
        return learner.fit(X, y, sample_weight=halves)
    return learner.fit(X, y) if weighting == "pooled" else learner.fit(X[is_target], y[is_target])


def linear_model(estimator):
    return Ridge() if isinstance(estimator, RegressorMixin) else LogisticRegression(max_iter=1000)


class Baseline(BaseEstimator):
    """scikit-learn's linear model, so that the yardstick owes nothing to the code that it measures."""

    def __init__(self, weighting):
        self.weighting = weighting

    def fit(self, X, y, sample_domain):
        self.model_ = fit_weighted(linear_model(self), self.weighting, X, y, sample_domain < 0)
        return self

    def predict(self, X):
        return self.model_.predict(X)


class BaselineClassifier(ClassifierMixin, Baseline):
    pass


class BaselineRegressor(RegressorMixin, Baseline):
    pass


def baselines(kind):
    return {
        name: (BaselineRegressor if kind == "regression" else BaselineClassifier)(name) for name in BASELINES
    }


def cut(name, collection, X, y, domain, target, n_labelled, source=None, most_source_rows=MOST_SOURCE_ROWS):
    """One task: a seeded sample of the source rows, then every target row."""
    in_source = domain != target if source is None else domain == source
    kept = np.random.default_rng(0).permutation(np.flatnonzero(in_source))[:most_source_rows]
    rows = np.r_[kept, np.flatnonzero(domain == target)]
    codes = np.full(len(rows), -1)
    codes[: len(kept)] = np.unique(domain[kept], return_inverse=True)[1]
    X = X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows]
    y = y[rows].astype(float if y.dtype.kind == "f" else int)
    return Dataset(X, y, codes, name, collection=collection, n_labelled=n_labelled)


def spoilt(task, name, change, rows=True):
    """The task with other labels on its source rows, or on those of them that are among `rows`."""
    y, rows = task.y.copy(), ~task.is_target & rows
    y[rows] = change(y[rows])
    return attrs.evolve(task, name=name, y=y)


def unit_variance(X):
    X = X - X.mean(axis=0)
    return X / np.sqrt(X.var(axis=0).mean())


def topics(counts):
    return unit_variance(
        TruncatedSVD(100, random_state=0).fit_transform(TfidfTransformer().fit_transform(counts))
    )


def flip(y):
    return 1 - y


def shuffle(y):
    return np.random.default_rng(0).permutation(y)


def table(stem, target, n_labelled, *, classes=None, label=None):
    """A regression of `label`, by default the last column, unless `classes` turns it into classes."""
    frame = pd.read_csv(DATA_FOLDER / f"{stem}.csv")
    label = label or frame.columns[-1]
    frame = frame.dropna(subset=label)
    y, domain = frame.pop(label).to_numpy(), frame.pop("domain").to_numpy(str)
    X = pd.get_dummies(frame).astype(float)
    X = X.fillna(X.median())
    X = ((X - X.mean()) / X.std().replace(0, 1)).to_numpy()
    name = f"{stem} {label}{' (classes)' if classes else ''}, {target}".replace("_", " ")
    return cut(name, stem, X, classes(y) if classes else y.astype(float), domain, target, n_labelled)


def news(name, groups, n_labelled):
    """`groups` are the source's negative and positive group, then the target's."""
    file = loadmat(DATA_FOLDER / "20Newsgroups.mat")
    rows = np.flatnonzero(np.isin(file["gnd"].ravel(), groups))
    group, X = file["gnd"].ravel()[rows], topics(sparse.csr_array(file["fea"])[rows])
    y, is_target = np.isin(group, groups[1::2]), np.isin(group, groups[2:])
    return cut(f"news {name}", "news", X, y, is_target, True, n_labelled)


def reviews(source, target, n_labelled):
    name = f"reviews {source or 'rest'} to {target}"
    return cut(name, "reviews", *all_reviews(), target, n_labelled, source)


def office(source, target, classes, n_labelled):
    files = [loadmat(DATA_FOLDER / f"{stem}_SURF_L10.mat") for stem in OFFICE.values()]
    y = np.concatenate([file["labels"].ravel() - 1 for file in files])
    rows = np.isin(y, classes)
    words = np.vstack([file["fts"] for file in files])[rows]
    domain = np.repeat(list(OFFICE), [len(file["labels"]) for file in files])[rows]
    roots = np.sqrt(words / words.sum(axis=1, keepdims=True))
    X = unit_variance(PCA(100, random_state=0).fit_transform(roots))
    name = f"office {source} to {target}, {len(classes)} classes"
    return cut(name, "office", X, y[rows], domain, target, n_labelled, source)


@cache
def all_reviews():
    file = np.load(DATA_FOLDER / "amazon_reviews.npz")
    counts = sparse.csr_array((file["data"].astype(float), file["indices"], file["indptr"]), file["shape"])
    return topics(counts), file["y"], file["domain"]


def above(threshold):
    return lambda y: y > threshold


def poisonous(y):
    return y == "poisonous"


def evaluation():
    yield news("comp/sci", [4, 14, 5, 12], 40)
    yield news("comp/talk", [2, 20, 3, 19], 20)
    yield news("rec/talk", [11, 19, 10, 18], 40)
    yield (kitchen := reviews("books", "kitchen", 100))
    yield reviews(None, "dvd", 100)
    yield office("amazon", "caltech", [4, 5], 10)
    yield office("caltech", "webcam", range(10), 50)
    yield table("heart", "va", 30, classes=above(0))
    yield table("heart", "switzerland", 30, classes=above(0))
    yield (hungarian := table("heart", "hungarian", 30, classes=above(0)))
    yield table("mushroom", "enlarging", 46, classes=poisonous)
    yield table("wine", "red", 40, classes=above(5))
    yield table("student_por", "MS", 30, classes=above(11))
    yield spoilt(hungarian, "heart, flipped source", flip)
    yield spoilt(kitchen, "reviews, shuffled source", shuffle)
    yield table("wine", "red", 25)
    yield table("wine", "white", 50)
    yield table("student_por", "MS", 30)
    yield table("school", "school001", 25)
    yield table("concrete", "superplasticizer_low", 25)
    yield table("concrete", "superplasticizer_high", 25)
    yield (europe := table("auto_mpg", "europe", 15))
    yield spoilt(europe, "auto mpg, shuffled source", shuffle)


def development():
    """The same collections, with other targets or other labels."""
    yield news("rec/sci", [8, 13, 9, 15], 30)
    yield news("comp/rec", [4, 8, 6, 9], 20)
    yield news("sci/talk", [15, 17, 14, 18], 60)
    yield (electronics := reviews("dvd", "electronics", 60))
    yield reviews(None, "books", 100)
    yield office("caltech", "amazon", [2, 3], 10)
    yield office("webcam", "caltech", [6, 7], 16)
    yield office("amazon", "dslr", range(5), 20)
    yield (cleveland := table("heart", "cleveland", 30, classes=above(0)))
    yield table("mushroom", "tapering", 30, classes=poisonous)
    yield table("wine", "white", 40, classes=above(5))
    yield table("student_por", "GP", 30, classes=above(11))
    yield table("landmine", "field20", 60, classes=above(0))
    yield table("school", "school030", 30, classes=above(19))
    yield table("concrete", "superplasticizer_mid", 30, classes=above(35))
    yield table("auto_mpg", "usa", 20, classes=above(20))
    yield spoilt(cleveland, "heart, flipped source", flip)
    yield spoilt(electronics, "reviews, shuffled source", shuffle)
    yield table("student_por", "GP", 30)
    yield table("school", "school030", 25)
    yield table("school", "school068", 40)
    yield (concrete := table("concrete", "superplasticizer_mid", 25))
    yield (japan := table("auto_mpg", "japan", 15))
    yield table("auto_mpg", "usa", 20)
    yield table("heart", "hungarian", 25, label="thalach")
    yield table("heart", "va", 30, label="age")
    yield table("wine", "red", 25, label="pH")
    yield table("wine", "white", 50, label="sulphates")
    yield spoilt(japan, "auto mpg, shuffled source", shuffle)
    yield spoilt(concrete, "concrete, negated source", np.negative)
