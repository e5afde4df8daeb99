"""Parts for the `vote` slot: how much a member counts."""

import math

import attrs

from weightkit.core import Round, Sample, number


def beats_chance(error: float, sample: Sample) -> bool:
    """Tell whether `error` is below ``1 − 1/C`` (½ in a regression) by more than rounding."""
    return error < 1 - 1 / _n_outcomes(sample) - 1e-10


def _n_outcomes(sample: Sample) -> int:
    return 2 if sample.classes is None else len(sample.classes)


@attrs.frozen
class LogOddsVote:
    """Vote ``ln((1 − e)/e) + ln(C − 1)``, or 0 at or above chance. A regression has no class term.

    Parameters
    ----------
    perfect : float above 0, optional
        The vote at an error of 0, where the formula is infinite. By default the member votes as if it had
        missed half a target row, ``e = 1/(2·n_T + 2)``, so that it does not drown the others.
    """

    perfect: float | None = attrs.field(default=None, validator=number(above=0, optional=True))

    def cast(self, round: Round) -> float:
        error = round.error
        if error <= 0:
            if self.perfect is not None:
                return self.perfect
            error = 1 / (2 * round.sample.size("target") + 2)
        if not beats_chance(error, round.sample):
            return 0.0
        return math.log1p(-error) - math.log(error) + math.log(_n_outcomes(round.sample) - 1)


@attrs.frozen
class EqualVote:
    """Give every member a vote of 1."""

    def cast(self, round: Round) -> float:
        return 1.0
