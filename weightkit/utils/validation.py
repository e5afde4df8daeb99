"""From the arguments of `fit` to a checked `Sample`."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from weightkit.core.arrays import Features, Labels, Mask, count_rows, take_rows
from weightkit.core.domains import read_domains
from weightkit.core.errors import DataError
from weightkit.core.sample import Sample, Task, read_mass


def sliceable(X: Any) -> Features:
    """Return `X` as it came, unless its rows cannot be picked out."""
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    if not hasattr(X, "__getitem__"):
        X = np.asarray(X)
    if isinstance(X, str | dict) or getattr(X, "ndim", 1) == 0:
        raise DataError(f"X must hold one item per row, such as an array, a frame or a list; got {X!r:.60}.")
    return X


def numeric(X: Features) -> Any:
    """Return `X` as a dense or CSR matrix of floats; None if it holds text, categories or gaps."""
    try:
        return check_array(X, accept_sparse="csr", dtype=[np.float64, np.float32])
    except (TypeError, ValueError):
        return None


def read_sample(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    sample_domain: Any = None,
    *,
    task: Task,
    target_domain: Hashable = None,
) -> tuple[Sample, Mask]:
    """Check the arguments of `fit`, and return their `Sample` with the mask of the rows in it.

    A row whose `sample_weight` is 0 is left out, so that it is exactly as if it were absent.
    """
    X = sliceable(X)
    n_rows = count_rows(X)
    if not n_rows:
        raise DataError("X has 0 samples. Pass at least one row.")
    labels = read_labels(y, n_rows, task)
    mass = read_mass(sample_weight, n_rows)
    domains = read_domains(sample_domain, target_domain, n_rows)
    present = mass > 0
    if not present[domains.is_target].any():
        raise DataError("No target rows: every one has a sample_weight of zero. Give some a positive weight.")
    if not present.all():
        rows = np.flatnonzero(present)
        X, labels, mass, domains = take_rows(X, rows), labels[rows], mass[rows], domains.take(rows)
    classes = _classes(labels, domains.is_target) if task == "classification" else None
    return Sample(X, labels, domains, mass, classes), present


def read_labels(y: Any, n_rows: int, task: Task) -> Labels:
    """Return one checked label per row."""
    if y is None:
        raise DataError("Fitting requires y to be passed, but the target y is None.")
    labels: Labels = column_or_1d(y, warn=True)
    if len(labels) != n_rows:
        raise DataError(f"X has {n_rows} rows and y has {len(labels)}. Pass one label per row.")
    missing = pd.isna(labels)
    if missing.any():
        raise DataError(
            f"y is missing (NaN) for {missing.sum()} rows, first for row {missing.argmax()}. "
            "Every row needs a label, so leave the unlabelled rows out."
        )
    if task == "regression":
        try:
            labels = labels.astype(np.float64)
        except ValueError as error:
            raise DataError(
                f"A regressor needs numbers in y ({error}). For classes, use a classifier."
            ) from None
    assert_all_finite(labels, input_name="y")
    if task == "classification":
        if labels.dtype == object:
            is_text = {isinstance(label, str) for label in pd.unique(labels)}
            if len(is_text) > 1:
                raise DataError("y mixes text and numbers. Convert the labels to one type.")
            labels = labels if True in is_text else np.array(labels.tolist())
        check_classification_targets(labels)
    return labels


def _classes(y: Labels, is_target: Mask) -> Labels:
    classes = np.unique(y)
    if len(classes) < 2:
        raise DataError(
            f"y holds one class only, {classes.tolist()[0]!r}. Pass rows of at least two classes."
        )
    if y.dtype.kind in "if" and np.array_equal(y == -1, is_target):
        raise DataError(
            "Every target label is -1 and no source label is, so the target labels look masked, as "
            "skada's pipelines mask them. Pass the real target labels; if -1 is a real class, rename it."
        )
    return classes
