"""Finding a file's header, checking the rows against it, and joining files into one table of text."""

from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from weightkit.core import DataError, FormatError
from weightkit.core.errors import choices
from weightkit.tables.files import Layout, Row, read_rows
from weightkit.tables.messages import Messages
from weightkit.tables.names import find_column, find_columns, fold, match, tidy, tidy_cells

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}


def is_filled(row: Row) -> bool:
    """Return whether any cell of a row holds anything."""
    return any(map(tidy, row[1]))


def names_in(row: Row) -> list[str]:
    """Return a header's names, up to the last one that is not empty."""
    names = list(map(tidy, row[1]))
    while names and not names[-1]:
        names.pop()
    return names


def no_rows(file: object) -> FormatError:
    """Return the error for an empty file."""
    return FormatError(f"{file} holds no rows. Check the file, and --sheet or --skip-rows.")


def no_column(file: str, rows: Sequence[Row], wanted: str) -> str:
    """Explain why the first of the filled `rows` may lack a column's name."""
    header = list(filter(None, names_in(rows[0])))
    problem = f"{file} has no column {wanted!r} in row {rows[0][0]}, its header."
    for number, cells in rows[1:50]:
        # A title has no separator to go by, so the header under it may still be in one piece.
        pieces = (piece for cell in cells for piece in (cell, *cell.replace(";", ",").split(",")))
        if fold(wanted) in {fold(piece.strip('"')) for piece in pieces} or (
            len(header) == 1 and f" {fold(wanted)} " in f" {fold(cells[0])} "
        ):
            return (
                f"{problem} Row {number} has one: if the table starts there, pass --skip-rows {number - 1}."
            )
    if sum(cell.lstrip("-")[:1].isdigit() for cell in header) * 2 >= len(header):
        return (
            f"{problem} That row looks like data: pass --no-header, or name the columns with --names A,B,C."
        )
    return (
        f"{problem} {choices(wanted, header, most=40)} If these are not the columns, pass --skip-rows for a "
        "title, --sep for another separator, --sheet for another sheet, or --no-header."
    )


def rows_to_drop(drop_row: Sequence[str], paths: Sequence[Path]) -> dict[str, set[int]]:
    """Return each file's rows, from ``FILE:N``, or from a bare ``N`` if there is one file."""
    rows: dict[str, set[int]] = {str(path): set() for path in paths}
    for use in drop_row:
        name, _, number = use.rpartition(":")
        files = [str(path) for path in paths if not name or Path(name) in (path, Path(path.name))]
        if len(files) != 1 or not number.isdecimal():
            raise DataError(
                f"--drop-row takes a row's number, or among several files FILE:NUMBER; got {use!r}."
            )
        rows[files[0]].add(int(number))
    return rows


def report_dropped(file: str, unwanted: set[int], dropped: Container[int], messages: Messages) -> None:
    """Note each row that --drop-row left out, and refuse a number that matched no row."""
    for number in sorted(unwanted):
        if number in dropped:
            messages.notes.append(f"Row {number} of {file} is left out.")
        else:
            messages.fault(f"{file} has no data in row {number}. Check --drop-row.")


def without_totals(file: str, rows: list[Row], messages: Messages, values: Container[str] = ()) -> list[Row]:
    """Refuse a last row that sums up the others, unless it begins with one of the known `values`."""
    number, last = rows[-1]
    position, cell = next(((i, tidy(cell)) for i, cell in enumerate(last) if tidy(cell)), (0, ""))
    if fold(cell) not in _TOTALS or fold(cell) in values:
        return rows
    if any(cell in map(tidy, cells[position : position + 1]) for _, cells in rows[:-1]):
        return rows
    messages.fault(
        f"{file}, row {number}, begins with {cell!r}, so it seems to sum up the other rows. "
        f"Leave it out with --drop-row {number}. If it is data, move it higher up."
    )
    return rows[:-1]


def as_grid(file: str, header: list[str], rows: list[Row], messages: Messages) -> pd.DataFrame:
    """Return the rows as cells, indexed by (file, row). Short rows and repeats of the header are faults."""
    numbers, lengths = np.array([(number, len(cells)) for number, cells in rows], dtype=int).reshape(-1, 2).T
    width = max(len(header), lengths.max(initial=0))
    padded = [cells if len(cells) == width else cells + [""] * (width - len(cells)) for _, cells in rows]
    index = pd.MultiIndex.from_product([[file], numbers])
    grid = pd.DataFrame(np.array(padded, dtype=object).reshape(-1, width), index=index, dtype=object)
    places = pd.Series("", index=index, dtype=object)
    is_short = pd.Series(lengths < len(header), index=index)
    if is_short.any():
        first = is_short.to_numpy().argmax()
        name = next(filter(None, header[lengths[first] :]))
        cure = f"Give the row all its separators, or leave it out with --drop-row {numbers[first]}."
        messages.fault_in(places, is_short, "short", f", ends before column {name!r}. {cure}")
    is_header = pd.Series(False, index=index)
    if not all(name.isdigit() for name in header):
        for position in np.flatnonzero(grid[len(header) - 1].to_numpy() == header[-1]).tolist():
            is_header.iloc[position] = names_in(rows[position]) == header
    if is_header.any():
        cure = f"Leave it out with --drop-row {numbers[is_header.to_numpy().argmax()]}."
        messages.fault_in(places, is_header, "header", f", repeats the header. {cure}")
    return grid[~(is_short | is_header)]


def refuse_unnamed(cells: pd.Series, cure: str, messages: Messages) -> None:
    """Record the values in a column with no name as a fault, since their rows may have shifted."""
    if (filled := cells != "").any():
        problem = (
            f", holds {cells[filled].iloc[0]!r:.60} in a column with no name. If the row has a separator "
            f"too many, as from an unquoted decimal comma, mend it. Otherwise {cure}."
        )
        messages.fault_in(cells.rename(None), filled, f"unnamed {cells.name}", problem)


def read_cells(
    paths: Sequence[Path], layout: Layout, decimal: str, label: str, drop: Sequence[str], messages: Messages
) -> tuple[pd.DataFrame, list[str]]:
    """Read whole files, each with a header that names `label`, and join them without the columns in `drop`.

    Returns tidy text indexed by (file, row), and the names that files without a header were given.
    """
    unwanted = rows_to_drop(layout.drop_row, paths)
    files: dict[str, list[Row]] = {}
    for path in paths:
        with messages.collecting():
            rows = list(filter(is_filled, read_rows(path, layout, decimal, messages)))
            if not rows:
                raise no_rows(path)
            files[str(path)] = rows
    headers = {file: names_in(rows[0]) for file, rows in files.items() if _is_header(rows[0], layout, label)}
    frames, lent = {}, []
    for file, rows in files.items():
        with messages.collecting():
            if file in headers:
                header, rows = headers[file], rows[1:]
            elif layout.no_header or layout.names:
                header = lent = _lend_names(file, rows, next(iter(headers.values()), []), layout, label)
                messages.notes.append(
                    f"{file} has no header. Its columns are taken to be: {', '.join(header)}."
                )
            else:
                raise DataError(no_column(file, rows, label))
            report_dropped(file, unwanted[file], {number for number, _ in rows}, messages)
            rows = [row for row in rows if row[0] not in unwanted[file]]
            if not rows:
                raise DataError(f"{file} has a header and no rows under it. Check the file.")
            grid = as_grid(file, header, without_totals(file, rows, messages), messages)
            frames[file] = _name_columns(file, header, grid, messages)
    if not frames or any(frame.empty for frame in frames.values()):
        messages.raise_faults()
    return _join(frames, drop, messages), lent


def _is_header(row: Row, layout: Layout, label: str) -> bool:
    names = [fold(name) for name in names_in(row) if name]
    if layout.names:
        return names == [fold(name) for name in layout.names.split(",")]
    return fold(label) in names and not (layout.no_header and label.isdigit())


def _lend_names(file: str, rows: list[Row], other_header: list[str], layout: Layout, label: str) -> list[str]:
    """Return the names from --names, or else another file's header, or else the columns' numbers."""
    width = max(len(names_in(row)) for row in rows)
    if layout.names:
        names = list(map(tidy, layout.names.split(",")))
    else:
        names = list(filter(None, other_header)) or [str(position + 1) for position in range(width)]
    if not width <= len(names) <= max(len(cells) for _, cells in rows):
        raise DataError(
            f"{file} has {width} columns, and there are {len(names)} names. Check --names and --sep."
        )
    find_column(label, names, "--label")
    return names


def _name_columns(file: str, header: list[str], grid: pd.DataFrame, messages: Messages) -> pd.DataFrame:
    """Put the names on the columns. One that has values and no name goes by its position."""
    columns: dict[str, pd.Series] = {}
    for position in range(grid.shape[1]):
        name, cells = "".join(header[position : position + 1]), tidy_cells(grid[position])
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
