"""Columns that would mislead an audit as features: its own output, copies of the labels, and row numbers."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from weightkit.tables.checks.typed_labels import spelling_key
from weightkit.tables.values.columns import as_text, stored_numbers, stored_type
from weightkit.tables.values.suspects import ENOUGH_ROWS, ID_NAME

AUDIT_OUTPUT = "an audit's output"

_OUTPUT_NAMES = {"label", "suggested", "doubt", "weight", "checked", "picked", "true_label"}
_MERGE_SUFFIX = re.compile(r"(_[xy]|\.\d+)$")
_ROW_NAME = re.compile(r"(?i)^(unnamed: \d+|#|row|row[ _]?(number|num|no|nr))$")
_TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(t|time|timestamp|date|year|month|week|day|hour|minute|second|step)s?($|[\W_])"
)
_NUMBERED_NAME = re.compile(r"[A-Za-z_#-]+\d+")
_FIRST_ROWS = 50


def non_features(X: pd.DataFrame, labels: Sequence[pd.Series] = ()) -> dict[int, str]:
    """Return the position of each column to leave out, with the reason. `labels` must have no copy in X."""
    names = [_MERGE_SUFFIX.sub("", str(name)).lower() for name in X.columns]
    doubts = (X.iloc[:, position] for position, name in enumerate(names) if name == "doubt")
    has_output = any(map(_is_doubt, doubts)) or {"suggested", "checked"} <= set(names)
    labels = [each for each in labels if each.notna().any()]
    tops_of_labels = [each.iloc[:_FIRST_ROWS].tolist() for each in labels]
    is_sorted_by_label = any(map(_is_in_blocks, labels))
    found = {}
    # The first rows clear nearly every column, which spares reading the rest.
    for position, top in enumerate(X.iloc[:_FIRST_ROWS].to_numpy(dtype=object).T.tolist()):
        alike = [each for each, cells in zip(labels, tops_of_labels, strict=True) if _are_alike(top, cells)]
        if names[position] in _OUTPUT_NAMES and _is_output(names[position], X.iloc[:, position], has_output):
            found[position] = AUDIT_OUTPUT
        elif any(_are_alike(X.iloc[:, position].tolist(), each.tolist()) for each in alike):
            found[position] = "a copy of the labels"
        elif len(names) > 1 and _may_number_rows(top) and _numbers_the_rows(X.iloc[:, position]):
            found[position] = "row numbers"
        elif len(names) > 1 and is_sorted_by_label and _follows_the_rows(X.iloc[:, position]):
            found[position] = "the order of a table that is sorted by its label"
    return found


def describe_left_out(names: Sequence[Hashable], reasons: dict[int, str]) -> str:
    """Say which columns are no features, and why."""
    by_reason: dict[str, list[str]] = {}
    for position, reason in reasons.items():
        by_reason.setdefault(reason, []).append(repr(names[position]))
    listed = "; ".join(f"{', '.join(columns)} ({reason})" for reason, columns in by_reason.items())
    return f"Left out of the features: {listed}."


def _is_doubt(column: pd.Series) -> bool:
    return stored_type(column) == "number" and not (stored_numbers(column) < 0).any()


def _is_output(name: str, column: pd.Series, has_output: bool) -> bool:
    """Tell an audit's column from a user's own of that name, such as a weight in kilograms."""
    if name == "picked":
        return bool(column.dropna().astype(str).isin(["random", "doubt", ""]).all())
    if name == "doubt":
        return _is_doubt(column)
    if name == "weight":
        is_number = stored_type(column) == "number"
        return has_output and is_number and bool(stored_numbers(column).dropna().between(0, 1).all())
    return has_output or name in ("suggested", "true_label")


def _are_alike(cells: list[Any], labels: list[Any]) -> bool:
    """Return whether the cells are these labels, in any spelling, and are blank where there is none."""
    return all(_key(cell) == _key(label) for cell, label in zip(cells, labels, strict=True))


def _key(cell: Any) -> str:
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, bool):
        return str(int(cell))
    return spelling_key(as_text(cell))


def _is_in_blocks(labels: pd.Series) -> bool:
    """Return whether every row has a label, and the many rows of each lie together."""
    codes, names = pd.factorize(labels.to_numpy())
    is_full = codes.min() >= 0 and 1 < len(names) <= len(codes) / ENOUGH_ROWS
    return bool(is_full and np.count_nonzero(np.diff(codes)) == len(names) - 1)


def _follows_the_rows(column: pd.Series) -> bool:
    """Return whether a column only rises, as the time at which each row was written does."""
    is_time = stored_type(column) == "date" or _TIME_NAME.search(str(column.name)) is not None
    return is_time and column.is_unique and column.is_monotonic_increasing


def _may_number_rows(cells: list[Any]) -> bool:
    """Return whether the cells all differ, and are whole numbers or the likes of T1024."""
    are_whole = all(isinstance(cell, int | float) and cell % 1 == 0 for cell in cells)
    are_names = all(isinstance(cell, str) and _NUMBERED_NAME.fullmatch(cell) for cell in cells)
    return (are_whole or are_names) and len(set(cells)) == len(cells)


def _numbers_the_rows(column: pd.Series) -> bool:
    """Tell a counter or an identifier, of which some rows may have been filtered out, from a measurement."""
    name = str(column.name)
    if len(column) < ENOUGH_ROWS or _TIME_NAME.search(name) or not column.is_unique:
        return False
    if stored_type(column) != "number" or ID_NAME.search(name) or _ROW_NAME.search(name):
        return True
    # Measurements as close as that would often tie.
    return bool(np.median(np.diff(np.sort(stored_numbers(column)))) <= 2)
