"""Fitting one candidate on one set of rows."""

from typing import Literal

import attrs
import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from weightkit import learners
from weightkit.core import Floats, Indices, Learner, Sample
from weightkit.engine.adapter import OneClass, clone_learner, seed_learner
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.calibration import Sharpening
from weightkit.estimators.auto.corrected_labels import fit_corrected
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.single_fits import is_penalised
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.protocol import final_step, fit_on_sample
from weightkit.estimators.residual.estimators import ResidualEstimator
from weightkit.labels import LabelPosterior
from weightkit.registry import Candidate
from weightkit.scheme import Scheme
from weightkit.tables.silence import silenced


@attrs.frozen(eq=False, kw_only=True)
class Recipe:
    """A candidate that is ready to fit.

    Attributes
    ----------
    estimator : estimator
        Seeded and silenced, and never a scheme or a name.
    prior, rows
        The candidate's.
    encode : bool or None
        Whether it gets the encoded X. None to try X as it came first, and the encoded X if that fails.
    sharpnesses : tuple of float
        Those that its probabilities enter the average at. Empty to leave its outputs alone.
    """

    estimator: Learner
    prior: float
    rows: Literal["all", "target", "corrected"]
    encode: bool | None
    sharpnesses: tuple[float, ...]


@attrs.frozen(eq=False, kw_only=True)
class FittedCandidate:
    """A candidate's model, and what it learnt from.

    Attributes
    ----------
    recipe : Recipe
        As it was fitted: `encode` is settled, and a residual estimator holds its fitted source model.
    model : estimator
    sharpening : Sharpening
    relevance : ndarray of shape (n_rows,)
        Each row's share of the training weight. The shares sum to 1, less that of a given source model.
    uses_source : bool
    brings_source_model : bool
        Whether it uses the source through a fitted model, and is given no source row.
    """

    recipe: Recipe
    model: Learner
    sharpening: Sharpening
    relevance: Floats
    uses_source: bool
    brings_source_model: bool = False


def runs_on_learner(candidate: Candidate) -> bool:
    """Return whether the candidate is a scheme that boosts the learner by voting, or fits it once."""
    return isinstance(candidate.estimator, Scheme) and not candidate.estimator.is_stagewise


def recipe_for(candidate: Candidate, plan: Plan) -> Recipe:
    """Settle the estimator that runs the candidate, and the form of X that it gets."""
    given, task, encode = candidate.estimator, plan.sample.task, candidate.encode
    if isinstance(given, FrozenEstimator):
        estimator = given
    elif not isinstance(given, Scheme):
        estimator = _seeded_copy(given, plan.seed)
    elif given.is_stagewise:
        # Gradient boosting has its own rounds, and its own learner unless the user gave a regressor.
        learner = None
        if plan.has_own_learner and not is_classifier(plan.learner):
            learner = plan.learner
        estimator = scheme_estimator(given, task, learner, random_state=plan.seed)
    else:
        estimator = scheme_estimator(
            given, task, plan.learner, n_estimators=plan.n_estimators, random_state=plan.seed
        )
        if encode is None:
            encode = plan.encoding.is_for_learner
    if encode is None and not plan.encoding.is_fallback:
        encode = False
    # A frozen model stays the one object that its terms share, and is silenced where it is run.
    if not isinstance(estimator, FrozenEstimator):
        estimator = silenced(estimator)
    return Recipe(
        estimator=estimator,
        prior=candidate.prior,
        rows=candidate.rows,
        encode=encode,
        sharpnesses=_sharpnesses(candidate, plan),
    )


def _seeded_copy(estimator: Learner, seed: int) -> Learner:
    """Return a copy with each unset seed set, and with no `target_domain`, since it gets negative codes."""
    copy = clone_learner(estimator)
    for name, value in copy.get_params().items():
        if name.split("__")[-1] == "target_domain" and value is not None:
            copy.set_params(**{name: None})
    seed_learner(copy, seed, overwrite=False)
    return copy


def _sharpnesses(candidate: Candidate, plan: Plan) -> tuple[float, ...]:
    """Return several sharpnesses for a penalised classifier, whose probabilities are underconfident."""
    given = candidate.estimator
    if candidate.rows == "corrected" and isinstance(given, learners.Logistic):
        return defaults.SHARPNESSES
    if plan.sample.task == "regression" or not runs_on_learner(candidate):
        return ()
    if is_penalised(plan.learner):
        return defaults.SHARPNESSES
    return (1.0,)  # This still moves the probabilities towards the target's class frequencies.


def fit_candidate(recipe: Recipe, sample: Sample, posterior: LabelPosterior | None) -> FittedCandidate:
    """Fit the recipe on those rows of `sample` that it asks for. `posterior` holds the corrected labels."""
    if recipe.rows == "corrected":
        assert posterior is not None  # Such a candidate is refused if there is no label model.
        return _fit_on_corrected_labels(recipe, sample, posterior)
    if isinstance(recipe.estimator, FrozenEstimator):
        return _fit_with_source_model(recipe, sample)
    if recipe.rows == "target" and getattr(recipe.estimator, "source_model", None) is not None:
        return _fit_with_source_model(recipe, sample)
    return _fit_on_given_labels(recipe, sample)


def corrects_a_source_model(model: Learner) -> bool:
    """Return whether a fitted model is a model of the source plus a correction."""
    return isinstance(model, ResidualEstimator) and model.source_model_ is not None


def _fit_on_given_labels(recipe: Recipe, sample: Sample) -> FittedCandidate:
    if isinstance(recipe.estimator, ResidualEstimator) and recipe.rows == "all":
        # The recipe keeps the model of the source, so that the folds need not fit it again.
        recipe = attrs.evolve(recipe, estimator=recipe.estimator.with_fitted_source(sample))
    rows = sample.indices("target" if recipe.rows == "target" else "all")
    train = sample.take(rows)
    if sample.classes is not None and (train.y == train.y[0]).all():
        model: Learner = OneClass(train.y[:1])
    else:
        model = fit_on_sample(clone_learner(recipe.estimator), train)

    relevance = _row_shares(model, sample, rows)
    weighs_source_rows = bool(relevance[~sample.domains.is_target].any())
    return FittedCandidate(
        recipe=recipe,
        model=model,
        sharpening=_sharpening(recipe, relevance, sample),
        relevance=relevance,
        uses_source=weighs_source_rows or corrects_a_source_model(model),
    )


def _fit_with_source_model(recipe: Recipe, sample: Sample) -> FittedCandidate:
    """Take a fitted source model as it is, or fit a model that builds on one on the target rows."""
    rows = sample.indices("target")
    model = recipe.estimator
    if not isinstance(model, FrozenEstimator):
        model = fit_on_sample(clone_learner(model), sample.take(rows))

    # Only a residual estimator says how much the target rows count beside the source model.
    relevance = np.zeros(sample.n_rows)
    if isinstance(model, ResidualEstimator):
        relevance = _row_shares(model, sample, rows) * (1 - model.source_share_)
    return FittedCandidate(
        recipe=recipe,
        model=model,
        sharpening=_sharpening(recipe, relevance, sample),
        relevance=relevance,
        uses_source=True,
        brings_source_model=True,
    )


def _fit_on_corrected_labels(recipe: Recipe, sample: Sample, posterior: LabelPosterior) -> FittedCandidate:
    model, relevance = fit_corrected(clone_learner(recipe.estimator), sample, posterior)
    sharpening = Sharpening()
    if recipe.sharpnesses:
        # The corrected labels are of one domain, so the class frequencies need no moving.
        log_frequencies = np.log((relevance @ posterior.outputs).clip(min=1e-12))
        sharpening = Sharpening(log_frequencies, log_frequencies, recipe.sharpnesses)
    return FittedCandidate(
        recipe=recipe, model=model, sharpening=sharpening, relevance=relevance, uses_source=True
    )


def _row_shares(model: Learner, sample: Sample, rows: Indices) -> Floats:
    """Return each row's share of the weight of a model fitted on `rows`: as it says, or as it was given."""
    weights = getattr(final_step(model), "row_relevance_", ())
    if np.shape(weights) != rows.shape:
        weights = sample.mass[rows]
    shares = np.zeros(sample.n_rows)
    shares[rows] = weights
    return shares / float(shares.sum())


def _sharpening(recipe: Recipe, relevance: Floats, sample: Sample) -> Sharpening:
    if not recipe.sharpnesses:
        return Sharpening()
    return Sharpening.fit(relevance, sample, recipe.sharpnesses)
