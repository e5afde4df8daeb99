"""What an automatic fit found."""

import math
import textwrap
from collections.abc import Hashable, Mapping
from typing import Any

import attrs

from weightkit.estimators.auto.candidates import FEWEST_ROWS
from weightkit.estimators.auto.verdict import LossRatio, Reading

_HEADLINES = {
    "helps": "The source helps.",
    "hurts": "The source hurts unless its weight is limited.",
    "cannot tell": "Cannot tell whether the source helps; more target labels would sharpen the answer.",
}


@attrs.frozen(repr=False)
class TransferReport:
    """Whether the source helped, and where the weight went. Print it for one paragraph.

    It holds no estimate of the model's error: the held-out rows chose the weights, so their loss flatters
    the model. Score the model on rows that it has not seen.

    Attributes
    ----------
    verdict : {"helps", "hurts", "cannot tell"}
    loss_ratio : LossRatio
        The average of the candidates that use the source, against the average of those that do not. Each
        fold is scored by averages chosen on the other folds.
    pooled_ratio : LossRatio
        Plain pooling, against the same baseline.
    candidate_weights : dict from name to float
        Sums to 1.
    source_weights : dict from your name for a source to float
        Its share of the training weight, over the averaged candidates.
    target_weight : float
        The target's share: the rest.
    n_target : int
        The number of labelled target rows.
    """

    verdict: Reading
    loss_ratio: LossRatio
    pooled_ratio: LossRatio
    candidate_weights: dict[str, float]
    source_weights: dict[Hashable, float]
    target_weight: float
    n_target: int

    def __repr__(self) -> str:
        weights = f"The model averages these candidates: {_largest(self.candidate_weights)}. "
        weights += f"The target has {self.target_weight:.0%} of the training weight"
        if len(self.source_weights) > 1:
            weights += f"; by source: {_largest(self.source_weights)}"
        return textwrap.fill(f"{self._finding()} {weights}.", 100)

    def _finding(self) -> str:
        if not self.source_weights:
            return "Cannot tell whether a source helps: there was none."
        if math.isnan(self.loss_ratio.estimate):
            return (
                f"Cannot tell whether the source helps. That takes {FEWEST_ROWS} or more target rows "
                f"(there are {self.n_target}), and imperfect fits both with the source and without it."
            )
        finding = (
            f"{_HEADLINES[self.verdict]} On {self.n_target} target rows held out in turn, the squared loss "
            f"with the source weighted at its best is {self.loss_ratio} that of target-only"
        )
        if not math.isnan(self.pooled_ratio.estimate):
            finding += f"; with the source simply pooled it is {self.pooled_ratio}"
        if self.loss_ratio.high < 1 and self.verdict != "helps":
            finding += ". The source alone does not predict the target, so the gain may be mere shrinkage"
        return f"{finding}."


def _largest(weights: Mapping[Any, float], most: int = 3) -> str:
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    listed = [f"{name!r} {weight:.0%}" for name, weight in ranked[:most]]
    if (rest := sum(weight for _, weight in ranked[most:])) >= 0.005:
        listed.append(f"others {rest:.0%}")
    return ", ".join(listed)
