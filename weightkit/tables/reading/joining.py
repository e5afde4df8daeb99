"""Joining the files of a training table into one table of cells, with the columns matched by name."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from weightkit.core import DataError
from weightkit.tables.reading.files import Layout, Row, read_rows
from weightkit.tables.reading.roles import Roles
from weightkit.tables.reading.rows import TableFile, is_filled, refuse_unnamed, rows_to_drop
from weightkit.tables.values.columns import as_cells
from weightkit.tables.values.messages import Messages, places
from weightkit.tables.values.names import Names, find_column, find_columns


def read_cells(
    paths: Sequence[Path], layout: Layout, roles: Roles, messages: Messages
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Read whole files, each with a header that names the label, and join them without the dropped columns.

    Returns cells indexed by (file, row), the text of the columns to keep, and the names that files without a
    header were given.
    """
    unwanted = rows_to_drop(layout.drop_row, paths)
    files, all_rows = [], {}
    for path in paths:
        with messages.collecting():
            rows = all_rows[str(path)] = list(read_rows(path, layout, messages))
            file = TableFile(path, filter(is_filled, rows), layout, messages)
            file.find_header([roles.label])
            files.append(file)
    first_header = next((file.header for file in files if file.header), [])
    frames, kept, lent = {}, [], []
    for file in files:
        with messages.collecting():
            if not file.header:
                lent = _names_to_lend(file, first_header)
                find_column(roles.label, lent, "--label")
                file.lend_names(lent)
            [grid] = file.grids(unwanted[file.name])
            frames[file.name] = _name_columns(file.name, file.header, grid, messages)
            kept.append(_kept_cells(file, all_rows[file.name], _names_to_keep(files, roles)))
    if not kept or any(frame.empty for frame in frames.values()):
        messages.raise_faults()
    kept = [each.set_axis(kept[0].columns, axis="columns") for each in kept]
    return _join(frames, roles.drop, messages), pd.concat(kept), lent


def _names_to_keep(files: list[TableFile], roles: Roles) -> Sequence[str]:
    """Return the columns of --keep, or for a sheet of checks all that the files share."""
    if not (roles.keeps_all or roles.checks):
        return roles.keep
    first, *others = (file.header for file in files if file.header)
    lookups = list(map(Names, others))
    return [name for name in first if name and all(each.match(name) for each in lookups)]


def _kept_cells(file: TableFile, rows: list[Row], keep: Sequence[str]) -> pd.DataFrame:
    """Return the untouched cells of some columns, in every row from the first filled one to the last."""
    names = list(dict.fromkeys(find_columns(keep, filter(None, file.header), "--keep")))
    position_of = {name: position for position, name in enumerate(file.header)}
    positions, first, last = [position_of[name] for name in names], file.top[0][0], file.top[-1][0]
    cells_of = {
        number: [cells[position] if position < len(cells) else "" for position in positions]
        for number, cells in (rows if keep else [])
        if first <= number <= last and (len(cells) > 1 or is_filled((number, cells)))
    }
    return pd.DataFrame(list(cells_of.values()), places(file.name, list(cells_of)), names, dtype=object)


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
        earlier = Names(name for name in holders if name not in frame.columns)
        frame.columns = pd.Index(
            [name if name in holders else earlier.match(name) or name for name in frame.columns]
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
