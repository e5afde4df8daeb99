"""What an audit found."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing.summaries import Error
from weightkit.core import Features, Floats, Indices, Labels, Task, take_rows
from weightkit.reporting import Findings, Section, write_page
from weightkit.reporting.wording import counted, listed, numbers

_MOST_SHOWN = 5
_NEGLIGIBLE_BIAS = 0.1  # A share of the RMSE.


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
    _side: Mapping[str, Labels]
    _items: Indices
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

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained web page, and return its path. It shows cells of the most doubted rows."""
        from weightkit.auditing import page  # It imports matplotlib.

        first = self.rows[pd.notna(self._side["first_label"])]
        positions = page.most_doubted(self.rows, self._items)
        cells, n_hidden = page.telling_cells(take_rows(self._X, positions), self.segments["segment"])
        html = self._findings().as_page(
            "auditing/templates/audit.html",
            audit=self,
            written=self._written,
            has_found=self._has_found(),
            mistakes=self._commonest_mistakes(),
            corrections=self._corrections(),
            picture=page.picture(first, self.confusions) if self._has_found() else None,
            doubted=page.describe_rows(self.rows, positions, self._side.get("annotator")),
            cells=cells,
            n_hidden=n_hidden,
        )
        return write_page(path, html)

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

    def _has_found(self) -> bool:
        """Tell whether any label is known or suggested to be wrong, or any part of the table to be worse."""
        is_changed = self.rows["suggested"] != self.rows["label"]
        return bool(is_changed.any() or len(self.segments) or self.annotators["stands_out"].any())

    def _overall(self) -> Section:
        is_checked, error = self.rows["checked"], self._written(*self.error)
        about = "" if is_checked.all() else "about "
        if self.task == "regression":
            size = f"The labels are off by {about}{error} (RMSE)."
        else:
            size = f"{about.capitalize()}{error} of the labels are wrong."
        if not self._has_found():
            unseen = "Their RMSE" if self.task == "regression" else "The share of wrong ones"
            return Section(["The audit finds no label to correct.", f"{unseen} is put at {error}."])
        is_changed = self.rows["suggested"] != self.rows["label"]
        answer = [size]
        if n_pairs := (is_checked & pd.notna(self._side["first_label"])).sum():
            answer.append(
                f"The checks changed {(is_changed & is_checked).sum()} of {counted(n_pairs, 'label')}."
            )
        if n_suggested := (is_changed & ~is_checked).sum():
            answer.append(f"Another label is suggested for {counted(n_suggested, 'unchecked row')}.")
        elif about:
            answer.append("No unchecked label is doubtful enough to suggest another.")
        return Section(answer)

    def _mistakes(self) -> list[Section]:
        sentences = self._corrections() + [
            f"{label!r} should be {true!r} in {counted(round(count), 'row')}"
            for label, true, count, _ in self._commonest_mistakes()[:_MOST_SHOWN]
        ]
        return [Section(bullets={"The main mistakes, as estimated:": sentences})] if sentences else []

    def _commonest_mistakes(self) -> list[tuple[Any, Any, float, float]]:
        """Return the first label, the true one, the expected rows, and their share of that first label's."""
        counts, names = self.confusions.to_numpy(), self.confusions.index.tolist()
        found = [
            (names[label], names[true], counts[label, true], counts[label, true] / counts[label].sum())
            for label, true in np.argwhere(counts >= 1)
            if label != true
        ]
        return sorted(found, key=lambda mistake: -mistake[2]) if self._has_found() else []

    def _corrections(self) -> list[str]:
        """Say how far the suggestions move the low, the middle and the high labels of a regression."""
        rows = self.rows[pd.notna(self._side["first_label"])]
        if self.task != "regression" or (rows["suggested"] == rows["label"])[~rows["checked"]].all():
            return []
        sentences, labels = [], rows["label"].to_numpy()
        thirds = np.searchsorted(np.quantile(labels, [1 / 3, 2 / 3]), labels)
        for _, third in rows.groupby(pd.Index(thirds)):
            excess = (third["label"] - third["suggested"]).mean()
            bias = f"{numbers([abs(excess)], sign='')[0]} too {'high' if excess > 0 else 'low'}"
            sentences.append(
                f"Labels from {third['label'].min():.6g} to {third['label'].max():.6g} are on average "
                + (bias if abs(excess) > _NEGLIGIBLE_BIAS * self.error.value else "about right")
            )
        return sentences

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
            texts = numbers([value, low, high], sign="")
        else:
            texts = [f"{share:.1%}" for share in (value, low, high)]
        return texts[0] if self.rows["checked"].all() else "{} [{}, {}]".format(*texts)
