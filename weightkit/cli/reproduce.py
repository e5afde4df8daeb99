"""``weightkit reproduce``: the experiments of the gapBoost paper."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from weightkit.cli.flags import Command, Jobs, Repeats, Seed, option
from weightkit.cli.outputs import check_folder

app = typer.Typer(no_args_is_help=True, help="Run the experiments of the gapBoost paper (Wang et al., 2019).")

Data = Annotated[Path, option("DIR", "The folder that holds the published .mat files.")]
Out = Annotated[Path, option("DIR", "Where to write the picture, and every score as CSV.")]
Percents = Annotated[str, option("LIST", "How much of the target to label, in percent.")]
Factors = Annotated[str, option("LIST", "The values of exp(rho_S), above 0 and up to 1.")]

_FACTORS = "0.1,0.3,0.5,0.7,0.9"


class Benchmark(StrEnum):
    """The two halves of Table 2."""

    NEWSGROUPS = "newsgroups"
    OFFICE = "office"


@app.command(cls=Command)
def table2(
    data: Data,
    only: Annotated[Benchmark | None, typer.Option(help="Run one half of the table.")] = None,
    repeats: Repeats = 20,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Annotated[Path | None, option("DIR", "Where to write every score as CSV.")] = None,
) -> None:
    """Error rates on 20 Newsgroups and Office-Caltech, beside the published ones."""
    from weightkit.studies.paper import experiments, outputs

    halves = {
        Benchmark.NEWSGROUPS: ("20 Newsgroups", experiments.newsgroups_table),
        Benchmark.OFFICE: ("Office-Caltech", experiments.office_table),
    }
    # Both are loaded first, so that a missing file is found before minutes of fitting.
    loaded = {key: (title, load(data)) for key, (title, load) in halves.items() if only in (None, key)}
    check_folder(out, [f"table2-{key}.csv" for key in loaded], data.rglob("*.mat"))
    for key, (title, conditions) in loaded.items():
        with outputs.running(conditions, repeats, seed, jobs, out and out / f"table2-{key}.csv") as scores:
            typer.echo(outputs.describe_table(scores, title))


@app.command(cls=Command)
def figure1(
    data: Data,
    percents: Percents = "1,3,10,30,80",
    repeats: Repeats = 5,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Out = Path(),
) -> None:
    """Error against the number of target labels, on 20 Newsgroups."""
    from weightkit.studies.paper import experiments, figures, outputs

    conditions = experiments.target_sizes(data, _fractions(percents))
    check_folder(out, ["figure1.csv", "figure1.png"], data.rglob("*.mat"))
    with outputs.running(conditions, repeats, seed, jobs, out / "figure1.csv") as scores:
        summary = outputs.save_figure(scores, figures.draw_target_sizes(scores), out / "figure1.png")
    typer.echo(summary)


@app.command(cls=Command)
def figure2(
    data: Data,
    percents: Percents = "1,10,50",
    factors: Factors = _FACTORS,
    repeats: Repeats = 5,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Out = Path(),
) -> None:
    """Error against gapBoost's penalty on the source, rho_S."""
    from weightkit.studies.paper import experiments, figures, outputs

    conditions = experiments.source_penalties(data, _fractions(percents), _factors(factors))
    check_folder(out, ["figure2.csv", "figure2.png"], data.rglob("*.mat"))
    with outputs.running(conditions, repeats, seed, jobs, out / "figure2.csv") as scores:
        summary = outputs.save_figure(scores, figures.draw_source_penalties(scores), out / "figure2.png")
    typer.echo(summary)


@app.command(cls=Command)
def figure3(
    data: Data,
    percents: Percents = "1,10,50",
    factors: Factors = _FACTORS,
    bonuses: Annotated[str, option("LIST", "The values of exp(rho_T), from 1.")] = "1,2,4",
    repeats: Repeats = 3,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Out = Path(),
) -> None:
    """Error against rho_S and the agreement bonus on the target, rho_T."""
    from weightkit.studies.paper import experiments, figures, outputs

    rewards = _numbers("--bonuses", bonuses, "from 1 up", lambda value: value >= 1)
    conditions = experiments.penalties_and_bonuses(data, _fractions(percents), _factors(factors), rewards)
    check_folder(out, ["figure3.csv", "figure3.png"], data.rglob("*.mat"))
    with outputs.running(conditions, repeats, seed, jobs, out / "figure3.csv") as scores:
        summary = outputs.save_figure(scores, figures.draw_penalties_and_bonuses(scores), out / "figure3.png")
    typer.echo(summary)


def _fractions(percents: str) -> list[float]:
    values = _numbers("--percents", percents, "between 0 and 100", lambda value: 0 < value < 100)
    return [value / 100 for value in values]


def _factors(factors: str) -> list[float]:
    return _numbers("--factors", factors, "above 0 and up to 1", lambda value: 0 < value <= 1)


def _numbers(flag: str, text: str, bounds: str, is_valid: Callable[[float], bool]) -> list[float]:
    import pandas as pd

    from weightkit.core import DataError

    values = pd.to_numeric(pd.Series(text.split(",")), errors="coerce").tolist()
    if not all(map(is_valid, values)):
        raise DataError(f"{flag} must be numbers {bounds}, with commas between them; got {text!r}.")
    return values
