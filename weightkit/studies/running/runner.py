"""The one loop of every study: resume, run the missing fits, and store each as it ends."""

import platform
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from importlib import metadata
from pathlib import Path

from weightkit.core import WeightkitError, check_number
from weightkit.core.seeds import run_seed
from weightkit.limits import MAX_JOBS
from weightkit.reporting.progress import progress_bar
from weightkit.studies.planning.checks import MOST_FITS, check_plan
from weightkit.studies.planning.planner import PlannedTask, Settings
from weightkit.studies.planning.records import Key, Outcome, Plan, StudyKind
from weightkit.studies.running import resuming, storage
from weightkit.studies.running.execution import execute
from weightkit.studies.running.worker import TaskContext

_PACKAGES = ("weightkit", "scikit-learn", "numpy", "scipy", "pandas")
_FITS_OF_A_LONG_STUDY = 50


def check_size(n_fits: int) -> None:
    """Refuse a study that is known to need too many fits, before the time goes into planning them."""
    if n_fits > MOST_FITS:
        raise WeightkitError(
            f"This study needs at least {n_fits:,} fits, and the limit is {MOST_FITS:,} fits. Use fewer "
            "repeats, methods, tasks or numbers of labels."
        )


def study_seed(settings: Settings) -> int:
    """Draw the study's seed. An unseeded study that is being resumed keeps the one that it drew."""
    if callable(settings.random_state):
        return 0
    if settings.random_state is None and settings.out:
        earlier = storage.manifest_in(Path(settings.out))
        if earlier is not None:
            return earlier.plan.seed
    return run_seed(settings.random_state)


def run(
    kind: StudyKind, tasks: Sequence[PlannedTask], settings: Settings, seed: int
) -> tuple[Plan, list[Outcome], str]:
    """Run every fit that the study's folder, if it has one, lacks. Return the plan, outcomes and notes."""
    versions = {name: metadata.version(name) for name in _PACKAGES} | {"python": platform.python_version()}
    plan = Plan(kind, seed, tuple(task.plan for task in tasks), versions)
    check_size(plan.n_fits)
    check_plan(plan)
    if settings.n_jobs is not None:
        check_number("n_jobs", settings.n_jobs, high=MAX_JOBS, whole=True)
    run_fits = partial(_run_fits, tasks, settings)
    folder = None if settings.out is None else Path(settings.out)
    notes = settings.notes
    outcomes: dict[Key, Outcome] = {}
    with ExitStack() as stack:
        if folder is not None:
            stack.enter_context(storage.locked(folder))
            outcomes, notes = resuming.resume(folder, plan, notes, run_fits)
            # Writing the fits afresh drops a last line that a kill cut short.
            journal = storage.save(folder, plan, outcomes.values(), notes, is_finished=False)
        # A fit that failed is tried again.
        missing = [key for key in plan.fits() if key not in outcomes or outcomes[key].error is not None]
        n_done = plan.n_fits - len(missing)
        if len(missing) >= _FITS_OF_A_LONG_STUDY and settings.progress is not False:
            print(f"This study will make {len(missing):,} fits.", file=sys.stderr, flush=True)
        advance = stack.enter_context(progress_bar(settings.progress, n_done, plan.n_fits))
        for outcome in stack.enter_context(closing(run_fits(missing))):
            outcomes[outcome.key] = outcome
            if folder is not None and outcome.error is None:
                storage.append(journal, outcome)
            advance()
        ordered = [outcomes[key] for key in plan.fits()]
        if all(outcome.error is not None for outcome in ordered):
            raise WeightkitError(f"Every fit failed. The first said: {ordered[0].error}")
        if folder is not None:
            storage.save(folder, plan, ordered, notes)
    return plan, ordered, notes


def _run_fits(tasks: Sequence[PlannedTask], settings: Settings, keys: Sequence[Key]) -> resuming.Outcomes:
    contexts = {
        task.plan.name: TaskContext(task.data, task.scorers, task.plan.seeds, is_only_task=not task.plan.name)
        for task in tasks
    }
    specs = {(task.plan.name, spec.method.name): spec for task in tasks for spec in task.specs}
    calls = [(contexts[key.task], specs[key.task, key.method], key) for key in keys]
    return execute(calls, settings.n_jobs, settings.client)
