"""Every default of the automatic estimators. They were chosen on development tasks."""

from collections.abc import Mapping
from typing import Literal

import attrs
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from weightkit import learners, parts, rules, schemes
from weightkit.core import Learner, Task
from weightkit.estimators.auto.averaging import (
    Averaging,
    ExponentialAveraging,
    PosteriorAveraging,
    StackedAveraging,
)
from weightkit.estimators.auto.calibration import TemperatureScaling
from weightkit.estimators.auto.screening import ScreenedSources
from weightkit.estimators.auto.words import WordFeatures
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.residual.domain_columns import DomainColumns
from weightkit.estimators.residual.estimators import ResidualTransferClassifier, ResidualTransferRegressor
from weightkit.estimators.residual.source_ensemble import boosted_trees, linear_model
from weightkit.registry import Candidate
from weightkit.scheme import Scheme

TARGET_ONLY = "target_only"
SOURCE_MODEL = "source model"
"""The name of the user's source model, both as a candidate and as a source."""

LEAST_MEAN_WEIGHT = 0.1
"""Sample weights with a lower mean are too small to be counts of rows."""
MIN_UNITS = 5
"""With fewer independent target rows, held-out losses are too noisy to give a verdict or choose a penalty."""
MIN_LONE_UNITS = 20
"""With fewer independent rows and no source, the plain learner is the only candidate."""
NEGLIGIBLE_WEIGHT = 0.005
"""A candidate with less than this fraction of the largest weight is dropped."""

AVERAGING_OF_MIX: Averaging = PosteriorAveraging(concentration=20.0, distrust=0.1)
"""For the default mix of candidates."""
AVERAGING: dict[Task, Averaging] = {
    "classification": ExponentialAveraging(),
    "regression": StackedAveraging(),
}
"""For one learner's fits, and for the user's own candidates."""
CALIBRATION = TemperatureScaling()
CALIBRATION_AFTER_SHARPENING = TemperatureScaling(min_gain=3.0)
"""For schemes on a penalised learner alone, where the choice among sharpnesses has calibrated already."""

TARGET_SHARES = {"classification": (0.3, 0.6, 0.9), "regression": (0.3, 0.9)}
"""The target's shares of the weight that the learner is tried at, besides all of it and pooling."""
PENALTY_FACTORS = {"long rows": (1, 10, 100), "short rows": (1, 0.1, 0.01), "unknown scale": (1, 10, 0.1)}
"""The multiples of its own penalty that a penalised learner is tried at."""
SHORT_ROWS = 3.0
"""Rows are short if the columns' variances sum to less."""
SHARPNESSES = (1.0, 3.0, 9.0)
"""The powers that a penalised learner's probabilities are tried at. See `Sharpening`."""
PENALISED = frozenset(
    {"Logistic", "LogisticRegression", "Ridge", "RidgeClassifier", "KernelRidge", "HuberRegressor"}
    | {"SVC", "SVR", "NuSVR", "LinearSVC", "LinearSVR", "SGDClassifier", "SGDRegressor"}
    | {"BernoulliNB", "CategoricalNB", "ComplementNB", "MultinomialNB"}
)
"""Learners whose penalty is varied by scaling the weights."""
PENALISED_BY_ALPHA = frozenset(
    {"ElasticNet", "LassoLars", "MLPClassifier", "MLPRegressor", "QuantileRegressor"}
    | {"GammaRegressor", "PoissonRegressor", "TweedieRegressor"}
)
"""Learners that normalise their weights, so that their ``alpha`` itself has to be varied."""

GAPBOOST_ROUNDS = {"classification": 90, "regression": 75}
LINEAR_SOURCE_PRIOR = {"classification": 0.15, "regression": 0.25}
"""The total prior, in the mix, of the linear models that use the source."""
LINEAR_TARGET_ONLY_PRIOR = {"classification": 0.4, "regression": 0.15}
"""The total prior, in the mix, of the linear models that do not."""
NEEDLESS_IN_MIX = ("target share 0.9", "penalty x100")
"""In the mix, a fit to the source with one of these in its name takes time and adds nothing."""

_RESIDUAL = {"classification": ResidualTransferClassifier, "regression": ResidualTransferRegressor}
_FOREST = {"classification": ExtraTreesClassifier, "regression": ExtraTreesRegressor}


def weightings(task: Task, n_sources: int) -> dict[str, Scheme]:
    """Return single fits of a learner, from target-only to pooled."""
    found = {TARGET_ONLY: schemes.target_only()}
    if n_sources == 0:
        return found
    found["pooled"] = schemes.pooled()
    found |= {f"target share {share}": schemes.fixed_share(share) for share in TARGET_SHARES[task]}
    if task == "regression":
        found["matched source"] = attrs.evolve(schemes.pooled(), initial=parts.MatchedSource())
    if n_sources > 1:
        found["trusted sources"] = attrs.evolve(
            schemes.fixed_share(0.3),
            rules={"trust": rules.SourceTrust(), "hold": rules.HoldShares()},
            stop=parts.AfterRounds(2),
            combiner=parts.LastMember(),
        )
    return found


def weighting_prior(scheme: Scheme, penalty_factor: float, task: Task) -> float:
    """Return a single fit's prior: highest for middling target shares, or in a regression for target-only."""
    share = 0.0
    if isinstance(scheme.initial, parts.TargetShare):
        share = scheme.initial.share
    if task == "classification":
        return 4.0 if 0 < share < 0.75 else 1.0
    # In a regression a bad fit costs more, so the prior also falls as the penalty leaves the learner's own.
    prior = min(penalty_factor, 1 / penalty_factor)
    if share == 1:
        prior *= 10.0
    return prior


def linear_candidates(single_fits: Mapping[str, Candidate], task: Task) -> dict[str, Candidate]:
    """Return the default learner's single fits as they enter the mix: fewer, and with lower priors."""
    target_only, with_source = {}, {}
    for name, candidate in single_fits.items():
        if name.startswith(TARGET_ONLY):
            target_only[name] = candidate
        elif not any(part in name for part in NEEDLESS_IN_MIX):
            with_source[name] = candidate
    scaled = _with_total_prior(target_only, LINEAR_TARGET_ONLY_PRIOR[task])
    scaled |= _with_total_prior(with_source, LINEAR_SOURCE_PRIOR[task])
    return {name: scaled[name] for name in single_fits if name in scaled}


def _with_total_prior(candidates: Mapping[str, Candidate], wanted: float) -> dict[str, Candidate]:
    total = sum(each.prior for each in candidates.values())
    return {name: attrs.evolve(each, prior=each.prior * wanted / total) for name, each in candidates.items()}


def boosted_candidates(task: Task, rows_per_column: float) -> dict[str, Candidate]:
    """Return `gradient_gapboost`, and randomised trees that start from a linear model."""
    return {
        "gradient_gapboost": _gapboost(task, rows_per_column),
        "trees on a linear model": _trees_on_a_linear_model(task),
    }


def _gapboost(task: Task, rows_per_column: float) -> Candidate:
    if task == "regression":
        learning_rate, highest_prior = 0.12, 0.6
    else:
        learning_rate, highest_prior = 0.1, 1.5
    scheme = attrs.evolve(schemes.gradient_gapboost(), initial=ScreenedSources(encode=True))
    model = scheme_estimator(scheme, task, n_estimators=GAPBOOST_ROUNDS[task], learning_rate=learning_rate)
    # Trees that start from nothing need many rows for each column, so the prior grows with those.
    prior = min(0.3 * max(rows_per_column / 50, 1), highest_prior)
    return Candidate(model, prior, encode=False, kind="boosted trees")


def _trees_on_a_linear_model(task: Task) -> Candidate:
    if task == "regression":
        target_weight, n_rounds = 3.0, 90
    else:
        target_weight, n_rounds = 2.0, 70
    scheme = attrs.evolve(schemes.gradient_pooled(), initial=ScreenedSources(target_weight))
    start = DomainColumns(linear_model(task, 3.0))
    model = boosted_trees(task, scheme, n_rounds, init=start, extra_trees=True)
    return Candidate(model, 0.3, encode=True, kind="boosted trees")


def corrected_source_candidates(task: Task) -> dict[str, Candidate]:
    """Return models of the source rows with a correction fitted on the target."""
    model = _RESIDUAL[task](encode=False)
    prior = 0.6 if task == "regression" else 0.3
    return {"corrected source": Candidate(model, prior, encode=True, kind="corrected source model")}


def source_model_candidates(task: Task, model: FrozenEstimator) -> dict[str, Candidate]:
    """Return the user's source model, with a correction and without."""
    corrected = _RESIDUAL[task](source_model=model)
    return {
        "corrected source model": Candidate(
            corrected, 0.9, rows="target", encode=False, kind="corrected source model"
        ),
        SOURCE_MODEL: Candidate(model, 0.25, rows="target", encode=False, kind="source model as it is"),
    }


def target_only_candidates(task: Task, n_target: int) -> dict[str, Candidate]:
    """Return the models, other than linear ones, for when the source is of no use."""
    smooth = _RESIDUAL[task](encode=False)  # With no source, it is its Gaussian process alone.
    forest = _FOREST[task](40, min_samples_leaf=max(2, n_target // 500), max_features=0.5)
    return {
        "target-only smooth": Candidate(smooth, 0.45, rows="target", encode=True, kind="smooth model"),
        "target-only forest": Candidate(forest, 0.3, rows="target", encode=True, kind="forest"),
    }


def target_tree_candidates(task: Task) -> dict[str, Candidate]:
    """Return small boosted trees on the target rows, for when `gradient_gapboost` goes with the source."""
    min_leaf_weight = 4.0 if task == "regression" else 0.5
    tree = learners.Tree(4, min_leaf_weight=min_leaf_weight, l2=2.0, max_features=0.5)
    model = scheme_estimator("gradient_pooled", task, tree, n_estimators=40, learning_rate=0.1)
    return {"target-only trees": Candidate(model, 0.45, rows="target", encode=True, kind="boosted trees")}


def word_candidates(task: Task, has_source_rows: bool) -> dict[str, Candidate]:
    """Return linear models of all the words of a table with free text."""
    candidates = {"target-only words": _of_words(task, schemes.target_only(), rows="target")}
    if has_source_rows:
        pooled = attrs.evolve(schemes.pooled(), initial=parts.TargetWeight(3.0))
        candidates["words"] = _of_words(task, pooled, rows="all")
    return candidates


def _of_words(task: Task, scheme: Scheme, rows: Literal["all", "target"]) -> Candidate:
    model = make_pipeline(WordFeatures(), scheme_estimator(scheme, task, linear_model(task, 3.0)))
    return Candidate(model, 3.0, rows=rows, encode=False, kind="linear model of words")


def category_candidates(task: Task, has_source_rows: bool, encoder: Learner) -> dict[str, Candidate]:
    """Return linear models of all the categories, which `encoder` gives as sparse columns."""
    candidates = {"target-only categories": _of_categories(task, schemes.target_only(), encoder, "target")}
    if has_source_rows:
        candidates["categories"] = _of_categories(task, schemes.pooled(), encoder, "all")
    return candidates


def _of_categories(task: Task, scheme: Scheme, encoder: Learner, rows: Literal["all", "target"]) -> Candidate:
    model = make_pipeline(encoder, scheme_estimator(scheme, task))
    return Candidate(model, 0.3, rows=rows, encode=False, kind="linear model")
