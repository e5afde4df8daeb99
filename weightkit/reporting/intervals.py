"""Student's t intervals, and what an interval says about an effect."""

import math
from typing import Literal, TypeAlias

from scipy.special import stdtrit

from weightkit.core import Floats

LEVEL = 0.95

Answer: TypeAlias = Literal["helps", "hurts", "cannot tell"]


def t_margin(variance: float, freedom: float, picked_from: int = 1) -> float:
    """Return half the width of the interval around an estimate that has this variance.

    If the estimate is the best of `picked_from`, Bonferroni's correction widens the interval.
    """
    tail = (1 - LEVEL) / 2 / picked_from
    return float(stdtrit(freedom, 1 - tail)) * math.sqrt(variance)


def mean_interval(values: Floats) -> tuple[float, float, float]:
    """Return the mean of independent values and the limits of its interval; NaN where there are too few.

    Examples
    --------
    >>> import numpy as np
    >>> [round(each, 2) for each in mean_interval(np.array([1.0, 2.0, 3.0]))]
    [2.0, -0.48, 4.48]
    """
    n = len(values)
    mean = float(values.mean()) if n else math.nan
    margin = t_margin(values.var(ddof=1) / n, n - 1) if n > 1 else math.nan
    return mean, mean - margin, mean + margin


def answer_between(low: float, high: float) -> Answer:
    """Return on which side of 0 the interval of a gain lies."""
    if low > 0:
        return "helps"
    return "hurts" if high < 0 else "cannot tell"
