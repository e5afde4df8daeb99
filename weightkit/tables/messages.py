"""Collecting the faults and notes of a whole table, so that one run names them all."""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import attrs
import pandas as pd

from weightkit.core import DataError, WeightkitError

_MOST_EXAMPLES = 8


def where(cells: pd.Series, wrong: pd.Series) -> str:
    """Name the first of a column's cells for which `wrong` holds. Cells are indexed by (file, row)."""
    file, row = cells.index[int(wrong.to_numpy().argmax())]
    return f"{file}, row {row}" + ("" if cells.name is None else f", column {cells.name!r}")


def count_of_rows(count: int) -> str:
    """Return "1 row", or the likes of "1,200 rows"."""
    return "1 row" if count == 1 else f"{count:,} rows"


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


@attrs.define
class Messages:
    """Notes, which the user should read, and faults, which stop the table from being used.

    The `hints` are notes that may explain a fault, so an error ends with them.
    """

    notes: list[str] = attrs.Factory(list)
    hints: list[str] = attrs.Factory(list)
    _faults: dict[Hashable, _Fault] = attrs.Factory(dict)
    _counted_notes: dict[Hashable, str] = attrs.Factory(dict)
    _counts: Counter[Hashable] = attrs.Factory(Counter)

    @property
    def has_faults(self) -> bool:
        """Whether `raise_faults` would raise."""
        return bool(self._faults)

    def count(self, key: Hashable, n_rows: int, note: str) -> None:
        """Add rows to the note of a `key`. Its first wording is kept, with their sum for ``{rows}``."""
        self._counted_notes.setdefault(key, note)
        self._counts[key] += n_rows

    def all_notes(self) -> list[str]:
        """Return the plain notes, and then the counted ones."""
        return self.notes + [
            note.replace("{rows}", count_of_rows(self._counts[key]), 1)
            for key, note in self._counted_notes.items()
        ]

    def fault(self, message: str) -> None:
        """Record a fault."""
        self._faults.setdefault(message, _Fault(message))

    def fault_in(self, cells: pd.Series, wrong: pd.Series, kind: str, problem: str) -> None:
        """Record the `wrong` cells; `problem` follows the first one's place.

        Faults of one `kind` in one column make one message, however many chunks they are found in.
        """
        fault = self._faults.setdefault((kind, cells.name), _Fault(f"{where(cells, wrong)}{problem}"))
        found = cells[wrong]
        fault.n_cells += len(found)
        varied = pd.concat([found.drop_duplicates(), found[found.duplicated()]])
        examples = varied[: _MOST_EXAMPLES - len(fault.examples)]
        for (file, row), text in zip(examples.index, examples, strict=True):
            place = f"row {row}" if fault.message.startswith(f"{file},") else f"row {row} of {file}"
            fault.examples.append(f"{place} ({text!r:.30})" if text else place)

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
            listed = (f"{number}. {fault}" for number, fault in enumerate(faults, start=1))
            faults = [f"There are {len(faults)} things to mend.", *listed]
        if faults:
            raise DataError("\n".join(faults + self.hints))
