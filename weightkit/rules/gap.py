"""Rule 4: keep the performance gap between the domains small."""

import math
from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import Factor, Floats, Principle, Round, RowName, number, one_of
from weightkit.core.metrics import as_outputs, correlation
from weightkit.core.sample import ROW_NAMES


def disagreement(round: Round) -> Floats:
    """Return how far the source's own learner and the target's own learner differ on each row.

    In classification it is 1 where they differ, else 0. In regression it is ``|h_S − h_T|``, divided by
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


@attrs.frozen
class SourceTrust(Factor):
    """Lower whole sources by how little their labels follow the target's own learner.

    With r the correlation, within a source, between that learner's outputs and the labels, the term is
    ``2·ln(r / best r)``, and r counts as at least a hundredth of the best. A flipped or random source so
    all but drops out, at the cost of one small fit however many sources there are. This rule is weightkit's
    own, and only sets sources against each other, so it claims no principle.
    """

    def log_factor(self, round: Round) -> Floats:
        sample = round.sample
        term = np.zeros(sample.n_rows)
        if len(sample.sources) > 1:
            fit = round.fit("target")
            outputs = fit.predictions if sample.classes is None else fit.probabilities
            truth = as_outputs(sample)
            skills = [correlation(outputs[rows], truth[rows], sample.mass[rows]) for rows in sample.sources]
            if (best := max(skills)) > 0:
                for rows, skill in zip(sample.sources, skills, strict=True):
                    term[rows] = 2 * math.log(max(skill / best, 0.01))
        return term
