"""``weightkit bench``: where a scheme and each of its rules helps or hurts."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weightkit.cli.flags import Jobs, LearnerName, Seed, TableFlags, grouped, option
from weightkit.cli.outputs import check_study_folder
from weightkit.cli.printing import echo, echo_study_files, silencing_study_warnings
from weightkit.limits import MAX_ROUNDS, MAX_SPLITS

if TYPE_CHECKING:
    from weightkit.core import Task


@dataclasses.dataclass(kw_only=True)
class OptionalTableFlags(TableFlags):
    """How a table is read, if there is one."""

    label: Annotated[str, option("COL", "The column to predict, in a TABLE.", "Label and domains")] = ""


@grouped
def bench(
    scheme: Annotated[str, typer.Argument(metavar="SCHEME", help="A registered name, or a scheme file.")],
    table: OptionalTableFlags,
    out: Annotated[Path | None, option("DIR", "Save every score and report.html here.")] = None,
    against: Annotated[
        list[str] | None, option("NAME_OR_FILE", "Schemes to run beside it. Default: the published ones.")
    ] = None,
    learner: LearnerName = None,
    rounds: Annotated[
        int | None, option("N", "Default: 20, or 25 for a gradient scheme.", min=1, max=MAX_ROUNDS)
    ] = None,
    labelled: Annotated[str | None, option("N,N", "Target rows to train on. Default: 20,80.")] = None,
    repeats: Annotated[
        int | None, option("N", "Draws from each table. Default: 6 in all.", min=1, max=MAX_SPLITS)
    ] = None,
    scoring: Annotated[str | None, option("NAME", "A scikit-learn scorer. Default: accuracy or r2.")] = None,
    seed: Seed = 0,
    jobs: Jobs = 1,
) -> None:
    """Map where a scheme and each of its rules helps, by kind of shift.

    It needs no data. Given a TABLE and --label, it shifts that table instead.
    """
    from weightkit.cli import models
    from weightkit.core import SchemeError
    from weightkit.studies import shifts
    from weightkit.studies.shifts.methods import shortened

    chosen = models.named_schemes([scheme])
    if len(chosen) > 1:
        raise SchemeError("bench takes one SCHEME. Name the others with --against.")
    others = models.named_schemes(against) if against else None
    check_study_folder(out, [*table.files(), *models.scheme_files([*chosen, *(others or ())])])
    sizes = None if labelled is None else _sizes(labelled)
    task, data = _read(table, models.task_for(chosen))
    [(name, own)] = chosen.items()
    model = models.booster(name, own, learner, task, rounds)
    if not rounds:
        model = shortened(model)
    with silencing_study_warnings():
        result = shifts.bench(
            model,
            **data,
            name=Path(name).name,
            against=others,
            n_labelled=sizes,
            repeats=repeats,
            scoring=scoring,
            random_state=seed,
            n_jobs=jobs,
            out=out,
        )
    echo(str(result))
    if out is not None:
        echo_study_files(out)


def _read(flags: OptionalTableFlags, default_task: "Task | None") -> tuple[Any, dict[str, Any]]:
    """Return the kind of task, and the rows of the user's table if there is one."""
    from weightkit.core import DataError
    from weightkit.tables import Schema

    if dataclasses.replace(flags, task=None) == OptionalTableFlags():  # No flag but --task speaks of a table.
        if flags.task:
            return flags.task.value, {}
        return default_task or "classification", {}
    if not (flags.files() and flags.label):
        raise DataError("To shift a table of yours, pass both TABLE and --label COL.")
    if flags.time:
        raise DataError("bench cuts a table at random, so it takes no --time. Use --drop, or compare --time.")
    if flags.side:
        raise DataError("bench rewrites the rows, so it takes no --side. Use --drop, or ablate --side.")
    if flags.item:
        raise DataError("bench takes no --item. To keep an item's rows together, pass its column as --group.")
    # An empty schema stands for a source model, so that the table needs no source rows.
    table = flags.read(default_task=default_task, source_schema=Schema(()), strict_dates=False)
    rows = table.is_target()
    if not rows.all():
        echo(f"bench makes its own sources, so it uses only the {rows.sum()} target rows.", "")
    groups = None if table.groups is None else table.groups[rows]
    return table.task, {"X": table.X[rows], "y": table.y[rows], "groups": groups}


def _sizes(labelled: str) -> list[float]:
    try:
        return [float(size) for size in labelled.split(",")]
    except ValueError:
        raise typer.BadParameter("Pass numbers with commas, as in 20,80.", param_hint="--labelled") from None
