"""Parts for the `initial` slot: where the weights start."""

import attrs
import numpy as np

from weightkit.core import Floats, Sample, number, with_share


@attrs.frozen
class Uniform:
    """Start every row at the same weight, times its `sample_weight`."""

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        return np.log(sample.mass)


@attrs.frozen
class TargetShare:
    """Start the target at a fixed share of the weight, spread evenly within the target and the source.

    Parameters
    ----------
    share : float between 0 and 1
        0.5 weights the two equally, and 1 leaves the source out.
    """

    share: float = attrs.field(default=0.5, validator=number(0, 1))

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        return with_share(np.log(sample.mass), ~sample.rows("source"), self.share)


@attrs.frozen
class TargetWeight:
    """Start each target row at a multiple of a source row's weight.

    Parameters
    ----------
    weight : float above 0
        How many source rows one target row counts as.
    """

    weight: float = attrs.field(default=2.0, validator=number(above=0))

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        return np.log(sample.mass) + np.where(sample.rows("target"), np.log(self.weight), 0.0)
