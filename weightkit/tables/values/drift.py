"""What is remembered of a column's values, and how those of a later table differ from them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Floats, Mask
from weightkit.tables.values.cells import Column
from weightkit.tables.values.columns import distinct_cells, sentences
from weightkit.tables.values.dates import as_days
from weightkit.tables.values.messages import Messages, Tolerance, is_from_file
from weightkit.tables.values.names import unpadded
from weightkit.tables.values.spreadsheets import Usual

_MISSING_CODE = re.compile(
    r"-?(9{2,}[6-9]?|9{2,}0+|8{3,}|7{3,})(\.9+)?|-9|-1|-1000+|-?3276[78]|65535|-?214748364[78]"
)
_SOME_ROWS = Tolerance(0.3, 9)
_STRAY_GAPS = Tolerance(0.004, always_noted=True)
_SAMPLED_ROWS = 5000
_ORDINARY_DAYS = 5 * 365  # Later tables have later dates.


def summarise(column: Column, values: pd.Series, min_count: int | None = None) -> Column:
    """Return the column with what `check_drift` needs to know of its fitted values.

    A category in fewer than `min_count` rows is forgotten. By default, only identifiers are.
    """
    if column.type == "category":
        return _summarise_categories(column, values, min_count)
    if column.type == "text":
        return _summarise_text(column, values)
    if column.type == "empty":
        return column
    return _summarise_range(column, values)


def _summarise_categories(column: Column, values: pd.Series, min_count: int | None) -> Column:
    codes, names = distinct_cells(values)
    counts = np.bincount(codes + np.intp(1), minlength=len(names) + 1)[1:]
    if not min_count:
        are_identifiers = len(names) > max(20, 0.9 * counts.sum())
        min_count = 2 if are_identifiers else 1
    kept = {*column.categories, *compress(names, counts >= min_count)}
    # A rare 007 that was forgotten would later be taken for the common 7.
    if as_numbers := {unpadded(name) for name in kept if name[-1:].isdecimal()}:
        kept.update(name for name in compress(names, counts > 0) if unpadded(name) in as_numbers)
    return attrs.evolve(
        column,
        categories=tuple(sorted(kept)),
        rare_share=float(counts[counts < max(min_count, 2)].sum() / len(codes)),
        has_missing=bool(counts.sum() < len(codes)),
    )


def _summarise_text(column: Column, values: pd.Series) -> Column:
    """Remember the commonest words of about a thousand texts, and the share of texts that have none."""
    texts = _words(values.iloc[:: len(values) // 1000 + 1], column)
    commonest = Counter(word for text in texts for word in sorted(set(text))).most_common(100)
    words = {word for word, count in commonest if count >= 3}
    share = float(np.mean([bool(text) and words.isdisjoint(text) for text in texts]))
    return attrs.evolve(
        column, words=tuple(sorted(words)), rare_share=share, has_missing=bool(values.hasnans)
    )


def _summarise_range(column: Column, values: pd.Series) -> Column:
    """Remember the bounds of numbers or dates, their mean deviation, and their smallest size above 0."""
    numbers = _on_a_scale(values, column)
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return column
    low, high = float(known.min()), float(known.max())
    some = known[:: len(known) // _SAMPLED_ROWS + 1]
    with np.errstate(over="ignore", invalid="ignore"):
        deviation = float(np.abs(some - some.mean()).mean())
    smallest = low if low > 0 else float(np.abs(some[some != 0]).min(initial=max(-low, high)))
    has_missing = len(known) < len(numbers)
    if column.unit == "%":
        column = attrs.evolve(column, median_size=Usual.among(some).median_size)
    return attrs.evolve(
        column, bounds=(low, high), deviation=deviation, smallest=smallest, has_missing=has_missing
    )


def check_drift(values: pd.Series, column: Column, messages: Messages) -> None:
    """Count the rows of a later table that are unlike any fitted one."""
    if column.type == "category":
        known, (codes, names) = set(column.categories), distinct_cells(values)
        is_new = np.array([*(name not in known for name in names), False]).take(codes)
        problem = "an unseen category, which counts as a rare one; check its spelling"
        tolerance = Tolerance(_SOME_ROWS.share + 2 * column.rare_share, _SOME_ROWS.n_rows, always_noted=True)
        messages.count_in(values, is_new, problem, tolerance)
    elif column.words:
        words = set(column.words)
        is_new = np.array([bool(text) and words.isdisjoint(text) for text in _words(values, column)])
        problem = "text with none of the words that were common in fitting; check its language and encoding"
        messages.count_in(values, is_new, problem, Tolerance(0.7 + column.rare_share, _SOME_ROWS.n_rows))
    elif column.bounds:
        _check_range(values, column, messages)
    if not column.has_missing:
        problem = "no value, though it always had one in fitting; fill it in, or fit on rows with such gaps"
        tolerance = _STRAY_GAPS if column.type in ("number", "date") else _SOME_ROWS
        messages.count_in(values, pd.isna(values.array), problem, tolerance)


def _check_range(values: pd.Series, column: Column, messages: Messages) -> None:
    numbers, (low, high) = _on_a_scale(values, column), column.bounds
    with np.errstate(over="ignore", invalid="ignore"):
        distance = np.maximum(low - numbers, numbers - high)
    if column.type == "date":
        first, last = (np.datetime64(int(day), "D") for day in column.bounds)
        problem = f"a date far outside the fitted {first} to {last}; check its year and its format"
        is_far = distance > 10 * max(high - low, _ORDINARY_DAYS)
        is_odd = distance > max((high - low) / 2, _ORDINARY_DAYS)
    elif high > low:
        cure = "--decimal and --na" if is_from_file(values) else "and make a code for missing NaN"
        problem = f"a number far outside the fitted {low:g} to {high:g}; check its unit, {cure}"
        is_far = is_far_from(numbers, low, high, column.deviation)
        if low > high / 5:  # Sizes that vary so little do not shrink twentyfold, even in one row.
            is_far |= (numbers > 0) & (numbers < low / 20)
        is_odd = distance >= 1 if column.bounds == (0, 1) else distance > high - low
        # A larger unit, or 1.234 read for 1,234, makes numbers small without taking them far from the range.
        is_odd |= (np.abs(numbers) < column.smallest / 3) & (numbers != 0)
    else:
        return
    if is_far.any():
        messages.count_in(values, is_far, problem)
    else:
        messages.count_in(values, is_odd, problem, _SOME_ROWS)


def _words(values: pd.Series, column: Column) -> list[Sequence[str]]:
    """Return the first words of each text, or its characters if it has no spaces."""
    starts = (text[:200].lower() for text in sentences(values))
    return [start if column.is_unspaced else start.split() for start in starts]


def _on_a_scale(values: pd.Series, column: Column) -> Floats:
    return as_days(values) if column.type == "date" else values.to_numpy(np.float64)


def looks_like_code(value: float) -> bool:
    """Return whether a number is one that people write for a missing value, such as -999."""
    return abs(value) >= 1e30 or bool(_MISSING_CODE.fullmatch(f"{value:.15g}"))


def is_far_from(numbers: Any, low: float, high: float, deviation: float = 0.0) -> Mask:
    """Return which numbers lie outside a range by 10 times its width, or by less for codes like -999.

    A heavy tail, whose range is over 10 mean deviations wide, is given that much more room.
    """
    width = high - low
    with np.errstate(over="ignore", invalid="ignore"):
        distance = np.maximum(low - numbers, numbers - high)
    # -1 among values of 0 and 1 is more likely a value than a code, and so is an age of 99.
    outside = numbers[distance > max(width / 2, 2)]
    codes = [x for x in set(outside.tolist()) if looks_like_code(x) and (x != 99 or high + width < 99)]
    is_far = (distance > width * max(10, width / deviation if deviation else 0)) & (numbers != -1)
    return np.asarray((is_far | np.isin(numbers, codes)) & np.isfinite(numbers))
