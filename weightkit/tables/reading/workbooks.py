"""Reading the cells of an .xlsx workbook as a spreadsheet program shows them."""

import functools
import itertools
import re
import warnings
import zipfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from weightkit.core import FormatError
from weightkit.core.errors import choices
from weightkit.tables.values.columns import FORMULA, Percentage
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.names import unescape

# In a number format: quoted text, an escaped character, padding, and a colour or a currency.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')


class _Reader(ExcelReader):
    """Leaves shared text escaped. openpyxl undoes one of the escapes, and then the others cannot be told."""

    def read_strings(self) -> None:
        if (part := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(node).content)
                    node.clear()


def workbook_rows(
    path: Path, sheet: str | None, skip_rows: int, messages: Messages
) -> Generator[tuple[int, list[Any]], None, None]:
    """Yield the number and the cells of each row of a sheet."""
    # One view has the formulas' stored values, and only the other shows which cells are formulas.
    computed, as_written = _open(path, data_only=True), _open(path, data_only=False)
    with closing(computed), closing(as_written):
        name = _choose_sheet(path, computed.worksheets, sheet, messages)
        for book in (computed, as_written):
            book[name].reset_dimensions()  # Some programs state them wrongly.
        # XlsxWriter stores 0 for every formula, and asks for the workbook to be computed when it is opened.
        placeholders = (None, 0) if _asks_to_be_computed(path) else (None,)
        width = 0
        both_views = zip(computed[name].rows, as_written[name].rows, strict=True)
        for number, (values, written) in enumerate(_quietly(both_views), start=1):
            if number > skip_rows:
                cells = [_value(*views, placeholders) for views in zip(values, written, strict=True)]
                width = max(width, len(cells))
                yield number, cells + [None] * (width - len(cells))


def _open(path: Path, *, data_only: bool) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles, which are not read.
        reader = _Reader(path, read_only=True, data_only=data_only)
        reader.read()
    return reader.wb


def _value(cell: Any, written: Any, placeholders: tuple[int | None, ...]) -> Any:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if cell.data_type != "n":
        return value
    if written.data_type == "f" and value in placeholders:
        return FORMULA
    if value is not None and (factor := _percent_factor(cell.number_format)):
        # A spreadsheet keeps 15 digits, so 0.07 shows as 7, and not as 7.000000000000001.
        return Percentage(shown=float(f"{value * factor:.15g}"), stored=value)
    return value


@functools.lru_cache
def _percent_factor(number_format: str) -> int | None:
    """Return what a format multiplies a number by to show it as a percentage; None if it shows none."""
    if "%" in _LITERALS.sub("", number_format):
        return 100
    if re.search(r'" ?%"|\\%', number_format):  # The sign is mere text after the number.
        return 1
    return None


def _asks_to_be_computed(path: Path) -> bool:
    """Return the workbook's ``fullCalcOnLoad``, which openpyxl reports as set even where it is absent."""
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        return any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)


def _quietly(rows: Iterator[Any]) -> Iterator[Any]:
    """Yield rows without openpyxl's warnings about the parts of a sheet that it does not read."""
    while True:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")
            batch = list(itertools.islice(rows, 1000))
        if not batch:
            return
        yield from batch


def _choose_sheet(path: Path, sheets: Iterable[Any], wanted: str | None, messages: Messages) -> str:
    is_hidden: dict[str, bool] = {sheet.title: sheet.sheet_state != "visible" for sheet in sheets}
    if wanted is not None and wanted not in is_hidden:
        raise FormatError(f"{path} has no sheet named {wanted!r}. {choices(wanted, is_hidden)}")
    name = wanted or min(is_hidden, key=is_hidden.__getitem__)  # The first that is visible, if any is.
    del is_hidden[name]
    if others := [f"{other!r} (hidden)" if hidden else repr(other) for other, hidden in is_hidden.items()]:
        note = f"Read the sheet {name!r} of {path}. --sheet picks another: {', '.join(others)}."
        messages.notes.append(note)
        messages.hints.append(note)
    return name
