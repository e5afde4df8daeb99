"""Ranks, tests and effects over many tasks, after Demšar (2006), with the collection as the unit.

Tasks cut from one data set share rows, so every quantity is first averaged within each collection, and the
tests see one value for each collection.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from weightkit.core import Floats
from weightkit.studies.statistics.analysis import Analysis, without_rounding
from weightkit.studies.statistics.intervals import interval_of_draws

ALPHA = 0.05
FEWEST_COLLECTIONS = 6  # Five that all agree give a two-sided p-value of 2 / 2**5, which is above ALPHA.
_MOST_FOR_EXACT_TEST = 200
_ROUNDING = 1e-8  # Differences of scores that were rounded to twelve digits keep about this precision.


class FriedmanTest(NamedTuple):
    """Friedman's test that all the methods rank alike. It is NaN where no test is possible."""

    statistic: float
    p_value: float
    n_collections: int


def holm(p_values: ArrayLike) -> Floats:
    """Return p-values corrected by Holm's step-down method. NaN stands for a test that was not made.

    Examples
    --------
    >>> holm([0.04, 0.01, np.nan, 0.03]).round(2).tolist()
    [0.06, 0.03, nan, 0.06]
    """
    corrected = np.array(p_values, dtype=float)
    made = np.argsort(corrected)[: np.isfinite(corrected).sum()]
    corrected[made] = np.maximum.accumulate(corrected[made] * np.arange(len(made), 0, -1)).clip(max=1)
    return corrected


def signed_rank_test(differences: Floats) -> tuple[float, int]:
    """Return the two-sided p-value of Wilcoxon's test, and the sign of the side with the larger rank sum.

    Zeros are left out, and differences of one size share their mean rank.
    """
    nonzero = np.array(sorted(differences[differences != 0], key=abs))
    if len(differences) < FEWEST_COLLECTIONS:
        return math.nan, 0
    if not len(nonzero):
        return 1.0, 0
    sizes = np.abs(nonzero)
    ranks = stats.rankdata(np.cumsum(np.diff(sizes, prepend=0) > _ROUNDING * sizes))
    signed_sum = ranks @ np.sign(nonzero)
    if len(ranks) > _MOST_FOR_EXACT_TEST:
        tail = stats.norm.sf(abs(signed_sum) / np.linalg.norm(ranks))
    else:
        tail = _chance_of_rank_sum(ranks, at_most=(ranks.sum() - abs(signed_sum)) / 2)
    return min(2 * float(tail), 1.0), int(np.sign(signed_sum))


def _chance_of_rank_sum(ranks: Floats, *, at_most: float) -> float:
    """Return the chance of so small a sum if a coin decides whether each rank counts.

    SciPy's exact test assumes that no ranks are tied, and its permutation test takes 2ⁿ steps.
    """
    chances = np.zeros(round(2 * at_most) + 1)  # Of each sum, in halves, since a mean rank may end in one.
    chances[0] = 1
    for halves in np.rint(2 * ranks).astype(int):
        chances[halves:] += chances[:-halves]
        chances /= 2
    return float(chances.sum())


def collections_needed(n_tests: int) -> int:
    """Return the fewest collections on which one of `n_tests` corrected tests can be significant."""
    return math.floor(math.log2(2 * max(n_tests, 1) / ALPHA)) + 1


class AcrossTasks:
    """The statistics of several analyses, each of one task at one number of labels."""

    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self.analyses = analyses
        self.methods = {method.name: method for each in analyses for method in each.plan.methods}
        self.index: pd.Index = pd.MultiIndex.from_tuples(
            [(each.plan.name, each.n_labelled) for each in analyses], names=["task", "n_labelled"]
        )
        if self.index.get_level_values("task").is_unique:
            self.index = self.index.droplevel("n_labelled")
        self._collections = np.array([each.plan.collection for each in analyses])
        self.n_collections = len(set(self._collections))

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each method's mean score by task; NaN where it did not run, or every fit failed."""
        return self.by_task("summary", "score", list(self.methods))

    @cached_property
    def ranks(self) -> "pd.Series[float]":
        means = self._per_collection(self._task_ranks).mean().rename("rank").rename_axis("method")
        simplest_first = sorted(self.methods, key=lambda name: self.methods[name].complexity)
        return means[simplest_first].sort_values(kind="stable", key=without_rounding)

    @cached_property
    def friedman(self) -> FriedmanTest:
        """The test among the methods that ran on every task."""
        common = self._task_ranks.dropna(axis="columns").rank(axis="columns")
        ranks = self._per_collection(common).round(12).to_numpy()
        if len(ranks) < FEWEST_COLLECTIONS or ranks.shape[1] < 3:
            return FriedmanTest(math.nan, math.nan, len(ranks))
        if not np.ptp(ranks, axis=1).any():
            return FriedmanTest(0.0, 1.0, len(ranks))
        test = stats.friedmanchisquare(*ranks.T)
        return FriedmanTest(float(test.statistic), float(test.pvalue), len(ranks))

    @cached_property
    def pairwise(self) -> pd.DataFrame:
        pairs = {(a, b): self._scores[a] - self._scores[b] for a, b in combinations(self.ranks.index, 2)}
        pairs = {pair: differences for pair, differences in pairs.items() if differences.notna().any()}
        index = pd.MultiIndex.from_tuples(list(pairs), names=["method", "other"])
        table = self._tested(list(pairs.values()), index, "difference", ("better", "worse"))
        if self.friedman.p_value >= ALPHA and not self._task_ranks.isna().any(axis=None):
            table["reading"] = "cannot tell"
        return table

    @cached_property
    def summary(self) -> pd.DataFrame:
        compared = [name for name, method in self.methods.items() if method.reference not in (name, None)]
        gains = self._zero_if_rounding(self.by_task("summary", "gain", compared))
        # An ablation's many variants must not blunt the test of the model that was asked about.
        families = [self.methods[name].role for name in compared]
        table = self._tested(
            [gains[name] for name in compared], pd.Index(compared), "gain", families=families
        )
        readings = table["reading"].astype(str).reindex(self.ranks.index, fill_value="")
        table = table.reindex(self.ranks.index).assign(reading=readings)
        for name in compared:
            if table["reading"][name] == "helps" and self._gains_over_a_constant(name):
                table.loc[name, "reading"] = "cannot tell"
        table.insert(0, "rank", self.ranks)
        table["role"] = [self.methods[name].role for name in table.index]
        return table

    @cached_property
    def task_effects(self) -> pd.DataFrame:
        """Each rule's Shapley value by task."""
        effects = self.by_task("effects", "shapley", self._rules)
        return self._zero_if_rounding(effects).rename_axis(columns="rule")

    @cached_property
    def task_readings(self) -> pd.DataFrame:
        """What each rule's interval within each task shows."""
        return self.by_task("effects", "reading", self._rules)

    @cached_property
    def effects(self) -> pd.DataFrame:
        shapley = [self.task_effects[rule] for rule in self._rules]
        table = self._tested(shapley, pd.Index(self._rules, name="rule"), "shapley")
        for column in ("removal", "alone", "moved", "fired"):
            table[column] = self._per_collection(self.by_task("effects", column, self._rules)).mean()
        table["reading"] = table["reading"].mask(table["fired"] == 0, "never fired")
        return table

    def cliques(self) -> list[list[str]]:
        """Return the longest runs of methods, in order of rank, in which no pair could be told apart."""
        names = list(self.ranks.index)
        apart = set(self.pairwise.index[self.pairwise["reading"].isin(["better", "worse"])])
        runs, reached = [], 0
        for first in range(len(names)):
            end = max(reached, first + 1)
            while end < len(names) and not any((name, names[end]) in apart for name in names[first:end]):
                end += 1
            if end > reached and end - first > 1:
                runs.append(names[first:end])
            reached = end
        return runs

    @cached_property
    def _rules(self) -> list[str]:
        return list(dict.fromkeys(rule for each in self.analyses for rule in each.plan.rules))

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return self.means.apply(without_rounding)

    @cached_property
    def _task_ranks(self) -> pd.DataFrame:
        """Ranks within each task. A method whose every fit failed comes last."""
        ran = self.by_task("summary", "role", list(self.methods)).notna()
        return self._scores.fillna(-np.inf).where(ran).rank(axis="columns", ascending=False)

    def _zero_if_rounding(self, contrasts: pd.DataFrame) -> pd.DataFrame:
        scale = self.means.abs().median(axis="columns")
        return contrasts.mask(contrasts.abs().le(1e-12 * scale, axis="index"), 0.0)

    def _gains_over_a_constant(self, name: str) -> bool:
        """Return whether the method's target-only baseline is constant on at least half of its tasks."""
        baseline = self.methods[name].reference
        return 2 * sum(each.is_constant(baseline) for each in self.analyses) >= self.means[name].count()

    def by_task(self, table: str, column: str, names: Sequence[str]) -> pd.DataFrame:
        """Return one column of a table of each analysis, as a row for each task."""
        rows = [getattr(each, table)[column].to_dict() for each in self.analyses]
        return pd.DataFrame(rows, index=self.index, columns=pd.Index(names, name="method"))

    def _per_collection(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.groupby(self._collections, sort=False).mean()

    def _tested(
        self,
        contrasts: "Sequence[pd.Series[float]]",
        index: pd.Index,
        name: str,
        readings: tuple[str, str] = ("helps", "hurts"),
        families: Sequence[str] = (),
    ) -> pd.DataFrame:
        """Summarise and test contrasts that each have a value by task; by default, as one family."""
        rows, sides = [], []
        for by_task in contrasts:
            means, sizes = (each.groupby(self._collections).mean() for each in (by_task, by_task.abs()))
            values = np.asarray(means.mask(means.abs() < _ROUNDING * sizes, 0.0).dropna(), dtype=np.float64)
            p_value, side = signed_rank_test(values)
            counts = [int(count.sum()) for count in (by_task > 0, by_task == 0, by_task < 0)]
            rows.append([*interval_of_draws(values), *counts, len(values), p_value])
            sides.append(side)
        columns = [name, "low", "high", "wins", "ties", "losses", "collections", "p_value"]
        table = pd.DataFrame(rows, index=index, columns=columns)
        table["p_value"] = table["p_value"].groupby(np.array(families or [""] * len(table))).transform(holm)
        positive, negative = readings
        table["reading"] = np.select(
            [table["p_value"].isna(), table["p_value"] >= ALPHA, np.array(sides) < 0],
            ["no test", "cannot tell", negative],
            default=positive,
        ).tolist()
        return table
