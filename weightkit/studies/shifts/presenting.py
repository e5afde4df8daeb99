"""A shift map as text and as a web page."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from weightkit.studies.presenting.text import aligned, counted, printable, troubles
from weightkit.studies.shifts.inject import SHIFTS
from weightkit.studies.shifts.plan import ALL_RULES, Plan

if TYPE_CHECKING:
    from weightkit.studies.shifts.result import ShiftMap

_LINE = 100


class Cell(NamedTuple):
    """One difference as it is shown. `shade` runs from 0 to 1 with its size."""

    text: str
    interval: str
    reading: str
    shade: float


def text(result: ShiftMap, plan: Plan) -> str:
    """Return the findings and the main tables."""
    gains = _marked(_cells(result.gains, plan)[list(plan.baselines)]).add_prefix("vs ")
    blocks = [
        _wrap(_setting(plan)),
        "\n".join(_wrap(f"- {line}", "  ") for line in _findings(result, plan)),
        f"{printable(plan.name)} against plain fits of its learner, in {_unit(plan)}",
        _aligned(gains.join(_places(result, plan))),
    ]
    if plan.variants:
        blocks += ["What each rule adds to the others", _aligned(_marked(_cells(result.effects, plan)))]
    notes = [
        "* The 95% interval excludes 0, as one in twenty may by chance.",
        *result.caveats,
        *_troubles(result),
    ]
    return "\n\n".join([*blocks, *map(_wrap, notes)])


def page(result: ShiftMap, plan: Plan) -> str:
    """Return the whole report."""
    from weightkit.studies.presenting.report import templates  # It loads the plotting library.

    gains = _cells(result.gains, plan)
    return templates.get_template("shifts.html").render(
        plan=plan,
        setting=_setting(plan),
        unit=_unit(plan),
        findings=_findings(result, plan),
        caveats=result.caveats + _troubles(result)[: len(result.failures) > 0],
        warnings=result.warnings,
        baselines=gains[list(plan.baselines)],
        places=_places(result, plan),
        others=gains[list(plan.others)],
        effects=_cells(result.effects, plan) if plan.variants else None,
        shifts={name: description for name, (_, description) in SHIFTS.items()},
    )


def _setting(plan: Plan) -> str:
    each = "each of: " if len(plan.tables) > 1 else ""
    return (
        f"The task is {plan.task}, scored by {plan.scoring} on unseen target rows. Each cell is the mean of "
        f"{counted(plan.repeats, 'random draw')} from {each}{', '.join(plan.tables)}."
    )


def _in_points(plan: Plan) -> bool:
    """Scores that are at most 1 read best in hundredths; losses are in the label's own unit."""
    return not plan.scoring.startswith("neg_")


def _unit(plan: Plan) -> str:
    return f"points of {plan.scoring}" if _in_points(plan) else plan.scoring


def _findings(result: ShiftMap, plan: Plan) -> list[str]:
    gains = result.gains["reading"]
    lines = [
        f"Against {baseline}, {plan.name} {_where(gains.xs(baseline, level='against'), 'wins', 'loses')}."
        for baseline in plan.baselines[:2]
    ]
    for rule, effects in result.effects["reading"].groupby("rule", sort=False):
        if rule != ALL_RULES:
            lines.append(f"The rule {rule!r} {_where(effects, 'helps', 'hurts')}.")
    return lines


def _where(readings: pd.Series, better: str, worse: str) -> str:
    """Name the shifts with a clear difference, and the number of labels if it holds for only some."""
    if (readings == "no change").all():
        return "changes no score"
    n_sizes, clauses = readings.index.get_level_values("n_labelled").nunique(), []
    for reading, verb in (("helps", better), ("hurts", worse)):
        cells = readings[readings == reading].rename({"none": "no shift"}).index.to_frame(index=False)
        names = [
            str(shift) if len(sizes) == n_sizes else f"{shift} ({', '.join(map(str, sizes))} labels)"
            for shift, sizes in cells.groupby("shift", sort=False)["n_labelled"]
        ]
        if names:
            clauses.append(f"{verb} under {', '.join(names)}")
    return "; it ".join(clauses) or "makes no clear difference"


def _troubles(result: ShiftMap) -> list[str]:
    return troubles(result.failures, result.warnings, len(result.scores))


def _cells(differences: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Return a table of `Cell`, with one row per shift and size, in the order of `differences`."""
    style = "{:+.1f}" if _in_points(plan) else "{:+.3g}"
    values = differences[["gain", "low", "high"]] * (100 if _in_points(plan) else 1)
    full_shade = 15 if _in_points(plan) else values["gain"].abs().quantile(0.8) or 1
    rows: dict[tuple[str, int], dict[str, Cell]] = {}
    for ((shift, size, column), gain, low, high), reading in zip(
        values.itertuples(), differences["reading"], strict=True
    ):
        rows.setdefault((shift, size), {})[column] = Cell(
            {"no change": "0", "fits failed": "failed"}.get(reading, style.format(gain)),
            "" if np.isnan(low) or reading == "no change" else f"{style.format(low)} to {style.format(high)}",
            reading,
            float(np.sqrt(min(abs(gain) / full_shade, 1))),
        )
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows), names=["shift", "labels"]))


def _places(result: ShiftMap, plan: Plan) -> pd.DataFrame:
    ranks = result.ranks.rename_axis(["shift", "labels"])
    place = ranks.rank(axis=1, method="min")[plan.name]
    return pd.DataFrame(
        {"place": place.map(f"{{:.0f}} of {ranks.shape[1]}".format), "best": ranks.idxmin(axis=1)}
    )


def _marked(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.map(lambda cell: cell.text.rjust(5) + "*" * (cell.reading in ("helps", "hurts")))


def _aligned(table: pd.DataFrame) -> str:
    table = table.rename(columns=lambda name: name.rjust(5))
    return aligned(table.reset_index("labels"))


def _wrap(sentence: str, indent: str = "") -> str:
    return textwrap.fill(printable(sentence), _LINE, subsequent_indent=indent, break_on_hyphens=False)
