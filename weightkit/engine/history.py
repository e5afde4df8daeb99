"""The record of a boosted fit, one entry per member."""

from collections.abc import Callable, Hashable
from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from scipy.linalg.blas import dnrm2

from weightkit.core import Floats, Indices, Round, Sample, effective_size
from weightkit.core.outputs import decide
from weightkit.engine.step import Step

WATCHED_ROWS = 2000


@attrs.frozen(eq=False)
class Entry:
    """One round, on the weights that it started from. `shares` lists the target, then each source."""

    error: float
    vote: float
    ensemble_error: float
    shares: Floats
    max_weight: float
    effective_size: float
    moved: dict[str, float]


@attrs.frozen(eq=False)
class History:
    """Plain values, so that a pickled model does not depend on the version of pandas."""

    entries: list[Entry]
    domain_names: tuple[Hashable, ...]

    def frame(self) -> pd.DataFrame:
        """Return one row per round."""
        entries = self.entries
        if not entries:
            return pd.DataFrame(index=pd.RangeIndex(1, 1, name="round"))
        shares = np.array([entry.shares for entry in self.entries])
        columns = {
            "error": [entry.error for entry in entries],
            "vote": [entry.vote for entry in entries],
            "ensemble_error": [entry.ensemble_error for entry in entries],
            "target_share": shares[:, 0],
            "source_share": shares[:, 1:].sum(axis=1),
            "max_weight": [entry.max_weight for entry in entries],
            "effective_size": [entry.effective_size for entry in entries],
            **{f"moved:{rule}": [entry.moved[rule] for entry in entries] for rule in entries[0].moved},
        }
        # One block of floats is many times quicker to build than a frame of separate columns.
        return pd.DataFrame(
            np.column_stack([*columns.values(), shares]),
            index=pd.RangeIndex(1, len(entries) + 1, name="round"),
            columns=[*columns, *(f"share:{name}" for name in self.domain_names)],
        )

    def shares(self) -> pd.DataFrame:
        """Return each domain's share of the weight by round, under the user's names, the target first."""
        rounds = pd.RangeIndex(1, len(self.entries) + 1, name="round")
        names = pd.Index(self.domain_names, name="domain", tupleize_cols=False)
        return pd.DataFrame([entry.shares for entry in self.entries], index=rounds, columns=names)


def watched_rows(sample: Sample) -> Indices:
    """Return the target rows on which the history follows the ensemble's error."""
    target = sample.indices("target")
    return target[np.linspace(0, len(target) - 1, min(len(target), WATCHED_ROWS)).round().astype(np.intp)]


class Recorder:
    """Writes the history's entries, and adds up each row's weight over the rounds."""

    def __init__(self, sample: Sample) -> None:
        self.history = History([], (sample.domains.target_name, *sample.domains.source_names))
        self._sample = sample
        self.watched = watched_rows(sample)
        # A domain's rows mostly lie together, and adding up each block is far quicker than counting by row.
        self._block_starts = np.flatnonzero(np.diff(sample.domains.codes, prepend=-2))
        self._block_domains = sample.domains.codes[self._block_starts] + 1
        self._total_with_vote = np.zeros(sample.n_rows)
        self._total_without_vote = np.zeros(sample.n_rows)
        self._last_weights: Floats | None = None

    def record(self, round: Round, step: Step, combined: Floats) -> Entry:
        """Add and return the round's entry. `combined` is the ensemble's output on the `watched_rows`."""
        if round.vote:
            self._total_with_vote += round.vote * round.weights
        else:
            self._total_without_vote += round.weights
        return self.add(round.weights, step, round.error, round.vote, self.ensemble_error(combined))

    def add(self, weights: Floats, step: Step, error: float, vote: float, ensemble_error: float) -> Entry:
        """Add and return the entry of a round that started from `weights`."""
        if weights is not self._last_weights:  # Most rounds of a gradient scheme move no weight.
            self._last_weights = weights
            self._summary = self._shares(weights), weights.max(), effective_size(weights, self._sample.mass)
        shares, largest, size = self._summary
        entry = Entry(
            error=error,
            vote=vote,
            ensemble_error=ensemble_error,
            shares=shares,
            max_weight=float(largest),
            effective_size=size,
            moved=step.moved,
        )
        self.history.entries.append(entry)
        return entry

    def relevance(self) -> Floats:
        """Return each row's mean weight over the rounds, by their votes; the plain mean if all are 0."""
        total = self._total_with_vote if self._total_with_vote.any() else self._total_without_vote
        return np.asarray(total / total.sum())

    def _shares(self, weights: Floats) -> Floats:
        by_block = np.add.reduceat(weights, self._block_starts)
        return np.bincount(self._block_domains, by_block, len(self.history.domain_names)).astype(float)

    def ensemble_error(self, combined: Floats, rows: Indices | None = None) -> float:
        """Return the error rate, or the RMSE, of outputs for `rows`: by default the `watched_rows`."""
        error = self._watched_error if rows is None else _error_on(self._sample, rows)
        return error(combined)

    @cached_property
    def _watched_error(self) -> Callable[[Floats], float]:
        return _error_on(self._sample, self.watched)


def _error_on(sample: Sample, rows: Indices) -> Callable[[Floats], float]:
    """Return the function that gives the error rate, or the RMSE, of outputs for `rows`."""
    y, mass = sample.y[rows], sample.mass[rows]
    total = mass.sum()
    if sample.classes is not None:
        return lambda outputs: float(mass @ (decide(outputs, sample.classes) != y) / total)
    roots = np.sqrt(mass / total)
    return lambda outputs: float(dnrm2((outputs - y) * roots))  # BLAS's norm cannot overflow in the squares.
