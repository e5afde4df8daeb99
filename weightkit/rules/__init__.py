"""The rules, one file for each of the four principles, and the bases for writing your own."""

from weightkit.core import Constraint, Factor, Level, Rule
from weightkit.rules.balance import Clip
from weightkit.rules.error import ErrorUpweight
from weightkit.rules.gap import AgreementBonus, GapPenalty, SourceTrust, disagreement
from weightkit.rules.gated import GatedGapPenalty
from weightkit.rules.target import (
    FineTune,
    HoldShares,
    SourceCorrection,
    SourceDecay,
    TargetPreference,
    TargetRelief,
    TargetSchedule,
    TargetUpweight,
    Transferability,
)
from weightkit.rules.trust import LabelTrust

__all__ = [
    "AgreementBonus",
    "Clip",
    "Constraint",
    "ErrorUpweight",
    "Factor",
    "FineTune",
    "GapPenalty",
    "GatedGapPenalty",
    "HoldShares",
    "LabelTrust",
    "Level",
    "Rule",
    "SourceCorrection",
    "SourceDecay",
    "SourceTrust",
    "TargetPreference",
    "TargetRelief",
    "TargetSchedule",
    "TargetUpweight",
    "Transferability",
    "disagreement",
]
