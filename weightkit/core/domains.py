"""Reading `sample_domain`: which rows are the target, and which source each other row belongs to."""

from collections.abc import Hashable
from numbers import Real
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core.arrays import Indices, Mask, read_only
from weightkit.core.errors import DataError, choices

TARGET = -1


@attrs.frozen(eq=False)
class Domains:
    """The domain of every row.

    Attributes
    ----------
    codes : ndarray of shape (n_rows,)
        -1 for a target row, else the position of the row's source in `source_names`.
    source_names : tuple
        The user's value for each source.
    target_name : hashable
        The user's value for the target.
    """

    codes: Indices = attrs.field(converter=read_only)
    source_names: tuple[Hashable, ...] = ()
    target_name: Hashable = "target"

    @property
    def is_target(self) -> Mask:
        """The mask of the target rows."""
        return self.codes < 0

    def take(self, rows: Indices) -> "Domains":
        """Return the domains of the given rows, without the sources that have none of them."""
        codes = self.codes[rows]
        kept = np.unique(codes[codes >= 0])
        renumbered = np.where(codes < 0, TARGET, np.searchsorted(kept, codes))
        return Domains(renumbered, tuple(self.source_names[code] for code in kept), self.target_name)

    def signed(self) -> Indices:
        """Return one integer per row, negative for the target: the user's values, if they have that form."""
        names = [*self.source_names, self.target_name]
        if all(type(name) is int for name in names):
            numbers: Indices = np.array(names)[self.codes]
            if np.array_equal(numbers < 0, self.is_target):
                return numbers
        return self.codes


def read_domains(sample_domain: Any, target_domain: Hashable = None, n_rows: int | None = None) -> Domains:
    """Resolve one value per row into a target and its sources.

    Parameters
    ----------
    sample_domain : array-like of shape (n_rows,) or None
        Negative numbers, or the name ``"target"``, mark the target. Each other value is one source.
        None makes every row a target row.
    target_domain : hashable, optional
        The target's value, which overrides both conventions.
    n_rows : int, optional
        The length that `sample_domain` must have.

    Examples
    --------
    >>> domains = read_domains(["books", "kitchen", "dvd"], "kitchen")
    >>> domains.codes.tolist(), domains.source_names
    ([0, -1, 1], ('books', 'dvd'))
    """
    if sample_domain is None and n_rows is not None:
        return Domains(np.full(n_rows, TARGET))
    values = np.asarray(sample_domain, dtype=object if isinstance(sample_domain, list | tuple) else None)
    if values.ndim != 1 or n_rows not in (None, len(values)):
        expected = "" if n_rows is None else f" and X has {n_rows} rows"
        raise DataError(f"sample_domain has shape {values.shape}{expected}. Pass one domain per row.")
    codes, distinct = pd.factorize(values, sort=True)
    if (codes < 0).any():
        raise DataError(
            f"sample_domain is missing for {(codes < 0).sum()} rows, first for row {codes.argmin()}. "
            "Give every row a domain, or leave those rows out."
        )
    names = [name.item() if isinstance(name, np.number | np.bool_ | np.str_) else name for name in distinct]
    is_target = np.array([_names_target(name, target_domain) for name in names], dtype=bool)
    if not is_target.any():
        raise DataError(_no_target(names, target_domain))
    renumbered = np.where(is_target, TARGET, np.cumsum(~is_target) - 1)
    sources = tuple(name for name, target in zip(names, is_target, strict=True) if not target)
    return Domains(renumbered[codes], sources, names[np.flatnonzero(is_target)[-1]])


def _names_target(name: Any, target_domain: Hashable) -> bool:
    if target_domain is None:
        return bool(name < 0 if isinstance(name, Real) else name == "target")
    if isinstance(target_domain, list | set | np.ndarray):
        raise DataError(f"target_domain must be one value of sample_domain; got {target_domain!r}.")
    return bool(name == target_domain)


def _no_target(names: list[Any], target_domain: Hashable) -> str:
    values = choices(repr(target_domain) if target_domain is not None else "", map(repr, names))
    if target_domain is not None:
        return f"No target rows: target_domain={target_domain!r} is not a value of sample_domain. {values}"
    example = f"target_domain={names[-1]!r}" if names else "target_domain="
    return (
        "No target rows: sample_domain holds no negative number and no 'target'. "
        f"Name the target, as in {example}. {values}"
    )
