"""Fitting every candidate on all rows, and again without each fold of the target rows."""

import warnings

import attrs
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.parallel import Parallel, delayed

from weightkit import schemes
from weightkit.core import Features, Floats, Learner, Sample, SchemeError, TransferWarning, WeightError
from weightkit.core.folds import Split
from weightkit.core.metrics import model_outputs
from weightkit.core.side import MissingColumnError
from weightkit.engine.adapter import OneClass, clone_learner
from weightkit.estimators.auto.calibration import Sharpening
from weightkit.estimators.auto.candidates import CandidateSet
from weightkit.estimators.auto.corrected_labels import fit_corrected
from weightkit.estimators.protocol import final_step, fit_on_sample
from weightkit.estimators.residual.estimators import ResidualEstimator, frozen_source
from weightkit.labels import LabelPosterior
from weightkit.registry import Candidate
from weightkit.reporting.progress import progress_bar

_SECONDS_BEFORE_PROGRESS = 3.0
_PLAIN_POOLING = "plain pooling, for the verdict"
# No other rows would mend these, so they end the fit.
_MISTAKES_IN_SETTINGS = (SchemeError, WeightError, MissingColumnError)


@attrs.frozen(eq=False)
class FittedCandidate:
    """A candidate's model, and what the same candidate predicted for each held-out fold.

    Attributes
    ----------
    candidate : Candidate
        As it was fitted: `encode` is settled, and a residual estimator holds its fitted source model.
    relevance : ndarray of shape (n_rows,)
        Each row's share of the training weight. The shares sum to 1, less that of a given source model.
    brings_source_model : bool
        Whether it uses the source through a fitted model, and is given no source row.
    fold_outputs : list of ndarray
        The probabilities or numbers for each fold.
    fold_sharpened : list of ndarray
        The same at each sharpness, along a new first axis.
    fold_source_outputs : list of ndarray
        Those of a residual estimator's source model before the correction, for the folds that had one.
    """

    candidate: Candidate
    model: Learner
    sharpening: Sharpening
    relevance: Floats
    uses_source: bool
    brings_source_model: bool
    fold_outputs: list[Floats] = attrs.field(factory=list)
    fold_sharpened: list[Floats] = attrs.field(factory=list)
    fold_source_outputs: list[Floats] = attrs.field(factory=list)


class CrossValidation:
    """Fits the candidates on all rows, and then predicts each fold with those that have not failed.

    Attributes
    ----------
    fits : dict from name to FittedCandidate
    failures : dict from name to Exception
        A candidate that failed on a fold is here and in `fits`.
    pooled : FittedCandidate or None
        The learner on the plainly pooled rows, which is no candidate but serves the verdict.
    """

    def __init__(
        self, candidates: CandidateSet, folds: list[Split], *, n_jobs: int | None, verbose: bool | None
    ) -> None:
        self.folds = folds
        self.fits: dict[str, FittedCandidate] = {}
        self.failures: dict[str, Exception] = {}
        self._sample = candidates.sample
        self._encoded = candidates.encoded
        to_fit = dict(candidates.by_name)
        has_corrected = any(each.rows == "corrected" for each in to_fit.values())
        self._label_model = candidates.label_model if has_corrected else None
        if self._sample.domains.source_names:
            to_fit[_PLAIN_POOLING] = Candidate(schemes.pooled())
        self._runnable = {name: candidates.runnable(each) for name, each in to_fit.items()}
        self._sharpnesses = {name: candidates.sharpnesses(each) for name, each in to_fit.items()}

        n_steps = 1 + len(folds)
        with (
            progress_bar(verbose, 0, n_steps, unit="sets of rows", delay=_SECONDS_BEFORE_PROGRESS) as advance,
            warnings.catch_warnings(action="ignore", category=TransferWarning),
            Parallel(n_jobs) as parallel,
        ):
            self._fit_on_all_rows(parallel)
            advance()
            for fold in folds:
                self._hold_out(fold, parallel)
                advance()

        self.pooled = self.passed.get(_PLAIN_POOLING)
        self.fits.pop(_PLAIN_POOLING, None)
        self.failures.pop(_PLAIN_POOLING, None)

    @property
    def passed(self) -> dict[str, FittedCandidate]:
        """The fits of the candidates that failed nowhere."""
        return {name: fit for name, fit in self.fits.items() if name not in self.failures}

    def _fit_on_all_rows(self, parallel: Parallel) -> None:
        posterior = None if self._label_model is None else self._label_model.posterior
        calls = {
            name: delayed(_fit_raw_or_encoded)(
                candidate, self._sharpnesses[name], self._sample, self._encoded, posterior
            )
            for name, candidate in self._runnable.items()
        }
        # A worker would send back its own copy of a frozen source, to be stored and run beside the first.
        sent = [name for name, each in self._runnable.items() if frozen_source(each.estimator) is None]
        outcomes = dict(zip(sent, parallel(calls[name] for name in sent), strict=True))
        for name, call in calls.items():
            outcome = outcomes[name] if name in outcomes else Parallel(1)([call])[0]
            if isinstance(outcome, Exception):
                self.failures[name] = outcome
            else:
                self.fits[name] = outcome

    def _hold_out(self, fold: Split, parallel: Parallel) -> None:
        train, test = fold
        raw = self._sample.take(train), self._sample.features(test)
        encoded = raw
        if self._encoded is not self._sample:
            encoded = self._encoded.take(train), self._encoded.features(test)
        # A source model serves every fold, except one that drops source rows related to its test rows.
        is_source = ~self._sample.domains.is_target
        has_whole_source = np.array_equal(train[is_source[train]], np.flatnonzero(is_source))
        posterior = None if self._label_model is None else self._label_model.posterior_of(train)
        calls = {}
        for name, fit in self.passed.items():
            candidate = fit.candidate if has_whole_source else self._runnable[name]
            sample, X_test = encoded if fit.candidate.encode else raw
            calls[name] = delayed(_predict_fold)(
                candidate, self._sharpnesses[name], sample, X_test, posterior
            )
        for name, outcome in zip(calls, parallel(calls.values()), strict=True):
            if isinstance(outcome, Exception):
                self.failures[name] = outcome
                continue
            outputs, sharpened, source_outputs = outcome
            self.fits[name].fold_outputs.append(outputs)
            self.fits[name].fold_sharpened.append(sharpened)
            if source_outputs is not None:
                self.fits[name].fold_source_outputs.append(source_outputs)


def _fit_raw_or_encoded(
    candidate: Candidate,
    sharpnesses: tuple[float, ...],
    raw: Sample,
    encoded: Sample,
    posterior: LabelPosterior | None,
) -> FittedCandidate | Exception:
    """Return the fit, or the error. If `encode` is None, a failure on X as it came is retried encoded."""
    for encode in (False, True) if candidate.encode is None else (candidate.encode,):
        try:
            sample = encoded if encode else raw
            return _fit(attrs.evolve(candidate, encode=encode), sharpnesses, sample, posterior)
        except _MISTAKES_IN_SETTINGS:
            raise
        except Exception as error:
            failure = error
    return failure


def _predict_fold(
    candidate: Candidate,
    sharpnesses: tuple[float, ...],
    sample: Sample,
    X_test: Features,
    posterior: LabelPosterior | None,
) -> tuple[Floats, Floats, Floats | None] | Exception:
    """Fit on `sample`. Return the test outputs (plain, sharpened, of any source model), or the error."""
    try:
        fit = _fit(candidate, sharpnesses, sample, posterior)
        outputs = model_outputs(fit.model, X_test, sample.classes)
        if not np.isfinite(outputs).all():
            return ValueError("It predicted NaN or infinity.")
        source_outputs = fit.model.source_outputs(X_test) if _corrects_a_source_model(fit.model) else None
        return outputs, fit.sharpening(outputs), source_outputs
    except _MISTAKES_IN_SETTINGS:
        raise
    except Exception as error:
        return error


def _fit(
    candidate: Candidate, sharpnesses: tuple[float, ...], sample: Sample, posterior: LabelPosterior | None
) -> FittedCandidate:
    if candidate.rows == "corrected":
        assert posterior is not None
        model, shares = fit_corrected(clone_learner(candidate.estimator), sample, posterior)
        sharpening = Sharpening()
        if sharpnesses:
            log_shares = np.log((shares @ posterior.outputs).clip(min=1e-12))
            sharpening = Sharpening(log_shares, log_shares, sharpnesses)
        return FittedCandidate(
            candidate, model, sharpening, shares, uses_source=True, brings_source_model=False
        )
    estimator = candidate.estimator
    if isinstance(estimator, ResidualEstimator) and candidate.rows == "all":
        estimator = estimator.with_fitted_source(sample)
    is_frozen = isinstance(estimator, FrozenEstimator)
    brings_source_model = is_frozen or (
        candidate.rows == "target" and getattr(estimator, "source_model", None) is not None
    )
    rows = sample.indices("target" if is_frozen else candidate.rows)
    train = sample.take(rows)
    if is_frozen:
        model = estimator
    elif sample.classes is not None and not brings_source_model and (train.y == train.y[0]).all():
        model = OneClass(train.y[:1])
    else:
        model = fit_on_sample(clone_learner(estimator), train)

    own_relevance = getattr(final_step(model), "row_relevance_", ())
    relevance = np.zeros(sample.n_rows)
    relevance[rows] = own_relevance if np.shape(own_relevance) == rows.shape else train.mass
    relevance /= relevance.sum()
    if brings_source_model:
        relevance *= 1 - model.source_share_ if isinstance(model, ResidualEstimator) else 0.0
    weighs_source_rows = bool(relevance[~sample.domains.is_target].any())
    return FittedCandidate(
        candidate=attrs.evolve(candidate, estimator=estimator),
        model=model,
        sharpening=Sharpening.fit(relevance, sample, sharpnesses) if sharpnesses else Sharpening(),
        relevance=relevance,
        brings_source_model=brings_source_model,
        uses_source=brings_source_model or weighs_source_rows or _corrects_a_source_model(model),
    )


def _corrects_a_source_model(model: Learner) -> bool:
    return isinstance(model, ResidualEstimator) and model.source_model_ is not None
