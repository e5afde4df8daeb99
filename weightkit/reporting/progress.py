"""Showing how far a long run has come, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec


@contextmanager
def progress_bar(
    wanted: bool | None, done: int, total: int, *, unit: str = "fits", delay: float = 0.0
) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each step.

    If `wanted` is None, only a terminal or a notebook shows progress, and only after `delay` seconds.
    Where no bar can be drawn, as in a log file, a line is printed at each tenth of the way.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    is_watched = console.is_terminal or console.is_jupyter
    if not (is_watched if wanted is None else wanted):
        yield lambda: None
        return
    can_draw = find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
    task = bar.add_task("Fitting", completed=done, total=total)
    shown_from = time.monotonic() + (0 if wanted else delay)

    def advance(steps: int = 1) -> None:
        nonlocal done
        done += steps
        bar.advance(task, steps)
        if time.monotonic() < shown_from:
            return
        if can_draw:
            bar.start()
        elif 10 * done // total > 10 * (done - steps) // total:
            console.print(f"{done}/{total} {unit} done")

    try:
        advance(0)
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
