"""Settling a table's labels and its task, from one column or from first labels and their checks."""

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Task
from weightkit.core.copies import find_items
from weightkit.core.task import guess_task
from weightkit.labels.evidence import disagreeing_checks
from weightkit.limits import MAX_CLASSES
from weightkit.tables.checks.typed_checks import HOW_TO_CHECK, check_the_checks
from weightkit.tables.reading.column_roles import ColumnRoles
from weightkit.tables.reading.parsing import Parsed
from weightkit.tables.reading.roles import Roles
from weightkit.tables.reading.sheets.sheet import PICKED, row_names
from weightkit.tables.values.cells import Column, read_column
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import Notation
from weightkit.tables.values.suspects import notes_on_numbers

_MOST_POSSIBLE_CLASSES = 200
_LARGEST_EXACT_INTEGER = 2**53  # In a float.


@attrs.frozen(eq=False)
class TableLabels:
    """Each row's label `y`, and the task. If the target is the checked rows, also each row's `first` one."""

    y: pd.Series
    task: Task
    first: pd.Series | None = None


def read_labels(
    parsed: Parsed, found: ColumnRoles, roles: Roles, default_task: Task | None, messages: Messages
) -> TableLabels:
    """Return the labels. A check takes the place of its row's first label."""
    name = found.name_of["label"]
    if roles.targets_checks:
        labels = _with_checks(parsed, found, roles, default_task, messages)
    else:
        y, task = _as_labels(parsed.by_role["label"], parsed.cells[name], roles, default_task, messages.notes)
        labels = TableLabels(y, task)
    if labels.task == "classification" and labels.y.nunique() > MAX_CLASSES:
        raise DataError(
            f"The label {name!r} has {labels.y.nunique():,} classes, and the limit is {MAX_CLASSES:,}. Merge "
            "the rare ones; or, if they are amounts, write them as numbers and pass --task regression."
        )
    if labels.y.dtype != object and roles.above is None:
        for numbers in _known_labels(parsed).values():
            messages.notes += notes_on_numbers(parsed.cells[numbers.name][numbers.index], numbers)
    return labels


def read_answers(
    cells: pd.DataFrame, column: Column, notation: Notation, roles: Roles, task: Task, messages: Messages
) -> pd.DataFrame:
    """Return each annotator's answers, read as the label's `column` was, with NaN where there is none."""
    given = {str(name): each[each != ""] for name, each in cells.items() if (each != "").any()}
    values = {name: read_column(each, column, notation, messages) for name, each in given.items()}
    messages.raise_faults()
    # As one column, so that a class has one type and one spelling in all.
    together = pd.concat(values).astype(float if column.type == "number" else object).rename(column.name)
    labels, _ = _as_labels(together, pd.concat(given), attrs.evolve(roles, task=task), None, notes=[])
    return pd.DataFrame({name: labels[name].astype(object).reindex(cells.index) for name in given})


def notes_on_items(X: pd.DataFrame, y: pd.Series, by_role: dict[str, pd.Series]) -> list[str]:
    """Refuse two checks that disagree about one item, or return a note on them, by their rows in the file.

    This is for items that nobody has named: the rows of a group that have the same features.
    """
    if "checked" not in by_role or "group" not in by_role or "item" in by_role:
        return []
    items = find_items(X, pd.factorize(by_role["group"])[0])
    checked_rows = np.flatnonzero(by_role["checked"].notna())
    return disagreeing_checks(items, checked_rows, y.to_numpy(), row_names(y.index))


def _known_labels(parsed: Parsed) -> dict[str, pd.Series]:
    """Return the first labels and, if there is a column of them, the checks, both without their gaps."""
    return {role: parsed.by_role[role].dropna() for role in ("label", "checked") if role in parsed.by_role}


def _with_checks(
    parsed: Parsed, found: ColumnRoles, roles: Roles, default_task: Task | None, messages: Messages
) -> TableLabels:
    places = parsed.cells.index
    known = {role: values for role, values in _known_labels(parsed).items() if len(values)}
    # As one column, indexed by role and then by place, so that a class has one type and spelling in both.
    both = pd.concat(known).rename(found.name_of["label"])
    cells = pd.concat({role: parsed.cells[values.name][values.index] for role, values in known.items()})
    labels, task = _as_labels(both, cells, roles, default_task, messages.notes)

    if "checked" in parsed.by_role:
        _check_coverage(parsed.by_role["checked"], roles, messages)
    if "checked" in known:
        first = labels["label"].astype(object).reindex(places)
        checks = labels["checked"].astype(object).reindex(places).rename(found.name_of["checked"])
        picked = None
        if PICKED in found.side:
            picked = parsed.values[found.side[PICKED]]
        check_the_checks(first, checks, task, messages, picked)
    messages.raise_faults()

    # A checked row is there twice, and its check comes last.
    by_place = labels.droplevel(0)
    y = by_place[~by_place.index.duplicated(keep="last")].reindex(places)
    return TableLabels(y, task, first=labels["label"].reindex(places))


def _check_coverage(checks: pd.Series, roles: Roles, messages: Messages) -> None:
    """Say if no row is checked, or every row. An audit can go on, but nothing can be transferred."""
    if checks.isna().all():
        problem = "is blank in every row"
    elif checks.notna().all():
        problem = "has a value in every row"
    else:
        return
    message = f"The --checked column {checks.name!r} {problem}. {HOW_TO_CHECK}"
    if roles.needs_target:
        messages.fault(message)
    else:
        messages.notes.append(message)


def _as_labels(
    values: pd.Series, cells: pd.Series, roles: Roles, default_task: Task | None, notes: list[str]
) -> tuple[pd.Series, Task]:
    """Return the labels and the task, given a column's `values` and the `cells` that they were read from."""
    is_text = values.dtype == object
    if is_text and (roles.task == "regression" or roles.above is not None):
        flag = "--task regression" if roles.above is None else "--above"
        raise DataError(
            f"{flag} needs numbers, and the label {values.name!r} holds names, such as {values.iloc[0]!r}."
        )
    if roles.above is not None:
        notes.append(f"The label is 1 where {values.name!r} is above {roles.above:g}, and 0 elsewhere.")
        values = (values > roles.above).astype(float)
    if values.nunique() == 1:
        raise DataError(f"The label {values.name!r} is the same in every row. Check --label and --above.")

    task = roles.task or _infer_task(values, default_task, notes)
    if task == "regression" or is_text:
        return values, task
    # The classes are numbers, and a prediction should look like the table's own cells.
    if roles.above is None and cells.astype(str).str.fullmatch(r"0\d+").any():  # Such as 007.
        return cells.map(as_text).groupby(values).transform("first").astype(object), task
    if _are_whole(values):
        return values.astype(int), task
    return values.map(lambda value: str(value).removesuffix(".0")).astype(object), task


def _infer_task(values: pd.Series, default_task: Task | None, notes: list[str]) -> Task:
    """Return the task that the labels suggest, and note a doubt. `default_task` settles whole numbers."""
    n_values = values.nunique()
    if n_values == 2:
        return "classification"
    if _are_whole(values):
        task = guess_task(values.astype(int), if_whole=default_task)
        if 2 < n_values <= _MOST_POSSIBLE_CLASSES:
            other = "regression" if task == "classification" else "classification"
            notes.append(
                f"The label's {n_values} whole numbers could also be read with --task {other}, or cut in two "
                "with --above."
            )
        return task
    if values.dtype == object and n_values > _MOST_POSSIBLE_CLASSES:
        notes.append(
            f"The label's {n_values:,} values, such as {values.iloc[0]!r:.60}, are read as classes, which "
            "makes the fit slow. If they are amounts, write them as numbers."
        )
    return guess_task(values, if_whole=default_task)


def _are_whole(values: pd.Series) -> bool:
    if values.dtype == object:
        return False
    return bool(((values % 1 == 0) & (values.abs() < _LARGEST_EXACT_INTEGER)).all())
