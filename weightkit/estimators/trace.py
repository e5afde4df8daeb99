"""What each rule did to each row's weight, round by round."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import DataError, Floats, Indices, Labels, Mask, Sample, SchemeError
from weightkit.core.errors import choices
from weightkit.core.level import FLOOR
from weightkit.core.task import guess_task
from weightkit.engine.ledger import TracedRounds
from weightkit.estimators.given_outputs import without_tensors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_N_QUANTILES = 5
_MOST_PERIODS = 12  # So that a year's months stay apart.


@attrs.frozen(eq=False, repr=False)
class Trace:
    """An exact account of every row's weight, rule by rule.

    An estimator with ``keep_weights=True`` has one as ``trace_``, and a `Reweighter` as ``trace``. A rule's
    entry is the natural logarithm of all that it has multiplied into a row's weight. A multiplier of 0 reads
    about −1,000. The weights are normalised afterwards, so only differences between rows matter.

    Examples
    --------
    >>> import weightkit as wk
    >>> data = wk.datasets.make_shift(flip=0.2, random_state=0)
    >>> model = wk.GapBoostClassifier(n_estimators=10, keep_weights=True)
    >>> trace = model.fit(data.X, data.y, sample_domain=data.sample_domain).trace_
    >>> trace.by_rule.columns.tolist()
    ['start', 'error', 'gap', 'target', 'clip']
    >>> last = trace.by_round(data.is_corrupted, "gap").iloc[-1]
    >>> bool(last[True] < last[False])
    True
    """

    _rules: tuple[str, ...]
    _start: Floats
    _weights: Sequence[Floats]  # By round, each summing to 1.
    _entries: Sequence[Mapping[str, Floats]]  # By round, for the rules that have moved.
    _is_present: Mask  # The rest have a `sample_weight` of 0, and are in none of the arrays above.
    _domains: tuple[Any, ...]  # The target's name, then the sources'.
    _domain_codes: Indices
    _row_names: Labels | None
    _index_names: tuple[Hashable, ...] | None

    @property
    def weights(self) -> Floats:
        """What each round was trained on, of shape (n_rounds, n_rows), with a mean of 1 in each round."""
        weights = np.zeros((len(self._weights), len(self._is_present)))
        weights[:, self._is_present] = self._weights
        weights *= len(self._is_present)
        return weights

    @property
    def by_rule(self) -> pd.DataFrame:
        """Each row's log-multipliers in the last round: the initial weight as ``start``, then each rule's.

        On a row of positive weight they add up to ``log(weights[-1])``, but for a constant that all rows
        share. The index is that of `X`, if it was a pandas frame.
        """
        table = np.zeros((len(self._is_present), 1 + len(self._rules)))
        table[:, 0] = FLOOR
        table[self._is_present, 0] = self._start
        for column, rule in enumerate(self._rules, start=1):
            table[self._is_present, column] = self._entries[-1].get(rule, 0.0)
        names = ["start (rule)" if rule == "start" else rule for rule in self._rules]
        return pd.DataFrame(table, index=self._index(), columns=["start", *names])

    def by_round(self, by: Any, rule: str | None = None) -> pd.DataFrame:
        """Return the mean weight of each group of rows in each round, or one rule's mean log-multiplier.

        Parameters
        ----------
        by : array-like of shape (n_rows,), or None for the domains
            Each row's group. Amounts and dates are cut into five quantiles, and missing values are a group.
        rule : str, optional
            The name of a rule in the scheme.

        Returns
        -------
        DataFrame
            A row for each round, from 1, and a column for each group. Rows with a `sample_weight` of 0 are
            in no group.
        """
        groups = self._groups(by)
        if rule is None:
            return self._means(self._weights, groups) * len(self._is_present)
        if rule not in self._rules:
            raise SchemeError(f"The scheme has no rule {rule!r}. {choices(rule, self._rules)}")
        return self._means(self._entries_of(rule), groups)

    def plot(self, by: Any = None, figure: Figure | None = None) -> Figure:
        """Draw each group's mean weight by round, and beside it what each rule did to the group.

        A rule's panel has a scale of its own. It shows the group's mean log-multiplier less that of all rows,
        since normalising undoes what all rows share. For a rule that leaves rows out, a further panel shows
        the share of each group that is out, and the multipliers are those of the rows that are in.

        Parameters
        ----------
        by : array-like of shape (n_rows,), optional
            As in `by_round`, with at most 20 groups. By default the rows are grouped by domain.
        figure : matplotlib.figure.Figure, optional
            An empty figure to draw on, in place of a new one of pyplot's.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from weightkit.reporting.traces import draw_trace

        groups = self._groups(by)
        multipliers, left_out = {}, {}
        for rule in self._rules:
            entries = self._entries_of(rule)
            shares = self._means(entries, groups, _is_left_out)
            multipliers[rule] = self._means(entries, groups, _centred) / (1 - shares)
            if shares.any(axis=None):
                left_out[rule] = shares
        weights, sizes = self.by_round(by), np.bincount(groups.codes)
        target = self._domains[0]
        if by is None and target != "target":
            weights = weights.rename(columns={target: f"{target}, the target"})
        return draw_trace(weights, multipliers, left_out, sizes, groups.is_ordered, figure)

    def __repr__(self) -> str:
        size = f"{len(self._entries)} rounds, {len(self._is_present)} rows"
        return f"<Trace: {size}, rules {list(self._rules)}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Trace:
        return self  # It is large, and nothing changes it.

    def _index(self) -> pd.Index:
        if self._row_names is None:
            return pd.RangeIndex(len(self._is_present))
        index = pd.Index(self._row_names.tolist() if self._row_names.dtype == object else self._row_names)
        if self._index_names is not None and len(self._index_names) == index.nlevels:  # Not for flat tuples.
            index.names = list(self._index_names)
        return index

    def _entries_of(self, rule: str) -> list[Floats]:
        unmoved = np.zeros(len(self._start))
        return [entries.get(rule, unmoved) for entries in self._entries]

    def _groups(self, by: Any) -> _Groups:
        """Return the group of each row that was trained on."""
        if by is None:
            codes, present = pd.factorize(self._domain_codes, sort=True)
            return _Groups(codes, pd.Index([self._domains[code + 1] for code in present], name="domain"))
        values = self._one_per_row(by)[self._is_present]
        if pd.api.types.infer_dtype(values) == "date":
            values = pd.to_datetime(values)
        is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and bool(values.dtype.ordered)
        if _is_amount(values):
            values, is_ordered = _quantiles(values), True
        codes, names = pd.factorize(values, sort=True, use_na_sentinel=False)
        return _Groups(codes, pd.Index(list(names), name=values.name, tupleize_cols=False), is_ordered)

    def _one_per_row(self, by: Any) -> pd.Series:
        by, n_rows = without_tensors(by), len(self._is_present)
        if np.ndim(by) != 1 or len(by) != n_rows:
            raise DataError(
                f"by has shape {np.shape(by)}, and the trace has {n_rows} rows. Pass one value for each "
                "training row, such as a column of X."
            )
        if not isinstance(by, pd.Series):
            return pd.Series(by, name=getattr(by, "name", None)).infer_objects()
        index = self._index()
        if by.index.equals(index) or not (index.is_unique and index.isin(by.index).all()):
            return by
        # An index of 0, 1, 2, ... may name the rows, or be only what bare values get, as in a pipeline.
        if self._row_names is None or by.index.equals(pd.RangeIndex(n_rows)):
            raise DataError(
                "by and the training rows have different indexes, so it is unclear which rows belong "
                "together. To match them by position, pass by.to_numpy(); by the index, by.loc[X.index]."
            )
        return by.loc[index]

    def _means(
        self, by_round: Sequence[Floats], groups: _Groups, measure: Callable[[Floats], Any] = np.asarray
    ) -> pd.DataFrame:
        totals = [np.bincount(groups.codes, measure(values)) for values in by_round]
        rounds = pd.RangeIndex(1, len(totals) + 1, name="round")
        return pd.DataFrame(np.array(totals) / np.bincount(groups.codes), index=rounds, columns=groups.names)


@attrs.frozen(eq=False)
class _Groups:
    codes: Indices
    names: pd.Index
    is_ordered: bool = False


def trace_of(rounds: TracedRounds, rules: Iterable[str], sample: Sample) -> Trace:
    """Return the trace of these rounds, which later ones will not change."""
    return Trace(
        rules=tuple(rules),
        start=rounds.start,
        weights=tuple(rounds.weights),
        entries=tuple(rounds.entries),
        is_present=np.ones(sample.n_rows, dtype=bool) if sample.present is None else sample.present,
        domains=(sample.domains.target_name, *sample.domains.source_names),
        domain_codes=sample.domains.codes,
        row_names=sample.row_names,
        index_names=sample.index_names,
    )


def _is_amount(values: pd.Series) -> bool:
    if values.dtype.kind in "mM":  # Dates and durations.
        return values.nunique() > _MOST_PERIODS
    return guess_task(values) == "regression"


def _quantiles(amounts: pd.Series) -> pd.Series:
    """Return the quantile of each amount. A value that fills several, as 0 often does, has its own."""
    # pandas 2 gives a rank to the blanks of a nullable column.
    ranks = amounts.rank(method="dense").astype(float).where(amounts.notna())
    edges = np.unique(np.nanquantile(ranks, np.linspace(0, 1, _N_QUANTILES + 1)[1:-1], method="lower"))
    codes = pd.Series(np.searchsorted(edges, ranks), index=amounts.index).where(amounts.notna())
    ranges = amounts.groupby(codes).agg(["min", "max"])
    names = [pd.Interval(low, high, closed="both") for low, high in ranges.itertuples(index=False)]
    return pd.Series(codes.map(dict(zip(ranges.index, names, strict=True))), name=amounts.name)


def _is_left_out(log_multipliers: Floats) -> Mask:
    return log_multipliers < 0.75 * FLOOR  # From here down, a multiplier rounds to 0.


def _centred(log_multipliers: Floats) -> Floats:
    """Return 0 for the rows that are left out, and for the others the difference from their mean."""
    is_in = ~_is_left_out(log_multipliers)
    if not is_in.any() or np.ptp(log_multipliers[is_in]) == 0:
        return np.zeros(len(log_multipliers))
    return np.where(is_in, log_multipliers - log_multipliers[is_in].mean(), 0.0)
