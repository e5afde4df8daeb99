"""The published algorithms for regression. Each takes `loss`, the shape of its `ScaledResidual`."""

import attrs

from weightkit import parts
from weightkit.engine import Boosted
from weightkit.parts.loss import LossShape
from weightkit.rules import ErrorUpweight, HoldShares, TargetSchedule
from weightkit.scheme import Scheme
from weightkit.schemes.classification import LN_2, adaboost, gapboost, tradaboost


def adaboost_r2(loss: LossShape = "linear") -> Scheme:
    """AdaBoost.R2: AdaBoost on scaled residuals, predicting the weighted median.

    Drucker (1997).

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}
    """
    return attrs.evolve(
        adaboost(), loss=parts.ScaledResidual(loss), combiner=parts.WeightedMedian(), counterpart="adaboost"
    )


def tradaboost_r2(loss: LossShape = "linear") -> Scheme:
    """TrAdaBoost.R2: TrAdaBoost on scaled residuals, predicting the weighted median of the last half.

    Pardoe and Stone (2010).

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}
    """
    return attrs.evolve(
        tradaboost(),
        loss=parts.ScaledResidual(loss),
        combiner=parts.LastHalf(parts.WeightedMedian()),
        counterpart="tradaboost",
    )


def two_stage_tradaboost_r2(
    loss: LossShape = "linear", *, inner_rounds: int = 10, n_folds: int = 5
) -> Scheme:
    """Two-stage TrAdaBoost.R2: step from pooled to target-only, and keep the best stage.

    Each round is a stage. Its member is AdaBoost.R2 with the source's weights frozen, and the member with
    the lowest cross-validated error on the target predicts. Pardoe and Stone (2010).

    Parameters
    ----------
    loss : {"linear", "square", "exponential"}
    inner_rounds : int
        The rounds of each stage's AdaBoost.R2.
    n_folds : int
        The folds of the target rows that score a stage.
    """
    frozen_source = attrs.evolve(
        adaboost_r2(loss), rules={"error": ErrorUpweight(on="target"), "hold": HoldShares()}
    )
    return Scheme(
        rules={"schedule": TargetSchedule()},
        trainer=Boosted(frozen_source, inner_rounds),
        loss=parts.ScaledResidual(loss),
        error=parts.CrossValidatedError(n_folds),
        vote=parts.EqualVote(),
        combiner=parts.LowestError(),
        counterpart="tradaboost",
    )


def gapboost_r(
    rho_source: float = -LN_2,
    rho_target: float = 0.0,
    gamma_max: float | None = None,
    loss: LossShape = "linear",
) -> Scheme:
    """gapBoostR: gapBoost's four rules on scaled residuals, predicting the weighted mean.

    Wang et al. (JMLR 2023), Algorithm 2.

    Parameters
    ----------
    rho_source, rho_target, gamma_max : float
        As in `gapboost`.
    loss : {"linear", "square", "exponential"}
    """
    return attrs.evolve(
        gapboost(rho_source, rho_target, gamma_max),
        loss=parts.ScaledResidual(loss),
        combiner=parts.WeightedMean(),
        counterpart="gapboost",
    )
