"""Parts for the `combiner` slot: how the members' outputs become one prediction."""

from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import CLASSIFICATION, REGRESSION, Combiner, Floats, MemberOutputs, Task
from weightkit.core.rule import tasks_of
from weightkit.core.slots import fills


class _ByVote:
    __slots__ = ()

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        return votes if votes.any() else np.ones(len(votes))


@attrs.frozen
class WeightedVote(_ByVote):
    """Let each member vote for one class. A class's probability is its share of the votes."""

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        return outputs.vote_shares(say)


@attrs.frozen
class WeightedMean(_ByVote):
    """Average the members by their votes: their predictions, or in classification their probabilities."""

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        return outputs.mean(say)


@attrs.frozen
class SoftVote(WeightedMean):
    """Average the members' class probabilities by their votes."""

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION


@attrs.frozen
class WeightedMedian(_ByVote):
    """Take the lowest prediction that has at least half of the votes at or below it."""

    tasks: ClassVar[frozenset[Task]] = REGRESSION

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        voters = np.flatnonzero(say)
        predictions = outputs.predictions(voters.tolist()).T
        order = predictions.argsort(axis=1)
        votes_so_far = say[voters][order].cumsum(axis=1)
        position = (votes_so_far >= say.sum() * (0.5 - 1e-12)).argmax(axis=1)
        rows = np.arange(len(predictions))
        return np.asarray(predictions[rows, order[rows, position]], dtype=np.float64)


@attrs.frozen
class _Selection:
    """Hands some of the members to another combiner."""

    of: Combiner = attrs.field(validator=fills("combiner"))

    @property
    def tasks(self) -> frozenset[Task]:
        return tasks_of(self.of)

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        return self.of.combine(outputs, say)


@attrs.frozen
class LastHalf(_Selection):
    """Let only members ``ceil(K/2)`` to K vote, counting the K kept members from 1, as TrAdaBoost does.

    Parameters
    ----------
    of : Combiner
        How those members are combined.
    """

    of: Combiner = attrs.field(default=WeightedVote(), validator=fills("combiner"))

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        first = (len(votes) - 1) // 2
        return np.concatenate([np.zeros(first), self.of.weigh(votes[first:], errors[first:])])


@attrs.frozen
class LowestError(_Selection):
    """Let the first member with the lowest error predict alone.

    Parameters
    ----------
    of : Combiner
        How that member's output is read.
    """

    of: Combiner = attrs.field(default=WeightedMean(), validator=fills("combiner"))

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        return np.asarray(np.arange(len(errors)) == errors.argmin(), dtype=np.float64)


@attrs.frozen
class LastMember(_Selection):
    """Let the last member predict alone, for a scheme whose earlier rounds only prepare the weights.

    Parameters
    ----------
    of : Combiner
        How that member's output is read.
    """

    of: Combiner = attrs.field(default=WeightedMean(), validator=fills("combiner"))

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        return np.append(np.zeros(len(votes) - 1), 1.0)


@attrs.frozen
class StagewiseSum:
    """Mark a gradient scheme: each round adds a step to one running sum, and the last sum predicts.

    `GradientTransferClassifier` and `GradientTransferRegressor` run such a scheme.
    """

    def weigh(self, votes: Floats, errors: Floats) -> Floats:
        return LastMember().weigh(votes, errors)

    def combine(self, outputs: MemberOutputs, say: Floats) -> Floats:
        return outputs.mean(say)
