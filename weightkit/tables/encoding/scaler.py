"""Putting a table's numbers on one scale for a linear model, whatever their tails."""

from typing import Any, Self

import attrs
import numpy as np

from weightkit.core import Floats

_LIGHT_TAIL = 4.0  # In interquartile ranges: 5.4 deviations of a normal column.
_MIN_EMBEDDING_WIDTH = 50


@attrs.frozen(eq=False)
class Scaler:
    """Compresses the tails of the `scaled` columns and standardises them; adds indicators for `flagged`."""

    scaled: Any
    flagged: Any
    median: Floats
    spread: Floats
    mean: Floats
    gain: Floats

    @classmethod
    def fit(cls, encoded: Any, scaled: Any) -> Self:
        """Fit on the columns of `encoded` at the positions `scaled`."""
        values = encoded[:, scaled].astype(np.float64, copy=False)
        missing = np.isnan(values)
        values[:, missing.all(axis=0)] = 0.0
        median, spread = _median_and_spread(values, has_missing=bool(missing.any()))
        with np.errstate(over="ignore", invalid="ignore"):
            scaled_values = np.nan_to_num((values - median) / spread).clip(-1e6, 1e6)
        lowest, highest = scaled_values.min(axis=0), scaled_values.max(axis=0)
        is_two_valued = ((scaled_values == lowest) | (scaled_values == highest) | missing).all(axis=0)
        if _is_embedding(scaled_values, spread):  # One scale for all columns keeps their proportions.
            spread = np.full_like(spread, 100 * spread.max())
            compressed = _compress(values, median, spread)
            deviation = np.full_like(spread, np.sqrt(compressed.var(axis=0).mean()))
        else:
            has_light_tails = np.maximum(-lowest, highest) < _LIGHT_TAIL
            is_symmetric = np.abs(scaled_values.mean(axis=0)) < 0.15
            # Under a wide spread, asinh is all but straight.
            spread = np.where(has_light_tails & is_symmetric, 100 * spread, spread)
            compressed = _compress(values, median, spread)
            deviation = np.where(is_two_valued, np.ptp(compressed, axis=0), compressed.std(axis=0))
        gain = np.divide(1.0, deviation, out=np.zeros_like(deviation), where=deviation > 0)
        flagged = scaled[missing.any(axis=0) & ~missing.all(axis=0)]
        return cls(scaled, flagged, median, spread, compressed.mean(axis=0), gain)

    def transform(self, encoded: Any) -> Floats:
        """Return the scaled columns, and after them the indicators of missing values."""
        output = np.hstack([encoded, np.isnan(encoded[:, self.flagged])], dtype=np.float64)
        values = _compress(output[:, self.scaled], self.median, self.spread)
        values -= self.mean
        values *= self.gain
        output[:, self.scaled] = values
        return output


def _median_and_spread(values: Floats, *, has_missing: bool) -> tuple[Floats, Floats]:
    """Return each column's median and interquartile range. A constant column has an infinite spread."""
    quantile = np.nanquantile if has_missing else np.quantile
    low, median, high = quantile(values, [0.25, 0.5, 0.75], axis=0).reshape(3, -1)
    # A column that is mostly one value has no interquartile range, or one of rounding errors alone.
    noise = 1e-14 * np.abs(median)
    distances = np.abs(values - median)
    spread = np.where(high - low > noise, high - low, np.nanmean(distances, axis=0))
    spread = np.where(np.nanmax(distances, axis=0) > noise, spread, np.inf)
    return median, spread


def _is_embedding(scaled_values: Floats, spread: Floats) -> bool:
    """Tell whether the columns are many, continuous (few rows sit at the median) and alike in scale."""
    return bool(
        len(spread) >= _MIN_EMBEDDING_WIDTH
        and spread.max() < 30 * spread.min()
        and (scaled_values == 0).mean(axis=0).max() < 0.25
    )


def _compress(values: Floats, median: Floats, spread: Floats) -> Floats:
    """Return ``asinh((values - median) / spread)``, and 0 for NaN, in the memory of `values`."""
    with np.errstate(over="ignore", invalid="ignore"):
        values -= median
        values /= spread
    np.arcsinh(np.nan_to_num(values, copy=False), out=values)
    return values
