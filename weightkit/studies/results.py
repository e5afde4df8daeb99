"""What the results of every kind of study have in common: the fits, and storing and showing them."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from weightkit.studies.planning.records import Outcome, Plan, fit_table, score_table
from weightkit.studies.presenting import text
from weightkit.studies.presenting.caveats import caveats
from weightkit.studies.running import storage
from weightkit.studies.statistics.analysis import Analysis
from weightkit.utils.files import write_atomically


class BaseStudy(ABC):
    """The fits of a finished study.

    Attributes
    ----------
    notes : str
        Free text that is saved with the study and shown in its report.
    """

    def __init__(self, plan: Plan, outcomes: Sequence[Outcome], notes: str = "") -> None:
        self.notes = notes
        self._plan, self._outcomes = plan, list(outcomes)
        by_task: dict[str, list[Outcome]] = {task.name: [] for task in plan.tasks}
        for outcome in outcomes:
            by_task[outcome.task].append(outcome)
        self._analyses = [
            Analysis(task, by_task[task.name], size) for task in plan.tasks for size in task.n_labelled
        ]

    @property
    def scores(self) -> pd.DataFrame:
        """One row per fit: ``method``, ``repeat``, ``score`` (NaN if it failed) and ``n_labelled``.

        With many tasks, this and the other tables of fits begin with a column ``task``.
        """
        return score_table(self._plan, self._outcomes)

    @property
    def fits(self) -> pd.DataFrame:
        """The rows of `scores`, with each fit's ``fit_time``, ``score_time`` and ``warnings``.

        Times are CPU seconds. Boosters on one split share identical work, which the first of them pays for.
        """
        fields = ("method", "repeat", "score", "n_labelled", "fit_time", "score_time", "warnings")
        table = fit_table(self._plan, self._outcomes, *fields)
        return table.astype(dict.fromkeys(["score", "fit_time", "score_time"], float))

    @property
    def failures(self) -> pd.DataFrame:
        """One row per failed fit: ``method``, ``repeat``, ``n_labelled`` and ``error``."""
        failed = [each for each in self._outcomes if each.score is None]
        return fit_table(self._plan, failed, "method", "repeat", "n_labelled", "error")

    @property
    def warnings(self) -> pd.DataFrame:
        """One row per kind of warning, the commonest first: a ``message``, its ``fits`` and ``methods``."""
        kinds: dict[str, list[tuple[str, str]]] = {}
        for outcome in self._outcomes:
            for kind, message in {re.sub(r"[\d.]+", "", each): each for each in outcome.warnings}.items():
                kinds.setdefault(kind, []).append((message, outcome.method))
        rows = [
            (raised[0][0], len(raised), list(dict.fromkeys(method for _, method in raised)))
            for raised in sorted(kinds.values(), key=len, reverse=True)
        ]
        return pd.DataFrame(rows, columns=["message", "fits", "methods"])

    @property
    def caveats(self) -> list[str]:
        """The sentences on what may mislead, such as a constant baseline or a source that holds test rows."""
        return caveats(self._analyses)

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write one self-contained web page that leads with the answer, and return its path."""
        file = Path(path) / "report.html" if Path(path).is_dir() else Path(path)
        write_atomically(file, self._page().encode(errors="backslashreplace"))
        return file

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the study to a folder, in place of any study there, and return the folder."""
        with storage.locked(Path(folder)):
            storage.save(Path(folder), self._plan, self._outcomes, self.notes)
        return Path(folder)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Any:
        """Read a saved `Study` or `MultiTaskStudy`. It runs no code from the folder, and needs no plugins."""
        from weightkit.studies.multi_task import MultiTaskStudy
        from weightkit.studies.study import Study

        plan, outcomes, notes = storage.load(Path(folder))
        return (MultiTaskStudy if plan.is_multi_task else Study)(plan, outcomes, notes)

    def __repr__(self) -> str:
        return text.for_terminal(self._findings())

    def _repr_html_(self) -> str:
        from weightkit.studies.presenting.report import templates

        return templates.get_template("notebook.html").render(findings=self._findings())

    def _findings(self) -> text.Findings:
        troubles = text.troubles(self.failures, self.warnings, self._plan.n_fits)
        return text.Findings(*self._summary_in_words(), self.caveats, troubles)

    def _page_context(self) -> dict[str, Any]:
        context = {"failures": self.failures, "warnings": self.warnings, "notes": self.notes}
        return {"plan": self._plan, "findings": self._findings(), **context}

    @abstractmethod
    def _summary_in_words(self) -> tuple[str, list[text.Section], str]:
        """Return what was run, the sections of findings, and what the numbers mean."""

    @abstractmethod
    def _page(self) -> str:
        """Return the report."""
