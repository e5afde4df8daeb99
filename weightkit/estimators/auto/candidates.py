"""Choosing the candidates of an automatic fit. Nothing is fitted here."""

from typing import Any

import attrs
from sklearn.frozen import FrozenEstimator

from weightkit import schemes
from weightkit.core import DataError, SchemeError
from weightkit.core.folds import count_units
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.categories import linear_encoder, wide_columns
from weightkit.estimators.auto.corrected_labels import corrected_learner, corrected_mix
from weightkit.estimators.auto.fitting import runs_on_learner
from weightkit.estimators.auto.mode import Mode
from weightkit.estimators.auto.plan import Plan
from weightkit.estimators.auto.single_fits import single_fits
from weightkit.estimators.auto.words import text_columns
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.registry import Candidate


def choose_candidates(
    plan: Plan,
    own: dict[str, Candidate],
    extra: dict[str, Candidate],
    *,
    source_model: FrozenEstimator | None,
    penalties: Any,
) -> dict[str, Candidate]:
    """Return the candidates by name: the source model's, the user's or the defaults, and the extra ones."""
    candidates: dict[str, Candidate] = {}
    if source_model is not None:
        candidates |= defaults.source_model_candidates(plan.sample.task, source_model)

    if plan.mode is Mode.OWN:
        candidates |= own
    elif plan.mode is Mode.PLAIN:
        candidates[defaults.TARGET_ONLY] = Candidate(schemes.target_only())
    elif plan.mode is Mode.ONE_LEARNER:
        candidates |= single_fits(plan.learner, plan.learner_sample, penalties)
        candidates |= _of_corrected_labels(plan)
    else:
        candidates |= _default_mix(plan, penalties, has_source_model=source_model is not None)
        candidates |= _of_corrected_labels(plan)

    for name, candidate in extra.items():
        if name in candidates:
            raise SchemeError(f"The name {name!r} is taken. Rename that one of the extra_candidates.")
        candidates[name] = candidate
    if plan.mode is Mode.MIXED:
        candidates = {name: _marked_as_encoded(each) for name, each in candidates.items()}

    corrected = {name: each for name, each in candidates.items() if each.rows == "corrected"}
    if corrected and plan.label_model is None:
        raise DataError(
            f"The candidate {next(iter(corrected))!r} learns from corrected labels. That takes a table, "
            "source rows, and side={'first_label': values} with the target rows' labels before the check."
        )
    if plan.has_doubted_checks:
        # The others would take the doubted rows for a sample of the target. The label model allows for that.
        return corrected or _of_corrected_labels(plan)
    return candidates


def _default_mix(plan: Plan, penalties: Any, *, has_source_model: bool) -> dict[str, Candidate]:
    """Return every default kind of model that these rows can support."""
    sample, task, encoder = plan.sample, plan.sample.task, plan.encoding.encoder
    assert encoder is not None  # The mix always has its table encoded.
    has_source_rows = bool(sample.domains.source_names)
    has_only_a_source_model = has_source_model and not has_source_rows
    has_trees = why_no_trees() is None

    mix = defaults.linear_candidates(single_fits(plan.learner, plan.learner_sample, penalties), task)
    if has_trees and not has_only_a_source_model:
        mix |= defaults.boosted_candidates(task, rows_per_column=sample.n_rows / encoder.n_features_in_)
    if has_source_rows:
        mix |= defaults.corrected_source_candidates(task)
    if count_units(sample) >= defaults.MIN_UNITS:
        mix |= defaults.target_only_candidates(task, n_target=len(sample.indices("target")))
        if has_trees:
            mix |= defaults.target_tree_candidates(task)
    if text_columns(encoder):
        mix |= defaults.word_candidates(task, has_source_rows)
    if wide := wide_columns(encoder):
        sparse_encoder = linear_encoder(encoder.n_features_in_, wide)
        mix |= defaults.category_candidates(task, has_source_rows, sparse_encoder)
    return mix


def _marked_as_encoded(candidate: Candidate) -> Candidate:
    """Note that a scheme on the mix's learner gets the encoded X, so that it does when it is reused."""
    if candidate.encode is None and runs_on_learner(candidate):
        return attrs.evolve(candidate, encode=True)
    return candidate


def _of_corrected_labels(plan: Plan) -> dict[str, Candidate]:
    """Return the default models of the corrected labels; none without a label model."""
    if plan.label_model is None:
        return {}
    if plan.mode is not Mode.MIXED:
        return corrected_learner()
    encoder = plan.encoding.encoder
    has_text = encoder is not None and bool(text_columns(encoder))
    return corrected_mix(plan.sample.task, has_text=has_text, has_doubted_checks=plan.has_doubted_checks)
