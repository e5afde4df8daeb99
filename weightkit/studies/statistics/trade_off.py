"""Which methods no other beats when there are several scores."""

import numpy as np
import pandas as pd

from weightkit.studies.statistics.analysis import without_rounding


def front(scores: pd.DataFrame) -> list[str]:
    """Return the Pareto front of methods (rows): those that no other betters in one score and equals in all.

    Higher is better. Of methods that tie in every score, the first stands for all.

    Examples
    --------
    >>> front(pd.DataFrame({"accuracy": [0.9, 0.8, 0.7], "fairness": [0.1, 0.5, 0.4]}, ["a", "b", "c"]))
    ['a', 'b']
    """
    distinct = scores.dropna().apply(without_rounding).drop_duplicates()
    values = distinct.to_numpy()
    # Every row is at least as good as itself.
    n_as_good = [np.all(values >= row, axis=1).sum() for row in values]
    return [name for name, count in zip(distinct.index, n_as_good, strict=True) if count == 1]
