"""The further laws of a level."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from itertools import pairwise

import attrs
import numpy as np

from weightkit.core import (
    EmptyFitError,
    Fit,
    FitRequest,
    Floats,
    Labels,
    Level,
    Round,
    Rule,
    Trained,
    TransferWarning,
    normalise,
)
from weightkit.core.round import OpeningRound
from weightkit.core.rule import is_idle, scaled_logs
from weightkit.core.seeds import derive_seed
from weightkit.engine.fitter import Fitter
from weightkit.estimators.reweighter import Reweighter
from weightkit.scheme import Scheme
from weightkit.testing.cases import N_ROUNDS, Case
from weightkit.testing.copies import held_by, through_pickle
from weightkit.testing.laws import Outcome, agree, require
from weightkit.testing.rule_laws import Move, RuleChecker

_ABOVE_THE_FLOOR = -500.0
_REPEATS = 12


def rule_checker(
    rule: Rule, pools: Mapping[str, Labels], beside: Mapping[str, Rule] | None = None
) -> RuleChecker:
    """Return the checker for this kind of rule."""
    return (LevelChecker if isinstance(rule, Level) else RuleChecker)(rule, pools, beside)


class LevelChecker(RuleChecker):
    """Holds a level to its value, where a factor is held to its move."""

    laws = (*RuleChecker.laws, "level", "memory", "fixed", "per_batch")
    subject: Level

    def level(self) -> None:
        for case in self._uneven_cases():
            with self.trying(case) as sample:
                effect = np.zeros(sample.n_rows)
                for move in self.play(self.subject, case, sample):
                    require(
                        (np.isneginf(move.after) <= np.isneginf(move.before)).all(),
                        "it set a weight to zero for good. Return -inf from log_level, which is floored.",
                    )
                    effect += np.where(np.isneginf(move.before), np.nan, move.after - move.before)
                    if move.old_state is None or not self.subject.fixed:
                        stated = self._stated(move)
                    rows = np.isfinite(effect) & (stated > stated.max() + _ABOVE_THE_FLOOR)
                    require(
                        not rows.any() or np.ptp((effect - stated)[rows]) < 1e-6,
                        "its moves do not add up to its level. Leave update and start to the base class.",
                    )
        if not self.subject.fixed:
            case = next(case for case in self.cases if not case.uneven)
            with self.trying(case), suppress(EmptyFitError):
                spreads = self._spreads_on_one_member(case)[_REPEATS // 2 :]
                grows = len(spreads) > 1 and all(
                    later > earlier + 1e-6 for earlier, later in pairwise(spreads)
                )
                require(
                    not grows or spreads[-1] < 1.5 * spreads[0],
                    "it kept growing while the member stayed the same. round.weights already hold its own "
                    "effect, so leave them out of log_level.",
                )

    def memory(self) -> None:
        for _, move in self.moves:
            memory = self.subject.memory_in(move.state)
            if memory is not None:
                require(
                    not any(isinstance(held, Round | Fit) for held in held_by(memory)),
                    "It remembers a fit or a round, and so all the rows. Keep only the arrays that it needs.",
                )
                through_pickle(memory)

    def fixed(self) -> None:
        if self.subject.fixed:
            for case in self._uneven_cases():
                require(
                    agree(
                        self._opening(case, claimed_index=0), self._opening(case, claimed_index=N_ROUNDS - 1)
                    ),
                    f"On {case.description}, it depends on the number of the round. Remove fixed = True.",
                )

    def per_batch(self) -> None:
        if not self.subject.per_batch:
            return
        require(not self.subject.fixed, "It is also fixed, and so never sees a batch. Remove one of the two.")
        for case in self._uneven_cases():
            with (
                self.trying(case) as sample,
                warnings.catch_warnings(action="ignore", category=TransferWarning),
            ):
                member = case.round(self.scheme(self.subject, case), sample).member
                outputs = member.predictions if sample.classes is None else member.probabilities
                loop = Reweighter(
                    Scheme([self.subject]),
                    None,
                    sample.y,
                    task=case.task,
                    n_rounds=N_ROUNDS,
                    **sample.metadata(),
                )
                for rows in ([0], [1, 1], list(range(0, sample.n_rows, 3))):
                    loop.weigh(rows, outputs[rows])

    def judged_moves(self) -> Iterator[tuple[Case, Move]]:
        """Yield the whole level as one move, in the rounds where no earlier memory has a part in it."""
        rule = self.subject
        for case, move in self.moves:
            if move.old_state is None:
                yield case, move
            elif not rule.fixed and rule.memory_in(move.old_state) is None:
                with self.trying(case):
                    before = move.round.log_weights
                    after = normalise(rule.update(before, move.round, None)[0])
                yield case, attrs.evolve(move, before=before, after=after)

    def _stated(self, move: Move) -> Floats:
        rule, round = self.subject, move.round
        if is_idle(rule, round.sample):
            return np.zeros(round.sample.n_rows)
        return scaled_logs(rule, rule.log_level(round, deepcopy(rule.memory_in(move.state))), round)

    def _spreads_on_one_member(self, case: Case) -> list[float]:
        """Repeat one round on the weights that the level leaves, and return each range of its effect."""
        scheme = attrs.evolve(self.scheme(self.subject, case), trainer=FitsOnce())
        fitter = Fitter(case.learner(), case.sample())
        log_weights, state, spreads = case.log_weights, None, []
        for _ in range(_REPEATS):
            round = Round(scheme, fitter, log_weights, index=0, n_rounds=N_ROUNDS, seed=case.seed)
            log_weights, state = self.subject.update(log_weights, round, state)
            if self.subject.memory_in(state) is not None:  # A memory may add up, as group DRO's does.
                break
            spreads.append(float(np.ptp((log_weights - case.log_weights)[round.active])))
            log_weights = normalise(log_weights)
        return spreads

    def _opening(self, case: Case, claimed_index: int) -> Outcome:
        with self.trying(case) as sample, suppress(EmptyFitError):
            scheme = self.scheme(self.subject, case)
            fitter = case.builder(sample)(scheme, case.learner(), sample, case.seed).fitter
            round = _Renumbered(scheme, fitter, case.log_weights, index=0, n_rounds=N_ROUNDS, seed=case.seed)
            vars(round).update(claimed_index=claimed_index)
            return [self.subject.update(round.log_weights, round, None)[0]]
        return []


@attrs.frozen(eq=False)
class FitsOnce:
    """A trainer that gives the same rows the same model, whatever their weights."""

    _trained: dict[bytes, Trained] = attrs.field(factory=dict)

    def train(self, request: FitRequest) -> Trained:
        key = request.rows.tobytes()
        if key not in self._trained:
            self._trained[key] = request.learn(request.weights)
        return self._trained[key]


class _Renumbered(OpeningRound):
    """It claims another number, while its seeds stay those of the first round."""

    claimed_index: int

    @property
    def index(self) -> int:
        return self.claimed_index

    def random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(derive_seed(0, purpose))
