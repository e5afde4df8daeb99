"""From a user's files to features, labels and domains."""

import os
from collections.abc import Sequence
from typing import Any

import pandas as pd

from weightkit.core import DataError, Task
from weightkit.core.limits import MAX_CLASSES
from weightkit.core.side import read_side
from weightkit.tables.checks.checked_files import cells_as_meant, check_items, read_checks, usable_features
from weightkit.tables.checks.sheet_checks import with_sheets
from weightkit.tables.checks.sheets import PICKED, Original
from weightkit.tables.checks.typed_checks import CHECKED
from weightkit.tables.reading.answers import merge_answers, read_answers
from weightkit.tables.reading.column_roles import (
    SIDE_ROLES,
    ColumnRoles,
    check_column,
    complete_rows,
    given_columns,
)
from weightkit.tables.reading.files import Layout, stored_categories
from weightkit.tables.reading.joining import read_cells
from weightkit.tables.reading.roles import Roles, domains_by_file, find_target, read_label
from weightkit.tables.reading.schema import Schema
from weightkit.tables.reading.table import Table, describe_column, describe_label
from weightkit.tables.values.cells import Column
from weightkit.tables.values.inference import Inference
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import as_strings, find_columns, fold, pop_fields
from weightkit.tables.values.notation import Notation
from weightkit.tables.values.suspects import notes_on_feature, notes_on_numbers


def read_table(
    *tables: str | os.PathLike[str],
    label: str | Sequence[str],
    default_task: Task | None = None,
    source_schema: Schema | None = None,
    strict_dates: bool = True,
    **options: Any,
) -> Table:
    """Read labelled rows from text files, workbooks or Parquet files, as ``weightkit fit`` does.

    Parameters
    ----------
    *tables : path
        One table with a column for the domain. For one file per domain, use `source` and `target_file`.
    label : str
        The column to predict. With ``needs_target=False`` it may be a list, with a column for each annotator.
    default_task : {"classification", "regression"}, optional
        The task for a label of whole numbers, which could be either. `task` overrides it.
    source_schema : Schema, optional
        That of a source model. Its columns are read as it read them, and no source rows are needed.
    strict_dates : bool, default=True
        Whether to refuse dates that could have the day or the month first. If not, they are categories.
    **options
        The table flags of ``weightkit fit``, such as ``domain="site"``, ``target="Leeds"``, ``drop=["id"]``,
        ``checked="gold"``, ``checks=["sheet.csv"]``, ``side=["age"]``, ``na=["chol=0"]`` or ``decimal=","``.
        ``needs_target=False`` reads as ``weightkit audit`` does: no row need be checked, and those with no
        label are left out.

    Raises
    ------
    DataError
        Names every cell and column that cannot be read, and the option that mends it.
    """
    layout = Layout(**pop_fields(options, Layout))
    notation = Notation(**pop_fields(options, Notation))
    label, *more_labels = as_strings(label)
    roles, messages = Roles(label, tables, more_labels=more_labels, **options), Messages()
    files = roles.files(needs_source=source_schema is None)

    # Find the columns of the roles, and the rows that can be used.
    written, untouched, lent_names = read_cells(files, layout, roles, messages)
    found = ColumnRoles.find(written, roles, messages)
    original = Original(untouched, found.labels, found.name_of.get("checked"), notation)
    if roles.checks:
        messages.raise_faults()
        written = with_sheets(written, roles.checks, original, found, messages)
    name_of, role_of = found.name_of, found.role_of()
    stored = (name for file in files for name in stored_categories(file) if name not in role_of)
    given = {name: Column(name, "category") for name in stored}
    given |= given_columns(written, roles, notation, role_of, source_schema, messages)
    cells = pd.DataFrame({name: notation.blank_missing(each) for name, each in written.items()}, dtype=object)
    answer_cells = None
    if len(found.labels) > 1:
        cells, answer_cells = merge_answers(cells, found, messages)
    cells = cells_as_meant(cells, name_of, roles, messages)
    cells = complete_rows(cells, written, name_of, roles, messages)

    # Read each column as its type. The checks come last, and are read as the first labels were.
    columns: dict[str, Column] = {}
    values = {}
    fitted = {column.name: column for column in source_schema.columns} if source_schema else {}
    for name in sorted(cells.columns, key=lambda name: role_of.get(name) == "checked"):
        role = role_of.get(name)
        if role == "checked" and (like := columns.get(name_of.get("label", ""))):
            given[name] = Column(name, like.type)
        is_strict = strict_dates or role == "time" or name in found.side.values()
        inference = Inference(notation, messages, is_strict, is_label=role == "label")
        is_fitted = name in given and given[name] is fitted.get(given[name].name)
        columns[name], values[name] = inference.read(cells[name], given.get(name), is_fitted=is_fitted)
        check_column(values[name], columns[name], role, roles, messages)
        if role == "checked" and values[name].count() < (cells[name] != "").sum():
            messages.hints.append(f"The checks in {name!r} must be written as the first labels are.")
    by_role = {role: values[name] for role, name in name_of.items()}
    by_role |= {role: each.astype(object) for role, each in by_role.items() if each.dtype == "category"}

    # Settle the target, the labels and the task.
    target, domains = None, by_role.get("domain")
    if domains is not None and domains.notna().all():
        with messages.collecting():
            target = find_target(domains, roles, messages.notes, needs_source=source_schema is None)
    messages.raise_faults()
    label = name_of["label"]
    side = {wanted: values[name] for wanted, name in found.side.items()}
    if roles.targets_checks:
        y, first, domains, task = read_checks(by_role, cells, roles, default_task, messages, side.get(PICKED))
        target, side["first_label"] = CHECKED, first
    else:
        y, task = read_label(by_role["label"], cells[label], roles, default_task, messages.notes)
    _check_labels(y, task, by_role, cells, roles, messages)
    side |= {role: by_role[role] for role in SIDE_ROLES if role in by_role}
    if domains is None:
        domains, last = domains_by_file(y, files)
        target = None if roles.each_target else last
    descriptions = {name: describe_column(values[name], columns[name], role_of.get(name)) for name in columns}
    descriptions[label] = describe_label(y, task)
    answers = None
    if answer_cells is not None:
        answers = read_answers(answer_cells.loc[y.index], columns[label], notation, roles, task, messages)
        descriptions |= {str(name): f"labels, in {n:,} rows" for name, n in answers.count().items()}

    features = _features(
        {name: columns[name] for name in columns if name not in role_of}, values, source_schema
    )
    features = usable_features({name: values[name] for name in features}, roles, messages.notes)
    if not features:
        raise DataError("No column is left to learn from. Check --drop, --sep and the file.")
    for name in features:
        if values[name].notna().any():
            messages.notes += notes_on_feature(
                cells[name], values[name], columns[name], y, is_classification=task == "classification"
            )
    X = pd.DataFrame({columns[name].name: values[name].reset_index(drop=True) for name in features})
    if "checked" in by_role and "group" in by_role and "item" not in by_role:
        messages.notes += check_items(X, y, by_role["group"], domains)
    return Table(
        X=X,
        y=y.to_numpy(),
        sample_domain=domains.to_numpy(dtype=object),
        target=target,
        groups=by_role["group"].to_numpy() if "group" in by_role else None,
        time=by_role["time"].to_numpy() if "time" in by_role else None,
        label=label,
        task=task,
        schema=Schema(
            tuple(columns[name] for name in features), notation.decimal, notation.thousands, tuple(lent_names)
        ),
        descriptions=descriptions,
        notes=messages.notes,
        side=read_side(side, len(y)).to_frame(),
        places=y.index,
        kept=untouched[list(dict.fromkeys(find_columns(roles.keep, untouched.columns, "--keep")))],
        answers=answers,
        original=original,
    )


def _check_labels(
    y: pd.Series,
    task: Task,
    by_role: dict[str, pd.Series],
    cells: pd.DataFrame,
    roles: Roles,
    messages: Messages,
) -> None:
    """Refuse too many classes, and note the numbers that look like slips."""
    if task == "classification" and y.nunique() > MAX_CLASSES:
        raise DataError(
            f"The label {by_role['label'].name!r} has {y.nunique():,} classes, and the limit is "
            f"{MAX_CLASSES:,}. Merge the rare ones; or, if they are amounts, write them as numbers and pass "
            "--task regression."
        )
    if y.dtype != object and roles.above is None:
        for numbers in (by_role[role].dropna() for role in ("label", "checked") if role in by_role):
            messages.notes += notes_on_numbers(cells[numbers.name][numbers.index], numbers)


def _features(
    columns: dict[str, Column], values: dict[str, pd.Series], source_schema: Schema | None
) -> list[str]:
    """Return the columns that have values, or that the source model needs."""
    needed = {column.name for column in source_schema.columns} if source_schema else set()
    # Sorted, so that the order and the letter case of the columns change no result.
    names = sorted(columns, key=fold)
    return [name for name in names if values[name].notna().any() or columns[name].name in needed]
