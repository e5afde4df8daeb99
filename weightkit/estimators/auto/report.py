"""What an automatic fit found, for a terminal or a notebook."""

import html
import math
import textwrap
from collections.abc import Hashable, Mapping

import attrs

from weightkit.estimators.auto.defaults import MIN_UNITS
from weightkit.estimators.auto.verdict import LossRatio, Verdict
from weightkit.migrations import VersionedState

SOURCE_MODEL = "source model"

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
        How many independent groups the target rows form; None in a report that version 0.1 stored.
    n_overlapping : int
        How many source rows copy a target row or share its group.
    obstacle : str
        Why no verdict could be reached, if something other than noise stood in the way.
    """

    verdict: Verdict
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

    def __repr__(self) -> str:
        lines = [textwrap.fill(self._finding(), 100)]
        for title, weights in self._tables().items():
            listed = ", ".join(f"{name} ({weight:.0%})" for name, weight in weights)
            lines.append(textwrap.fill(f"{title}: {listed}.", 100, subsequent_indent="  "))
        if self.differences:
            lines.append("How the target differs from the source:")
            lines += [
                textwrap.fill(f"  - {each}", 100, subsequent_indent="    ") for each in self.differences
            ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        headline, _, rest = html.escape(self._finding()).partition(". ")
        blocks = [f"<p><strong>{headline.rstrip('.')}.</strong> {rest}</p>"]
        for title, weights in self._tables().items():
            rows = "".join(
                f'<tr><td style="text-align:left">{html.escape(name)}</td><td>{weight:.0%}</td>'
                f'<td><meter value="{weight:.3f}"></meter></td></tr>'
                for name, weight in weights
            )
            head = f'<tr><th colspan="3" style="text-align:left">{title}</th></tr>'
            style = "display:inline-table;vertical-align:top;margin-right:2em"
            blocks.append(f'<table style="{style}">{head}{rows}</table>')
        if self.differences:
            items = "".join(f"<li>{html.escape(each)}</li>" for each in self.differences)
            blocks.append(f"<p>How the target differs from the source:</p><ul>{items}</ul>")
        return f"<div>{''.join(blocks)}</div>"

    def _tables(self) -> dict[str, list[tuple[str, float]]]:
        sources = {
            "the source model" if name == SOURCE_MODEL else f"source {name!r}": weight
            for name, weight in self.source_weights.items()
        }
        tables = {
            "Weight by domain": [("the target", self.target_weight), *_largest(sources)],
            "By kind of model": _largest(self.kind_weights or {}, most=5),
            "By candidate": _largest({repr(name): each for name, each in self.candidate_weights.items()}),
        }
        return {title: weights for title, weights in tables.items() if weights}

    def _finding(self) -> str:
        if not self.source_weights:
            return "Cannot tell whether a source helps: there was none."
        if self.obstacle:
            return f"Cannot tell whether the source helps. {self.obstacle}"
        are_grouped = self.n_independent not in (None, self.n_target)
        groups = f" in {self.n_independent} independent groups" * are_grouped
        if math.isnan(self.loss_ratio.estimate):
            return (
                f"Cannot tell whether the source helps. That takes {MIN_UNITS} or more independent target "
                f"rows (there are {self.n_target}{groups}), and imperfect fits both with the source and "
                "without it."
            )
        finding = (
            f"{_HEADLINES[self.verdict]} On {self.n_target} target rows{groups} held out in turn, the "
            f"squared loss with the source weighted at its best is {self.loss_ratio} that of target-only"
        )
        if not math.isnan(self.pooled_ratio.estimate):
            how = "model as it stands" if list(self.source_weights) == [SOURCE_MODEL] else "simply pooled"
            finding += f"; with the source {how} it is {self.pooled_ratio}"
        if self.loss_ratio.high < 1 and self.verdict != "helps":
            finding += (
                ". The source alone does not predict the target, so the gain may come from shrinking the "
                "model, or from reading the source in reverse"
            )
        if self.n_overlapping:
            finding += (
                f". {self.n_overlapping} source rows copy a target row or share its group, and were held out "
                "with it"
            )
        return f"{finding}."


def _largest(weights: Mapping[str, float], most: int = 3) -> list[tuple[str, float]]:
    ranked = sorted(weights.items(), key=lambda item: -item[1])
    listed = ranked[:most]
    rest = sum(weight for _, weight in ranked[most:])
    return [*listed, ("others", rest)] if rest >= 0.005 else listed
