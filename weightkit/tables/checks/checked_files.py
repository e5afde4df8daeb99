"""A file's first labels and checks: where `checks` meets the cells, the flags and the rows' places."""

import numpy as np
import pandas as pd

from weightkit.core import Task
from weightkit.core.copies import find_items
from weightkit.labels.evidence import disagreeing_checks
from weightkit.tables.checks.non_features import describe_left_out, non_features
from weightkit.tables.checks.typed_checks import (
    CHECKED,
    HOW_TO_CHECK,
    UNCHECKED,
    check_the_checks,
    read_as_meant,
)
from weightkit.tables.checks.typed_labels import describe_strays, stray_labels
from weightkit.tables.reading.roles import Roles, read_label
from weightkit.tables.values.messages import Messages


def cells_as_meant(
    cells: pd.DataFrame, name_of: dict[str, str], roles: Roles, messages: Messages
) -> pd.DataFrame:
    """Return the cells with the first labels and the checks as `read_as_meant` reads them.

    An audit suggests a class for a label that is none. For a fit, that row is left out unless it is checked.
    """
    if "label" not in name_of or (roles.needs_target and not roles.targets_checks):
        return cells
    label, checked = name_of["label"], name_of.get("checked")
    checks = pd.Series(np.nan, cells.index, dtype=object)
    if checked is not None:
        checks = cells[checked].mask(cells[checked] == "")
    answers = cells[[label]].mask(cells[[label]] == "")
    is_declared = any(roles.is_categorical(name) for name in (label, checked) if name is not None)
    answers, checks = read_as_meant(answers, checks, messages, keep_spellings=is_declared)
    first = answers[label]
    is_stray = pd.Series(False, cells.index)
    if roles.needs_target and (strays := stray_labels(first, checks)):
        messages.notes.append(f"{describe_strays(first, strays)} The unchecked rows among them are left out.")
        is_stray = first.isin(strays)
    cells = cells.copy()
    cells[label] = first.where(first.notna() & ~is_stray, "")
    if checked is not None:
        cells[checked] = checks.where(checks.notna(), "")
    return cells[~is_stray | checks.notna()]


def read_checks(
    by_role: dict[str, pd.Series],
    cells: pd.DataFrame,
    roles: Roles,
    default_task: Task | None,
    messages: Messages,
    picked: pd.Series | None = None,
) -> tuple[pd.Series, pd.Series, pd.Series, Task]:
    """Return each row's best label, its first label and its domain, and the task."""
    given = {role: by_role[role].dropna() for role in ("label", "checked") if role in by_role}
    filled = {role: each for role, each in given.items() if len(each)}
    # As one column, so that a class has one type and one spelling in both.
    both = pd.concat(filled).rename(given["label"].name)
    written = pd.concat({role: cells[each.name][each.index] for role, each in filled.items()})
    labels, task = read_label(both, written, roles, default_task, messages.notes)
    if "checked" in given:
        _check_coverage(by_role["checked"], roles, messages)
    if "checked" in filled:
        first, checks = (labels[role].astype(object).reindex(cells.index) for role in filled)
        check_the_checks(first, checks.rename(given["checked"].name), task, messages, picked)
    messages.raise_faults()
    by_place = labels.droplevel(0)
    best = by_place[~by_place.index.duplicated(keep="last")].reindex(cells.index)
    is_checked = by_role["checked"].notna() if "checked" in by_role else pd.Series(False, cells.index)
    return best, labels["label"].reindex(cells.index), is_checked.map({True: CHECKED, False: UNCHECKED}), task


def usable_features(values: dict[str, pd.Series], roles: Roles, notes: list[str]) -> list[str]:
    """Return the names of the features, less an audit's output and row numbers if the labels are checked."""
    names = list(values)
    if not roles.targets_checks:
        return names
    left_out = non_features(pd.DataFrame(values))
    if left_out:
        notes.append(describe_left_out(names, left_out))
    return [name for position, name in enumerate(names) if position not in left_out]


def check_items(X: pd.DataFrame, y: pd.Series, groups: pd.Series, domains: pd.Series) -> list[str]:
    """Refuse two checks that disagree about one item, or return a note on them, by their rows in the file."""
    is_one_file = len(y.index.unique("file")) == 1
    rows = [row if is_one_file else f"{row} of {file}" for file, row in y.index]
    items = find_items(X, pd.factorize(groups)[0])
    return disagreeing_checks(items, np.flatnonzero(domains == CHECKED), y.to_numpy(), rows)


def _check_coverage(truth: pd.Series, roles: Roles, messages: Messages) -> None:
    """Say if no row is checked, or every row. An audit can go on, but nothing can be transferred."""
    if truth.isna().all() or truth.notna().all():
        problem = "is blank in every row" if truth.isna().all() else "has a value in every row"
        say = messages.fault if roles.needs_target else messages.notes.append
        say(f"The --checked column {truth.name!r} {problem}. {HOW_TO_CHECK}")
