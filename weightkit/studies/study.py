"""The result of `ablate`, `compare` or `sweep`."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
import pandas as pd

from weightkit.core import WeightkitError
from weightkit.core.errors import choices
from weightkit.studies import storage, wording
from weightkit.studies.analysis import Analysis, Verdict, param_columns
from weightkit.studies.intervals import Estimate
from weightkit.studies.records import Design, Outcome
from weightkit.utils.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE = 100


class Study:
    """Scores on the same splits, and what follows from them. Print it, or call `report`.

    With several numbers of labels, the indexed tables gain a first level, ``n_labelled``; `at` picks one.
    Intervals are 95% and paired. They are for the expected result on new target rows, given this source
    and as many new target labels. Each plot method draws on `ax` or on a new figure, and returns the axes.

    Attributes
    ----------
    notes : str
        Free text that is saved with the study and shown in its report.
    """

    def __init__(self, design: Design, outcomes: Sequence[Outcome], notes: str = "") -> None:
        self.notes = notes
        self._design, self._outcomes = design, list(outcomes)
        self._analyses = [Analysis(design, outcomes, size) for size in design.n_labelled]

    @property
    def scores(self) -> pd.DataFrame:
        """One row per fit: ``method``, ``repeat``, ``score`` (NaN if it failed) and ``n_labelled``."""
        params = {method.name: param_columns(method) for method in self._design.methods}
        rows = [
            {"method": each.method, "repeat": each.repeat, "score": each.score, "n_labelled": each.n_labelled}
            | params[each.method]
            for each in self._outcomes
        ]
        return pd.DataFrame(rows).astype({"score": float})

    @property
    def summary(self) -> pd.DataFrame:
        """One row per method, the best first.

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

    @property
    def failures(self) -> pd.DataFrame:
        """One row per failed fit: ``method``, ``repeat``, ``n_labelled`` and ``error``."""
        rows = [
            (each.method, each.repeat, each.n_labelled, each.error)
            for each in self._outcomes
            if each.score is None
        ]
        return pd.DataFrame(rows, columns=["method", "repeat", "n_labelled", "error"])

    @property
    def warnings(self) -> pd.DataFrame:
        """One row per kind of warning, the commonest first: a ``message``, its ``fits`` and ``methods``."""
        kinds: dict[str, list[tuple[str, str]]] = {}
        for outcome in self._outcomes:
            for kind, message in {re.sub(r"[\d.]+", "", each): each for each in outcome.warnings}.items():
                kinds.setdefault(kind, []).append((message, outcome.method))
        rows = [
            (heard[0][0], len(heard), list(dict.fromkeys(method for _, method in heard)))
            for heard in sorted(kinds.values(), key=len, reverse=True)
        ]
        return pd.DataFrame(rows, columns=["message", "fits", "methods"])

    def at(self, n_labelled: int) -> Study:
        """Return the part of the study with this number of target labels."""
        if n_labelled not in self._design.n_labelled:
            raise WeightkitError(
                f"The study did not label {n_labelled!r} rows. {choices('', self._design.n_labelled)}"
            )
        outcomes = [outcome for outcome in self._outcomes if outcome.n_labelled == n_labelled]
        return Study(attrs.evolve(self._design, n_labelled=(int(n_labelled),)), outcomes, self.notes)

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
        from weightkit.studies import plots

        return plots.effects(self._analyses[0], ax)

    def plot_scores(self, ax: Axes | None = None) -> Axes:
        """Draw each method's gain over target-only, with its interval."""
        from weightkit.studies import plots

        return plots.scores(self._analyses[0], ax)

    def plot_learning_curves(self, ax: Axes | None = None) -> Axes:
        """Draw the scores of the models and baselines against the number of target labels."""
        from weightkit.studies import plots

        return plots.learning_curves(self._analyses, ax)

    def plot_sweep(self, ax: Axes | None = None, *, model: str | None = None) -> Axes:
        """Draw curves over one parameter, or a heat map over two: of `model`, or else of the best."""
        from weightkit.studies import plots

        return plots.sweep(self._analyses[0], model, ax)

    def plot_weight_flow(self, ax: Axes | None = None, *, method: str | None = None) -> Axes:
        """Draw `weight_flow`."""
        from weightkit.studies import plots

        return plots.weight_flow(self.weight_flow(method), ax)

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write one self-contained web page that leads with the answer, and return its path."""
        from weightkit.studies.report import page

        file = Path(path) / "report.html" if Path(path).is_dir() else Path(path)
        text = page(self._analyses, self.failures, self.warnings, self.notes)
        write_atomically(file, text.encode(errors="backslashreplace"))
        return file

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the study to a folder, in place of any study there, and return the folder."""
        storage.save(Path(folder), self._design, self._outcomes, self.notes, self.scores)
        return Path(folder)

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> Study:
        """Read a saved study. It runs no code from the folder, and needs none of the study's plugins."""
        return cls(*storage.load(Path(folder)))

    def __repr__(self) -> str:
        blocks = [_paragraph(wording.setting(self._design))]
        for analysis in self._analyses:
            blocks.append(_paragraph(" ".join(wording.answer(analysis))))
            blocks += map(wording.aligned, wording.main_tables(analysis))
        troubles = wording.troubles(self.failures, self.warnings, self._design.n_fits)
        return "\n\n".join([*blocks, *map(_paragraph, [wording.MEANING, *troubles])])

    def _repr_html_(self) -> str:
        from weightkit.studies.report import fragment

        return fragment(self._analyses, self.failures, self.warnings)

    def _table(self, name: str) -> pd.DataFrame:
        tables: dict[int, pd.DataFrame] = {each.n_labelled: getattr(each, name) for each in self._analyses}
        return pd.concat(tables, names=["n_labelled"]) if len(tables) > 1 else tables.popitem()[1].copy()

    def _known(self, method: str) -> str:
        names = [each.name for each in self._design.methods]
        if method not in names:
            raise WeightkitError(f"The study has no method {method!r}. {choices(method, names)}")
        return method


def _paragraph(text: str) -> str:
    return textwrap.fill(wording.printable(" ".join(text.split())), _LINE, break_on_hyphens=False)
