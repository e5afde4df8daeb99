"""Joining the files of a training table into one table of cells, with the columns matched by name."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from weightkit.core import DataError
from weightkit.tables.columns import as_cells
from weightkit.tables.files import Layout, read_rows
from weightkit.tables.messages import Messages
from weightkit.tables.names import find_column, find_columns, match
from weightkit.tables.rows import TableFile, is_filled, refuse_unnamed, rows_to_drop


def read_cells(
    paths: Sequence[Path], layout: Layout, label: str, drop: Sequence[str], messages: Messages
) -> tuple[pd.DataFrame, list[str]]:
    """Read whole files, each with a header that names `label`, and join them without the columns in `drop`.

    Returns cells indexed by (file, row), and the names that files without a header were given.
    """
    unwanted = rows_to_drop(layout.drop_row, paths)
    files = []
    for path in paths:
        with messages.collecting():
            rows = filter(is_filled, read_rows(path, layout, messages))
            file = TableFile(path, rows, layout, messages)
            file.find_header([label])
            files.append(file)
    first_header = next((file.header for file in files if file.header), [])
    frames, lent = {}, []
    for file in files:
        with messages.collecting():
            if not file.header:
                lent = _names_to_lend(file, first_header)
                find_column(label, lent, "--label")
                file.lend_names(lent)
            [grid] = file.grids(unwanted[file.name])
            frames[file.name] = _name_columns(file.name, file.header, grid, messages)
    if not frames or any(frame.empty for frame in frames.values()):
        messages.raise_faults()
    return _join(frames, drop, messages), lent


def _names_to_lend(file: TableFile, other_header: list[str]) -> list[str]:
    """Return the names from --names, or else another file's header, or else the columns' numbers."""
    widths = file.widths()
    numbers = [str(position + 1) for position in range(widths.start)]
    names = file.layout.column_names or list(filter(None, other_header)) or numbers
    if len(names) not in widths:
        raise DataError(
            f"{file.name} has {widths.start} columns, and there are {len(names)} names. "
            "Check --names and --sep."
        )
    return names


def _name_columns(file: str, header: list[str], grid: pd.DataFrame, messages: Messages) -> pd.DataFrame:
    """Put the names on the columns. One that has values and no name goes by its position."""
    columns: dict[str, pd.Series] = {}
    for position in range(grid.shape[1]):
        name = header[position] if position < len(header) else ""
        cells = as_cells(grid[position])
        if name in columns:
            messages.fault(
                f"{file} has two columns named {name!r}. Rename one, or use --skip-rows and --names."
            )
        elif not name and position == 0 and cells.is_unique:
            messages.notes.append(
                f"The first column of {file} has no name and no repeats: left out, as row names."
            )
        elif name or (cells != "").any():
            columns[name or f"unnamed {position + 1}"] = cells
    return pd.DataFrame(columns, dtype=object)


def _join(frames: dict[str, pd.DataFrame], drop: Sequence[str], messages: Messages) -> pd.DataFrame:
    """Stack the files' rows. Each column is spelt as in its holder, the first file that has it."""
    holders: dict[str, str] = {}
    for file, frame in frames.items():
        earlier = [name for name in holders if name not in frame.columns]
        frame.columns = pd.Index(
            [name if name in holders else match(name, earlier) or name for name in frame.columns]
        )
        holders = dict.fromkeys(frame.columns, file) | holders
    with messages.collecting():
        for name in find_columns(drop, holders, "--drop"):
            holders.pop(name, None)
    for name, holder in list(holders.items()):
        is_unnamed = name.startswith("unnamed ") and name.removeprefix("unnamed ").isdigit()
        for file, frame in frames.items():
            if is_unnamed and name in frame:
                refuse_unnamed(frame[name], f"name the column, or pass --drop {name!r}", messages)
            elif not is_unnamed and name not in frame:
                messages.fault(
                    f"{file} has no column {name!r}, which {holder} has. Add it, or pass --drop {name!r}."
                )
            else:
                continue
            holders.pop(name, None)
    return pd.concat([frame[list(holders)] for frame in frames.values()])
