"""The real tasks, splits and tables that the plugins' `measure.py` scripts share."""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import root_mean_squared_error

import weightkit as wk
from weightkit.core import Floats, Indices, Labels
from weightkit.datasets import load_newsgroups

MOST_SOURCE_ROWS = 2000
BASELINES = {"target only": "target_only", "pooled": "pooled", "balanced": "balanced"}


@attrs.frozen(eq=False)
class Task:
    """Rows with their domains, of which -1 is the target, and how many target rows to label."""

    name: str
    X: Floats
    y: Labels
    domain: Indices
    n_labelled: int
    regression: bool = False

    def split(self, seed: int) -> tuple[Indices, Indices]:
        """Return a draw of source rows and labelled target rows, and the other target rows."""
        rng = np.random.default_rng(seed)
        source = rng.permutation(np.flatnonzero(self.domain >= 0))[:MOST_SOURCE_ROWS]
        while True:
            labelled, test = np.split(rng.permutation(np.flatnonzero(self.domain < 0)), [self.n_labelled])
            if self.regression or min(len(set(self.y[rows])) for rows in (labelled, test)) > 1:
                return np.concatenate([source, labelled]), test

    def loss(self, model: Any, rows: Indices) -> float:
        """Return the RMSE, or the error rate in percent."""
        predicted = model.predict(self.X[rows])
        if self.regression:
            return float(root_mean_squared_error(self.y[rows], predicted))
        return 100 * float(np.mean(predicted != self.y[rows]))

    def model(self, scheme: Any, learner: Any = None) -> Any:
        """Return the booster that suits the task."""
        kind = wk.BoostingRegressor if self.regression else wk.BoostingClassifier
        return kind(scheme, learner, random_state=0)

    def fit(self, model: Any, rows: Indices) -> Any:
        """Fit a model that takes `sample_domain`."""
        return model.fit(self.X[rows], self.y[rows], sample_domain=self.domain[rows])

    def flipped(self, name: str, fraction: float) -> "Task":
        """Return the two-class task with this fraction of its source labels flipped."""
        flip = (self.domain >= 0) & (np.random.default_rng(0).random(len(self.y)) < fraction)
        return attrs.evolve(self, name=name, y=np.where(flip, 1 - self.y, self.y))


def table(path: Path, name: str, target: str, n_labelled: int, *, regression: bool = False) -> Task:
    """Read a CSV file of domain, features and label. The features are standardised without labels."""
    frame = pd.read_csv(path)
    X = pd.get_dummies(frame.iloc[:, 1:-1]).astype(float)
    X = X.fillna(X.median())
    X = (X - X.mean()) / X.std().replace(0, 1)
    y = frame.iloc[:, -1] if regression else pd.factorize(frame.iloc[:, -1], sort=True)[0]
    return Task(name, X.to_numpy(), np.asarray(y), _codes(frame["domain"], target), n_labelled, regression)


def classification_tasks(data: Path) -> Iterator[Task]:
    """Yield tasks on text and on tables, the last with a source whose labels are all wrong."""
    for name in ("comp vs sci", "rec vs talk"):
        news = load_newsgroups(data, name, whiten=False)
        yield Task(f"news, {name}", news.X, news.y, news.sample_domain, 40)
    file = np.load(data / "amazon_reviews.npz")
    counts = sparse.csr_array((file["data"].astype(float), file["indices"], file["indptr"]), file["shape"])
    X = TruncatedSVD(100, random_state=0).fit_transform(TfidfTransformer().fit_transform(counts))
    X = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean())
    yield Task("reviews, kitchen", X, (file["y"] > 0).astype(int), _codes(file["domain"], "kitchen"), 100)
    yield table(data / "mushroom.csv", "mushroom", "enlarging", 46)
    yield table(data / "heart.csv", "heart, VA", "va", 30)
    yield (heart := table(data / "heart.csv", "heart, Hungary", "hungarian", 30))
    yield heart.flipped("heart, Hungary, source flipped", 1.0)


def regression_tasks(data: Path) -> Iterator[Task]:
    """Yield tasks on tables."""
    for file, name, target, n_labelled in [
        ("wine", "wine, red", "red", 25),
        ("concrete", "concrete, low", "superplasticizer_low", 25),
        ("auto_mpg", "mpg, Europe", "europe", 15),
        ("school", "school 1", "school001", 25),
    ]:
        yield table(data / f"{file}.csv", name, target, n_labelled, regression=True)


def all_tasks(data: Path) -> Iterator[Task]:
    """Yield the tasks of both kinds."""
    yield from classification_tasks(data)
    yield from regression_tasks(data)


def print_table(
    title: str, tasks: Iterable[Task], measure: Callable[[Task, int], Mapping[str, float]], repeats: int
) -> None:
    """Print each method's mean over the seeds in Markdown, and the row's largest standard error."""
    print(f"\n{title}\n")
    for index, task in enumerate(tasks):
        scores = pd.DataFrame([measure(task, seed) for seed in range(repeats)])
        if index == 0:
            print(f"| Task | {' | '.join(scores.columns)} | ± |\n|---|{'--:|' * (scores.shape[1] + 1)}")
        digits = 2 if task.regression else 1
        cells = (f"{value:.{digits}f}" for value in [*scores.mean(), scores.sem().max()])
        print(f"| {task.name} | {' | '.join(cells)} |", flush=True)


def arguments(description: str | None, repeats: int) -> argparse.Namespace:
    """Read `--data` and `--repeats` from the command line."""
    parser = argparse.ArgumentParser(description=description)
    folder = os.environ.get("WEIGHTKIT_DATA")
    parser.add_argument(
        "--data",
        type=Path,
        default=folder,
        required=not folder,
        help="the folder that holds the data sets; by default, the environment's WEIGHTKIT_DATA",
    )
    parser.add_argument("--repeats", type=int, default=repeats, help="random splits of each task")
    return parser.parse_args()


def _codes(names: Any, target: str) -> Indices:
    return wk.core.read_domains(names, target).codes
