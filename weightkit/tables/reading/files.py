"""Reading a file as rows of cells, one at a time, numbered as a spreadsheet shows them."""

import csv
import datetime
import decimal
import itertools
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import pandas as pd

from weightkit.core import FormatError, WeightkitError
from weightkit.tables.values.columns import Percentage
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import as_strings, tidy

Row: TypeAlias = tuple[int, list[Any]]

_KEPT_TYPES = (str, float, int, decimal.Decimal, datetime.date, datetime.timedelta, Percentage)
_PARQUET = (".parquet", ".pq")
_DECLARED_SEPARATOR = re.compile(r"sep=(.)\n")
_LONGEST_CELL = 2**31 - 1
_SEPARATORS = "\x1f;\t,|"  # A header with none of the others is one column: no text holds the first.

MAX_COLUMNS = 80_000
"""The most columns that a file may have. A table of gene expression has 20,000 to 60,000."""


@attrs.frozen
class Layout:
    """Where the table is in a file. Each field is the flag of the same name."""

    sep: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip_rows: int = 0
    drop_row: tuple[str, ...] = attrs.field(default=(), converter=as_strings)
    no_header: bool = False
    names: str | None = None

    @property
    def column_names(self) -> list[str]:
        """The names that --names lists."""
        if not self.names:
            return []
        return [tidy(name) for name in self.names.split(",")]


def read_rows(path: Path, layout: Layout, messages: Messages) -> Generator[Row, None, None]:
    """Yield each row's number and cells, without holding the file in memory.

    A cell is text, unless the file stores it as a number, a percentage, a date or a duration.
    """
    if not path.exists() or path.is_dir():
        raise FormatError(f"There is no file {path}. Check the path.")
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise FormatError(f"Cannot read {path}. Save it as an .xlsx workbook, or as CSV.")
    if suffix in (".xlsx", ".xlsm"):
        rows, cure = _workbook_rows(path, layout, messages), "Save it again as an .xlsx workbook, or as CSV."
    elif suffix in _PARQUET:
        rows, cure = _parquet_rows(path), "Check the file, and that weightkit has its 'parquet' extra."
    else:
        yield from _text_rows(path, layout, messages)
        return
    try:
        with closing(rows):
            for number, cells in rows:
                yield number, list(map(_stored_value, cells))
    except WeightkitError:
        raise
    except Exception as error:  # The readers have no common error for a damaged file.
        raise FormatError(f"Cannot read {path}: {error}. {cure}") from error


def _refuse_too_wide(path: Path, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise FormatError(
            f"{path} has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. If each column is a case, "
            "transpose the table. Otherwise keep fewer columns, or pass an array to an estimator in Python."
        )


def _stored_value(cell: Any) -> Any:
    if isinstance(cell, _KEPT_TYPES):
        return cell
    if cell is None:
        return ""
    return str(cell)


def _text_rows(path: Path, layout: Layout, messages: Messages) -> Iterator[Row]:
    try:
        with path.open(encoding=layout.encoding) as file:
            lines = itertools.chain([file.readline().removeprefix("\ufeff")], file)
            n_skipped = min(layout.skip_rows, sys.maxsize)  # islice takes no more.
            yield from _parse(path, itertools.islice(lines, n_skipped, None), layout, messages)
    except (UnicodeError, LookupError) as error:
        raise FormatError(
            f"{path} is not {layout.encoding} text ({error}). Name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16, or save it as UTF-8 CSV, .xlsx or .parquet."
        ) from error
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.") from error


def _parse(path: Path, lines: Iterator[str], layout: Layout, messages: Messages) -> Iterator[Row]:
    """Yield the numbered rows of delimited text."""
    number, first = layout.skip_rows, ""
    for first in lines:  # Find the first line that is not blank.
        if first.strip():
            break
        number += 1
    given_sep = layout.sep
    if declared := _DECLARED_SEPARATOR.fullmatch(first):
        given_sep = given_sep or declared[1]
        first = next(lines, "")  # A spreadsheet does not show that line, so it has no number.
    sep = _separator(given_sep or None, first)
    csv.field_size_limit(_LONGEST_CELL)
    # The csv module does not tell which lines it made a row of, and a stray quotation mark joins several.
    lines_of_row: list[str] = []

    def remembered() -> Iterator[str]:
        for line in itertools.chain([first], lines):
            lines_of_row.append(line)
            yield line

    try:
        for cells in csv.reader(remembered(), delimiter=sep, skipinitialspace=True, strict=True):
            number += 1
            _refuse_too_wide(path, len(cells))
            if len(lines_of_row) > 1 and _are_rows(lines_of_row, sep, first):
                last = number + len(lines_of_row) - 1
                messages.fault(
                    f"{path}, row {number}, has a quotation mark that is closed only in row {last}, which "
                    "would make one cell of the rows between. If these are ditto marks, write the values "
                    "out. If the cell does hold those lines, save the table as .xlsx or .parquet."
                )
                number = last
            else:
                yield number, cells
            lines_of_row.clear()
    except csv.Error as error:
        raise FormatError(
            f"Cannot read {path}, row {number + 1}: {error}. Check its quotation marks (a ditto mark opens a "
            "quotation), or name its separator with --sep."
        ) from error


def _separator(given: str | None, first_line: str) -> str:
    if given is None:
        return max(_SEPARATORS, key=_unquoted(first_line).count)
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
    if len(sep) != 1 or sep in '"\r\n':
        raise FormatError(f"--sep must be one character, 'tab' or 'space'; got {given!r}.")
    return sep


def _unquoted(line: str) -> str:
    return re.sub(r'"[^"]*"', "", line)


def _are_rows(lines: list[str], sep: str, header: str) -> bool:
    """Return whether the lines that a quotation spans are rows of the table, and not one cell's text."""
    bare_header = _unquoted(header)
    between_cells = re.escape(sep)
    # In prose a space follows a comma. Between cells it does so only if it does in the header.
    if f"{sep} " not in bare_header:
        between_cells += "(?! )"
    n_expected = len(re.findall(between_cells, bare_header.rstrip(f"{sep}\n")))
    has_ditto = '"' in (cell.strip() for cell in lines[0].split(sep))
    if n_expected == 0 and not has_ditto:  # In a table of one column, any line looks like a row.
        return False
    is_full = [len(re.findall(between_cells, line)) >= n_expected for line in lines if line.strip()]
    first_is_full, *others = is_full
    return first_is_full and sum(others) > len(others) / 2


def _workbook_rows(path: Path, layout: Layout, messages: Messages) -> Generator[Row, None, None]:
    from weightkit.tables.reading.workbooks import workbook_rows  # openpyxl is slow to import.

    return workbook_rows(path, layout.sheet, layout.skip_rows, messages)


def stored_categories(path: Path) -> list[str]:
    """Return the columns that a Parquet file, which is known to be readable, stores as categories."""
    if path.suffix.lower() not in _PARQUET:
        return []
    from pyarrow import parquet, types  # type: ignore[import-untyped, unused-ignore]

    schema = parquet.read_schema(path)
    # Only categories of text come back as a dictionary. Of the others, pandas leaves a record.
    records = (schema.pandas_metadata or {}).get("columns", [])
    recorded = {record.get("field_name") for record in records if record["pandas_type"] == "categorical"}
    return [tidy(field.name) for field in schema if types.is_dictionary(field.type) or field.name in recorded]


def _parquet_rows(path: Path) -> Generator[Row, None, None]:
    from pyarrow import parquet  # type: ignore[import-untyped, unused-ignore]

    with parquet.ParquetFile(path) as file:
        _refuse_too_wide(path, len(file.schema_arrow))
        n_read = 0
        indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        ranges = [index for index in indexes if isinstance(index, dict)]
        for batch in file.iter_batches(batch_size=20_000):
            frame = batch.to_pandas(integer_object_nulls=True)
            for index in ranges:  # A RangeIndex is stored as its ends, which fit no single batch.
                labels = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
                if len(labels) == file.metadata.num_rows:
                    frame.index = labels[n_read : n_read + len(frame)]
            named = [name for name in frame.index.names if name and name not in frame.columns]
            if named:  # An index that has a name is data, such as a date.
                frame = frame.reset_index(named)
            frame = frame.astype(object)
            if not n_read:
                yield 0, list(frame.columns)
            yield from enumerate(frame.where(frame.notna(), "").to_numpy().tolist(), start=n_read + 1)
            n_read += len(frame)
