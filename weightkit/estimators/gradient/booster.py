"""Running a scheme as a stagewise sum, from a raw table."""

from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from weightkit import learners, parts, schemes
from weightkit.core import (
    DataError,
    Features,
    Floats,
    Halt,
    Labels,
    Learner,
    Round,
    Sample,
    SchemeError,
    Stop,
    check_number,
)
from weightkit.core.seeds import derive_seed
from weightkit.core.validation import numeric
from weightkit.engine import Run, boost
from weightkit.engine.adapter import learner_tags
from weightkit.engine.fitter import Fitter
from weightkit.engine.loop import starting_weights
from weightkit.engine.stagewise import Inputs, Objective, PinballLoss, Stagewise
from weightkit.estimators.booster import Booster
from weightkit.estimators.fit_warnings import misfit_warnings
from weightkit.estimators.gradient.coverage import calibrated
from weightkit.estimators.grid import SchemeMixin
from weightkit.estimators.resolve import check_learner_task, resolve_learner, resolve_scheme
from weightkit.learners.tree_categories import categorical_columns
from weightkit.scheme import Scheme
from weightkit.tables.encoding.doubts import warn_of_doubts
from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.encoding.plain import PlainNumbers, is_plain
from weightkit.tables.silence import (
    TableReader,
    is_silenced,
    one_may_warn,
    reads_tables,
    silenced,
    with_silence,
)

_EARLY_STOPPING_FOLDS = 5
_MOST_MASS = 1e30
_RANDOMISED = {"max_leaves": 8, "max_features": 1.0, "extra_trees": True}
_SMALL_TREE = {
    "classification": {**_RANDOMISED, "min_leaf_weight": 0.3, "l2": 2.0},
    "regression": {**_RANDOMISED, "min_leaf_weight": 2.0, "l2": 3.0},
}


class GradientBooster(TableReader, SchemeMixin, Booster):
    """Base of the gradient estimators. A subclass chooses the loss and the default tree."""

    learning_rate: float
    init: Learner
    n_iter_no_change: int | None
    _validation_params = "select_rounds and n_iter_no_change"

    def get_scheme(self) -> Scheme:
        """Return the scheme that `fit` would run, as a gradient scheme."""
        return resolve_scheme(self.scheme).as_stagewise()

    def baselines(self) -> dict[str, Learner]:
        """Return the same trees with no rules, unfitted: on the target only, pooled, and balanced."""
        pooled = schemes.gradient_pooled()
        plain = {
            "target_only": attrs.evolve(pooled, initial=parts.TargetShare(1.0)),
            "pooled": pooled,
            "balanced": attrs.evolve(pooled, initial=parts.TargetShare(0.5)),
        }
        return {
            name: self.with_scheme(scheme).set_params(keep_weights=False) for name, scheme in plain.items()
        }

    def fit_sample(self, sample: Sample) -> list[str]:
        """Boost on the checked rows, and return the reasons not to trust the result."""
        check_number("learning_rate", self.learning_rate, above=0)
        if sample.mass.sum() > _MOST_MASS:
            raise DataError("sample_weight is too large for the trees' precision. Scale it to a mean near 1.")
        return super().fit_sample(sample)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in the training loss, for the columns of X as it came."""
        check_is_fitted(self)
        encoder = self._ensemble.inputs.encoder
        gains = self._ensemble.steps.importances()
        if gains is None or encoder is None:
            raise AttributeError(
                "The learner does not tell which columns it used. Use scikit-learn's permutation_importance."
            )
        origins = encoder.feature_origins_
        by_column = np.bincount(origins, gains[: len(origins)], encoder.n_features_in_)
        return np.asarray(by_column / (by_column.sum() or 1.0))

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        if _is_fitted(self.init):  # A plain clone would forget the model, and refit it in silence.
            copy.init = self.init
        return copy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _objective(self, sample: Sample) -> Objective:
        raise NotImplementedError

    def _default_tree(self) -> learners.Tree:
        raise NotImplementedError

    def _resolve_learner(self, estimator: Learner | str | None) -> Learner:
        return self._default_tree() if estimator is None else resolve_learner(estimator, "regression")

    def _learner(self) -> Learner:
        learner = self._resolve_learner(self.estimator)
        if getattr(learner_tags(learner), "estimator_type", None) == "classifier":
            raise SchemeError(
                f"{type(learner).__name__} is a classifier, but gradient boosting fits a regressor to each "
                "step, whatever the task. Try learners.Tree(), or give the classifier to BoostingClassifier."
            )
        return learner

    def _known_classes(self) -> Labels | None:
        return getattr(self.init, "classes_", None)

    def _boost(self, scheme: Scheme, sample: Sample, seed: int, **options: Any) -> Run:
        encoder = _fitted_encoder(self._learner(), sample, is_silent=is_silenced(self))
        run = self._sum_up(scheme, sample, encoder, seed, **options)
        if not _is_tail(run.ensemble.objective):
            return run

        def refit(rows: Sample) -> Any:
            return self._sum_up(scheme, rows, encoder, seed, stop_after=run.ensemble.n_steps).ensemble

        model = calibrated(
            run.ensemble, run.ensemble.objective.quantile, sample, refit, derive_seed(seed, "coverage")
        )
        return attrs.evolve(run, ensemble=model)

    def _sum_up(self, scheme: Scheme, sample: Sample, encoder: Any, seed: int, **options: Any) -> Run:
        """Run the engine once, and leave a quantile uncalibrated."""
        learner = silenced(self._learner())
        small_learner = None
        binned = False
        if isinstance(learner, learners.Tree):
            chosen = np.isin(
                encoder.feature_origins_, categorical_columns(learner.categorical_features, encoder)
            )
            binned = not chosen.any()  # Single precision would merge large codes.
            categorical = np.flatnonzero(chosen | encoder.is_categorical_).tolist()
            learner = clone(learner).set_params(categorical_features=categorical)
            small_learner = clone(learner).set_params(**_SMALL_TREE[sample.task])
        builder = Stagewise(
            objective=self._objective(sample),
            inputs=Inputs.of(encoder, sample.domains),
            learning_rate=self.learning_rate,
            init=partial(self._starting_model, seed=seed),
            small_learner=small_learner,
            binned=binned,
        )
        # From the labels as they came, so that a screening of the sources still tells a reversed one.
        start = starting_weights(scheme, sample, seed)
        return boost(
            scheme,
            learner,
            sample,
            n_rounds=self.n_estimators,
            seed=seed,
            start=start,
            builder=builder,
            **options,
        )

    def _starting_model(self, sample: Sample, seed: int) -> Learner:
        if self.init is None:
            return None
        if not hasattr(self.init, "predict"):
            raise SchemeError(f"init must be a model with a predict method; got {self.init!r:.80}.")
        check_learner_task(self.init, sample.task)
        if not _is_fitted(self.init):
            fitter = Fitter(silenced(self.init), sample)
            rows = sample.indices("all")
            return fitter.learn("init", rows, sample.mass, derive_seed(seed, "init"), resample=False).model
        if sample.classes is not None and not np.isin(sample.y, getattr(self.init, "classes_", [])).any():
            raise DataError(
                f"init's classes_ must include labels of y, such as {sample.y.tolist()[0]!r}; "
                f"it has {getattr(self.init, 'classes_', 'none')}. Write the labels as that model does."
            )
        return silenced(self.init)

    def _n_validation_folds(self) -> int | None:
        if self.n_iter_no_change is None:
            return super()._n_validation_folds()
        check_number("n_iter_no_change", self.n_iter_no_change, low=1, whole=True)
        return _EARLY_STOPPING_FOLDS if self.select_rounds is None else self.select_rounds

    def _held_out_losses(self, scheme: Scheme, train: Sample, test: Sample, seed: int) -> Floats:
        stopping = _EarlyStopping(scheme.stop, test, self.n_iter_no_change)
        encoder = _fitted_encoder(self._learner(), train, is_silent=True)
        self._sum_up(attrs.evolve(scheme, stop=stopping), train, encoder, seed)
        return np.array(stopping.losses)

    def _warn_for_learner(self, run: Run, sample: Sample) -> None:
        inputs = run.ensemble.inputs
        if inputs.encoder is None and not is_silenced(self):  # Or else the encoder has warned.
            warn_of_doubts(self.estimator, inputs(sample.X, sample.domains), sample.y)
            if not _is_fitted(self.init):  # It may read other columns than the learner does.
                warn_of_doubts(self.init, sample.X, sample.y)

    def _checking_ensemble(self, *, staged: bool) -> Any:
        """Return the sum for later rows. Its encoder checks them, or else `init` and its first regressor."""
        model = self._ensemble
        encoder = with_silence(model.inputs.encoder, is_silenced(self))
        is_silent = is_silenced(self) or encoder is not None
        steps = model.steps
        if reads_tables(self.estimator):
            first, *others = steps.models
            *first, start = one_may_warn([*first, model.start], is_silent)
            steps = attrs.evolve(steps, models=[first, *silenced(others)])
        else:
            start = with_silence(model.start, is_silent)
        inputs = attrs.evolve(model.inputs, encoder=encoder)
        return attrs.evolve(model, inputs=inputs, start=start, steps=steps)

    def _keep_ensemble(self, ensemble: Any) -> None:
        self.n_estimators_ = ensemble.n_steps

    def _run_warnings(self, run: Run, sample: Sample, *, idle: bool) -> Iterable[str]:
        uses_trees = isinstance(self._learner(), learners.Tree)
        if uses_trees and self.init is None and not np.any(run.ensemble.steps.importances()):
            yield (
                "No tree found a split, so the model is a constant. Lower estimator__min_leaf_weight or add "
                "rows; if you passed sample_weight, scale it to a mean near 1."
            )
        # A high or low quantile is meant to lie far from most labels.
        yield from misfit_warnings(run, sample, check_error=not _is_tail(run.ensemble.objective))


class _EarlyStopping:
    """Wraps a scheme's `stop` for one run, and follows the sum's own loss on the rows of `held_out`.

    Attributes
    ----------
    losses : list of float
        The total loss after each round.
    """

    def __init__(self, stop: Stop, held_out: Sample, patience: int | None) -> None:
        self._stop = stop
        self._held_out = held_out
        self._patience = patience
        self._features: Features = None
        self._scores: Floats = np.zeros(0)
        self.losses: list[float] = []

    def check(self, round: Round, settled: bool) -> Halt | None:
        model = round.member.model
        held_out = self._held_out
        if not self.losses:
            self._features = model.inputs(held_out.X)
            self._scores = model.starting_scores(held_out.X)
        self._scores = self._scores + model.added(self._features, model.n_steps - 1, model.n_steps)
        self.losses.append(
            held_out.mass @ model.objective.losses(model.objective.encode(held_out.y), self._scores)
        )
        if self._patience is not None and len(self.losses) - np.argmin(self.losses) > self._patience:
            return Halt("the held-out loss stopped falling")
        return self._stop.check(round, settled)


def _is_tail(objective: Objective) -> bool:
    """Return whether the loss is that of a quantile other than the median."""
    return isinstance(objective, PinballLoss) and objective.quantile != 0.5


def _is_fitted(model: Learner) -> bool:
    if not hasattr(model, "fit"):
        return model is not None
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def _fitted_encoder(learner: Learner, sample: Sample, *, is_silent: bool) -> Any:
    """Return the encoder that suits the learner, or None for one that picks a frame's columns itself.

    Unless `is_silent`, doubtful columns get a warning here. The encoder is silent from then on.
    """
    if is_plain(sample.X):
        return silenced(PlainNumbers(sample.X.shape[1]))
    if hasattr(sample.X, "columns") and any(
        isinstance(part, ColumnTransformer) for part in learner.get_params().values()
    ):
        return None
    if isinstance(learner, learners.Tree):  # A limit would drop the target's categories first.
        encoder = TableEncoder("tree", max_categories=sample.n_rows)
    else:
        encoder = TableEncoder("linear" if numeric(sample.X) is None else "tree")
    return silenced(with_silence(encoder, is_silent).fit(sample.X, is_target=sample.domains.is_target))
