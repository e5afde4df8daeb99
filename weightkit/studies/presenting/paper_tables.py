"""The tables of one task's study that go into a paper, with every scorer side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from weightkit.reporting.wording import intervals, numbers
from weightkit.studies.presenting.terms import terms
from weightkit.studies.statistics.analysis import Analysis

_CLEAR = ("helps", "hurts")


def scores_table(by_scorer: Sequence[Analysis]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each method's score and gain by each scorer, and a mask of the best scores and clear gains."""
    methods = by_scorer[0].summary.index
    headings, cells, bold = [], [], []
    for analysis in by_scorer:
        summary = analysis.summary.loc[methods]
        written = numbers([*summary["score"], *(summary["high"] - summary["score"])], sign="")
        scores, margins = written[: len(methods)], written[len(methods) :]
        # Compare the rounded numbers, so that those which look equal are marked alike.
        rounded = pd.to_numeric(pd.Series(scores), errors="coerce")
        headings.append(analysis.plan.scoring)
        cells.append([_with_margin(*pair) for pair in zip(scores, margins, strict=True)])
        bold.append((rounded == rounded.max()).tolist())
        if (has_gain := summary["reading"] != "").any():
            headings.append(f"gain over {terms(analysis.plan).baseline}")
            cells.append(np.where(has_gain, intervals(summary, "gain", "gain_low", "gain_high"), "").tolist())
            bold.append(summary["reading"].isin(_CLEAR).tolist())
    return pd.DataFrame(cells, headings, methods).T, pd.DataFrame(bold, headings, methods).T


def effects_table(by_scorer: Sequence[Analysis]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each rule's Shapley value by each scorer, and a mask of those that are clearly not 0."""
    cells, bold = {}, {}
    for analysis in by_scorer:
        effects = analysis.effects
        values = intervals(effects, "shapley", "low", "high")
        cells[analysis.plan.scoring] = np.where(effects["reading"] == "never fired", "never fired", values)
        bold[analysis.plan.scoring] = effects["reading"].isin(_CLEAR)
    return pd.DataFrame(cells, by_scorer[0].effects.index), pd.DataFrame(bold)


def _with_margin(score: str, margin: str) -> str:
    return score if margin == "n/a" else f"{score} ± {margin}"
