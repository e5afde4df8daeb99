"""From an automatic estimator's parameters to its candidates, and to the estimator that runs each."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from weightkit import learners, schemes
from weightkit.core import DataError, Learner, Sample, SchemeError, Task
from weightkit.core.folds import count_units, why_too_few_checks
from weightkit.core.validation import numeric
from weightkit.engine.adapter import clone_learner, seed_learner
from weightkit.estimators.auto import defaults
from weightkit.estimators.auto.corrected_labels import LabelModel, corrected_candidates, has_pairs
from weightkit.estimators.auto.defaults import TARGET_ONLY
from weightkit.estimators.auto.single_fits import is_penalised, single_fits
from weightkit.estimators.auto.words import text_columns
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.protocol import final_step
from weightkit.estimators.residual.estimators import is_table
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.estimators.resolve import check_learner_task
from weightkit.registry import Candidate, default_registry
from weightkit.scheme import Scheme
from weightkit.tables.encoding.encoder import TableEncoder

Candidates: TypeAlias = Mapping[str, Any] | Iterable[Any]


class CandidateSet:
    """The candidates of one automatic fit, and the rows as they get them.

    Attributes
    ----------
    by_name : dict from name to Candidate
    of_the_user : set of str
        The names of those that are no defaults.
    has_default_kinds : bool
        Whether they are the default mix of trees, linear models, corrected source models and so on.
    encoder : TableEncoder or None
        None if no candidate may need it.
    encoded : Sample
        `sample` with X through `encoder`, if there is one.
    learner_sample : Sample
        Whichever of the two the learner gets.
    label_model : LabelModel or None
        None unless checked rows have a first label. If they were chosen for their doubt, the only candidates
        are those of the corrected labels.
    warnings : list of str
    """

    def __init__(
        self,
        sample: Sample,
        given: Candidates | None,
        learner: Learner,
        *,
        extra: Candidates | None,
        is_default_learner: bool,
        n_estimators: int,
        penalties: Any,
        source_model: FrozenEstimator | None,
        seed: int,
    ) -> None:
        self.sample = sample
        self.learner = learner
        self.warnings: list[str] = []
        self._is_default_learner = is_default_learner
        self._n_estimators = n_estimators
        self._seed = seed
        X, task = sample.X, sample.task
        has_source = bool(sample.domains.source_names) or source_model is not None
        chosen = {} if given is None else _with_baseline(_named_candidates(given, task, "candidate"))
        added = {} if extra is None else _named_candidates(extra, task, "extra candidate")
        is_plain = not has_source and (
            not is_default_learner or count_units(sample) < defaults.MIN_LONE_UNITS
        )
        wants_kinds = given is None or defaults.holds_default_kind(chosen, task)
        self.has_default_kinds = wants_kinds and is_default_learner and is_table(X) and not is_plain

        # A raw table holds more than finite numbers.
        self._is_raw = numeric(X) is None and (is_table(X) or getattr(X, "ndim", 1) == 2)
        self._learner_is_encoded = self.has_default_kinds or (is_default_learner and self._is_raw)
        self.encoder = TableEncoder() if self._needs_encoder([*chosen.values(), *added.values()]) else None
        self.encoded = sample if self.encoder is None else self._encode(self.encoder)
        self.learner_sample = self.encoded if self._learner_is_encoded else sample

        self.label_model = LabelModel(sample, seed) if has_pairs(sample) else None
        self._single_fits = {TARGET_ONLY: Candidate(schemes.target_only())}
        if not is_plain:
            self._single_fits = single_fits(learner, sample, self.learner_sample.X, penalties)
        if self.has_default_kinds:
            self._single_fits = defaults.beside_other_kinds(self._single_fits, task)
        usual = self._single_fits | self._other_kinds(has_source)
        self.of_the_user = (chosen.keys() - usual.keys()) | added.keys()
        if given is None:
            chosen = usual
            chosen |= {} if self.label_model is None else self._corrected()
        if source_model is not None:
            chosen = defaults.source_model_candidates(task, source_model) | chosen
        if taken := [name for name in added if name in chosen]:
            raise SchemeError(f"The name {taken[0]!r} is taken. Rename that one of the extra_candidates.")
        self.by_name = {name: self._with_default_prior(name, each) for name, each in chosen.items()} | added
        corrected = {name: each for name, each in self.by_name.items() if each.rows == "corrected"}
        if corrected and self.label_model is None:
            raise DataError(
                f"The candidate {next(iter(corrected))!r} learns from corrected labels. That takes a table, "
                "source rows, and side={'first_label': values} with the target rows' labels before the check."
            )
        if self.has_doubted_checks:
            self.by_name = corrected or self._corrected()
        if not has_source:
            self.warnings.append(
                "There are no source rows, so every row was taken for the target and nothing was "
                "transferred. Pass sample_domain to fit, or a source_model."
            )

    @property
    def has_doubted_checks(self) -> bool:
        """Whether the target rows were checked for their doubt, and so cannot score a model."""
        if self.label_model is None:
            return False
        are_too_few_random = bool(why_too_few_checks(self.sample, defaults.MIN_UNITS))
        return are_too_few_random or self.label_model.has_doubted_checks

    def as_attributes(self) -> tuple[dict[str, Scheme], dict[str, Candidate]]:
        """Return the bare schemes, and every candidate that a bare scheme would not bring back."""
        bare = {
            name: each.estimator for name, each in self.by_name.items() if isinstance(each.estimator, Scheme)
        }
        return bare, {
            name: each
            for name, each in self.by_name.items()
            if name not in bare or self._with_default_prior(name, Candidate(bare[name])) != each
        }

    def runnable(self, candidate: Candidate) -> Candidate:
        """Return the candidate with a seeded estimator. `encode` stays None only if both are to be tried."""
        estimator, encode, task = candidate.estimator, candidate.encode, self.sample.task
        if isinstance(estimator, Scheme) and estimator.is_stagewise:
            # Gradient boosting has its own rounds, and its own learner unless the user gave a regressor.
            learner = None if self._is_default_learner or is_classifier(self.learner) else self.learner
            estimator = scheme_estimator(estimator, task, learner, random_state=self._seed)
        elif isinstance(estimator, Scheme):
            estimator = scheme_estimator(
                estimator, task, self.learner, n_estimators=self._n_estimators, random_state=self._seed
            )
            encode = self._learner_is_encoded if encode is None else encode
        elif not isinstance(estimator, FrozenEstimator):
            estimator = _seeded_copy(estimator, self._seed)
        if encode is None and not (self._is_raw and self.encoder is not None):
            encode = False
        return attrs.evolve(candidate, estimator=estimator, encode=encode)

    def sharpnesses(self, candidate: Candidate) -> tuple[float, ...]:
        """Return the sharpnesses that its probabilities enter the average at; none to leave them alone."""
        scheme = candidate.estimator
        if candidate.rows == "corrected" and isinstance(scheme, learners.Logistic):
            return defaults.SHARPNESSES
        if self.sample.classes is None or not isinstance(scheme, Scheme) or scheme.is_stagewise:
            return ()
        return defaults.SHARPNESSES if is_penalised(self.learner) else (1.0,)

    def kind(self, name: str) -> str:
        """Return the kind of model that the report counts a candidate under."""
        candidate = self.by_name[name]
        if candidate.kind is not None:
            return candidate.kind
        if not isinstance(candidate.estimator, Scheme):
            return type(final_step(candidate.estimator)).__name__
        if candidate.estimator.is_stagewise:
            return "gradient boosting"
        return "linear model" if self._is_default_learner else type(final_step(self.learner)).__name__

    def _needs_encoder(self, given: list[Candidate]) -> bool:
        return self._learner_is_encoded or any(
            each.encode or (self._is_raw and each.encode is None and not is_scheme(each)) for each in given
        )

    def _encode(self, encoder: TableEncoder) -> Sample:
        X = encoder.fit(self.sample.X).encode(self.sample.X)
        if self._is_raw and not abs(X).max() and pd.isna(np.asarray(self.sample.X)).all():
            raise DataError("Every value of X is missing (NaN). Pass columns that hold values.")
        return attrs.evolve(self.sample, X=X)

    def _with_default_prior(self, name: str, candidate: Candidate) -> Candidate:
        """Return the default candidate of this name if `candidate` is its bare scheme, passed back in."""
        default = self._single_fits.get(name)
        return default if default is not None and candidate == Candidate(default.estimator) else candidate

    def _corrected(self) -> dict[str, Candidate]:
        return corrected_candidates(
            self.sample.task,
            has_default_kinds=self.has_default_kinds,
            has_text=self.encoder is not None and bool(text_columns(self.encoder)),
            has_doubted_checks=self.has_doubted_checks,
        )

    def _other_kinds(self, has_source: bool) -> dict[str, Candidate]:
        """Return the default candidates that are not the learner's single fits."""
        if not self.has_default_kinds or self.encoder is None:
            return {}
        sample, task = self.sample, self.sample.task
        found: dict[str, Candidate] = {}
        has_source_rows, no_trees = bool(sample.domains.source_names), why_no_trees()
        if no_trees:
            self.warnings.append(no_trees)
        elif has_source_rows or not has_source:
            found |= defaults.boosted_candidates(task, sample.n_rows / self.encoder.n_features_in_)
        if has_source_rows:
            found |= defaults.corrected_source_candidates(task)
        if count_units(sample) >= defaults.MIN_UNITS:
            found |= defaults.target_only_candidates(task, len(sample.indices("target")))
            found |= {} if no_trees else defaults.target_tree_candidates(task)
        if text_columns(self.encoder):
            found |= defaults.word_candidates(task, has_source_rows)
        return found


def is_scheme(candidate: Candidate) -> bool:
    """Return whether the candidate is a scheme, as opposed to an estimator."""
    return isinstance(candidate.estimator, Scheme)


def _named_candidates(candidates: Candidates, task: Task, noun: str) -> dict[str, Candidate]:
    """Resolve the user's candidates. One without a name is called `noun` and its position."""
    if isinstance(candidates, str) or hasattr(candidates, "fit") or not isinstance(candidates, Iterable):
        raise SchemeError(
            f"The {noun}s must be a list or a mapping; got {candidates!r:.80}. Wrap it in a list."
        )
    if not isinstance(candidates, Mapping):
        listed = [each if isinstance(each, Candidate) else Candidate(each) for each in candidates]
        candidates = {
            each.estimator if isinstance(each.estimator, str) else f"{noun} {n}": each
            for n, each in enumerate(listed, 1)
        }
    return {name: _resolved(each, task) for name, each in candidates.items()}


def _with_baseline(named: dict[str, Candidate]) -> dict[str, Candidate]:
    """Add target-only if it is not among the candidates."""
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


def _seeded_copy(estimator: Learner, seed: int) -> Learner:
    """Return a copy with each unset seed set, and with no `target_domain`, since it gets negative codes."""
    copy = clone_learner(estimator)
    for name, value in copy.get_params().items():
        if name.split("__")[-1] == "target_domain" and value is not None:
            copy.set_params(**{name: None})
    seed_learner(copy, seed, overwrite=False)
    return copy
