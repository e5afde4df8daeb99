"""Finding each file's header, and joining the files into one table of text."""

import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import attrs
import pandas as pd

from weightkit.cli.tables.cells import Layout, read_cells, tidy
from weightkit.core import DataError
from weightkit.core.errors import choices

_TOTALS = {"total", "totals", "grand total", "sum", "mean", "average"}


@attrs.frozen(eq=False)
class Table:
    """Cells of text indexed by (file, row number), and what the user should know of how they were found."""

    cells: pd.DataFrame
    notes: list[str]


def fold(text: str) -> str:
    """Return what a name has in common with its other spellings: any letter case, width or full stop."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().rstrip(".:")


def match(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name as it is written, or else its only other spelling."""
    names = list(names)
    found = [name for name in names if name == tidy(wanted)] or [n for n in names if fold(n) == fold(wanted)]
    return found[0] if len(found) == 1 else None


def find_column(wanted: str, columns: Iterable[str], flag: str) -> str:
    """Return the column that a flag names."""
    columns = list(columns)
    found = match(wanted, columns)
    if found is None:
        raise DataError(f"{flag} {wanted!r} is not a column. {choices(wanted, columns, most=40)}")
    return found


def find_columns(wanted: Sequence[str], columns: Iterable[str], flag: str) -> list[str]:
    """Return the columns that a repeated flag names. Each use may list several, with commas."""
    columns = list(columns)
    names = (name for use in wanted for name in ([use] if match(use, columns) else use.split(",")))
    return [find_column(name, columns, flag) for name in names]


def where(cells: pd.Series, wrong: pd.Series) -> str:
    """Name the first of a column's cells for which `wrong` holds."""
    file, row = wrong[wrong].index[0]
    return f"{file}, row {row}, column {cells.name!r}"


def read_table(paths: Sequence[Path], layout: Layout, decimal: str, label: str, drop: Sequence[str]) -> Table:
    """Read the files, each with a header that names `label`, and join them without the columns in `drop`."""
    grids = {str(path): read_cells(path, layout, decimal) for path in paths}
    unwanted = _rows_to_drop(layout.drop_row, paths)
    notes: list[str] = []
    named = {}
    for file, grid in grids.items():
        if _has_header(grid, layout, label):
            header, body = grid.iloc[0], grid.iloc[1:]
        elif layout.no_header or layout.names:
            header, body = _borrowed_header(file, grids, layout, label), grid
            notes.append(f"{file} has no header. Its columns are taken to be: {', '.join(header.dropna())}.")
        else:
            raise DataError(_no_label(file, grid, label))
        named[file] = _named(file, header, _data_rows(file, body, unwanted[file], notes), notes)
    return Table(_joined(named, drop), notes)


def _has_header(grid: pd.DataFrame, layout: Layout, label: str) -> bool:
    first_row = [fold(cell) for cell in grid.iloc[0] if cell]
    if layout.names:
        return first_row == [fold(name) for name in layout.names.split(",")]
    return fold(label) in first_row and not (layout.no_header and label.isdigit())


def _borrowed_header(file: str, grids: dict[str, pd.DataFrame], layout: Layout, label: str) -> pd.Series:
    """Return the names from --names, or else another file's header, or else the columns' numbers."""
    grid = grids[file]
    width = 1 + int(grid.columns[grid.map(bool).any()].max())
    others = (
        [name for name in one.iloc[0] if name] for one in grids.values() if _has_header(one, layout, label)
    )
    numbers = [str(position + 1) for position in range(width)]
    names = list(map(tidy, layout.names.split(","))) if layout.names else next(others, numbers)
    if not width <= len(names) <= grid.shape[1]:
        raise DataError(
            f"{file} has {width} columns, and there are {len(names)} names. Check --names and --sep."
        )
    find_column(label, names, "--label")
    return pd.Series(names, dtype=object)


def _no_label(file: str, grid: pd.DataFrame, label: str) -> str:
    header = [cell for cell in grid.iloc[0] if cell]
    problem = f"{file} has no column {label!r} in row {grid.index[0]}, its header."
    for row, *cells in grid.iloc[1:50].itertuples():
        # A title has no separator to go by, so the header under it may still be in one piece.
        pieces = (piece for cell in cells if cell for piece in (cell, *cell.replace(";", ",").split(",")))
        if fold(label) in {fold(piece.strip('"')) for piece in pieces} or (
            len(header) == 1 and f" {fold(label)} " in f" {fold(cells[0] or '')} "
        ):
            return f"{problem} Row {row} has one: if the table starts there, pass --skip-rows {row - 1}."
    if sum(cell.lstrip("-")[:1].isdigit() for cell in header) * 2 >= len(header):
        return (
            f"{problem} That row looks like data: pass --no-header, or name the columns with --names A,B,C."
        )
    return (
        f"{problem} {choices(label, header, most=40)} If these are not the columns, pass --skip-rows for a "
        "title, --sep for another separator, --sheet for another sheet, or --no-header."
    )


def _rows_to_drop(drop_row: Sequence[str], paths: Sequence[Path]) -> dict[str, list[int]]:
    """Return each file's rows, from ``FILE:N``, or from a bare ``N`` if there is one file."""
    rows: dict[str, list[int]] = {str(path): [] for path in paths}
    for use in drop_row:
        name, _, number = use.rpartition(":")
        files = [str(path) for path in paths if not name or Path(name) in (path, Path(path.name))]
        if len(files) != 1 or not number.isdecimal():
            raise DataError(
                f"--drop-row takes a row's number, or among several files FILE:NUMBER; got {use!r}."
            )
        rows[files[0]].append(int(number))
    return rows


def _data_rows(file: str, body: pd.DataFrame, unwanted: list[int], notes: list[str]) -> pd.DataFrame:
    for row in unwanted:
        if row not in body.index:
            raise DataError(f"{file} has no data in row {row}. Check --drop-row.")
        body = body.drop(index=row)
        notes.append(f"Row {row} of {file} is left out.")
    if body.empty:
        raise DataError(f"{file} has a header and no rows under it. Check the file.")
    column, cell = next((column, cell) for column, cell in body.iloc[-1].items() if cell)
    if fold(cell) in _TOTALS and (body[column] == cell).sum() == 1:
        raise DataError(
            f"{file}, row {body.index[-1]}, begins with {cell!r}, so it seems to sum up the other rows. "
            f"Leave it out with --drop-row {body.index[-1]}. If it is data, move it higher up."
        )
    return body


def _named(file: str, header: pd.Series, body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Put the names on the columns. One that has values and no name goes by its position."""
    columns = {}
    for position, (_, cells) in enumerate(body.items()):
        name = header.get(position)
        if name and cells.isna().any():
            raise DataError(
                f"{file}, row {cells.isna().idxmax()}, ends before column {name!r}. Give the row all its "
                f"separators, or leave it out with --drop-row {cells.isna().idxmax()}."
            )
        if name in columns:
            raise DataError(
                f"{file} has two columns named {name!r}. Rename one, or use --skip-rows and --names."
            )
        if not name and position == 0 and cells.is_unique:
            notes.append(f"The first column of {file} has no name and no repeats: left out, as row names.")
        elif name or cells.map(bool).any():
            columns[name or _unnamed(position)] = cells.where(cells.notna(), "")
    return pd.DataFrame(columns, dtype=object)


def _unnamed(position: int) -> str:
    return f"unnamed {position + 1}"


def _joined(frames: dict[str, pd.DataFrame], drop: Sequence[str]) -> pd.DataFrame:
    holders: dict[str, str] = {}
    for file, frame in frames.items():
        earlier = [name for name in holders if name not in frame.columns]
        frame.columns = pd.Index(
            [name if name in holders else match(name, earlier) or name for name in frame.columns]
        )
        holders = dict.fromkeys(frame.columns, file) | holders
    dropped = find_columns(drop, holders, "--drop")
    kept = [name for name in holders if name not in dropped]
    for file, frame in frames.items():
        for name in kept:
            if name in frame and name.startswith("unnamed ") and name.removeprefix("unnamed ").isdigit():
                row, cell = next((row, cell) for row, cell in frame[name].items() if cell)
                raise DataError(
                    f"{file}, row {row}, holds {cell!r} in a column with no name. If the "
                    "row has a "
                    f"separator too many, as from an unquoted decimal comma, mend it. Otherwise name the "
                    f"column, or pass --drop {name!r}."
                )
            if name not in frame:
                raise DataError(
                    f"{file} has no column {name!r}, which {holders[name]} has. Add it, or pass --drop "
                    f"{name!r}."
                )
    return pd.concat({file: frame[kept] for file, frame in frames.items()})
