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
    # Every header is found first, since a file that has none may borrow another's.
    files = []
    all_rows = {}
    for path in paths:
        with messages.collecting():
            rows = list(read_rows(path, layout, messages))
            file = TableFile(path, filter(is_filled, rows), layout, messages)
            file.find_header([roles.label])
            files.append(file)
            all_rows[file.name] = rows
    first_header = next((file.header for file in files if file.header), [])

    frames = {}
    kept = []
    lent_names = []
    for file in files:
        with messages.collecting():
            if not file.header:
                lent_names = _names_to_lend(file, first_header)
                find_column(roles.label, lent_names, "--label")
                file.lend_names(lent_names)
            [grid] = file.grids(unwanted[file.name])
            frames[file.name] = _name_columns(file.name, file.header, grid, messages)
            kept.append(_kept_cells(file, all_rows[file.name], _names_to_keep(files, roles)))
    if not kept or any(frame.empty for frame in frames.values()):
        messages.raise_faults()  # There is nothing in which to look for more.
    kept = [each.set_axis(kept[0].columns, axis="columns") for each in kept]  # In the first file's spelling.
    return _join(frames, roles.drop, messages), pd.concat(kept), lent_names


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
    positions = [position_of[name] for name in names]
    first_number, last_number = file.top[0][0], file.top[-1][0]
    cells_of = {}
    if keep:
        for number, cells in rows:
            # A row of empty cells is kept, so that an output lines up with the table. A bare line is no row.
            is_row = len(cells) > 1 or is_filled((number, cells))
            if is_row and first_number <= number <= last_number:
                padded = cells + [""] * (len(file.header) - len(cells))
                cells_of[number] = [padded[position] for position in positions]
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
    """Stack the files' rows, in the columns that are not dropped and that every file has."""
    first_file_of = _respell_columns(frames)
    with messages.collecting():
        for name in find_columns(drop, first_file_of, "--drop"):
            first_file_of.pop(name, None)
    shared = []
    for name, first_file in first_file_of.items():
        if name.startswith("unnamed ") and name.removeprefix("unnamed ").isdigit():
            for frame in frames.values():
                if name in frame:
                    refuse_unnamed(frame[name], f"name the column, or pass --drop {name!r}", messages)
            continue
        lacking = [file for file, frame in frames.items() if name not in frame]
        for file in lacking:
            messages.fault(
                f"{file} has no column {name!r}, which {first_file} has. Add it, or pass --drop {name!r}."
            )
        if not lacking:
            shared.append(name)
    return pd.concat([frame[shared] for frame in frames.values()])


def _respell_columns(frames: dict[str, pd.DataFrame]) -> dict[str, str]:
    """Spell each column, in place, as the first file that has it does. Return that file for each name."""
    first_file_of: dict[str, str] = {}
    for file, frame in frames.items():
        unmatched = Names(name for name in first_file_of if name not in frame.columns)
        names = []
        for name in frame.columns:
            if name in first_file_of:
                names.append(name)
            else:
                names.append(unmatched.match(name) or name)
        frame.columns = pd.Index(names)
        first_file_of = dict.fromkeys(names, file) | first_file_of
    return first_file_of
