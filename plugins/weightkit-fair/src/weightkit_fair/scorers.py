"""Scorers of how a classifier treats subgroups. Higher is better, so the gaps are negated."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Indices, Labels, read_mass
from weightkit_fair.cells import among, as_classes, tally


def parity_gap(
    model: Any, X: Any, y: Any, side: Any, *, column: str = "subgroup", sample_weight: Any = None
) -> float:
    """Return minus the largest difference between two subgroups in how often a class is predicted.

    Parameters
    ----------
    model : fitted classifier
    X, y
        The rows to score, and their labels.
    side : mapping or data frame
        Their side columns. A study passes them by itself.
    column : str
        The side column that names each row's subgroup. Rows with a blank there form one more.
    sample_weight : array-like of shape (n_rows,), optional

    Returns
    -------
    float between -1 and 0
    """
    _, predicted, classes = _class_codes(model, X, y)
    subgroup, mass = _subgroups(side, column, len(predicted)), read_mass(sample_weight, len(predicted))
    hits = tally(subgroup, predicted, mass, len(classes))
    return -_widest_gap(hits, hits.sum(axis=1, keepdims=True))


def odds_gap(
    model: Any,
    X: Any,
    y: Any,
    side: Any,
    *,
    classes: Sequence[Any] | None = None,
    column: str = "subgroup",
    sample_weight: Any = None,
) -> float:
    """Return minus the largest difference between two subgroups in how often a class is got right.

    With two classes, that is the larger of the gaps in the true and in the false positive rate. A subgroup
    with no row of a class is left out for that class.

    Parameters
    ----------
    classes : list of labels, optional
        The classes that count; by default, all. The other parameters are those of `parity_gap`.

    Returns
    -------
    float between -1 and 0
    """
    label, predicted, known = _class_codes(model, X, y)
    subgroup, mass = _subgroups(side, column, len(label)), read_mass(sample_weight, len(label))
    right = tally(subgroup, label, mass * (predicted == label), len(known))
    sizes = tally(subgroup, label, mass, len(known))
    return -_widest_gap(right, sizes * among(known, as_classes(classes)))


def worst_group_accuracy(
    model: Any, X: Any, y: Any, side: Any, *, column: str = "subgroup", sample_weight: Any = None
) -> float:
    """Return the accuracy in the subgroup where it is lowest. The parameters are those of `parity_gap`."""
    label, predicted, _ = _class_codes(model, X, y)
    subgroup, mass = _subgroups(side, column, len(label)), read_mass(sample_weight, len(label))
    right, sizes = np.bincount(subgroup, mass * (predicted == label)), np.bincount(subgroup, mass)
    return float((right[sizes > 0] / sizes[sizes > 0]).min())


def _widest_gap(hits: Floats, sizes: Floats) -> float:
    """Return the largest difference between two rates of one class, among the cells that hold rows."""
    rates = hits / np.where(sizes > 0, sizes, np.nan)
    return float(np.fmax.reduce(np.fmax.reduce(rates) - np.fmin.reduce(rates), initial=0.0))


def _class_codes(model: Any, X: Any, y: Any) -> tuple[Indices, Indices, Labels]:
    """Return each row's label and prediction as a position among the classes, and those classes."""
    y, predicted = np.ravel(y), np.ravel(model.predict(X))
    if predicted.dtype.kind == "f" and (predicted % 1).any():
        raise DataError(
            "The model predicts fractions, and these scorers need classes. Pass a classifier whose predict "
            "gives labels, such as LGBMClassifier in place of a Booster."
        )
    if len(predicted) != len(y):
        raise DataError(f"There are {len(predicted)} predictions and {len(y)} labels. Pass the same rows.")
    if pd.isna(y).any():
        raise DataError("y has blanks. Score only the rows that have a label.")
    # The model's own classes too, since a few rows may lack one.
    parts = [y, predicted, getattr(model, "classes_", ())]
    codes, classes = pd.factorize(np.concatenate([np.asarray(part, dtype=object) for part in parts]))
    if len({isinstance(label, str) for label in classes}) > 1:
        raise DataError(
            f"y and the model name their classes differently: {classes.tolist()!r:.80}. Pass the labels in "
            "the form that the model was fitted on."
        )
    return codes[: len(y)], codes[len(y) : 2 * len(y)], classes


def _subgroups(side: Any, column: str, n_rows: int) -> Indices:
    # An Arrow table's `columns` are the values.
    names = getattr(side, "column_names", getattr(side, "columns", ()))
    if column not in (side.keys() if hasattr(side, "keys") else names):
        raise DataError(
            f"There is no side column {column!r}. Pass side={{{column!r}: values}}, or name another with "
            "functools.partial(scorer, column=name)."
        )
    values = side[column]
    if isinstance(values, list | tuple):
        values = pd.Series(values)  # NumPy alone would turn numbers and blanks into text beside text.
    values = np.asarray(values)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise DataError(
            f"The side column {column!r} has shape {values.shape}, and {n_rows} rows are scored. "
            "Pass one value for each of those rows."
        )
    return np.asarray(pd.factorize(values.ravel(), use_na_sentinel=False)[0])
