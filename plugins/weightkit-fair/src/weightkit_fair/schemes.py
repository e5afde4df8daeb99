"""Gradient boosting under each of the plugin's rules."""

from collections.abc import Sequence
from typing import Any

from weightkit import Scheme, schemes
from weightkit_fair.rules import DemographicParity, EqualizedOdds, Reweighing


def gradient_demographic_parity(tolerance: float = 0.0, column: str = "subgroup") -> Scheme:
    """Gradient boosting on all rows, with the rule `DemographicParity`."""
    rule = DemographicParity(tolerance, column=column)
    return schemes.gradient_pooled().with_rule("demographic_parity", rule)


def gradient_equalized_odds(
    tolerance: float = 0.0, classes: Sequence[Any] | None = None, column: str = "subgroup"
) -> Scheme:
    """Gradient boosting on all rows, with the rule `EqualizedOdds`."""
    rule = EqualizedOdds(tolerance, classes, column=column)
    return schemes.gradient_pooled().with_rule("equalized_odds", rule)


def gradient_reweighing(column: str = "subgroup") -> Scheme:
    """Gradient boosting on all rows, with the rule `Reweighing`."""
    return schemes.gradient_pooled().with_rule("reweighing", Reweighing(column=column))
