"""The ``weightkit`` command."""

import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from weightkit import __version__
from weightkit.cli import demo, plugins, reproduce, studies
from weightkit.core import WeightkitError
from weightkit.studies.wording import printable

__all__ = ["app"]


class _Commands(TyperGroup):
    """Ends a command that meets bad input with the message alone, and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except WeightkitError as error:
            typer.echo("\n".join(map(printable, f"Error: {error}".split("\n"))), err=True)
            raise typer.Exit(1) from error


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"weightkit {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Instance-weighting rules for transfer learning: compose them, publish them, ablate them."""
    # A name from a user's table must not end a command on a terminal that cannot show it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


app.command()(demo.demo)
studies.register(app)
plugins.register(app)
app.add_typer(reproduce.app, name="reproduce")
