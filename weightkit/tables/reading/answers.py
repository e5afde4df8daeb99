"""A table that has a column of labels for each annotator."""

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Task
from weightkit.tables.checks.typed_checks import commonest_answer, read_as_meant
from weightkit.tables.reading.column_roles import ColumnRoles
from weightkit.tables.reading.roles import Roles, read_label
from weightkit.tables.values.cells import Column, read_column
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import Notation


def merge_answers(
    cells: pd.DataFrame, found: ColumnRoles, messages: Messages
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the cells with each row's commonest answer as its one label, and the cells of the answers."""
    checked = found.name_of.get("checked")
    checks = pd.Series(np.nan, cells.index, dtype=object)
    if checked is not None:
        checks = cells[checked].mask(cells[checked] == "")
    answers, checks = read_as_meant(cells[found.labels].mask(cells[found.labels] == ""), checks, messages)
    merged = cells.drop(columns=found.labels[1:])
    merged[found.labels[0]] = _as_cells(commonest_answer(answers)[0])
    if checked is not None:
        merged[checked] = _as_cells(checks)
    return merged, answers.apply(_as_cells)


def read_answers(
    cells: pd.DataFrame, column: Column, notation: Notation, roles: Roles, task: Task, messages: Messages
) -> pd.DataFrame:
    """Return the answers, read as the label's `column` was, with NaN where there is none."""
    given = {str(name): each[each != ""] for name, each in cells.items() if (each != "").any()}
    values = {name: read_column(each, column, notation, messages) for name, each in given.items()}
    messages.raise_faults()
    # As one column, so that a class has one type and one spelling in all.
    together = pd.concat(values).astype(float if column.type == "number" else object).rename(column.name)
    labels, _ = read_label(together, pd.concat(given), attrs.evolve(roles, task=task), None, notes=[])
    return pd.DataFrame({name: labels[name].astype(object).reindex(cells.index) for name in given})


def _as_cells(labels: pd.Series) -> pd.Series:
    return labels.astype(object).where(labels.notna(), "")
