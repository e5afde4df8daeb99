"""Parts for the `stop` slot: when to stop before the last round."""

from typing import ClassVar

import attrs

from weightkit.core import Halt, Round, number
from weightkit.parts.vote import beats_chance


@attrs.frozen
class WhenSettled:
    """Stop once the next round could only repeat this one.

    It never stops while a rule reads the round's `index`, `progress` or `ensemble`, or draws at random.
    """

    def check(self, round: Round, settled: bool) -> Halt | None:
        return Halt("the weights stopped changing") if settled else None


@attrs.frozen
class WhenPerfectOrChance:
    """Stop as scikit-learn does: after a perfect member, or before one that is no better than chance."""

    suits_sums: ClassVar[bool] = False

    def check(self, round: Round, settled: bool) -> Halt | None:
        if round.error <= 0:
            return Halt("a member was perfect")
        if not beats_chance(round.error, round.sample):
            return Halt("a member was no better than chance", keep_member=False)
        return None


@attrs.frozen
class AfterRounds:
    """Stop after a fixed number of rounds, however many the estimator allows.

    Parameters
    ----------
    n_rounds : int, at least 1
    """

    n_rounds: int = attrs.field(default=1, validator=number(low=1, whole=True))

    def check(self, round: Round, settled: bool) -> Halt | None:
        return Halt("the scheme's last round was reached") if round.index + 1 >= self.n_rounds else None


@attrs.frozen
class Never:
    """Run every round."""

    def check(self, round: Round, settled: bool) -> Halt | None:
        return None
