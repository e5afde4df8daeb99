"""Matching the names of columns and categories, however they are spelt, and the options that give them."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import attrs

from weightkit.core import DataError
from weightkit.core.errors import choices

_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")


def unescape(text: str) -> str:
    """Return a workbook's text, in which the likes of ``_x000D_`` stand for a unit of UTF-16."""
    if "_x" not in text:
        return text
    return _ESCAPES.sub(
        lambda run: bytes.fromhex(re.sub("[_x]", "", run[0])).decode("utf-16-be", "replace"), text
    )


def tidy(text: str) -> str:
    """Remove the differences that nobody can see: kinds and runs of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\ufeff", "").split())


def fold(text: str) -> str:
    """Return what a name has in common with its other spellings.

    They may differ in letter case, width, a full stop, and a word processor's quotes and dashes. A workbook's
    escapes stay in what `pandas.read_excel` reads, and in the models of release 0.3.
    """
    text = tidy(unescape(text))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_PUNCTUATION)
    return text.casefold().rstrip(".:")


def unpadded(text: str, decimal: str = ".") -> str:
    """Return a code such as 007 or 1.50 without the zeros that a number loses. Other text stays."""
    sign = "-" if text.startswith("-") else ""
    whole, _, fraction = text.removeprefix(sign).partition(decimal)
    if not (whole + fraction).isdecimal():
        return text
    return f"{sign}{whole.lstrip('0') or 0}.{fraction.rstrip('0')}".removesuffix(".")


class Names:
    """Some names, among which many are to be looked up."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._exact = set(self._names)

    @functools.cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self._names:
            spellings.setdefault(fold(name), []).append(name)
        return spellings

    def match(self, wanted: str) -> str | None:
        """Return the name as it is written, or else its only other spelling."""
        if (exact := tidy(wanted)) in self._exact:
            return exact
        found = self._spellings.get(fold(wanted), [])
        return found[0] if len(found) == 1 else None


def match(wanted: str, names: Iterable[str]) -> str | None:
    """Return the name as it is written, or else its only other spelling."""
    return Names(names).match(wanted)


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
    known = Names(columns)
    names = split_commas(wanted, unless=known.match)
    return [known.match(name) or find_column(name, columns, flag) for name in names]


def split_commas(uses: Iterable[str], *, unless: Callable[[str], object]) -> list[str]:
    """Return the items of a repeated flag, splitting each use at its commas `unless` it is one name."""
    items = []
    for use in uses:
        if unless(use):
            items.append(use)
        else:
            items += use.split(",")
    return items


def pop_fields(options: dict[str, Any], record: type) -> dict[str, Any]:
    """Remove and return the options that are fields of an attrs class."""
    return {name: options.pop(name) for name in attrs.fields_dict(record) if name in options}


def as_strings(given: str | Iterable[object]) -> tuple[str, ...]:
    """Convert a repeatable option, for which Python callers may pass one string."""
    if isinstance(given, str):
        return (given,)
    return tuple(map(str, given))
