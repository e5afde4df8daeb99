"""The result of `ablate`, `compare` or `sweep`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import attrs
import pandas as pd

from weightkit.core import WeightkitError
from weightkit.core.errors import choices
from weightkit.reporting import Section, markup
from weightkit.scheme import Scheme
from weightkit.studies.presenting import paper_tables, text, trade_off
from weightkit.studies.presenting.terms import terms
from weightkit.studies.results import BaseStudy, check_name
from weightkit.studies.statistics.analysis import Analysis, Verdict
from weightkit.studies.statistics.intervals import Estimate
from weightkit.studies.stored_schemes import stored_scheme

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Study(BaseStudy):
    """Scores on the same splits, and what follows from them. Print it, or call `report`.

    With several numbers of labels, the indexed tables gain a first level, ``n_labelled``; `at` picks one.
    Intervals are 95% and paired. They are for the expected result on new target rows, given this source
    and as many new target labels. Each plot method draws on `ax` or on a new figure, and returns the axes.

    In a study with no source, the learner with no rules takes the place of target-only. With several
    scorers, the tables and plots are by the first, unless they say otherwise; `scored_by` gives the others.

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
        empty one, or the kept rules; both have a ``_low`` and a ``_high``. ``moved`` is the mean share of the
        weight that it moved in a round, and ``fired`` the share of fits in which it moved any. ``reading`` is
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

        It is the mean of the first five splits, and is empty unless there is a source and the learner's
        input is numeric.
        """
        return self._table("gaps")

    @property
    def verdict(self) -> Verdict:
        """Whether transfer helps, or with no source whether the rules do, at the fewest labels."""
        return self._analyses[0].verdict

    def at(self, n_labelled: int) -> Study:
        """Return the part of the study with this number of target labels."""
        (task,) = self._plan.tasks
        if n_labelled not in task.n_labelled:
            raise WeightkitError(
                f"The study did not label {n_labelled!r} rows. {choices('', task.n_labelled)}"
            )
        plan = attrs.evolve(self._plan, tasks=(attrs.evolve(task, n_labelled=(int(n_labelled),)),))
        outcomes = [each for each in self._outcomes if each.n_labelled == n_labelled]
        return Study(plan, outcomes, self.notes, self._schemes)

    def scheme(self, method: str) -> Scheme:
        """Return the scheme of a model, a variant or a baseline, ready to fit.

        A study that was loaded builds it from its description. Its plugins must then be installed, and your
        own rules' classes imported, from the top level of a module or a notebook.
        """
        (task,) = self._plan.tasks
        given = self._schemes.get((task.name, self._known(method)))
        if given is not None:
            return given
        return stored_scheme(next(each for each in task.methods if each.name == method))

    def difference(self, method: str, other: str) -> Estimate:
        """Return ``(mean, low, high, repeats)`` of how much better `method` scores, at the fewest labels."""
        return self._analyses[0].difference(self._known(method), self._known(other))

    def weight_flow(self, method: str | None = None) -> pd.DataFrame:
        """Return each domain's share of the weight by round: the mean of five splits at the fewest labels.

        `method` is a booster, a variant or a baseline. The default is the verdict's. A variant in a study
        of many tasks has the first split's.
        """
        if not self._plan.has_source:
            raise WeightkitError(
                "A study of one data set has no domains to share the weight. To see which rows it went to, "
                "fit study.scheme(method) with keep_weights=True, and call trace_.plot(by=...)."
            )
        name = self.verdict.method if method is None else self._known(method)
        flow = self._analyses[0].flow(name)
        if not flow.empty:
            return flow
        fits = self._analyses[0].outcomes[name]
        if not fits:
            cause = "Its fits failed: see study.failures."
        elif self._analyses[0].summary["role"][name] == "variant" and fits[0].choice is None:
            cause = "The study was stored before those of variants were kept. Run it again in a new folder."
        else:
            cause = (
                "They are kept for models that have domain_shares_, and of many tasks only if they are few."
            )
        raise WeightkitError(f"{name!r} has no weights by round. {cause}")

    def to_latex(self, table: Literal["scores", "effects"] = "scores") -> str:
        """Return a table of all the scorers as a LaTeX ``tabular``, names escaped. It needs T1 ``fontenc``.

        Parameters
        ----------
        table : {"scores", "effects"}
            Each method's score with its 95% margin, and its gain with its interval; or each rule's Shapley
            value. The best scores are bold, as are the gains and effects that are clearly not 0.
        """
        return markup.latex(*self._paper_table(table))

    def to_markdown(self, table: Literal["scores", "effects"] = "scores") -> str:
        """Return one of the tables of `to_latex` in Markdown."""
        return markup.markdown(*self._paper_table(table))

    def plot_trade_off(self, ax: Axes | None = None, *, against: str | None = None) -> Axes:
        """Draw a point for each method, by the leading scorer and the one named `against`, or else the next.

        The points of a sweep are joined in the order of their values.
        """
        from weightkit.studies.presenting import trade_off_plot

        other = self._second_scorer(against)
        return trade_off_plot.trade_off(trade_off.of_task([self._analyses[0], other._analyses[0]]), ax)

    def plot_effects(self, ax: Axes | None = None) -> Axes:
        """Draw each rule's Shapley value, and what it adds alone and to all the others."""
        from weightkit.studies.presenting import plots

        return plots.effects(self._analyses[0], ax)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """Draw each method's gain over target-only, with its interval. Identical variants are drawn once."""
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
        sections = []
        for lead, *others in self._by_size():
            answer = text.answer(lead)
            if others:
                answer = text.under_scorer(lead.plan.scoring, answer)
                answer += trade_off.in_words(trade_off.of_task([lead, *others]))
            sections.append(Section([*answer, *text.about_choices(lead)], text.main_tables(lead)))
            sections += map(_section_of_later_scorer, others)
        return text.setting(self._plan), sections, text.legend(self._plan)

    def _page_content(self) -> dict[str, Any]:
        from weightkit.reporting.pictures import inline_image
        from weightkit.studies.presenting import plots

        has_curves = len(self._analyses) > 1
        return {
            "template": "studies/presenting/templates/single_task.html",
            "text": text,
            "terms": terms(self._plan),
            "task": self._plan.tasks[0],
            "sections": [
                (each[0], plots.for_page(each[0]), _scorers_for_page(each)) for each in self._by_size()
            ],
            "curves": inline_image(plots.learning_curves, self._analyses) if has_curves else None,
        }

    def _by_size(self) -> list[tuple[Analysis, ...]]:
        """Return, for each number of labels, its analysis under each scorer."""
        studies = [self, *self._under_other_scorers.values()]
        return list(zip(*(study._analyses for study in studies), strict=True))

    def _paper_table(self, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return a table of text, and which of its cells are bold."""
        makers = {"scores": paper_tables.scores_table}
        if self._plan.kind == "ablation":
            makers["effects"] = paper_tables.effects_table
        if name not in makers:
            raise WeightkitError(f"This study has no table {name!r}. {choices(name, makers)}")
        by_size = {each[0].n_labelled: makers[name](each) for each in self._by_size()}
        if len(by_size) == 1:
            return by_size.popitem()[1]
        tables = [table.rename(f"{{}}, {size} labels".format) for size, (table, _) in by_size.items()]
        return pd.concat(tables), pd.concat([bold for _, bold in by_size.values()])

    def _table(self, name: str) -> pd.DataFrame:
        tables: dict[int, pd.DataFrame] = {each.n_labelled: getattr(each, name) for each in self._analyses}
        return pd.concat(tables, names=["n_labelled"]) if len(tables) > 1 else tables.popitem()[1].copy()

    def _known(self, method: str) -> str:
        return check_name("method", method, [each.name for each in self._plan.tasks[0].methods])


def _section_of_later_scorer(analysis: Analysis) -> Section:
    return Section(
        text.under_scorer(analysis.plan.scoring, text.answer(analysis)), text.main_tables(analysis)
    )


def _scorers_for_page(by_scorer: tuple[Analysis, ...]) -> dict[str, Any] | None:
    """Return what a report shows of several scorers; None if there is one."""
    from weightkit.reporting.pictures import inline_image
    from weightkit.studies.presenting import trade_off_plot

    lead, *others = by_scorer
    if not others:
        return None
    return {
        "trade_off": trade_off.in_words(trade_off.of_task(by_scorer)),
        "pictures": [
            inline_image(trade_off_plot.trade_off, trade_off.of_task([lead, each])) for each in others
        ],
        "table": paper_tables.scores_table(by_scorer),
        "sections": [_section_of_later_scorer(each) for each in others],
    }
