"""Weighting rules that withstand misleading sources, rare classes and collapsing weights."""

import weightkit as wk
from weightkit_robust.classes import BalancedClasses, ClassBalance
from weightkit_robust.floor import EffectiveSizeFloor
from weightkit_robust.gap import SoftGapPenalty
from weightkit_robust.hard_rows import Focal, GroupDRO, JustTrainTwice
from weightkit_robust.misleading import DropMisleading, SkipFirst
from weightkit_robust.recency import Recency
from weightkit_robust.schemes import (
    gradient_focal,
    gradient_group_dro,
    gradient_just_train_twice,
    gradient_recency,
    jiang_zhai,
    robust_boost,
)

__all__ = [
    "BalancedClasses",
    "ClassBalance",
    "DropMisleading",
    "EffectiveSizeFloor",
    "Focal",
    "GroupDRO",
    "JustTrainTwice",
    "Recency",
    "SkipFirst",
    "SoftGapPenalty",
    "gradient_focal",
    "gradient_group_dro",
    "gradient_just_train_twice",
    "gradient_recency",
    "jiang_zhai",
    "robust_boost",
]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the rules, parts and schemes by name."""
    return {
        "soft_gap_penalty": SoftGapPenalty,
        "effective_size_floor": EffectiveSizeFloor,
        "class_balance": ClassBalance,
        "drop_misleading": DropMisleading,
        "focal": Focal,
        "group_dro": GroupDRO,
        "just_train_twice": JustTrainTwice,
        "recency": Recency,
        "balanced_classes": BalancedClasses,
        "skip_first": SkipFirst,
        "robust_boost": robust_boost,
        "jiang_zhai": jiang_zhai,
        "gradient_focal": gradient_focal,
        "gradient_group_dro": gradient_group_dro,
        "gradient_just_train_twice": gradient_just_train_twice,
        "gradient_recency": gradient_recency,
    }
