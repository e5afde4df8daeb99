"""Reading a sheet of rows to check, as a spreadsheet saved it, and matching its rows with the table's."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from weightkit.core import DataError, FormatError
from weightkit.tables.reading.files import Layout, Row, read_rows
from weightkit.tables.reading.sheets.resaved import as_number, is_resaved, plain_text
from weightkit.tables.values.columns import as_cell, as_text
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import Names, fold
from weightkit.tables.values.notation import NOTATIONS, Notation

ROW, PICKED, TRUE_LABEL = "row", "picked", "true_label"
REASONS = ("random", "doubt", "")
RENAMED = " (input)"
"""What is added to the name of a table's column, where a file that we write has its own of that name."""

_MOST_ROWS_ABOVE_HEADER = 20
_AS_WRITTEN = "Give the table as it was when the sheet was written, or undo the change to the sheet."


@attrs.frozen(eq=False)
class Sheet:
    """A sheet's rows, indexed by their places in the table.

    `cells` has the table's columns as the spreadsheet saved them, under the table's names. `has_remarks`
    tells whether anything was written in a column or a row of the checker's own.
    """

    path: Path
    cells: pd.DataFrame
    picked: pd.Series
    true_label: pd.Series
    has_remarks: bool


@attrs.frozen(eq=False)
class Original:
    """The table that sheets were written from: its untouched `cells`, and how they were read."""

    cells: pd.DataFrame
    labels: Sequence[str]
    checked: str | None
    notation: Notation

    def read_sheet(self, path: Path) -> Sheet:
        """Return a sheet, or refuse it if it no longer matches this table."""
        messages = Messages()
        try:
            rows = list(read_rows(path, Layout(), messages))
        except FormatError as error:
            if not isinstance(error.__cause__, UnicodeError):
                raise
            # --encoding is the table's. A sheet is written as UTF-8, which alone holds every letter.
            raise FormatError(
                f"{path} is no longer UTF-8 text. In the spreadsheet, save it as 'CSV UTF-8' or as an .xlsx "
                "workbook."
            ) from error
        messages.raise_faults()
        return self._match(path, rows)

    def _match(self, path: Path, rows: list[Row]) -> Sheet:
        header, rows = _split_header(path, rows)
        names = Names(header)
        row_at, truth_at = (header.index(names.match(name) or name) for name in (ROW, TRUE_LABEL))
        picked_at = None
        if name := names.match(PICKED):
            picked_at = header.index(name)
        position_of = self._shared_columns(path, header, {row_at, truth_at, picked_at})
        known = {row_at, truth_at, picked_at, *position_of.values()}

        found: dict[tuple[str, int], list[Any]] = {}
        has_remarks = False
        for number, saved in rows:
            cells = [*map(as_cell, saved), *[""] * (len(header) - len(saved))]
            where = f"{path}, row {number},"
            has_number = any(map(str.isdigit, as_text(cells[row_at])))
            if not has_number and cells[truth_at] == "":  # An empty row, or one of the checker's own.
                has_remarks |= any(cell != "" for cell in cells)
                continue
            has_remarks |= any(cell != "" for position, cell in enumerate(cells) if position not in known)
            if any(cell != "" for cell in cells[len(header) :]):
                raise DataError(f"{where} has more cells than the header. Put a decimal comma in quotes.")
            shared_cells = {name: cells[position] for name, position in position_of.items()}
            place = self._find_row(where, cells[row_at], shared_cells)
            if place not in found:
                found[place] = cells
            elif found[place][truth_at] != cells[truth_at]:
                raise DataError(f"{where} repeats the table's row {place[1]} with another label. Keep one.")

        index = pd.MultiIndex.from_tuples(list(found), names=self.cells.index.names)
        grid = pd.DataFrame(
            [cells[: len(header)] for cells in found.values()], index, range(len(header)), object
        )
        picked = pd.Series("", index, dtype=object)
        if picked_at is not None:
            picked = grid[picked_at]
        shared = grid[list(position_of.values())].set_axis(list(position_of), axis="columns")
        return Sheet(path, shared, _reasons(path, picked), grid[truth_at].rename(TRUE_LABEL), has_remarks)

    def _shared_columns(self, path: Path, header: list[str], own: set[int | None]) -> dict[str, int]:
        """Return where the sheet has each of the table's columns. The checker may have deleted some."""
        positions = {name: position for position, name in enumerate(header) if position not in own}
        names = Names(positions)
        shared = {}
        for name in self.cells.columns:
            # A column that is named as one of the sheet's own was renamed, perhaps more than once.
            spellings = (name + RENAMED * n_times for n_times in range(3))
            if found := next(filter(None, map(names.match, spellings)), None):
                shared[name] = positions[found]
        if not shared.keys() - {*self.labels, self.checked}:
            raise DataError(
                f"{path} has none of the table's features, so nothing shows that it matches the table. "
                "Check that it is the right file, and keep the columns that it was written with."
            )
        return shared

    def _find_row(self, where: str, written: Any, saved: dict[str, Any]) -> tuple[str, int]:
        """Return the place of the table's row that has this number, and still has these cells."""
        problem = f"has {as_text(written)!r:.40} in {ROW!r}, and the table has no such row"
        for place in self._places(written):
            [row] = self.cells.loc[[place]].to_numpy().tolist()
            originals = dict(zip(self.cells.columns, map(as_cell, row), strict=True))
            name = next((name for name in saved if not self._agree(name, saved[name], originals[name])), None)
            if name is None:
                return place
            problem = (
                f"has {as_text(saved[name])!r:.40} in {name!r}, where {place[0]}, row {place[1]}, "
                f"has {as_text(originals[name])!r:.40}"
            )
        raise DataError(f"{where} {problem}. So the sheet no longer matches the table. {_AS_WRITTEN}")

    def _places(self, written: Any) -> Iterator[tuple[str, int]]:
        """Yield the rows that the likes of ``12``, ``1,200`` or ``12 of b.csv`` may stand for."""
        number, _, file_name = as_text(written).partition(" of ")
        readings = {as_number(number, each) for each in NOTATIONS}
        rows = sorted(int(each) for each in readings if not math.isnan(each) and each.is_integer())
        files = self.cells.index.unique("file")
        named = [file for file in files if file == file_name]
        if not named:  # The table may now be given from another folder.
            named = [file for file in files if Path(file).name == Path(file_name).name]
        for place in itertools.product(named or files, rows):
            if place in self.cells.index:
                yield place

    def _agree(self, name: str, saved: Any, original: Any) -> bool:
        if name == self.checked and saved == "":  # The table may have gained checks since.
            return True
        return is_resaved(saved, original, self.notation)


def row_names(places: pd.Index) -> list[int] | list[str]:
    """Return the rows' numbers; among several files, the likes of ``12 of b.csv``."""
    if len(places.unique("file")) == 1:
        return [row for _, row in places]
    return [f"{row} of {file}" for file, row in places]


def _split_header(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    for position, (_, cells) in enumerate(rows[:_MOST_ROWS_ABOVE_HEADER]):
        header = [plain_text(as_cell(cell)) for cell in cells]
        names = Names(header)
        if names.match(ROW) and names.match(TRUE_LABEL):
            return header, rows[position + 1 :]
    raise FormatError(
        f"{path} has no header with the columns {ROW!r} and {TRUE_LABEL!r}. --checks takes a file that "
        "`weightkit audit --to-check` wrote. For a column of the table itself, pass --checked."
    )


def _reasons(path: Path, picked: pd.Series) -> pd.Series:
    reasons = picked.map(as_text).astype(object).map(fold)
    is_strange = ~reasons.isin(REASONS)
    if is_strange.any():
        raise DataError(
            f"{path} has {picked[is_strange].iloc[0]!r:.40} in {PICKED!r}, which says why a row was picked: "
            f"'random' or 'doubt'. Put that back, and write the label in {TRUE_LABEL!r}."
        )
    return reasons
