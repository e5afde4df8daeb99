"""Opening a `Study` or a `MultiTaskStudy` that was pickled with its records and analyses as objects."""

from typing import Any

from weightkit.migrations.records import as_plain_data
from weightkit.migrations.study_folders import plan_from_design


def upgrade(state: dict[str, Any], version: int) -> None:
    """Rewrite a state of `version` as one of the next."""
    if version != 4:
        return
    if "_design" in state:  # Release 0.1.
        plan = plan_from_design(as_plain_data(state["_design"]))
    else:
        plan = as_plain_data(state["_plan"])
    outcomes = as_plain_data(state["_outcomes"])
    for private in [name for name in state if name.startswith("_")]:
        del state[private]
    state["_records"] = {"plan": plan, "outcomes": outcomes}
