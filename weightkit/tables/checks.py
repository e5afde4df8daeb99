"""The column that holds the true label where a row was checked, and what may be amiss in it."""

import shlex

import numpy as np
import pandas as pd

from weightkit.core import Task
from weightkit.core.copies import find_items
from weightkit.core.errors import choices
from weightkit.labels.evidence import disagreeing_checks
from weightkit.tables.messages import Messages, where
from weightkit.tables.names import match
from weightkit.tables.roles import Roles, read_label

CHECKED, UNCHECKED = "checked", "unchecked"
"""The domains of a table whose target is its checked rows."""

_ENOUGH_CHECKS = 5
_HOW_TO_CHECK = "It should hold the true label where a row was checked, and be blank elsewhere."


def read_checks(
    by_role: dict[str, pd.Series],
    cells: pd.DataFrame,
    roles: Roles,
    default_task: Task | None,
    messages: Messages,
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
    if "checked" in filled and task == "classification":
        _check_classes(labels["label"], labels["checked"].rename(given["checked"].name), roles, messages)
    messages.raise_faults()
    by_place = labels.droplevel(0)
    best = by_place[~by_place.index.duplicated(keep="last")].reindex(cells.index)
    is_checked = by_role["checked"].notna() if "checked" in by_role else pd.Series(False, cells.index)
    return best, labels["label"].reindex(cells.index), is_checked.map({True: CHECKED, False: UNCHECKED}), task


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
        say(f"The --checked column {truth.name!r} {problem}. {_HOW_TO_CHECK}")


def _check_classes(first: pd.Series, checks: pd.Series, roles: Roles, messages: Messages) -> None:
    """Refuse checks that are spelt otherwise than the first labels, or are marks. Note any new class."""
    n_changed = (first.reindex(checks.index).dropna() != checks.iloc[0]).sum()
    if checks.nunique() == 1 and n_changed >= _ENOUGH_CHECKS:
        messages.notes.append(
            f"Every check in {checks.name!r} is the same, as a tick would be. {_HOW_TO_CHECK}"
        )
    usual = first.unique().tolist()
    new = checks[~checks.isin(usual)].unique().tolist()
    names = sorted(map(str, usual))
    for name in new:
        holds = f" holds {name!r:.60}"
        if not roles.is_categorical(str(checks.name)) and (spelling := match(str(name), names)):
            cure = f"Spell both alike, or pass --categorical {shlex.quote(str(checks.name))} if they differ."
            problem = f"{holds}, which the first labels spell {spelling!r}. {cure}"
            messages.fault_in(checks, checks == name, f"spelling {name}", problem)
        elif len(checks) >= _ENOUGH_CHECKS and checks.isin(new).all():
            problem = f"{holds}, and no value of the column is among the first labels. {_HOW_TO_CHECK}"
            messages.fault_in(checks, checks == name, "no label", f"{problem} {choices(str(name), names)}")
        elif 2 * (checks == name).sum() > len(first):
            mark = shlex.quote(f"{checks.name}={name}")
            messages.fault(
                f"{where(checks, checks == name)}{holds}, as most rows do, and no first label does. If it "
                f"means that the row was not checked, pass --na {mark}."
            )
        else:
            messages.notes.append(
                f"{where(checks, checks == name)}{holds}, which no first label does, so it counts as a class "
                f"of its own. {choices(str(name), names)}"
            )
