"""The published algorithms for classification."""

import math

import attrs

from weightkit import parts
from weightkit.core import SchemeError, check_number
from weightkit.rules import (
    AgreementBonus,
    Clip,
    ErrorUpweight,
    GapPenalty,
    SourceCorrection,
    SourceDecay,
    TargetRelief,
    Transferability,
)
from weightkit.scheme import Scheme

LN_2 = math.log(2)


def adaboost() -> Scheme:
    """AdaBoost (SAMME), which ignores the domains and stops as scikit-learn's does.

    Each round adds ``vote · miss`` to the log-weights. Freund and Schapire (1997); Zhu et al. (2009).

    Examples
    --------
    >>> list(adaboost().rules)
    ['error']
    """
    return Scheme(
        rules={"error": ErrorUpweight()},
        vote=parts.LogOddsVote(perfect=1.0),
        stop=parts.WhenPerfectOrChance(),
        counterpart="adaboost_r2",
    )


def tradaboost(*, soft: bool = False) -> Scheme:
    """TrAdaBoost: raise the wrong target rows, lower the wrong source rows, and let the last half vote.

    Target rows get ``vote · miss``, with the vote from the target's error, and source rows ``miss · ln b``.
    Dai, Yang, Xue and Yu (2007).

    Parameters
    ----------
    soft : bool
        Use ``1 − p(true class)`` for a miss. With a tiny target the error is often 0, and nothing else moves.
    """
    return Scheme(
        rules={"error": ErrorUpweight(on="target"), "decay": SourceDecay()},
        loss=parts.ProbabilityLoss() if soft else parts.ZeroOneLoss(),
        error=parts.TargetError(),
        combiner=parts.LastHalf(),
        counterpart="tradaboost_r2",
    )


def dynamic_tradaboost(*, soft: bool = False) -> Scheme:
    """Dynamic TrAdaBoost: TrAdaBoost, corrected so that a flawless source keeps its share.

    Al-Stouhi and Reddy (2011). `soft` is as in `tradaboost`.
    """
    return tradaboost(soft=soft).with_rule("correction", SourceCorrection(of="error"))


def multisource_tradaboost(*, soft: bool = False) -> Scheme:
    """Multi-source TrAdaBoost: each member is the best single source with the target, and all of them vote.

    Yao and Doretto (2010). `soft` is as in `tradaboost`.
    """
    return attrs.evolve(tradaboost(soft=soft), member=parts.BestSource(), combiner=parts.WeightedVote())


def transferboost(*, n_folds: int | None = None) -> Scheme:
    """TransferBoost: AdaBoost, with each source moved by how much it helps on the target.

    Every row gets ``vote · miss``, and each source its `Transferability`. Eaton and desJardins (2011).

    Parameters
    ----------
    n_folds : int, optional
        Measure the transferability out-of-fold, and not in-sample as published.
    """
    return Scheme(
        rules={"error": ErrorUpweight(), "transferability": Transferability(n_folds)},
        counterpart="gapboost_r",
    )


def gapboost(rho_source: float = -LN_2, rho_target: float = 0.0, gamma_max: float | None = None) -> Scheme:
    """gapBoost: AdaBoost, with a penalty where the domains' own learners disagree, and a cap.

    Source rows get ``vote · miss + ρ_S · d`` and target rows ``vote · miss + ρ_T · d``, where d marks the
    disagreement. Wang, Mendez, Cai and Eaton (2019), Algorithm 1.

    Parameters
    ----------
    rho_source, rho_target : float
        The penalties, with ``rho_source ≤ rho_target ≤ 0``. The defaults are ln ½ and 0.
    gamma_max : float, optional
        The cap on a row's weight. The default is ``1/sqrt(n_T)``.

    Examples
    --------
    >>> print(gapboost(rho_source=-1.0, rho_target=-0.25))
    Scheme(
        rules={
            'error': ErrorUpweight(),
            'gap': GapPenalty(rho=-1.0),
            'target': TargetRelief(fraction=0.75),
            'clip': Clip(),
        },
    )
    """
    check_number("rho_source", rho_source, high=0)
    check_number("rho_target", rho_target)
    if not rho_source <= rho_target <= 0:
        cure = (
            "use gapboost_agreement for a bonus" if rho_target > 0 else "lower rho_source or raise rho_target"
        )
        raise SchemeError(
            f"gapBoost needs rho_source <= rho_target <= 0; got rho_source={rho_source:g} and "
            f"rho_target={rho_target:g}, so {cure}."
        )
    if gamma_max is not None:
        check_number("gamma_max", gamma_max, above=0)
    return Scheme(
        rules={
            "error": ErrorUpweight(),
            "gap": GapPenalty(rho_source),
            "target": TargetRelief(1 - rho_target / rho_source if rho_target else 1.0),
            "clip": Clip(gamma_max),
        },
        counterpart="gapboost_r",
    )


def gapboost_agreement(
    rho_source: float = -LN_2, rho_target: float = LN_2, gamma_max: float | None = None
) -> Scheme:
    """GapBoost's agreement variant, which also raises the target rows on which the learners agree.

    Target rows get ``vote · miss + ρ_T · (1 − d)``. Wang, Mendez, Cai and Eaton (2019), section 4.

    Parameters
    ----------
    rho_source, gamma_max : float
        As in `gapboost`.
    rho_target : float, at least 0
        The bonus. The default is ln 2.
    """
    check_number("gapboost_agreement's rho_target (for a penalty, use gapboost)", rho_target, low=0)
    return gapboost(rho_source, 0.0, gamma_max).with_rule(
        "agreement", AgreementBonus(rho_target), before="clip"
    )
