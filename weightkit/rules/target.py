"""Rule 3: prefer the target to the source."""

import math
from typing import ClassVar

import attrs
import numpy as np
from scipy.optimize import brentq

from weightkit.core import (
    Constraint,
    Factor,
    Floats,
    Indices,
    Level,
    Principle,
    Round,
    log_total,
    number,
    with_share,
)
from weightkit.limits import MAX_SPLITS

_LOWEST_LOG_BETA = -50.0


@attrs.frozen
class TargetRelief(Factor):
    """Spare the target rows another rule's penalty.

    The term is ``−fraction · round.term(of)`` on target rows. It holds no copy of that rule's settings,
    so it follows a grid over them, and does nothing once that rule is removed.

    Parameters
    ----------
    fraction : float between 0 and 1
        How much of the penalty to cancel: gapBoost's ``1 − ρ_T/ρ_S``.
    of : str
        The name, in the scheme, of the factor whose penalty is cancelled.
    """

    principle: ClassVar[Principle] = "target"
    default_name: ClassVar[str] = "target"

    fraction: float = attrs.field(default=1.0, validator=number(0, 1))
    of: str = "gap"

    def log_factor(self, round: Round) -> Floats:
        penalty = round.term(self.of)
        # A row that the other rule zeroed stays at zero.
        return -self.fraction * np.where(round.sample.rows("target") & np.isfinite(penalty), penalty, 0.0)


@attrs.frozen
class TargetPreference(Factor):
    """Raise every target row by a constant in each round.

    Parameters
    ----------
    rho : float, at least 0
        The term on target rows.
    """

    principle: ClassVar[Principle] = "target"

    rho: float = attrs.field(default=math.log(1.25), validator=number(low=0))

    def log_factor(self, round: Round) -> Floats:
        return np.where(round.sample.rows("source"), 0.0, self.rho)


@attrs.frozen
class TargetUpweight(Level):
    """Let every target row count as several source rows, from the first round on.

    Parameters
    ----------
    weight : float, at least 1
        The multiplier of a target row.
    """

    principle: ClassVar[Principle] = "target"
    fixed: ClassVar[bool] = True

    weight: float = attrs.field(default=4.0, validator=number(low=1))

    def log_level(self, round: Round, memory: None) -> Floats:
        return np.where(round.sample.rows("target"), math.log(self.weight), 0.0)


@attrs.frozen
class SourceDecay(Factor):
    """Lower the source rows that the member gets wrong, as TrAdaBoost does.

    The term on source rows is ``loss · ln b``, with ``b = 1 / (1 + sqrt(2·ln(n_S) / K))`` for K rounds.
    """

    principle: ClassVar[Principle] = "target"

    def log_factor(self, round: Round) -> Floats:
        log_b = -math.log1p(math.sqrt(2 * math.log(round.sample.size("source")) / round.n_rounds))
        return log_b * round.member.loss * round.sample.rows("source")


@attrs.frozen
class SourceCorrection(Factor):
    """Raise the source as much as another rule raises the target, as Dynamic TrAdaBoost does.

    The term on source rows is ``ln(Σ_T w·exp(term) / Σ_T w)``, so a flawless source keeps its share.
    It tempers the preference for the target, and claims no principle.

    Parameters
    ----------
    of : str
        The name, in the scheme, of the factor that raises the target.
    """

    of: str = "error"

    def log_factor(self, round: Round) -> Floats:
        target = round.sample.rows("target")
        before = log_total(round.log_weights[target])
        after = log_total((round.log_weights + round.term(self.of))[target])
        target_growth = after - before if after > -np.inf else 0.0
        return np.where(round.sample.rows("source"), target_growth, 0.0)


@attrs.frozen
class Transferability(Factor):
    """Move each source by how much it helps on the target, as TransferBoost does.

    The term on a source's rows is ``e_T(learner on T) − e_T(learner on that source and T)``.

    Parameters
    ----------
    n_folds : int, optional
        Measure both errors out-of-fold. The published form, the default, measures them in-sample, which
        leans against even a perfect source.
    """

    principle: ClassVar[Principle] = "target"
    waiver: ClassVar[str] = "a source that helps is raised, which lowers the target's share"

    n_folds: int | None = attrs.field(
        default=None, validator=number(low=2, high=MAX_SPLITS, whole=True, optional=True)
    )

    def log_factor(self, round: Round) -> Floats:
        sample = round.sample
        term = np.zeros(sample.n_rows)
        if sample.sources:
            alone = self._target_error(round, sample.indices("target"))
            for source in sample.sources:
                term[source] = alone - self._target_error(round, sample.with_target(source))
        return term

    def _target_error(self, round: Round, rows: Indices) -> float:
        if self.n_folds is None:
            return round.mean(round.fit(rows).loss_on("target"), "target")
        folds = list(round.held_out(rows, self.n_folds))
        losses = np.concatenate([fit.loss_on(fold) for fold, fit in folds])
        return round.mean(losses, np.concatenate([fold for fold, _ in folds]))


@attrs.frozen
class TargetSchedule(Constraint):
    """Raise the target's share in equal steps from ``n_T/n`` to 1, as two-stage TrAdaBoost.R2 does.

    Source rows are multiplied by ``β^loss``, with the loss of one plain fit and β solved for the next
    share. Rows with no loss cannot shrink that way, so an exact rescale of the source finishes the step.
    """

    principle: ClassVar[Principle] = "target"

    def project(self, log_weights: Floats, round: Round) -> Floats:
        sample = round.sample
        source, target = sample.rows("source"), sample.rows("target")
        steps_left = max(round.n_rounds - 2 - round.index, 0)
        source_share = sample.mass[source].sum() / sample.mass.sum() * steps_left / max(round.n_rounds - 1, 1)
        log_target = log_total(log_weights[target])
        if source_share == 0 or log_target == -np.inf:
            return with_share(log_weights, source, 0.0)
        wanted = log_target + math.log(source_share) - math.log(max(1 - source_share, 1e-300))
        if log_total(log_weights[source]) <= wanted:
            return log_weights
        loss = round.fit("all", plain=True).loss * source

        def excess(log_beta: float) -> float:
            return log_total(log_weights[source] + log_beta * loss[source]) - wanted

        reachable = excess(_LOWEST_LOG_BETA) < 0
        log_beta = brentq(excess, _LOWEST_LOG_BETA, 0.0, xtol=1e-14) if reachable else _LOWEST_LOG_BETA
        return with_share(log_weights + log_beta * loss, source, source_share)


@attrs.frozen
class HoldShares(Constraint):
    """Give the source and the target back the shares that they began the round with.

    Earlier rules then only move weight within each of the two. Of the levels, only the fixed ones count
    towards those shares. It claims no principle.
    """

    def project(self, log_weights: Floats, round: Round) -> Floats:
        held = log_weights.copy()
        for rows in (round.sample.rows("source"), round.sample.rows("target")):
            if (total := log_total(log_weights[rows])) > -np.inf:
                held[rows] += log_total(round.log_weights[rows]) - total
        return held


@attrs.frozen
class FineTune(Constraint):
    """Hand the target a larger share of the weight for the last rounds. It is ours, from no paper.

    Parameters
    ----------
    after : float between 0 and 1
        The fraction of the rounds that pass first. The first round always does.
    share : float between 0 and 1
        The least share that the target then holds. 1 leaves the source out.
    """

    principle: ClassVar[Principle] = "target"

    after: float = attrs.field(default=0.75, validator=number(0, 1))
    share: float = attrs.field(default=1.0, validator=number(0, 1))

    def project(self, log_weights: Floats, round: Round) -> Floats:
        target = ~round.sample.rows("source")
        is_early = round.index + 1 < self.after * round.n_rounds
        if is_early or math.exp(log_total(log_weights[target])) > self.share:
            return log_weights
        return with_share(log_weights, target, self.share)
