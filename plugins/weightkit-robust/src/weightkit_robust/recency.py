"""Forgetting old rows."""

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Level, Round, number


@attrs.frozen
class Recency(Level):
    """Halve a row's weight with every `half_life` of its age: ``2^(−age / half_life)``.

    This is exponential forgetting, from no one paper.

    Parameters
    ----------
    half_life : float above 0
        In the column's unit, or in days if it holds durations.
    column : str
        The side column of ages.
    """

    fixed = True

    half_life: float = attrs.field(default=365.0, validator=number(above=0))
    column: str = "age"

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.column,)

    def log_level(self, round: Round, memory: None) -> Floats:
        age = pd.Series(round.sample.side[self.column]).infer_objects()
        if age.dtype.kind == "m":
            age = pd.to_timedelta(age) / pd.Timedelta(days=1)
        if age.dtype.kind not in "iuf" or not np.isfinite(age).all():
            raise DataError(
                f"Recency needs a number or a duration in every row of the side column {self.column!r}. "
                "Fill its blanks; if it holds dates, pass dates.max() - dates."
            )
        return np.asarray(np.log(0.5) * age.to_numpy(np.float64) / self.half_life)
