"""The parts that fill a scheme's slots, one file for each slot.

`Boosted`, the trainer that nests one scheme in another, calls the engine and so is `weightkit.Boosted`.
"""

from weightkit.parts.combiner import (
    LastHalf,
    LastMember,
    LowestError,
    SoftVote,
    StagewiseSum,
    WeightedMean,
    WeightedMedian,
    WeightedVote,
)
from weightkit.parts.error import CrossValidatedError, OverallError, TargetError
from weightkit.parts.initial import TargetShare, TargetWeight, Uniform
from weightkit.parts.loss import NaturalLoss, ProbabilityLoss, ScaledResidual, ZeroOneLoss
from weightkit.parts.matching import MatchedSource
from weightkit.parts.member import BestSource, JointFit
from weightkit.parts.stop import AfterRounds, Never, WhenPerfectOrChance, WhenSettled
from weightkit.parts.trainer import Resampled, Weighted
from weightkit.parts.vote import EqualVote, LogOddsVote

__all__ = [
    "AfterRounds",
    "BestSource",
    "CrossValidatedError",
    "EqualVote",
    "JointFit",
    "LastHalf",
    "LastMember",
    "LogOddsVote",
    "LowestError",
    "MatchedSource",
    "NaturalLoss",
    "Never",
    "OverallError",
    "ProbabilityLoss",
    "Resampled",
    "ScaledResidual",
    "SoftVote",
    "StagewiseSum",
    "TargetError",
    "TargetShare",
    "TargetWeight",
    "Uniform",
    "Weighted",
    "WeightedMean",
    "WeightedMedian",
    "WeightedVote",
    "WhenPerfectOrChance",
    "WhenSettled",
    "ZeroOneLoss",
]
