"""Giving each column of a training table its type, and reading its cells as values of that type."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import attrs
import pandas as pd

from weightkit.tables.reading.column_roles import ColumnRoles
from weightkit.tables.reading.files import stored_categories
from weightkit.tables.reading.roles import Roles
from weightkit.tables.values.cells import Column
from weightkit.tables.values.inference import MAX_NAMES, Inference
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import Names, find_column, find_columns
from weightkit.tables.values.notation import Notation
from weightkit.tables.values.suspects import second_spelling

_CATEGORICAL_ROLES = ("domain", "group", "annotator", "item")
_MOST_RARE_CLASSES = 50


@attrs.frozen(eq=False)
class Parsed:
    """A table's usable rows: their `cells`, and by name how each of the `columns` was read, and its `values`.

    `by_role` has the values again for each role that has a column, with categories as plain objects.
    """

    cells: pd.DataFrame
    columns: dict[str, Column]
    values: dict[str, pd.Series]
    by_role: dict[str, pd.Series]


def declared_columns(
    names: pd.Index,
    files: Sequence[Path],
    found: ColumnRoles,
    roles: Roles,
    notation: Notation,
    messages: Messages,
) -> dict[str, Column]:
    """Return the columns whose type is not inferred. A flag overrides a role, or what a file stores."""
    role_of = found.role_of()
    declared = {}
    for file in files:
        for name in stored_categories(file):
            if name not in role_of:
                declared[name] = Column(name, "category")
    for name, role in role_of.items():
        if role in _CATEGORICAL_ROLES:
            declared[name] = Column(name, "category")
        elif role == "confidence":
            declared[name] = Column(name, "number")
    with messages.collecting():
        for name in find_columns(roles.numeric, names, "--numeric"):
            declared[name] = Column(name, "number")
    with messages.collecting():
        for name in find_columns(roles.categorical, names, "--categorical"):
            declared[name] = Column(name, "category")
    for name in notation.na_columns:  # --na settles no type, but it may name a column wrongly too.
        with messages.collecting():
            find_column(name, names, "--na")
    return declared


def match_source_columns(
    names: pd.Index, source_columns: Sequence[Column], found: ColumnRoles, messages: Messages
) -> dict[str, Column]:
    """Return a source model's columns, under the names that this table has for them."""
    role_of = found.role_of()
    features = Names(name for name in names if name not in role_of)
    fitted = {}
    for column in source_columns:
        if name := features.match(column.name):
            fitted[name] = column
        else:
            messages.fault(
                f"The source model needs the column {column.name!r} as a feature. Add it, or do not drop it."
            )
    return fitted


def parse_columns(
    cells: pd.DataFrame,
    declared: dict[str, Column],
    fitted: dict[str, Column],
    found: ColumnRoles,
    roles: Roles,
    notation: Notation,
    messages: Messages,
    *,
    strict_dates: bool,
) -> Parsed:
    """Read each column as a source model was `fitted` on it, or as it is `declared`, or as its cells look."""
    role_of = found.role_of()
    label = found.name_of.get("label")
    columns: dict[str, Column] = {}
    values: dict[str, pd.Series] = {}
    # The checks come last, since they take the type of the first labels.
    for name in sorted(cells.columns, key=lambda name: role_of.get(name) == "checked"):
        role = role_of.get(name)
        given = fitted.get(name) or declared.get(name)
        if role == "checked" and label is not None:
            given = Column(name, columns[label].type)
        # Dates that order the rows, or that a rule reads, would be of no use as categories.
        is_strict = strict_dates or role == "time" or name in found.side.values()
        inference = Inference(notation, messages, is_strict, is_label=role == "label")
        columns[name], values[name] = inference.read(cells[name], given, is_fitted=name in fitted)

        if role == "time":
            _check_time(values[name], columns[name], messages)
        if columns[name].type == "category":
            _check_categories(values[name], role, roles, messages)
        if role == "checked" and values[name].count() < (cells[name] != "").sum():
            messages.hints.append(f"The checks in {name!r} must be written as the first labels are.")

    by_role = {}
    for role, name in found.name_of.items():
        by_role[role] = values[name]
        if values[name].dtype == "category":
            by_role[role] = values[name].astype(object)
    return Parsed(cells, columns, values, by_role)


def _check_time(values: pd.Series, column: Column, messages: Messages) -> None:
    if column.type not in ("number", "date"):
        messages.fault(
            f"--time needs numbers or dates, and {values.name!r} holds values such as {values.iloc[0]!r:.60}."
        )


def _check_categories(values: pd.Series, role: str | None, roles: Roles, messages: Messages) -> None:
    """Refuse too many categories in a feature or the label, and two spellings of a name in a role."""
    name = str(values.name)
    limit = MAX_NAMES
    if role == "label" and roles.task is None:  # Nobody has said that the label holds classes.
        limit = _MOST_RARE_CLASSES
    n_categories = len(values.cat.categories)
    if role in (None, "label") and n_categories > max(limit, len(values) / 2):
        cure = f"Pass --drop {shlex.quote(name)}"
        if role == "label":
            cure = "If they are amounts, write them as numbers"
        messages.fault(
            f"Column {name!r} has {n_categories:,} different values in {len(values):,} rows, such as "
            f"{values.dropna().iloc[0]!r:.60}, which is too many to learn from. {cure}, or group them."
        )
    # A second spelling would split a domain, a class or a group in two. In a feature it gets a note later.
    if role in (None, "time", "checked") or roles.is_categorical(name):
        return
    if spelling := second_spelling(values):
        messages.fault(f"{spelling} Correct it, or pass --categorical {name!r} to keep the two apart.")
