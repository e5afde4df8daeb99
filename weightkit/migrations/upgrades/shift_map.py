"""Opening a `ShiftMap` that was pickled with its setup as an object."""

from typing import Any

from weightkit.migrations.records import as_plain_data


def upgrade(state: dict[str, Any], version: int) -> None:
    """Rewrite a state of `version` as one of the next."""
    if version == 4:
        state["_plan"] = as_plain_data(state["_plan"])
