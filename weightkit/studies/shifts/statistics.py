"""Paired differences within each cell of a shift map."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

CELL = ["shift", "n_labelled"]


def paired_differences(
    scores: pd.DataFrame, pairs: Mapping[str, tuple[str, str]], level: str
) -> pd.DataFrame:
    """Return the mean of the first method's score less the second's, for each cell and each named pair.

    `scores` has one column per method, and one row per cell and draw. The draws are independent, so the 95%
    interval is Student's. What the tables differ by counts as noise, which errs on the wide side.
    """
    rows = {
        (*cell, name): _estimate(draws[first] - draws[second])
        for cell, draws in scores.groupby(CELL, sort=False)
        for name, (first, second) in pairs.items()
    }
    index = pd.MultiIndex.from_tuples(list(rows), names=[*CELL, level])
    return pd.DataFrame(list(rows.values()), index, ["gain", "low", "high", "reading"])


def _estimate(differences: "pd.Series[float]") -> tuple[float, float, float, str]:
    values = differences.dropna().to_numpy()
    if not len(values):
        return np.nan, np.nan, np.nan, "fits failed"
    if np.abs(values).max() < 1e-12:
        return 0.0, 0.0, 0.0, "no change"
    mean = values.mean()
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    low, high = mean - margin, mean + margin
    return mean, low, high, "helps" if low > 0 else "hurts" if high < 0 else "cannot tell"
