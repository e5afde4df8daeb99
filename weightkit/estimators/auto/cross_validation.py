"""Fitting every candidate on all rows, and again without each fold of the target rows."""

import warnings
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from weightkit import schemes
from weightkit.core import Features, Floats, Sample, SchemeError, TransferWarning, WeightError
from weightkit.core.folds import Split, held_out_folds, target_folds, why_too_few_checks
from weightkit.core.metrics import model_outputs
from weightkit.core.seeds import derive_seed
from weightkit.core.side import MissingColumnError
from weightkit.estimators.auto.fitting import (
    FittedCandidate,
    Recipe,
    corrects_a_source_model,
    fit_candidate,
    recipe_for,
)
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.residual.estimators import frozen_source
from weightkit.labels import LabelPosterior
from weightkit.registry import Candidate
from weightkit.reporting.progress import progress_bar
from weightkit.tables.silence import silenced

_SECONDS_BEFORE_PROGRESS = 3.0
_PLAIN_POOLING = "plain pooling, for the verdict"
# No other rows would mend these, so they end the fit. Any other error only leaves its candidate out.
_MISTAKES_IN_SETTINGS = (SchemeError, WeightError, MissingColumnError)


@attrs.frozen(eq=False)
class FoldOutputs:
    """What a candidate predicted for the rows of one fold, when it was fitted without them.

    Attributes
    ----------
    plain : ndarray
        The probabilities or numbers.
    sharpened : ndarray
        The same at each sharpness, along a new first axis.
    of_source_model : ndarray or None
        Those of a residual estimator's source model, before the correction.
    """

    plain: Floats
    sharpened: Floats
    of_source_model: Floats | None


@attrs.frozen(eq=False)
class CrossValidation:
    """The fitted candidates, and their outputs on the held-out rows.

    Attributes
    ----------
    folds : list of (train, test)
        Empty if no rows were held out.
    fits : dict from name to FittedCandidate
        The fits on all rows.
    outputs : dict from name to list of FoldOutputs
        One for each fold, for the candidates that failed nowhere.
    failures : dict from name to Exception
        A candidate that failed only on a fold is here and in `fits`.
    pooled : list of FoldOutputs, or None
        Those of the learner on the plainly pooled rows, which is no candidate but serves the verdict.
    """

    folds: list[Split]
    fits: dict[str, FittedCandidate]
    outputs: dict[str, list[FoldOutputs]]
    failures: dict[str, Exception]
    pooled: list[FoldOutputs] | None = None

    @property
    def passed(self) -> dict[str, FittedCandidate]:
        """The fits of the candidates that failed nowhere."""
        return {name: self.fits[name] for name in self.outputs}


def joined(by_fold: list[FoldOutputs]) -> Floats:
    """Return the plain outputs for all the held-out rows, fold after fold."""
    return np.concatenate([fold.plain for fold in by_fold])


def choose_folds(plan: Plan, candidates: Mapping[str, Candidate], n_folds: int, cv: Any) -> list[Split]:
    """Return the folds to hold out; none if they would serve neither the weights nor the intervals."""
    sample = plan.sample
    has_intervals = sample.task == "regression"
    if plan.has_doubted_checks:
        if not has_intervals:
            return []
        # Two fifths of all the rows, checked or not, are enough for the quantiles of the errors.
        folds = held_out_folds(attrs.evolve(sample, time=None), sample.indices("all"), 5, plan.seed)
        return [(train, test) for train, test in folds if len(train)][:2]
    if _is_lone(candidates, sample) and not has_intervals:
        return []
    if why_too_few_checks(sample):
        return []
    return target_folds(sample, n_folds, derive_seed(plan.seed, "folds"), cv)


def cross_validate(
    plan: Plan,
    candidates: Mapping[str, Candidate],
    folds: list[Split],
    *,
    n_jobs: int | None,
    verbose: bool | None,
) -> CrossValidation:
    """Fit the candidates on all rows, then predict each fold with those that have not failed.

    If every candidate fails, the first error is raised.
    """
    recipes = {name: recipe_for(candidate, plan) for name, candidate in candidates.items()}
    if plan.sample.domains.source_names:
        recipes[_PLAIN_POOLING] = recipe_for(Candidate(schemes.pooled()), plan)

    n_steps = 1 + len(folds)
    with (
        progress_bar(verbose, 0, n_steps, unit="sets of rows", delay=_SECONDS_BEFORE_PROGRESS) as advance,
        warnings.catch_warnings(action="ignore", category=TransferWarning),
        Parallel(n_jobs) as parallel,
    ):
        fits, failures = _fit_on_all_rows(plan, recipes, parallel)
        advance()
        outputs: dict[str, list[FoldOutputs]] = {name: [] for name in fits}
        for fold in folds:
            remaining = {name: fits[name] for name in outputs}
            for name, outcome in _hold_out(plan, fold, recipes, remaining, parallel).items():
                if isinstance(outcome, Exception):
                    failures[name] = outcome
                    del outputs[name]
                else:
                    outputs[name].append(outcome)
            advance()

    pooled = outputs.pop(_PLAIN_POOLING, None)
    fits.pop(_PLAIN_POOLING, None)
    failures.pop(_PLAIN_POOLING, None)
    if outputs:
        return CrossValidation(folds, fits, outputs, failures, pooled)
    if fits and _is_lone(candidates, plan.sample):
        # It failed on a fold, which only its intervals needed. They will say that they have no rows.
        return CrossValidation(folds=[], fits=fits, outputs={name: [] for name in fits}, failures={})
    raise next(iter(failures.values()))


def _is_lone(candidates: Mapping[str, Candidate], sample: Sample) -> bool:
    """Return whether there is one model, which needs no weight, and no source to judge."""
    return len(candidates) == 1 and not sample.domains.source_names


def _fit_on_all_rows(
    plan: Plan, recipes: Mapping[str, Recipe], parallel: Parallel
) -> tuple[dict[str, FittedCandidate], dict[str, Exception]]:
    """Return the fits, and the errors of the candidates that failed."""
    raw, encoded = plan.sample, plan.encoding.sample
    posterior = None
    if plan.label_model is not None and _any_corrected(recipes):
        posterior = plan.label_model.posterior

    # A worker would send back its own copy of a frozen source, to be stored and run beside the first.
    to_send = [name for name, recipe in recipes.items() if frozen_source(recipe.estimator) is None]
    jobs = (delayed(_try_fit)(recipes[name], raw, encoded, posterior) for name in to_send)
    from_workers = dict(zip(to_send, parallel(jobs), strict=True))

    fits, failures = {}, {}
    for name, recipe in recipes.items():
        outcome = from_workers.get(name)
        if outcome is None:
            outcome = _try_fit(recipe, raw, encoded, posterior)
        if isinstance(outcome, Exception):
            failures[name] = outcome
        else:
            fits[name] = outcome
    return fits, failures


def _hold_out(
    plan: Plan,
    fold: Split,
    recipes: Mapping[str, Recipe],
    fits: Mapping[str, FittedCandidate],
    parallel: Parallel,
) -> dict[str, FoldOutputs | Exception]:
    """Fit each of `fits` again without the fold's test rows, and return its outputs for them or its error."""
    train, test = fold
    raw = plan.sample.take(train), plan.sample.features(test)
    encoded = raw
    if plan.encoding.encoder is not None:
        encoded = plan.encoding.sample.take(train), plan.encoding.sample.features(test)

    # The test rows' true labels must not reach the corrected labels either.
    posterior = None
    if plan.label_model is not None and _any_corrected(recipes):
        posterior = plan.label_model.posterior_of(train)

    # A fitted source model serves every fold, except one that drops source rows related to its test rows.
    is_source = ~plan.sample.domains.is_target
    has_whole_source = np.array_equal(train[is_source[train]], np.flatnonzero(is_source))

    jobs = []
    for name, fit in fits.items():
        recipe = fit.recipe if has_whole_source else recipes[name]
        sample, X_test = encoded if fit.recipe.encode else raw
        jobs.append(delayed(_predict_fold)(recipe, sample, X_test, posterior))
    return dict(zip(fits, parallel(jobs), strict=True))


def _any_corrected(recipes: Mapping[str, Recipe]) -> bool:
    return any(recipe.rows == "corrected" for recipe in recipes.values())


def _try_fit(
    recipe: Recipe, raw: Sample, encoded: Sample, posterior: LabelPosterior | None
) -> FittedCandidate | Exception:
    """Return the fit, or the error. If `encode` is None, a failure on X as it came is retried encoded."""
    if recipe.encode is None:
        outcome = _try_fit(attrs.evolve(recipe, encode=False), raw, encoded, posterior)
        if isinstance(outcome, Exception):
            outcome = _try_fit(attrs.evolve(recipe, encode=True), raw, encoded, posterior)
        return outcome
    try:
        return fit_candidate(recipe, encoded if recipe.encode else raw, posterior)
    except _MISTAKES_IN_SETTINGS:
        raise
    except Exception as error:
        return error


def _predict_fold(
    recipe: Recipe, train: Sample, X_test: Features, posterior: LabelPosterior | None
) -> FoldOutputs | Exception:
    """Fit on `train`, and return the outputs for `X_test` or the error."""
    try:
        fit = fit_candidate(recipe, train, posterior)
        outputs = model_outputs(silenced(fit.model), X_test, train.classes)
        if not np.isfinite(outputs).all():
            return ValueError("It predicted NaN or infinity.")
        of_source_model = None
        if corrects_a_source_model(fit.model):
            of_source_model = fit.model.source_outputs(X_test)
        return FoldOutputs(outputs, fit.sharpening(outputs), of_source_model)
    except _MISTAKES_IN_SETTINGS:
        raise
    except Exception as error:
        return error
