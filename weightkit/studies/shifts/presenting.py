"""What a shift map shows, in sentences and in tables of text."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from weightkit.reporting import Section
from weightkit.reporting.wording import counted
from weightkit.studies.shifts.methods import ALL_RULES, BenchSetup


class Cell(NamedTuple):
    """One difference as it is shown. `shade` runs from 0 to 1 with its size."""

    text: str
    interval: str
    reading: str
    shade: float


def sections(
    gains: pd.DataFrame, effects: pd.DataFrame, ranks: pd.DataFrame, setup: BenchSetup
) -> list[Section]:
    """Return the conclusions, the table of gains over the baselines, and that of the rules' effects."""
    against = (
        _starred(cells(gains, setup)[list(setup.baselines)]).add_prefix("vs ").join(places(ranks, setup))
    )
    tables = {f"{setup.name} against plain fits of its learner, in {unit(setup)}": against}
    if setup.variants:
        tables["What each rule adds to the others"] = _starred(cells(effects, setup))
    found = [Section(bullets={"": _conclusions(gains, effects, setup)})]
    for caption, table in tables.items():
        padded = table.rename(columns=lambda name: name.rjust(5))
        found.append(Section([caption], [padded.reset_index("labels")]))
    return found


def setting(setup: BenchSetup) -> str:
    """Return what was run."""
    each = "each of: " if len(setup.tables) > 1 else ""
    return (
        f"The task is {setup.task}, scored by {setup.scoring} on unseen target rows. Each cell is the mean "
        f"of {counted(setup.repeats, 'random draw')} from {each}{', '.join(setup.tables)}."
    )


def _in_points(setup: BenchSetup) -> bool:
    """Return whether to show differences in hundredths. Losses keep the label's own unit."""
    return not setup.scoring.startswith("neg_")


def unit(setup: BenchSetup) -> str:
    """Return the unit in which differences are shown."""
    return f"points of {setup.scoring}" if _in_points(setup) else setup.scoring


def _conclusions(gains: pd.DataFrame, effects: pd.DataFrame, setup: BenchSetup) -> list[str]:
    lines = []
    for baseline in setup.baselines[:2]:
        readings = gains["reading"].xs(baseline, level="against")
        lines.append(f"Against {baseline}, {setup.name} {_where(readings, 'wins', 'loses')}.")
    for rule, readings in effects["reading"].groupby("rule", sort=False):
        if rule != ALL_RULES:
            lines.append(f"The rule {rule!r} {_where(readings, 'helps', 'hurts')}.")
    return lines


def _where(readings: "pd.Series[str]", better: str, worse: str) -> str:
    """Name the shifts with a clear difference, and the number of labels if it holds for only some."""
    if (readings == "no change").all():
        return "changes no score"
    n_sizes = readings.index.get_level_values("n_labelled").nunique()
    clauses = []
    for reading, verb in (("helps", better), ("hurts", worse)):
        clear = readings[readings == reading].rename({"none": "no shift"}).index.to_frame(index=False)
        names = [
            str(shift) if len(sizes) == n_sizes else f"{shift} ({', '.join(map(str, sizes))} labels)"
            for shift, sizes in clear.groupby("shift", sort=False)["n_labelled"]
        ]
        if names:
            clauses.append(f"{verb} under {', '.join(names)}")
    return "; it ".join(clauses) or "makes no clear difference"


def cells(differences: pd.DataFrame, setup: BenchSetup) -> pd.DataFrame:
    """Return a table of `Cell`, with one row per shift and size, in the order of `differences`."""
    style = "{:+.1f}" if _in_points(setup) else "{:+.3g}"
    values = differences[["gain", "low", "high"]] * (100 if _in_points(setup) else 1)
    full_shade = 15 if _in_points(setup) else values["gain"].abs().quantile(0.8) or 1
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


def places(ranks: pd.DataFrame, setup: BenchSetup) -> pd.DataFrame:
    """Return the scheme's place by mean rank, and the best method, for each shift and size."""
    ranks = ranks.rename_axis(["shift", "labels"])
    place = ranks.rank(axis=1, method="min")[setup.name]
    return pd.DataFrame(
        {"place": place.map(f"{{:.0f}} of {ranks.shape[1]}".format), "best": ranks.idxmin(axis=1)}
    )


def _starred(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda cell: cell.text.rjust(5) + ("*" if cell.reading in ("helps", "hurts") else ""))
