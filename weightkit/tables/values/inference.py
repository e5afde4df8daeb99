"""Deciding from a column's cells which type of value it holds."""

import itertools
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.tables.values.cells import (
    Column,
    are_flags,
    as_categories,
    merge_flags,
    read_column,
    with_missing_codes,
)
from weightkit.tables.values.columns import Percentage, as_text
from weightkit.tables.values.dates import (
    LAST_LIKELY_YEAR,
    common_zone,
    looks_like_date,
    parse_dates,
    span_of_short_years,
    year_last_formats,
)
from weightkit.tables.values.drift import summarise
from weightkit.tables.values.later import read_later
from weightkit.tables.values.messages import Messages, is_from_file, where
from weightkit.tables.values.names import unpadded
from weightkit.tables.values.notation import SPREADSHEET_ERROR, Notation, split_unit, unit_of
from weightkit.tables.values.suspects import PADDED

MAX_NAMES = 1000
"""A column with more different values than this, most of them in one row each, is no use as categories."""

# Digits in any grouping, perhaps with a currency, a comparison or a short unit; but not 1st or 2nd.
_MEANT_AS_NUMBER = re.compile(r"\W*\d[\d.,' ]*(?:[eE][-+]?\d+)?(?!st|nd|rd|th)[^\W\d]{0,3}\W*")
_CONVERT_DATES = "Convert it with pandas.to_datetime, giving the format."
_CODE = re.compile(r"\d+([eE]\d+)?")
# Thai, Lao, Tibetan, Burmese, Khmer, kana and Chinese characters.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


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

    def read(
        self, cells: pd.Series, column: Column | None = None, *, is_fitted: bool = False
    ) -> tuple[Column, pd.Series]:
        """Return how a file's column is read, and its values.

        A given `column` settles the type. If it `is_fitted`, the cells are read as a later table's.
        """
        if not is_fitted:
            cells = _one_spelling_of_codes(cells)
        if column is not None:
            if column.type == "number" and not is_fitted:
                column = attrs.evolve(column, unit=_common_unit(cells.unique()))
            values = (read_later if is_fitted else read_column)(cells, column, self.notation, self.messages)
        else:
            codes, name = pd.factorize(cells.to_numpy())[0], shlex.quote(str(cells.name))
            column = self.infer(cells.iloc[np.unique(codes, return_index=True)[1]], np.bincount(codes))
            cure = f" If the column holds something else, pass --categorical {name} or --drop {name}."
            values = read_column(cells, column, self.notation, self.messages, cure)
            if column.type == "category" and not self.is_label:
                values = as_categories(values, values.cat.codes, merge_flags(list(values.cat.categories)))
        return summarise(with_missing_codes(column, self.notation), values), values

    def infer(self, cells: pd.Series, counts: Any) -> Column:
        """Return the type that most of a column's cells have, given the distinct ones and their counts."""
        name = str(cells.name)
        is_value = [cell != "" and not SPREADSHEET_ERROR.fullmatch(str(cell)) for cell in cells.tolist()]
        filled = cells
        if not all(is_value):
            filled, counts = cells[is_value], counts[is_value]
        distinct, numbers = filled.tolist(), self.notation.numbers(filled)
        if numbers.hasnans and are_flags(map(self.notation.category, distinct)):
            return Column(name, "category")
        if not numbers.hasnans and self._has_codes(filled, numbers):
            return Column(name, "category")
        if numbers.hasnans and _most(counts, map(looks_like_date, distinct)):
            return Column(name, "category") if self.is_label else self._dates(cells[cells != ""])
        if _most(counts, ~np.isnan(numbers.to_numpy())) or _most(counts, map(_is_meant_as_number, distinct)):
            return Column(name, "number", unit=_common_unit(distinct))
        if self.is_label or not _is_free_text(texts := list(map(str, distinct)), counts.sum()):
            return Column(name, "category")
        joined = "".join(texts[:1000])
        return Column(name, "text", is_unspaced=3 * len(_UNSPACED.findall(joined)) > len(joined))

    def _has_codes(self, cells: pd.Series, numbers: pd.Series) -> bool:
        """Return whether reading codes as numbers would merge two of them, such as 007 and 7."""
        if numbers.is_unique or not any(isinstance(cell, str) for cell in cells):
            return False
        names = cells.map(self.notation.category)
        is_merged = numbers.duplicated() & ~names.duplicated()
        if not is_merged.any() or not all(map(_CODE.fullmatch, names)):
            return False
        first, second = cells[numbers == numbers[is_merged].iloc[0]].iloc[0], cells[is_merged].iloc[0]
        if is_from_file(cells):
            self.messages.notes.append(
                f"{where(cells, cells == second)} holds {second!r}, and another row {first!r}, so the column "
                f"is read as codes. If they are one number, pass --numeric {shlex.quote(str(cells.name))}."
            )
        return True

    def _dates(self, distinct: pd.Series) -> Column:
        name, is_file = str(distinct.name), is_from_file(distinct)
        orders = [year_last_formats(distinct, day_first) for day_first in (True, False)]
        day_first = parse_dates(distinct, orders[0])
        month_first = parse_dates(distinct, orders[1]) if orders[1] else day_first
        lead = day_first.count() - month_first.count()
        if lead == 0 and orders[0] and self.notation.day_first is None:
            differs = (day_first != month_first) | day_first.equals(month_first)
            cure = "Pass --day-first or --month-first." if is_file else _CONVERT_DATES
            problem = (
                f"{where(distinct, differs)} holds a date such as {distinct[differs].iloc[0]!r}, and the "
                f"column's dates could have the day or the month first. {cure}"
            )
            if self.strict_dates:
                self.messages.fault(problem)
                return Column(name, "text")
            self.messages.notes.append(f"{problem} Until then each date counts as a category.")
            return Column(name, "category")
        is_day_first = lead > 0 if lead else self.notation.day_first is not False
        years = span_of_short_years(distinct)
        column = Column(
            name,
            "date",
            date_formats=orders[0 if is_day_first else 1],
            bounds=tuple((year - 1970) * 365.25 for year in years),  # They settle the century.
            zone=common_zone(distinct),
        )
        dates = day_first if is_day_first else month_first
        if dates.hasnans:  # Some may be serial numbers.
            dates = read_column(distinct, column, self.notation, Messages())
        if dates.hasnans and is_file and not self.strict_dates:
            self.messages.notes.append(
                f"{where(distinct, dates.isna())} holds {distinct[dates.isna()].iloc[0]!r:.60} among dates, "
                "so each date counts as a category. Correct it, or pass it to --na."
            )
            return Column(name, "category")
        # A frame's warning is kept for the case that is likely to be wrong.
        if years and (is_file or years[-1] > LAST_LIKELY_YEAR):
            self.messages.notes.append(
                f"Column {name!r} has years of two digits. They are taken to come last, and to lie from "
                f"{years[0]} to {years[-1]}. If they do not, write them in full."
            )
        return column


def _one_spelling_of_codes(cells: pd.Series) -> pd.Series:
    """Give 7 its zeros back where another file has 007, unless any one file keeps two such codes apart."""
    if not is_from_file(cells) or len(cells.index.levels[0]) == 1:  # type: ignore[attr-defined]
        return cells
    padded = [cell for cell in cells.unique() if isinstance(cell, str) and PADDED.fullmatch(cell)]
    if not padded:
        return cells
    for _, in_file in cells.groupby(level="file"):
        names = {as_text(cell) for cell in in_file.unique()}
        if len(set(map(unpadded, names))) < len(names):
            return cells
    longest = {unpadded(code): code for code in sorted(padded, key=len)}
    respelt = [longest.get(unpadded(as_text(cell)), cell) for cell in cells.tolist()]
    return pd.Series(respelt, cells.index, object, cells.name)


def _most(counts: Any, holds: Iterable[bool]) -> bool:
    """Return whether something holds for half of the cells, or half of the different values."""
    mask = np.fromiter(holds, dtype=bool)
    return bool(2 * counts[mask].sum() >= counts.sum() or 2 * mask.sum() >= len(counts))


def _is_meant_as_number(cell: Any) -> bool:
    return bool(_MEANT_AS_NUMBER.fullmatch(split_unit(str(cell))[0]))


def _common_unit(distinct: Iterable[Any]) -> str:
    """Return the unit that most of the first thousand different cells have, which may be none."""
    cells = [cell for cell in itertools.islice(distinct, 1000) if cell != ""]
    # A stored number does not count against a currency, which a workbook keeps in the cell's format.
    units = Counter(unit_of(cell) for cell in cells if isinstance(cell, str))
    n_percentages = sum(isinstance(cell, Percentage) for cell in cells)
    if n_percentages > 0 and 2 * n_percentages >= len(cells) - units.total():
        units["%"] += n_percentages
    return max(sorted(units, reverse=True), key=units.__getitem__, default="")


def count_words(text: str) -> int:
    """Count the words of a text. In a script without spaces, two characters count as one."""
    return len(text.split()) + (0 if text.isascii() else len(_UNSPACED.findall(text)) // 2)


def _is_free_text(distinct: list[str], n_rows: int) -> bool:
    """Return whether strings are sentences: they have several words, and seldom repeat."""
    if len(distinct) < max(20, min(n_rows / 5, 250)):
        return False
    return sum(map(count_words, distinct)) >= 3 * len(distinct)
