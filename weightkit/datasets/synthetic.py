"""Generated tasks in which the kind and the size of the shift are known."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weightkit.core import DataError, Floats, Labels, Mask, check_number
from weightkit.core.seeds import RandomState, run_seed
from weightkit.datasets.dataset import Dataset


def make_shift(
    n_source: int = 500,
    n_target: int = 200,
    *,
    n_features: int = 10,
    n_sources: int = 1,
    n_classes: int = 2,
    regression: bool = False,
    covariate_shift: float | Sequence[float] = 1.0,
    concept_shift: float | Sequence[float] = 0.3,
    flip: float | Sequence[float] = 0.0,
    noise: float = 0.3,
    random_state: RandomState = None,
) -> Dataset:
    """Generate a linear task whose sources differ from the target in known ways.

    Target rows are standard normal. Each class has a direction ``w``, and a row takes the class with the
    highest ``w·x + noise·ε``; in a regression that sum is the label. Each shift is one number for all the
    sources, or one for each. With one `random_state`, changing a shift leaves the target as it was.

    Parameters
    ----------
    n_source : int
        The rows of each source.
    n_target, n_features, n_sources, n_classes : int
        `n_features` is at least 2.
    regression : bool
        Make `y` a number. `n_classes` is then not used.
    covariate_shift : float or sequence of floats
        How far the source's mean lies from the target's, in standard deviations.
    concept_shift : float or sequence of floats, between 0 and 2
        How far the source's ``w`` is turned, in right angles: at 1 it is unrelated, and at 2 opposite.
    flip : float or sequence of floats, between 0 and 1
        The share of the source's labels that are moved to the next class, or in a regression negated.
    noise : float
    random_state : int or generator, optional

    Returns
    -------
    Dataset
        The sources' rows in order, then the target's. Its `is_corrupted` marks the flipped labels.

    Examples
    --------
    One good source, and one whose labels are all wrong:

    >>> make_shift(100, 30, n_sources=2, flip=[0, 1], random_state=0)
    <Dataset 'synthetic shift': 200 source rows, 30 target rows, 10 features>
    """
    for name, count, least in [
        ("n_source", n_source, 1),
        ("n_target", n_target, 1),
        ("n_features", n_features, 2),
        ("n_sources", n_sources, 1),
        ("n_classes", n_classes, 2),
    ]:
        check_number(name, count, least, whole=True)
    check_number("noise", noise, 0)
    shifts = zip(
        _per_source("covariate_shift", covariate_shift, n_sources, np.inf),
        _per_source("concept_shift", concept_shift, n_sources, 2),
        _per_source("flip", flip, n_sources, 1),
        strict=True,
    )
    rng = np.random.default_rng(run_seed(random_state))
    concept = _unit(rng.normal(size=(1 if regression or n_classes == 2 else n_classes, n_features)))

    def draw(n_rows: int, distance: float, turn: float, flipped: float) -> tuple[Floats, Labels, Mask]:
        X = rng.normal(size=(n_rows, n_features)) + distance * _unit(rng.normal(size=n_features))
        scores = X @ _turned(concept, turn, rng).T + noise * rng.normal(size=(n_rows, len(concept)))
        is_flipped = rng.permutation(n_rows) < round(flipped * n_rows)
        if regression:
            return X, np.where(is_flipped, -scores[:, 0], scores[:, 0]), is_flipped
        classes = (scores[:, 0] > 0).astype(np.intp) if n_classes == 2 else scores.argmax(axis=1)
        return X, (classes + is_flipped) % n_classes, is_flipped

    target = draw(n_target, 0, 0, 0)
    sources = [draw(n_source, *shift) for shift in shifts]
    X, y, is_corrupted = map(np.concatenate, zip(*sources, target, strict=True))
    sample_domain = np.repeat([*range(n_sources), -1], [n_source] * n_sources + [n_target])
    return Dataset(X, y, sample_domain, "synthetic shift", is_corrupted=is_corrupted)


def _per_source(name: str, setting: Any, n_sources: int, most: float) -> list[float]:
    values = list(setting) if np.ndim(setting) else [setting] * n_sources
    if len(values) != n_sources:
        raise DataError(
            f"{name} has {len(values)} values and n_sources={n_sources}. Pass one, or one for each."
        )
    for value in values:
        check_number(name, value, 0, most)
    return values


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def _turned(directions: Floats, right_angles: float, rng: np.random.Generator) -> Floats:
    """Turn each unit vector towards a random one that is perpendicular to it."""
    aside = rng.normal(size=directions.shape)
    aside = _unit(aside - (aside * directions).sum(axis=1, keepdims=True) * directions)
    angle = right_angles * np.pi / 2
    turned: Floats = np.cos(angle) * directions + np.sin(angle) * aside
    return turned
