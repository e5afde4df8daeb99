"""What an audit found."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing.alignment import by_row
from weightkit.auditing.findings import Wording
from weightkit.auditing.next_checks import Queue
from weightkit.auditing.summaries import Error
from weightkit.auditing.tallies import Truths
from weightkit.core import Features, Floats, FormatError, Indices, Labels, Task, check_number
from weightkit.core.arrays import take_rows
from weightkit.reporting import write_page
from weightkit.tables.checks.non_features import AUDIT_OUTPUT, non_features

_UNKNOWN = Error(np.nan, np.nan, np.nan)
_TOO_OLD = "This audit was stored by weightkit 0.3, which kept too little for {}. Audit the table again."


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Audit:
    """Which labels are likely to be wrong, where, and whose. `audit` returns it; print it for a summary.

    Attributes
    ----------
    rows : DataFrame
        In X's order, with its index.

        - ``label``: the first label; with a column for each annotator, the commonest answer.
        - ``suggested``: the checked label; or else the first, unless held-out checks or the item's other
          answers bear out another. An item has one suggestion.
        - ``doubt``: the model's probability that ``label`` is wrong, or in a regression its expected
          absolute error. It ranks the rows, and is no estimate. For a checked item it is the known error.
        - ``weight``: from 0 to 1, the trust in ``label``, as far as the checks bear the doubt out. A checked
          row has 1, for its checked label.
        - ``checked``: whether the row was checked, or is trusted.
    error : named tuple of ``value``, ``low`` and ``high``
        The share of the first labels that are wrong, or their RMSE, with a 90% interval. It is estimated
        from the random checks. If they cannot support it, all three are NaN; see `caveats`.
    error_left : named tuple
        The same of the suggested labels.
    segments : DataFrame
        Where the labels go wrong, worst first: conditions on X's columns in ``segment``, the numbers of
        ``rows`` and of ``checked`` ones, and ``error`` with ``low`` and ``high``, from its own random checks.
        It holds only what the checked rows bear out.
    annotators : DataFrame
        The same for each annotator, and whether the checks, or other answers for the same items, show that
        the error ``stands_out`` from the others'.
    confusions : DataFrame
        The number of rows with each first label (down) and true label (across). The model shares out the
        estimated errors; if there is no estimate, the suggestions stand in. Empty in a regression.
    task : {"classification", "regression"}
    caveats : sequence of str
        What may mislead.
    """

    rows: pd.DataFrame
    error: Error
    error_left: Error = _UNKNOWN
    segments: pd.DataFrame
    annotators: pd.DataFrame
    confusions: pd.DataFrame
    task: Task
    caveats: Sequence[str]
    _X: Features
    _side: Mapping[str, Labels]
    _items: Indices
    _training: tuple[Indices, Labels, Floats]
    _truths: Truths | None = None
    _queue: Queue | None = None
    _row_of_answers: Indices | None = None

    def estimate(self, by: Any = None) -> pd.DataFrame:
        """Return the true share of each class, or the true mean, with a 90% interval. Items count once.

        It is the model's figure for the table, corrected by the model's errors on the random checks. So it
        holds even if the model is wrong, which a count of the suggested labels does not.

        Parameters
        ----------
        by : array-like of shape (n_rows,), optional
            Each row's group. A group is estimated from its own random checks, and is NaN if it has under two.

        Returns
        -------
        DataFrame
            ``value``, ``low``, ``high``, and the number of ``checked`` items. The index is the classes, or
            ``"mean"``; with `by`, it is the group and then that.
        """
        truths, positions = self._truths, self._row_of_answers
        if truths is None or positions is None:
            raise FormatError(_TOO_OLD.format("an estimate"))
        index = pd.Index(truths.names, name="class" if self.task == "classification" else None)
        parts = [np.arange(len(positions))]
        if by is not None:
            groups = by_row("by", by, self.rows.index).infer_objects()
            if isinstance(getattr(by, "dtype", None), pd.CategoricalDtype):
                groups = groups.astype(by.dtype)  # Their order is the user's.
            codes, names = pd.factorize(groups, sort=True, use_na_sentinel=False)
            members = pd.Series(positions).groupby(codes[positions]).indices
            parts = [np.asarray(members.get(code, []), dtype=np.intp) for code in range(len(names))]
            title = getattr(by, "name", None) or "group"
            index = pd.MultiIndex.from_product([names, index], names=[title, index.name])
        intervals, counts = zip(*map(truths.estimate, parts), strict=True)
        frame = pd.DataFrame(np.hstack(intervals).T, index, ["value", "low", "high"])
        return frame.assign(checked=np.repeat(counts, len(truths.names)))

    def next_checks(self, n: int) -> pd.DataFrame:
        """Return `n` unchecked rows to check, one for each item; fewer if there are no more.

        They are random until there are 50 random checks, and after that at least a third are. The others
        are those where a check is likeliest to change the suggestion, or would change it most.

        Returns
        -------
        DataFrame
            With X's index: ``label``, ``suggested``, ``doubt``, and ``picked``, which is "random" or "doubt".
            Give that column to the next audit, together with those of earlier rounds.
        """
        check_number("n", n, low=0, whole=True)
        if self._queue is None:
            raise FormatError(_TOO_OLD.format("choosing checks"))
        positions, reasons = self._queue.take(int(n))
        return self.rows.iloc[positions][["label", "suggested", "doubt"]].assign(picked=reasons)

    def training_set(self) -> tuple[Any, Any, Floats]:
        """Return X, y and `sample_weight` for any learner.

        A number is the suggested one, and weighs less the less sure that is. A row whose class is doubtful
        is repeated for each likely class, with its probability as the weight, as far as held-out checks
        bear those probabilities out. Rows that `sample_domain` marks as trusted weigh more.

        X has the form that it came in, less any columns of an earlier audit's output. A pandas X keeps its
        index, which y then shares; when you cross-validate, keep the rows of one index together.
        """
        rows, labels, weights = self._training
        X = take_rows(self._X, rows)
        if isinstance(X, pd.DataFrame):
            leaks = [position for position, why in non_features(self._X).items() if why == AUDIT_OUTPUT]
            X = X.drop(columns=X.columns[leaks])
        is_pandas = isinstance(X, pd.DataFrame | pd.Series)
        return (
            X,
            pd.Series(labels, X.index, name="label", copy=True) if is_pandas else labels.copy(),
            weights.copy(),
        )

    def summary(self, by: Any = None) -> str:
        """Return the text that printing gives; with `by`, also the estimates for each group."""
        return self._wording(by).findings().as_text()

    def report(self, path: str | PathLike[str], by: Any = None) -> Path:
        """Write one self-contained web page, and return its path. It shows cells of the most doubted rows.

        With `by`, as for `estimate`, it also has the estimates for each group.
        """
        from weightkit.auditing import page  # It imports matplotlib.

        wording = self._wording(by)
        positions = page.most_doubted(self.rows, self._items)
        cells, n_hidden = page.telling_cells(take_rows(self._X, positions), self.segments["segment"])
        picture = None
        if wording.has_found():
            picture = page.picture(self.rows[wording.has_first], self.confusions)
        html = wording.findings().as_page(
            "auditing/templates/audit.html",
            audit=self,
            wording=wording,
            picture=picture,
            doubted=page.describe_rows(self.rows, positions, self._side.get("annotator")),
            cells=cells,
            n_hidden=n_hidden,
        )
        return write_page(path, html)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._wording(None).findings().as_html()

    def _wording(self, by: Any) -> Wording:
        estimates = []
        if self._truths is not None:
            estimates.append(self.estimate())
        if by is not None:
            estimates.append(self.estimate(by))
        is_wide = self._row_of_answers is not None and bool((np.diff(self._row_of_answers) == 0).any())
        return Wording(self, pd.notna(self._side["first_label"]), estimates, is_wide)
