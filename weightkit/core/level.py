"""The base of the rules that state what a row's multiplier should be now."""

from __future__ import annotations

import copy
from abc import abstractmethod
from pickle import PicklingError
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs
import joblib
import numpy as np
from numpy.typing import ArrayLike

from weightkit.core.arrays import Floats, Mask, read_only
from weightkit.core.errors import WeightError
from weightkit.core.rule import RowRule, is_idle, scaled_logs

if TYPE_CHECKING:
    from weightkit.core.round import Round
    from weightkit.core.sample import Sample

FLOOR = -1000.0
"""Low enough that the weight rounds to 0, and high enough that a log-weight keeps 12 decimals."""


class LevelState(NamedTuple):
    """A level's memory, and the log-level that is in force: less its `highest` value, and floored."""

    memory: Any
    applied: Floats
    highest: float = 0.0

    @property
    def left_out(self) -> Mask:
        """The rows that the level gives no weight."""
        return self.applied <= FLOOR

    def __deepcopy__(self, memo: dict[int, Any]) -> LevelState:
        return self._replace(memory=copy.deepcopy(self.memory, memo))  # Nothing writes to the level.

    def withdrawn(self) -> LevelState:
        """Return the state of a level that keeps its memory, but has nothing to say in this round."""
        return LevelState(self.memory, np.zeros(len(self.applied)))


@attrs.frozen
class Level(RowRule):
    """A rule that states the multiplier that each row should have now: write `log_level`.

    A level has no past. Each round multiplies it afresh into the weights that the factors and constraints
    carry, so its effect does not grow with the rounds, and a constraint after it bends only today's level.

    A level of ``-inf`` is floored, at 1,000 below the highest. The row's weight rounds to 0, it collects no
    factor's term, and it comes back when its level does. If every row is at ``-inf``, none is preferred.

    Parameters
    ----------
    on : {"all", "source", "target"}
        The rows that get the level. The others keep a multiplier of 1.
    strength : float
        Multiplies the log-level. 0 switches the rule off.

    Attributes
    ----------
    fixed : bool
        Class attribute: the level is the same in every round. It is then computed once, holds from the
        first round, and comes before the other rules. It may use `Round.fit` and `Round.out_of_fold`, but
        there is no member yet.
    per_batch : bool
        Class attribute: the level needs only a batch's own outputs. `Reweighter.weigh` then computes it on
        that batch alone, with no memory. Everywhere else it is an ordinary level.
    needs, principle, waiver, tasks
        The class attributes of `Factor`.

    Examples
    --------
    >>> import attrs
    >>> @attrs.frozen
    ... class Focal(Level):
    ...     gamma: float = 2.0
    ...
    ...     def log_level(self, round, memory):
    ...         return self.gamma * np.log1p(1e-9 - round.member.label_probabilities)
    >>> Focal(on="source")
    Focal(on='source', strength=1.0, gamma=2.0)
    """

    fixed: ClassVar[bool] = False
    per_batch: ClassVar[bool] = False

    @abstractmethod
    def log_level(self, round: Round, memory: Any) -> ArrayLike:
        """Return the logarithm of each row's multiplier, shape (n_rows,). `memory` is from `remember`."""

    def remember(self, round: Round, memory: Any) -> Any:
        """Return the memory after this round, given a copy of the last one, which starts as None.

        It is called before `log_level`. Keep arrays and numbers in it, and not fits or rounds.
        """
        return None

    @property
    def precedes_rounds(self) -> bool:
        return self.fixed

    def update(
        self, log_weights: Floats, round: Round, state: LevelState | None
    ) -> tuple[Floats, LevelState | None]:
        """Swap the last level for the new one. The engine keeps levels apart, and uses `restated` instead."""
        next_state = restated(self, round, state)
        if next_state is None or next_state is state:
            return log_weights, state
        if state is None:
            return log_weights + next_state.applied, next_state
        return log_weights + (next_state.applied - state.applied), next_state

    def memory_in(self, state: LevelState | None) -> Any:
        return None if state is None else state.memory

    def is_at_rest(self, state: LevelState | None, next_state: LevelState | None) -> bool:
        before, after = self.memory_in(state), self.memory_in(next_state)
        try:
            return before is after or bool(joblib.hash(before) == joblib.hash(after))
        except (PicklingError, TypeError):
            return False  # A memory that cannot be compared may have moved.


def restated(level: Level, round: Round, state: LevelState | None) -> LevelState | None:
    """Return the level's state after this round. It stays None for a level that has no rows to act on."""
    if is_idle(level, round.sample) or (level.fixed and state is not None):
        return state
    memory = level.remember(round, copy.deepcopy(level.memory_in(state)))
    logs = level.log_level(round, memory)
    if getattr(logs, "dtype", None) == np.bool_:
        raise WeightError(
            f"{round.blame(level)} returned a mask, where a logarithm is due. To keep those rows and "
            "leave out the others, return weightkit.core.to_log(mask)."
        )
    logs = scaled_logs(level, logs, round)
    highest = float(logs.max())
    if highest == -np.inf:
        return LevelState(memory, read_only(np.zeros(len(logs))))
    lowered = logs - highest
    return LevelState(memory, read_only(np.maximum(lowered, FLOOR, out=lowered)), highest)


def without_rows_left_out(term: Floats, is_out: Mask, sample: Sample) -> Floats:
    """Return a factor's term with none for the rows that sit out. Unlearnt, they would pile theirs up."""
    if not is_out.any():
        return term
    # Where every other row of its domain falls, a row goes down with the least of them, or it would tower.
    domains = sample.domains.codes + 1
    least_fall = np.full(domains.max() + 1, np.nan)
    np.fmax.at(least_fall, domains[~is_out], term[~is_out])
    return np.where(is_out, np.fmin(least_fall, 0)[domains], term)
