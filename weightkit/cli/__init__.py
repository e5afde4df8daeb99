"""The ``weightkit`` command."""

import io
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from weightkit import __version__
from weightkit.cli import audit, bench, demo, deployment, plugins, reproduce, studies
from weightkit.cli.flags import Command
from weightkit.cli.printing import echo

__all__ = ["app"]


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Let SIGTERM unwind the command as Ctrl-C does, so that its drafts are removed and its workers end."""
    if threading.current_thread() is not threading.main_thread():  # No other may handle signals.
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier)


class _Commands(TyperGroup):
    """Ends a command that meets bad input with the message alone, and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with _exiting_on_sigterm():
                return super().invoke(ctx)
        except ValueError as error:
            from weightkit.core import WeightkitError  # Not at the top, where --help would wait for NumPy.

            if not isinstance(error, WeightkitError):
                raise
            echo(f"Error: {error}", err=True)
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


_PANELS: dict[str, list[Callable[..., None]]] = {
    "From a table to predictions": [audit.audit, deployment.fit, deployment.predict, plugins.show],
    "Studies": [demo.demo, studies.compare, studies.ablate, bench.bench],
    "Plugins": [plugins.plugins, plugins.check, plugins.new_plugin],
}
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(cls=Command, rich_help_panel=_panel)(_command)
app.add_typer(reproduce.app, name="reproduce", rich_help_panel="Studies")
