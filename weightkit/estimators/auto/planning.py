"""What an automatic fit will try: its candidates, how each is fitted, and how they are averaged."""

from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator

from weightkit import schemes
from weightkit.core import DataError, Features, Learner, Sample
from weightkit.core.folds import count_units
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.cross_validation import Job, seeded
from weightkit.estimators.auto.mix import (
    Candidates,
    beside_other_kinds,
    learner_candidates,
    named_candidates,
    scheme_estimator,
)
from weightkit.estimators.auto.penalties import is_penalised
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import is_table
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.registry import Candidate
from weightkit.scheme import Scheme
from weightkit.tables import TableEncoder
from weightkit.utils.validation import numeric


@attrs.frozen(eq=False)
class Plan:
    """The candidates of one automatic fit, and the rows as each of them gets them.

    Attributes
    ----------
    encoded : array or None
        X through `encoder`, if any candidate may need that.
    is_raw : bool
        Whether X is a table that holds more than finite numbers.
    has_kinds : bool
        Whether the candidates are the default ones of several kinds.
    """

    candidates: dict[str, Candidate]
    learner: Learner
    is_default_learner: bool
    learner_is_encoded: bool
    encoder: TableEncoder | None
    encoded: Features
    is_raw: bool
    has_kinds: bool
    warnings: list[str]

    def job(self, candidate: Candidate, sample: Sample, n_estimators: int, seed: int) -> Job:
        """Return how to fit a candidate."""
        estimator, encode, on_target_rows = candidate.estimator, candidate.encode, candidate.rows == "target"
        sharpnesses: tuple[float, ...] = ()
        if isinstance(estimator, Scheme) and estimator.is_stagewise:
            learner = None if self.is_default_learner else self.learner
            estimator = scheme_estimator(estimator, learner, sample.task, n_estimators).set_params(
                random_state=seed
            )
        elif isinstance(estimator, Scheme):
            estimator = scheme_estimator(estimator, self.learner, sample.task, n_estimators).set_params(
                random_state=seed
            )
            encode = self.learner_is_encoded if encode is None else encode
            if sample.classes is not None:
                sharpnesses = defaults.SHARPNESSES if is_penalised(self.learner) else (1.0,)
        else:
            estimator = seeded(estimator, seed)
        may_encode = encode is None and self.is_raw and self.encoder is not None
        return Job(estimator, on_target_rows, bool(encode), may_encode, sharpnesses)

    def kind(self, name: str) -> str:
        """Return the kind of model that the report counts a candidate under."""
        candidate = self.candidates[name]
        if candidate.kind is not None:
            return candidate.kind
        if not isinstance(candidate.estimator, Scheme):
            return type(final_step(candidate.estimator)).__name__
        if candidate.estimator.is_stagewise:
            return "gradient boosting"
        return "linear model" if self.is_default_learner else type(final_step(self.learner)).__name__


def make_plan(
    sample: Sample,
    given: Candidates | None,
    learner: Learner,
    *,
    is_default_learner: bool,
    penalties: Any,
    source_model: FrozenEstimator | None,
) -> Plan:
    """Resolve an automatic estimator's parameters for these rows."""
    task, has_source_rows = sample.task, bool(sample.domains.source_names)
    has_source = has_source_rows or source_model is not None
    has_kinds = given is None and is_default_learner and has_source and is_table(sample.X)
    candidates = {} if given is None else named_candidates(given, task)
    is_raw = numeric(sample.X) is None and (is_table(sample.X) or getattr(sample.X, "ndim", 1) == 2)
    learner_is_encoded = has_kinds or (is_default_learner and is_raw)
    encoder = encoded = None
    if learner_is_encoded or any(
        each.encode or (is_raw and each.encode is None and not isinstance(each.estimator, Scheme))
        for each in candidates.values()
    ):
        encoder = TableEncoder()
        encoded = encoder.fit_transform(sample.X)
        if is_raw and not abs(encoded).max() and pd.isna(np.asarray(sample.X)).all():
            raise DataError("Every value of X is missing (NaN). Pass columns that hold values.")

    warnings = []
    if not has_source:
        others = {name: each for name, each in candidates.items() if not isinstance(each.estimator, Scheme)}
        candidates = {defaults.TARGET_ONLY: Candidate(schemes.target_only()), **others}
        warnings.append(
            "There are no source rows, so every row was taken for the target and nothing was transferred. "
            "Pass sample_domain to fit, or a source_model."
        )
    elif given is None:
        candidates = learner_candidates(
            learner, sample, encoded if learner_is_encoded else sample.X, penalties
        )
    if has_kinds:
        candidates = beside_other_kinds(candidates, task)
        if has_source_rows:
            problem = why_no_trees()
            warnings += [] if problem is None else [problem]
            candidates |= defaults.boosted_candidates(task) if problem is None else {}
            candidates |= defaults.corrected_source_candidates(task)
        if count_units(sample) >= defaults.MIN_UNITS:
            candidates |= defaults.target_only_candidates(task, len(sample.indices("target")))
    if source_model is not None:
        candidates = defaults.source_model_candidates(task, source_model) | candidates
    return Plan(
        candidates,
        learner,
        is_default_learner,
        learner_is_encoded,
        encoder,
        encoded,
        is_raw,
        has_kinds,
        warnings,
    )
