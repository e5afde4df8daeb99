"""The result of `bench`."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import attrs
import pandas as pd

from weightkit.studies.shifts import presenting
from weightkit.studies.shifts.plan import Plan
from weightkit.studies.shifts.statistics import CELL, paired_differences
from weightkit.utils.files import write_atomically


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

    _plan: Plan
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
        file = Path(path) / "report.html" if Path(path).is_dir() else Path(path)
        write_atomically(file, presenting.page(self, self._plan).encode(errors="backslashreplace"))
        return file

    def __repr__(self) -> str:
        return presenting.text(self, self._plan)

    @cached_property
    def _by_method(self) -> pd.DataFrame:
        keys = [*CELL, "table", "repeat"]
        wide = self.scores.pivot(index=keys, columns="method", values="score")
        return wide.reindex(pd.MultiIndex.from_frame(self.scores[keys].drop_duplicates()))
