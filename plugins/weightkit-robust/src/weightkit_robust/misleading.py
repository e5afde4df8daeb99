"""Removing the source rows that the target contradicts."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import (
    CLASSIFICATION,
    Combiner,
    Floats,
    MemberOutputs,
    Principle,
    Round,
    Sample,
    Task,
    fills,
    number,
    tasks_of,
    to_log,
)
from weightkit.parts import WeightedMean
from weightkit_robust.rare_classes import rarity


@attrs.frozen
class DropMisleading:
    """Zero, once, the source rows that the target's own learner gets most confidently wrong.

    After Jiang and Zhai (2007). The wrong rows go in order of the probability that the learner gives their
    label, lowest first. Rows tied at the cut, and a heavy row that straddles it, lose the same part of
    their weight. A class that the target lacks cannot be judged, so its rows stay. The learner seldom
    predicts a class that is at most 40% as common as the commonest, so the probability of such a label
    is first multiplied by the ratio of their sizes. That is our addition.

    The first member is fitted before any rule acts: `SkipFirst` keeps it out of the prediction.

    Parameters
    ----------
    fraction : float between 0 and 1
        How many of the wrong source rows to remove.
    k : int, optional
        Remove no more than this many rows. With ``fraction=1`` it is Jiang and Zhai's k.

    Examples
    --------
    >>> import weightkit as wk
    >>> list(wk.Scheme([wk.rules.ErrorUpweight(), DropMisleading(fraction=1.0, k=100)]).rules)
    ['error', 'misleading']
    """

    principle: ClassVar[Principle] = "target"
    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION
    default_name: ClassVar[str] = "misleading"

    fraction: float = attrs.field(default=0.5, validator=number(0, 1))
    k: int | None = attrs.field(default=None, validator=number(low=0, whole=True, optional=True))

    def start(self, sample: Sample) -> bool:
        """Return the state, which is true until the rows have been removed."""
        return True

    def update(self, log_weights: Floats, round: Round, state: bool | None) -> tuple[Floats, None]:
        sample = round.sample
        if not state or not sample.sources:
            return log_weights, None
        target_fit = round.fit("target")
        judged = (
            sample.rows("source") & (log_weights > -np.inf) & np.isin(sample.y, sample.y[target_fit.rows])
        )
        of_label = target_fit.label_probabilities * rarity(sample)
        is_excused = of_label > target_fit.probabilities.max(axis=1)
        wrong = np.flatnonzero(judged & (target_fit.predictions != sample.y) & ~is_excused)
        # Rounded, so that equal rows stay tied wherever they stand in the sample.
        tie = np.unique(of_label[wrong].round(12), return_inverse=True)[1]
        mass = np.bincount(tie, sample.mass[wrong])
        budget = min(self.fraction * mass.sum(), math.inf if self.k is None else self.k)
        kept = ((mass.cumsum() - budget) / mass).round(9).clip(0, 1)
        lowered = log_weights.copy()
        lowered[wrong] += to_log(kept)[tie]
        return lowered, None


@attrs.frozen
class SkipFirst:
    """Leave out the first member, which no rule has shaped, unless it is the only one.

    Parameters
    ----------
    of : Combiner
        How the other members are combined.

    Examples
    --------
    >>> import numpy as np
    >>> SkipFirst().weigh(votes=np.array([3.0, 1.0, 2.0]), errors=np.zeros(3)).tolist()
    [0.0, 1.0, 2.0]
    """

    of: Combiner = attrs.field(default=WeightedMean(), validator=fills("combiner"))

    @property
    def tasks(self) -> frozenset[Task]:
        return tasks_of(self.of)

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        first = min(1, len(votes) - 1)
        return np.concatenate([np.zeros(first), self.of.weigh(votes[first:], errors[first:])])

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        return self.of.combine(outputs, say)
