"""What an automatic fit found, for a terminal or a notebook."""

import math
from collections.abc import Hashable, Mapping

import attrs

from weightkit.estimators.auto.defaults import MIN_UNITS, SOURCE_MODEL
from weightkit.estimators.auto.verdict import LossRatio
from weightkit.migrations import VersionedState
from weightkit.reporting import Findings, Section
from weightkit.reporting.intervals import Answer

_NO_VERDICT = "Cannot tell whether the source helps."
_HEADLINES = {
    "helps": "The source helps.",
    "hurts": "The source hurts unless its weight is limited.",
    "cannot tell": "Cannot tell whether the source helps; more target labels would sharpen the answer.",
}


@attrs.frozen(repr=False, slots=False)
class TransferReport(VersionedState):
    """Whether the source helped, where the weight went, and how the target differs. Print it to read it.

    It holds no estimate of the model's error: the held-out rows chose the weights, so their loss flatters
    the model. Score the model on rows that it has not seen.

    Attributes
    ----------
    verdict : {"helps", "hurts", "cannot tell"}
    loss_ratio : LossRatio
        The average of the candidates that use the source, against the average of those that do not. Each
        fold is scored by averages chosen on the other folds.
    pooled_ratio : LossRatio
        Plain pooling with the learner, against the same baseline. With a `source_model` and no source
        rows, that model as it is.
    candidate_weights : dict from name to float
        Sums to 1.
    source_weights : dict from your name for a source to float
        Its share of the training weight, over the averaged candidates. A frozen `source_model` goes by
        ``"source model"``.
    target_weight : float
        The target's share: the rest.
    n_target : int
        The number of labelled target rows.
    kind_weights : dict from kind of model to float
        `candidate_weights`, added up by kind. None in a report that version 0.1 stored.
    differences : tuple of str
        How the target rows differ from the source's beyond chance: the label, then the columns that differ
        most.
    n_independent : int
        How many independent groups the scored target rows form; None in a report that version 0.1 stored.
    n_overlapping : int
        How many source rows copy a target row or share its group.
    obstacle : str
        Why no verdict could be reached, if something other than noise stood in the way.
    n_unscored : int
        How many target rows were only trained on, because they were not checked at random.
    """

    verdict: Answer
    loss_ratio: LossRatio
    pooled_ratio: LossRatio
    candidate_weights: dict[str, float]
    source_weights: dict[Hashable, float]
    target_weight: float
    n_target: int
    kind_weights: dict[str, float] | None = None
    differences: tuple[str, ...] = ()
    n_independent: int | None = None
    n_overlapping: int = 0
    obstacle: str = ""
    n_unscored: int = 0

    def __repr__(self) -> str:
        return self._findings().as_text()

    def _repr_html_(self) -> str:
        return self._findings().as_html()

    def _findings(self) -> Findings:
        bullets = {}
        if self.differences:
            bullets["How the target differs from the source:"] = self.differences
        return Findings(sections=[Section(self._answer(), shares=self._shares(), bullets=bullets)])

    def _shares(self) -> dict[str, list[tuple[str, float]]]:
        sources = {
            "the source model" if name == SOURCE_MODEL else f"source {name!r}": weight
            for name, weight in self.source_weights.items()
        }
        shares = {
            "Weight by domain": [("the target", self.target_weight), *_largest(sources)],
            "By kind of model": _largest(self.kind_weights or {}, most=5),
            "By candidate": _largest({repr(name): each for name, each in self.candidate_weights.items()}),
        }
        return {title: weights for title, weights in shares.items() if weights}

    def _answer(self) -> list[str]:
        if not self.source_weights:
            return ["Cannot tell whether a source helps: there was none."]
        if self.obstacle:
            return [_NO_VERDICT, self.obstacle]
        n_scored = self.n_target - self.n_unscored
        groups = ""
        if self.n_independent not in (None, n_scored):
            groups = f" in {self.n_independent} independent groups"
        if math.isnan(self.loss_ratio.estimate):
            return [
                _NO_VERDICT,
                f"That takes {MIN_UNITS} or more independent target rows (there are "
                f"{n_scored}{groups}), and imperfect fits both with the source and without it.",
            ]
        ratios = (
            f"On {n_scored} target rows{groups} held out in turn, the squared loss with the source "
            f"weighted at its best is {self.loss_ratio} that of target-only"
        )
        if not math.isnan(self.pooled_ratio.estimate):
            how = "model as it stands" if list(self.source_weights) == [SOURCE_MODEL] else "simply pooled"
            ratios += f"; with the source {how} it is {self.pooled_ratio}"
        return [_HEADLINES[self.verdict], f"{ratios}.", *self._remarks()]

    def _remarks(self) -> list[str]:
        """Return what the verdict and the ratios leave unexplained."""
        sentences = []
        if self.loss_ratio.high < 1 and self.verdict != "helps":
            sentences.append(
                "The source alone does not predict the target, so the gain may come from shrinking the "
                "model, or from reading the source in reverse."
            )
        if self.verdict == "cannot tell" and max(self.loss_ratio.low, self.pooled_ratio.low) > 1:
            sentences.append(
                "The higher loss is no proof of harm: the source does predict the target, or is off only in "
                "its mean or its class frequencies, which can be corrected."
            )
        if self.verdict == "hurts" and not any(self.source_weights.values()):
            sentences.append("The model therefore does without the source.")
        if self.n_unscored:
            sentences.append(
                f"The {self.n_unscored} rows that were not checked at random were only trained on."
            )
        if self.n_overlapping:
            sentences.append(
                f"{self.n_overlapping} source rows copy a target row or share its group, and were held out "
                "with it."
            )
        return sentences


def _largest(weights: Mapping[str, float], most: int = 3) -> list[tuple[str, float]]:
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    listed = ranked[:most]
    rest = sum(weight for _, weight in ranked[most:])
    if rest >= 0.005:  # Less would print as 0%.
        listed.append(("others", rest))
    return listed
