"""Checks on the settings of rules, parts and estimators."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeAlias

import attrs
import numpy as np

from weightkit.core.errors import SchemeError, choices

Validator: TypeAlias = Callable[[Any, "attrs.Attribute[Any]", Any], None]


def check_number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: float = -math.inf,
    whole: bool = False,
) -> None:
    """Raise a `SchemeError` unless `value` is finite, within ``[low, high]``, and greater than `above`."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number:
        plain = value.item() if isinstance(value, np.generic) else value
        if low <= plain <= high and above < plain and abs(plain) < 1e308:
            return
    bounds = (("at least", low), ("above", above), ("at most", high))
    limits = " and ".join(f"{words} {bound:g}" for words, bound in bounds if math.isfinite(bound))
    kind = "a whole number" if whole else "a finite number"
    raise SchemeError(f"{name} must be {kind}{', ' if limits else ''}{limits}; got {value!r}.")


def number(
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: float = -math.inf,
    whole: bool = False,
    optional: bool = False,
) -> Validator:
    """Return an attrs validator for a finite number within ``[low, high]`` and greater than `above`."""

    def validate(component: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
        if not (optional and value is None):
            name = f"{type(component).__name__}'s {field.name}"
            check_number(name, value, low, high, above=above, whole=whole)

    return validate


def one_of(*options: object) -> Validator:
    """Return an attrs validator for a setting with a few fixed values."""

    def validate(component: Any, field: "attrs.Attribute[Any]", value: Any) -> None:
        if value not in options:
            name = f"{type(component).__name__}'s {field.name}"
            raise SchemeError(f"{name} cannot be {value!r}. {choices(value, options)}")

    return validate
