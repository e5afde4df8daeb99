"""``weightkit ablate`` and ``weightkit compare``: a study on the user's own table."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import attrs
import typer

from weightkit.cli import models
from weightkit.cli.options import Jobs, Repeats, Seed
from weightkit.cli.results import troubles_told_once, write_report
from weightkit.cli.tables import Layout, Problem, Roles, Spelling, read_problem
from weightkit.core import DataError, SchemeError
from weightkit.model_selection import count_labelled
from weightkit.studies import ablate, compare
from weightkit.studies.wording import printable

_Flags = TypeVar("_Flags", Layout, Roles, Spelling)
_ROWS, _COLUMNS, _FILES = "Label and domains", "Reading the cells", "Reading the file"
_MOST_COLUMNS_SHOWN = 60


class TaskName(StrEnum):
    """The values of ``--task``."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def register(app: typer.Typer) -> None:
    """Add the two commands, which take the same options."""
    app.command("ablate", help="Show what each rule of a scheme contributes on a table.")(_study)
    app.command("compare", help="Score schemes on a table, beside the plain baselines.")(_study)


def _option(metavar: str | None, text: str, panel: str | None = None, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **settings)


def _switch(flag: str, text: str, panel: str | None = None) -> Any:
    return typer.Option(flag, help=text, rich_help_panel=panel)


def _study(
    context: typer.Context,
    label: Annotated[str, _option("COL", "The column to predict.", _ROWS)],
    tables: Annotated[
        list[Path] | None, typer.Argument(metavar="TABLE", help="CSV, .xlsx or .parquet.")
    ] = None,
    domain: Annotated[str | None, _option("COL", "The column that says where a row is from.", _ROWS)] = None,
    target: Annotated[str | None, _option("NAME", "The domain to do well on.", _ROWS)] = None,
    source: Annotated[list[Path] | None, _option("FILE...", "One file for each source.", _ROWS)] = None,
    target_file: Annotated[Path | None, _option("FILE", "The target's own file.", _ROWS)] = None,
    task: Annotated[TaskName | None, _option(None, "By default it is told from the label.", _ROWS)] = None,
    above: Annotated[float | None, _option("X", "Predict whether the label is above X.", _ROWS)] = None,
    scheme: Annotated[
        list[str] | None,
        _option(
            "NAME_OR_FILE",
            "For ablate one, by default gapboost or gapboost_r. For compare any number, by default "
            "every built-in one that suits the label.",
        ),
    ] = None,
    auto: Annotated[bool, _switch("--auto", "For compare: also score the automatic estimator.")] = False,
    learner: Annotated[
        str | None,
        _option("NAME", "A registered one, or tree, forest, svm or knn. Default: logistic or ridge."),
    ] = None,
    labelled: Annotated[
        str | None,
        _option(
            "N", "Target rows to train on: a count, a fraction, or a list as in 10,30. Default: up to 30."
        ),
    ] = None,
    repeats: Repeats = 20,
    rounds: Annotated[int, _option("N", "The rounds of boosting.", min=1)] = 20,
    scoring: Annotated[str | None, _option("NAME", "A scikit-learn scorer. Default: accuracy or r2.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
    out: Annotated[Path | None, _option("DIR", "Save the study and report.html here, or resume it.")] = None,
    drop: Annotated[list[str] | None, _option("COL", "Leave out a column.", _COLUMNS)] = None,
    categorical: Annotated[list[str] | None, _option("COL", "Read a column as names.", _COLUMNS)] = None,
    na: Annotated[list[str] | None, _option("TEXT", "Also means missing; or COL=TEXT.", _COLUMNS)] = None,
    not_na: Annotated[list[str] | None, _option("TEXT", "Is a value, as NA may be.", _COLUMNS)] = None,
    decimal: Annotated[str, _option("CHAR", "The decimal mark.", _COLUMNS)] = ".",
    thousands: Annotated[str, _option("CHAR", "The mark between thousands.", _COLUMNS)] = "",
    skip_incomplete: Annotated[
        bool, _switch("--skip-incomplete", "Leave out the rows with no label or no domain.", _COLUMNS)
    ] = False,
    sep: Annotated[str | None, _option("CHAR", "Or 'tab' or 'space'. Default: the header's.", _FILES)] = None,
    encoding: Annotated[str, _option("NAME", "Of a text file.", _FILES)] = "utf-8",
    sheet: Annotated[str | None, _option("NAME", "Of a workbook. Default: the first.", _FILES)] = None,
    skip_rows: Annotated[int, _option("N", "Rows above the header.", _FILES, min=0)] = 0,
    drop_row: Annotated[list[str] | None, _option("[FILE:]N", "Leave out a row.", _FILES)] = None,
    no_header: Annotated[
        bool, _switch("--no-header", "A file with no header takes another's, or 1, 2, 3, ...", _FILES)
    ] = False,
    names: Annotated[str | None, _option("A,B,C", "The columns of a file with no header.", _FILES)] = None,
) -> None:
    flags = {**locals(), "task": task and task.value}
    is_ablation = context.command.name == "ablate"
    chosen = models.named_schemes(scheme or [])
    if is_ablation and (auto or len(chosen) > 1):
        raise SchemeError("ablate takes one --scheme, and no --auto. To score several, use compare.")
    problem = read_problem(
        _among(flags, Roles),
        _among(flags, Layout),
        _among(flags, Spelling),
        prefer_numbers=any("classification" not in each.tasks for each in chosen.values()),
    )
    account = _account(problem)
    typer.echo(f"{account}\n")

    for name, each in chosen.items():
        models.check_suits(name, each, problem.task)
    base = models.named_learner(learner, problem.task)
    booster = partial(models.BOOSTERS[problem.task], estimator=base, n_estimators=rounds)
    if is_ablation:
        ask = partial(ablate, booster(*chosen.values()))
    else:
        chosen = chosen or models.built_in_schemes(problem.task)
        automatic = {"auto": models.AUTOMATIC[problem.task](estimator=base)} if auto else {}
        ask = partial(compare, {name: booster(each) for name, each in chosen.items()} | automatic)
    with troubles_told_once():
        study = ask(
            problem.X,
            problem.y,
            sample_domain=problem.sample_domain,
            target_domain=problem.target,
            n_labelled=None if labelled is None else _sizes(labelled, problem),
            repeats=repeats,
            scoring=scoring,
            n_jobs=jobs,
            random_state=seed,
            preprocess=problem.preprocess(),
            out=out,
            notes=account,
        )
    typer.echo(study)
    if out is not None:
        write_report(study, out)


def _among(flags: Mapping[str, Any], kind: type[_Flags]) -> _Flags:
    return kind(**{name: flags[name] for name in attrs.fields_dict(kind) if flags[name] is not None})


def _sizes(labelled: str, problem: Problem) -> list[int]:
    n_target = int((problem.sample_domain == problem.target).sum())
    try:
        return [count_labelled(float(size), n_target) for size in labelled.split(",")]
    except ValueError as error:
        raise DataError(
            f"--labelled {labelled} must leave some of the {n_target} target rows to test on. Pass a "
            "whole number "
            f"from 1 to {n_target - 1}, a fraction below 1, or several of them with commas."
        ) from error


def _account(problem: Problem) -> str:
    """Say how the table was read."""
    width = min(max(map(len, problem.columns)), 30)
    listed = list(problem.columns.items())
    if len(listed) > _MOST_COLUMNS_SHOWN:
        plain = {
            name for name, reading in listed if reading.startswith("numbers") and "missing" not in reading
        }
        listed = [*(pair for pair in listed if pair[0] not in plain), (f"{len(plain)} others", "numbers")]
    sizes = Counter(problem.sample_domain)
    n_target = sizes.pop(problem.target)
    lines = [
        f"Read {n_target} target rows ({problem.target}) and {sizes.total()} source rows. The columns:",
        *(f"  {name:{width}}  {reading}" for name, reading in listed),
        f"The task is {problem.task} of {problem.label!r}; --task changes that.",
        *(f"Note: {note}" for note in problem.notes),
    ]
    return "\n".join(map(printable, lines))
