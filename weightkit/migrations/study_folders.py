"""Reading the plan of a study that release 0.1 stored, in a folder of format 1 or in a pickle."""

from typing import Any


def plan_from_design(design: dict[str, Any]) -> dict[str, Any]:
    """Return the plan, as plain data. A design held the study's settings and its one task together."""
    task = {**design, "n_blocks": design["n_groups"]}
    return {**design, "tasks": [task]}
