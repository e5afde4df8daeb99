"""The result of `ablate`, `compare` or `sweep`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

from weightkit.core import WeightkitError
from weightkit.core.errors import choices
from weightkit.reporting import Section
from weightkit.studies.presenting import text
from weightkit.studies.results import BaseStudy, check_name
from weightkit.studies.statistics.analysis import Verdict
from weightkit.studies.statistics.intervals import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Study(BaseStudy):
    """Scores on the same splits, and what follows from them. Print it, or call `report`.

    With several numbers of labels, the indexed tables gain a first level, ``n_labelled``; `at` picks one.
    Intervals are 95% and paired. They are for the expected result on new target rows, given this source
    and as many new target labels. Each plot method draws on `ax` or on a new figure, and returns the axes.

    Attributes
    ----------
    notes : str
        Free text that is saved with the study and shown in its report.
    """

    _is_multi_task = False

    @property
    def summary(self) -> pd.DataFrame:
        """One row per method, the best first, and of those that tie the simplest.

        ``score``, ``low`` and ``high`` are its mean and interval. ``gain``, ``gain_low``, ``gain_high`` and
        ``reading`` compare it with target-only on the same learner. ``repeats`` counts its successful fits,
        and ``role`` is ``"model"``, ``"variant"`` or ``"baseline"``.
        """
        return self._table("summary")

    @property
    def effects(self) -> pd.DataFrame:
        """One row per rule of an ablation.

        ``shapley``, with ``low`` and ``high``, is the rule's share of what all the rules gain over none.
        ``removal`` is the change in score when it leaves the full scheme, and ``alone`` when it joins the
        empty one; both have a ``_low`` and a ``_high``. ``moved`` is the mean share of the weight that it
        moved in a round, and ``fired`` the share of its fits in which it moved any. ``reading`` is
        ``"helps"``, ``"hurts"``, ``"cannot tell"``, ``"never fired"`` or ``"fits failed"``.
        """
        return self._table("effects")

    @property
    def interactions(self) -> pd.DataFrame:
        """One row per pair of rules: how much more one gains when the other is on, with its interval."""
        return self._table("interactions")

    @property
    def gaps(self) -> pd.DataFrame:
        """Each booster's performance gap at its ``first`` and ``last`` round's weights, with both halves.

        It is the mean of the first five splits, and is empty unless the learner's input is numeric.
        """
        return self._table("gaps")

    @property
    def verdict(self) -> Verdict:
        """Whether transfer helps, hurts or cannot be told from target-only, at the fewest labels."""
        return self._analyses[0].verdict

    def at(self, n_labelled: int) -> Study:
        """Return the part of the study with this number of target labels."""
        (task,) = self._plan.tasks
        if n_labelled not in task.n_labelled:
            raise WeightkitError(
                f"The study did not label {n_labelled!r} rows. {choices('', task.n_labelled)}"
            )
        plan = attrs.evolve(self._plan, tasks=(attrs.evolve(task, n_labelled=(int(n_labelled),)),))
        return Study(plan, [each for each in self._outcomes if each.n_labelled == n_labelled], self.notes)

    def difference(self, method: str, other: str) -> Estimate:
        """Return ``(mean, low, high, repeats)`` of how much better `method` scores, at the fewest labels."""
        return self._analyses[0].difference(self._known(method), self._known(other))

    def weight_flow(self, method: str | None = None) -> pd.DataFrame:
        """Return each domain's share of the weight by round: the mean of five splits at the fewest labels.

        `method` is one of the boosters passed, or a baseline. The default is the verdict's.
        """
        return self._analyses[0].flow(self.verdict.method if method is None else self._known(method))

    def plot_effects(self, ax: Axes | None = None) -> Axes:
        """Draw each rule's Shapley value, and what it adds alone and to all the others."""
        from weightkit.studies.presenting import plots

        return plots.effects(self._analyses[0], ax)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """Draw each method's gain over target-only, with its interval."""
        from weightkit.studies.presenting import plots

        return plots.scores(self._analyses[0], ax)

    def plot_learning_curves(self, ax: Axes | None = None) -> Axes:
        """Draw the scores of the models and baselines against the number of target labels."""
        from weightkit.studies.presenting import plots

        return plots.learning_curves(self._analyses, ax)

    def plot_sweep(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """Draw curves over one parameter, or a heat map over two: of `model`, or else of the best."""
        from weightkit.studies.presenting import plots

        return plots.sweep(self._analyses[0], model, ax)

    def plot_weight_flow(self, ax: Axes | None = None, *, method: str | None = None) -> Axes:
        """Draw `weight_flow`."""
        from weightkit.studies.presenting import plots

        return plots.weight_flow(self.weight_flow(method), ax)

    def _summary_in_words(self) -> tuple[str, list[Section], str]:
        sections = [Section(text.answer(each), text.main_tables(each)) for each in self._analyses]
        return text.setting(self._plan), sections, text.LEGEND

    def _page_content(self) -> dict[str, Any]:
        from weightkit.reporting.pictures import inline_image
        from weightkit.studies.presenting import plots

        has_curves = len(self._analyses) > 1
        return {
            "template": "studies/presenting/templates/single_task.html",
            "text": text,
            "task": self._plan.tasks[0],
            "sections": [(analysis, plots.for_page(analysis)) for analysis in self._analyses],
            "curves": inline_image(plots.learning_curves, self._analyses) if has_curves else None,
        }

    def _table(self, name: str) -> pd.DataFrame:
        tables: dict[int, pd.DataFrame] = {each.n_labelled: getattr(each, name) for each in self._analyses}
        return pd.concat(tables, names=["n_labelled"]) if len(tables) > 1 else tables.popitem()[1].copy()

    def _known(self, method: str) -> str:
        return check_name("method", method, [each.name for each in self._plan.tasks[0].methods])
