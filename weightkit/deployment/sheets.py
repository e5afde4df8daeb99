"""Writing the sheet of rows to check, and never over one that someone has worked on."""

from pathlib import Path

import pandas as pd

from weightkit.core import FormatError, WeightkitError
from weightkit.core.writing import write_atomically
from weightkit.deployment.predictions import as_csv
from weightkit.tables.reading.sheets.sheet import PICKED, ROW, TRUE_LABEL, Original, row_names
from weightkit.tables.values.columns import as_text


def write_sheet(original: Original, picked: pd.Series, path: Path) -> list[str]:
    """Write the rows at the places in the index of `picked`, in that order, and return the notes."""
    refuse_used_sheet(original, path)  # Again, since someone may have saved it during the audit.
    names = pd.Series(row_names(original.cells.index), original.cells.index)
    cells = original.cells.loc[picked.index].map(as_text, decimal=original.notation.decimal).astype(object)
    own = pd.DataFrame({ROW: names[picked.index], PICKED: picked.astype(object), TRUE_LABEL: ""})
    notes: list[str] = []
    text = as_csv(cells, own, notes, n_leading=1)
    # Excel reads a file as UTF-8 only if it begins with a byte-order mark.
    write_atomically(path, text if text.isascii() else f"\ufeff{text}")
    return notes


def refuse_used_sheet(original: Original, path: Path) -> None:
    """Refuse to replace any file but a sheet of this table in which nothing was written."""
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        sheet = original.read_sheet(path)
    except WeightkitError:
        raise FormatError(
            f"--to-check {path} exists, and is not a blank sheet of this table, so it may hold someone's "
            "work. Pass another name, or delete it."
        ) from None
    if sheet.has_remarks or (sheet.true_label != "").any():
        raise FormatError(
            f"--to-check {path} would overwrite a sheet that someone has filled in. Read it with "
            f"--checks {path}, and give the next sheet another name."
        )
