"""A gap penalty that reads probabilities."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, Factor, Floats, Principle, Round, Task, number
from weightkit_robust.rare_classes import rarity


@attrs.frozen
class SoftGapPenalty(Factor):
    """Lower each row by how far apart the source's and the target's own learners put its probabilities.

    The term is ``rho · ½·Σ_c |p_S(c) − p_T(c)|``. For learners that are always certain it equals
    `weightkit.rules.GapPenalty`; for others, a row near both boundaries is no longer punished in full
    for falling on different sides of them.

    The target's learner has seen too little of a rare class to agree on it, so round by round the class would
    lose its weight. The rows of a class that is at most 40% as common as the commonest therefore get
    the mean distance of the other rows.

    Parameters
    ----------
    rho : float, at most 0
        The term of a row on which the learners are certain of different classes.

    Examples
    --------
    >>> import weightkit as wk
    >>> wk.schemes.gapboost().replace(gap=SoftGapPenalty(rho=-1.0)).rules["gap"].rho
    -1.0
    """

    principle: ClassVar[Principle] = "gap"
    waiver: ClassVar[str] = "learners that agree at 0.99 and 0.6 are further apart than two at 0.51 and 0.49"
    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION
    default_name: ClassVar[str] = "gap"

    rho: float = attrs.field(default=math.log(0.5), validator=number(high=0))

    def log_factor(self, round: Round) -> Floats:
        difference = round.fit("source").probabilities - round.fit("target").probabilities
        distance: Floats = np.abs(difference).sum(axis=1) / 2
        is_rare = rarity(round.sample) > 1
        if is_rare.any():
            distance[is_rare] = round.mean(distance[~is_rare], ~is_rare)
        return self.rho * distance
