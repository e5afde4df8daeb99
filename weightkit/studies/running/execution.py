"""Running fits on joblib or on a Dask cluster."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from typing import Any, TypeAlias

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from weightkit.core import WeightkitError
from weightkit.studies.planning.methods import MethodSpec
from weightkit.studies.planning.records import Key, Outcome
from weightkit.studies.running.worker import TaskContext, clear_cache, run_fit

FitCall: TypeAlias = tuple[TaskContext, MethodSpec, Key]
"""The arguments of one `run_fit`."""

_FITS_PER_WORKER_AND_BATCH = 4
_MOST_FRUITLESS_ATTEMPTS = 3


def execute(calls: Sequence[FitCall], n_jobs: int | None, client: Any) -> Generator[Outcome, None, None]:
    """Yield each outcome as soon as its fit ends, in any order."""
    try:
        yield from _on_joblib(calls, n_jobs) if client is None else _on_dask(calls, client)
    finally:
        clear_cache()


def _on_joblib(calls: Sequence[FitCall], n_jobs: int | None) -> Iterator[Outcome]:
    delayed_fits = [delayed(run_fit)(*call) for call in calls]
    if get_active_backend()[0].supports_return_generator:
        # Batches would hold finished fits back, for a kill to lose.
        yield from Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(delayed_fits)
        return
    # This back end, such as multiprocessing, returns whole lists only, so keep them short.
    size = _FITS_PER_WORKER_AND_BATCH * effective_n_jobs(n_jobs)
    with Parallel(n_jobs) as parallel:
        for start in range(0, len(delayed_fits), size):
            yield from parallel(delayed_fits[start : start + size])


def _on_dask(calls: Sequence[FitCall], client: Any) -> Iterator[Outcome]:
    """Run the fits, and send the data again if it is lost with the only worker that held it."""
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    waiting = {key: (context, spec, key) for context, spec, key in calls}
    fruitless = 0
    while waiting:
        fruitless += 1
        try:
            with closing(_submit(list(waiting.values()), client)) as outcomes:
                for outcome in outcomes:
                    del waiting[outcome.key]
                    fruitless = 0
                    yield outcome
        except (CancelledError, CommClosedError, KilledWorker) as error:
            if fruitless == _MOST_FRUITLESS_ATTEMPTS:
                raise WeightkitError(
                    f"Dask's workers keep dying, with {len(waiting)} fits to go; their logs give the cause. "
                    "With out=, the finished fits are stored, and the same call resumes from there."
                ) from error


def _submit(calls: Sequence[FitCall], client: Any) -> Generator[Outcome, None, None]:
    from distributed import as_completed

    contexts = {context.token: context for context, _, _ in calls}
    sent = dict(zip(contexts, client.scatter(list(contexts.values()), hash=False), strict=True))
    futures = [
        client.submit(run_fit, sent[context.token], spec, key, pure=False, priority=-position)
        for position, (context, spec, key) in enumerate(calls)
    ]
    try:
        yield from (future.result() for future in as_completed(futures, loop=client.loop))  # type: ignore[no-untyped-call]
    finally:
        client.cancel([*futures, *sent.values()])
