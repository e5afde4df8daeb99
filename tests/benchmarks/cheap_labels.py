"""The third benchmark suite: ten tables whose labels are cheap and really wrong. No noise was added.

Every row has a cheap and a true label. A method sees every cheap label, and the true label of 50 or 200
random rows. The data is read from WEIGHTKIT_DATA.
"""

from functools import cache

import attrs
import numpy as np
import pandas as pd

from tests.data import DATA_FOLDER
from weightkit.datasets import Dataset

CLASSIFICATION = ("hearing_selfreport", "labelme_crowd", "polarity_crowd", "trec_rules", "wilms_histology")
REGRESSION = ("height_selfreport", "movie_crowd", "pm25_sensor", "qm8_dft", "seoul_forecast")
TABLES = CLASSIFICATION + REGRESSION
BUDGETS = (50, 200)
MOST_ROWS, MOST_TEST_ROWS, TEST_SHARE = 3000, 1500, 0.3


@attrs.frozen(eq=False)
class Table:
    """Rows with both labels. Classes are 0, 1, ... and numbers are floats."""

    name: str
    X: pd.DataFrame
    cheap: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    annotator: np.ndarray | None

    @property
    def task(self):
        return "regression" if self.name in REGRESSION else "classification"

    def take(self, rows):
        annotator = None if self.annotator is None else self.annotator[rows]
        X = self.X.iloc[rows].reset_index(drop=True)
        return Table(self.name, X, self.cheap[rows], self.truth[rows], self.groups[rows], annotator)


@cache
def table(name):
    frame = pd.read_csv(DATA_FOLDER / "labels" / f"{name}.csv.gz").fillna({"text": ""})
    labels = np.array([frame.pop("cheap"), frame.pop("gold")])
    if name in CLASSIFICATION:
        labels = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    groups = pd.factorize(frame.pop("group"))[0] if "group" in frame else np.arange(len(frame))
    annotator = frame.pop("annotator").to_numpy(str) if "annotator" in frame else None
    return Table(name, frame, *labels, groups, annotator)


def split(whole, seed):
    """Return shuffled rows to learn from, and other groups to test on. Seeds from 100 are for tuning."""
    rng, n_groups = np.random.default_rng(seed), whole.groups.max() + 1
    is_test = (rng.permutation(n_groups) < TEST_SHARE * n_groups)[whole.groups]
    known, test = (rng.permutation(np.flatnonzero(rows)) for rows in (~is_test, is_test))
    return known[:MOST_ROWS], test[:MOST_TEST_ROWS]


def dataset(name, n_checked, seed=0):
    """Return one split as a `Dataset`, with the row numbers to train and to test on.

    The target is the first `n_checked` rows and the test rows. It has true labels, and the source cheap ones.
    """
    return as_dataset(table(name), *split(table(name), seed), n_checked)


def as_dataset(whole, known, test, n_checked):
    """As `dataset`, for any table and rows."""
    name, rows = whole.name, whole.take(np.r_[known, test])
    numbers = np.arange(len(rows.X))
    is_target = (numbers < n_checked) | (numbers >= len(known))
    task = Dataset(
        rows.X,
        np.where(is_target, rows.truth, rows.cheap),
        np.where(is_target, -1, 0),
        f"{name}, {n_checked}",
        collection=name,
        groups=rows.groups,
        side={"first_label": rows.cheap} | ({} if rows.annotator is None else {"annotator": rows.annotator}),
        n_labelled=n_checked,
    )
    return task, numbers[: len(known)], numbers[len(known) :]
