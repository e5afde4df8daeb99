"""Levels for the tests."""

from collections.abc import Callable

import attrs
import numpy as np

import weightkit as wk


@attrs.frozen
class Recency(wk.rules.Level):
    """Halve a row's weight with every `half_life` of its age."""

    needs = ("age",)
    fixed = True
    half_life: float = 365.0

    def log_level(self, round, memory):
        return -np.log(2) * round.sample.side["age"] / self.half_life


@attrs.frozen
class Stated(wk.rules.Level):
    """Whatever a function of the round says."""

    of: Callable

    def log_level(self, round, memory):
        return self.of(round)


@attrs.frozen
class StatedOnce(Stated):
    fixed = True


@attrs.frozen
class MeanLoss(wk.rules.Level):
    """Lower rows by their mean loss so far. It changes its memory in place, as a hurried author would."""

    def remember(self, round, memory):
        memory = memory or {"total": np.zeros(round.sample.n_rows), "count": 0}
        memory["total"] += round.member.loss
        memory["count"] += 1
        return memory

    def log_level(self, round, memory):
        return -memory["total"] / memory["count"]


@attrs.frozen
class RecentLoss(wk.rules.Level):
    """The manual's level with a memory."""

    decay: float = 0.9

    def remember(self, round, memory):
        loss = round.member.loss
        return loss if memory is None else self.decay * memory + (1 - self.decay) * loss

    def log_level(self, round, memory):
        return -memory


@attrs.frozen
class Easy(wk.rules.Level):
    """Weigh a row by the probability of its label."""

    def log_level(self, round, memory):
        return -round.ensemble.log_loss


@attrs.frozen
class EasyInBatch(Easy):
    """A stored reweighter names this class."""

    per_batch = True


@attrs.frozen
class KeepEasy(wk.rules.Level):
    """Leave out the quarter of the rows with the largest loss."""

    def log_level(self, round, memory):
        loss = round.member.log_loss
        return wk.core.to_log(loss <= np.quantile(loss, 0.75))


@attrs.frozen
class Temper(wk.rules.Constraint):
    """The manual's constraint."""

    power: float = 0.8

    def project(self, log_weights, round):
        return self.power * log_weights


def watching(read, kind=Stated):
    """Return a scheme that moves nothing, and the list of what `read` returned for each round."""
    seen = []

    def note(round):
        seen.append(read(round))
        return np.zeros(round.sample.n_rows)

    return either_task([kind(note)], stop=wk.parts.Never()), seen


def either_task(rules, **slots):
    return wk.Scheme(rules, **{"loss": wk.parts.NaturalLoss(), "combiner": wk.parts.WeightedMean(), **slots})
