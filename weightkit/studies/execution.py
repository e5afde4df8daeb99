"""Running fits on joblib or on a Dask cluster, and showing how far they have come."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from joblib import Parallel, delayed

from weightkit.studies.methods import Entrant
from weightkit.studies.records import Key, Outcome
from weightkit.studies.trial import Bench, forget, run_trial


def execute(
    bench: Bench, trials: Sequence[tuple[Entrant, Key]], n_jobs: int | None, client: Any
) -> Generator[Outcome, None, None]:
    """Yield each outcome as soon as its fit ends, in any order."""
    try:
        if client is None:
            # Batches would hold finished fits back, for a kill to lose.
            parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(run_trial)(bench, *trial) for trial in trials)
        else:
            yield from _on_dask(client, bench, trials)
    finally:
        forget()


def _on_dask(client: Any, bench: Bench, trials: Sequence[tuple[Entrant, Key]]) -> Iterator[Outcome]:
    from distributed import as_completed

    sent_once = client.scatter(bench, hash=False)
    futures = [
        client.submit(run_trial, sent_once, *trial, pure=False, priority=-position)
        for position, trial in enumerate(trials)
    ]
    try:
        yield from (future.result() for future in as_completed(futures, loop=client.loop))  # type: ignore[no-untyped-call]
    finally:
        client.cancel([*futures, sent_once])


@contextmanager
def progress_bar(wanted: bool | None, done: int, total: int) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each fit. With None, only a terminal or a notebook shows the bar."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    if wanted is None:
        wanted = console.is_terminal or console.is_jupyter
    if not wanted:
        yield lambda: None
        return
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        yield partial(bar.advance, bar.add_task("Fitting", completed=done, total=total))
