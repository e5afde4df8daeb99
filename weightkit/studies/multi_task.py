"""The result of `compare_tasks` or `ablate_tasks`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs
import pandas as pd

from weightkit.core import Task, WeightkitError
from weightkit.core.errors import choices
from weightkit.reporting import Section, markup
from weightkit.reporting.wording import counted, listed
from weightkit.studies.planning.records import TaskPlan
from weightkit.studies.presenting import multi_task_text, trade_off
from weightkit.studies.presenting.text import under_scorer
from weightkit.studies.results import BaseStudy, check_name
from weightkit.studies.statistics.across_tasks import AcrossTasks, FriedmanTest
from weightkit.studies.study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TableName: TypeAlias = Literal["scores", "effects", "ranks", "pairwise"]


class MultiTaskStudy(BaseStudy):
    """Scores on many tasks, and the ranks, tests and effects that follow. Print it, or call `report`.

    ``study[name]`` is one task's `Study`, and iterating gives the names. Every mean is taken within each
    collection of tasks first, and the tests count collections; with fewer than six, p-values are NaN. A task
    that was run at several numbers of labels has a row for each in the tables by task.

    With no sources, the learner with no rules takes the place of target-only. With several scorers, the
    tables and plots are by the first; `scored_by` gives the others.

    Attributes
    ----------
    notes : str
        Free text that is saved with the study and shown in its report.
    """

    _is_multi_task = True

    @property
    def tasks(self) -> pd.DataFrame:
        """One row per task: its ``collection``, ``kind``, ``scoring``, ``n_source`` and ``n_target``.

        With no sources, ``n_rows`` takes the place of the last two.
        """
        rows = [
            (each.name, each.collection, each.task, each.scoring, each.n_source, each.n_target)
            for each in self._plan.tasks
        ]
        columns = ["task", "collection", "kind", "scoring", "n_source", "n_target"]
        table = pd.DataFrame(rows, columns=columns).set_index("task")
        if self._plan.has_source:
            return table
        return table.drop(columns="n_source").rename(columns={"n_target": "n_rows"})

    @property
    def task_scores(self) -> pd.DataFrame:
        """The mean score of each method (columns) on each task (rows); NaN where it has none."""
        return self._results.means.copy()

    @property
    def ranks(self) -> pd.Series[float]:
        """Each method's mean rank, 1 the best, in order.

        Ties share a rank, and a method whose fits all failed on a task comes last there. Methods are ranked
        among those that ran on a task, so `select` one kind of task to compare those that suit only that.
        """
        return self._results.ranks.copy()

    @property
    def summary(self) -> pd.DataFrame:
        """One row per method, by ``rank``, with its ``gain`` over target-only on the same learner.

        ``low`` and ``high`` are a 95% t interval over the ``collections``; ``wins``, ``ties`` and ``losses``
        count tasks; ``p_value`` is Wilcoxon's signed-rank test, corrected by Holm's method among the
        methods of one ``role``. ``reading`` is ``"helps"``, ``"hurts"``, ``"cannot tell"`` or ``"no test"``.
        """
        return self._results.summary.copy()

    @property
    def friedman(self) -> FriedmanTest:
        """``(statistic, p_value, n_collections)`` of the test that three or more methods rank alike."""
        return self._results.friedman

    @property
    def pairwise(self) -> pd.DataFrame:
        """One row per pair, the better ranked first, with their ``difference`` and the columns of `summary`.

        ``reading`` is ``"better"`` or ``"worse"`` only if Friedman's test finds a difference too.
        """
        return self._results.pairwise.copy()

    @property
    def effects(self) -> pd.DataFrame:
        """One row per rule of an ablation, with its mean ``shapley`` value and the columns of `summary`.

        ``removal``, ``alone``, ``moved`` and ``fired`` are the means of those in `Study.effects`.
        """
        return self._results.effects.copy()

    @property
    def task_effects(self) -> pd.DataFrame:
        """The Shapley value of each rule (columns) on each task (rows)."""
        return self._results.task_effects.copy()

    def __iter__(self) -> Iterator[str]:
        return (task.name for task in self._plan.tasks)

    def __getitem__(self, task: str) -> Study:
        """Return the study of one task, with its own intervals, verdict and plots."""
        part = self.select(tasks=[task])
        plan = attrs.evolve(part._plan, tasks=(attrs.evolve(part._plan.tasks[0], name="", collection=""),))
        schemes = {("", method): scheme for (name, method), scheme in self._schemes.items() if name == task}
        return Study(plan, [attrs.evolve(each, task="") for each in part._outcomes], self.notes, schemes)

    def select(
        self,
        *,
        tasks: Iterable[str] | None = None,
        kind: Task | None = None,
        methods: Iterable[str] | None = None,
        n_labelled: int | None = None,
    ) -> MultiTaskStudy:
        """Return a part of the study, with the ranks and tests made afresh.

        Parameters
        ----------
        tasks : names, optional
        kind : {"classification", "regression"}, optional
        methods : names, optional
            Each keeps its baselines if all are named. Fewer methods give the pairwise tests more power,
            so choose them before seeing the scores. Without all its variants, an ablation is a comparison.
        n_labelled : int, optional
            Keep the fits with this number of target labels.
        """
        plans = self._plan.tasks
        task_names = _chosen("task", tasks, [each.name for each in plans])
        method_names = _chosen("method", methods, list(self._results.methods))
        kept = [
            _part_of(each, method_names, n_labelled)
            for each in plans
            if each.name in task_names and kind in (None, each.task)
        ]
        kept = [each for each in kept if each.methods and each.n_labelled]
        if not kept:
            raise WeightkitError(
                "No fit of the study matches that selection. See study.tasks and study.scores."
            )
        if not all(each.rules for each in kept):
            kept = [_without_rules(each) for each in kept]
        plan = attrs.evolve(self._plan, tasks=tuple(kept), kind="ablation" if kept[0].rules else "comparison")
        outcomes = {each.key: each for each in self._outcomes}
        return MultiTaskStudy(plan, [outcomes[key] for key in plan.fits()], self.notes, self._schemes)

    def plot_ranks(self, ax: Axes | None = None) -> Axes:
        """Draw a critical-difference diagram, in which a bar joins methods that cannot be told apart."""
        from weightkit.studies.presenting import multi_task_plots

        return multi_task_plots.critical_differences(self._results, ax)

    def plot_effects(self, ax: Axes | None = None) -> Axes:
        """Draw `task_effects` as a heat map."""
        from weightkit.studies.presenting import multi_task_plots

        return multi_task_plots.effects(self._results, ax)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """Draw each method's gain over target-only on each task as a heat map."""
        from weightkit.studies.presenting import multi_task_plots

        return multi_task_plots.gains(self._results, ax)

    def plot_trade_off(self, ax: Axes | None = None, *, against: str | None = None) -> Axes:
        """Draw each method's mean rank by the leading scorer and by the one named `against`, or the next."""
        from weightkit.studies.presenting import trade_off_plot

        return trade_off_plot.trade_off(self._trade_off(self._second_scorer(against)), ax)

    def to_latex(self, table: TableName | None = None) -> str:
        """Return a table as a LaTeX ``tabular`` with every name escaped. It needs T1 ``fontenc``.

        Parameters
        ----------
        table : {"scores", "effects", "ranks", "pairwise"}, optional
            `task_scores` with their 95% margins, losses positive and the best of each row in bold;
            `task_effects` with those that are clearly not 0 in bold; `summary`; or `pairwise`. The default
            is the second in an ablation, else the first.
        """
        return markup.latex(*self._paper_table(table))

    def to_markdown(self, table: TableName | None = None) -> str:
        """Return one of the tables of `to_latex` in Markdown."""
        return markup.markdown(*self._paper_table(table)[:2])

    def _paper_table(self, name: str | None) -> tuple[pd.DataFrame, pd.DataFrame | None, int]:
        """Return a table of text, which of its cells are bold, and how many rows sum the others up."""
        names = ["scores", "ranks", "pairwise"]
        if self._plan.kind == "ablation":
            names.insert(0, "effects")
        match names[0] if name is None else name:
            case "effects" if "effects" in names:
                return *multi_task_text.task_effects_table(self._results), 3
            case "scores":
                return *multi_task_text.scores_table(self._results), 1
            case "ranks":
                return multi_task_text.ranks_table(self._results), None, 0
            case "pairwise":
                return multi_task_text.pairs_table(self._results), None, 0
        raise WeightkitError(f"This study has no table {name!r}. {choices(name, names)}")

    def _parts(self) -> dict[str, AcrossTasks]:
        """Return the results as one, or by kind of task if the kinds ran different methods."""
        kinds = {each.task: {method.name for method in each.methods} for each in self._plan.tasks}
        if len({frozenset(methods) for methods in kinds.values()}) == 1:
            return {"": self._results}
        return {kind: self.select(kind=kind)._results for kind in kinds}

    @cached_property
    def _results(self) -> AcrossTasks:
        return AcrossTasks(self._analyses)

    def _summary_in_words(self) -> tuple[str, list[Section], str]:
        others = self._under_other_scorers
        sections = self._sections(by_scorer=bool(others))
        for study in others.values():
            sections += study._sections(by_scorer=True)
        return multi_task_text.setting(self._plan), sections, multi_task_text.LEGEND

    def _sections(self, *, by_scorer: bool) -> list[Section]:
        sections = []
        for kind, results in self._parts().items():
            first, *rest = multi_task_text.answer(results)
            answer = [f"{kind.capitalize()}: {first}" if kind else first, *rest]
            if by_scorer:
                answer = under_scorer(_leading_scorers(results), answer)
            sections.append(Section(answer, multi_task_text.main_tables(results)))
        return sections

    def _trade_off(self, other: MultiTaskStudy) -> trade_off.TradeOff:
        """Return the mean ranks here and in the `other` study, on the tasks that have its scorer."""
        lead = self.select(tasks=list(other))._results
        return trade_off.of_tasks({_leading_scorers(each): each for each in (lead, other._results)})

    def _page_content(self) -> dict[str, Any]:
        from weightkit.reporting.pictures import inline_image
        from weightkit.studies.presenting import trade_off_plot
        from weightkit.studies.presenting.multi_task_plots import for_page

        trade_offs = map(self._trade_off, self._under_other_scorers.values())
        return {
            "trade_offs": [
                (trade_off.in_words(each), inline_image(trade_off_plot.trade_off, each))
                for each in trade_offs
            ],
            "template": "studies/presenting/templates/multi_task.html",
            "text": multi_task_text,
            "tasks": self.tasks,
            "n_tasks": counted(len(self._plan.tasks), "task"),
            "sections": [(kind, results, for_page(results)) for kind, results in self._parts().items()],
        }


def _leading_scorers(results: AcrossTasks) -> str:
    return listed(dict.fromkeys(each.plan.scoring for each in results.analyses), "or")


def _chosen(noun: str, wanted: Iterable[str] | None, names: list[str]) -> list[str]:
    if wanted is None:
        return names
    return [check_name(noun, name, names) for name in ([wanted] if isinstance(wanted, str) else wanted)]


def _part_of(task: TaskPlan, names: list[str], n_labelled: int | None) -> TaskPlan:
    methods = [
        each if set(each.baselines) <= set(names) else attrs.evolve(each, baselines=())
        for each in task.methods
        if each.name in names
    ]
    if methods and all(each.role == "baseline" for each in methods):
        methods = [attrs.evolve(each, role="model", baselines=()) for each in methods]
    has_variants = all(each.name in names for each in task.methods if each.rules is not None)
    sizes = tuple(size for size in task.n_labelled if n_labelled in (None, size))
    rules = task.rules if has_variants else ()
    return attrs.evolve(task, methods=tuple(methods), n_labelled=sizes, rules=rules)


def _without_rules(task: TaskPlan) -> TaskPlan:
    methods = (attrs.evolve(each, role="model") if each.role == "variant" else each for each in task.methods)
    return attrs.evolve(task, methods=tuple(methods), rules=(), orders=(), kept=())
