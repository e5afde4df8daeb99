"""From an automatic estimator's parameters to its candidates, by name."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs
from sklearn.base import is_classifier

from weightkit import parts, schemes
from weightkit.core import Features, Learner, Sample, SchemeError, Task
from weightkit.core.folds import count_units
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.defaults import TARGET_ONLY
from weightkit.estimators.auto.penalties import declared_variants, is_penalised, penalty_factors
from weightkit.estimators.boosting import BoostingClassifier, BoostingRegressor
from weightkit.estimators.gradient.estimators import GradientTransferClassifier, GradientTransferRegressor
from weightkit.estimators.resolve import check_learner_task
from weightkit.registry import Candidate, default_registry
from weightkit.scheme import Scheme

Candidates: TypeAlias = Mapping[str, Any] | Iterable[Any]


def named_candidates(candidates: Candidates, task: Task) -> dict[str, Candidate]:
    """Resolve the user's candidates, and add target-only if it is not among them."""
    if isinstance(candidates, str) or hasattr(candidates, "fit") or not isinstance(candidates, Iterable):
        raise SchemeError(
            f"candidates must be a list or a mapping; got {candidates!r:.80}. Wrap it in a list."
        )
    if not isinstance(candidates, Mapping):
        listed = [each if isinstance(each, Candidate) else Candidate(each) for each in candidates]
        candidates = {
            each.estimator if isinstance(each.estimator, str) else f"candidate {n}": each
            for n, each in enumerate(listed, 1)
        }
    named = {name: _resolved(each, task) for name, each in candidates.items()}
    baseline = schemes.target_only()
    # The defaults, passed back in, hold it under another trainer.
    given = named[TARGET_ONLY].estimator if TARGET_ONLY in named else baseline
    if not isinstance(given, Scheme) or attrs.evolve(given, trainer=baseline.trainer) != baseline:
        raise SchemeError(f"The name {TARGET_ONLY!r} is kept for the plain baseline. Rename that candidate.")
    has_baseline = any(each.estimator == baseline for each in named.values())
    return named if has_baseline else {TARGET_ONLY: Candidate(baseline), **named}


def _resolved(given: Any, task: Task) -> Candidate:
    candidate = given if isinstance(given, Candidate) else Candidate(given)
    if isinstance(candidate.estimator, str):
        found = default_registry().candidate(candidate.estimator)
        options = {
            field.name: getattr(candidate, field.name)
            for field in attrs.fields(Candidate)
            if field.kw_only and getattr(candidate, field.name) != field.default
        }
        return _resolved(attrs.evolve(found, prior=found.prior * candidate.prior, **options), task)
    if isinstance(candidate.estimator, Scheme):
        candidate.estimator.check_task(task)
    else:
        check_learner_task(candidate.estimator, task)
    return candidate


def learner_candidates(learner: Learner, sample: Sample, X: Features, penalties: Any) -> dict[str, Candidate]:
    """Return single fits of one learner on `X`, from target-only to pooled, at several penalties."""
    task, weightings = sample.task, defaults.weightings(sample.task, len(sample.domains.source_names))
    if not sample.domains.source_names:
        weightings = {TARGET_ONLY: weightings[TARGET_ONLY]}
    if count_units(sample) < defaults.MIN_UNITS:
        return {name: Candidate(scheme) for name, scheme in weightings.items()}
    variants = list(declared_variants(learner, penalties, X))
    candidates = {}
    for factor in penalty_factors(learner, X) if is_penalised(learner) and not variants else (1,):
        for stem, base in weightings.items():
            scheme = attrs.evolve(base, trainer=parts.Weighted(effective_size=True, scale=1 / factor))
            name = stem if factor == 1 else f"{stem}, penalty x{factor}"
            candidates[name] = Candidate(scheme, defaults.weighting_prior(base, factor, task))
    for suffix, variant in variants:
        for stem, base in weightings.items():
            scheme = attrs.evolve(base, trainer=parts.Weighted(effective_size=True))
            booster = scheme_estimator(scheme, variant, task, n_estimators=20)
            candidates[f"{stem}, {suffix}"] = Candidate(booster, candidates[stem].prior, encode=False)
    return candidates


def beside_other_kinds(linear: Mapping[str, Candidate], task: Task) -> dict[str, Candidate]:
    """Scale the priors of `learner_candidates` to their total among the default kinds."""
    scaled: dict[str, Candidate] = {}
    for uses_source, total in defaults.LINEAR_PRIORS[task].items():
        side = {name: each for name, each in linear.items() if name.startswith(TARGET_ONLY) != uses_source}
        own_total = sum(each.prior for each in side.values())
        scaled |= {
            name: attrs.evolve(each, prior=each.prior * total / own_total) for name, each in side.items()
        }
    return {name: scaled[name] for name in linear}


def scheme_estimator(scheme: Scheme, learner: Learner, task: Task, n_estimators: int) -> Learner:
    """Return the estimator that runs `scheme`. A gradient scheme has its own rounds, and no classifier."""
    if scheme.is_stagewise:
        kind = GradientTransferRegressor if task == "regression" else GradientTransferClassifier
        return kind(scheme, None if learner is None or is_classifier(learner) else learner)
    booster = BoostingRegressor if task == "regression" else BoostingClassifier
    return booster(scheme, learner, n_estimators=n_estimators)
