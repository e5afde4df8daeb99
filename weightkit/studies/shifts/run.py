"""Scoring a scheme, its variants and other schemes under every kind of shift."""

import warnings
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.core import (
    DataError,
    Features,
    Learner,
    SchemeError,
    Task,
    TransferWarning,
    WeightkitError,
    check_number,
)
from weightkit.core.seeds import RandomState, derive_seed, run_seed
from weightkit.core.task import guess_task, task_by_dtype
from weightkit.core.validation import read_sample
from weightkit.estimators.resolve import resolve_scheme
from weightkit.estimators.scorers import Scoring
from weightkit.limits import MAX_SPLITS
from weightkit.scheme import Scheme
from weightkit.studies.api import compare_tasks
from weightkit.studies.planning.methods import declared_task, for_kind, schemes_of, unused
from weightkit.studies.running.runner import check_size
from weightkit.studies.shifts import methods
from weightkit.studies.shifts.inject import SHIFTS, TABLES, Loader, count_target_rows, draw_tasks
from weightkit.studies.shifts.result import ShiftMap

_N_LABELLED = (20, 80)
_N_DRAWS = 6
_MIN_ROWS = 60


def bench(
    scheme: Scheme | str | Learner,
    X: Features = None,
    y: Any = None,
    *,
    groups: Any = None,
    task: Task | None = None,
    name: str | None = None,
    against: Iterable[str] | Mapping[str, Any] | None = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int | None = None,
    scoring: Scoring | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> ShiftMap:
    """Map where a scheme and each of its rules helps or hurts, under eight kinds of shift.

    Each repeat cuts a table at random into a target and a source, and shifts the source in every way. The
    scheme is scored on unseen target rows beside itself without each rule, the baselines of its learner,
    and the published schemes.

    Parameters
    ----------
    scheme : Scheme, registered name, or an estimator that runs a scheme
        Pass an estimator to choose the learner or the rounds. A gradient scheme otherwise gets 25 rounds,
        at a learning rate that makes up for it.
    X, y : optional
        A table to shift, which may be a raw frame, and its labels. By default three generated and bundled
        tables are used.
    groups : array-like of shape (n_rows,), optional
        Rows of one group are never both trained and tested on.
    task : {"classification", "regression"}, optional
        By default the estimator's, or the only one that the scheme suits. Failing that it is regression if
        `y` holds fractions, or floats of more than two values, and else classification.
    name : str, optional
        What to call the scheme.
    against : names of schemes, or a mapping from name to scheme or estimator, optional
        What to run beside it, in place of the published schemes.
    n_labelled : int, float below 1, or a list of them, optional
        The target rows to train on. The default is 20 and 80, or fewer in a small table.
    repeats : int, optional
        The draws from each table. The default makes six in all.
    scoring, random_state, n_jobs, progress
        As in `ablate`, but with one scorer.
    out : path, optional
        A folder for the study of every fit, and ``report.html``. As in `ablate`, one that holds another
        study is refused.

    Returns
    -------
    ShiftMap

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> result = bench("weightkit_blend", *load_wine(return_X_y=True), against=[], n_labelled=20, repeats=1)
    >>> gains = result.gains["gain"].xs((20, "pooled"), level=["n_labelled", "against"])
    >>> bool(gains["wrong source"] > 0)
    True
    """
    task = _task_of(scheme, y, task)
    scorers = for_kind(scoring, task)
    if isinstance(scorers, list | tuple | Mapping) and len(scorers) > 1:
        raise WeightkitError("bench takes one scorer. Run it once for each, or use ablate_tasks.")
    model = methods.estimator_for(scheme, task)
    name = name or (scheme if isinstance(scheme, str) else "the scheme")
    tables, n_rows = _tables(X, y, task)
    if groups is not None and np.shape(groups) != np.shape(y)[:1]:
        raise DataError(f"groups has shape {np.shape(groups)}. Pass one value for each row of X.")
    repeats = _N_DRAWS // len(tables) if repeats is None else repeats
    check_number("repeats", repeats, low=1, high=MAX_SPLITS, whole=True)
    seed = run_seed(random_state)

    baselines = model.baselines()
    name = unused(name, baselines, "yours")
    models = {name: model, **baselines}
    others = methods.add(models, methods.others(against, model, task))
    _refuse_side_columns(models)
    variants = methods.add_variants(models, model)

    sizes = _default_sizes(n_rows) if n_labelled is None else n_labelled
    n_sizes = len(sizes) if isinstance(sizes, Collection) else 1
    check_size(len(tables) * repeats * len(SHIFTS) * len(models) * n_sizes)
    tasks, labels = [], []
    for (table, load), repeat in product(tables.items(), range(repeats)):
        draw_seed = derive_seed(seed, table, repeat)
        for shift, data in draw_tasks(*load(draw_seed), task, draw_seed, groups).items():
            tasks.append(attrs.evolve(data, name=f"{shift}: {table}, {repeat}", collection=table))
            labels.append((tasks[-1].name, shift, table, repeat))
    # A source that is wrong on purpose makes fits warn. The result lists their warnings.
    with warnings.catch_warnings(action="ignore", category=TransferWarning):
        study = compare_tasks(
            models,
            tasks,
            n_labelled=sizes,
            repeats=1,
            scoring=scoring,
            baselines=False,
            random_state=seed,
            n_jobs=n_jobs,
            out=out,
            progress=progress,
        )
    errors = study.failures.query("method == @name")["error"]
    if len(errors) == (study.scores["method"] == name).sum():
        raise WeightkitError(f"Every fit of {name!r} failed. The first said: {errors.iloc[0]}")
    if n_failed := len(study.failures):
        warnings.warn(
            f"{n_failed} fits failed and are left out; see .failures.", TransferWarning, stacklevel=2
        )

    setup = methods.BenchSetup(
        name=name,
        description=f"{model.get_scheme()}\n\n{model!r}",
        baselines=tuple(baselines),
        others=tuple(others),
        variants=variants,
        task=task,
        scoring=study.tasks["scoring"].iloc[0],
        tables=tuple(tables),
        repeats=repeats,
        seed=seed,
    )
    result = ShiftMap(setup, _by_shift(study.scores, labels), study.failures, study.warnings, study.caveats)
    if out is not None:
        result.report(Path(out))
    return result


def _refuse_side_columns(models: Mapping[str, Learner]) -> None:
    for name, model in models.items():
        if needs := [column for scheme in schemes_of(model) for column in scheme.needs]:
            raise SchemeError(
                f"{name!r} needs the side column {needs[0]!r}. bench rewrites features and labels, which "
                "would leave that column wrong. Use ablate or compare, on a table that has it."
            )


def _task_of(scheme: Any, y: Any, task: Task | None) -> Task:
    if task is not None and task not in TABLES:
        raise SchemeError(f"task must be 'classification' or 'regression'; got {task!r}.")
    if not isinstance(scheme, Scheme | str) and (declared := declared_task(scheme)):
        if task not in (None, declared):
            raise SchemeError(f"{type(scheme).__name__} does not suit {task}. Leave task out.")
        return declared
    suited = resolve_scheme(scheme).tasks
    if task is None and len(suited) == 1:
        return next(iter(suited))
    return task or guess_task(y, if_whole=task_by_dtype(y))


def _tables(X: Features, y: Any, task: Task) -> tuple[Mapping[str, Loader], int | None]:
    """Return the tables to shift, and the number of rows if the table is the user's."""
    if X is None and y is None:
        return TABLES[task], None
    if X is None or y is None:
        raise DataError("Pass both X and y to shift a table of yours, or neither for the built-in tables.")
    sample, _ = read_sample(X, y, None, None, task=task, target_domain=None)
    if sample.n_rows < _MIN_ROWS:
        raise DataError(
            f"{sample.n_rows} rows are too few for a source and a target. Pass {_MIN_ROWS} or more."
        )
    return {"your table": lambda seed: (sample.X, sample.y)}, sample.n_rows


def _default_sizes(n_rows: int | None) -> tuple[int, ...]:
    if n_rows is None:
        return _N_LABELLED
    n_target = count_target_rows(n_rows)
    return min(_N_LABELLED[0], n_target // 4), min(_N_LABELLED[1], n_target * 3 // 5)


def _by_shift(scores: pd.DataFrame, labels: list[tuple[str, str, str, int]]) -> pd.DataFrame:
    tasks = pd.DataFrame(labels, columns=["task", "shift", "table", "repeat"])
    table = tasks.merge(scores.drop(columns="repeat"), on="task")
    table["order"] = table["shift"].map(list(SHIFTS).index)
    table = table.sort_values(["order", "n_labelled"], ignore_index=True)
    return table[["shift", "n_labelled", "table", "repeat", "method", "score"]]
