"""Arithmetic on log-weights. A weight of exactly 0 is ``-inf``."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from weightkit.core.arrays import Floats, Indices, Mask
from weightkit.core.errors import WeightError


def as_slice(rows: Indices) -> slice | Indices:
    """Return ascending row numbers as a slice if they are consecutive, since a slice copies nothing."""
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


def to_log(weights: ArrayLike) -> Floats:
    """Return ``ln(weights)``, with ``-inf`` and no warning for a weight of 0."""
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(weights, dtype=np.float64))


def log_total(log_weights: Floats) -> float:
    """Return the logarithm of the weights' sum: ``-inf`` if there are none, or all are 0."""
    largest = log_weights.max(initial=-np.inf)
    if largest == -np.inf:
        return -np.inf
    return float(largest + np.log(np.exp(log_weights - largest).sum()))


def normalise(log_weights: Floats) -> Floats:
    """Return log-weights whose weights sum to 1."""
    return normalise_both(log_weights)[0]


def normalise_both(log_weights: Floats) -> tuple[Floats, Floats]:
    """Return log-weights whose weights sum to 1, and those weights."""
    # Two steps, since adding the small logarithm to a huge largest value would round it away.
    shifted: Floats = log_weights - log_weights.max()
    weights = np.exp(shifted)
    total = weights.sum()
    shifted -= np.log(total)
    weights *= 1 / total
    return shifted, weights


def to_weights(log_weights: Floats, total: float = 1.0) -> Floats:
    """Return weights that sum to `total`, however small the log-weights are."""
    weights: Floats = log_weights - log_weights.max()
    np.exp(weights, out=weights)
    weights *= total / weights.sum()
    return weights


def with_share(log_weights: Floats, rows: Mask, share: float) -> Floats:
    """Rescale so that `rows` hold `share` of the weight, keeping the proportions on either side.

    If either side holds no weight there is nothing to trade, and the input comes back.
    """
    inside, outside = log_total(log_weights[rows]), log_total(log_weights[~rows])
    if -np.inf in (inside, outside):
        return log_weights
    log_share, log_rest = to_log([share, 1 - share])
    shift: Floats = np.where(rows, log_share - inside, log_rest - outside)
    return log_weights + shift


def effective_size(weights: Floats, mass: Floats) -> float:
    """Return Kish's effective sample size, ``(Σw)² / Σ(w²/mass)``: a row of mass 3 counts as three."""
    shares = weights / weights.sum()
    return float(1 / (shares @ (shares / mass)))


def checked(
    values: ArrayLike, n_rows: int, author: str | Callable[[], str], *, all_zero_ok: bool = False
) -> Floats:
    """Return `values` as log-weights, or raise a `WeightError` that names `author`, which may be lazy."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.shape != (n_rows,):
        fault = (
            f"returned {type(values).__name__} of shape {array.shape} and type {array.dtype}. "
            f"Return one number per row, shape ({n_rows},)."
        )
    elif not (largest := array.max()) < np.inf:
        value, found = ("NaN", np.isnan(array)) if np.isnan(largest) else ("+inf", array == np.inf)
        fault = (
            f"returned {value} for {found.sum()} of {n_rows} rows, first for row {found.argmax()}. "
            "Return finite numbers, or -inf for a weight of 0; look for 0 * inf and for a division by 0."
        )
    elif largest == -np.inf and not all_zero_ok:
        fault = "set every weight to zero. Leave at least one row above -inf."
    else:
        return array.astype(np.float64, copy=False)
    raise WeightError(f"{author if isinstance(author, str) else author()} {fault}")
