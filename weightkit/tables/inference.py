"""Deciding from a column's cells which type of value it holds."""

import re
import shlex

import attrs
import pandas as pd

from weightkit.tables.cells import Column, read_column, with_missing_codes
from weightkit.tables.columns import is_free_text
from weightkit.tables.dates import has_short_year, looks_like_date, parse_dates, year_last_formats
from weightkit.tables.messages import Messages, where
from weightkit.tables.notation import SPREADSHEET_ERROR, Notation

MAX_NAMES = 1000
"""A column with more different values than this, most of them in one row each, is no use as categories."""

# Digits in any grouping, perhaps with a currency, a comparison or a short unit; but not 1st or 2nd.
_MEANT_AS_NUMBER = re.compile(r"\W*\d[\d.,' ]*(?:[eE][-+]?\d+)?(?!st|nd|rd|th)[^\W\d]{0,3}\W*")
_CODE = re.compile(r"\d+([eE]\d+)?")


@attrs.frozen
class Inference:
    """Decides how columns are read.

    With `strict_dates`, dates that cannot all be read are a fault. Otherwise they are categories, with a
    note. A label is never dates or text.
    """

    notation: Notation
    messages: Messages
    strict_dates: bool
    is_label: bool = False

    def read(self, cells: pd.Series, column: Column | None = None) -> tuple[Column, pd.Series]:
        """Return how a column is read, and its values. A given `column` settles the type."""
        name = shlex.quote(str(cells.name))
        cure = ""
        if column is None:
            column = self.infer(cells)
            cure = f" If the column holds something else, pass --categorical {name} or --drop {name}."
        values = read_column(cells, column, self.notation, self.messages, cure)
        column = with_missing_codes(column, self.notation)
        if column.type == "number" and values.notna().any():
            column = attrs.evolve(column, bounds=(float(values.min()), float(values.max())))
        elif column.type == "category":
            counts = values.value_counts()
            identifies_rows = len(counts) > max(20, 0.9 * counts.sum())
            names = counts.index[counts > 1] if identifies_rows else counts.index
            column = attrs.evolve(column, categories=tuple(sorted({*column.categories, *names})))
        return column, values

    def infer(self, cells: pd.Series) -> Column:
        """Return the type that most of a column's cells have."""
        name, filled = str(cells.name), cells[cells != ""]
        numbers = self.notation.numbers(filled)
        if numbers.notna().all():
            return Column(name, "category" if self._has_codes(filled, numbers) else "number")
        counts = filled.value_counts()
        counts = counts[[not SPREADSHEET_ERROR.fullmatch(text) for text in counts.index]]
        if len(counts) and _most(counts, list(map(looks_like_date, counts.index))):
            return Column(name, "category") if self.is_label else self._dates(cells)
        if _most(counts, [bool(_MEANT_AS_NUMBER.fullmatch(text)) for text in counts.index]):
            return Column(name, "number")
        is_text = not self.is_label and is_free_text(list(counts.index), len(filled))
        return Column(name, "text" if is_text else "category")

    def _has_codes(self, cells: pd.Series, numbers: pd.Series) -> bool:
        """Return whether reading codes as numbers would merge two of them, such as 007 and 7."""
        is_first = ~cells.duplicated()
        cells, numbers = cells[is_first], numbers[is_first]
        if numbers.is_unique or not all(map(_CODE.fullmatch, map(self.notation.category, cells))):
            return False
        is_first = ~cells.map(self.notation.category).duplicated()
        cells, numbers = cells[is_first], numbers[is_first]
        if numbers.is_unique:
            return False
        first, second = cells[numbers == numbers[numbers.duplicated()].iloc[0]][:2]
        self.messages.notes.append(
            f"{where(cells, cells == second)} holds {second!r}, and another row {first!r}, so the column "
            f"is read as codes. If they are one number, pass --numeric {shlex.quote(str(cells.name))}."
        )
        return True

    def _dates(self, cells: pd.Series) -> Column:
        name, distinct = str(cells.name), cells[cells != ""].drop_duplicates()
        orders = [year_last_formats(distinct, day_first) for day_first in (True, False)]
        day_first, month_first = (parse_dates(distinct, formats) for formats in orders)
        lead = day_first.count() - month_first.count()
        if lead == 0 and orders[0] and self.notation.day_first is None:
            differs = (day_first != month_first) | day_first.equals(month_first)
            problem = (
                f"{where(distinct, differs)} holds {distinct[differs].iloc[0]!r}, and the column's dates "
                "could have the day or the month first. Pass --day-first or --month-first."
            )
            if self.strict_dates:
                self.messages.fault(problem)
                return Column(name, "text")
            self.messages.notes.append(f"{problem} Until then each date counts as a category.")
            return Column(name, "category")
        is_day_first = lead > 0 if lead else self.notation.day_first is not False
        unread = (day_first if is_day_first else month_first).isna()
        if unread.any() and not self.strict_dates:
            self.messages.notes.append(
                f"{where(distinct, unread)} holds {distinct[unread].iloc[0]!r:.60} among dates, so each date "
                "counts as a category. Correct it, or pass it to --na."
            )
            return Column(name, "category")
        if any(map(has_short_year, distinct)):
            self.messages.notes.append(
                f"Column {name!r} has years of two digits. They are taken to come last, and to lie from "
                "1969 to 2068."
            )
        return Column(name, "date", date_formats=orders[0 if is_day_first else 1])


def _most(counts: pd.Series, holds: list[bool]) -> bool:
    """Return whether something holds for half of the cells, or half of the different values."""
    return bool(2 * counts[holds].sum() >= counts.sum() or 2 * sum(holds) >= len(counts))
