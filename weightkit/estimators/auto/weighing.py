"""The final weights of an automatic fit, which follow its verdict, and the report of both."""

from collections import defaultdict

import attrs
import numpy as np

from weightkit.core import Floats
from weightkit.core.folds import count_overlap, count_scored_units, scored_rows, why_too_few_checks
from weightkit.estimators.auto.assessment import Assessment
from weightkit.estimators.auto.candidates import CandidateSet
from weightkit.estimators.auto.cross_validation import CrossValidation
from weightkit.estimators.auto.defaults import MIN_UNITS
from weightkit.estimators.auto.differences import describe_differences
from weightkit.estimators.auto.report import SOURCE_MODEL, TransferReport
from weightkit.estimators.auto.verdict import (
    LossRatio,
    is_constant,
    judge,
    missing_side,
    source_alone_outputs,
)

_DOUBTED_CHECKS = (
    "The checked rows were far more doubtful than the rest, so they are no random sample and cannot score a "
    "model. This one learns from every row's label as corrected by the model of wrong labels, which allows "
    "for that. For a verdict, say in the side column 'picked' which rows were checked at random."
)


class Weighing:
    """Weighs the candidates and judges the source. If it hurts, its models are dropped from `assessment`.

    Without an assessment, the priors are the weights.

    Attributes
    ----------
    weights : dict from name to ndarray
        Each averaged candidate's weights, by sharpness.
    report : TransferReport
    """

    def __init__(
        self, candidates: CandidateSet, validation: CrossValidation, assessment: Assessment | None, seed: int
    ) -> None:
        self._candidates = candidates
        self._validation = validation
        self._seed = seed
        self.weights = self._priors() if assessment is None else assessment.weights()
        report = self._with_weights(self._blank_report())
        if assessment is not None and report.source_weights:
            report = self._with_verdict(report, assessment)
            if report.verdict == "hurts":
                assessment.drop_source_models(unless_better=candidates.of_the_user)
                self.weights = assessment.weights()
                report = self._with_weights(report)
        self.report = report

    @property
    def relevance(self) -> Floats:
        """Each row's share of the training weight. A frozen source model has the rest."""
        fits = self._validation.fits
        shares = np.asarray(sum(each.sum() * fits[name].relevance for name, each in self.weights.items()))
        label_model = self._candidates.label_model
        return shares if label_model is None else label_model.by_trust(shares)

    def _priors(self) -> dict[str, Floats]:
        priors = {name: fit.candidate.prior for name, fit in self._validation.passed.items()}
        return {name: np.array([prior / sum(priors.values())]) for name, prior in priors.items()}

    def _blank_report(self) -> TransferReport:
        """Return a report of the rows alone, with no weights and no verdict yet."""
        sample = self._candidates.sample
        obstacle = why_too_few_checks(sample, MIN_UNITS)
        if not obstacle and self._candidates.has_doubted_checks:
            obstacle = _DOUBTED_CHECKS
        return TransferReport(
            verdict="cannot tell",
            loss_ratio=LossRatio(),
            pooled_ratio=LossRatio(),
            candidate_weights={},
            source_weights={},
            target_weight=1.0,
            n_target=len(sample.indices("target")),
            differences=describe_differences(sample, self._seed),
            n_independent=count_scored_units(sample),
            n_unscored=len(sample.indices("target")) - len(scored_rows(sample)),
            n_overlapping=count_overlap(sample),
            obstacle=obstacle,
        )

    def _with_weights(self, report: TransferReport) -> TransferReport:
        domains = self._candidates.sample.domains
        shares = np.bincount(domains.codes + 1, self.relevance, len(domains.source_names) + 1)
        source_weights = dict(zip(domains.source_names, shares[1:].tolist(), strict=True))
        if any(fit.brings_source_model for fit in self._validation.fits.values()):
            rest = 1 - float(shares.sum())
            source_weights[SOURCE_MODEL] = rest if rest > 1e-9 else 0.0
        weights = {name: float(np.sum(self.weights.get(name, 0))) for name in self._candidates.by_name}
        kind_weights: dict[str, float] = defaultdict(float)
        for name in self.weights:
            kind_weights[self._candidates.kind(name)] += weights[name]
        return attrs.evolve(
            report,
            candidate_weights=weights,
            source_weights=source_weights,
            target_weight=float(shares[0]),
            kind_weights=dict(kind_weights),
        )

    def _with_verdict(self, report: TransferReport, assessment: Assessment) -> TransferReport:
        candidates, validation = self._candidates, self._validation
        fits, names = validation.passed.values(), candidates.sample.domains.source_names
        if obstacle := report.obstacle or missing_side(fits, validation.failures):
            return attrs.evolve(report, obstacle=obstacle)
        shares = np.array([report.source_weights[name] for name in names])
        pooled = validation.pooled if names else validation.passed.get(SOURCE_MODEL)
        verdict, loss_ratio, pooled_ratio = judge(
            assessment.held_out,
            baseline=assessment.cross_fitted(uses_source=False),
            weighted=assessment.cross_fitted(uses_source=True),
            pooled=None if pooled is None else np.concatenate(pooled.fold_outputs),
            source_alone=source_alone_outputs(
                fits, candidates.learner, candidates.learner_sample, shares, assessment.folds, self._seed
            ),
        )
        if not np.isnan(loss_ratio.estimate) and all(is_constant(fit) for fit in fits if not fit.uses_source):
            verdict = "cannot tell"
            obstacle = "Target-only predicts the same for every row, so a gain over it proves nothing."
        return attrs.evolve(
            report, verdict=verdict, loss_ratio=loss_ratio, pooled_ratio=pooled_ratio, obstacle=obstacle
        )
