"""How far each source's labels lie above or below the target's, in a regression."""

import numpy as np

from weightkit.core import Floats, Indices, Sample
from weightkit.core.metrics import is_partly_unshifted
from weightkit.engine.stagewise.objectives import quantiles

_STANDARD_ERRORS = 3.0
_ERROR_PER_DEVIATION = 1.86  # A median's standard error times √n, over the median absolute deviation.
_FAR = 4.0  # In median absolute deviations. Noise alone puts many rows near 0 beside a smaller offset.


def domain_offsets(residuals: Floats, sample: Sample, rows: Indices) -> Floats:
    """Return each domain's median residual on `rows` less the target's, or 0 if that may be chance.

    It is 0 too if it is large and part of the target does not show it, as when part of the source is faulty.
    A domain's code indexes the result, so the target comes last. If it has none of the rows, the largest
    source stands in for it.
    """
    n_domains = len(sample.domains.source_names) + 1
    domains, mass = sample.domains.codes[rows] % n_domains, sample.mass[rows]
    sizes = np.bincount(domains, mass, n_domains)
    reference = -1 if sizes[-1] else sizes.argmax()
    medians = quantiles(residuals, mass, 0.5, domains, n_domains)
    [deviation] = quantiles(np.abs(residuals - medians[domains]), mass, 0.5)
    offsets = medians - medians[reference]
    evidence = np.abs(offsets) * np.sqrt(sizes / (sizes + sizes[reference]) * sizes[reference])
    offsets = np.where(evidence > _STANDARD_ERRORS * _ERROR_PER_DEVIATION * deviation, offsets, 0.0)
    of_reference = domains == reference % n_domains
    for domain in np.flatnonzero(np.abs(offsets) > _FAR * deviation):
        differences = medians[domain] - residuals[of_reference]
        if is_partly_unshifted(differences, offsets[domain], mass[of_reference]):
            offsets[domain] = 0.0
    return offsets
