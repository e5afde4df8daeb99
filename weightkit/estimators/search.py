"""Tuning a transfer estimator on folds of whatever target rows it is given."""

import warnings
from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, Self

import attrs
import numpy as np
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metaestimators import available_if

from weightkit.core import (
    DataError,
    Features,
    Floats,
    Indices,
    Labels,
    Learner,
    Sample,
    SchemeError,
    TransferWarning,
    check_number,
    read_domains,
    read_mass,
)
from weightkit.core.arrays import count_rows
from weightkit.core.folds import Split, custom_folds, target_folds
from weightkit.core.outputs import safe_input
from weightkit.core.seeds import RandomState, derive_seed, run_seed
from weightkit.core.side import read_side
from weightkit.core.validation import one_per_row, read_labels, read_sample, sliceable
from weightkit.engine.adapter import clone_learner, learner_tags, seed_learner
from weightkit.estimators.base import TransferEstimator
from weightkit.estimators.cached_model import CachedModel
from weightkit.estimators.default_scoring import default_scoring
from weightkit.estimators.protocol import (
    final_features,
    final_step,
    fit_transfer,
    named_target,
    set_target,
    takes_target_name,
    with_final_step,
)
from weightkit.estimators.scorers import Scorer, Scoring, read_scorer
from weightkit.limits import MAX_JOBS, MAX_SPLITS
from weightkit.tables.silence import silenced

_ATTRIBUTES_OF_BEST = ("row_relevance_", "domain_shares_", "scheme_", "history_", "rule_states_")


def _estimator_has(method: str) -> Callable[["TargetSearchCV"], bool]:
    return lambda search: hasattr(final_step(getattr(search, "best_estimator_", search.estimator)), method)


class TargetSearchCV(TransferEstimator):
    """Choose an estimator's parameters on folds of the target rows, and fit it on all the rows.

    The folds are made in `fit`, so it works wherever rows are cut first, as in a study. Each trains on all
    the source, keeps groups and copies to one side, and with `time` tests on later rows.

    Parameters
    ----------
    estimator : classifier or regressor, or a pipeline that ends in one
        One whose `fit` takes no `sample_domain` is fitted on the pooled rows.
    param_grid : dict from parameter to values, or a list of such dicts
        As for scikit-learn's `GridSearchCV`. A rule's field is ``scheme__<rule>__<field>``, and
        ``"drop"`` for ``scheme__<rule>`` removes the rule. Of candidates that tie, the first wins. One that
        fails loses, with a warning.
    cv : int, splitter or list of (train, test)
        The number of stratified folds; there are fewer if the target has fewer independent rows. A splitter
        such as ``GroupKFold`` splits the target rows.
    scoring : str or callable, optional
        One scikit-learn scorer. If the test rows have unequal weights, it must take `sample_weight`. One with
        a parameter `side` gets their side columns. The default is a negated mean loss over all held-out rows:
        the pinball loss or absolute error of a model that predicts a quantile or a median, and otherwise the
        squared error or the Brier score. A classifier with no probabilities gets accuracy.
    target_domain : hashable, optional
        The target's value in `sample_domain`. The default is the estimator's.
    n_jobs : int, optional
        The number of joblib workers.
    random_state : int, generator or None
        Seeds the folds, and each `random_state` that the estimator leaves unset, alike for all candidates.

    Attributes
    ----------
    best_estimator_, best_params_, best_score_, best_index_, cv_results_, n_splits_
        As in `GridSearchCV`. A fold on which no candidate has a score, as one of a single class has no
        ROC AUC, is left out of the means, with a warning.
    row_relevance_, domain_shares_, scheme_, history_, rule_states_
        Those of `best_estimator_`, where it has them.

    Examples
    --------
    >>> from weightkit import BoostingRegressor, datasets
    >>> data = datasets.make_shift(100, 30, regression=True, random_state=0)
    >>> search = TargetSearchCV(BoostingRegressor("pooled"), {"estimator__alpha": [1e6, 1.0]})
    >>> search.fit(data.X, data.y, sample_domain=data.sample_domain).best_params_
    {'estimator__alpha': 1.0}
    """

    def __init__(
        self,
        estimator: Learner,
        param_grid: Any,
        *,
        cv: Any = 5,
        scoring: Scoring | None = None,
        target_domain: Hashable = None,
        n_jobs: int | None = None,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.cv = cv
        self.scoring = scoring
        self.target_domain = target_domain
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample_domain: Any = None,
        groups: Any = None,
        *,
        time: Any = None,
        side: Any = None,
    ) -> Self:
        """Score every candidate and fit the best. The arguments are those of `TransferEstimator.fit`."""
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise SchemeError(
                f"estimator must be an instance, as BoostingClassifier() is; got {self.estimator!r:.80}."
            )
        X = sliceable(X)
        target = self._target()
        seed = run_seed(self.random_state)
        per_row = {"sample_weight": sample_weight, "groups": groups, "time": time, "side": side}
        sample, present = read_sample(
            X,
            y,
            sample_domain=sample_domain,
            **per_row,
            task=self._task,
            target_domain=target,
            known_classes=self._known_classes(),
        )
        present_domains = None
        if sample_domain is not None:
            sample_domain = self._domains_for_estimator(sample_domain, target, len(present))
            present_domains = sample_domain[present]

        folds = self._folds(sample, seed)
        scorer = self._scorer(sample)
        prepare = partial(_prepared, seed=seed, target_domain=target)
        trial = _Trial(self.estimator, sample, present_domains, scorer, prepare)
        fold_weights = np.ones(len(folds))
        if self.scoring is None:  # Each held-out row then counts alike, whatever the size of its fold.
            fold_weights = np.array([sample.mass[test].sum() for _, test in folds])
        results = _without_unscored_folds(self._search(trial, folds), fold_weights)

        best_index = int(results["rank_test_score"].argmin())
        best = clone_learner(self.estimator).set_params(**clone(results["params"][best_index], safe=False))
        # The arguments as they came, so that the model reports on every row and under the user's names.
        self.best_estimator_ = fit_transfer(prepare(best), X, y, sample_domain=sample_domain, **per_row)
        self.best_index_ = best_index
        self.best_params_ = results["params"][best_index]
        self.best_score_ = float(results["mean_test_score"][best_index])
        self.cv_results_ = results
        self.n_splits_ = len(folds)
        self._pos_label = scorer.pos_label
        self._remember_inputs(sample)
        return self

    def predict(self, X: Any) -> Labels:
        """Return the best estimator's predictions."""
        return self._output("predict", X)

    @available_if(_estimator_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Return the best estimator's class probabilities."""
        return self._output("predict_proba", X)

    @available_if(_estimator_has("predict_log_proba"))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of the best estimator's class probabilities."""
        return self._output("predict_log_proba", X)

    @available_if(_estimator_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """Return the best estimator's decision scores."""
        return self._output("decision_function", X)

    @available_if(_estimator_has("predict_interval"))  # type: ignore[untyped-decorator]
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return the best estimator's intervals."""
        return self._output("predict_interval", X, coverage)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, side: Any = None) -> float:
        """Return the best estimator's score on these rows by `scoring`; by default, accuracy or R²."""
        X = self.check_features(X)
        y = read_labels(y, count_rows(X), self._task)
        scorer = read_scorer(self.scoring, getattr(self, "classes_", None), y, self._pos_label)
        scorer = scorer.with_side(read_side(side, len(y)))
        return _score(scorer, self.best_estimator_, X, y, read_mass(sample_weight, len(y)))

    @available_if(lambda search: hasattr(final_step(search.estimator), "baselines"))  # type: ignore[untyped-decorator]
    def baselines(self) -> dict[str, Learner]:
        """Return the estimator's baselines, which are not tuned."""
        return {
            name: set_target(with_final_step(self.estimator, baseline), self._target())
            for name, baseline in final_step(self.estimator).baselines().items()
        }

    def __getattr__(self, name: str) -> Any:
        if name in _ATTRIBUTES_OF_BEST and "best_estimator_" in vars(self):
            return getattr(final_step(self.best_estimator_), name)
        if name == "feature_importances_" and "best_estimator_" in vars(self):
            return self.best_estimator_.feature_importances_
        return object.__getattribute__(self, name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        if inner := learner_tags(self.estimator):
            for name in ("estimator_type", "classifier_tags", "regressor_tags", "input_tags"):
                setattr(tags, name, deepcopy(getattr(inner, name)))
        return tags

    def _target(self) -> Hashable:
        if self.target_domain is None:
            return named_target([self.estimator])
        return self.target_domain

    def _domains_for_estimator(self, sample_domain: Any, target: Hashable, n_rows: int) -> Any:
        """Return the user's own names, or signed numbers if the estimator cannot be told the target's."""
        if takes_target_name(self.estimator):
            return one_per_row("sample_domain", sample_domain, n_rows)
        return read_domains(sample_domain, target).signed()

    def _known_classes(self) -> Labels | None:
        final = final_step(self.estimator)
        if isinstance(final, TransferEstimator):
            return final._known_classes()
        return None

    def _output(self, method: str, X: Any, *arguments: Any) -> Labels:
        X = self.check_features(X)
        model = self.best_estimator_
        return np.asarray(getattr(final_step(model), method)(final_features(model, X), *arguments))

    def _folds(self, sample: Sample, seed: int) -> list[Split]:
        cv = self.cv
        if cv is None:
            cv = 5
        if not isinstance(cv, int | float | np.number):
            return custom_folds(sample, cv)
        check_number("cv, the number of folds,", cv, low=2, high=MAX_SPLITS, whole=True)
        if folds := target_folds(sample, int(cv), derive_seed(seed, "search")):
            return folds
        raise DataError(
            "A search needs two target rows that differ in their group and their time, and these make only "
            "1 sample. Label more, or fit the estimator without a search."
        )

    def _scorer(self, sample: Sample) -> Scorer:
        scoring = self.scoring
        if scoring is None:
            scoring = default_scoring(self.estimator, self.param_grid, sample.task)
        scorer = read_scorer(scoring, sample.classes, sample.y[sample.indices("target")])
        scorer.with_side(sample.side)  # Refuses before any fit, if it needs side columns and there are none.
        return scorer

    def _search(self, trial: "_Trial", folds: list[Split]) -> dict[str, Any]:
        """Return the `cv_results_` of scikit-learn's search."""
        check_number("n_jobs", self.n_jobs or 1, high=MAX_JOBS, whole=True)
        search = GridSearchCV(trial, self.param_grid, cv=folds, n_jobs=self.n_jobs, refit=False)

        def run(error_score: float | str) -> dict[str, Any]:
            with config_context(enable_metadata_routing=False), warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", r"Scoring failed|One or more of the test scores|\s*\d+ fits failed"
                )
                search.set_params(error_score=error_score).fit(np.arange(trial.sample.n_rows))
            return dict(search.cv_results_)

        # A tolerant search buries the cause in a digest of tracebacks, so it runs only after a failure.
        try:
            return run("raise")
        except Exception as error:
            failure = error
        with suppress(ValueError):
            results = run(np.nan)
            has_failed = np.isnan(results["mean_test_score"])
            if not has_failed.all():
                warnings.warn(
                    f"{has_failed.sum()} of {len(has_failed)} candidates failed. The first said: {failure}",
                    TransferWarning,
                    stacklevel=3,
                )
                return results
        raise failure


@attrs.define(eq=False, repr=False, slots=False)
class _Trial(BaseEstimator):
    """Shows a model to scikit-learn's search as an estimator of row numbers, whose sample cuts all the rest.

    `sample_domain` holds the values that the model is to be given, where the sample holds codes.
    """

    model: Learner
    sample: Sample
    sample_domain: Labels | None
    scorer: Scorer
    prepare: Callable[[Learner], Learner]

    def __sklearn_clone__(self) -> Self:
        return attrs.evolve(self, model=clone_learner(self.model))

    def set_params(self, **params: Any) -> Self:
        self.model.set_params(**params)
        return self

    def fit(self, rows: Indices, y: None = None) -> Self:
        train = self.sample.take(rows)
        metadata = train.metadata()
        metadata["sample_domain"] = None
        if self.sample_domain is not None:
            metadata["sample_domain"] = self.sample_domain[rows]
        # The fit on all the rows gives the warnings.
        with warnings.catch_warnings(action="ignore", category=TransferWarning):
            fit_transfer(self.prepare(self.model), train.X, train.y, sample_weight=train.mass, **metadata)
        return self

    def score(self, rows: Indices, y: None = None) -> float:
        test = self.sample.take(rows)
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            return _score(self.scorer.with_side(test.side), silenced(self.model), test.X, test.y, test.mass)


def _prepared(model: Learner, seed: int, target_domain: Hashable) -> Learner:
    return set_target(seed_learner(model, seed, overwrite=False), target_domain)


def _score(scorer: Scorer, model: Learner, X: Features, y: Labels, weights: Floats) -> float:
    if np.ptp(weights) > 0:  # Equal weights are not passed, so that a scorer need not take any.
        scorer = scorer.weighted(weights)
    score_of_rows = scorer.on_rows(CachedModel(model, safe_input(model, X)), y)
    return float(score_of_rows(slice(None)))


def _without_unscored_folds(results: dict[str, Any], fold_weights: Floats) -> dict[str, Any]:
    """Return the results, averaged and ranked on the folds where some candidate has a score."""
    n_folds = len(fold_weights)
    scores = np.column_stack([results[f"split{fold}_test_score"] for fold in range(n_folds)])
    is_scored = ~np.isnan(scores).all(axis=0)
    scores = scores[:, is_scored]
    cure = "Lower cv, label more rows of the rare classes, or choose a scorer such as 'neg_log_loss'."
    if not scores.size or np.isnan(scores).any(axis=1).all():
        raise DataError(f"No candidate has a score on the {n_folds} folds of the target. {cure}")
    if n_unscored := n_folds - scores.shape[1]:
        message = (
            f"No candidate has a score on {n_unscored} of the {n_folds} folds, which are left out. {cure}"
        )
        warnings.warn(message, TransferWarning, stacklevel=3)
    means = np.average(scores, axis=1, weights=fold_weights[is_scored])
    return results | {
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(np.where(np.isnan(means), np.inf, -means), method="min").astype(np.int32),
    }
