"""Rule 1: minimise the weighted loss."""

from typing import ClassVar

import attrs

from weightkit.core import Factor, Floats, Principle, Round


@attrs.frozen
class ErrorUpweight(Factor):
    """Raise the rows that the member gets wrong.

    The term is ``vote · loss``: AdaBoost's update. It takes the `on` and `strength` of every `Factor`.

    Examples
    --------
    >>> ErrorUpweight(on="target")  # as in TrAdaBoost
    ErrorUpweight(on='target', strength=1.0)
    """

    principle: ClassVar[Principle] = "error"
    default_name: ClassVar[str] = "error"

    def log_factor(self, round: Round) -> Floats:
        return round.vote * round.member.loss
