"""The words in which a study of transfer differs from a study of one data set."""

import attrs

from weightkit.studies.planning.records import Plan, TaskPlan


@attrs.frozen
class Terms:
    """What to call the baseline that gains are measured from, the rows that are split, and their count."""

    baseline: str
    row: str
    label: str
    labelled_rows: str
    legend: str


_TRANSFER = Terms(
    baseline="target only",
    row="target row",
    label="target label",
    labelled_rows="Labelled target rows",
    legend=(
        "Brackets are 95% intervals for the expected result on new target rows, given this source and as "
        "many new target labels. They are paired, and allow for the splits sharing one pool of rows."
    ),
)
_ONE_DATA_SET = Terms(
    baseline="no rules",
    row="row",
    label="training row",
    labelled_rows="Training rows",
    legend=(
        "Brackets are 95% intervals for the expected result on new rows, given as many new training rows. "
        "They are paired, and allow for the splits sharing one pool of rows."
    ),
)


def terms(plan: Plan | TaskPlan) -> Terms:
    """Return the words that suit the study."""
    return _TRANSFER if plan.has_source else _ONE_DATA_SET
