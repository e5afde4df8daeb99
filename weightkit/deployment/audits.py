"""Auditing a table that was read from a file, and writing a result for each of the file's rows."""

import os
from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing import Audit, audit
from weightkit.deployment.predictions import as_csv
from weightkit.tables import Table
from weightkit.tables.columns import as_text
from weightkit.tables.names import find_columns
from weightkit.utils.files import write_atomically


def audit_table(table: Table, keep: Sequence[str], seed: int, *, has_domains: bool) -> Audit:
    """Return the audit. Its page shows the kept columns too, and numbers the rows as the file does."""
    side = pd.DataFrame() if table.side is None else table.side
    places = table.places
    numbers = places.get_level_values("row")
    X = table.X.set_axis(numbers if numbers.is_unique else [f"{row} of {file}" for file, row in places])
    y, is_target = pd.Series(table.y), table.sample_domain == table.target
    found = audit(
        X,
        y if has_domains else side["first_label"],
        checked=None if has_domains else y.astype(object).where(is_target),
        annotator=side.get("annotator"),
        groups=table.groups,
        sample_domain=table.sample_domain if has_domains else None,
        target_domain=table.target if has_domains else None,
        task=table.task,
        random_state=seed,
    )
    kept = _kept(table, keep).loc[places].set_axis(X.index)
    in_file_order = [name for name in table.descriptions if name in X and name not in kept]
    return attrs.evolve(found, X=pd.concat([kept, X[in_file_order]], axis="columns"))


def write_audit(
    found: Audit, table: Table, out: str | os.PathLike[str], keep: Sequence[str], *, is_cut: bool
) -> list[str]:
    """Write a CSV file with a row for each of the file's, and return the notes.

    The table must have kept its label's column. With `is_cut`, the labels were made from it by --above.
    """
    rows = found.rows.set_axis(table.places)
    written = _kept(table, [table.label]).iloc[:, 0]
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


def _kept(table: Table, keep: Sequence[str]) -> pd.DataFrame:
    names = list(dict.fromkeys(find_columns(keep, table.kept.columns, "--keep")))
    return table.kept[names].map(as_text, decimal=table.schema.decimal).astype(object)


def _plain(label: object) -> str:
    return f"{label:.12g}" if isinstance(label, float) else str(label)
