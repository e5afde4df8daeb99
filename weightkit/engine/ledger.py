"""Each rule's part in each row's log-weight. Log-weights add, so the account is exact."""

from collections.abc import Mapping

import attrs
import numpy as np

from weightkit.core import Floats
from weightkit.core.level import FLOOR


@attrs.define(eq=False)
class Ledger:
    """The log-multipliers of one round, by rule. A rule that has not moved has no entry.

    No array is ever changed in place, so rounds share those that stay the same. A multiplier of 0 is booked
    as a level's floor, so that the entries of a row that a later rule brings back still add up.

    Attributes
    ----------
    start : ndarray of shape (n_rows,)
        The logarithms of the initial weights, scaled to a mean of 1.
    carried : dict
        What the factors and constraints pass on to the next round.
    fixed : dict
        The fixed levels.
    trained : dict
        With `start` these add up to the log-weights that are trained on, but for a constant.
    """

    start: Floats
    carried: dict[str, Floats] = attrs.field(factory=dict)
    fixed: dict[str, Floats] = attrs.field(factory=dict)
    trained: dict[str, Floats] = attrs.field(factory=dict)
    _has_level: bool = False

    @classmethod
    def starting_at(cls, log_weights: Floats) -> "Ledger":
        """Return the ledger of normalised log-weights on which no rule has acted."""
        return cls(np.where(log_weights == -np.inf, FLOOR, log_weights + np.log(len(log_weights))))

    def next_round(self) -> "Ledger":
        """Return a new ledger with only what outlasts a round."""
        return Ledger(self.start, dict(self.carried), dict(self.fixed), self.carried | self.fixed)

    def book_level(self, name: str, log_level: Floats, *, is_fixed: bool) -> None:
        """Book what a level says in this round."""
        self.trained[name] = log_level
        self._has_level = True
        if is_fixed:
            self.fixed[name] = log_level

    def book_carried(self, name: str, before: Floats, after: Floats) -> None:
        """Book a rule's change to the carried log-weights."""
        self.carried[name] = self._total(self.carried, name, before, after)

    def book_trained(self, name: str, before: Floats, after: Floats) -> None:
        """Book a rule's change to the log-weights that are trained on, after that to the carried ones."""
        if self._has_level or self.fixed:
            self.trained[name] = self._total(self.trained, name, before, after)
        else:
            self.trained[name] = self.carried[name]

    def _total(self, entries: Mapping[str, Floats], name: str, before: Floats, after: Floats) -> Floats:
        """Return the rule's entry with this change added."""
        with np.errstate(invalid="ignore"):
            change = after - before
        if not np.isfinite(change).all():
            had_weight, has_weight = before > -np.inf, after > -np.inf
            change[~has_weight] = np.where(had_weight[~has_weight], FLOOR, 0.0)
            is_revived = has_weight & ~had_weight
            if is_revived.any():
                booked = sum(entries.values(), self.start)
                heaviest = before.argmax()
                booked = booked - booked[heaviest] + before[heaviest]  # On the scale of `before`.
                change[is_revived] = after[is_revived] - booked[is_revived]
        if name in entries:
            change += entries[name]
        return change


@attrs.frozen(eq=False)
class TracedRounds:
    """The weights that each round of a run was trained on, and its ledger's entries for them."""

    start: Floats
    weights: list[Floats] = attrs.field(factory=list)
    entries: list[dict[str, Floats]] = attrs.field(factory=list)

    def add(self, weights: Floats, ledger: Ledger | None) -> None:
        """Add a round. An entry that equals the last round's, as a level's often does, is stored once."""
        entries = dict(ledger.trained) if ledger else {}
        for name, last in (self.entries[-1] if self.entries else {}).items():
            if name in entries and entries[name] is not last and np.array_equal(entries[name], last):
                entries[name] = last
        self.weights.append(weights)
        self.entries.append(entries)
