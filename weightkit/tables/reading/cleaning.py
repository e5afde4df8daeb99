"""From the cells as they are written to those that can be used: complete rows, with one label each.

A missing cell is an empty string here. The functions of `weightkit.tables.checks` want NaN.
"""

import numpy as np
import pandas as pd

from weightkit.tables.checks.typed_checks import commonest_answer, read_as_meant
from weightkit.tables.checks.typed_labels import describe_strays, stray_labels
from weightkit.tables.reading.column_roles import SIDE_ROLES, ColumnRoles
from weightkit.tables.reading.domains import refuse_empty_target_or_source
from weightkit.tables.reading.roles import Roles
from weightkit.tables.values.messages import Messages, where
from weightkit.tables.values.notation import Notation

_OPTIONAL_ROLES = ("checked", *SIDE_ROLES)


def clean_cells(
    written: pd.DataFrame, found: ColumnRoles, roles: Roles, notation: Notation, messages: Messages
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return the cells of the usable rows, and the annotators' answers if each has a column."""
    cells = pd.DataFrame({name: notation.blank_missing(each) for name, each in written.items()}, dtype=object)
    answers = None
    if len(found.labels) > 1:
        cells, answers = _merge_answers(cells, found, messages)
    has_first_labels = roles.targets_checks or not roles.needs_target
    if has_first_labels and "label" in found.name_of:
        cells = _standardise_labels(cells, found, roles, messages)
    for role in found.name_of:
        if role not in _OPTIONAL_ROLES:
            cells = _require_values(role, cells, written, found, roles, messages)
    return cells, answers


def _merge_answers(
    cells: pd.DataFrame, found: ColumnRoles, messages: Messages
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the cells with each row's commonest answer as its one label, and the cells of the answers."""
    answers = cells[found.labels]
    answers, checks = read_as_meant(answers.mask(answers == ""), _checks_in(cells, found), messages)
    commonest, _ = commonest_answer(answers)
    merged = cells.drop(columns=found.labels[1:])
    merged[found.labels[0]] = _as_cells(commonest)
    if "checked" in found.name_of:
        merged[found.name_of["checked"]] = _as_cells(checks)
    return merged, answers.apply(_as_cells)


def _standardise_labels(
    cells: pd.DataFrame, found: ColumnRoles, roles: Roles, messages: Messages
) -> pd.DataFrame:
    """Give each class one spelling, and replace the checks such as ``ok`` with what they stand for."""
    label, checked = found.name_of["label"], found.name_of.get("checked")
    keep_spellings = any(roles.is_categorical(name) for name in (label, checked) if name is not None)
    answers = cells[[label]].mask(cells[[label]] == "")
    answers, checks = read_as_meant(
        answers, _checks_in(cells, found), messages, keep_spellings=keep_spellings
    )
    first = answers[label]
    # A fit cannot learn from a label that is no class. An audit keeps the row, and suggests a class for it.
    is_stray = pd.Series(False, cells.index)
    if roles.needs_target and (strays := stray_labels(first, checks)):
        messages.notes.append(f"{describe_strays(first, strays)} The unchecked rows among them are left out.")
        is_stray = first.isin(strays)
    cells = cells.copy()
    cells[label] = first.where(first.notna() & ~is_stray, "")
    if checked is not None:
        cells[checked] = checks.where(checks.notna(), "")
    return cells[~is_stray | checks.notna()]


def _require_values(
    role: str,
    cells: pd.DataFrame,
    written: pd.DataFrame,
    found: ColumnRoles,
    roles: Roles,
    messages: Messages,
) -> pd.DataFrame:
    """Refuse the rows that have no value in a role's column, or else return the cells without them."""
    name = found.name_of[role]
    missing = cells[name] == ""
    if role == "label" and "checked" in found.name_of and not missing.all():
        missing &= cells[found.name_of["checked"]] == ""  # A checked row needs no first label.
    if not missing.any():
        return cells
    if role != "domain":
        refuse_empty_target_or_source(cells, missing, found.name_of.get("domain"), roles)

    count = f"{missing.sum()} of {len(cells)} rows"
    hint = ""
    if mark := written[name][cells.index[missing][0]]:
        hint = f" If {mark!r} is a value, pass --not-na {mark!r}."
    # An audit loses nothing by skipping a row that has no label to doubt.
    may_skip = roles.skip_incomplete or (role == "label" and not roles.needs_target)
    if missing.all() or not may_skip:
        cure = "Fill it in, or pass --skip-incomplete to leave such rows out."
        messages.fault_in(cells[name], missing, "empty", f" has no value ({count}). {cure}{hint}")
        return cells
    lacking = repr(name)
    if role == "label" and roles.more_labels:
        lacking = "answer"
    first = where(cells[name], missing)
    messages.notes.append(f"Left out {count} for having no {lacking}; the first is {first}.{hint}")
    return cells[~missing]


def _checks_in(cells: pd.DataFrame, found: ColumnRoles) -> pd.Series:
    """Return each row's check, with NaN for none."""
    if "checked" not in found.name_of:
        return pd.Series(np.nan, cells.index, dtype=object)
    checks = cells[found.name_of["checked"]]
    return checks.mask(checks == "")


def _as_cells(labels: pd.Series) -> pd.Series:
    return labels.astype(object).where(labels.notna(), "")
