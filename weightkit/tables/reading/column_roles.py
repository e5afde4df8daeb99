"""Finding the column that each flag names, and what a role asks of its cells."""

import shlex
from typing import Self

import attrs
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.checks.sheets import PICKED, REASONS
from weightkit.tables.reading.roles import Roles, refuse_empty_side
from weightkit.tables.reading.schema import Schema
from weightkit.tables.values.cells import Column
from weightkit.tables.values.inference import MAX_NAMES
from weightkit.tables.values.messages import Messages, where
from weightkit.tables.values.names import Names, find_column, find_columns, match, split_commas
from weightkit.tables.values.notation import Notation
from weightkit.tables.values.suspects import second_spelling

SIDE_ROLES = ("annotator", "item", "confidence")
"""The roles whose column becomes the side column of that name. It may have gaps."""

_EXCLUSIVE_ROLES = ("domain", "label", "checked", "annotator", "confidence")
_MOST_RARE_CLASSES = 50


@attrs.define
class ColumnRoles:
    """The columns that are no features, as the table spells them.

    `name_of` has the column of each role, and `labels` those of all the annotators if each has one. `side`
    has each side column under the name that was asked for, which is the one that a rule will use.
    """

    name_of: dict[str, str] = attrs.Factory(dict)
    labels: list[str] = attrs.Factory(list)
    side: dict[str, str] = attrs.Factory(dict)

    @classmethod
    def find(cls, written: pd.DataFrame, roles: Roles, messages: Messages) -> Self:
        """Look up every flag's column. Only the item, the group and the time may share one."""
        found = cls()
        for role in (*_EXCLUSIVE_ROLES, "item", "group", "time"):
            uses = [roles.label, *roles.more_labels] if role == "label" else [getattr(roles, role)]
            for wanted in (use for use in uses if use is not None):
                with messages.collecting():
                    found._add_role(role, _find(wanted, f"--{role}", written, roles))
        for wanted in split_commas(roles.side, unless=lambda use: match(use, written.columns)):
            with messages.collecting():
                found._add_side(wanted.strip(), _find(wanted, "--side", written, roles), roles)
        picked = match(PICKED, written.columns) if roles.targets_checks else None
        if picked and picked not in found.role_of() and written[picked].isin(REASONS).all():
            found.side[PICKED] = picked  # It was merged in from `next_checks`.
        return found

    def role_of(self) -> dict[str, str]:
        """Return the role of each column that has one."""
        roles = dict.fromkeys(self.side.values(), "side column") | dict.fromkeys(self.labels, "label")
        return roles | {name: role for role, name in self.name_of.items()}

    def _add_role(self, role: str, name: str) -> None:
        other = self.role_of().get(name)
        if other in _EXCLUSIVE_ROLES:
            raise DataError(f"--{role} and --{other} both name {name!r}. They must be different columns.")
        self.name_of.setdefault(role, name)
        if role == "label":
            self.labels.append(name)

    def _add_side(self, wanted: str, name: str, roles: Roles) -> None:
        if name == self.name_of.get("checked"):
            raise DataError(f"--side and --checked both name {name!r}. They must be different columns.")
        if name in self.labels and len(self.labels) > 1:
            raise DataError(f"--side and --label both name {name!r}. Leave it out of --side.")
        if wanted == "first_label" and (roles.checked is not None or roles.checks):
            raise DataError(f"--checked makes the side column {wanted!r}. Leave it out of --side.")
        if wanted in SIDE_ROLES and wanted in self.name_of:
            raise DataError(f"--{wanted} makes the side column {wanted!r}. Leave it out of --side.")
        self.side[wanted] = name


def _find(wanted: str, flag: str, written: pd.DataFrame, roles: Roles) -> str:
    if match(wanted, [*roles.drop, *",".join(roles.drop).split(",")]):
        raise DataError(f"{flag} and --drop both name {wanted!r}. {flag} alone makes it no feature.")
    return find_column(wanted, written.columns, flag)


def given_columns(
    written: pd.DataFrame,
    roles: Roles,
    notation: Notation,
    role_of: dict[str, str],
    source_schema: Schema | None,
    messages: Messages,
) -> dict[str, Column]:
    """Return the columns whose type is settled by a flag, by their role, or by the source model."""
    of_names = ("domain", "group", "annotator", "item")
    given = {name: Column(name, "category") for name, role in role_of.items() if role in of_names}
    given |= {name: Column(name, "number") for name, role in role_of.items() if role == "confidence"}
    with messages.collecting():
        names = find_columns(roles.numeric, written.columns, "--numeric")
        given |= {name: Column(name, "number") for name in names}
    with messages.collecting():
        names = find_columns(roles.categorical, written.columns, "--categorical")
        given |= {name: Column(name, "category") for name in names}
    for name in notation.na_columns:
        with messages.collecting():
            find_column(name, written.columns, "--na")
    features = Names(name for name in written.columns if name not in role_of)
    for column in source_schema.columns if source_schema else ():
        if found := features.match(column.name):
            given[found] = column
        else:
            messages.fault(
                f"The source model needs the column {column.name!r} as a feature. Add it, or do not drop it."
            )
    return given


def complete_rows(
    cells: pd.DataFrame, written: pd.DataFrame, name_of: dict[str, str], roles: Roles, messages: Messages
) -> pd.DataFrame:
    """Refuse the rows that have no value in a required column, or else leave them out."""
    for role in (role for role in name_of if role not in ("checked", *SIDE_ROLES)):
        name = name_of[role]
        missing = cells[name] == ""
        if role == "label" and "checked" in name_of and not missing.all():
            missing &= cells[name_of["checked"]] == ""
        if not missing.any():
            continue
        if role != "domain":
            refuse_empty_side(cells, missing, name_of.get("domain"), roles)
        first, count = where(cells[name], missing), f"{missing.sum()} of {len(cells)} rows"
        mark = written[name][cells.index[missing][0]]
        hint = f" If {mark!r} is a value, pass --not-na {mark!r}." if mark else ""
        # An audit loses nothing by that, since there is no label to doubt.
        may_skip = roles.skip_incomplete or (role == "label" and not roles.needs_target)
        if may_skip and not missing.all():
            lacking = "answer" if role == "label" and roles.more_labels else repr(name)
            messages.notes.append(f"Left out {count} for having no {lacking}; the first is {first}.{hint}")
            cells = cells[~missing]
        else:
            cure = "Fill it in, or pass --skip-incomplete to leave such rows out."
            messages.fault_in(cells[name], missing, "empty", f" has no value ({count}). {cure}{hint}")
    return cells


def check_column(
    values: pd.Series, column: Column, role: str | None, roles: Roles, messages: Messages
) -> None:
    """Refuse a time that has no order, too many categories, and two spellings of a name in a role."""
    name = str(values.name)
    if role == "time" and column.type not in ("number", "date"):
        messages.fault(
            f"--time needs numbers or dates, and {name!r} holds values such as {values.iloc[0]!r:.60}."
        )
    if column.type != "category":
        return
    n_names = len(values.cat.categories)
    most_names = _MOST_RARE_CLASSES if role == "label" and roles.task is None else MAX_NAMES
    if role in (None, "label") and n_names > max(most_names, len(values) / 2):
        cure = "If they are amounts, write them as numbers" if role else f"Pass --drop {shlex.quote(name)}"
        messages.fault(
            f"Column {name!r} has {n_names:,} different values in {len(values):,} rows, such as "
            f"{values.dropna().iloc[0]!r:.60}, which is too many to learn from. {cure}, or group them."
        )
    may_differ = role in (None, "time", "checked") or roles.is_categorical(name)
    if not may_differ and (spelling := second_spelling(values)):
        messages.fault(f"{spelling} Correct it, or pass --categorical {name!r} to keep the two apart.")
