"""Writing names, counts, numbers and intervals."""

import math
from collections.abc import Collection, Iterable

import pandas as pd


def printable(text: str) -> str:
    """Spell out the characters that would command a terminal or break a picture."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the plural unless it is 1."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """Join names as a sentence would. Of more than `most`, the rest are counted."""
    items = list(names)
    if most and len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def numbers(values: Collection[float], sign: str = "+") -> list[str]:
    """Write numbers with the same decimals: three, or fewer or more if the largest is large or small."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    magnitude = math.floor(math.log10(largest)) if largest else 0
    decimals = max(min(3, 3 - magnitude), 1 - magnitude, 0)
    form = f"{sign}.{decimals}f" if abs(magnitude) < 7 else f"{sign}.2e"
    return ["n/a" if math.isnan(value) else format(value, form) for value in values]


def interval(mean: float, low: float, high: float) -> str:
    """Write a mean with its interval in brackets, or alone if the interval is NaN."""
    return _bracketed(*numbers([mean, low, high]))


def intervals(table: pd.DataFrame, mean: str, low: str, high: str) -> list[str]:
    """Write the `interval` in these three columns of each row, all with the same decimals."""
    texts = numbers(table[[mean, low, high]].to_numpy().ravel())
    return list(map(_bracketed, texts[::3], texts[1::3], texts[2::3]))


def _bracketed(mean: str, low: str, high: str) -> str:
    return mean if low == "n/a" else f"{mean} [{low}, {high}]"
