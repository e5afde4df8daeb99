"""Reading a frame's columns as a file's are read.

A frame has no flags to say how it is written. So where a file is refused until a flag settles the matter,
a frame gets the likeliest reading and, unless that is the only one, a warning.
"""

import re
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.tables.values.cells import Column, as_categories, merge_flags, read_column
from weightkit.tables.values.columns import as_cell, as_text, distinct_cells, stored_type
from weightkit.tables.values.dates import common_zone
from weightkit.tables.values.drift import is_far_from, looks_like_code, summarise
from weightkit.tables.values.inference import MAX_NAMES, Inference
from weightkit.tables.values.later import read_later
from weightkit.tables.values.messages import Messages
from weightkit.tables.values.notation import NOTATIONS, Notation, split_unit
from weightkit.tables.values.suspects import ENOUGH_ROWS, PADDED, point_may_mark_thousands

_PLAIN = Notation()
_CONTINENTAL = Notation(decimal=",", thousands=".")
_MOST_STRAY_WORDS = 5
_PLACEHOLDER = re.compile(r"[-–—._*]+|unknown|missing|n\.[ad]\.?", re.IGNORECASE)
_AS_CATEGORY = "give it the dtype 'category'"


def infer_column(
    given: pd.Series, messages: Messages | None = None, min_count: int = 1
) -> tuple[Column, pd.Series]:
    """Return how a frame's column is read, and its values. `min_count` is that of `summarise`."""
    messages, name = messages or Messages(), str(given.name)
    if (stored := stored_type(given)) == "category":
        codes, distinct = distinct_cells(given)
        column, values = Column(name, stored), as_categories(given, codes, list(map(as_text, distinct)))
        if _is_too_varied(distinct, len(given)) and _are_amounts(distinct):
            messages.notes.append(
                f"Column {given.name!r} has the dtype 'category', but holds amounts that seldom repeat, such "
                f"as {distinct[0]!r:.60}. Give it the dtype 'object', so that they are read as numbers."
            )
    elif stored:
        column = Column(name, stored, zone=common_zone(given) if stored == "date" else None)
        values = read_column(given, column, _PLAIN, messages)
    else:
        column, values = _read_cells(given, messages)
    column = summarise(column, values, min_count)
    if column.type == "number" and column.bounds and _is_code_for_missing(column.bounds[0], values):
        messages.notes.append(
            f"Column {given.name!r} holds {column.bounds[0]:g}, far from its other values. If that means "
            "missing, make it NaN."
        )
    return column, values


def _is_code_for_missing(lowest: float, values: pd.Series) -> bool:
    """Tell the likes of -999 from a value. A high code such as 999 is as often a cap, so it is let be."""
    if lowest > -99 or not looks_like_code(lowest) or (others := values[values > lowest]).nunique() < 2:
        return False
    return bool(others.min() >= 0 or is_far_from(np.array([lowest]), others.min(), others.max()).all())


def read_as_fitted(given: pd.Series, column: Column, messages: Messages) -> pd.Series:
    """Return the values of a later frame's column."""
    # Release 0.2's encoder, whose columns have no names, learnt its words from text that was not tidied.
    if column.type == "empty" or (column.type == "text" and not column.name):
        return given
    return read_later(given, column, Notation(*column.marks) if column.marks else _PLAIN, messages)


def _read_cells(given: pd.Series, messages: Messages) -> tuple[Column, pd.Series]:
    codes, distinct = distinct_cells(given)
    cells = _PLAIN.blank_missing(pd.Series(list(map(as_cell, distinct)), dtype=object, name=given.name))
    if (cells == "").all():
        return Column(str(given.name), "empty"), given
    counts = np.bincount(codes + 1)[1:]
    doubts = Messages()
    column = Inference(_PLAIN, doubts, strict_dates=False).infer(cells, counts)
    notes = doubts.notes
    if column.type == "number":
        column = _settle_numbers(cells, counts.sum(), column, notes)
    is_names = column.type == "category" or (column.type == "text" and _is_mostly_digits(distinct))
    if is_names and not notes and _is_too_varied(distinct, counts.sum()):
        notes.append(
            f"Column {given.name!r} has too many different values to learn from, such as "
            f"{distinct[0]!r:.60}. Drop it if it is an identifier, or convert it to numbers or dates."
        )
    messages.notes += notes
    if column.type == "category":
        names = merge_flags([_PLAIN.category(cell) or None for cell in cells.tolist()])
        return column, as_categories(given, codes, names)
    column = attrs.evolve(column, is_lenient=any(isinstance(cell, str) for cell in distinct))
    return column, read_as_fitted(given, column, messages)


def _is_too_varied(distinct: list[Any], n_rows: int) -> bool:
    """Return whether values seldom repeat, or are many and written mostly in digits."""
    if len(distinct) >= max(ENOUGH_ROWS, min(0.9 * n_rows, max(MAX_NAMES, n_rows / 2))):
        return True
    return len(distinct) > max(100, n_rows / 10) and _is_mostly_digits(distinct)


def _is_mostly_digits(distinct: list[Any]) -> bool:
    text = "".join(map(str, distinct[:1000]))
    return sum(map(str.isdigit, text)) > sum(map(str.isalpha, text)) * 1.5


def _are_amounts(distinct: list[Any]) -> bool:
    """Return whether most values are text for a fraction or for money, which no code is likely to be."""
    texts = (split_unit(value) for value in distinct[:1000] if isinstance(value, str))
    n_amounts = sum(bool(unit or re.fullmatch(r"-?[\d,]+\.\d+", number)) for number, unit in texts)
    return 2 * n_amounts > len(distinct[:1000])


def _settle_numbers(written: pd.Series, n_rows: int, column: Column, notes: list[str]) -> Column:
    """Find the marks under which most of these distinct cells are numbers, or else make them categories."""
    cells, name = written[written != ""], f"Column {written.name!r}"
    readings = {marks: marks.numbers(cells) for marks in NOTATIONS}
    best = max(readings, key=lambda marks: readings[marks].count())
    unread = cells[readings[best].isna()]
    words = [cell for cell in unread.tolist() if not _PLACEHOLDER.fullmatch(str(cell))]
    do_repeat = 10 * len(cells) <= n_rows
    # pandas would have read plain whole numbers as such, so these were made text on purpose.
    may_be_codes = do_repeat and all(isinstance(cell, str) and cell.isdigit() for cell in written.tolist())
    is_padded = any(isinstance(cell, str) and PADDED.fullmatch(cell) for cell in cells.tolist())
    if (len(cells) <= ENOUGH_ROWS and (words or may_be_codes)) or (is_padded and not words):
        return Column(column.name, "category")  # Such as 2, 4 and "more"; months; or postcodes.
    if 2 * len(words) > len(cells) or (do_repeat and len(words) > _MOST_STRAY_WORDS):
        notes.append(
            f"{name} holds values such as {words[0]!r:.60}, which count as categories. If they are "
            f"amounts, remove the unit and convert them with pandas.to_numeric. If not, {_AS_CATEGORY}."
        )
        return Column(column.name, "category")
    if may_be_codes:
        notes.append(
            f"{name} holds whole numbers as text, and is read as numbers. For codes, {_AS_CATEGORY}."
        )
    numbers, rival = readings[best], readings[_CONTINENTAL]
    is_doubtful = (rival != numbers) & numbers.notna()
    if rival.count() == numbers.count() and is_doubtful.any():
        is_grouped = point_may_mark_thousands(cells[numbers.notna()], numbers.dropna())
        best = _CONTINENTAL if is_grouped else best
        if best.thousands:
            notes.append(
                f"{name} holds values such as {cells[is_doubtful].iloc[0]!r}, which is read as "
                f"{readings[best][is_doubtful].iloc[0]:g}. If that is wrong, pass decimal= and thousands= to "
                "pandas.read_csv."
            )
    return attrs.evolve(column, marks=(best.decimal, best.thousands))
