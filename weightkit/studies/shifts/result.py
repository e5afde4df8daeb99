"""The result of `bench`: paired differences for each kind of shift and number of labels."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.migrations import upgraded, with_version
from weightkit.reporting import Findings, write_page
from weightkit.reporting.intervals import answer_between
from weightkit.studies.presenting.text import troubles
from weightkit.studies.shifts import presenting
from weightkit.studies.shifts.inject import SHIFTS
from weightkit.studies.shifts.methods import BenchSetup
from weightkit.studies.statistics.intervals import interval_of_draws

CELL = ["shift", "n_labelled"]


@attrs.frozen(eq=False, repr=False, slots=False)
class ShiftMap:
    """Where a scheme and each of its rules helps or hurts. Print it, or call `report`.

    `gains` and `effects` have the columns ``gain``, with its 95% interval from ``low`` to ``high``, and
    ``reading``: ``"helps"``, ``"hurts"``, ``"cannot tell"``, ``"no change"`` or ``"fits failed"``.

    Attributes
    ----------
    scores : DataFrame
        One row per fit: ``shift``, ``n_labelled``, ``table``, ``repeat``, ``method`` and ``score``.
    failures : DataFrame
        One row per failed fit, with its ``method`` and ``error``.
    warnings : DataFrame
        One row per kind of warning, with its ``message`` and the number of ``fits``.
    caveats : list of str
        What may mislead, such as a baseline that is a constant.
    """

    _plan: BenchSetup
    scores: pd.DataFrame
    failures: pd.DataFrame
    warnings: pd.DataFrame
    caveats: list[str]

    @cached_property
    def gains(self) -> pd.DataFrame:
        """The scheme's score less each other method's, by ``shift``, ``n_labelled`` and ``against``."""
        name, *others = self._plan.ranked
        return paired_differences(self._by_method, {other: (name, other) for other in others}, "against")

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What the scheme scores with a rule less without it, by ``shift``, ``n_labelled`` and ``rule``.

        The other rules stay on. ``"all rules"`` compares the scheme with itself stripped of every rule.
        """
        pairs = {rule: (self._plan.name, variant) for rule, variant in self._plan.variants.items()}
        return paired_differences(self._by_method, pairs, "rule")

    @property
    def ranks(self) -> pd.DataFrame:
        """Each method's mean rank (1 is the best), with one row per ``shift`` and ``n_labelled``."""
        ranks = self._by_method[self._plan.ranked].rank(axis=1, ascending=False, na_option="bottom")
        return ranks.groupby(CELL, sort=False).mean()

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write one self-contained web page, and return its path."""
        setup, gains = self._plan, presenting.cells(self.gains, self._plan)
        page = self._findings().as_page(
            "studies/shifts/templates/shifts.html",
            result=self,
            setup=setup,
            unit=presenting.unit(setup),
            baselines=gains[list(setup.baselines)],
            others=gains[list(setup.others)],
            places=presenting.places(self.ranks, setup),
            effects=presenting.cells(self.effects, setup) if setup.variants else None,
            shifts=SHIFTS,
        )
        return write_page(path, page)

    def __repr__(self) -> str:
        return self._findings().as_text()

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, with the setup as plain data."""
        return with_version(vars(self) | {"_plan": attrs.asdict(self._plan)})

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        vars(self).update(state, _plan=BenchSetup(**state["_plan"]))

    def _findings(self) -> Findings:
        return Findings(
            setting=presenting.setting(self._plan),
            sections=presenting.sections(self.gains, self.effects, self.ranks, self._plan),
            caveats=self.caveats,
            legend="* The 95% interval excludes 0, as one in twenty may by chance.",
            troubles=troubles(self.failures, self.warnings, len(self.scores)),
        )

    @cached_property
    def _by_method(self) -> pd.DataFrame:
        keys = [*CELL, "table", "repeat"]
        wide = self.scores.pivot(index=keys, columns="method", values="score")
        return wide.reindex(pd.MultiIndex.from_frame(self.scores[keys].drop_duplicates()))


def paired_differences(
    scores: pd.DataFrame, pairs: Mapping[str, tuple[str, str]], level: str
) -> pd.DataFrame:
    """Return the mean of the first method's score less the second's, for each cell and each named pair.

    `scores` has one column per method, and one row per cell and draw. The draws are independent, so the 95%
    interval is Student's. Differences between tables count as noise, which widens it.
    """
    rows = {
        (*cell, name): _estimate(draws[first] - draws[second])
        for cell, draws in scores.groupby(CELL, sort=False)
        for name, (first, second) in pairs.items()
    }
    index = pd.MultiIndex.from_tuples(list(rows), names=[*CELL, level])
    return pd.DataFrame(list(rows.values()), index, ["gain", "low", "high", "reading"])


def _estimate(differences: "pd.Series[float]") -> tuple[float, float, float, str]:
    values = np.asarray(differences.dropna(), dtype=np.float64)
    if not len(values):
        return np.nan, np.nan, np.nan, "fits failed"
    if np.abs(values).max() < 1e-12:
        return 0.0, 0.0, 0.0, "no change"
    mean, low, high = interval_of_draws(values)
    return mean, low, high, answer_between(low, high)
