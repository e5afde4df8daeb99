"""An audit's estimates. Checked rows count at their known value, and the random checks estimate the rest."""

from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import NDArray

from weightkit.core import Floats, Indices, Mask
from weightkit.labels import Evidence, LabelPosterior
from weightkit.labels.arrays import first_rows, squared_errors
from weightkit.labels.estimates import (
    MIN_UNITS,
    Interval,
    difference_estimate,
    ratio_estimate,
    upper_tail_mean,
)
from weightkit.labels.posterior import HeldOut

_NEIGHBOURS = 10  # On each side, in the order of doubt.
_EVEN_PART = 0.1  # Of the expected loss is spread evenly, so that no check is expected to find nothing.


@attrs.frozen(eq=False)
class RandomChecks:
    """Which rows are known, and which of those stand for the unchecked ones. See `HeldOut`."""

    is_known: Mask
    weights: Floats
    units: Indices

    @classmethod
    def of(cls, held_out: HeldOut) -> Self:
        """Weigh each random check by how many of the rows like it are still unchecked.

        Once the most doubted rows have been picked and checked, a random check among them stands for nobody.
        """
        is_random, weights = held_out.weights > 0, held_out.weights.copy()
        others = np.flatnonzero(~is_random)
        others = others[np.argsort(held_out.doubt[others], kind="stable")]
        n_unchecked = np.append(0, np.cumsum(~held_out.is_known[others]))
        if n_unchecked[-1]:
            ordered, own = held_out.doubt[others], held_out.doubt[is_random]
            starts = np.maximum(np.searchsorted(ordered, own, "left") - _NEIGHBOURS, 0)
            ends = np.minimum(np.searchsorted(ordered, own, "right") + _NEIGHBOURS, len(others))
            weights[is_random] *= (n_unchecked[ends] - n_unchecked[starts]) / (ends - starts)
        return cls(held_out.is_known, weights, held_out.units)

    def split(self, rows: Indices) -> tuple[Indices, Indices, Indices, Indices | None]:
        """Return the known, unchecked and randomly checked `rows`, and the last's units, if enough."""
        random = rows[self.weights[rows] > 0]
        names, units = np.unique(self.units[random], return_inverse=True)
        is_known = self.is_known[rows]
        return rows[is_known], rows[~is_known], random, units if len(names) >= MIN_UNITS else None


@attrs.frozen(eq=False)
class Losses:
    """Whether some labels are wrong, or their squared errors.

    Attributes
    ----------
    found : ndarray of shape (n_rows,)
        Only those of known rows mean anything.
    expected : ndarray of shape (n_rows,)
        By the model, without the row's own check.
    misfits : ndarray of shape (n_rows,) or None
        Each number's squared distance from its out-of-fold model, as the size of an error that no check met.
    """

    checks: RandomChecks
    found: Floats
    expected: Floats
    misfits: Floats | None

    @classmethod
    def of(cls, labels: Floats, evidence: Evidence, posterior: LabelPosterior) -> Self:
        """Return the losses of `labels`, which are numbers or one-hot, and blind to their own checks."""
        held_out = posterior.held_out
        return cls(
            RandomChecks.of(held_out),
            found=squared_errors(labels, posterior.outputs),
            expected=squared_errors(labels, held_out.outputs) + held_out.spread**2,
            misfits=squared_errors(labels, evidence.outputs) if evidence.is_number else None,
        )

    def error(self, rows: Indices, *, are_known_corrected: bool = False) -> tuple[float, float, float]:
        """Return the share of `rows` that are wrong, or their RMSE, and its limits; NaN if nothing says."""
        known, unchecked, random, units = self.checks.split(rows)
        if not len(rows) or (len(unchecked) and units is None):
            return np.nan, np.nan, np.nan
        totals = np.full(3, 0.0 if are_known_corrected else self.found[known].sum())
        if len(unchecked) and units is not None:
            totals += len(unchecked) * np.array(self._mean_of(unchecked, random, units))
        if self.misfits is None:
            totals = _to_whole_rows(totals)
        means = totals / len(rows)
        value, low, high = (means if self.misfits is None else np.sqrt(means)).tolist()
        return value, low, high

    def _mean_of(self, unchecked: Indices, random: Indices, units: Indices) -> tuple[float, float, float]:
        even = _EVEN_PART * self.expected[unchecked].mean() or self.expected[random].mean() or 1.0
        worst = None
        if self.misfits is not None:
            worst = max(upper_tail_mean(self.misfits[unchecked], units.max() + 1), self.found[random].max())
        expected, of_unchecked = self.expected[random] + even, self.expected[unchecked] + even
        # A check of which more was expected than of any unchecked row must not outweigh those like them.
        weights = self.checks.weights[random] * np.minimum(of_unchecked.max() / expected, 1)
        return ratio_estimate(self.found[random], expected, weights, units, of_unchecked, worst)


@attrs.frozen(eq=False)
class Truths:
    """What the true shares of the classes, or the true mean, are estimated from.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        The truth of a known row, and the model's value for another.
    residuals : ndarray of shape (n_random_rows, n_columns)
        For each random check, in the order of the rows, the truth minus the model's value without it.
    distances, unexplained : ndarray of shape (n_rows,) or None
        How far each number still is from its out-of-fold model, and the part that may be an unseen error.
    names : ndarray of shape (n_columns,)
        The classes, or ``"mean"``.
    """

    checks: RandomChecks
    items: Indices
    values: Floats
    residuals: Floats
    distances: Floats | None
    unexplained: Floats
    names: NDArray[Any]

    @classmethod
    def of(cls, evidence: Evidence, posterior: LabelPosterior, classes: NDArray[Any] | None) -> Self:
        """Return them for every row."""
        held_out, n_rows = posterior.held_out, len(evidence.first)
        truth, values = posterior.outputs.reshape(n_rows, -1), held_out.outputs.reshape(n_rows, -1).copy()
        checks = RandomChecks.of(held_out)
        is_random = checks.weights > 0
        residuals = truth[is_random] - values[is_random]
        values[held_out.is_known] = truth[held_out.is_known]
        distances, unexplained = None, held_out.unexplained
        if classes is None:
            # What the model has already taken off a label's distance can no longer bias the mean.
            before = np.abs(evidence.first - evidence.outputs)
            distances = np.minimum(before, np.abs(held_out.outputs - evidence.outputs))
            unexplained = unexplained * distances / np.maximum(before, 1e-300)
        return cls(
            checks,
            evidence.items,
            values,
            residuals,
            distances,
            unexplained,
            np.array(["mean"], dtype=object) if classes is None else classes,
        )

    def estimate(self, rows: Indices) -> tuple[Interval, int]:
        """Return the estimates for the items of `rows`, each counted once, and how many were checked."""
        rows = rows[first_rows(self.items[rows])]
        known, unchecked, random, units = self.checks.split(rows)
        if not len(rows) or (len(unchecked) and units is None):
            return Interval(*np.full((3, len(self.names)), np.nan)), len(known)
        totals = np.tile(self.values[known].sum(axis=0), (3, 1))
        if len(unchecked) and units is not None:
            totals += len(unchecked) * self._mean_of(unchecked, random, units)
        if self.distances is None:
            totals = _to_whole_rows(totals)
        return Interval(*totals / len(rows)), len(known)

    def _mean_of(self, unchecked: Indices, random: Indices, units: Indices) -> Floats:
        unseen = None
        if self.distances is not None:
            n_units, distances = units.max() + 1, self.distances[unchecked]
            # A check that had met one of the farthest labels might have found all its excess to be error.
            excess = upper_tail_mean(distances, n_units) - distances.mean()
            # And each label unlike all the checks, half of whose distance is unexplained, may be all error.
            unseen = max(excess, 2 * n_units * self.unexplained[unchecked].mean())
        residuals = self.residuals[np.searchsorted(np.flatnonzero(self.checks.weights), random)]
        weights = self.checks.weights[random]
        means = np.array(difference_estimate(residuals, weights, units, self.values[unchecked], unseen))
        if self.distances is None:
            means = means.clip(0, 1)
            means[0] /= means[0].sum()
            means[1] = np.minimum(means[0], means[1])
        return means


def _to_whole_rows(counts: Floats) -> Floats:
    """Return an estimated count with its two limits rounded outwards, which matters if few rows are left."""
    value, low, high = counts
    return np.array([value, np.floor(low + 1e-9), np.abs(np.ceil(high - 1e-9))])
