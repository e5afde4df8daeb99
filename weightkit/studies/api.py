"""The five kinds of study: `ablate`, `compare` and `sweep` on one task, and two of them on many."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from os import PathLike
from typing import Any, TypeVar

from weightkit.core import Learner, TransferWarning
from weightkit.core.seeds import RandomState
from weightkit.datasets import Dataset
from weightkit.estimators.protocol import final_step
from weightkit.studies.multi_task import MultiTaskStudy
from weightkit.studies.planning import methods
from weightkit.studies.planning.planner import PlannedTask, Settings, plan_task
from weightkit.studies.planning.records import StudyKind
from weightkit.studies.planning.scoring import Scorings
from weightkit.studies.planning.tasks import plan_ablation, plan_comparison
from weightkit.studies.planning.variants import check_ablatable, plan_variants
from weightkit.studies.presenting.text import troubles
from weightkit.studies.running.runner import check_size, run, study_seed
from weightkit.studies.study import Study

_Result = TypeVar("_Result", Study, MultiTaskStudy)


def ablate(
    model: Learner,
    X: Any,
    y: Any,
    *,
    sample_domain: Any = None,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scorings | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    cv: Any = None,
    pos_label: Hashable = None,
    keep: Iterable[str] = (),
) -> Study:
    """Find what each rule of a scheme contributes, by switching the rules on and off.

    Each repeat labels a random draw of target rows, trains on them and all the source, and scores on the
    other target rows. Every combination of up to 7 rules is tried; with more, the combinations are sampled.
    The baselines ``target_only``, ``pooled`` and ``balanced`` run too, with the same learner.

    With no `sample_domain` the rows are one data set, and what is said of target rows holds for them all.
    The one baseline is then ``no rules``, and the verdict is on the rules.

    Parameters
    ----------
    model : estimator that runs a scheme, or a pipeline that ends in one
    X : array, sparse matrix, data frame or list, with n_rows rows
    y : array-like of shape (n_rows,)
    sample_domain : array-like of shape (n_rows,), optional
        As for `fit`.
    target_domain : hashable, optional
        The target's value in `sample_domain`. The default is the model's.
    n_labelled : int, float below 1, or a list of them, optional
        The number, or the fraction, of the target rows to train on; a list gives learning curves. The
        default is 30, or half of the target if that is fewer. With no `sample_domain` it is half of the rows.
    repeats : int
        The number of splits. Intervals need at least 2.
    scoring : str or callable, a list of them, or a mapping from name to one, optional
        Any scikit-learn scorer; higher is better. The default is accuracy, or R² in a regression. Of
        several, the first leads: see `Study.scored_by`. A fit fails if any of them does. A function of
        ``(model, X, y, side)`` gets the side columns of the test rows, as a mapping of arrays.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core. It changes no score.
    random_state : int, generator or None
        Seeds the splits, and replaces every `random_state` in the models, alike for all methods.
    preprocess : transformer, optional
        Cloned and fitted once in each split, on its training rows only.
    out : path, optional
        A folder to save the study in. Each fit is written as it ends, and the same call resumes from there.
    progress : bool, optional
        Show a progress bar. By default a terminal or a notebook shows one. Unless it is False, a study of 50
        fits or more first prints their number.
    client : distributed.Client, optional
        Run the fits on this Dask cluster, in place of joblib.
    notes : str
        Free text, kept with the study and shown in its report. Without it, a resumed study keeps its own.
    groups : array-like of shape (n_rows,), optional
        Rows of one group, such as a patient's visits, are never on both sides of a split, in the target or
        the source, and the intervals count groups. Exact copies of rows are treated so without being named.
    time : array-like of shape (n_rows,), optional
        Label the earliest target rows and test on later ones. Each further repeat starts a little later.
    side : mapping or data frame, optional
        Named columns for rules and scorers. A fit gets the values of its training rows, and no others.
    cv : splitter or list of (train, test), optional
        Splits of your own, in place of `n_labelled` and `repeats`. One that knows nothing of domains, such
        as ``GroupKFold``, splits the target rows.
    pos_label : hashable, optional
        The positive class, for a scorer such as ``"f1"``. The default is 1 if that is one of two classes,
        and otherwise the one that is rarer in the target.
    keep : names of rules
        These stay on in every variant, and the effects are those of the others beside them.

    Returns
    -------
    Study

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from weightkit import BoostingClassifier
    >>> X, y = make_classification(300, random_state=0)
    >>> model = BoostingClassifier("gapboost", n_estimators=3)
    >>> study = ablate(model, X, y, sample_domain=[0] * 200 + [-1] * 100, repeats=2)
    >>> study.effects.index.tolist()
    ['error', 'gap', 'target', 'clip']
    >>> study.effects.loc["clip", "reading"]
    'never fired'
    """
    check_ablatable(model)
    preprocess, model = methods.split_pipeline(model, preprocess)
    settings = Settings(
        target_domain=target_domain,
        n_labelled=n_labelled,
        repeats=repeats,
        scoring=scoring,
        n_jobs=n_jobs,
        random_state=random_state,
        preprocess=preprocess,
        out=out,
        progress=progress,
        client=client,
        notes=notes,
        cv=cv,
        pos_label=pos_label,
    )
    dataset = Dataset(X, y, sample_domain, "", groups=groups, time=time, side=side)
    seed, task = study_seed(settings), methods.task_of([model], y)
    ablation = plan_variants(model, task, seed, keep)
    planned = plan_task(dataset, task, ablation.variants, settings, seed, ablation)
    return _run(Study, "ablation", [planned], settings, seed)


def compare(
    models: Mapping[str, Learner],
    X: Any,
    y: Any,
    *,
    sample_domain: Any = None,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scorings | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    cv: Any = None,
    pos_label: Hashable = None,
    pooled_trees: bool = False,
) -> Study:
    """Score any estimators on the same splits, beside the baselines of each learner among them.

    Parameters
    ----------
    models : mapping from name to estimator
        One whose `fit` takes no `sample_domain` is fitted on the pooled rows. In a study with no
        `sample_domain`, one that runs no scheme has no rules to judge: it is ranked, and gets no baseline.
    pooled_trees : bool
        Add the baseline ``pooled_trees``: gradient-boosted trees on all rows, with the domain as a column.
        The other parameters are those of `ablate`.

    Returns
    -------
    Study

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from weightkit import GapBoostClassifier
    >>> X, y = make_classification(300, random_state=0)
    >>> models = {"gapBoost": GapBoostClassifier(n_estimators=3)}
    >>> study = compare(models, X, y, sample_domain=[0] * 200 + [-1] * 100, repeats=2)
    >>> sorted(study.summary.index)
    ['balanced', 'gapBoost', 'pooled', 'target_only']
    """
    settings = Settings(
        target_domain=target_domain,
        n_labelled=n_labelled,
        repeats=repeats,
        scoring=scoring,
        n_jobs=n_jobs,
        random_state=random_state,
        preprocess=preprocess,
        out=out,
        progress=progress,
        client=client,
        notes=notes,
        cv=cv,
        pos_label=pos_label,
        pooled_trees=pooled_trees,
    )
    dataset = Dataset(X, y, sample_domain, "", groups=groups, time=time, side=side)
    specs = [methods.method_spec(model, name) for name, model in methods.read_models(models).items()]
    seed, task = study_seed(settings), methods.task_of(models.values(), y)
    return _run(Study, "comparison", [plan_task(dataset, task, specs, settings, seed)], settings, seed)


def sweep(
    models: Learner | Mapping[str, Learner],
    X: Any,
    y: Any,
    *,
    grid: Mapping[str, Iterable[Any]],
    sample_domain: Any = None,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scorings | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
    groups: Any = None,
    time: Any = None,
    side: Any = None,
    cv: Any = None,
    pos_label: Hashable = None,
) -> Study:
    """Score a model at each value of one parameter, or at each pair of values of two.

    Parameters
    ----------
    models : estimator, or mapping from name to estimator
    grid : mapping from parameter to values
        One or two names that `set_params` takes, such as ``rho_source`` or ``scheme__clip__cap``. Each
        becomes a column ``param_<name>`` of the scores and the summary. The other parameters are those
        of `ablate`.

    Returns
    -------
    Study

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from weightkit import GapBoostClassifier
    >>> X, y = make_classification(300, random_state=0)
    >>> model, domain = GapBoostClassifier(n_estimators=3), [0] * 200 + [-1] * 100
    >>> study = sweep(model, X, y, grid={"rho_source": [-1.0, 0.0]}, sample_domain=domain, repeats=2)
    >>> study.scores["method"].unique().tolist()
    ['rho_source=-1', 'rho_source=0', 'target_only', 'pooled', 'balanced']
    """
    settings = Settings(
        target_domain=target_domain,
        n_labelled=n_labelled,
        repeats=repeats,
        scoring=scoring,
        n_jobs=n_jobs,
        random_state=random_state,
        preprocess=preprocess,
        out=out,
        progress=progress,
        client=client,
        notes=notes,
        cv=cv,
        pos_label=pos_label,
    )
    dataset = Dataset(X, y, sample_domain, "", groups=groups, time=time, side=side)
    named = models if isinstance(models, Mapping) else {type(final_step(models)).__name__: models}
    if isinstance(grid, Mapping):
        n_points = math.prod(len(values) for values in grid.values() if isinstance(values, Sized))
        check_size(n_points * (repeats if cv is None else 1))
    specs = methods.grid_points(methods.read_models(named), grid)
    seed, task = study_seed(settings), methods.task_of(named.values(), y)
    return _run(Study, "sweep", [plan_task(dataset, task, specs, settings, seed)], settings, seed)


def compare_tasks(
    models: Mapping[str, Any] | Callable[[Dataset], Mapping[str, Any]],
    tasks: Iterable[Dataset] | Mapping[str, Dataset],
    *,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scorings | Mapping[str, Scorings] | None = None,
    pos_label: Hashable = None,
    cv: Any = None,
    baselines: bool = True,
    pooled_trees: bool = False,
    preprocess: Learner | None = None,
    random_state: RandomState | Callable[[Dataset, int], int] = 0,
    n_jobs: int | None = None,
    client: Any = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    notes: str = "",
) -> MultiTaskStudy:
    """Run `compare` on many tasks, and rank the methods across them.

    A task's scores are those that `compare` gives it, whatever else is in the study.

    Parameters
    ----------
    models : mapping from name to method, or a function from a task to such a mapping
        A method is an estimator, which runs on the tasks of its kind; a classifier and a regressor, as a
        pair or as ``{"classification": ..., "regression": ...}``; or a scheme or its registered name, which
        runs on the default learner. With methods of both kinds, a task is a regression if its `y` is floats,
        other than two whole numbers.
    tasks : list of Dataset, or mapping from name to Dataset
        Tasks that share rows must name their `collection`, as `datasets.each_target` does. Either all
        have a `sample_domain`, or each has None.
    n_labelled : int, float below 1, or a list of them, optional
        For every task. The default is each task's own, or else that of `ablate`.
    scoring : as in `ablate`, or a dict with that for each kind of task, optional
    cv : splitter, or a function from a task to a splitter or to a list of (train, test), optional
        Row numbers that a function returns are used exactly as they are, to replay a published protocol.
    baselines : bool
        Add ``target_only``, ``pooled`` and ``balanced`` for each distinct learner. With no source, add
        ``no rules``.
    random_state : int, generator, None or callable
        As in `ablate`. A function of (task, repeat) gives the models' seed for each split. The other
        parameters are those of `compare`.

    Returns
    -------
    MultiTaskStudy

    Examples
    --------
    >>> from weightkit import GapBoostClassifier, datasets
    >>> tasks = [datasets.make_shift(100, 60, random_state=seed) for seed in range(2)]
    >>> study = compare_tasks({"gapBoost": GapBoostClassifier(n_estimators=3)}, tasks, repeats=2)
    >>> sorted(study.ranks.index), float(study.ranks.sum())
    (['balanced', 'gapBoost', 'pooled', 'target_only'], 10.0)
    """
    settings = Settings(
        n_labelled=n_labelled,
        repeats=repeats,
        scoring=scoring,
        pos_label=pos_label,
        cv=cv,
        baselines=baselines,
        pooled_trees=pooled_trees,
        preprocess=preprocess,
        random_state=random_state,
        n_jobs=n_jobs,
        client=client,
        out=out,
        progress=progress,
        notes=notes,
    )
    _check_tasks(tasks, settings)
    seed = study_seed(settings)
    return _run(MultiTaskStudy, "comparison", plan_comparison(models, tasks, settings, seed), settings, seed)


def ablate_tasks(
    model: Any,
    tasks: Iterable[Dataset] | Mapping[str, Dataset],
    *,
    also: Mapping[str, Any] | None = None,
    keep: Iterable[str] = (),
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scorings | Mapping[str, Scorings] | None = None,
    pos_label: Hashable = None,
    cv: Any = None,
    baselines: bool = True,
    pooled_trees: bool = False,
    preprocess: Learner | None = None,
    random_state: RandomState | Callable[[Dataset, int], int] = 0,
    n_jobs: int | None = None,
    client: Any = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    notes: str = "",
) -> MultiTaskStudy:
    """Run `ablate` on many tasks, and find each rule's effect across them.

    Parameters
    ----------
    model : method, as in `compare_tasks`
        Its estimators must run a scheme. Rules of the same name count as one rule across kinds of task.
    tasks : list of Dataset, or mapping from name to Dataset
    also : mapping from name to method, optional
        Other methods to rank beside the variants.
    keep : names of rules
        As in `ablate`. The other parameters are those of `compare_tasks`.

    Returns
    -------
    MultiTaskStudy

    Examples
    --------
    >>> from weightkit import GapBoostClassifier, datasets
    >>> tasks = [datasets.make_shift(100, 60, random_state=seed) for seed in range(2)]
    >>> study = ablate_tasks(GapBoostClassifier(n_estimators=2), tasks, repeats=1)
    >>> study.task_effects.columns.tolist()
    ['error', 'gap', 'target', 'clip']
    """
    settings = Settings(
        n_labelled=n_labelled,
        repeats=repeats,
        scoring=scoring,
        pos_label=pos_label,
        cv=cv,
        baselines=baselines,
        pooled_trees=pooled_trees,
        preprocess=preprocess,
        random_state=random_state,
        n_jobs=n_jobs,
        client=client,
        out=out,
        progress=progress,
        notes=notes,
    )
    _check_tasks(tasks, settings)
    seed = study_seed(settings)
    planned = plan_ablation(model, keep, also, tasks, settings, seed)
    return _run(MultiTaskStudy, "ablation", planned, settings, seed)


def _check_tasks(tasks: object, settings: Settings) -> None:
    if isinstance(tasks, Sized) and settings.cv is None:
        check_size(len(tasks) * settings.repeats)


def _run(
    result: type[_Result], kind: StudyKind, tasks: Sequence[PlannedTask], settings: Settings, seed: int
) -> _Result:
    plan, outcomes, notes = run(kind, tasks, settings, seed)
    schemes = {
        (task.plan.name, spec.method.name): methods.scheme_of(spec.estimator)
        for task in tasks
        for spec in task.specs
    }
    study = result(plan, outcomes, notes, schemes)
    if lines := troubles(study.failures, study.warnings, plan.n_fits):
        warnings.warn("\n".join(lines), TransferWarning, stacklevel=3)
    return study
