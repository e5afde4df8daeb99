"""The two sets of weights that let a level have no past.

The *carried* weights are those that the scheme would have without its levels, and only they pass to the next
round. The *trained* weights are built afresh from them in each round, by the same rules in the same order,
with the levels in their places. Without a level the two are one, and each rule runs once.
"""

import copy
from functools import partial
from typing import Any

import attrs
import numpy as np

from weightkit.core import Constraint, Floats, Level, Round, Rule, WeightError
from weightkit.core.arrays import read_only
from weightkit.core.level import LevelState, restated
from weightkit.core.logweights import checked, normalise_both
from weightkit.core.restarted import RestartedRound
from weightkit.engine.ledger import Ledger

ROUNDING = 1e-13


@attrs.frozen(eq=False)
class Weights:
    """Weights that sum to 1, with their logarithms."""

    logs: Floats
    values: Floats

    @classmethod
    def of(cls, log_weights: Floats) -> "Weights":
        """Return the weights of these logarithms, normalised."""
        return cls(*map(read_only, normalise_both(log_weights)))

    def moved_to(self, log_weights: Floats) -> "Weights":
        """Return new weights, or the same object, so that a rule that does not fire changes no last bit."""
        if same_weights(log_weights, self.logs):
            return self
        return Weights.of(log_weights)

    def distance(self, other: "Weights") -> float:
        """Return the total variation distance: the share of all weight that is elsewhere in `other`."""
        if other is self:
            return 0.0
        change = other.values - self.values
        return float(np.abs(change, out=change).sum() / 2)


@attrs.frozen(eq=False)
class Past:
    """All that the next round's weights are built from, in a scheme with a level in force.

    Attributes
    ----------
    carried : Weights
        The initial weights, after the factors and constraints of every round so far.
    fixed_levels : ndarray of shape (n_rows,) or None
        The sum of the fixed levels. They come before every other rule.
    start : Weights
        The carried weights with the fixed levels.
    """

    carried: Weights
    fixed_levels: Floats | None
    start: Weights

    @classmethod
    def of(cls, carried: Weights, fixed_levels: Floats | None = None) -> "Past":
        """Return the past of these carried weights."""
        if fixed_levels is None:
            return cls(carried, None, carried)
        return cls(carried, fixed_levels, carried.moved_to(carried.logs + fixed_levels))


class Tracks:
    """The carried and the trained weights, in the course of one round. A `ledger` is told of each change."""

    def __init__(self, round: Round, past: Past | None, ledger: Ledger | None) -> None:
        self._ledger = ledger
        self._round = round
        self.at_start = Weights(round.log_weights, round.weights)
        self._past = past = past or Past.of(self.at_start)
        self._fixed_levels = past.fixed_levels
        self.carried = past.carried
        self.trained = past.start

    @property
    def has_moved(self) -> bool:
        """Whether the next round will build on other weights than this one did."""
        return self.carried is not self._past.carried or self._fixed_levels is not self._past.fixed_levels

    def add_level(self, name: str, level: Level, state: LevelState | None) -> tuple[float, LevelState | None]:
        """Add the level to the trained weights. Return the share that it moved, and its next state."""
        try:
            next_state = restated(level, self._round, state)
        except Exception as error:
            error.add_note(f"{self._round.blame(level)} was running.")
            raise
        if next_state is None:
            return 0.0, None
        without = self.trained
        self.trained = without.moved_to(without.logs + next_state.applied)
        if level.fixed:
            self._fix(next_state.applied)
        if self._ledger is not None and next_state.applied.any():
            self._ledger.book_level(name, next_state.applied + next_state.highest, is_fixed=level.fixed)
        if state is None:
            return without.distance(self.trained), next_state
        if np.array_equal(state.applied, next_state.applied):
            return 0.0, next_state
        # If the level acts alone, its last value gives the weights that the round started from.
        before = self.at_start.moved_to(without.logs + state.applied)
        return before.distance(self.trained), next_state

    def update(self, name: str, rule: Rule, state: Any) -> tuple[float, Any]:
        """Apply any other rule to both sets. Return the share that it moved, and its next state."""
        carried, trained = self.carried, self.trained
        if trained is carried:
            to_carry, next_state = self._proposal(rule, carried, self._past.carried, state)
            to_train_on = to_carry
            self.carried = self.trained = carried.moved_to(to_carry)
        else:
            # The state that goes on has seen the carried weights only, so it holds no level either.
            to_train_on, _ = self._proposal(rule, trained, self._past.start, copy.deepcopy(state))
            to_carry, next_state = self._proposal(rule, carried, self._past.carried, state)
            self.carried, self.trained = carried.moved_to(to_carry), trained.moved_to(to_train_on)

        if self._ledger is not None:
            if self.carried is not carried:
                self._ledger.book_carried(name, carried.logs, to_carry)
            if self.trained is not trained:
                self._ledger.book_trained(name, trained.logs, to_train_on)
        return trained.distance(self.trained), next_state

    def next_past(self) -> Past | None:
        """Return what the next round builds on."""
        if self.trained is self.carried and self._fixed_levels is None:
            return None
        if not self.has_moved:
            return self._past
        if self._fixed_levels is None:
            return Past.of(self.carried)
        # With no other level these are the trained weights, which need not be normalised a second time.
        start = self.trained.moved_to(self.carried.logs + self._fixed_levels)
        return Past(self.carried, self._fixed_levels, start)

    def _fix(self, log_level: Floats) -> None:
        if self._fixed_levels is None:
            self._fixed_levels = log_level
        else:
            self._fixed_levels = log_level + self._fixed_levels

    def _proposal(self, rule: Rule, weights: Weights, start: Weights, state: Any) -> tuple[Floats, Any]:
        """Return the rule's log-weights and state, or raise an error that names the rule and the round."""
        round = self._round
        if isinstance(rule, Constraint) and not same_weights(start.logs, round.log_weights):
            # It may measure against the weights that the round started from, which hold yesterday's levels.
            round = RestartedRound(round, start.logs, start.values)
        try:
            result = rule.update(weights.logs, round, state)
        except Exception as error:
            error.add_note(f"{round.blame(rule)} was running.")
            raise
        if not isinstance(result, tuple) or len(result) != 2:
            raise WeightError(f"{round.blame(rule)} must return the pair (log_weights, state) from update.")
        proposed, next_state = result
        if proposed is not weights.logs:
            proposed = checked(proposed, len(weights.logs), partial(round.blame, rule))
        return proposed, next_state


@np.errstate(invalid="ignore")
def same_weights(first: Floats, second: Floats) -> bool:
    """Return whether two sets of log-weights differ by a constant only."""
    if first is second:
        return True
    shift = first - second  # NaN where both weights are 0, which fmax and fmin pass over.
    return bool(np.fmax.reduce(shift) - np.fmin.reduce(shift) <= ROUNDING)
