"""The three questions that a study can ask: `ablate`, `compare` and `sweep`."""

from collections.abc import Hashable, Iterable, Mapping
from os import PathLike
from typing import Any

from sklearn.pipeline import make_pipeline

from weightkit.core import Learner, SchemeError
from weightkit.core.seeds import RandomState, derive_seed
from weightkit.estimators.booster import Booster
from weightkit.studies.methods import entrant, grid_points, read_models, variants
from weightkit.studies.models import first_steps, last_step
from weightkit.studies.runner import Request, run
from weightkit.studies.scoring import Scoring
from weightkit.studies.shapley import MOST_RULES, sample_orders
from weightkit.studies.study import Study


def ablate(
    model: Learner,
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scoring | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
) -> Study:
    """Find what each rule of a scheme contributes, by switching the rules on and off.

    Each repeat labels a random draw of target rows, trains on them and all the source, and scores on the
    other target rows. Every combination of up to 7 rules is tried; with more, the combinations are sampled.
    The baselines ``target_only``, ``pooled`` and ``balanced`` run too, with the same learner.

    Parameters
    ----------
    model : boosting estimator, or a pipeline that ends in one
    X : array, sparse matrix, data frame or list, with n_rows rows
    y : array-like of shape (n_rows,)
    sample_domain : array-like of shape (n_rows,)
        As for `fit`.
    target_domain : hashable, optional
        The target's value in `sample_domain`. The default is the model's.
    n_labelled : int, float below 1, or a list of them, optional
        The number, or the fraction, of the target rows to train on; a list gives learning curves. The
        default is 30, or half of the target if that is fewer.
    repeats : int
        The number of splits. Intervals need at least 2.
    scoring : str or callable, optional
        Any scikit-learn scorer; higher is better. The default is accuracy, or R² in a regression.
    n_jobs : int, optional
        The number of joblib workers; -1 uses every core. It changes no score.
    random_state : int, generator or None
        Seeds the splits, and replaces every `random_state` in the models, alike for all methods.
    preprocess : transformer, optional
        Cloned and fitted once in each split, on its training rows only.
    out : path, optional
        A folder to save the study in. Each fit is written as it ends, and the same call resumes from there.
    progress : bool, optional
        Show a progress bar. By default a terminal or a notebook shows one.
    client : distributed.Client, optional
        Run the fits on this Dask cluster, in place of joblib.
    notes : str
        Free text, kept with the study and shown in its report.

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
    booster = last_step(model)
    if not isinstance(booster, Booster):
        raise SchemeError(
            f"ablate needs a boosting estimator, such as BoostingClassifier(scheme); got {model!r:.80}. "
            "For other estimators, use compare."
        )
    scheme = booster._scheme()
    scheme.check_task(booster._task)
    if not 1 <= len(scheme.rules) <= MOST_RULES:
        raise SchemeError(
            f"ablate takes 1 to {MOST_RULES} rules, and this scheme has {len(scheme.rules)}. Use compare."
        )
    # A pipeline's first steps are the same for every variant, so they are fitted once in each split.
    if steps := first_steps(model):
        preprocess = make_pipeline(*(step for step in (preprocess, *steps) if step is not None))
    request = Request.among(locals())
    seed = request.seed()
    orders = sample_orders(list(scheme.rules), derive_seed(seed, "orders"))
    return run("ablation", variants(booster, orders), request, seed, orders)


def compare(
    models: Mapping[str, Learner],
    X: Any,
    y: Any,
    *,
    sample_domain: Any,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scoring | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
) -> Study:
    """Score any estimators on the same splits, beside the plain baselines of each learner among them.

    Parameters
    ----------
    models : mapping from name to estimator
        One whose `fit` takes no `sample_domain` is fitted on the pooled rows. The other parameters are
        those of `ablate`.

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
    request = Request.among(locals())
    entrants = [entrant(model, name) for name, model in read_models(models).items()]
    return run("comparison", entrants, request, request.seed())


def sweep(
    models: Learner | Mapping[str, Learner],
    X: Any,
    y: Any,
    *,
    grid: Mapping[str, Iterable[Any]],
    sample_domain: Any,
    target_domain: Hashable = None,
    n_labelled: float | Iterable[float] | None = None,
    repeats: int = 20,
    scoring: Scoring | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    preprocess: Learner | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool | None = None,
    client: Any = None,
    notes: str = "",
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
    request = Request.among(locals())
    named = read_models(models if isinstance(models, Mapping) else {type(last_step(models)).__name__: models})
    return run("sweep", grid_points(named, grid), request, request.seed())
