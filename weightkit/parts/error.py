"""Parts for the `error` slot: the one number that says how wrong a member is."""

import attrs
import numpy as np

from weightkit.core import Round, number
from weightkit.limits import MAX_SPLITS


@attrs.frozen
class OverallError:
    """Take the member's weighted mean loss over all rows."""

    def measure(self, round: Round) -> float:
        return round.mean(round.member.loss)


@attrs.frozen
class TargetError:
    """Take the member's weighted mean loss over the target rows."""

    def measure(self, round: Round) -> float:
        return round.mean(round.member.loss[round.sample.indices("target")], "target")


@attrs.frozen
class CrossValidatedError:
    """Refit the member without each fold of the target, and take its weighted error on those folds.

    In classification that is the scheme's loss. In regression it is the squared residual, not bounded by
    1, so pair it there with `EqualVote`.

    Parameters
    ----------
    n_folds : int, at least 2
    """

    n_folds: int = attrs.field(default=5, validator=number(low=2, high=MAX_SPLITS, whole=True))

    def measure(self, round: Round) -> float:
        folds = list(round.held_out(round.member.rows, self.n_folds, keep_share=True))
        rows = np.concatenate([fold for fold, _ in folds])
        if round.sample.task == "classification":
            return round.mean(np.concatenate([fit.loss_on(fold) for fold, fit in folds]), rows)
        predictions = np.concatenate([fit.predictions_on(fold) for fold, fit in folds])
        with np.errstate(over="ignore"):
            return round.mean((predictions - round.sample.y[rows]) ** 2, rows)
