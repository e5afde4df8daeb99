"""Real transfer tasks, prepared without labels: 23 to report on, and others to make choices on."""

from functools import cache
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

MOST_SOURCE_ROWS = 2000
OFFICE = {"amazon": "amazon", "caltech": "Caltech10", "dslr": "dslr", "webcam": "webcam"}


@attrs.frozen(eq=False)
class Task:
    name: str
    X: np.ndarray
    y: np.ndarray
    domain: np.ndarray
    n_labelled: int

    @property
    def kind(self):
        return "regression" if self.y.dtype.kind == "f" else "classification"

    def split(self, seed):
        """All the source and a few target rows, of two classes at least; and the other target rows."""
        rng, source = np.random.default_rng(seed), np.flatnonzero(self.domain >= 0)
        while True:
            order = rng.permutation(np.flatnonzero(self.domain < 0))
            if self.kind == "regression" or len(set(self.y[order[: self.n_labelled]])) > 1:
                return np.r_[source, order[: self.n_labelled]], order[self.n_labelled :]

    def loss(self, model, rows):
        """The RMSE, or the error rate in percent."""
        miss = model.predict(self.X[rows]) - self.y[rows]
        return np.sqrt(np.mean(miss**2)) if self.kind == "regression" else 100 * np.mean(miss != 0)

    def fit(self, model, rows):
        return model.fit(self.X[rows], self.y[rows], sample_domain=self.domain[rows])

    def spoilt(self, name, change):
        y = self.y.copy()
        y[self.domain >= 0] = change(y[self.domain >= 0])
        return attrs.evolve(self, name=name, y=y)


def task(name, X, y, domain, target, n_labelled, source=None):
    in_source = domain != target if source is None else domain == source
    kept = np.random.default_rng(0).permutation(np.flatnonzero(in_source))[:MOST_SOURCE_ROWS]
    rows = np.r_[kept, np.flatnonzero(domain == target)]
    codes = np.full(len(rows), -1)
    codes[: len(kept)] = np.unique(domain[kept], return_inverse=True)[1]
    return Task(name, X[rows], y[rows].astype(float if y.dtype.kind == "f" else int), codes, n_labelled)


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


@attrs.frozen
class Shelf:
    """The folder of data sets."""

    folder: Path

    def table(self, stem, target, n_labelled, *, classes=None, label=None):
        """A regression of `label`, by default the last column, unless `classes` turns it into classes."""
        frame = pd.read_csv(self.folder / f"{stem}.csv")
        label = label or frame.columns[-1]
        frame = frame.dropna(subset=label)
        y, domain = frame.pop(label).to_numpy(), frame.pop("domain").to_numpy(str)
        X = pd.get_dummies(frame).astype(float)
        X = X.fillna(X.median())
        X = ((X - X.mean()) / X.std().replace(0, 1)).to_numpy()
        name = f"{stem} {label}, {target}".replace("_", " ")
        return task(name, X, classes(y) if classes else y.astype(float), domain, target, n_labelled)

    def news(self, name, groups, n_labelled):
        """`groups` are the source's negative and positive group, then the target's."""
        file = loadmat(self.folder / "20Newsgroups.mat")
        rows = np.flatnonzero(np.isin(file["gnd"].ravel(), groups))
        group, X = file["gnd"].ravel()[rows], topics(sparse.csr_array(file["fea"])[rows])
        return task(
            f"news {name}", X, np.isin(group, groups[1::2]), np.isin(group, groups[2:]), True, n_labelled
        )

    def reviews(self, source, target, n_labelled):
        return task(
            f"reviews {source or 'rest'} to {target}", *all_reviews(self.folder), target, n_labelled, source
        )

    def office(self, source, target, classes, n_labelled):
        files = [loadmat(self.folder / f"{stem}_SURF_L10.mat") for stem in OFFICE.values()]
        y = np.concatenate([file["labels"].ravel() - 1 for file in files])
        rows = np.isin(y, classes)
        words = np.vstack([file["fts"] for file in files])[rows]
        domain = np.repeat(list(OFFICE), [len(file["labels"]) for file in files])[rows]
        X = unit_variance(
            PCA(100, random_state=0).fit_transform(np.sqrt(words / words.sum(axis=1, keepdims=True)))
        )
        return task(
            f"office {source} to {target}, {len(classes)} classes",
            X,
            y[rows],
            domain,
            target,
            n_labelled,
            source,
        )


@cache
def all_reviews(folder):
    file = np.load(folder / "amazon_reviews.npz")
    counts = sparse.csr_array((file["data"].astype(float), file["indices"], file["indptr"]), file["shape"])
    return topics(counts), file["y"], file["domain"]


def above(threshold):
    return lambda y: y > threshold


def poisonous(y):
    return y == "poisonous"


def evaluation(folder):
    shelf = Shelf(folder)
    yield shelf.news("comp/sci", [4, 14, 5, 12], 40)
    yield shelf.news("comp/talk", [2, 20, 3, 19], 20)
    yield shelf.news("rec/talk", [11, 19, 10, 18], 40)
    yield (kitchen := shelf.reviews("books", "kitchen", 100))
    yield shelf.reviews(None, "dvd", 100)
    yield shelf.office("amazon", "caltech", [4, 5], 10)
    yield shelf.office("caltech", "webcam", range(10), 50)
    yield shelf.table("heart", "va", 30, classes=above(0))
    yield shelf.table("heart", "switzerland", 30, classes=above(0))
    yield (hungarian := shelf.table("heart", "hungarian", 30, classes=above(0)))
    yield shelf.table("mushroom", "enlarging", 46, classes=poisonous)
    yield shelf.table("wine", "red", 40, classes=above(5))
    yield shelf.table("student_por", "MS", 30, classes=above(11))
    yield hungarian.spoilt("heart, flipped source", flip)
    yield kitchen.spoilt("reviews, shuffled source", shuffle)
    yield shelf.table("wine", "red", 25)
    yield shelf.table("wine", "white", 50)
    yield shelf.table("student_por", "MS", 30)
    yield shelf.table("school", "school001", 25)
    yield shelf.table("concrete", "superplasticizer_low", 25)
    yield shelf.table("concrete", "superplasticizer_high", 25)
    yield (europe := shelf.table("auto_mpg", "europe", 15))
    yield europe.spoilt("auto mpg, shuffled source", shuffle)


def development(folder):
    """The same collections, with other targets or other labels."""
    shelf = Shelf(folder)
    yield shelf.news("rec/sci", [8, 13, 9, 15], 30)
    yield shelf.news("comp/rec", [4, 8, 6, 9], 20)
    yield shelf.news("sci/talk", [15, 17, 14, 18], 60)
    yield (electronics := shelf.reviews("dvd", "electronics", 60))
    yield shelf.reviews(None, "books", 100)
    yield shelf.office("caltech", "amazon", [2, 3], 10)
    yield shelf.office("webcam", "caltech", [6, 7], 16)
    yield shelf.office("amazon", "dslr", range(5), 20)
    yield (cleveland := shelf.table("heart", "cleveland", 30, classes=above(0)))
    yield shelf.table("mushroom", "tapering", 30, classes=poisonous)
    yield shelf.table("wine", "white", 40, classes=above(5))
    yield shelf.table("student_por", "GP", 30, classes=above(11))
    yield shelf.table("landmine", "field20", 60, classes=above(0))
    yield shelf.table("school", "school030", 30, classes=above(19))
    yield shelf.table("concrete", "superplasticizer_mid", 30, classes=above(35))
    yield shelf.table("auto_mpg", "usa", 20, classes=above(20))
    yield cleveland.spoilt("heart, flipped source", flip)
    yield electronics.spoilt("reviews, shuffled source", shuffle)
    yield shelf.table("student_por", "GP", 30)
    yield shelf.table("school", "school030", 25)
    yield shelf.table("school", "school068", 40)
    yield (concrete := shelf.table("concrete", "superplasticizer_mid", 25))
    yield (japan := shelf.table("auto_mpg", "japan", 15))
    yield shelf.table("auto_mpg", "usa", 20)
    yield shelf.table("heart", "hungarian", 25, label="thalach")
    yield shelf.table("heart", "va", 30, label="age")
    yield shelf.table("wine", "red", 25, label="pH")
    yield shelf.table("wine", "white", 50, label="sulphates")
    yield japan.spoilt("auto mpg, shuffled source", shuffle)
    yield concrete.spoilt("concrete, negated source", np.negative)
