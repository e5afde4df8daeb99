"""Tables with a line for each subgroup and a column for each class. An entry is a *cell*."""

from typing import Any

import numpy as np

from weightkit.core import DataError, Floats, Indices, Labels, Mask, SchemeError


def tally(subgroup: Indices, code: Indices, mass: Floats, n_classes: int) -> Floats:
    """Return the mass in each cell, given each row's subgroup and class as numbers from 0."""
    n_cells = (subgroup.max() + 1) * n_classes
    sums = np.bincount(subgroup * n_classes + code, mass, n_cells)
    return np.asarray(sums, dtype=np.float64).reshape(-1, n_classes)


def as_classes(classes: Any) -> tuple[Any, ...] | None:
    """Return a setting that names one or more classes as plain values, which a scheme file can hold."""
    if classes is None:
        return None
    listed = np.atleast_1d(list(classes) if isinstance(classes, set) else classes)
    if listed.ndim != 1 or not len(listed):
        raise SchemeError(f"classes must list one or more classes, or be None for all; got {classes!r}.")
    return tuple(listed.tolist())


def among(known: Labels, chosen: tuple[Any, ...] | None) -> Mask:
    """Return which of the `known` classes are `chosen`. None chooses them all."""
    labels = known.tolist()
    for label in chosen or ():
        if label not in labels:
            raise DataError(f"classes names {label!r}, which is no class of y. Choose from {labels!r:.80}.")
    return np.array([chosen is None or label in chosen for label in labels])
