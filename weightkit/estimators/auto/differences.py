"""How the target rows differ from the source's, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from weightkit.core import Floats, Mask, Sample
from weightkit.core.folds import count_scored_units, scored_rows
from weightkit.estimators.residual.estimators import is_table
from weightkit.tables.encoding.frames import infer_column
from weightkit.tables.values.columns import split_columns

_MAX_ROWS = 2000  # Of each side: more would add time and no precision that a sentence shows.
_MAX_COLUMNS = 3
_LEAST_EFFECT = 0.2  # In deviations of the column.


def describe_differences(sample: Sample, seed: int) -> tuple[str, ...]:
    """Describe the label and the columns that differ most, of those that do at 5% after Bonferroni."""
    target = scored_rows(sample)
    if not sample.domains.source_names or not len(target):
        return ()
    rng = np.random.default_rng(seed)
    rows = np.concatenate([rng.permutation(side)[:_MAX_ROWS] for side in (sample.indices("source"), target)])
    is_target, mass = sample.domains.is_target[rows], sample.mass[rows]
    label = pd.Series(sample.y[rows], dtype=None if sample.classes is None else "category")
    columns = {"The label": label}
    if is_table(sample.X):
        X = sample.features(rows)
        for column in split_columns(np.array(X, dtype=object) if isinstance(X, list | tuple) else X):
            columns[repr(column.name) if isinstance(column.name, str) else f"Column {column.name}"] = column
    found = {name: list(_comparisons(column, is_target, mass)) for name, column in columns.items()}
    n_source = len(np.unique(sample.units[rows[~is_target]]))
    error = np.sqrt(1 / min(count_scored_units(sample), _MAX_ROWS) + 1 / n_source)
    threshold = max(_LEAST_EFFECT, error * stats.norm.isf(0.025 / max(sum(map(len, found.values())), 1)))
    largest = {name: max(each) for name, each in found.items() if each and max(each)[0] > threshold}
    ranked = sorted(largest, key=lambda name: (columns[name] is not label, -largest[name][0]))
    n_described = _MAX_COLUMNS + 1 if "The label" in largest else _MAX_COLUMNS
    return tuple(f"{name} {largest[name][1]}." for name in ranked[:n_described])


def _comparisons(column: pd.Series, is_target: Mask, mass: Floats) -> Iterator[tuple[float, str]]:
    """Yield the size of each difference in a column, with the words for it."""

    def compare(values: NDArray[Any], rows: Mask) -> tuple[float, float, float]:
        target, source = (
            np.average(values[side & rows], weights=mass[side & rows]) for side in (is_target, ~is_target)
        )
        spread = np.sqrt(max(values[rows].var(), values[is_target & rows].var()))
        return abs(target - source) / spread if spread else 0.0, target, source

    reading, column = infer_column(column)
    known, kind, everywhere = column.notna().to_numpy(), reading.type, np.ones(len(column), dtype=bool)
    flags = {} if known.all() else {"missing": ~known}
    if kind == "category":
        names = column.astype(str).where(known)
        flags |= {
            repr(name): (names == name).to_numpy(bool, na_value=False)
            for name in names.value_counts().index[:30]
        }
    for name, flag in flags.items():
        effect, target, source = compare(np.asarray(flag, dtype=np.float64), everywhere)
        yield effect, f"is {name} in {target:.0%} of the target rows, against {source:.0%}"
    if kind in ("number", "date") and (known & is_target).any() and (known & ~is_target).any():
        values = column.reset_index(drop=True)
        effect, target, source = compare(values.rank().to_numpy(), values.notna().to_numpy())
        medians = values[is_target].median(), values[~is_target].median()
        word = "median"
        if medians[0] == medians[1]:
            word, medians = "mean", (values[is_target].mean(), values[~is_target].mean())
        if kind == "number":
            form, direction = ".5g", "higher" if target > source else "lower"
        else:
            form, direction = "%Y-%m-%d", "later" if target > source else "earlier"
        yield effect, f"is {direction}: {word} {medians[0]:{form}}, against {medians[1]:{form}}"
