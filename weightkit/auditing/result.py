"""What an audit found."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing.summaries import Error
from weightkit.core import Features, Floats, Indices, Labels, Task, take_rows
from weightkit.reporting import Findings, Section
from weightkit.reporting.wording import counted, interval, listed

_MOST_SHOWN = 5


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Audit:
    """Which labels are likely to be wrong, where, and whose. `audit` returns it; print it for a summary.

    Attributes
    ----------
    rows : DataFrame
        In X's order, with its index.

        - ``label``: the first label.
        - ``suggested``: the checked label; or else the first, unless another is clearly better.
        - ``doubt``: the probability that ``label`` is wrong, or in a regression its expected absolute
          error. For a checked row it is the known error.
        - ``weight``: from 0 to 1, the trust in ``label``. A checked row has 1, for its checked label.
        - ``checked``: whether the row was checked, or is trusted.
    error : named tuple of ``value``, ``low`` and ``high``
        The share of the first labels that are wrong, or their RMSE, with a 90% interval.
    segments : DataFrame
        Where the labels go wrong, worst first: conditions on X's columns in ``segment``, the numbers of
        ``rows`` and of ``checked`` ones, and ``error`` with ``low`` and ``high``. It holds only what the
        checked rows bear out.
    annotators : DataFrame
        The same for each annotator, and whether the error ``stands_out`` from the others'. The error is
        drawn towards everybody's, as if the annotator had 20 average rows more.
    confusions : DataFrame
        The expected number of rows with each first label (down) and true label (across). Empty in a
        regression.
    task : {"classification", "regression"}
    caveats : sequence of str
        What may mislead.
    """

    rows: pd.DataFrame
    error: Error
    segments: pd.DataFrame
    annotators: pd.DataFrame
    confusions: pd.DataFrame
    task: Task
    caveats: Sequence[str]
    _X: Features
    _training: tuple[Indices, Labels, Floats]

    def training_set(self) -> tuple[Any, Any, Floats]:
        """Return X, y and `sample_weight` for any learner.

        A number is corrected, and weighs less the less sure that is. A row whose class is doubtful is
        repeated for each likely class, with its probability as the weight. Rows that `sample_domain` marks
        as trusted weigh more.

        X has the form that it came in. A pandas X keeps its index, which y then shares; when you
        cross-validate, keep the rows of one index together.
        """
        rows, labels, weights = self._training
        X = take_rows(self._X, rows)
        is_pandas = isinstance(X, pd.DataFrame | pd.Series)
        return (
            X,
            pd.Series(labels, X.index, name="label", copy=True) if is_pandas else labels.copy(),
            weights.copy(),
        )

    def __repr__(self) -> str:
        return self._findings().as_text()

    def _repr_html_(self) -> str:
        return self._findings().as_html()

    def _findings(self) -> Findings:
        n_checked = self.rows["checked"].sum() or "none"
        return Findings(
            setting=f"Audit of {counted(len(self.rows), 'row')} ({self.task}), {n_checked} of them checked.",
            sections=[self._overall(), *self._mistakes(), *self._places(), *self._people()],
            caveats=self.caveats,
            legend="In brackets: 90% intervals.",
        )

    def _overall(self) -> Section:
        unchecked = self.rows[~self.rows["checked"]]
        n_changed = int((unchecked["suggested"].to_numpy() != unchecked["label"].to_numpy()).sum())
        about = "About " if len(unchecked) else ""
        if self.task == "regression":
            size = f"The labels are off by {about.lower()}{self._written(*self.error)} (RMSE)."
        else:
            size = f"{about}{self._written(*self.error)} of the labels are wrong."
        if not n_changed:
            return Section(
                [size, "No unchecked label is doubtful enough to suggest another."][: 1 + bool(about)]
            )
        return Section([size, f"Another label is suggested for {counted(n_changed, 'unchecked row')}."])

    def _mistakes(self) -> list[Section]:
        counts = self.confusions.to_numpy() * (1 - np.eye(len(self.confusions)))
        largest = np.argsort(-counts, axis=None, kind="stable")[:_MOST_SHOWN]
        names = self.confusions.index.tolist()
        sentences = [
            f"{names[label]!r} should be {names[true]!r} in {counted(round(counts[label, true]), 'row')}"
            for label, true in (divmod(cell, len(names)) for cell in largest)
            if counts[label, true] >= 1
        ]
        has_any = sentences and self.error.low > 0
        return [Section(bullets={"The commonest mistakes, as estimated:": sentences})] if has_any else []

    def _places(self) -> list[Section]:
        if self.segments.empty:
            return [Section(["No part of the table is shown to be worse than the rest."])]
        return [Section(["The labels are worse here:"], [self._table(self.segments.set_index("segment"))])]

    def _people(self) -> list[Section]:
        if self.annotators.empty:
            return []
        worse = self.annotators[self.annotators["stands_out"]]
        if worse.empty:
            return [Section(["No annotator is shown to be worse than the rest."])]
        answer = f"Worse than the other annotators: {listed(map(str, worse.index), most=_MOST_SHOWN + 1)}."
        return [Section([answer], [self._table(worse.head(_MOST_SHOWN))])]

    def _table(self, frame: pd.DataFrame) -> pd.DataFrame:
        errors = [self._written(*limits) for limits in frame[["error", "low", "high"]].to_numpy()]
        return frame[["rows", "checked"]].astype(str).assign(error=errors)

    def _written(self, value: float, low: float, high: float) -> str:
        if self.task == "regression":
            return interval(value, low, high).replace("+", "").replace("e0", "e+0")
        return f"{value:.1%} [{low:.1%}, {high:.1%}]"
