"""A study's findings in sentences and in tables of text, for the terminal and the report alike."""

import math
from collections.abc import Collection, Iterable, Iterator

import pandas as pd

from weightkit.studies.analysis import Analysis, reading
from weightkit.studies.records import Design

MEANING = (
    "Brackets are 95% intervals for the expected result on new target rows, given this source and as many "
    "new target labels. They are paired, and allow for the splits sharing one pool of rows."
)
_MOST_TROUBLES = 3


def setting(design: Design) -> str:
    """Say what was run."""
    is_named = len(design.sources) <= 4 and not all(name.isdigit() for name in design.sources)
    sources = _listed(design.sources) if is_named else _counted(len(design.sources), "source")
    target = "" if design.target in ("target", "-1") else f" for {design.target}"
    return (
        f"{design.kind.capitalize()}{target}: {design.n_source:,} source rows ({sources}), "
        f"{_listed(map(str, design.n_labelled), 'or')} of {design.n_target:,} target rows labelled, "
        f"{_counted(len(design.seeds), 'split')}, scored by {design.scoring}."
    )


def answer(analysis: Analysis) -> list[str]:
    """Return the findings, the most important first."""
    sentences = (
        [_about_rules(analysis.effects), *_about_partners(analysis.effects)] if analysis.design.rules else []
    )
    return [*sentences, _about_transfer(analysis), *_about_baselines(analysis)]


def troubles(failures: pd.DataFrame, warnings: pd.DataFrame, n_fits: int) -> list[str]:
    """Return one line for the failed fits, and one for each of the commonest warnings."""
    lines = []
    if len(failures):
        first = failures.iloc[0]
        lines.append(
            f"{len(failures)} of {n_fits} fits failed and are left out; see study.failures. "
            f"The first, of {first['method']}, said: {first['error']}"
        )
    for message, fits, methods in warnings.head(_MOST_TROUBLES).itertuples(index=False):
        named = methods if len(methods) <= 4 else [*methods[:3], f"{len(methods) - 3} more"]
        lines.append(f"{fits} of {n_fits} fits ({_listed(named)}) gave {message}")
    if len(warnings) > _MOST_TROUBLES:
        lines.append(f"There are {len(warnings)} kinds of warning in all; see study.warnings.")
    return lines


def main_tables(analysis: Analysis) -> list[pd.DataFrame]:
    """Return the rules' effects, if any, and the scores of the models, the baselines and the best variant."""
    summary = analysis.summary
    lesser_variants = summary.index[summary["role"] == "variant"][1:]
    scores = summary_table(summary.drop(lesser_variants), analysis.design.scoring)
    return [effects_table(analysis.effects), scores] if analysis.design.rules else [scores]


def effects_table(effects: pd.DataFrame) -> pd.DataFrame:
    """Return the rules' effects as text."""
    columns = {
        "Shapley value": _intervals(effects, "shapley", "low", "high"),
        "reading": effects["reading"],
        "if removed": numbers(effects["removal"]),
        "alone": numbers(effects["alone"]),
        "weight moved": [
            f"{100 * moved:.2g}%" if moved < 0.1 else f"{moved:.0%}" for moved in effects["moved"]
        ],
    }
    return pd.DataFrame(columns, index=effects.index)


def summary_table(summary: pd.DataFrame, scoring: str) -> pd.DataFrame:
    """Return the methods' scores as text."""
    gains = _intervals(summary, "gain", "gain_low", "gain_high")
    columns = {
        scoring: numbers(summary["score"], sign=""),
        "gain over target only": [
            gain * bool(read) for gain, read in zip(gains, summary["reading"], strict=True)
        ],
        "reading": summary["reading"],
    }
    return pd.DataFrame(columns, index=summary.index)


def interactions_table(interactions: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs' interactions as text."""
    pairs = pd.Index([" with ".join(pair) for pair in interactions.index], name="pair")
    return pd.DataFrame({"interaction": _intervals(interactions, "interaction", "low", "high")}, index=pairs)


def gaps_table(gaps: pd.DataFrame) -> pd.DataFrame:
    """Return the performance gaps as text, each with its two halves."""
    columns = {
        f"{when} round (source + target)": [
            f"{total:.3g} ({source:.3g} + {target:.3g})"
            for total, source, target in gaps[[when, f"source_{when}", f"target_{when}"]].to_numpy()
        ]
        for when in ("first", "last")
    }
    return pd.DataFrame(columns, index=gaps.index)


def aligned(table: pd.DataFrame) -> str:
    """Lay a table of text out for a terminal."""
    rows = [[table.index.name, *table.columns], *table.itertuples()]
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def printable(text: str) -> str:
    """Spell out the characters that would command a terminal or break a picture."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _about_rules(effects: pd.DataFrame) -> str:
    forms = {
        "helps": ("{} helps", "{} help"),
        "hurts": ("{} hurts", "{} hurt"),
        "cannot tell": ("{} has no clear effect", "{} have no clear effect"),
        "never fired": ("{} never fired", "{} never fired"),
        "fits failed": ("{} could not be measured", "{} could not be measured"),
    }
    clauses = []
    for words, (one, many) in forms.items():
        if rules := [f"'{rule}'" for rule in effects.index[effects["reading"] == words]]:
            clauses.append((one if len(rules) == 1 else many).format(_listed(rules)))
    return f"Of the rules, {'; '.join(clauses)}."


def _about_partners(effects: pd.DataFrame) -> Iterator[str]:
    """Warn where the mean over all sets of rules is bad advice for the full scheme."""
    for rule, effect in effects.iterrows():
        removal = _interval(effect["removal"], effect["removal_low"], effect["removal_high"])
        if effect["reading"] == "hurts" and effect["removal"] < 0:
            yield f"Yet '{rule}' does better beside all the other rules: removing it gives {removal}."
        elif effect["reading"] != "helps" and effect["removal_high"] < 0:
            yield f"Yet the full scheme needs '{rule}': removing it gives {removal}."


def _about_transfer(analysis: Analysis) -> str:
    verdict = analysis.verdict
    labels = f"With {_counted(verdict.n_labelled, 'target label')}"
    if math.isnan(verdict.gain):
        return f"{labels}, too many fits failed to tell whether transfer helps."
    subject = "the full scheme" if analysis.design.rules else f"'{verdict.method}'"
    picked = f", the best of {verdict.picked_from}," if verdict.picked_from > 1 else ""
    found = f"transfer by {subject}{picked} {verdict.answer}"
    if verdict.answer == "cannot tell":
        found = f"this study cannot tell whether transfer by {subject}{picked} helps"
    gain = _interval(verdict.gain, verdict.low, verdict.high)
    allowance = ", allowing for that choice" if picked else ""
    return f"{labels}, {found}: {gain} in {analysis.design.scoring} against target only{allowance}."


def _about_baselines(analysis: Analysis) -> Iterator[str]:
    summary, verdict = analysis.summary, analysis.verdict
    baselines = summary.index[summary["role"] == "baseline"]
    best = baselines[0]
    lead = analysis.difference(verdict.method, best, len(baselines) * verdict.picked_from)
    if not lead.repeats:
        return
    if any(each.name == verdict.method and each.baselines[0] == best for each in analysis.design.models):
        yield "Target only is the best of the plain baselines."
    else:
        words = {"helps": "beats", "hurts": "loses to", "cannot tell": "is not clearly different from"}
        yield f"It {words[reading(lead)]} the best plain baseline, {best}: {_interval(*lead[:3])}."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _listed(names: Iterable[str], last: str = "and") -> str:
    *first, final = names
    return f"{', '.join(first)} {last} {final}" if first else final


def _interval(mean: float, low: float, high: float) -> str:
    return _bracketed(*numbers([mean, low, high]))


def _intervals(table: pd.DataFrame, *columns: str) -> list[str]:
    texts = numbers(table[list(columns)].to_numpy().ravel())
    return list(map(_bracketed, texts[::3], texts[1::3], texts[2::3]))


def _bracketed(mean: str, low: str, high: str) -> str:
    return mean if low == "n/a" else f"{mean} [{low}, {high}]"


def numbers(values: Collection[float], sign: str = "+") -> list[str]:
    """Write numbers with the same decimals: three, or fewer or more if the largest is large or small."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    magnitude = math.floor(math.log10(largest)) if largest else 0
    form = f"{sign}.{max(min(3, 3 - magnitude), 1 - magnitude, 0)}f" if abs(magnitude) < 7 else f"{sign}.2e"
    return ["n/a" if math.isnan(value) else format(value, form) for value in values]
