"""Schemes built from the plugin's rules."""

import math

import attrs

from weightkit import Scheme, parts, rules, schemes
from weightkit_robust.classes import BalancedClasses, ClassBalance
from weightkit_robust.floor import EffectiveSizeFloor
from weightkit_robust.gap import SoftGapPenalty
from weightkit_robust.hard_rows import Focal, GroupDRO, JustTrainTwice
from weightkit_robust.misleading import DropMisleading, SkipFirst
from weightkit_robust.recency import Recency


def robust_boost(
    rho: float = math.log(0.5), floor: float = 0.5, drop: float = 0.5, *, balance_classes: bool = True
) -> Scheme:
    """Boosting with a soft gap penalty, no misleading rows, balanced classes and no collapse of the weights.

    The members' probabilities are averaged by their votes, without the first member's.

    Parameters
    ----------
    rho : float, at most 0
        The `SoftGapPenalty` on source rows.
    floor : float between 0 and 1
        The `EffectiveSizeFloor` within each domain, before the classes are balanced.
    drop : float between 0 and 1
        The fraction for `DropMisleading`.
    balance_classes : bool
        Use `ClassBalance` and `BalancedClasses`. They trade plain accuracy for balanced accuracy.

    Examples
    --------
    >>> list(robust_boost().rules)
    ['error', 'gap', 'misleading', 'floor', 'classes']
    """
    scheme = Scheme(
        rules=[
            rules.ErrorUpweight(),
            SoftGapPenalty(rho, on="source"),
            DropMisleading(drop),
            EffectiveSizeFloor(floor, per_domain=True),
        ],
        combiner=SkipFirst(),
    )
    if not balance_classes:
        return scheme
    # Last, or the floor would take a rare class's large weights for a collapse and undo the balance.
    return attrs.evolve(scheme.with_rule("classes", ClassBalance()), initial=BalancedClasses())


def jiang_zhai(fraction: float = 0.5, k: int | None = None) -> Scheme:
    """One fit on all rows but the misleading ones, with no boosting.

    The first of its two rounds finds the rows, and the member of the second predicts.

    Parameters
    ----------
    fraction, k
        As in `DropMisleading`.

    Examples
    --------
    >>> list(jiang_zhai().rules)
    ['misleading']
    """
    return attrs.evolve(
        schemes.pooled(), rules=[DropMisleading(fraction, k)], stop=parts.AfterRounds(2), combiner=SkipFirst()
    )


def gradient_focal(gamma: float = 2.0) -> Scheme:
    """Gradient boosting on all rows, with the rule `Focal`."""
    return schemes.gradient_pooled().with_rule("focal", Focal(gamma))


def gradient_group_dro(eta: float = 0.1, column: str = "subgroup") -> Scheme:
    """Gradient boosting on all rows, with the rule `GroupDRO`."""
    return schemes.gradient_pooled().with_rule("group_dro", GroupDRO(eta, column))


def gradient_just_train_twice(upweight: float | None = None) -> Scheme:
    """Gradient boosting on all rows, with the rule `JustTrainTwice`."""
    return schemes.gradient_pooled().with_rule("just_train_twice", JustTrainTwice(upweight))


def gradient_recency(half_life: float = 365.0, column: str = "age") -> Scheme:
    """Gradient boosting on all rows, with the rule `Recency`."""
    return schemes.gradient_pooled().with_rule("recency", Recency(half_life, column))
