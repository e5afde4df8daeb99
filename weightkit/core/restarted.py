"""A round as a constraint sees it while a level is in force."""

from typing import Any

from weightkit.core.arrays import Floats, read_only
from weightkit.core.fit import Fit
from weightkit.core.round import FOLLOW_FROM_THE_WEIGHTS, Round, member_role
from weightkit.core.rule import Factor
from weightkit.core.sample import Rows


class RestartedRound(Round):
    """The same round, with its member and its terms, as if it had started from other weights.

    `weights`, `mean` and the auxiliary fits follow those weights.
    """

    _real: Round

    def __init__(self, round: Round, log_weights: Floats, weights: Floats) -> None:
        own = vars(self)
        own.update(vars(round), _fits={}, _weighted_rows={}, _last_weighted_rows={}, _real=round)
        for name in FOLLOW_FROM_THE_WEIGHTS:
            own.pop(name, None)
        own.update(log_weights=read_only(log_weights), weights=read_only(weights))

    @property
    def index(self) -> int:
        return self._real.index

    @property
    def member(self) -> Fit:
        return self._real.member

    @property
    def ensemble(self) -> Fit:
        return self._real.ensemble

    @property
    def error(self) -> float:
        return self._real.error

    @property
    def vote(self) -> float:
        return self._real.vote

    def term_of(self, factor: Factor) -> Floats:
        return self._real.term_of(factor)

    def _fit(self, rows: Rows, *, plain: bool = False, **others: Any) -> Fit:
        keeps_share = others.get("target_share") is not None
        role = self._role(self.sample.identify(rows)[1], plain=plain, keeps_share=keeps_share)
        if role == member_role(self.sample):  # It is fitted once, on the weights that are trained on.
            return self._real.fit(rows)
        return super()._fit(rows, plain=plain, **others)
