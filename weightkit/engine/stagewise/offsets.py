"""An intercept of its own for each source whose labels lie clearly above or below the target's."""

import numpy as np

from weightkit.core import Floats, Indices, Sample
from weightkit.engine.stagewise.objectives import Objective, SquaredError, quantiles

_STANDARD_ERRORS = 3.0
_ERROR_PER_DEVIATION = 1.86  # A median's standard error times √n, over the median absolute deviation.


class Intercepts:
    """Refits the intercepts of a sum on fixed rows. All domains share one until their residuals part.

    Trees would spend their splits on an offset, and shrink the target towards the source all the same.

    Attributes
    ----------
    offsets : ndarray of shape (n_sources + 1, n_outputs)
        What each domain's scores have on top of the model's, by its code; so the target's, 0, come last.
    """

    def __init__(self, objective: Objective, labels: Floats, sample: Sample, rows: Indices) -> None:
        self._objective = objective
        self._labels = labels
        self._mass = sample.mass[rows]
        n_domains = len(sample.domains.source_names) + 1
        self.offsets = np.zeros((n_domains, labels.shape[1]))
        self._domains = sample.domains.codes[rows] % n_domains
        sizes = np.bincount(self._domains, self._mass, n_domains)
        self._reference = n_domains - 1 if sizes[-1] else sizes.argmax()
        self._may_part = isinstance(objective, SquaredError) and np.count_nonzero(sizes) > 1
        self._group_of_domain = np.full(n_domains, self._reference)
        self._groups: Indices | None = None

    def refit(
        self, scores: Floats, weights: Floats, step: int, *, moved: bool
    ) -> tuple[Floats, Floats] | None:
        """Return the constant to add to the model, and what to add to the rows' scores; None if nothing."""
        if self._may_part and step.bit_count() <= 1:  # Ever more rarely, as the residuals settle.
            self._part(scores, weights)
        if self._groups is None:
            shift = self._objective.shift(self._labels, scores, weights) if moved else None
            return None if shift is None else (shift, shift)
        shifts = self._objective.shifts(self._labels, scores, weights, self._groups, len(self.offsets))
        self.offsets += shifts[self._group_of_domain] - shifts[self._reference]
        return shifts[self._reference], shifts.take(self._groups, axis=0)

    def _part(self, scores: Floats, weights: Floats) -> None:
        domains, n_domains = self._domains, len(self.offsets)
        residuals = (self._labels - scores)[:, 0]
        centres = quantiles(residuals, weights, 0.5, domains, n_domains)
        distances = np.abs(residuals - centres[domains])
        deviation = quantiles(distances, weights, 0.5)[0]
        with np.errstate(invalid="ignore", divide="ignore"):  # A domain with no weight gives NaN, and stays.
            shares = weights / np.bincount(domains, weights)[domains]
            variances = np.bincount(domains, shares**2 / self._mass, n_domains)
            errors = _ERROR_PER_DEVIATION * deviation * np.sqrt(variances + variances[self._reference])
        parted = np.flatnonzero(np.abs(centres - centres[self._reference]) > _STANDARD_ERRORS * errors)
        if len(parted := parted[variances[parted] > 0]):
            self._group_of_domain[parted] = parted
            self._groups = self._group_of_domain[domains]
