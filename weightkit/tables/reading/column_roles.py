"""Finding the column that each flag names."""

from typing import Self

import attrs
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.reading.roles import Roles
from weightkit.tables.reading.sheets.sheet import PICKED, REASONS
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import find_column, match, split_commas

SIDE_ROLES = ("annotator", "item", "confidence")
"""The roles whose column becomes the side column of that name. It may have gaps."""

_EXCLUSIVE_ROLES = ("domain", "label", "checked", "annotator", "confidence")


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
            for wanted in _names_given_for(role, roles):
                with messages.collecting():
                    found._add_role(role, _find(wanted, f"--{role}", written, roles))
        for wanted in split_commas(roles.side, unless=lambda use: match(use, written.columns)):
            with messages.collecting():
                found._add_side(wanted.strip(), _find(wanted, "--side", written, roles), roles)
        if roles.targets_checks:
            # The user may have merged this column in from `next_checks`, and needs no flag for it.
            picked = match(PICKED, written.columns)
            if picked and picked not in found.role_of() and written[picked].isin(REASONS).all():
                found.side[PICKED] = picked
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


def _names_given_for(role: str, roles: Roles) -> list[str]:
    if role == "label":
        return [roles.label, *roles.more_labels]
    name = getattr(roles, role)
    if name is None:
        return []
    return [name]


def _find(wanted: str, flag: str, written: pd.DataFrame, roles: Roles) -> str:
    if match(wanted, [*roles.drop, *",".join(roles.drop).split(",")]):
        raise DataError(f"{flag} and --drop both name {wanted!r}. {flag} alone makes it no feature.")
    return find_column(wanted, written.columns, flag)
