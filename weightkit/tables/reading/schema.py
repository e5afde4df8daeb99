"""A fitted schema: how each column was read once, applied to later tables."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from weightkit.core import DataError
from weightkit.tables.reading.files import Layout, read_rows
from weightkit.tables.reading.rows import TableFile, refuse_unnamed, rows_to_drop
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import as_cells, as_text, split_columns
from weightkit.tables.values.drift import check_drift
from weightkit.tables.values.later import read_later
from weightkit.tables.values.messages import Messages, places
from weightkit.tables.values.names import Names, find_columns, fold, pop_fields, tidy
from weightkit.tables.values.notation import Notation

_CHUNK_ROWS, _CHUNK_CELLS = 10_000, 500_000
_FEWEST_CHUNK_ROWS = 100  # Each column of a chunk has a fixed cost, however few rows it has.


@attrs.frozen
class Schema:
    """How each feature of a table was read, to be applied to later tables. `read_table` makes one.

    Nothing is guessed again: a cell is read as its column was in fitting, whatever the other rows hold.
    Columns are found by name, in any order and letter case, and other columns are ignored. The default
    marks of a missing value always apply.

    Attributes
    ----------
    columns : tuple of Column
    decimal, thousands : str
        The marks in numbers.
    names : tuple of str
        If the table had no header, the names that its columns were given, in the file's order.
    """

    columns: tuple[Column, ...]
    decimal: str = "."
    thousands: str = ""
    names: tuple[str, ...] = ()

    def read(self, path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
        """Return a file's features, ready for the model. What is doubtful gets a `TransferWarning`.

        Parameters
        ----------
        path : path
            A text file, an ``.xlsx`` workbook or a Parquet file.
        **options
            The flags of ``weightkit predict`` that describe the file: `sep`, `encoding`, `sheet`,
            `skip_rows`, `drop_row`, `no_header`, `names`, `na`, `decimal`, `thousands` and `day_first`.
        """
        messages = Messages()
        X = pd.concat([X for X, _ in self._chunks(path, (), messages, options)], ignore_index=True)
        messages.warn()
        return X.astype({column.name: "category" for column in self.columns if column.type == "category"})

    def read_chunks(
        self,
        path: str | os.PathLike[str],
        *,
        keep: Sequence[str] = (),
        notes: list[str] | None = None,
        **options: Any,
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Read a file of any size, a few thousand rows at a time. The `options` are those of `read`.

        Yields the features, and the text of the columns in `keep`. After the last row, the notes are added
        to `notes`, and one `DataError` names every fault; nothing is yielded after the first fault.
        """
        messages = Messages()
        yield from self._chunks(path, keep, messages, options)
        if notes is not None:
            notes += messages.all_notes()

    def _chunks(
        self, path: str | os.PathLike[str], keep: Sequence[str], messages: Messages, options: dict[str, Any]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        layout = Layout(**pop_fields(options, Layout))
        if "decimal" not in options:
            options = {"decimal": self.decimal, "thousands": self.thousands} | options
        with messages.collecting():
            yield from _Reader(self, Notation(**options), messages).read_file(Path(path), layout, keep)
        messages.raise_faults()

    def features(self, table: Any) -> pd.DataFrame:
        """Return the features of a file, given by its path, or of a frame."""
        return self.read(table) if isinstance(table, str | os.PathLike) else self.transform(table)

    def transform(self, X: Any, *, warn: bool = True) -> pd.DataFrame:
        """Return the features of a pandas or polars frame, whose cells may be values or their text.

        What is doubtful gets a `TransferWarning`, unless `warn` is false.
        """
        if not hasattr(X, "columns"):
            names = ", ".join(column.name for column in self.columns)
            raise DataError(
                f"Pass a pandas or polars frame with the columns {names}; got {type(X).__name__}."
            )
        reader = _Reader(self, Notation(self.decimal, self.thousands), checks_drift=warn)
        given = split_columns(X)
        index = places("The frame", range(len(X)))
        found = reader.find("The frame", [tidy(str(column.name)) for column in given])
        features = reader.convert({name: given[position].set_axis(index) for name, position in found.items()})
        reader.messages.raise_faults()
        if warn:
            reader.messages.warn()
        return features.set_axis(X.index) if isinstance(X, pd.DataFrame) else features


@attrs.define
class _Reader:
    """Applies a schema to one table, chunk by chunk."""

    schema: Schema
    notation: Notation
    messages: Messages = attrs.Factory(Messages)
    checks_drift: bool = True

    def read_file(
        self, path: Path, layout: Layout, keep: Sequence[str]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        with closing(read_rows(path, layout, self.messages)) as rows:
            file = TableFile(path, rows, layout, self.messages, n_top=50)
            self._settle_header(file)
            header = file.header
            found, kept = self.find(file.name, header), []
            with self.messages.collecting():
                kept = find_columns(keep, filter(None, header), "--keep")
            grids = file.grids(
                rows_to_drop(layout.drop_row, [path])[file.name],
                size=min(_CHUNK_ROWS, max(_FEWEST_CHUNK_ROWS, _CHUNK_CELLS // len(header))),
                # Among features alone, an empty row may be a case of which nothing is known. Elsewhere it
                # would at least have a name or a label.
                keep_empty=len(header) == len(self.schema.columns),
                categories={fold(name) for column in self.schema.columns for name in column.categories},
            )
            for grid in grids:
                for position in range(len(header), grid.shape[1]):
                    refuse_unnamed(as_cells(grid[position]), "name the column", self.messages)
                X = self.convert({name: grid[position] for name, position in found.items()})
                if not self.messages.has_faults:
                    decimal = self.notation.decimal
                    copied = {
                        name: [as_text(cell, decimal) for cell in grid[header.index(name)]] for name in kept
                    }
                    yield X, pd.DataFrame(copied, X.index, dtype=object)

    def _settle_header(self, file: TableFile) -> None:
        """Find the header, or else take --names, or else the training table's names, or its features'."""
        features = [column.name for column in self.schema.columns]
        file.find_header(features, self.schema.names)
        file.header = file.layout.column_names or file.header
        if file.header:
            return
        widths = file.widths()
        is_feature = set(features).__contains__
        for names in (list(self.schema.names), list(filter(is_feature, self.schema.names))):
            if len(names) in widths:
                file.lend_names(names)
                return
        raise DataError(
            f"{file.name} has no header, and {widths.start} columns. Name them with --names A,B,C."
        )

    def find(self, table: str, header: list[str]) -> dict[str, int]:
        """Return each feature's position in the header. One that is absent, or there twice, is a fault."""
        found: dict[str, int] = {}
        absent = []
        features = {column.name for column in self.schema.columns}
        others = Names({name for name in header if name not in features})
        counts, unused = Counter(header), {name: position for position, name in enumerate(header)}
        for column in self.schema.columns:
            name = column.name if column.name in counts else others.match(column.name)
            if name is None or name not in unused:
                absent.append(column.name)
            elif counts[name] > 1:
                self.messages.fault(
                    f"{table} has two columns named {name!r}. Rename the one that is not the feature."
                )
            else:
                found[column.name] = unused.pop(name)
        if absent:
            spare = list(filter(None, unused))
            hint = f" Not used: {', '.join(spare[:20]):.400}." if spare else ""
            more = f" and {len(absent) - 20:,} more" if len(absent) > 20 else ""
            self.messages.fault(
                f"{table} has no column {', '.join(map(repr, absent[:20]))}{more}, which the model needs. "
                f"Add or rename it; its cells may be empty.{hint}"
            )
        with self.messages.collecting():
            find_columns(self.notation.na_columns, header, "--na")
        return found

    def convert(self, given: dict[str, pd.Series]) -> pd.DataFrame:
        """Return the values of the columns that were found."""
        converted = {}
        for column in self.schema.columns:
            if column.name in given:
                values = read_later(
                    given[column.name].rename(column.name), column, self.notation, self.messages
                )
                if self.checks_drift and len(values):
                    check_drift(values, column, self.messages)
                values = values.astype(float) if column.type == "number" else values
                converted[column.name] = values.reset_index(drop=True)
        X = pd.DataFrame(converted)
        self.messages.n_rows += len(X)
        return X
