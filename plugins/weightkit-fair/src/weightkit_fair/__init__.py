"""Weighting rules that close the gaps between subgroups, and scorers that measure those gaps."""

import weightkit as wk
from weightkit_fair.rules import DemographicParity, EqualizedOdds, Reweighing
from weightkit_fair.schemes import gradient_demographic_parity, gradient_equalized_odds, gradient_reweighing
from weightkit_fair.scorers import odds_gap, parity_gap, worst_group_accuracy

__all__ = [
    "DemographicParity",
    "EqualizedOdds",
    "Reweighing",
    "gradient_demographic_parity",
    "gradient_equalized_odds",
    "gradient_reweighing",
    "odds_gap",
    "parity_gap",
    "worst_group_accuracy",
]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the rules and their schemes by name."""
    return {
        "demographic_parity": DemographicParity,
        "equalized_odds": EqualizedOdds,
        "reweighing": Reweighing,
        "gradient_demographic_parity": gradient_demographic_parity,
        "gradient_equalized_odds": gradient_equalized_odds,
        "gradient_reweighing": gradient_reweighing,
    }
