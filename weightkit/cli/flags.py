"""The flags that several commands share.

Those that describe a table come in groups: a command takes a group as one parameter, and `grouped` spreads it
out for Typer. Like every module that ``--help`` loads, this one imports the library only when a command runs.
"""

import dataclasses
import functools
import inspect
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from weightkit.cli.printing import echo
from weightkit.limits import MAX_JOBS, MAX_ROUNDS, MAX_SPLITS

if TYPE_CHECKING:
    from weightkit.tables import Table

ROLES = "Label and domains"
_COLUMNS = "Choosing columns"
_CELLS = "Reading the cells"
_FILE = "Reading the file"


class Command(TyperCommand):
    """Refuses a flag for one value that is given twice, where Typer would take the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not flag.multiple and not getattr(flag, "is_flag", False):
                ctx.fail(f"{flag.opts[0]} takes one value, and is given {count} times. Give it once.")
        return super().parse_args(ctx, args)


def option(metavar: str | None, text: str, panel: str | None = None, **settings: Any) -> Any:
    """Declare a flag that takes a value."""
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **settings)


def switch(flag: str, text: str, panel: str | None = None) -> Any:
    """Declare a flag that takes none."""
    return typer.Option(flag, help=text, rich_help_panel=panel)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter of a command whose type is a dataclass with that class's fields."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: each.annotation
        for name, each in parameters.items()
        if isinstance(each.annotation, type) and dataclasses.is_dataclass(each.annotation)
    }

    @functools.wraps(command)
    def spread(**flags: Any) -> None:
        for name, group in groups.items():
            flags[name] = group(**{field.name: flags.pop(field.name) for field in dataclasses.fields(group)})
        command(**flags)

    flat: list[inspect.Parameter] = []
    for name, parameter in parameters.items():
        members = [parameter]
        if name in groups:
            members = list(inspect.signature(groups[name]).parameters.values())
        flat += [member.replace(kind=member.KEYWORD_ONLY) for member in members]
    # Typer learns a command's flags from its signature and its annotations.
    vars(spread)["__signature__"] = inspect.Signature(flat)
    spread.__annotations__ = {each.name: each.annotation for each in flat}
    return spread


def _check_jobs(jobs: int) -> int:
    if jobs == 0:
        raise typer.BadParameter("Pass a number of processes, or -1 for one on every core.")
    return jobs


Repeats = Annotated[int, option("N", "The number of random splits.", min=1, max=MAX_SPLITS)]
Seed = Annotated[int, option("N", "Seeds the splits and the learners.", min=0)]
Jobs = Annotated[
    int,
    option("N", "Processes; -1 uses every core. It changes no score.", max=MAX_JOBS, callback=_check_jobs),
]
LearnerName = Annotated[
    str | None,
    option("NAME", "The base learner: a registered one, or boosted_trees, tree, forest, svm or knn."),
]
Rounds = Annotated[
    int | None,
    option("N", "The rounds of boosting. Default: 20; 200 for a gradient scheme.", min=1, max=MAX_ROUNDS),
]
Keep = Annotated[list[str] | None, option("COL", "Copy a column of TABLE into the output.")]
Trust = Annotated[
    list[str] | None, option("TYPE", "Accept a type in the model file that weightkit does not know.")
]


class TaskName(StrEnum):
    """The values of ``--task``."""

    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@dataclasses.dataclass(kw_only=True)
class FileFlags:
    """How any file is read."""

    na: Annotated[list[str] | None, option("TEXT", "Also means missing; or COL=TEXT.", _CELLS)] = None
    decimal: Annotated[
        str | None, option("CHAR", "The decimal mark. Default: a point, or the model's.", _CELLS)
    ] = None
    thousands: Annotated[str | None, option("CHAR", "The mark between thousands.", _CELLS)] = None
    day_first: Annotated[bool, switch("--day-first", "01/02/2024 is the 1st of February.", _CELLS)] = False
    month_first: Annotated[bool, switch("--month-first", "01/02/2024 is the 2nd of January.", _CELLS)] = False
    sep: Annotated[str | None, option("CHAR", "Or 'tab' or 'space'. Default: the header's.", _FILE)] = None
    encoding: Annotated[str, option("NAME", "Of a text file.", _FILE)] = "utf-8"
    sheet: Annotated[str | None, option("NAME", "Of a workbook. Default: the first visible one.", _FILE)] = (
        None
    )
    skip_rows: Annotated[int, option("N", "Rows above the header.", _FILE, min=0)] = 0
    drop_row: Annotated[list[str] | None, option("[FILE:]N", "Leave out a row.", _FILE)] = None
    no_header: Annotated[
        bool, switch("--no-header", "A file with no header takes another's, or 1, 2, 3, ...", _FILE)
    ] = False
    names: Annotated[str | None, option("A,B,C", "The columns of a file with no header.", _FILE)] = None

    def options(self) -> dict[str, Any]:
        """Return the flags that have a value, as the keywords of `weightkit.tables`."""
        if self.day_first and self.month_first:
            raise typer.BadParameter("Pass --day-first or --month-first, not both.")
        options = {name: value for name, value in vars(self).items() if value is not None}
        # The two switches are one keyword, which is left out if neither is given.
        del options["month_first"]
        if not self.day_first and not self.month_first:
            del options["day_first"]
        return options


@dataclasses.dataclass(kw_only=True)
class _RoleFlags:
    tables: Annotated[list[Path] | None, typer.Argument(metavar="TABLE", help="CSV, .xlsx or .parquet.")] = (
        None
    )
    label: Annotated[str, option("COL", "The column to predict.", ROLES)]
    domain: Annotated[
        str | None, option("COL", "The column that says where a row is from. Default: no domains.", ROLES)
    ] = None
    target: Annotated[str | None, option("NAME", "The domain to do well on.", ROLES)] = None
    checked: Annotated[
        str | None, option("COL", "In place of --domain: the true label, where a row was checked.", ROLES)
    ] = None
    checks: Annotated[
        list[Path] | None, option("FILE", "A filled-in sheet of `audit --to-check`. May be repeated.", ROLES)
    ] = None
    annotator: Annotated[str | None, option("COL", "Who or what gave each first label.", ROLES)] = None
    item: Annotated[
        str | None, option("COL", "Rows with one value here are answers for one thing.", ROLES)
    ] = None
    confidence: Annotated[
        str | None, option("COL", "The labeller's own confidence in each label.", ROLES)
    ] = None
    source: Annotated[list[Path] | None, option("FILE...", "One file for each source.", ROLES)] = None
    target_file: Annotated[Path | None, option("FILE", "The target's own file.", ROLES)] = None
    task: Annotated[
        TaskName | None, option("TASK", "classification or regression. Default: told from the label.", ROLES)
    ] = None
    above: Annotated[float | None, option("X", "Predict whether the label is above X.", ROLES)] = None
    skip_incomplete: Annotated[
        bool, switch("--skip-incomplete", "Leave out rows with no label, domain, group or time.", ROLES)
    ] = False
    group: Annotated[
        str | None, option("COL", "Rows with one value here are held out together.", _COLUMNS)
    ] = None
    time: Annotated[
        str | None, option("COL", "Test on target rows later than those trained on.", _COLUMNS)
    ] = None
    side: Annotated[
        list[str] | None, option("COL", "For rules alone: no feature, and not needed to predict.", _COLUMNS)
    ] = None
    drop: Annotated[list[str] | None, option("COL", "Leave out a column.", _COLUMNS)] = None
    categorical: Annotated[list[str] | None, option("COL", "Read a column as categories.", _COLUMNS)] = None
    numeric: Annotated[list[str] | None, option("COL", "Read a column as numbers.", _COLUMNS)] = None
    not_na: Annotated[list[str] | None, option("TEXT", "Is a value, as NA may be.", _CELLS)] = None


@dataclasses.dataclass(kw_only=True)
class TableFlags(FileFlags, _RoleFlags):
    """How labelled rows are read."""

    def read(self, **settings: Any) -> "Table":
        """Read the table, and print how. The `settings` are further keywords of `read_table`."""
        from weightkit.tables import read_table

        options = self.options()
        table = read_table(*options.pop("tables", ()), **options, **settings)
        echo(*table.summary(), "")
        return table

    def files(self) -> list[Path]:
        """Return the files that are read."""
        listed = [*(self.tables or []), *(self.source or []), *(self.checks or [])]
        return [*listed, *filter(None, [self.target_file])]
