"""Reading one file as a grid of text, with its rows numbered as a spreadsheet shows them."""

import io
import re
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from weightkit.core import FormatError, WeightkitError
from weightkit.core.errors import choices


@attrs.frozen
class Layout:
    """Where the table is in a file. Each field is the flag of the same name."""

    sep: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    skip_rows: int = 0
    drop_row: Sequence[str] = ()
    no_header: bool = False
    names: str | None = None


def read_cells(path: Path, layout: Layout, decimal: str) -> pd.DataFrame:
    """Return the rows that hold anything. A cell is tidy text, or None beyond the end of a short line.

    A number that the file stores as one is written with the `decimal` mark, like those stored as text.
    """
    if not path.is_file():
        raise FormatError(f"There is no file {path}. Check the path.")
    read = _READERS.get(path.suffix.lower(), _read_text)
    try:
        grid = read(path, layout)
    except WeightkitError:
        raise
    except Exception as error:  # The readers have no common error for a damaged file.
        raise FormatError(f"Cannot read {path}: {error}. {_CURES[read]}") from error
    rows = {
        number: [_as_text(cell, decimal) for cell in row]
        for number, row in zip(grid.index, grid.to_numpy(dtype=object), strict=True)
    }
    filled = {number: row for number, row in rows.items() if any(row)}
    if not filled:
        raise FormatError(f"{path} holds no rows. Check the file, and --sheet or --skip-rows.")
    return pd.DataFrame(list(filled.values()), index=list(filled), dtype=object)


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: kinds and runs of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\ufeff", "").split())


def _as_text(cell: Any, decimal: str) -> str | None:
    if isinstance(cell, float):
        return str(cell).replace(".", decimal)
    return None if cell is None else tidy(str(cell))


def _read_text(path: Path, layout: Layout) -> pd.DataFrame:
    try:
        text = path.read_text(encoding=layout.encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise FormatError(
            f"{path} is not {layout.encoding} text ({error}). Name its encoding, as in --encoding cp1252 or "
            "--encoding utf-16, or save it as UTF-8 CSV, .xlsx or .parquet."
        ) from error
    lines = text.split("\n")[layout.skip_rows :]
    sep = _separator(layout.sep, next(filter(str.strip, lines), ""))
    grid = pd.read_csv(
        io.StringIO("\n".join(lines)),
        sep=sep,
        names=range(1 + max((line.count(sep) for line in lines), default=0)),
        index_col=False,
        dtype=object,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
        engine="python",  # The only one that tells a short line from empty cells.
    )
    grid.index += layout.skip_rows + 1
    return grid


def _separator(given: str | None, first_line: str) -> str:
    if given is None:
        return max(";\t,|", key=re.sub(r'"[^"]*"', "", first_line).count)
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(given, given)
    if len(sep) != 1:
        raise FormatError(f"--sep must be one character, 'tab' or 'space'; got {given!r}.")
    return sep


def _read_workbook(path: Path, layout: Layout) -> pd.DataFrame:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
        with pd.ExcelFile(path, engine="openpyxl") as book:
            if layout.sheet not in (None, *book.sheet_names):
                cure = choices(layout.sheet, book.sheet_names)
                raise FormatError(f"{path} has no sheet named {layout.sheet!r}. {cure}")
            grid = pd.read_excel(book, layout.sheet or 0, header=None, dtype=object, na_filter=False)
    grid.index += 1
    # Empty cells are "" here, so what pandas reports as missing is an error such as #REF!.
    return grid.where(grid.notna(), "#ERROR!").iloc[layout.skip_rows :]


def _read_parquet(path: Path, layout: Layout) -> pd.DataFrame:
    frame = pd.read_parquet(path)
    frame = frame.reset_index(drop=not any(frame.index.names)).astype(object)
    return pd.DataFrame([list(frame.columns), *frame.where(frame.notna(), "").to_numpy()], dtype=object)


_READERS = {".xlsx": _read_workbook, ".xlsm": _read_workbook, ".parquet": _read_parquet, ".pq": _read_parquet}
_CURES = {
    _read_text: "Check its quotation marks, or name its separator with --sep.",
    _read_workbook: "Save it again as an .xlsx workbook, or as CSV.",
    _read_parquet: "Check the file, and that weightkit is installed with its 'parquet' extra.",
}
