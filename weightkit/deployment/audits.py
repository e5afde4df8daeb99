"""Auditing a table that was read from a file, and writing a result for each of the file's rows."""

import os
import re
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing import Audit, audit
from weightkit.core.writing import write_atomically
from weightkit.deployment.predictions import as_csv
from weightkit.tables import Table
from weightkit.tables.reading.column_roles import SIDE_ROLES
from weightkit.tables.reading.sheets.sheet import PICKED, Original, row_names
from weightkit.tables.values.columns import as_cells, as_text
from weightkit.tables.values.names import find_column, find_columns

USED_SIDE_COLUMNS = (*SIDE_ROLES, PICKED)


def audit_table(table: Table, keep: Sequence[str], seed: int, *, has_domains: bool) -> Audit:
    """Return the audit. Its page shows the kept columns too, and numbers the rows as the file does."""
    X = table.X.set_axis(row_names(table.places))
    side = pd.DataFrame(index=X.index) if table.side is None else table.side.set_axis(X.index)
    best = pd.Series(table.y, X.index)
    y: pd.Series | pd.DataFrame
    roles: dict[str, Any] = {name: side[name] for name in USED_SIDE_COLUMNS if name in side}
    if has_domains:
        y = best
        roles |= {"sample_domain": table.sample_domain, "target_domain": table.target}
    else:
        y = side["first_label"] if table.answers is None else table.answers.set_axis(X.index)
        roles["checked"] = best.astype(object).where(table.is_target())
    found = audit(X, y, groups=table.groups, task=table.task, random_state=seed, **roles)
    kept = _kept(table, keep).loc[table.places].set_axis(X.index)
    in_file_order = [name for name in table.descriptions if name in X and name not in kept]
    return attrs.evolve(found, X=pd.concat([kept, X[in_file_order]], axis="columns"))


def groups_of(table: Table, original: Original, column: str) -> pd.Series:
    """Return each audited row's value in any column of the file, be it a feature or dropped."""
    name = find_column(column, original.cells.columns, "--by")
    cells = original.notation.blank_missing(as_cells(original.cells[name][table.places]))
    names = [original.notation.category(cell) or "(missing)" for cell in cells]
    groups = pd.Series(names, row_names(table.places), dtype=object, name=name)
    if all(re.fullmatch(r"0|[1-9][0-9]{0,14}", each) for each in set(names)):
        return groups.astype(int)  # So that 10 is listed after 9.
    return groups


def picked_places(found: Audit, table: Table, n_checks: int) -> pd.Series:
    """Return why each row is to be checked, indexed by its place in the file."""
    picked = found.next_checks(n_checks)[PICKED]
    return picked.set_axis(table.places[found.rows.index.get_indexer(picked.index)])


def write_audit(
    found: Audit, table: Table, out: str | os.PathLike[str], keep: Sequence[str], *, is_cut: bool
) -> list[str]:
    """Write a CSV file with a row for each of the file's, and return the notes.

    The table must have kept its label's column. With `is_cut`, the labels were made from it by --above.
    """
    rows = found.rows.set_axis(table.places)
    written = _written_labels(table, rows["label"])
    first = rows["label"]
    if table.side is not None and "first_label" in table.side:
        first = first[table.side["first_label"].notna().to_numpy()]
    # Beside suggestions in plain numbers, the likes of $1,200 or 3,5 would make two notations in one file.
    as_plain = pd.to_numeric(written[first.index], errors="coerce")
    if is_cut or (found.task == "regression" and not np.allclose(as_plain, first, atol=0)):
        written.loc[first.index] = first.map(_plain)
    spelling = written[first.index].groupby(first).first().to_dict()
    suggested = pd.Series([spelling.get(each) or _plain(each) for each in rows["suggested"]], rows.index)
    suggested.update(written[first.index][first == rows["suggested"][first.index]])
    results = rows.assign(suggested=suggested, checked=rows["checked"].map(str)).reindex(written.index)
    results = results.assign(label=written).fillna({"suggested": "", "checked": "False"})
    notes: list[str] = []
    write_atomically(out, as_csv(_kept(table, keep), results, notes))
    return notes


def _written_labels(table: Table, labels: pd.Series) -> pd.Series:
    """Return the label's cell in each of the file's rows: among several, one that holds the audit's label."""
    if table.answers is None:
        return _kept(table, [table.label]).iloc[:, 0]
    cells = _kept(table, list(table.answers.columns))
    written = labels.map(_plain).astype(object)  # The middle of several numbers may be none of them.
    for name, answers in table.answers.items():
        written = written.mask(answers == labels, cells[name][labels.index])
    return written.where(table.answers.notna().any(axis="columns")).reindex(cells.index).fillna("")


def _kept(table: Table, keep: Sequence[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(find_columns(keep, table.kept.columns, "--keep")))
    return table.kept[names].map(as_text, decimal=table.schema.decimal).astype(object)


def _plain(label: object) -> str:
    return f"{label:.12g}" if isinstance(label, float) else str(label)
