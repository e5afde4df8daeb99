"""The automatic estimators: their parameters, and in `fit_sample` the steps of a fit, in order."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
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
from weightkit.core.seeds import run_seed
from weightkit.estimators.auto.assessment import assess, without_source_models
from weightkit.estimators.auto.average import Average
from weightkit.estimators.auto.averaging import Averaging
from weightkit.estimators.auto.calibration import Calibration
from weightkit.estimators.auto.candidates import choose_candidates
from weightkit.estimators.auto.corrected_labels import fit_label_model
from weightkit.estimators.auto.cross_validation import choose_folds, cross_validate
from weightkit.estimators.auto.defaults import LEAST_MEAN_WEIGHT
from weightkit.estimators.auto.encoding import encode_table, warn_for_terms
from weightkit.estimators.auto.final_model import build_average, held_out_errors
from weightkit.estimators.auto.importances import as_shares, column_importances, probe_rows
from weightkit.estimators.auto.judging import judge_source
from weightkit.estimators.auto.mode import choose_mode
from weightkit.estimators.auto.own_candidates import Candidates, read_extra_candidates, read_own_candidates
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.summary import fit_warnings, warn_if_no_source, write_report
from weightkit.estimators.auto.weighing import weigh
from weightkit.estimators.base import TransferClassifier, TransferEstimator, TransferRegressor
from weightkit.estimators.boosting import plain_baselines
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import source_model_classes
from weightkit.estimators.resolve import LearnerMixin
from weightkit.limits import MAX_JOBS, MAX_ROUNDS, MAX_SPLITS
from weightkit.registry import Candidate
from weightkit.tables.silence import TableReader, is_silenced


class _Automatic(TableReader, LearnerMixin, TransferEstimator):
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
        learner = self._learner()
        sample = _with_weights_in_rows(sample)

        # Choose the candidates.
        own = read_own_candidates(self.candidates, sample.task)
        extra = read_extra_candidates(self.extra_candidates, sample.task)
        plan = self._plan(sample, learner, [*own.values(), *extra.values()])
        candidates = choose_candidates(
            plan, own, extra, source_model=self.source_model, penalties=self.penalties
        )

        # Fit them, and predict target rows that are held out.
        folds = choose_folds(plan, candidates, self.n_folds, self.cv)
        validation = cross_validate(plan, candidates, folds, n_jobs=self.n_jobs, verbose=self.verbose)

        # Weigh them and judge the source. If it hurts, weigh them again without it.
        assessment = assess(plan, validation, self.averaging)
        weighing = weigh(plan, validation, assessment)
        judgement = judge_source(plan, validation, assessment, weighing)
        if assessment is not None and judgement.verdict == "hurts":
            assessment = without_source_models(assessment, unless_better={*own, *extra})
            weighing = weigh(plan, validation, assessment)

        # Assemble the model, and describe it.
        report = write_report(plan, candidates, weighing, judgement)
        average = build_average(plan, validation, assessment, weighing, self.calibration)
        errors = held_out_errors(plan, validation, assessment, weighing)
        probe = sample.features(probe_rows(sample, plan.seed))
        importances = column_importances(average, probe)
        messages = list(fit_warnings(plan, self.source_model, validation.failures, average(probe)))
        if plan.encoding.encoder is None and not is_silenced(self):
            warn_for_terms(average, sample)
        warn_if_no_source(sample, self.source_model)
        _forget_row_relevance(average)

        # Nothing is set before this point, so that a failed fit leaves the earlier model whole.
        self._average = average
        self._importances = importances
        self._errors = errors
        self.report_ = report
        self.candidates_ = candidates
        self.row_relevance_ = sample.for_every_row(as_shares(weighing.relevance))
        self.resampled_ = any(getattr(term.model, "resampled_", False) for term in average.terms)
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

    def _plan(self, sample: Sample, learner: Learner, users_candidates: Iterable[Candidate]) -> Plan:
        """Choose the mode, encode the table, and fit the label model if there are first labels."""
        seed = run_seed(self.random_state)
        has_own_learner = self.estimator is not None
        mode = choose_mode(
            sample,
            has_own_candidates=self.candidates is not None,
            has_own_learner=has_own_learner,
            has_source_model=self.source_model is not None,
        )
        encoding = encode_table(
            sample, mode, users_candidates, has_own_learner=has_own_learner, is_silent=is_silenced(self)
        )
        label_model = fit_label_model(sample, seed)
        return Plan(
            sample=sample,
            mode=mode,
            encoding=encoding,
            label_model=label_model,
            learner=learner,
            has_own_learner=has_own_learner,
            n_estimators=self.n_estimators,
            seed=seed,
        )

    def _combine(self, X: Features) -> Floats:
        return self._average(X, is_silent=is_silenced(self))


def _with_weights_in_rows(sample: Sample) -> Sample:
    """Scale up weights that are small in every domain, such as shares that sum to 1. They count no rows."""
    domain_codes = sample.domains.codes + 1
    heaviest = (np.bincount(domain_codes, sample.mass) / np.bincount(domain_codes)).max()
    if heaviest >= LEAST_MEAN_WEIGHT:
        return sample
    return attrs.evolve(sample, mass=sample.mass / heaviest)


def _forget_row_relevance(average: Average) -> None:
    """Delete each term's ``row_relevance_``, which would make the stored model grow with the rows."""
    for term in average.terms:
        model = final_step(term.model)
        if isinstance(model, TransferEstimator) and "row_relevance_" in vars(model):
            delattr(model, "row_relevance_")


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
        As `candidates`, but added to them or to the defaults, which keep their priors. The default
        candidates that use the source have priors totalling 1 to 2.4, so a prior of 1 is a strong one.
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
    candidates_ : dict from name to Candidate
        Every candidate that was tried, unfitted. You can pass all or some of them as another estimator's
        `candidates`. They are then your own, and `averaging` has its default for those.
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
