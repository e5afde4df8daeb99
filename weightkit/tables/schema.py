"""A fitted schema: how each column was read once, applied to later tables."""

import itertools
import os
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, TransferWarning
from weightkit.tables import headers
from weightkit.tables.cells import Column, adapt, read_column
from weightkit.tables.columns import split_columns
from weightkit.tables.files import Layout, Row, as_text, read_rows
from weightkit.tables.messages import Messages, where
from weightkit.tables.names import find_columns, fold, match, tidy, tidy_cells
from weightkit.tables.notation import Notation
from weightkit.tables.suspects import is_far_from

_CHUNK_ROWS, _CHUNK_CELLS = 10_000, 500_000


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
        """Return a file's features, ready for the model. Notes are given as a `TransferWarning` each.

        Parameters
        ----------
        path : path
            A text file, an ``.xlsx`` workbook or a Parquet file.
        **options
            The flags of ``weightkit predict`` that describe the file: `sep`, `encoding`, `sheet`,
            `skip_rows`, `drop_row`, `no_header`, `names`, `na`, `decimal`, `thousands` and `day_first`.
        """
        notes: list[str] = []
        X = pd.concat([X for X, _ in self.read_chunks(path, notes=notes, **options)], ignore_index=True)
        _warn(notes)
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
        layout = Layout(**{name: options.pop(name) for name in attrs.fields_dict(Layout) if name in options})
        marks: dict[str, Any] = (
            {} if "decimal" in options else {"decimal": self.decimal, "thousands": self.thousands}
        )
        reader = _Reader(self, Notation(**marks | options))
        with reader.messages.collecting():
            yield from reader.read_file(Path(path), layout, keep)
        reader.messages.raise_faults()
        if notes is not None:
            notes += reader.notes()

    def transform(self, X: Any) -> pd.DataFrame:
        """Return the features of a pandas or polars frame, whose cells may be values or their text."""
        if not hasattr(X, "columns"):
            names = ", ".join(column.name for column in self.columns)
            raise DataError(
                f"Pass a pandas or polars frame with the columns {names}; got {type(X).__name__}."
            )
        reader = _Reader(self, Notation(self.decimal, self.thousands))
        given, index = split_columns(X), pd.MultiIndex.from_product([["The frame"], range(len(X))])
        found = reader.find("The frame", [tidy(str(column.name)) for column in given])
        features = reader.convert({name: given[position].set_axis(index) for name, position in found.items()})
        reader.messages.raise_faults()
        _warn(reader.notes())
        return features.set_axis(X.index) if isinstance(X, pd.DataFrame) else features


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, TransferWarning, stacklevel=3)


@attrs.define
class _Reader:
    """Applies a schema to one table, chunk by chunk, and keeps count of what the user should know."""

    schema: Schema
    notation: Notation
    messages: Messages = attrs.Factory(Messages)
    first_notes: dict[tuple[str, str], str] = attrs.Factory(dict)
    counts: Counter[tuple[str, str]] = attrs.Factory(Counter)

    def notes(self) -> list[str]:
        counted = (
            note.replace("{rows}", _rows(self.counts[key]), 1) for key, note in self.first_notes.items()
        )
        return [*self.messages.notes, *counted]

    def _count(self, key: tuple[str, str], count: int, note: str) -> None:
        self.first_notes.setdefault(key, note)
        self.counts[key] += count

    def read_file(
        self, path: Path, layout: Layout, keep: Sequence[str]
    ) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        file, messages = str(path), self.messages
        with closing(read_rows(path, layout, self.notation.decimal, messages)) as rows:
            top = list(
                itertools.islice(itertools.dropwhile(lambda row: not headers.is_filled(row), rows), 50)
            )
            if not top:
                raise headers.no_rows(file)
            header, body = self._header(file, top, layout)
            found, kept = self.find(file, header), []
            with messages.collecting():
                kept = find_columns(keep, filter(None, header), "--keep")
            data = self._data_rows(path, layout, itertools.chain(body, rows), header)
            size = max(1, min(_CHUNK_ROWS, _CHUNK_CELLS // len(header)))
            chunk = list(itertools.islice(data, size))
            if not chunk:
                raise DataError(f"{file} has a header and no rows under it. Check the file.")
            while chunk:
                following = list(itertools.islice(data, 1))
                if not following:
                    known = {fold(name) for column in self.schema.columns for name in column.categories}
                    chunk = headers.without_totals(file, chunk, messages, known)
                grid = headers.as_grid(file, header, chunk, messages)
                for position in range(len(header), grid.shape[1]):
                    headers.refuse_unnamed(tidy_cells(grid[position]), "name the column", messages)
                X = self.convert({name: grid[position] for name, position in found.items()})
                if not messages.has_faults:
                    yield (
                        X,
                        pd.DataFrame({name: grid[header.index(name)].to_numpy() for name in kept}, X.index),
                    )
                chunk = following + list(itertools.islice(data, size - 1))

    def _header(self, file: str, top: list[Row], layout: Layout) -> tuple[list[str], list[Row]]:
        """Return the columns' names, and those of the `top` rows that are data."""
        features, first = [column.name for column in self.schema.columns], headers.names_in(top[0])
        present = [name for name in features if match(name, first)]
        if layout.names:
            names = list(map(tidy, layout.names.split(",")))
            return names, top[1:] if list(map(fold, names)) == list(map(fold, first)) else top
        # Columns that go by number can turn up in a row of data.
        is_named = first == list(self.schema.names)[: len(first)] or any(
            not name.isdigit() for name in present
        )
        if is_named or not (layout.no_header or self.schema.names):
            if not present:
                raise DataError(headers.no_column(file, list(filter(headers.is_filled, top)), features[0]))
            return first, top[1:]
        widths = range(max(len(headers.names_in(row)) for row in top), len(top[0][1]) + 1)
        for names in (list(self.schema.names), [name for name in self.schema.names if name in features]):
            if len(names) in widths:
                self.messages.notes.append(
                    f"{file} has no header. Its columns are taken to be: {', '.join(names)}."
                )
                return names, top
        raise DataError(f"{file} has no header, and {widths.start} columns. Name them with --names A,B,C.")

    def _data_rows(self, path: Path, layout: Layout, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
        """Yield the rows to predict.

        An empty row counts only between others, in a file of nothing but features: there it may be a case of
        which nothing is known, while elsewhere it would at least have a name or a label.
        """
        unwanted, dropped = headers.rows_to_drop(layout.drop_row, [path])[str(path)], set()
        has_only_features, empty = len(header) == len(self.schema.columns), []
        for row in rows:
            if row[0] in unwanted:
                dropped.add(row[0])
            elif not headers.is_filled(row):
                if len(row[1]) >= len(header) or len(header) == 1:
                    empty.append(row[0])
            else:
                if empty and has_only_features:
                    note = (
                        f"{{rows}} of {path} had no values, and got a prediction all the same; first, row "
                        f"{empty[0]}."
                    )
                    self._count(("", "predicted"), len(empty), note)
                    yield from ((number, [""] * len(header)) for number in empty)
                    empty.clear()
                yield row
        if empty:
            self.messages.notes.append(
                f"Left out {_rows(len(empty))} of {path} as empty; first, row {empty[0]}."
            )
        headers.report_dropped(str(path), unwanted, dropped, self.messages)

    def find(self, table: str, header: list[str]) -> dict[str, int]:
        """Return each feature's position in the header. One that is absent, or there twice, is a fault."""
        found: dict[str, int] = {}
        absent = []
        features = {column.name for column in self.schema.columns}
        others = [name for name in header if name not in features]
        for column in self.schema.columns:
            name = column.name if column.name in header else match(column.name, set(others))
            if name is None or header.index(name) in found.values():
                absent.append(column.name)
            elif header.count(name) > 1:
                self.messages.fault(
                    f"{table} has two columns named {name!r}. Rename the one that is not the feature."
                )
            else:
                found[column.name] = header.index(name)
        if absent:
            unused = [name for position, name in enumerate(header) if name and position not in found.values()]
            self.messages.fault(
                f"{table} has no column {', '.join(map(repr, absent))}, which the model needs. Add or "
                "rename it; its "
                "cells may be empty." + (f" Not used: {', '.join(unused[:20]):.400}." if unused else "")
            )
        with self.messages.collecting():
            find_columns(
                [use.rpartition("=")[0] for use in self.notation.na if "=" in use[1:]], header, "--na"
            )
        return found

    def convert(self, given: dict[str, pd.Series]) -> pd.DataFrame:
        """Return the values of the columns that were found."""
        converted = {}
        for column in self.schema.columns:
            if column.name in given:
                values = self._convert(given[column.name].rename(column.name), column)
                self._note_novelties(values, column)
                converted[column.name] = values.reset_index(drop=True)
        return pd.DataFrame(converted)

    def _convert(self, cells: pd.Series, column: Column) -> pd.Series:
        if column.type == "number" and cells.dtype.kind in "biuf":
            numbers = pd.Series(cells.to_numpy(np.float64, na_value=np.nan), cells.index, name=cells.name)
            return numbers.mask(numbers.isin(column.missing_numbers))
        if cells.dtype != object or pd.api.types.infer_dtype(cells, skipna=False) != "string":
            texts = [
                as_text(cell, self.notation.decimal) for cell in cells.astype(object).where(cells.notna(), "")
            ]
            cells = pd.Series(texts, cells.index, object, cells.name)
        if column.type == "number" and not (column.missing or self.notation.na):
            numbers = self.notation.numbers(cells)
            if not any(cells.to_numpy()[np.isnan(numbers.to_numpy())]):
                return numbers  # The usual case needs none of the passes below.
        cells, column = adapt(tidy_cells(cells), column, self.notation)
        return read_column(cells, column, self.notation, self.messages)

    def _note_novelties(self, values: pd.Series, column: Column) -> None:
        if column.type == "category":
            is_new = values.notna() & ~values.isin(column.categories)
            problem = "an unseen category, which counts as a rare one"
        elif column.bounds and not column.bounds[0] <= values.min() <= values.max() <= column.bounds[1]:
            is_new, (low, high) = is_far_from(values, *column.bounds), column.bounds
            problem = (
                f"a number far outside the fitted {low:g} to {high:g}; check its unit, --decimal and --na"
            )
        else:
            return
        if is_new.any():
            first = f"{where(values, is_new)} holds {values[is_new].tolist()[0]!r:.60}"
            self._count(
                (column.name, "new"),
                int(is_new.sum()),
                f"In {{rows}}, {column.name!r} has {problem}. First, {first}.",
            )


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
