"""Rule 4: keep the performance gap between the domains small."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import Factor, Floats, Principle, Round, RowName, number, one_of
from weightkit.core.sample import ROW_NAMES


def disagreement(round: Round) -> Floats:
    """Say how far the source's own learner and the target's own learner differ on each row.

    For classes it is 1 where they differ and 0 elsewhere. For numbers it is ``|h_S − h_T|``, divided by
    its largest value in the row's own domain.
    """
    sample = round.sample
    source, target = round.fit("source").predictions, round.fit("target").predictions
    if sample.task == "classification":
        return np.asarray(source != target, dtype=np.float64)
    distance = np.abs(source - target)
    distance[distance <= sample.resolution] = 0
    largest = np.where(
        sample.rows("target"),
        distance.max(where=sample.rows("target") & round.active, initial=0),
        distance.max(where=sample.rows("source") & round.active, initial=0),
    )
    scaled: Floats = np.divide(distance, largest, out=np.zeros(sample.n_rows), where=largest > 0)
    return scaled.clip(max=1)


@attrs.frozen
class GapPenalty(Factor):
    """Lower the rows on which the source's and the target's own learners disagree.

    The term is ``rho · d``, where d is `disagreement`.

    Parameters
    ----------
    rho : float, at most 0
        gapBoost's ρ_S. The default, ln ½, halves the weight of such a row in each round.
    """

    principle: ClassVar[Principle] = "gap"
    default_name: ClassVar[str] = "gap"

    rho: float = attrs.field(default=math.log(0.5), validator=number(high=0))

    def log_factor(self, round: Round) -> Floats:
        return self.rho * disagreement(round) if self.rho else np.zeros(round.sample.n_rows)


@attrs.frozen
class AgreementBonus(Factor):
    """Raise the target rows on which the source's and the target's own learners agree.

    The term is ``rho · (1 − d)``, where d is `disagreement`. Unlike the gap penalty with its sign flipped,
    it also raises the target as a whole.

    Parameters
    ----------
    rho : float, at least 0
        The ρ_T of gapBoost's agreement variant.
    """

    principle: ClassVar[Principle] = "gap"
    default_name: ClassVar[str] = "agreement"

    rho: float = attrs.field(default=math.log(2), validator=number(low=0))
    on: RowName = attrs.field(default="target", kw_only=True, validator=one_of(*ROW_NAMES))

    def log_factor(self, round: Round) -> Floats:
        return self.rho * (1 - disagreement(round)) if self.rho else np.zeros(round.sample.n_rows)
