"""The candidates that learn from the label model's corrections, where ``side`` has ``first_label``."""

import attrs
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from weightkit import schemes
from weightkit.core import Floats, Indices, Learner, Sample, Task
from weightkit.core.domains import read_domains
from weightkit.core.folds import why_too_few_checks
from weightkit.core.metrics import as_outputs
from weightkit.engine.adapter import OneClass
from weightkit.estimators.auto.defaults import MIN_UNITS
from weightkit.estimators.auto.first_labels import gather_evidence
from weightkit.estimators.auto.words import WordFeatures
from weightkit.estimators.protocol import fit_on_sample
from weightkit.estimators.residual.estimators import is_table
from weightkit.estimators.residual.source_ensemble import boosted_trees, linear_model, why_no_trees
from weightkit.labels import Evidence, LabelPosterior, label_posterior
from weightkit.labels.checks import picked_of
from weightkit.labels.posterior import training_rows
from weightkit.registry import Candidate
from weightkit.rules.trust import with_first_labels

KIND = "model of the corrected labels"
_PRIOR_OF_LEARNER = 4.0
_PRIOR_OF_LINEAR = 0.8
_PRIORS_OF_TREES = {"classification": 0.4, "regression": 0.8}
_PRIOR_OF_WORDS = 6.0


def corrected_learner() -> dict[str, Candidate]:
    """Return the learner, as the one model of the corrected labels."""
    return {"corrected labels": Candidate(schemes.pooled(), _PRIOR_OF_LEARNER, rows="corrected", kind=KIND)}


def corrected_mix(task: Task, *, has_text: bool, has_doubted_checks: bool) -> dict[str, Candidate]:
    """Return the models of the corrected labels that join the default mix."""
    if has_text:
        words = make_pipeline(WordFeatures(), linear_model(task, 1.2))
        candidate = Candidate(words, _PRIOR_OF_WORDS, rows="corrected", encode=False, kind=KIND)
        return {"corrected labels, words": candidate}

    penalty = 10.0
    if task == "classification" and not has_doubted_checks:
        penalty = 100.0  # It finds the better direction, but it takes held-out rows to choose the sharpness.
    models = {"linear": (linear_model(task, penalty), _PRIOR_OF_LINEAR)}
    if why_no_trees() is None:
        pooled = schemes.gradient_pooled()
        trees = boosted_trees(task, pooled, 100, max_features=0.5, l2=1.0)
        on_linear_model = boosted_trees(task, pooled, 70, init=linear_model(task, 3.0), extra_trees=True)
        models["trees"] = trees, _PRIORS_OF_TREES[task]
        models["trees on a linear model"] = on_linear_model, _PRIORS_OF_TREES[task]
    return {
        f"corrected labels, {name}": Candidate(model, prior, rows="corrected", encode=True, kind=KIND)
        for name, (model, prior) in models.items()
    }


@attrs.frozen(eq=False)
class LabelModel:
    """The label model of one automatic fit.

    Attributes
    ----------
    sample : Sample
        Its target rows are the checked ones.
    evidence : Evidence
        It holds no true label, so the folds share it.
    posterior : LabelPosterior
        Given every checked row.
    has_doubted_checks : bool
        Whether the checked rows were chosen for their doubt, and so are no sample of the rows to predict.
    seed : int
    """

    sample: Sample
    evidence: Evidence
    posterior: LabelPosterior
    has_doubted_checks: bool
    seed: int

    def posterior_of(self, rows: Indices) -> LabelPosterior:
        """Return the posterior of `rows`, given the checks among them alone."""
        return _posterior(self.sample, self.evidence, rows, self.seed)

    def draw_truth(self, rows: Indices) -> Floats:
        """Return a plausible true number for each of `rows`: the corrected one, plus its likely error."""
        posterior = self.posterior
        is_corrected = (posterior.outputs != self.evidence.first) & ~posterior.held_out.is_known
        # A corrected number is an average, and so varies less than the truth. A first label does not.
        spread = (posterior.held_out.spread * is_corrected)[rows]
        noise = np.random.default_rng(self.seed).normal(size=len(rows))
        return np.asarray(posterior.outputs[rows] + noise * spread)

    def by_trust(self, relevance: Floats) -> Floats:
        """Return `relevance` with each source's total shared among its rows by the trust in their labels."""
        shared = relevance.copy()
        for rows in self.sample.sources:
            trusted = relevance[rows] * self.posterior.trust[rows]
            if trusted.any():
                shared[rows] = trusted * relevance[rows].sum() / trusted.sum()
        return shared


def fit_label_model(sample: Sample, seed: int) -> LabelModel | None:
    """Fit the label model. Return None unless there are labels to correct, and checked rows that show how."""
    if "first_label" not in sample.side or not sample.domains.source_names:
        return None
    has_columns = is_table(sample.X) or getattr(sample.X, "ndim", 1) == 2
    if not has_columns or pd.isna(sample.side["first_label"][sample.domains.is_target]).all():
        return None
    evidence = gather_evidence(with_first_labels(sample), seed)
    posterior = _posterior(sample, evidence, sample.indices("all"), seed)
    return LabelModel(sample, evidence, posterior, _are_checks_doubted(sample, posterior), seed)


def _posterior(sample: Sample, evidence: Evidence, rows: Indices, seed: int) -> LabelPosterior:
    checked = np.flatnonzero(sample.domains.is_target[rows])
    truth = as_outputs(sample)[rows[checked]]
    picked = picked_of(sample)
    if picked is not None:
        picked = picked[rows]
    return label_posterior(evidence.take(rows), checked, truth, seed, picked=picked)


def _are_checks_doubted(sample: Sample, posterior: LabelPosterior) -> bool:
    """Take the word of the side column ``picked`` for it, and where that is silent, the label model's."""
    if why_too_few_checks(sample, MIN_UNITS):
        return True
    picked = picked_of(sample)
    if picked is not None:
        if (picked == "doubt").any() and not posterior.held_out.weights.any():
            return True
        if (picked == "random").any():
            return False
    return "doubt" in posterior.held_out.biases


def fit_corrected(model: Learner, sample: Sample, posterior: LabelPosterior) -> tuple[Learner, Floats]:
    """Return `model` fitted on the corrected labels, as one domain, and each row's share of the weight."""
    rows, labels, weights = training_rows(posterior)
    if sample.classes is not None:
        labels = sample.classes[labels]
    corrected = attrs.evolve(
        sample.take(rows),
        y=labels,
        domains=read_domains(None, n_rows=len(rows)),
        mass=sample.mass[rows] * weights * sample.n_rows / weights.sum(),
    )
    if sample.classes is not None and (labels == labels[0]).all():
        model = OneClass(corrected.y[:1])
    elif isinstance(model, Pipeline) and isinstance(model[0], WordFeatures):
        # A doubtful row comes several times, and would put each of its words into the vocabulary.
        words = model[0].fit(sample.X).transform(sample.X)
        fit_on_sample(model[1:], attrs.evolve(corrected, X=words[rows]))
    else:
        fit_on_sample(model, corrected)
    return model, np.bincount(rows, corrected.mass, sample.n_rows) / corrected.mass.sum()
