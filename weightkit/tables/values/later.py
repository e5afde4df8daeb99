"""Reading a later table's column as the fitted one was read, though another program may have written it."""

import re
from collections import Counter
from itertools import compress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.tables.values.cells import (
    FLAGS,
    Column,
    as_categories,
    read_column,
    refuse_errors,
    with_missing_codes,
)
from weightkit.tables.values.columns import (
    Percentage,
    as_cell,
    as_cells,
    as_text,
    distinct_cells,
    stored_type,
)
from weightkit.tables.values.dates import with_stored_dates, year_last_formats
from weightkit.tables.values.messages import Messages, is_from_file
from weightkit.tables.values.names import fold, unpadded
from weightkit.tables.values.notation import MISSING, Notation, is_among

_LONG_FRACTION = re.compile(r"-?\d{1,7}\.\d{9,}", re.ASCII)
_CLOCK = re.compile(r"0?(\d\d?:\d\d)(?::00)?")


def read_later(given: pd.Series, column: Column, notation: Notation, messages: Messages) -> pd.Series:
    """Return the values of a later table's column, of any dtype, as the fitted `column` reads them."""
    if notation.na:
        column = with_missing_codes(column, notation)
    if column.type == "category":
        codes, distinct = distinct_cells(given)
        names = _fitted_names(distinct, column, notation)
        refuse_errors(given, compress(distinct, names), messages)
        return as_categories(given, codes, names)
    if stored_type(given) == column.type and not (column.type == "date" and column.missing):
        return read_column(given, column, notation, messages)
    is_plain = column.type == "number" and column.unit != "%" and not column.missing
    if is_plain and is_from_file(given) and _is_text(given):
        numbers = notation.numbers(given, column.unit)
        if (given.to_numpy()[np.isnan(numbers.to_numpy())] == "").all():
            return numbers  # The usual file needs none of the passes below.
    cells = _respell(as_cells(given), column, notation)
    if column.type == "date" and notation.day_first is not None:
        column = attrs.evolve(column, date_formats=year_last_formats(cells.unique(), notation.day_first))
    return read_column(cells, column, notation, messages)


def _is_text(column: pd.Series) -> bool:
    return column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string"


def _missing_marks(column: Column) -> set[str]:
    return {fold(mark) or mark for mark in (*MISSING, *column.missing)}


def _respell(cells: pd.Series, column: Column, notation: Notation) -> pd.Series:
    """Return later cells with the missing ones empty, and with a flag as 1 or 0 if it was fitted so."""
    if column.missing_numbers:
        cells = cells.mask(is_among(notation.numbers(cells), column.missing_numbers), "")
    meant: dict[str, Any] = dict.fromkeys(_missing_marks(column), "")
    if column.type == "number" and column.bounds and set(column.bounds) <= {0, 1}:
        meant = FLAGS | meant
    # Folding is slow, so it is spared the cells that are too long for a mark, or end as a number does.
    longest = max(map(len, meant))
    short = (text for text in cells.unique() if isinstance(text, str) and len(text) <= longest + 1)
    keys = {text: text if text[-1:].isdigit() else fold(text) or text for text in short}
    changes = {text: meant[key] for text, key in keys.items() if key in meant}
    changes |= dict.fromkeys(with_stored_dates(column.missing), "")
    return pd.Series([changes.get(cell, cell) for cell in cells.tolist()], cells.index, object, cells.name)


def _fitted_names(distinct: list[Any], column: Column, notation: Notation) -> list[str | None]:
    """Return later values as they were spelt in fitting, and None for the missing ones.

    Programs change letter case, drop or add zeros, and write a flag as True, yes or 1. Each is undone
    where only one known category can be meant.
    """
    known = set(column.categories).difference(column.missing)
    names: list[Any] = [as_text(value, notation.decimal) for value in distinct]
    if not known.issuperset(names):
        meant = _other_spellings(known, notation.decimal) | dict.fromkeys(_missing_marks(column))
        for position, value in enumerate(distinct):
            if names[position] not in known:
                name = notation.category(as_cell(value))
                spellings = _spellings(name, notation.decimal)
                if isinstance(value, Percentage):  # Release 0.3 named it by the fraction.
                    spellings.append(unpadded(as_text(value.stored)))
                found = (meant[spelling] for spelling in spellings if spelling in meant)
                names[position] = name if name in known else next(found, name)
    if column.missing_numbers:
        numbers = notation.numbers(pd.Series(list(map(as_cell, distinct)), dtype=object))
        are_codes = is_among(numbers, column.missing_numbers)
        return [None if is_code else name for name, is_code in zip(names, are_codes, strict=True)]
    return names


def _spellings(name: str, decimal: str) -> list[str]:
    """Return a category folded, and then also without the zeros that pad a number, a date or a time."""
    folded = fold(name) or name
    if clock := _CLOCK.fullmatch(folded):
        return [folded, clock[1]]
    plain = unpadded(folded.removesuffix(" 00:00:00"), decimal)
    if _LONG_FRACTION.fullmatch(plain) and float(single := np.float32(plain)) == float(plain):
        plain = str(single)  # 0.1 in single precision is 0.10000000149011612.
    return [folded, plain]


def _other_spellings(known: set[str], decimal: str) -> dict[str, str | None]:
    """Return the known category that each folded spelling stands for, where it fits only one."""
    spellings = {name: _spellings(name, decimal) for name in known}
    pairs = {(each, name) for name in known for each in spellings[name]}
    truths = {name: FLAGS[folded] for name, (folded, _) in spellings.items() if folded in FLAGS}
    if len(set(truths.values())) == 2:  # One word is no flag: F may stand beside M.
        pairs |= {(word, name) for name in truths for word in FLAGS if FLAGS[word] == truths[name]}
    counts = Counter(spelling for spelling, _ in pairs)
    return {spelling: name for spelling, name in pairs if counts[spelling] == 1}
