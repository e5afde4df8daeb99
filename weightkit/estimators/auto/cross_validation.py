"""Fitting every candidate on all rows, and without each fold of the target rows."""

import warnings
from collections.abc import Mapping

import attrs
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed

from weightkit.core import (
    Features,
    Floats,
    Learner,
    Sample,
    SchemeError,
    TransferWarning,
    WeightError,
)
from weightkit.core.arrays import digest, take_rows
from weightkit.core.folds import Split
from weightkit.engine.adapter import OneClass, clone_learner, seed_learner
from weightkit.estimators.auto.calibration import Sharpening
from weightkit.estimators.protocol import final_step, fit_transfer
from weightkit.utils.metrics import model_outputs
from weightkit.utils.progress import progress_bar

_SECONDS_BEFORE_PROGRESS = 3.0


@attrs.frozen(eq=False)
class Job:
    """How to fit one candidate.

    Attributes
    ----------
    may_encode : bool
        Whether to try again on the encoded X if the estimator refuses X as it came.
    sharpnesses : tuple of float
        Empty if the outputs enter the average as they are.
    """

    estimator: Learner
    on_target_rows: bool = False
    is_encoded: bool = False
    may_encode: bool = False
    sharpnesses: tuple[float, ...] = ()


@attrs.frozen(eq=False)
class Fitted:
    """A candidate fitted on some rows.

    Attributes
    ----------
    relevance : ndarray of shape (n_rows,)
        Each row's share of its weight. What they lack of 1 is the share of a frozen source model.
    """

    model: Learner
    job: Job
    sharpening: Sharpening
    relevance: Floats
    uses_source: bool


@attrs.frozen(eq=False)
class FoldOutputs:
    """A candidate's outputs on held-out rows: as they are, at each sharpness, and of its source model."""

    plain: Floats
    sharpened: Floats
    source: Floats | None


@attrs.frozen(eq=False)
class Results:
    """Each candidate fitted on all rows, with its outputs for each fold; or else why it could not be."""

    fitted: dict[str, Fitted]
    outputs: dict[str, list[FoldOutputs]]
    failures: dict[str, Exception]


def cross_validate(
    jobs: Mapping[str, Job],
    sample: Sample,
    encoded: Features,
    folds: list[Split],
    *,
    n_jobs: int | None,
    verbose: bool | None,
) -> Results:
    """Fit each job on all rows and on each fold's. One that fails anywhere is not tried again."""
    results = Results({}, {name: [] for name in jobs}, {})
    jobs, splits = dict(jobs), [(np.arange(sample.n_rows), None), *folds]
    shared: dict[bytes, dict[str, Learner]] = {}
    with (
        progress_bar(verbose, 0, len(splits), unit="sets of rows", delay=_SECONDS_BEFORE_PROGRESS) as advance,
        warnings.catch_warnings(action="ignore", category=TransferWarning),
        Parallel(n_jobs) as parallel,
    ):
        for train, test in splits:
            # Folds differ in their source rows only where those are related to the held-out rows.
            with_source = shared.setdefault(digest(train[~sample.domains.is_target[train]]), {})
            raw = sample if test is None else sample.take(train)
            samples = raw, raw if encoded is None else attrs.evolve(raw, X=take_rows(encoded, train))
            held_out = (
                None if test is None else (sample.features(test), None if encoded is None else encoded[test])
            )
            outcomes = parallel(
                delayed(_attempt)(job, with_source.get(name), samples, held_out) for name, job in jobs.items()
            )
            for name, outcome in zip(list(jobs), outcomes, strict=True):
                if isinstance(outcome, Exception):
                    results.failures[name] = outcome
                    del jobs[name], results.outputs[name]
                    continue
                result, with_source[name] = outcome
                if isinstance(result, Fitted):
                    results.fitted[name], jobs[name] = result, result.job
                else:
                    results.outputs[name].append(result)
            advance()
    return results


def _attempt(
    job: Job, estimator: Learner, samples: tuple[Sample, Sample], held_out: tuple[Features, Features] | None
) -> tuple[Fitted | FoldOutputs, Learner] | Exception:
    """Return the fit, or its outputs if rows are held out, and the estimator for other folds to reuse."""
    sample = samples[job.is_encoded]
    try:
        if job.on_target_rows:
            estimator = job.estimator
        elif estimator is None:
            can_share = hasattr(job.estimator, "with_fitted_source")
            estimator = job.estimator.with_fitted_source(sample) if can_share else job.estimator
        fitted = _fit(job, estimator, sample)
        if held_out is None:
            return fitted, estimator
        X = held_out[job.is_encoded]
        plain = model_outputs(fitted.model, X, sample.classes)
        if not np.isfinite(plain).all():
            return ValueError("It predicted NaN or infinity.")
        has_source_model = getattr(fitted.model, "source_model_", None) is not None
        source = fitted.model.source_outputs(X) if has_source_model else None
        return FoldOutputs(plain, fitted.sharpening(plain), source), estimator
    except (SchemeError, WeightError):
        raise  # A mistake in the settings, which no other rows would mend.
    except Exception as error:
        if job.may_encode and held_out is None:
            return _attempt(attrs.evolve(job, is_encoded=True, may_encode=False), None, samples, None)
        return error


def _fit(job: Job, estimator: Learner, sample: Sample) -> Fitted:
    is_frozen = isinstance(estimator, FrozenEstimator)
    rows = sample.indices("target" if job.on_target_rows or is_frozen else "all")
    part, is_source = sample.take(rows), ~sample.domains.is_target
    brings_model = is_frozen or (job.on_target_rows and getattr(estimator, "source_model", None) is not None)
    if is_frozen:
        model = estimator
    elif sample.classes is not None and not brings_model and (part.y == part.y[0]).all():
        model = OneClass(part.y[:1])
    else:
        domains, groups = part.domains.signed(), part.groups
        model = fit_transfer(
            clone_learner(estimator),
            part.X,
            part.y,
            sample_weight=part.mass,
            sample_domain=domains,
            groups=groups,
            time=part.time,
        )
    own = getattr(final_step(model), "row_relevance_", ())
    relevance = np.zeros(sample.n_rows)
    relevance[rows] = own if np.shape(own) == rows.shape else part.mass
    relevance /= relevance.sum()
    if brings_model:
        relevance *= 1 - getattr(model, "source_share_", 1.0)
    sharpening = Sharpening.fit(relevance, sample, job.sharpnesses) if job.sharpnesses else Sharpening()
    uses_source = (
        brings_model or relevance[is_source].any() or getattr(model, "source_model_", None) is not None
    )
    return Fitted(model, job, sharpening, relevance, bool(uses_source))


def seeded(estimator: Learner, seed: int) -> Learner:
    """Return a copy with each unset seed set, and that takes negative codes for the target."""
    if isinstance(estimator, FrozenEstimator):
        return estimator
    copy = clone_learner(estimator)
    for name, value in copy.get_params().items():
        if name.split("__")[-1] == "target_domain" and value is not None:
            copy.set_params(**{name: None})
    seed_learner(copy, seed, overwrite=False)
    return copy
