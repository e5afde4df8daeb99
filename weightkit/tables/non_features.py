"""Columns that would mislead an audit as features: its own output, copies of the labels, and row numbers."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from weightkit.tables.columns import as_text, stored_numbers, stored_type
from weightkit.tables.suspects import ENOUGH_ROWS, ID_NAME
from weightkit.tables.typed_labels import spelling_key

_OUTPUT = "an audit's output"
_WRITTEN_BESIDE_DOUBT = {"label", "weight", "checked"}
_MERGE_SUFFIX = re.compile(r"(_[xy]|\.\d+)$")
_ROW_NAME = re.compile(r"(?i)^(unnamed: \d+|#|row|row[ _]?(number|num|no|nr))$")
_TIME_NAME = re.compile(r"(?i)(^|[\W_])(t|time|date|year|month|week|day|hour|minute|second|step)s?($|[\W_])")
_NUMBERED_NAME = re.compile(r"[A-Za-z_#-]*\d+")
_FIRST_ROWS = 50


def non_features(X: pd.DataFrame, labels: Sequence[pd.Series] = ()) -> dict[int, str]:
    """Return the position of each column to leave out, with the reason. `labels` must have no copy in X."""
    names = [_MERGE_SUFFIX.sub("", str(name)).lower() for name in X.columns]
    columns = [column for _, column in X.items()]
    has_output = any(map(_is_doubt, names, columns)) or {"suggested", "checked"} <= set(names)
    found = {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        if _is_output(name, column, has_output):
            found[position] = _OUTPUT
        elif any(_is_copy(column, each) for each in labels):
            found[position] = "a copy of the labels"
        elif len(columns) > 1 and _numbers_the_rows(column):
            found[position] = "row numbers"
    return found


def describe_left_out(names: Sequence[Hashable], reasons: dict[int, str]) -> str:
    """Say which columns are no features, and why."""
    by_reason: dict[str, list[str]] = {}
    for position, reason in reasons.items():
        by_reason.setdefault(reason, []).append(repr(names[position]))
    listed = "; ".join(f"{', '.join(columns)} ({reason})" for reason, columns in by_reason.items())
    return f"Left out of the features: {listed}."


def _is_doubt(name: str, column: pd.Series) -> bool:
    return name == "doubt" and stored_type(column) == "number" and not (stored_numbers(column) < 0).any()


def _is_output(name: str, column: pd.Series, has_output: bool) -> bool:
    if name == "picked":
        return bool(column.dropna().astype(str).isin(["random", "doubt", ""]).all())
    if name == "weight":  # It may as well be in kilograms.
        is_number = stored_type(column) == "number"
        return has_output and is_number and bool(stored_numbers(column).dropna().between(0, 1).all())
    if name in _WRITTEN_BESIDE_DOUBT:
        return has_output
    return name in ("suggested", "true_label") or _is_doubt(name, column)


def _is_copy(column: pd.Series, labels: pd.Series) -> bool:
    """Return whether a column holds these labels, in any spelling, and nothing where there is none."""
    if labels.isna().all():
        return False
    # Nearly every column differs within its first rows, which spares converting the rest.
    return all(_keys(column.iloc[:end]) == _keys(labels.iloc[:end]) for end in (_FIRST_ROWS, None))


def _keys(values: pd.Series) -> list[str]:
    cells = values.astype(object).where(values.notna(), "").tolist()
    return [spelling_key(as_text(cell)) for cell in cells]


def _numbers_the_rows(column: pd.Series) -> bool:
    """Tell a counter or an identifier, of which some rows may have been filtered out, from a measurement."""
    name = str(column.name)
    if len(column) < ENOUGH_ROWS or _TIME_NAME.search(name) or stored_type(column) == "date":
        return False
    if stored_type(column) != "number":
        head = column.iloc[:_FIRST_ROWS].tolist()
        are_numbered = all(isinstance(cell, str) and _NUMBERED_NAME.fullmatch(cell) for cell in head)
        return are_numbered and not "".join(head).isdigit() and column.is_unique
    numbers = stored_numbers(column).to_numpy()
    if not np.isfinite(numbers).all() or (numbers % 1 != 0).any():
        return False
    steps = np.diff(np.sort(numbers))
    if (steps == 0).any():
        return False
    # Measurements as close as that would often tie.
    is_counter = np.median(steps) <= 2
    return bool(is_counter or ID_NAME.search(name) or _ROW_NAME.search(name))
