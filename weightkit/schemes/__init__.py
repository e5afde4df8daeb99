"""The algorithms, each only a composition of rules and parts."""

from weightkit.schemes.baselines import balanced, fixed_share, pooled, target_only
from weightkit.schemes.blend import weightkit_blend
from weightkit.schemes.classification import (
    adaboost,
    dynamic_tradaboost,
    gapboost,
    gapboost_agreement,
    multisource_tradaboost,
    tradaboost,
    transferboost,
)
from weightkit.schemes.gradient import (
    gradient_fine_tuning,
    gradient_gapboost,
    gradient_pooled,
    gradient_trust,
)
from weightkit.schemes.regression import adaboost_r2, gapboost_r, tradaboost_r2, two_stage_tradaboost_r2

__all__ = [
    "adaboost",
    "adaboost_r2",
    "balanced",
    "dynamic_tradaboost",
    "fixed_share",
    "gapboost",
    "gapboost_agreement",
    "gapboost_r",
    "gradient_fine_tuning",
    "gradient_gapboost",
    "gradient_pooled",
    "gradient_trust",
    "multisource_tradaboost",
    "pooled",
    "target_only",
    "tradaboost",
    "tradaboost_r2",
    "transferboost",
    "two_stage_tradaboost_r2",
    "weightkit_blend",
]
