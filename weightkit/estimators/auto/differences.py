"""How the target rows differ from the source's, in plain words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from weightkit.core import Floats, Indices, Mask, Sample
from weightkit.core.folds import count_scored_units, scored_rows
from weightkit.estimators.residual.estimators import is_table
from weightkit.tables.encoding.frames import infer_column
from weightkit.tables.values.columns import split_columns

_MAX_ROWS = 2000  # Of each side: more would add time and no precision that a sentence shows.
_MAX_COLUMNS = 3
_MAX_CATEGORIES = 30
_LEAST_EFFECT = 0.2  # In deviations of the column.
_LABEL = "The label"


class _Difference(NamedTuple):
    effect: float
    words: str


def describe_differences(sample: Sample, seed: int) -> tuple[str, ...]:
    """Describe the label and the columns that differ most, of those that do at 5% after Bonferroni."""
    target = scored_rows(sample)
    if not sample.domains.source_names or not len(target):
        return ()
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(side)[:_MAX_ROWS] for side in (sample.indices("source"), target)])
    is_target, mass = sample.domains.is_target[rows], sample.mass[rows]
    comparisons = {
        name: list(_comparisons(column, is_target, mass)) for name, column in _columns(sample, rows).items()
    }

    n_source = len(np.unique(sample.units[rows[~is_target]]))
    standard_error = np.sqrt(1 / min(count_scored_units(sample), _MAX_ROWS) + 1 / n_source)
    n_tests = max(sum(len(each) for each in comparisons.values()), 1)
    least_effect = max(_LEAST_EFFECT, standard_error * stats.norm.isf(0.025 / n_tests))

    largest = {name: max(each) for name, each in comparisons.items() if each}
    significant = [name for name, each in largest.items() if each.effect > least_effect]
    columns = [name for name in significant if name != _LABEL]
    described = sorted(columns, key=lambda name: -largest[name].effect)[:_MAX_COLUMNS]
    if _LABEL in significant:
        described.insert(0, _LABEL)
    return tuple(f"{name} {largest[name].words}." for name in described)


def _columns(sample: Sample, rows: Indices) -> dict[str, pd.Series]:
    """Return the label and the columns of X on these rows, by what a sentence calls them."""
    columns = {_LABEL: pd.Series(sample.y[rows], dtype=None if sample.classes is None else "category")}
    if not is_table(sample.X):
        return columns
    X = sample.features(rows)
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    for column in split_columns(X):
        if isinstance(column.name, str):
            columns[repr(column.name)] = column
        else:
            columns[f"Column {column.name}"] = column
    return columns


def _comparisons(column: pd.Series, is_target: Mask, mass: Floats) -> Iterator[_Difference]:
    """Yield the differences in how often a column is missing, in its categories and in its level."""
    reading, column = infer_column(column)
    is_known = column.notna().to_numpy()
    flags = {}
    if not is_known.all():
        flags["missing"] = ~is_known
    if reading.type == "category":
        names = column.astype(str).where(is_known)
        for name in names.value_counts().index[:_MAX_CATEGORIES]:
            flags[repr(name)] = (names == name).to_numpy(bool, na_value=False)
    for name, flag in flags.items():
        effect, target, source = _compare_means(np.asarray(flag, dtype=np.float64), is_target, mass)
        yield _Difference(effect, f"is {name} in {target:.0%} of the target rows, against {source:.0%}")

    is_known_on_both_sides = (is_known & is_target).any() and (is_known & ~is_target).any()
    if reading.type in ("number", "date") and is_known_on_both_sides:
        yield _compare_levels(column.reset_index(drop=True), reading.type, is_target, mass)


def _compare_levels(values: pd.Series, kind: str, is_target: Mask, mass: Floats) -> _Difference:
    """Compare numbers or dates by their ranks, which outliers do not sway."""
    is_known = values.notna().to_numpy()
    ranks = values.rank().to_numpy()
    effect, target_rank, source_rank = _compare_means(ranks[is_known], is_target[is_known], mass[is_known])
    if kind == "number":
        form, up, down = ".5g", "higher", "lower"
    else:
        form, up, down = "%Y-%m-%d", "later", "earlier"
    direction = up if target_rank > source_rank else down

    average, target, source = "median", values[is_target].median(), values[~is_target].median()
    if target == source:
        average, target, source = "mean", values[is_target].mean(), values[~is_target].mean()
    return _Difference(effect, f"is {direction}: {average} {target:{form}}, against {source:{form}}")


def _compare_means(values: NDArray[Any], is_target: Mask, mass: Floats) -> tuple[float, float, float]:
    """Return the gap between the two means in standard deviations, the target's mean and the source's."""
    target = np.average(values[is_target], weights=mass[is_target])
    source = np.average(values[~is_target], weights=mass[~is_target])
    deviation = np.sqrt(max(values.var(), values[is_target].var()))
    if deviation == 0:
        return 0.0, target, source
    return abs(target - source) / deviation, target, source
