"""Reading the plan of a study in each format of its folder.

1. A *design* holds the study's settings and its one task together, as in the pickles of release 0.1.
2. A plan holds tasks, which refer by number to the lists of methods that they share.
3. A task may have no source, several scorers and kept rules, and a fit records more. The layout is that of
   format 2, whose records take the default of each new field.
"""

from typing import Any


def stored_plan(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the plan in a manifest of any format, as plain data with today's layout."""
    if manifest["version"] == 1:
        return plan_from_design(manifest["design"])
    plan = manifest["plan"]
    tasks = [{**task, "methods": manifest["methods"][task["methods"]]} for task in plan["tasks"]]
    return {**plan, "tasks": tasks}


def plan_from_design(design: dict[str, Any]) -> dict[str, Any]:
    """Return the plan, as plain data. A design held the study's settings and its one task together."""
    task = {**design, "n_blocks": design["n_groups"]}
    return {**design, "tasks": [task]}
