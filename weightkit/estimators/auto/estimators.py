"""The automatic estimators.

A fit lists the models to try (`candidates`), fits them with target rows held out (`cross_validation`), weighs
them (`assessment`), says whether the source helped (`verdict`), drops its models if it hurts (`weighing`),
and keeps the weighted sum (`average`).
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from weightkit.core import (
    DataError,
    Features,
    Floats,
    Labels,
    Learner,
    RandomState,
    Sample,
    SchemeError,
    check_number,
)
from weightkit.core.folds import Split, held_out_folds, held_out_rows, target_folds, why_too_few_checks
from weightkit.core.limits import MAX_JOBS, MAX_ROUNDS, MAX_SPLITS
from weightkit.core.seeds import derive_seed, run_seed
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.assessment import Assessment
from weightkit.estimators.auto.average import Average, HeldOutErrors, Term
from weightkit.estimators.auto.averaging import Averaging
from weightkit.estimators.auto.calibration import Calibration
from weightkit.estimators.auto.candidates import Candidates, CandidateSet
from weightkit.estimators.auto.cross_validation import CrossValidation
from weightkit.estimators.auto.importances import column_importances, probe_rows
from weightkit.estimators.auto.weighing import Weighing
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor
from weightkit.estimators.boosting import plain_baselines
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import class_warnings, source_model_classes
from weightkit.estimators.resolve import LearnerMixin

_LEAST_MEAN_WEIGHT = 0.1


class _Automatic(LearnerMixin, TransferEstimator):
    def __init__(
        self,
        candidates: Candidates | None = None,
        estimator: Learner | str | None = None,
        *,
        extra_candidates: Candidates | None = None,
        n_estimators: int = 20,
        n_folds: int = 5,
        target_domain: Hashable = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
        source_model: FrozenEstimator | None = None,
        cv: Any = None,
        penalties: Mapping[str, Sequence[Any]] | None = None,
        averaging: Averaging | None = None,
        calibration: Calibration | Literal[False] | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.candidates = candidates
        self.estimator = estimator
        self.extra_candidates = extra_candidates
        self.n_estimators = n_estimators
        self.n_folds = n_folds
        self.target_domain = target_domain
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.source_model = source_model
        self.cv = cv
        self.penalties = penalties
        self.averaging = averaging
        self.calibration = calibration
        self.verbose = verbose

    def fit_sample(self, sample: Sample) -> list[str]:
        """Score the candidates on held-out target rows, and average them."""
        self._check_parameters()
        sample = _with_weights_in_rows(sample)
        seed = run_seed(self.random_state)
        candidates = CandidateSet(
            sample,
            self.candidates,
            self._learner(),
            extra=self.extra_candidates,
            is_default_learner=self.estimator is None,
            n_estimators=self.n_estimators,
            penalties=self.penalties,
            source_model=self.source_model,
            seed=seed,
        )
        validation, assessment = self._cross_validate(candidates, seed)
        fits = validation.passed
        weighing = Weighing(candidates, validation, assessment, seed)
        terms = [
            Term(fits[name].model, bool(fits[name].candidate.encode), fits[name].sharpening, weights)
            for name, weights in weighing.weights.items()
        ]
        has_use = candidates.has_default_kinds or any(term.is_encoded for term in terms)
        encoder = candidates.encoder if has_use else None
        floor = 0.0 if sample.classes is None and sample.y.min() == 0 else -np.inf
        average = Average(terms, sample.classes, encoder, self._calibrator(validation, assessment), floor)
        probe = sample.features(probe_rows(sample, seed))
        importances = column_importances(average, probe)
        errors = _held_out_errors(assessment if sample.classes is None else None, floor)
        if candidates.has_doubted_checks and sample.classes is None:
            errors = _modelled_errors(candidates, validation, weighing.weights, floor)
        relevance = weighing.relevance
        messages = [
            *candidates.warnings,
            *class_warnings(sample, self.source_model),
            *_warnings(validation.failures, sample, average(probe)),
        ]

        # Nothing is set before this point, so that a failed fit leaves the earlier model whole.
        self._average = average
        self._importances = importances
        self._errors = errors
        self.report_ = weighing.report
        self.row_relevance_ = sample.for_every_row(relevance / (relevance.sum() or 1))
        self.candidates_, self.estimator_candidates_ = candidates.as_attributes()
        self.resampled_ = any(getattr(term.model, "resampled_", False) for term in terms)
        for term in terms:  # Dozens of copies would make the stored model grow with the training rows.
            model = final_step(term.model)
            if isinstance(model, TransferEstimator) and "row_relevance_" in vars(model):
                delattr(model, "row_relevance_")
        return messages

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share in what moves the predictions for target rows, shape (n_features,)."""
        check_is_fitted(self)
        if self._importances is None:
            raise AttributeError(
                "There are no feature_importances_: X is no table and the models tell none, or version 0.1 "
                "stored this model. Use sklearn.inspection.permutation_importance."
            )
        return self._importances

    def baselines(self) -> dict[str, Learner]:
        """Return unfitted target-only, pooled and balanced fits of the learner, by name."""
        learner = self._learner()
        return plain_baselines(
            learner, self._task, target_domain=self.target_domain, random_state=self.random_state
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, low=1, high=MAX_ROUNDS, whole=True)
        check_number("n_folds", self.n_folds, low=2, high=MAX_SPLITS, whole=True)
        check_number("n_jobs", self.n_jobs or 1, high=MAX_JOBS, whole=True)
        if self.averaging is not None and not isinstance(self.averaging, Averaging):
            raise SchemeError(
                f"averaging must have a method weigh(held_out, seed); got {self.averaging!r:.80}."
            )
        if self.calibration not in (None, False):
            if self._task == "regression":
                raise SchemeError("calibration is for class probabilities. Leave it out of a regression.")
            if not isinstance(self.calibration, Calibration):
                raise SchemeError(
                    "calibration must be False or have a method fit(probabilities, truth, mass); "
                    f"got {self.calibration!r:.80}."
                )

    def _known_classes(self) -> Labels | None:
        if self.source_model is None:
            return None
        if not isinstance(self.source_model, FrozenEstimator):
            raise SchemeError(
                "source_model must be a fitted model inside sklearn.frozen.FrozenEstimator, which keeps it "
                f"fitted through clone; got {self.source_model!r:.80}."
            )
        return source_model_classes(self.source_model, self._task)

    def _cross_validate(
        self, candidates: CandidateSet, seed: int
    ) -> tuple[CrossValidation, Assessment | None]:
        """Fit the candidates and predict the folds. There is no assessment if no rows were held out."""
        sample = candidates.sample
        # A lone model needs no weight, so its folds serve only a regression's intervals.
        is_lone = len(candidates.by_name) == 1 and not sample.domains.source_names
        folds = []
        if candidates.has_doubted_checks:
            folds = _folds_of_all_rows(sample, seed) if sample.classes is None else []
        elif (not is_lone or sample.classes is None) and not why_too_few_checks(sample):
            folds = target_folds(sample, self.n_folds, derive_seed(seed, "folds"), self.cv)
        validation = CrossValidation(candidates, folds, n_jobs=self.n_jobs, verbose=self.verbose)
        if is_lone and validation.fits and validation.failures:
            validation.failures.clear()  # The intervals will say that they have no rows.
            return validation, None
        if not validation.passed:
            raise next(iter(validation.failures.values()))
        if not folds or candidates.has_doubted_checks:
            return validation, None
        default = (
            defaults.AVERAGING_OF_KINDS if candidates.has_default_kinds else defaults.AVERAGING[self._task]
        )
        # Its random draws would make the default average depend on the order of the candidates.
        names = sorted(validation.passed, key=str) if candidates.has_default_kinds else validation.passed
        fits = {name: validation.fits[name] for name in names}
        return validation, Assessment(fits, sample, folds, self.averaging or default, seed)

    def _calibrator(self, validation: CrossValidation, assessment: Assessment | None) -> Any:
        if assessment is None or self.calibration is False or self._task == "regression":
            return None
        is_sharpened = all(len(fit.sharpening.sharpnesses) > 1 for fit in validation.fits.values())
        default = defaults.CALIBRATION_AFTER_SHARPENING if is_sharpened else defaults.CALIBRATION
        held_out = assessment.held_out
        return (self.calibration or default).fit(
            assessment.cross_fitted(), held_out.truth, held_out.effective_mass
        )

    def _combine(self, X: Features) -> Floats:
        return self._average(X)

    def _upgrade(self, state: dict[str, Any], version: int) -> None:
        if version == 1 and "_average" in state:
            state["_average"] = Average.from_version_1(state["_average"], state.get("classes_"))
            state.update(estimator_candidates_={}, _importances=None, _errors=None)


def _with_weights_in_rows(sample: Sample) -> Sample:
    """Scale up weights that are small in every domain, such as shares that sum to 1. They count no rows."""
    domain_codes = sample.domains.codes + 1
    heaviest = (np.bincount(domain_codes, sample.mass) / np.bincount(domain_codes)).max()
    if heaviest >= _LEAST_MEAN_WEIGHT:
        return sample
    return attrs.evolve(sample, mass=sample.mass / heaviest)


def _held_out_errors(assessment: Assessment | None, floor: float) -> HeldOutErrors:
    if assessment is None:
        return HeldOutErrors(np.zeros(0), np.zeros(0))
    held_out = assessment.held_out
    residuals = assessment.cross_fitted().clip(min=floor) - held_out.truth
    return HeldOutErrors.of(residuals, held_out.effective_mass)


def _folds_of_all_rows(sample: Sample, seed: int) -> list[Split]:
    """Return two of five folds of the rows, checked or not, which is enough for a residual's quantiles."""
    folds = held_out_folds(attrs.evolve(sample, time=None), sample.indices("all"), 5, seed)
    return [(train, test) for train, test in folds if len(train)][:2]


def _modelled_errors(
    candidates: CandidateSet, validation: CrossValidation, weights: Mapping[str, Floats], floor: float
) -> HeldOutErrors:
    """Return the errors on rows of every kind, against true labels that the label model draws."""
    if candidates.label_model is None or not validation.folds:
        return _held_out_errors(None, floor)
    rows = held_out_rows(validation.folds)
    outputs = sum(each * np.concatenate(validation.fits[name].fold_outputs) for name, each in weights.items())
    residuals = np.maximum(outputs, floor) - candidates.label_model.draw_truth(rows)
    mass = candidates.sample.mass[rows]
    return HeldOutErrors.of(residuals, mass / mass.mean())


def _warnings(failures: Mapping[str, Exception], sample: Sample, outputs: Floats) -> Iterator[str]:
    by_cause: dict[str, list[str]] = {}
    for name, error in failures.items():
        by_cause.setdefault(str(error), []).append(repr(name))
    for cause, names in by_cause.items():
        yield f"Left out {', '.join(names)}, which could not be fitted: {cause}"
    if sample.mass[sample.domains.is_target].mean() < _LEAST_MEAN_WEIGHT:
        yield (
            "The target rows weigh far less than the source's, so little is learnt from them. If that is not "
            "meant, scale their sample_weight to a mean near 1."
        )
    labels = sample.y[sample.domains.is_target]
    spread = 0.5 if sample.classes is not None else np.ptp(labels)
    if (labels != labels[0]).any() and np.ptp(outputs, axis=0).max() < 0.01 * spread:
        yield (
            "The model predicts all but the same for every target row. Either the columns say nothing about "
            "the label, or the learner cannot split so few rows: let its leaves be smaller, or label more."
        )


class AutoTransferClassifier(TransferClassifier, _Automatic):
    """Average several ways of using the source by their held-out loss, and say whether it helped.

    X may be a raw pandas or polars frame, with strings, missing values, dates and text. Each candidate is
    scored out-of-fold on the target rows. The average starts from the candidates' priors, leaves them as
    far as that evidence goes, and is then calibrated. If the verdict is that the source hurts, only the
    target-only candidates are kept, and those of your own that beat them on the held-out rows.

    With the side column ``first_label``, and optionally ``annotator``, models of the corrected labels join
    the default candidates, and stay whatever the verdict. If the target rows were checked because they were
    doubted, those models are the only ones, at their priors, with no verdict and no calibration.
    The side column ``picked``, as in `audit`, says which were: then the random checks alone score the
    candidates, and the others are only trained on.

    Parameters
    ----------
    candidates : list, or mapping by name, optional
        Any mix of `Candidate` objects, estimators, schemes and registered names. Target-only is added if it
        is missing. The default is `gradient_gapboost`, other boosted trees, a corrected model of the source,
        linear models, and target-only models; for sparse X or over 500 columns, the linear models alone.
    estimator : classifier or str, optional
        The learner that schemes run on. If given, it alone makes the default candidates: one fit each from
        target-only to pooled, at three penalties if it is a known penalised learner. It gets X as it came.
    extra_candidates : list, or mapping by name, optional
        As `candidates`, but added to them or to the defaults, which keep their priors. Those of the default
        kinds sum to between 1 and 2.4 on the side that uses the source, so a prior of 1 is a strong one.
    n_estimators : int
        The rounds of any scheme that boosts by voting.
    n_folds : int
        The folds of the target rows; fewer if there are fewer independent rows.
    target_domain : hashable, optional
        The target's value in `sample_domain`, if it is neither negative nor ``"target"``.
    n_jobs : int, optional
        How many candidates joblib fits at once. It changes no result.
    random_state : int or generator, optional
    source_model : FrozenEstimator, optional
        A fitted model of the source, which has seen none of the target rows. It gets X as it came, and
        joins the candidates with a correction and without. `fit` then needs target rows only.
    cv : splitter or list of splits, optional
        Your own folds, in place of `n_folds`.
    penalties : mapping from parameter name to list, optional
        Other penalties to try the learner at, as in ``{"reg_lambda": [10, 100]}``. A learner can declare
        the same in an attribute ``penalties``.
    averaging : Averaging, optional
        `PosteriorAveraging` for the default kinds of candidate. Otherwise `ExponentialAveraging`, or in a
        regression `StackedAveraging`.
    calibration : Calibration or False, optional
        Applied to the average's probabilities. The default is `TemperatureScaling`.
    verbose : bool, optional
        Show progress on standard error. By default a terminal or a notebook shows it after three seconds.

    Attributes
    ----------
    report_ : TransferReport
    candidates_ : dict from name to Scheme
        The candidates that are schemes.
    estimator_candidates_ : dict from name to Candidate
        The others, unfitted, and any scheme that you gave a prior or an option. Passed as `candidates`,
        ``candidates_ | estimator_candidates_`` gives the same model.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the mean squared change in the predictions for target rows when it alone is
        shuffled. For sparse or very wide X, the models' own importances or scaled coefficients.
    classes_ : ndarray of shape (n_classes,)
        Those of y and of `source_model`.
    row_relevance_ : ndarray of shape (n_rows,)
        Each row's share of the training weight, over the averaged candidates. With ``first_label``, a
        source's share is split among its rows by the trust in their labels.
    resampled_ : bool
        Whether resampling stood in for weights, because the learner takes none.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(300, 40, flip=1.0, random_state=0)
    >>> model = AutoTransferClassifier(random_state=0).fit(data.X, data.y, sample_domain=data.sample_domain)
    >>> model.report_.verdict
    'hurts'
    """


class AutoTransferRegressor(TransferRegressor, _Automatic):
    """Average several ways of using the source by their held-out loss, and say whether it helped.

    As `AutoTransferClassifier`, with ridge regression for the default learner, no calibration, and
    prediction intervals. If the smallest label is 0, no prediction or limit is negative.

    Examples
    --------
    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(300, 20, regression=True, random_state=0)
    >>> model = AutoTransferRegressor(estimator="ridge", random_state=0)
    >>> model.fit(data.X, data.y, sample_domain=data.sample_domain).predict_interval(data.X[:3]).shape
    (3, 2)
    """

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return the lower and upper limits of a prediction interval for each row, shape (n_rows, 2).

        The limits are the prediction ± the ``⌈coverage·(n + 1)⌉``-th smallest absolute residual of the n
        held-out target rows. That is cross-conformal prediction, whose coverage is approximate: near
        `coverage` on average over fits and over new rows that are like the labelled target rows. It is not
        guaranteed for one fit or for one kind of row, since every interval has the same width. With too few
        rows for `coverage` the limits are infinite, with a warning.
        """
        predictions = self.predict(X)
        if self._errors is None:
            raise DataError("Version 0.1 stored this model without its held-out residuals. Fit it again.")
        half_width = self._errors.half_width(coverage)
        return np.column_stack([predictions - half_width, predictions + half_width]).clip(
            min=self._average.floor
        )
