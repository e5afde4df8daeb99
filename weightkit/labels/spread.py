"""How far off the predicted correction of each number is likely to be."""

from typing import NamedTuple

import numpy as np

from weightkit.core import Floats
from weightkit.labels.arrays import safe_scale, shrunken_means
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.learners.bayesian_linear import Prior

_LEAST_SPREAD = 0.4  # Of the average. A linear fit could otherwise predict none, or less.
_BLOCK_VARIANCES = (0.01, 0.1, 0.5)  # To try for the annotators, the columns of x and the waves in x alike.


class _Predictor(NamedTuple):
    """A value for each item, and the mean and the variance of its slope before any check."""

    values: Floats
    slope: float
    variance: float


def predict_spread(
    evidence: Evidence, design: Design, labels: Floats, to_model: Floats, corrections: Floats, misses: Floats
) -> Floats:
    """Return the deviation of each true correction about the predicted one.

    The sizes of the `misses`, which are the needed less the predicted `corrections` of the checked items, are
    regressed on what is known of every item. `to_model` is each label's step to the out-of-fold model. All
    are measured in the labels' scales.
    """
    n_items, checked = len(corrections), design.checked
    if not misses.any():
        return np.zeros(n_items)

    distances = _relative_sizes(to_model)
    predictors = [
        _Predictor(np.ones(n_items), slope=1.0, variance=1.0),
        _Predictor(shrunken_means(distances, evidence.annotators), slope=0.5, variance=0.25),
        _Predictor(distances - 1, slope=0.05, variance=0.03),
        _Predictor(-evidence.confidence, slope=0.3, variance=0.25),
        _Predictor(_relative_sizes(corrections - corrections.mean()) - 1, slope=0.0, variance=0.03),
        _Predictor(labels - labels.mean(), slope=0.0, variance=0.03),
    ]
    # A line is not followed far beyond the checks.
    terms = [
        values.clip(2 * values[checked].min() - 1, 2 * values[checked].max() + 1) for values, *_ in predictors
    ]
    design = design.with_blocks(terms, [evidence.annotators])
    mean = design.padded([each.slope for each in predictors])
    variances = [each.variance for each in predictors]
    priors = [Prior(mean, np.array([*variances, block, block, block]), 1.0) for block in _BLOCK_VARIANCES]

    relative = design.held_out_fit(design.problem(_relative_sizes(misses), logistic=False), priors)
    relative = np.maximum(relative, _LEAST_SPREAD)
    # On the checks, the spread is to have the mean square of the misses.
    return np.asarray(relative * np.sqrt(np.mean(misses**2) / np.mean(relative[checked] ** 2)))


def _relative_sizes(values: Floats) -> Floats:
    """Return the absolute values, scaled to a mean of 1."""
    sizes = np.abs(values)
    return np.asarray(sizes / safe_scale(sizes.mean()))
