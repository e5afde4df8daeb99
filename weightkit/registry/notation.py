"""What the writer and the reader of scheme files agree on: reserved words, limits and error wording."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from weightkit.core import FormatError, WeightkitError

FORMAT_VERSION = 1

# Python's keywords cannot be the name of a setting, so these two never clash with one.
CLASS = "class"
AS = "as"

MARK = "@"
CONSTANTS = {"@none": None, "@inf": math.inf, "@-inf": -math.inf, "@nan": math.nan}
"""The values that TOML or JSON lacks."""

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_RULES = 1_000
MAX_VALUES = 100_000
MAX_INTEGER_BITS = 128

TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it."


def check_limits(document: object) -> None:
    """Refuse a document that is too deep or too large, before anything recurses into it."""
    level, n_values = [document], 1
    for _ in range(MAX_DEPTH + 1):
        inner: list[object] = []
        for value in level:
            if isinstance(value, Mapping | list | tuple):
                n_values += len(value)
                if n_values > MAX_VALUES:
                    raise FormatError(f"It holds more than {MAX_VALUES:,} values, which is the limit.")
                inner.extend(value.values() if isinstance(value, Mapping) else value)
            elif isinstance(value, int) and value.bit_length() > MAX_INTEGER_BITS:
                raise FormatError(f"It holds an integer of over {MAX_INTEGER_BITS} bits. Write a float.")
        if not inner:
            return
        level = inner
    raise FormatError(TOO_DEEP)


@contextmanager
def within(place: Any) -> Iterator[None]:
    """Put `place` in front of any error, so that it reads ``file: rule 2: cap: what is wrong``."""
    try:
        yield
    except WeightkitError as error:
        raise FormatError(f"{place}: {error}") from error.__cause__ or error
