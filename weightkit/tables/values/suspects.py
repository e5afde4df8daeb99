"""Notes on columns that can be used, but that may not hold what the user thinks."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from weightkit.core import Floats, Indices
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import as_text
from weightkit.tables.values.drift import is_far_from, looks_like_code
from weightkit.tables.values.messages import where
from weightkit.tables.values.names import fold
from weightkit.tables.values.notation import split_unit
from weightkit.tables.values.spreadsheets import may_be_serials

ENOUGH_ROWS = 20
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key))$|[a-z]I[dD]$")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|day|time|timestamp|at|on|dob|born)($|[\W_]))|[a-z]Date$")
_IN_THOUSANDS = re.compile(r"-?(0|[1-9]\d{0,2}(\.\d{3})?)")
PADDED = re.compile(r"0\d+")
_DITTO_MARKS = ['"', "''", "〃", "”", "„"]


def notes_on_feature(
    cells: pd.Series, values: pd.Series, column: Column, y: pd.Series, *, is_classification: bool
) -> Iterator[str]:
    """Yield a note for each reason to drop or mend a feature, given its `cells` and their `values`."""
    if column.type in ("date", "text"):
        return
    is_category = column.type == "category"
    if values.hasnans:
        is_known = values.notna().to_numpy()
        cells, values, y = cells[is_known], values[is_known], y[is_known]
    if is_category:
        values = values.astype(object)
        yield from _notes_on_categories(values, column.name)
    else:
        yield from notes_on_numbers(cells, values)
    if len(values) < ENOUGH_ROWS:
        return
    name, cure = f"Column {column.name!r}", f"If so, pass --drop {column.name!r}."
    # From here on, plain arrays: pandas' fixed costs add up over thousands of columns.
    codes, distinct = pd.factorize(values.to_numpy(), sort=not is_category)
    if len(distinct) >= 0.9 * len(codes) and (is_category or _is_row_number(values)):
        yield f"{name} differs in nearly every row, so it may be an identifier. {cure}"
    labels = pd.factorize(y.to_numpy(), sort=not is_classification)[0]
    both_vary = labels.any() and codes.any()
    if both_vary and _gives_away(codes, labels, is_category, is_classification):
        yield f"{name} alone gives the label away, so it may have been derived from it. {cure}"


def _notes_on_categories(values: pd.Series, name: str) -> Iterator[str]:
    if spelling := second_spelling(values):
        yield f"{spelling} They count as two categories."
    if 0 < pd.to_numeric(values, errors="coerce").count() < len(values):
        yield f"Column {name!r} holds some numbers among its words, and each counts as a category."
    if (is_ditto := values.isin(_DITTO_MARKS)).any():
        place = where(values, is_ditto)
        yield f"{place} holds a ditto mark, which counts as a category. Write the value out."


def notes_on_numbers(cells: pd.Series, values: pd.Series) -> Iterator[str]:
    """Yield a note where a number may stand for a missing value, or where its spelling may matter."""
    distinct = np.unique(values)
    yield from _notes_on_missing_codes(cells, values, distinct)
    if point_may_mark_thousands(cells, values):
        has_point = cells.str.contains(".", regex=False)
        yield (
            f"{where(cells, has_point)} holds {cells[has_point].iloc[0]!r}, which is read as a decimal. "
            "If the point marks thousands, pass --decimal ',' --thousands '.'."
        )
    if _DATE_NAME.search(str(values.name)) and len(distinct) and may_be_serials(distinct[0], distinct[-1]):
        yield (
            f"Column {values.name!r} is read as numbers, and may hold a spreadsheet's dates. If so, format "
            "them as dates, so that the model sees weekdays and seasons."
        )
    yield from _notes_on_spelling(cells, values, len(distinct))


def _notes_on_missing_codes(cells: pd.Series, values: pd.Series, distinct: Floats) -> Iterator[str]:
    """Note the likes of -999 at either end of the sorted `distinct` values, if they lie far from the rest."""
    ends = {*distinct[:3].tolist(), *distinct[-3:].tolist()}
    codes = sorted(value for value in ends if looks_like_code(value))
    usual = distinct[~np.isin(distinct, codes)]
    for code in codes:
        if len(usual) > 1 and is_far_from(np.array([code]), usual[0], usual[-1]).all():
            is_code = values == code
            yield (
                f"{where(values, is_code)} holds {code:.15g} ({is_code.sum():,} of {len(values):,} rows), "
                f"far from the other values, {usual[0]:g} to {usual[-1]:g}. If it means missing, pass --na "
                f"{shlex.quote(f'{values.name}={as_text(cells[is_code].iloc[0])}')}."
            )


def _notes_on_spelling(cells: pd.Series, values: pd.Series, n_distinct: int) -> Iterator[str]:
    """Note what reading codes as numbers loses: the zeros of 007, or the difference between 1.1 and 1.10."""
    spellings = [cell for cell in cells.unique() if isinstance(cell, str)]
    cure = f"If the spelling matters, pass --categorical {shlex.quote(str(values.name))}."
    if padded := next(filter(PADDED.fullmatch, spellings), None):
        yield f"Column {values.name!r} has leading zeros, as in {padded!r}, and is read as numbers. {cure}"
    elif len(spellings) > n_distinct:
        # Two files may each have their own number of decimals, and 3.0 is always 3.
        table = pd.DataFrame({"file": cells.index.get_level_values(0), "value": values, "text": cells})
        table = table[values % 1 != 0].drop_duplicates()
        is_respelt = table.duplicated(["file", "value"])
        if is_respelt.any():
            value = table["value"][is_respelt].iloc[0]
            first, second = table["text"][table["value"] == value].unique()[:2]
            yield (
                f"Column {values.name!r} holds {first!r} and {second!r}, which are read as one number. {cure}"
            )


def point_may_mark_thousands(cells: pd.Series, values: pd.Series) -> bool:
    """Return whether the likes of 1.234 stand among larger whole numbers, or are amounts of money."""
    if not all(isinstance(cell, str) for cell in cells.tolist()):
        return False
    written = pd.unique(cells.to_numpy()[values.notna().to_numpy()])
    if not all(_IN_THOUSANDS.fullmatch(split_unit(cell)[0]) for cell in written):
        return False
    has_point, numbers = np.array(["." in cell for cell in cells.tolist()]), values.to_numpy()
    if has_point.all():  # Fuel is priced to three decimals, but not above 5.
        return split_unit(cells.iloc[0])[1] not in ("", "%") and values.max() > 5
    return bool(has_point.any() and np.median(numbers[~has_point]) > 10 * np.median(numbers[has_point]))


def second_spelling(names: pd.Series) -> str | None:
    """Describe the first cell that seems to be another spelling of a commoner name."""
    commonest: dict[str, str] = {}
    for name in names.astype(object).value_counts().index:
        usual = commonest.setdefault(fold(name), name)
        if usual != name:
            return f"{where(names, names == name)} holds {name!r}, where other rows hold {usual!r}."
    return None


def _is_row_number(values: pd.Series) -> bool:
    if ID_NAME.search(str(values.name)):
        return True
    return bool((np.diff(np.sort(values.to_numpy())) == 1).sum() > 0.9 * len(values))


def _gives_away(codes: Indices, labels: Indices, is_category: bool, is_classification: bool) -> bool:
    """Return whether a feature settles the label. Both are coded from 0, and numbers in their order."""
    n_values, n_labels = codes.max() + 1, labels.max() + 1
    # Each value goes with one label, and has enough rows for that not to be chance.
    if 5 * n_values <= len(codes) and len(pd.unique(codes * n_labels + labels)) == n_values:
        return True
    if is_category:
        return False
    if not is_classification:  # Spearman's correlation.
        return bool(abs(np.corrcoef(_ranks(codes), _ranks(labels))[0, 1]) > 0.99)
    # The classes' ranges of values do not overlap.
    lowest, highest = np.full(n_labels, n_values), np.zeros(n_labels, dtype=codes.dtype)
    np.minimum.at(lowest, labels, codes)
    np.maximum.at(highest, labels, codes)
    order = np.argsort(lowest)
    return bool((highest[order][:-1] < lowest[order][1:]).all())


def _ranks(codes: Indices) -> Floats:
    """Return the rank of each code, with ties at their mean."""
    counts = np.bincount(codes)
    return np.asarray((np.cumsum(counts) - counts / 2)[codes])
