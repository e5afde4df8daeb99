"""The mini-batches of someone else's training loop: reading one, and keeping each row's latest result."""

import copy
from typing import Any

import attrs
import numpy as np

from weightkit.core import DataError, Floats, Indices, Labels, Mask, Sample
from weightkit.core.given import Given
from weightkit.estimators.given_outputs import read_losses, read_outputs, without_tensors


@attrs.frozen(eq=False)
class Batch:
    """One call of `Reweighter.weigh`, checked.

    Attributes
    ----------
    is_kept : ndarray of bool
        Which of the caller's rows are in the sample. The others have a `sample_weight` of 0.
    rows : ndarray
        The places of the kept rows in the sample.
    given : Given
        With an entry for each of `rows`.
    """

    is_kept: Mask
    rows: Indices
    given: Given

    @classmethod
    def read(
        cls, rows: Any, outputs: Any, losses: Any, *, places: Indices, sample: Sample, columns: Labels | None
    ) -> "Batch":
        """Check the arguments. `places` has each of the caller's rows' place in the sample, or -1."""
        numbers = _row_numbers(rows, len(places))
        is_kept = places[numbers] >= 0
        if outputs is not None:
            is_column = len(getattr(outputs, "shape", ())) == 2 and columns is None
            outputs = read_outputs(outputs, numbers, is_kept, sample, columns)
            if is_column and losses is None:
                raise DataError(
                    "The outputs are a column, so your losses may be a column or flat. Weights of the other "
                    "shape would broadcast to a square, whose mean is unweighted. Pass losses= too: the "
                    "weights take their shape."
                )
        if losses is not None:
            losses = read_losses(losses, numbers, is_kept, sample)
        return cls(is_kept, places[numbers[is_kept]], Given(outputs, losses))

    @property
    def has_results(self) -> bool:
        """Whether it holds an output or a loss of any row."""
        return bool(len(self.rows)) and _kinds(self.given) != "nothing"


@attrs.frozen(eq=False)
class Records:
    """Each row's latest output and loss. Its arrays are written in place, so a batch costs only its size.

    Attributes
    ----------
    is_seen, is_recent : ndarray of bool
        The rows that have come at all, and those that have come since the last update.
    """

    outputs: Floats | None
    losses: Floats | None
    is_seen: Mask
    is_recent: Mask

    @classmethod
    def like(cls, given: Given, n_rows: int) -> "Records":
        """Return empty records, for batches that give what this one does."""
        outputs = None if given.outputs is None else np.zeros((n_rows, *given.outputs.shape[1:]))
        losses = None if given.losses is None else np.zeros(n_rows)
        return cls(outputs, losses, np.zeros(n_rows, dtype=bool), np.zeros(n_rows, dtype=bool))

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "Records":
        """Return a pickle's records, in new arrays: the stored ones may be shared or read-only."""
        return cls(**copy.deepcopy(stored))

    def add(self, batch: Batch) -> None:
        """Overwrite the entries of the batch's rows. Of a row that it repeats, the last entry stays."""
        if _kinds(batch.given) != _kinds(self):
            raise DataError(
                f"This batch gave {_kinds(batch.given)}, and earlier ones gave {_kinds(self)}. "
                "Pass the same to every call of weigh, or pass neither to get the weights alone."
            )
        if self.outputs is not None:
            self.outputs[batch.rows] = batch.given.outputs
        if self.losses is not None:
            self.losses[batch.rows] = batch.given.losses
        self.is_seen[batch.rows] = True
        self.is_recent[batch.rows] = True

    def end_round(self) -> None:
        """Mark all entries as those of an earlier round."""
        self.is_recent[:] = False

    def given(self) -> Given:
        """Return what is recorded now. It holds views, which the next batch changes."""
        return Given(self.outputs, self.losses, None if self.is_seen.all() else self.is_seen, self.is_recent)


def _kinds(given: Given | Records) -> str:
    return (
        " and ".join(name for name in ("outputs", "losses") if getattr(given, name) is not None) or "nothing"
    )


def _row_numbers(rows: Any, n_rows: int) -> Indices:
    numbers = np.asarray(without_tensors(rows))
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        cure = " For a mask, pass np.flatnonzero(mask)." if numbers.dtype == bool else ""
        raise DataError(
            f"rows has shape {numbers.shape} and type {numbers.dtype}. Pass a whole number for each row of "
            f"the batch: its position in the table, from 0.{cure}"
        )
    is_outside = (numbers < 0) | (numbers >= n_rows)
    if is_outside.any():
        raise DataError(
            f"rows holds {numbers[is_outside][0]}, and the table has {n_rows} rows. Pass positions from 0 "
            f"to {n_rows - 1}, and not the labels of an index or the numbers of a larger table."
        )
    return numbers.astype(np.intp, copy=False)
