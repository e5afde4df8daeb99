"""Collecting the faults and notes of a whole table, so that one run names them all."""

import inspect
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Mask, TransferWarning, WeightkitError

_MOST_EXAMPLES = 8
_MOST_FAULTS_SHOWN = 50
_LIBRARIES = ("weightkit", "sklearn", "joblib")
_PLACE = ["file", "row"]


def places(file: str, rows: Any) -> pd.MultiIndex:
    """Return the index of a file's cells."""
    return pd.MultiIndex.from_product([[file], rows], names=_PLACE)


def is_from_file(cells: pd.Series) -> bool:
    """Return whether cells are indexed by `places`, so that a message can name their row and a flag."""
    return cells.index.nlevels == 2 and cells.index.names == _PLACE


def where(cells: pd.Series, wrong: Any) -> str:
    """Name the first of a column's cells for which `wrong` holds; in an estimator's frame, the column."""
    if not is_from_file(cells):
        return f"Column {cells.name!r}"
    file, row = cells.index[int(np.argmax(wrong))]
    return f"{file}, row {row}" + ("" if cells.name is None else f", column {cells.name!r}")


def count_of_rows(count: int) -> str:
    """Return "1 row", or the likes of "1,200 rows"."""
    return "1 row" if count == 1 else f"{count:,} rows"


def _shown(value: Any) -> str:
    """Return a cell's value as a message shows it; nothing for a missing one."""
    if pd.isna(value):
        return ""
    if isinstance(value, str):
        return f"{value!r:.60}"
    return str(value)


def _level_of_caller() -> int:
    """Return the `stacklevel` of the user's own line, under however many pipelines and estimators."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        level, frame = level + 1, frame.f_back
    return level


@attrs.define
class _Fault:
    """A message about one cell, and the other cells that have the same fault."""

    message: str
    n_cells: int = 0
    examples: list[str] = attrs.Factory(list)

    def __str__(self) -> str:
        if self.n_cells <= 1:
            return self.message
        n_more = self.n_cells - len(self.examples)
        more = f" and {n_more:,} more" if n_more > 0 else ""
        return f"{self.message} Likewise {', '.join(self.examples[1:])}{more}."


@attrs.frozen
class Tolerance:
    """How many of a later table's rows may be odd without a warning: a `share` of them, or else `n_rows`.

    A command has a note on more than that share, or on any row if it is `always_noted`.
    """

    share: float = 0.0
    n_rows: int = 0
    always_noted: bool = False


_NO_TOLERANCE = Tolerance()


@attrs.define
class _Count:
    """A note on some rows, and how many they are."""

    note: str
    tolerance: Tolerance = _NO_TOLERANCE
    n_rows: int = 0

    def __str__(self) -> str:
        return self.note.replace("{rows}", count_of_rows(self.n_rows), 1)


@attrs.define
class Messages:
    """Notes, which the user should read, and faults, which stop the table from being used.

    The `hints` are notes that may explain a fault, so an error ends with them. `n_rows` is the size of
    a later table, as far as it has been read.
    """

    notes: list[str] = attrs.Factory(list)
    hints: list[str] = attrs.Factory(list)
    n_rows: int = 0
    _faults: dict[Hashable, _Fault] = attrs.Factory(dict)
    _counts: dict[tuple[Hashable, ...], _Count] = attrs.Factory(dict)

    @property
    def has_faults(self) -> bool:
        """Whether `raise_faults` would raise."""
        return bool(self._faults)

    def count(self, key: Hashable, n_rows: int, note: str) -> None:
        """Add rows to the note of a `key`. Its first wording is kept, with their sum for ``{rows}``."""
        self._counts.setdefault((key,), _Count(note)).n_rows += n_rows

    def count_in(
        self, values: pd.Series, odd: Mask, problem: str, tolerance: Tolerance = _NO_TOLERANCE
    ) -> None:
        """Count the rows in which a column has a `problem`."""
        if not odd.any():
            return
        [value] = values.iloc[[int(odd.argmax())]].tolist()
        shown = _shown(value)
        if is_from_file(values):
            first = where(values, odd)
            if shown:
                first += f" holds {shown}"
            note = f"In {{rows}}, {values.name!r} has {problem}. First, {first}."
        else:
            example = f", such as one with {shown}" if shown else ""
            note = f"Column {values.name!r} has {problem}. That concerns {{rows}}{example}."
        count = _Count(note, tolerance)
        self._counts.setdefault((values.name, problem, tolerance), count).n_rows += int(odd.sum())

    def all_notes(self) -> list[str]:
        """Return what a command prints: the plain notes, and then the counted ones."""
        return self.notes + [
            str(each)
            for each in self._counts.values()
            if each.tolerance.always_noted or each.n_rows > each.tolerance.share * self.n_rows
        ]

    def warnings(self) -> list[str]:
        """Return the notes that are worth a warning. Of the counted ones, that is a column's first."""
        found: dict[Hashable, str] = {}
        for (subject, *_), each in self._counts.items():
            if each.n_rows > max(each.tolerance.share * self.n_rows, each.tolerance.n_rows):
                found.setdefault(subject, str(each))
        return [*self.notes, *found.values()]

    def warn(self) -> None:
        """Issue each of the `warnings` as a `TransferWarning`."""
        for message in self.warnings():
            warnings.warn(message, TransferWarning, stacklevel=_level_of_caller())

    def fault(self, message: str) -> None:
        """Record a fault."""
        self._faults.setdefault(message, _Fault(message))

    def fault_in(self, cells: pd.Series, wrong: pd.Series, kind: str, problem: str) -> None:
        """Record the `wrong` cells; `problem` follows the first one's place.

        Faults of one `kind` in one column make one message, however many chunks they are found in.
        """
        fault = self._faults.setdefault((kind, cells.name), _Fault(f"{where(cells, wrong)}{problem}"))
        if not is_from_file(cells):
            return
        found = cells[wrong]
        fault.n_cells += len(found)
        varied = pd.concat([found.drop_duplicates(), found[found.duplicated()]])
        examples = varied[: _MOST_EXAMPLES - len(fault.examples)]
        for (file, row), text in zip(examples.index, examples, strict=True):
            place = f"row {row}" if fault.message.startswith(f"{file},") else f"row {row} of {file}"
            fault.examples.append(f"{place} ({text!r:.30})" if text != "" else place)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Record an error as a fault, and go on after the block."""
        try:
            yield
        except WeightkitError as error:
            self.fault(str(error))

    def raise_faults(self) -> None:
        """Raise one error that names every fault so far, if there is any."""
        faults = list(map(str, self._faults.values()))
        if len(faults) > 1:
            listed = (
                f"{number}. {fault}" for number, fault in enumerate(faults[:_MOST_FAULTS_SHOWN], start=1)
            )
            cut = f" These are the first {_MOST_FAULTS_SHOWN}." if len(faults) > _MOST_FAULTS_SHOWN else ""
            faults = [f"There are {len(faults):,} things to mend.{cut}", *listed]
        if faults:
            raise DataError("\n".join(faults + self.hints))
