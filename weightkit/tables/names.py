"""Matching the names of columns and categories, however they are spelt, and the options that give them."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from weightkit.core import DataError
from weightkit.core.errors import choices


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: kinds and runs of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\ufeff", "").split())


def fold(text: str) -> str:
    """Return what a name has in common with its other spellings: any letter case, width or full stop."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().rstrip(".:")


def match(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name as it is written, or else its only other spelling."""
    names, exact = list(names), tidy(wanted)
    if exact in names:
        return exact
    folded = fold(wanted)
    found = [name for name in names if fold(name) == folded]
    return found[0] if len(found) == 1 else None


def find_column(wanted: str, columns: Iterable[str], flag: str) -> str:
    """Return the column that a flag names."""
    columns = list(columns)
    found = match(wanted, columns)
    if found is None:
        raise DataError(f"{flag} {wanted!r} is not a column. {choices(wanted, columns, most=40)}")
    return found


def find_columns(wanted: Sequence[str], columns: Iterable[str], flag: str) -> list[str]:
    """Return the columns that a repeated flag names. Each use may list several, with commas."""
    columns = list(columns)
    names = split_commas(wanted, unless=lambda use: match(use, columns))
    return [find_column(name, columns, flag) for name in names]


def split_commas(uses: Iterable[str], *, unless: Callable[[str], object]) -> list[str]:
    """Return the items of a repeated flag, splitting each use at its commas `unless` it is one name."""
    return [item for use in uses for item in ([use] if unless(use) else use.split(","))]


def pop_fields(options: dict[str, Any], record: type) -> dict[str, Any]:
    """Remove and return the options that are fields of an attrs class."""
    return {name: options.pop(name) for name in attrs.fields_dict(record) if name in options}


def as_strings(given: str | Iterable[object]) -> tuple[str, ...]:
    """Convert a repeatable option, for which Python callers may pass one string."""
    return (given,) if isinstance(given, str) else tuple(map(str, given))
