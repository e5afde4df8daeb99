"""Reading a frame's columns as a file's are read.

A frame has no flags to say how it is written. So where a file is refused until a flag settles the matter,
a frame gets the likeliest reading and, unless that is the only one, a warning.
"""

import attrs
import numpy as np
import pandas as pd

from weightkit.tables.cells import Column, as_categories, merge_flags, read_column, read_later
from weightkit.tables.columns import as_cell, as_text, distinct_cells, stored_type
from weightkit.tables.dates import common_zone
from weightkit.tables.drift import summarise
from weightkit.tables.inference import Inference
from weightkit.tables.messages import Messages
from weightkit.tables.notation import Notation, notations
from weightkit.tables.suspects import ENOUGH_ROWS, PADDED, point_may_mark_thousands

_PLAIN = Notation()


def infer_column(
    given: pd.Series, messages: Messages | None = None, min_count: int = 1
) -> tuple[Column, pd.Series]:
    """Return how a frame's column is read, and its values. `min_count` is that of `summarise`."""
    messages, name = messages or Messages(), str(given.name)
    if (stored := stored_type(given)) == "category":
        codes, distinct = distinct_cells(given)
        column, values = Column(name, stored), as_categories(given, codes, list(map(as_text, distinct)))
    elif stored:
        column = Column(name, stored, zone=common_zone(given) if stored == "date" else None)
        values = read_column(given, column, _PLAIN, messages)
    else:
        column, values = _read_cells(given, messages)
    return summarise(column, values, min_count), values


def read_as_fitted(given: pd.Series, column: Column, messages: Messages) -> pd.Series:
    """Return the values of a later frame's column."""
    if column.type == "empty":
        return given
    return read_later(given, column, Notation(*column.marks) if column.marks else _PLAIN, messages)


def _read_cells(given: pd.Series, messages: Messages) -> tuple[Column, pd.Series]:
    codes, distinct = distinct_cells(given)
    cells = _PLAIN.blank_missing(pd.Series(list(map(as_cell, distinct)), dtype=object, name=given.name))
    if (cells == "").all():
        return Column(str(given.name), "empty"), given
    counts = np.bincount(codes[codes >= 0])
    doubts = Messages()
    column = Inference(_PLAIN, doubts, strict_dates=False).infer(cells, counts)
    messages.notes += doubts.notes
    if column.type == "number":
        column = _settle_numbers(cells[cells != ""], column, messages)
    if column.type != "category":
        column = attrs.evolve(column, is_lenient=any(isinstance(cell, str) for cell in distinct))
        return column, read_as_fitted(given, column, messages)
    names = merge_flags([_PLAIN.category(cell) or None for cell in cells.tolist()])
    if counts.sum() >= ENOUGH_ROWS and len(counts) >= 0.9 * counts.sum() and not doubts.notes:
        messages.notes.append(
            f"Column {given.name!r} differs in nearly every row, with values such as {distinct[0]!r:.60}, so "
            "little can be learnt from it. Drop it if it is an identifier, or convert it to numbers or dates."
        )
    return column, as_categories(given, codes, names)


def _settle_numbers(cells: pd.Series, column: Column, messages: Messages) -> Column:
    """Find the marks under which most of these distinct cells are numbers, or else make them categories."""
    readings = {marks: marks.numbers(cells) for marks in notations()}
    best = max(readings, key=lambda marks: readings[marks].count())
    numbers, name = readings[best], f"Column {cells.name!r}"
    is_few = len(cells) <= ENOUGH_ROWS
    # Such as 2, 4 and "more"; or postcodes, which were kept as text for the sake of their zeros.
    if (is_few and numbers.hasnans) or (not numbers.hasnans and _has_padding(cells)):
        return Column(column.name, "category")
    if 2 * numbers.count() < len(cells):
        if cells.map(lambda cell: as_text(cell).strip("0123456789.,")).nunique() <= 2:
            messages.notes.append(
                f"{name} holds values such as {cells[numbers.isna()].iloc[0]!r:.60}, which count as "
                "categories. If they are amounts, remove the unit and convert them with pandas.to_numeric."
            )
        return Column(column.name, "category")
    rival = readings[Notation(",", ".")]
    if rival.count() == numbers.count() and not rival.equals(numbers):
        is_doubtful = (rival != numbers) & numbers.notna()
        if best.thousands or point_may_mark_thousands(cells, numbers):
            messages.notes.append(
                f"{name} holds values such as {cells[is_doubtful].iloc[0]!r}, which is read as "
                f"{numbers[is_doubtful].iloc[0]:g}. If that is wrong, pass decimal= and thousands= to "
                "pandas.read_csv."
            )
    return attrs.evolve(column, marks=(best.decimal, best.thousands))


def _has_padding(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) and PADDED.fullmatch(cell) for cell in cells.tolist())
