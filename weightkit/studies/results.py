"""What the results of every kind of study have in common: the fits, and storing and showing them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd

from weightkit.core import WeightkitError
from weightkit.core.errors import choices
from weightkit.migrations import upgraded, with_version
from weightkit.reporting import Findings, Section, write_page
from weightkit.scheme import Scheme
from weightkit.studies.planning.records import Outcome, Plan, choice_table, fit_table, score_table
from weightkit.studies.presenting.caveats import caveats
from weightkit.studies.presenting.text import troubles
from weightkit.studies.rescoring import led_by
from weightkit.studies.running import storage
from weightkit.studies.statistics.analysis import Analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class BaseStudy(ABC):
    """The fits of a finished study.

    Attributes
    ----------
    notes : str
        Free text that is saved with the study and shown in its report.
    """

    _is_multi_task: ClassVar[bool]  # Tells `load` which subclass to build.

    def __init__(
        self,
        plan: Plan,
        outcomes: Sequence[Outcome],
        notes: str = "",
        schemes: Mapping[tuple[str, str], Scheme | None] | None = None,
    ) -> None:
        self.notes = notes
        self._plan = plan
        self._outcomes = list(outcomes)
        self._schemes = schemes or {}  # By task and method, as the user gave them. They are not stored.

    @property
    def scorers(self) -> list[str]:
        """The names of the scorers, the leading one first."""
        return self._plan.scorers

    def scored_by(self, name: str) -> Self:
        """Return the same study with this scorer in the lead. Nothing is fitted again.

        Of many tasks, it holds those that have the scorer.
        """
        plan, outcomes = led_by(check_name("scorer", name, self.scorers), self._plan, self._outcomes)
        return type(self)(plan, outcomes, self.notes, self._schemes)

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
    def choices(self) -> pd.DataFrame:
        """Each tuned model's ``best_params_``, by ``method`` and ``repeat``, with a column per parameter.

        A value that is not a number, text or None is given in words, as a rule is by the call that builds
        it. The index begins with ``task`` if there are many, and with ``n_labelled`` if there are several.
        """
        return choice_table(self._plan, self._outcomes)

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
        studies = [self, *self._under_other_scorers.values()]
        return list(dict.fromkeys(sentence for study in studies for sentence in caveats(study._analyses)))

    def report(
        self, path: str | PathLike[str] = "report.html", *, figures: "Mapping[str, Figure] | None" = None
    ) -> Path:
        """Write one self-contained web page that leads with the answer, and return its path.

        `figures` maps headings to matplotlib figures, such as a trace's, that follow the study's own.
        """
        from matplotlib.figure import Figure

        from weightkit.reporting.pictures import inline_figure

        figures = figures or {}
        if not isinstance(figures, Mapping) or not all(isinstance(each, Figure) for each in figures.values()):
            raise WeightkitError(
                "figures must map headings to matplotlib figures, as in {'The trace': model.trace_.plot()}; "
                f"got {figures!r:.80}."
            )
        page = self._findings().as_page(
            plan=self._plan,
            failures=self.failures,
            warnings=self.warnings,
            notes=self.notes,
            figures={heading: inline_figure(figure) for heading, figure in figures.items()},
            **self._page_content(),
        )
        return write_page(path, page)

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the study to a folder, in place of any study there, and return the folder."""
        with storage.locked(Path(folder)):
            storage.save(Path(folder), self._plan, self._outcomes, self.notes)
        return Path(folder)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Any:
        """Read a saved `Study` or `MultiTaskStudy`. It runs no code from the folder, and needs no plugins."""
        plan, outcomes, notes = storage.load(Path(folder))
        kinds: dict[bool, Any] = {kind._is_multi_task: kind for kind in BaseStudy.__subclasses__()}
        return kinds[plan.is_multi_task](plan, outcomes, notes)

    def __repr__(self) -> str:
        return self._findings().as_text()

    def _repr_html_(self) -> str:
        return self._findings().as_html()

    def __getstate__(self) -> dict[str, Any]:
        """Return the notes and the records, as plain data. All else is worked out from them again."""
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        state["_records"] = storage.to_plain_data(self._plan, self._outcomes)
        return with_version(state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        self._plan, self._outcomes = storage.from_plain_data(state.pop("_records"))
        self._schemes = {}
        vars(self).update(state)

    @cached_property
    def _analyses(self) -> list[Analysis]:
        """One for each task and each number of labels."""
        tasks = self._plan.tasks
        by_task: dict[str, list[Outcome]] = {task.name: [] for task in tasks}
        for outcome in self._outcomes:
            by_task[outcome.task].append(outcome)
        return [Analysis(task, by_task[task.name], size) for task in tasks for size in task.n_labelled]

    @cached_property
    def _under_other_scorers(self) -> dict[str, Self]:
        """The study under each scorer that does not lead."""
        names = dict.fromkeys(each.scoring for task in self._plan.tasks for each in task.other_scorers)
        return {name: self.scored_by(name) for name in names}

    def _second_scorer(self, name: str | None) -> Self:
        """Return the study under the scorer of this name, or else the first, of those that do not lead."""
        others = self._under_other_scorers
        if not others:
            raise WeightkitError("A trade-off needs two scorers. Run the study with scoring={name: scorer}.")
        if name is None:
            return next(iter(others.values()))
        return others[check_name("later scorer", name, list(others))]

    def _findings(self) -> Findings:
        setting, sections, legend = self._summary_in_words()
        lines = troubles(self.failures, self.warnings, self._plan.n_fits)
        return Findings(
            setting=setting, sections=sections, caveats=self.caveats, legend=legend, troubles=lines
        )

    @abstractmethod
    def _summary_in_words(self) -> tuple[str, list[Section], str]:
        """Return what was run, the sections of findings, and how to read the numbers."""

    @abstractmethod
    def _page_content(self) -> dict[str, Any]:
        """Return the report's ``template``, and what it needs beyond the findings."""


def check_name(noun: str, name: str, names: Sequence[str]) -> str:
    """Return the name of a method, a task or a scorer, or raise an error that lists the study's own."""
    if name not in names:
        raise WeightkitError(f"The study has no {noun} {name!r}. {choices(name, names)}")
    return name
