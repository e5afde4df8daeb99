"""From the answers back to the user's rows, which hold several if y has a column for each annotator."""

from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from weightkit.auditing.next_checks import Queue
from weightkit.core import Floats, Indices, Labels, Sample
from weightkit.core.arrays import count_rows
from weightkit.core.validation import sliceable
from weightkit.labels import Evidence, LabelPosterior, first_labels
from weightkit.labels.arrays import first_rows
from weightkit.labels.estimates import MIN_UNITS
from weightkit.labels.posterior import training_rows

_WEIGHT_OF_TRUSTED = (2.0, 10.0)


@attrs.frozen(eq=False)
class UserRows:
    """The audit of each of the user's rows.

    Attributes
    ----------
    sample : Sample
        As it was read, with any stray labels.
    classes : ndarray or None
        Those of the posterior.
    row_of_answers : ndarray of shape (n_answers,)
        Each answer's position among the user's rows.
    shown : ndarray of int
        For each of those rows that has an answer, the answer that stands for it: its commonest.
    """

    index: pd.Index
    sample: Sample
    classes: Labels | None
    evidence: Evidence
    posterior: LabelPosterior
    row_of_answers: Indices
    shown: Indices

    @classmethod
    def of(
        cls, X: Any, sample: Sample, classes: Labels | None, evidence: Evidence, posterior: LabelPosterior
    ) -> Self:
        """Return the rows of the user's `X`."""
        index: pd.Index = pd.RangeIndex(count_rows(sliceable(X)))
        if isinstance(X, pd.DataFrame | pd.Series):
            index = X.index
        rows = shown = np.arange(sample.n_rows)
        if "row" in sample.side:
            rows, answers = sample.side["row"], pd.factorize(sample.side["first_label"])[0]
            n_alike = pd.Series(evidence.has_first).groupby([rows, answers]).transform("sum").to_numpy()
            # A tie goes to the less doubted answer, but never with a glance at the check.
            order = np.lexsort((posterior.doubt * ~posterior.held_out.is_known, -n_alike))
            shown = order[first_rows(rows[order])]
        return cls(index, sample, classes, evidence, posterior, rows, shown)

    def frame(self) -> pd.DataFrame:
        """Return `Audit.rows`. A trusted row's only label is its label."""
        sample, posterior = self.sample, self.posterior
        labels, has_first = first_labels(sample)
        is_checked, is_stray = sample.domains.is_target, has_first & ~self.evidence.has_first
        columns = {
            "label": np.where(has_first, labels, sample.y),
            "suggested": self._named(posterior.suggested),
            "doubt": np.where(is_stray, 1.0, posterior.doubt),
            "weight": np.where(is_checked, 1.0, posterior.trust * ~is_stray),
        }
        frame = pd.DataFrame(columns).iloc[self.shown].set_axis(self.row_of_answers[self.shown])
        frame = frame.reindex(range(len(self.index))).fillna({"weight": 0.0})
        return frame.assign(checked=self._spread(is_checked, False)).set_axis(self.index)

    def side(self) -> dict[str, Labels]:
        """Return the side columns that the report reads."""
        names = ["first_label"]
        if "annotator" in self.sample.side and "row" not in self.sample.side:
            names.append("annotator")
        return {name: self._spread(self.sample.side[name].astype(object), None) for name in names}

    def items(self) -> Indices:
        """Return each row's item; -1 if it has no answer."""
        return self._spread(self.evidence.items, -1)

    def training(self, *, favours_trusted: bool) -> tuple[Indices, Labels, Floats]:
        """Return the row numbers, labels and weights of the training set."""
        answers, labels, weights = training_rows(self.posterior)
        if favours_trusted:
            is_trusted = self.sample.domains.is_target
            favour = np.clip(np.sqrt((~is_trusted).sum() / is_trusted.sum()), *_WEIGHT_OF_TRUSTED)
            weights = np.where(is_trusted[answers], favour, weights)
        is_shown = np.isin(answers, self.shown)
        return self.row_of_answers[answers[is_shown]], self._named(labels[is_shown]), weights[is_shown]

    def queue(self, seed: int) -> Queue:
        """Return the rows that could be checked next."""
        held_out = self.posterior.held_out
        is_random = held_out.weights > 0
        n_random = len(np.unique(self.evidence.items[is_random]))
        if len(np.unique(held_out.units[is_random])) < MIN_UNITS:
            n_random = 0
        is_open, doubt = (
            self._spread(~held_out.is_known, False),
            self._spread(held_out.doubt, 0),
        )
        return Queue.of(self.items(), is_open, doubt, n_random, seed)

    def _named(self, labels: NDArray[Any]) -> Labels:
        """Return numbers as they are, and classes for their positions."""
        if self.classes is None:
            return labels
        return np.asarray(self.classes[labels])

    def _spread(self, values: NDArray[Any], filler: Any) -> NDArray[Any]:
        """Return the value of each row's shown answer, or the `filler` if it has none."""
        spread = np.full(len(self.index), filler, dtype=values.dtype)
        spread[self.row_of_answers[self.shown]] = values[self.shown]
        return spread
