"""``weightkit reproduce``: the experiments of the gapBoost paper."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pandas as pd
import typer

from weightkit.cli.options import Jobs, Repeats, Seed
from weightkit.core import DataError, FormatError
from weightkit.studies.execution import progress_bar
from weightkit.studies.paper import experiments
from weightkit.studies.paper.protocol import Trial, average, run_trials
from weightkit.studies.paper.published import PUBLISHED
from weightkit.utils.files import write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

app = typer.Typer(no_args_is_help=True, help="Run the experiments of the gapBoost paper (Wang et al., 2019).")

Data = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the published .mat files.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the picture, and every score as CSV.")]
Percents = Annotated[str, typer.Option(metavar="LIST", help="How much of the target to label, in percent.")]
Factors = Annotated[str, typer.Option(metavar="LIST", help="The values of exp(rho_S), above 0 and up to 1.")]

_FACTORS = "0.1,0.3,0.5,0.7,0.9"


class Benchmark(StrEnum):
    """The two halves of Table 2."""

    NEWSGROUPS = "newsgroups"
    OFFICE = "office"


_BENCHMARKS = {
    Benchmark.NEWSGROUPS: ("20 Newsgroups", experiments.newsgroups_table),
    Benchmark.OFFICE: ("Office-Caltech", experiments.office_table),
}


@app.command()
def table2(
    data: Data,
    only: Annotated[Benchmark | None, typer.Option(help="Run one half of the table.")] = None,
    repeats: Repeats = 20,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write every score as CSV.")
    ] = None,
) -> None:
    """Error rates on 20 Newsgroups and Office-Caltech, beside the published ones."""
    # Both are loaded first, so that a missing file is found before minutes of fitting.
    halves = {key: (title, load(data)) for key, (title, load) in _BENCHMARKS.items() if only in (None, key)}
    for key, (title, trials) in halves.items():
        scores = _run(trials, repeats, seed, jobs, out and out / f"table2-{key}.csv")
        typer.echo(f"{title}: test error in % over {repeats} splits, ours (published)\n")
        typer.echo(f"{_beside_published(scores).to_string()}\n")
        typer.echo(f"{title}: mean over the tasks\n")
        typer.echo(f"{_means(scores).to_string(float_format='{:.2f}'.format, na_rep='')}\n")


@app.command()
def figure1(
    data: Data,
    percents: Percents = "1,3,10,30,80",
    repeats: Repeats = 5,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Out = Path(),
) -> None:
    """Error against the number of target labels, on 20 Newsgroups."""
    from weightkit.studies.paper.figures import draw_target_sizes

    scores = _run(
        experiments.target_sizes(data, _fractions(percents)), repeats, seed, jobs, out / "figure1.csv"
    )
    _show(scores, draw_target_sizes(scores), out / "figure1.png")


@app.command()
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
    from weightkit.studies.paper.figures import draw_source_penalties

    trials = experiments.source_penalties(data, _fractions(percents), _factors(factors))
    scores = _run(trials, repeats, seed, jobs, out / "figure2.csv")
    _show(scores, draw_source_penalties(scores), out / "figure2.png")


@app.command()
def figure3(
    data: Data,
    percents: Percents = "1,10,50",
    factors: Factors = _FACTORS,
    bonuses: Annotated[str, typer.Option(metavar="LIST", help="The values of exp(rho_T), from 1.")] = "1,2,4",
    repeats: Repeats = 3,
    seed: Seed = 0,
    jobs: Jobs = -1,
    out: Out = Path(),
) -> None:
    """Error against rho_S and the agreement bonus on the target, rho_T."""
    from weightkit.studies.paper.figures import draw_penalties_and_bonuses

    rewards = _numbers("--bonuses", bonuses, "from 1 up", lambda value: value >= 1)
    trials = experiments.penalties_and_bonuses(data, _fractions(percents), _factors(factors), rewards)
    scores = _run(trials, repeats, seed, jobs, out / "figure3.csv")
    _show(scores, draw_penalties_and_bonuses(scores), out / "figure3.png")


def _fractions(percents: str) -> list[float]:
    values = _numbers("--percents", percents, "between 0 and 100", lambda value: 0 < value < 100)
    return [value / 100 for value in values]


def _factors(factors: str) -> list[float]:
    return _numbers("--factors", factors, "above 0 and up to 1", lambda value: 0 < value <= 1)


def _numbers(flag: str, text: str, bounds: str, is_valid: Callable[[float], bool]) -> list[float]:
    values = pd.to_numeric(pd.Series(text.split(",")), errors="coerce").tolist()
    if not all(map(is_valid, values)):
        raise DataError(f"{flag} must be numbers {bounds}, with commas between them; got {text!r}.")
    return values


def _run(trials: Sequence[Trial], repeats: int, seed: int, jobs: int, file: Path | None) -> pd.DataFrame:
    if file:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise FormatError(
                f"Cannot make {file.parent}: {error.strerror}. Choose another --out."
            ) from error
    with _progress(len(trials) * repeats) as advance:
        scores = run_trials(trials, repeats, seed, jobs, advance)
    if file:
        write_atomically(file, scores.to_csv(index=False, lineterminator="\n"))
    if scores["warned"].any():
        typer.echo(f"{scores['warned'].sum()} of {len(scores)} fits warned. They count like the others.\n")
    return scores


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], None]]:
    """Show a bar in a terminal. These runs are long, so a log gets a line for each tenth."""
    splits = count(1)

    def log() -> None:
        done = next(splits)
        if 10 * done // total > 10 * (done - 1) // total:
            typer.echo(f"{done} of {total} splits done", err=True)

    with progress_bar(sys.stderr.isatty(), 0, total) as advance:
        yield advance if sys.stderr.isatty() else log


def _beside_published(scores: pd.DataFrame) -> pd.DataFrame:
    ours = scores.pivot_table("error", index="task", columns="method", sort=False)[PUBLISHED.columns]
    published = PUBLISHED.loc[ours.index]
    return (ours.map("{:.2f}".format) + published.map(" ({:5.2f})".format)).rename_axis(
        index=None, columns=None
    )


def _means(scores: pd.DataFrame) -> pd.DataFrame:
    means = average(scores, "method").set_axis(["ours", "std. error"], axis="columns").rename_axis(None)
    return means.assign(published=PUBLISHED.loc[scores["task"].unique()].mean().round(2))


def _show(scores: pd.DataFrame, figure: "Figure", file: Path) -> None:
    errors = scores.pivot_table("error", index="method", columns="labelled", sort=False)
    errors = errors.rename(columns=lambda size: f"{100 * size:g}%").rename_axis(
        index=None, columns="labelled"
    )
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    write_atomically(file, picture.getvalue())
    typer.echo(
        "Test error in %, the mean of the six tasks. gapBoost(a, b) has exp(rho_S) = a, exp(rho_T) = b.\n"
    )
    typer.echo(
        f"{errors.to_string(float_format='{:.2f}'.format)}\n\nWrote {file} and {file.with_suffix('.csv')}"
    )
