"""How wrong the labels are: in all, by segment, by annotator and by class."""

from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from scipy.stats import fisher_exact, mannwhitneyu, norm

from weightkit.auditing.conditions import Conditions
from weightkit.core import Floats, Mask, Sample
from weightkit.labels import Evidence, LabelPosterior

_LIMITS = (0.05, 0.95)
_ROWS_OF_PRIOR = 20  # An annotator's error starts as that of so many average rows.
_TIMES_THE_REST = 1.5
_MATERIAL = 0.05  # A share of the labels, or of their deviation.
_CHANCE = 0.004  # Small, since the tree has picked the segment with an eye on the same checks.
_CHANCE_OF_ACCUSING = 0.01  # Any one of equally good annotators. Small, since error rates are skewed.
_MIN_CHECKS = 5
_MAX_SEGMENTS = 4


class Error(NamedTuple):
    """The share of first labels that are wrong, or their RMSE, with the limits of its 90% interval."""

    value: float
    low: float
    high: float


@attrs.frozen(eq=False)
class Summaries:
    """Sums up a posterior over the rows that have a first label."""

    sample: Sample
    evidence: Evidence
    posterior: LabelPosterior

    def error(self, rows: Any = True) -> Error:
        """Return the error of the rows in a mask; by default, of all."""
        return self._error(self._mean_losses(rows))

    def segments(self, conditions: Conditions, is_borne_out: Callable[[Mask, Mask], bool]) -> pd.DataFrame:
        """Return disjoint segments whose error is well above the rest's, if `is_borne_out(rows, rest)`."""
        rest = self.evidence.has_first
        doubt = self.posterior.doubt / (self.posterior.doubt[rest].std() or 1)
        branches = conditions.branches(doubt, np.flatnonzero(rest), depth=3, least_gain=0.01)
        inner = {branch.description: branch.rows & rest for branch in branches if branch.description}

        def separation(name: str) -> float:
            rows, has_first = inner[name], self.evidence.has_first
            return float(
                (doubt[rows].mean() - doubt[has_first & ~rows].mean())
                * np.sqrt(rows.sum() * (has_first & ~rows).sum())
            )

        found: list[tuple[Any, ...]] = []
        overall = self.error().value
        for name in sorted(inner, key=separation, reverse=True):
            rows = inner[name]
            others = rest & ~rows
            is_new = rest[rows].all() and others.any() and len(found) < _MAX_SEGMENTS
            is_new = is_new and self.error(rows).value > overall
            if (
                is_new
                and self._stands_out(self.error(rows), self.error(others))
                and is_borne_out(rows, others)
            ):
                found.append((name, *self._counts(rows), *self.error(rows)))
                rest = others
        frame = pd.DataFrame(found, columns=["segment", "rows", "checked", "error", "low", "high"])
        return frame.sort_values("error", ascending=False, kind="stable", ignore_index=True)

    def checks_bear_out(self, rows: Mask, rest: Mask) -> bool:
        """Tell whether the checks found more error in `rows` than in `rest`, beyond chance."""
        inside, outside = (
            self.posterior.doubt[each & self.sample.domains.is_target] for each in (rows, rest)
        )
        if min(len(inside), len(outside)) < _MIN_CHECKS:
            return False
        if self.sample.classes is None:
            return bool(mannwhitneyu(inside, outside, alternative="greater").pvalue < _CHANCE)
        counts = [[np.sum(each > 0), np.sum(each == 0)] for each in (inside, outside)]
        return bool(fisher_exact(counts, alternative="greater").pvalue < _CHANCE)

    def annotators(self) -> pd.DataFrame:
        """Return each annotator's error, drawn towards everybody's so that a few rows accuse nobody."""
        has_first = self.evidence.has_first
        given = self.sample.side["annotator"][has_first] if "annotator" in self.sample.side else np.array([])
        codes, names = pd.factorize(given, use_na_sentinel=False)
        overall = self._mean_losses(True)
        spread = self.posterior.losses[has_first].std(dtype=np.float64)
        luck = spread * norm.isf(_CHANCE_OF_ACCUSING / max(len(names), 1))
        found = []
        for rows in pd.Series(codes).groupby(codes).indices.values():
            own = np.flatnonzero(has_first)[rows]
            total = self.posterior.losses[own].sum(axis=0)
            error = self._error((total + _ROWS_OF_PRIOR * overall) / (len(own) + _ROWS_OF_PRIOR))
            rest = self._error(np.maximum(overall * len(codes) - total, 0) / max(len(codes) - len(own), 1))
            excess = total.mean() / len(own) - overall.mean()
            is_beyond_luck = excess > luck * np.sqrt(1 / len(own) - 1 / len(codes))
            is_worse = (
                _ROWS_OF_PRIOR <= len(own) < len(codes) and is_beyond_luck and self._stands_out(error, rest)
            )
            found.append((len(own), self.sample.domains.is_target[own].sum(), *error, is_worse))
        columns = ["rows", "checked", "error", "low", "high", "stands_out"]
        frame = pd.DataFrame(found, columns=columns, index=pd.Index(names.tolist(), name="annotator"))
        return frame.sort_values("error", ascending=False, kind="stable")

    def confusions(self) -> pd.DataFrame:
        """Return the expected number of rows with each first label and true label; nothing for numbers."""
        if self.sample.classes is None:
            return pd.DataFrame()
        has_first = self.evidence.has_first
        return pd.DataFrame(
            self.evidence.first[has_first].T @ self.posterior.outputs[has_first],
            index=pd.Index(self.sample.classes, name="label"),
            columns=pd.Index(self.sample.classes, name="true label"),
        )

    def _mean_losses(self, rows: Any) -> Floats:
        return np.asarray(
            self.posterior.losses[self.evidence.has_first & rows].mean(axis=0, dtype=np.float64)
        )

    def _error(self, mean_losses: Floats) -> Error:
        errors = np.sqrt(mean_losses) if self.sample.classes is None else mean_losses
        return Error(*np.quantile(errors, [0.5, *_LIMITS]).tolist())

    def _counts(self, rows: Mask) -> tuple[int, int]:
        return int(rows.sum()), int((rows & self.sample.domains.is_target).sum())

    def _stands_out(self, error: Error, rest: Error) -> bool:
        unit = self.evidence.first.std() if self.sample.classes is None else 1.0
        is_large = error.value > max(_TIMES_THE_REST * rest.value, rest.value + _MATERIAL * unit)
        return bool(is_large and error.low > rest.value)
