"""An audit in words: the estimates first, then what is mistaken for what, where and by whom."""

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import Mask
from weightkit.reporting import Findings, Section
from weightkit.reporting.wording import counted, listed, numbers

if TYPE_CHECKING:
    from weightkit.auditing.result import Audit

_MOST_SHOWN = 5
_MOST_ESTIMATES = 12
_MOST_GROUPED_ESTIMATES = 200
_NEGLIGIBLE_BIAS = 0.1  # A share of the RMSE.


@attrs.frozen(eq=False)
class Wording:
    """Writes out an audit.

    Attributes
    ----------
    has_first : ndarray of bool
        Which of its rows have a first label.
    estimates : list of DataFrame
        From `Audit.estimate`: overall, and then perhaps by group.
    is_wide : bool
        Whether a row holds several annotators' answers. The error and the mistakes then count those.
    """

    audit: "Audit"
    has_first: Mask
    estimates: list[pd.DataFrame]
    is_wide: bool

    def findings(self) -> Findings:
        """Return all that is printed."""
        rows, task = self.audit.rows, self.audit.task
        n_checked = rows["checked"].sum() or "none"
        return Findings(
            setting=f"Audit of {counted(len(rows), 'row')} ({task}), {n_checked} of them checked.",
            sections=[self._overall(), *self.truths(), *self._mistakes(), self._places(), *self.people()],
            caveats=self.audit.caveats,
            legend="" if np.isnan(self.audit.error.value) else "In brackets: 90% intervals.",
        )

    def has_found(self) -> bool:
        """Tell whether any label is known or suggested to be wrong, or any part of the table to be worse."""
        audit = self.audit
        is_wrong = self._is_changed().any() or (self.estimates and audit.error.value > 0)
        return bool(is_wrong or len(audit.segments) or audit.annotators["stands_out"].any())

    def written(self, value: float, low: float, high: float) -> str:
        """Write an estimate with its interval, unless it is known."""
        if np.isnan(value):
            return "not estimated"
        if self.audit.task == "regression":
            texts = numbers([value, low, high], sign="")
        else:
            texts = [f"{share:.1%}" for share in (value, low, high)]
        if low == high or self.audit.rows["checked"].all():
            return texts[0]
        return "{} [{}, {}]".format(*texts)

    def truths(self) -> list[Section]:
        """Return the true shares of the classes or the true mean, overall and by group."""
        if not self.estimates or self.estimates[0]["value"].isna().all():
            return []
        overall, *grouped = self.estimates
        if self.audit.task == "regression":
            answer = [f"The true mean is {self.written(*overall.iloc[0, :3])}."]
            tables = []
        else:
            shown = overall.nlargest(_MOST_ESTIMATES, "value").index
            answer = ["The true share of each class:"]
            if len(shown) < len(overall):
                answer = [f"The true shares of the {len(shown)} commonest classes, of {len(overall)}:"]
            tables = [self._truth_table(overall[overall.index.isin(shown)]).drop(columns="checked")]
            grouped = [each[each.index.get_level_values(1).isin(shown)] for each in grouped]
        sections = [Section(answer, tables)]
        for each in grouped:
            title = f"By {each.index.names[0]}:"
            if len(each) > _MOST_GROUPED_ESTIMATES:
                title = f"By {each.index.names[0]}, the first {_MOST_GROUPED_ESTIMATES} of {len(each)} lines:"
            sections.append(Section([title], [self._truth_table(each.head(_MOST_GROUPED_ESTIMATES))]))
        return sections

    def people(self) -> list[Section]:
        """Return who is shown to be worse, if the annotators are known."""
        annotators = self.audit.annotators
        if annotators.empty:
            return []
        worse = annotators[annotators["stands_out"]]
        if worse.empty:
            return [Section(["No annotator is shown to be worse than the rest."])]
        answer = f"Worse than the other annotators: {listed(map(str, worse.index), most=_MOST_SHOWN + 1)}."
        return [Section([answer], [self._error_table(worse.head(_MOST_SHOWN))])]

    def commonest_mistakes(self) -> list[tuple[Any, Any, float, float]]:
        """Return the first label, the true one, the expected rows, and their share of that first label's."""
        if not self.has_found() or np.isnan(self.audit.error.value):
            return []
        counts, names = self.audit.confusions.to_numpy(), self.audit.confusions.index.tolist()
        found = [
            (names[label], names[true], counts[label, true], counts[label, true] / counts[label].sum())
            for label, true in np.argwhere(counts >= 1)
            if label != true
        ]
        return sorted(found, key=lambda mistake: -mistake[2])

    def corrections(self) -> list[str]:
        """Say how far the suggestions move the low, the middle and the high labels of a regression."""
        if self.audit.task != "regression" or not (self._is_changed() & ~self.audit.rows["checked"]).any():
            return []
        rows = self.audit.rows[self.has_first]
        sentences, labels = [], rows["label"].to_numpy()
        negligible = _NEGLIGIBLE_BIAS * np.fmax(self.audit.error.value, (labels - rows["suggested"]).std())
        thirds = np.searchsorted(np.quantile(labels, [1 / 3, 2 / 3]), labels)
        for _, third in rows.groupby(pd.Index(thirds)):
            excess = (third["label"] - third["suggested"]).mean()
            bias = "about right"
            if abs(excess) > negligible:
                bias = f"{numbers([abs(excess)], sign='')[0]} too {'high' if excess > 0 else 'low'}"
            span = f"{third['label'].min():.6g} to {third['label'].max():.6g}"
            sentences.append(f"Labels from {span} are on average {bias}")
        return sentences

    def _is_changed(self) -> pd.Series:
        rows = self.audit.rows
        return (rows["suggested"] != rows["label"]) & rows["label"].notna()

    def _overall(self) -> Section:
        audit = self.audit
        is_number, is_checked, error = (
            audit.task == "regression",
            audit.rows["checked"],
            self.written(*audit.error),
        )
        about = "" if is_checked.all() else "about "
        labels = "annotators' answers" if self.is_wide else "labels"
        if np.isnan(audit.error.value):
            answer = ["There is no estimate of how wrong the labels are."]
        elif not self.has_found():
            unseen = "Their RMSE" if is_number else "The share of wrong ones"
            return Section(["The audit finds no label to correct.", f"{unseen} is put at {error}."])
        elif is_number:
            answer = [f"The {labels} are off by {about}{error} (RMSE)."]
        else:
            answer = [f"{about.capitalize()}{error} of the {labels} are wrong."]

        is_changed = self._is_changed()
        if n_pairs := (is_checked & self.has_first).sum():
            answer.append(
                f"The checks changed {(is_changed & is_checked).sum()} of {counted(n_pairs, 'label')}."
            )
        if n_suggested := (is_changed & ~is_checked).sum():
            answer.append(f"Another label is suggested for {counted(n_suggested, 'unchecked row')}.")
        elif about:
            answer.append("The unchecked rows are ranked by doubt, but nothing bears out a change to any.")
        if about and not np.isnan(audit.error_left.value):
            left = self.written(*audit.error_left)
            if is_number:
                answer.append(f"The cleaned labels are still off by {left}.")
            else:
                answer.append(f"Of the cleaned labels, {left} are still wrong.")
        return Section(answer)

    def _mistakes(self) -> list[Section]:
        unit = "answer" if self.is_wide else "row"
        sentences = self.corrections() + [
            f"{label!r} should be {true!r} in {counted(round(count), unit)}"
            for label, true, count, _ in self.commonest_mistakes()[:_MOST_SHOWN]
        ]
        if not sentences:
            return []
        return [Section(bullets={"The main mistakes, by the model:": sentences})]

    def _places(self) -> Section:
        segments = self.audit.segments
        if segments.empty:
            return Section(["No part of the table is shown to be worse than the rest."])
        return Section(["The labels are worse here:"], [self._error_table(segments.set_index("segment"))])

    def _error_table(self, frame: pd.DataFrame) -> pd.DataFrame:
        errors = [self.written(*limits) for limits in frame[["error", "low", "high"]].to_numpy()]
        return frame[["rows", "checked"]].astype(str).assign(error=errors)

    def _truth_table(self, estimates: pd.DataFrame) -> pd.DataFrame:
        """Return the estimates as text. The index is the group if there is one, or else the class."""
        heading = "mean" if self.audit.task == "regression" else "share"
        texts = [self.written(*limits) for limits in estimates[["value", "low", "high"]].to_numpy()]
        index = estimates.index
        table = pd.DataFrame({heading: texts, "checked": estimates["checked"].astype(str).tolist()})
        if index.nlevels > 1 and heading == "share":
            table.insert(0, "class", list(map(str, index.get_level_values(1))))
        names = ["missing" if pd.isna(name) else str(name) for name in index.get_level_values(0)]
        return table.set_axis(pd.Index(names, name=index.names[0]))
