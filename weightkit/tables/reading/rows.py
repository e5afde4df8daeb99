"""Finding a file's header, and checking the rows under it. Training tables and later ones are read alike."""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from weightkit.core import DataError, FormatError, Mask
from weightkit.core.errors import choices
from weightkit.tables.reading.files import Layout, Row
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.messages import Messages, count_of_rows, places
from weightkit.tables.values.names import fold, tidy

_TOTALS = {"total", "totals", "grand total", "subtotal", "sum", "mean", "average"}


class TableFile:
    """One file's rows. Settle its `header`, by `find_header` or `lend_names`, and then read its `grids`.

    The header is settled from the `top` rows: `n_top` from the first filled one, or all of them if None.
    """

    def __init__(
        self, path: Path, rows: Iterator[Row], layout: Layout, messages: Messages, n_top: int | None = None
    ) -> None:
        self.name = str(path)
        self.layout = layout
        self.messages = messages
        self.header: list[str] = []
        from_first_filled = itertools.dropwhile(lambda row: not is_filled(row), rows)
        self.top = list(itertools.islice(from_first_filled, n_top))
        self._rest = rows
        if not self.top:
            raise FormatError(f"{path} holds no rows. Check the file, and --sheet or --skip-rows.")

    def find_header(self, wanted: Sequence[str], fitted_names: Sequence[str] = ()) -> None:
        """Take the first row as the header if it names a `wanted` column, or repeats --names.

        A file may lack one only under --names or --no-header, or if the training table was lent its
        `fitted_names`.
        """
        first = _names_in(self.top[0])
        folded = [fold(name) for name in first if name]
        in_first_row = set(folded)
        present = [name for name in wanted if fold(name) in in_first_row]
        if self.layout.names:
            is_header = folded == [fold(name) for name in self.layout.column_names if name]
        elif self.layout.no_header or fitted_names:
            # Columns that go by number can turn up in a row of data.
            is_header = not all(map(str.isdigit, present)) or first == list(fitted_names[: len(first)])
        elif present:
            is_header = True
        else:
            raise DataError(self._explain_absence(wanted[0]))
        if is_header:
            self.header, self.top = first, self.top[1:]

    def widths(self) -> range:
        """Return how many columns the file may have, given that its rows may end in empty cells."""
        filled = max(len(_names_in(row)) for row in self.top)
        return range(filled, max(len(cells) for _, cells in self.top) + 1)

    def lend_names(self, names: list[str]) -> None:
        """Name the columns of a file that has no header, and say so."""
        self.header = names
        self.messages.notes.append(
            f"{self.name} has no header. Its columns are taken to be: {', '.join(names)}."
        )

    def grids(
        self,
        unwanted: set[int],
        *,
        size: int | None = None,
        keep_empty: bool = False,
        categories: Container[str] = (),
    ) -> Iterator[pd.DataFrame]:
        """Yield the cells of `size` rows at a time, indexed by (file, row), without the `unwanted` rows.

        With `keep_empty`, an empty row between others is data. A last row that begins with one of the
        folded `categories` is never taken for a total.
        """
        rows = self._data_rows(unwanted, keep_empty)
        chunk = list(itertools.islice(rows, size))
        if not chunk:
            raise DataError(f"{self.name} has a header and no rows under it. Check the file.")
        # One row is read ahead, since only the last chunk can end in a total.
        while following := next(rows, None):
            yield self._as_grid(chunk)
            chunk = list(itertools.islice(itertools.chain([following], rows), size))
        yield self._as_grid(self._without_totals(chunk, categories))

    def _data_rows(self, unwanted: set[int], keep_empty: bool) -> Iterator[Row]:
        width = len(self.header)
        dropped: set[int] = set()
        empty: list[int] = []
        for row in itertools.chain(self.top, self._rest):
            number, cells = row
            if number in unwanted:
                dropped.add(number)
            elif is_filled(row):
                if empty and keep_empty:
                    note = f"{{rows}} of {self.name} had no values, and got a prediction all the same"
                    self.messages.count("empty rows", len(empty), f"{note}; first, row {empty[0]}.")
                    yield from ((each, [""] * width) for each in empty)
                    empty.clear()
                yield row
            elif len(cells) >= width or width == 1:  # A bare line is a row only in a table of one column.
                empty.append(number)
        if empty:
            self.messages.notes.append(
                f"Left out {count_of_rows(len(empty))} of {self.name} as empty; first, row {empty[0]}."
            )
        for number in sorted(unwanted):
            if number in dropped:
                self.messages.notes.append(f"Row {number} of {self.name} is left out.")
            else:
                self.messages.fault(f"{self.name} has no data in row {number}. Check --drop-row.")

    def _without_totals(self, rows: list[Row], categories: Container[str]) -> list[Row]:
        """Refuse a last row that seems to sum up the others."""
        number, last = rows[-1][0], _names_in(rows[-1])
        position, cell = next(((i, cell) for i, cell in enumerate(last) if cell), (0, ""))
        if fold(cell) not in _TOTALS or fold(cell) in categories:
            return rows
        # If an earlier row has the word in the same column, it is a value there.
        if any(len(cells) > position and tidy(str(cells[position])) == cell for _, cells in rows[:-1]):
            return rows
        self.messages.fault(
            f"{self.name}, row {number}, begins with {cell!r}, so it seems to sum up the other rows. "
            f"Leave it out with --drop-row {number}. If it is data, move it higher up."
        )
        return rows[:-1]

    def _as_grid(self, rows: list[Row]) -> pd.DataFrame:
        """Return the rows' cells. Short rows and repeats of the header are faults, and are left out."""
        lengths = np.array([len(cells) for _, cells in rows], dtype=int)
        width = lengths.max(initial=len(self.header))
        padded = [cells if len(cells) == width else cells + [""] * (width - len(cells)) for _, cells in rows]
        index = places(self.name, np.array([number for number, _ in rows], dtype=int))
        grid = pd.DataFrame(np.array(padded, dtype=object).reshape(-1, width), index=index, dtype=object)

        is_short = lengths < len(self.header)
        if is_short.any():
            first = int(is_short.argmax())
            name = next(filter(None, self.header[lengths[first] :]))
            cure = f"Give the row all its separators, or leave it out with --drop-row {rows[first][0]}."
            self._refuse_rows(index, is_short, "short", f", ends before column {name!r}. {cure}")
        is_header = self._repeats_header(rows, grid)
        if is_header.any():
            cure = f"Leave it out with --drop-row {rows[is_header.argmax()][0]}."
            self._refuse_rows(index, is_header, "header", f", repeats the header. {cure}")
        return grid[~(is_short | is_header)]

    def _repeats_header(self, rows: list[Row], grid: pd.DataFrame) -> Mask:
        """Return which rows are the header again, as where files were pasted together."""
        is_header = np.zeros(len(rows), dtype=bool)
        if all(name.isdigit() for name in self.header):  # A row of data could hold these.
            return is_header
        # The last column clears nearly every row at once.
        ends_as_header = grid[len(self.header) - 1].to_numpy() == self.header[-1]
        for position in np.flatnonzero(ends_as_header).tolist():
            is_header[position] = _names_in(rows[position]) == self.header
        return is_header

    def _refuse_rows(self, index: pd.Index, wrong: Mask, kind: str, problem: str) -> None:
        """Record a fault of whole rows, which names no column and no cell."""
        blanks = pd.Series("", index=index, dtype=object)
        self.messages.fault_in(blanks, pd.Series(wrong, index=index), kind, problem)

    def _explain_absence(self, wanted: str) -> str:
        """Return why the first row may lack a column's name, and the flag that mends that."""
        header = list(filter(None, _names_in(self.top[0])))
        problem = f"{self.name} has no column {wanted!r} in row {self.top[0][0]}, its header."
        for row in filter(is_filled, self.top[1:50]):
            number, cells = row[0], _names_in(row)
            # A title has no separator to go by, so the header under it may still be in one piece.
            pieces = (piece for cell in cells for piece in (cell, *cell.replace(";", ",").split(",")))
            is_piece = fold(wanted) in {fold(piece.strip('"')) for piece in pieces}
            is_word = len(header) == 1 and f" {fold(wanted)} " in f" {fold(cells[0])} "
            if is_piece or is_word:
                cure = f"if the table starts there, pass --skip-rows {number - 1}."
                return f"{problem} Row {number} has one: {cure}"
        n_numbers = sum(cell.lstrip("-")[:1].isdigit() for cell in header)
        if n_numbers >= len(header) / 2:
            cure = "pass --no-header, or name the columns with --names A,B,C."
            return f"{problem} That row looks like data: {cure}"
        return (
            f"{problem} {choices(wanted, header, most=40)} If these are not the columns, pass --skip-rows "
            "for a title, --sep for another separator, --sheet for another sheet, or --no-header."
        )


def is_filled(row: Row) -> bool:
    """Return whether any cell of a row holds anything."""
    return any(tidy(str(cell)) for cell in row[1])


def _names_in(row: Row) -> list[str]:
    """Return a header's names, up to the last one that is not empty."""
    names = [tidy(as_text(cell)) for cell in row[1]]
    while names and not names[-1]:
        names.pop()
    return names


def rows_to_drop(drop_row: Iterable[str], paths: Sequence[Path]) -> dict[str, set[int]]:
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


def refuse_unnamed(cells: pd.Series, cure: str, messages: Messages) -> None:
    """Record the values in a column with no name as a fault, since their rows may have shifted."""
    if (filled := cells != "").any():
        problem = (
            f", holds {cells[filled].iloc[0]!r:.60} in a column with no name. If the row has a separator "
            f"too many, as from an unquoted decimal comma, mend it. Otherwise {cure}."
        )
        messages.fault_in(cells.rename(None), filled, f"unnamed {cells.name}", problem)
