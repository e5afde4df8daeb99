"""The candidates that learn from the label model's corrections, where ``side`` has ``first_label``."""

import attrs
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from weightkit import schemes
from weightkit.core import Floats, Indices, Learner, Sample, Task
from weightkit.core.domains import read_domains
from weightkit.core.metrics import as_outputs
from weightkit.engine.adapter import OneClass
from weightkit.estimators.auto.first_labels import gather_evidence
from weightkit.estimators.auto.words import WordFeatures
from weightkit.estimators.protocol import fit_on_sample
from weightkit.estimators.residual.estimators import is_table
from weightkit.estimators.residual.source_ensemble import boosted_trees, linear_model, why_no_trees
from weightkit.labels import LabelPosterior, label_posterior
from weightkit.labels.checks import picked_of
from weightkit.labels.posterior import training_rows
from weightkit.registry import Candidate
from weightkit.rules.trust import with_first_labels

KIND = "model of the corrected labels"
_PRIOR_OF_LINEAR = 0.8
_PRIORS_OF_TREES = {"classification": 0.4, "regression": 0.8}
_PRIOR_OF_WORDS = 6.0


def has_pairs(sample: Sample) -> bool:
    """Return whether there are labels to correct, and checked rows that show how."""
    if "first_label" not in sample.side or not sample.domains.source_names:
        return False
    has_columns = is_table(sample.X) or getattr(sample.X, "ndim", 1) == 2
    return has_columns and bool(pd.notna(sample.side["first_label"][sample.domains.is_target]).any())


def corrected_candidates(
    task: Task, *, has_default_kinds: bool, has_text: bool, has_doubted_checks: bool
) -> dict[str, Candidate]:
    """Return the default models of the corrected labels; without the default kinds, the learner alone."""
    if not has_default_kinds:
        return {"corrected labels": Candidate(schemes.pooled(), 4.0, rows="corrected", kind=KIND)}
    if has_text:
        words = make_pipeline(WordFeatures(), linear_model(task, 1.2))
        candidate = Candidate(words, _PRIOR_OF_WORDS, rows="corrected", encode=False, kind=KIND)
        return {"corrected labels, words": candidate}
    # A strong penalty finds the better direction, but it takes held-out rows to choose the sharpness.
    penalty = 100.0 if task == "classification" and not has_doubted_checks else 10.0
    models = {"linear": (linear_model(task, penalty), _PRIOR_OF_LINEAR)}
    if why_no_trees() is None:
        plain, start = schemes.gradient_pooled(), linear_model(task, 3.0)
        prior = _PRIORS_OF_TREES[task]
        models["trees"] = boosted_trees(task, plain, 100, max_features=0.5, l2=1.0), prior
        models["trees on a linear model"] = (
            boosted_trees(task, plain, 70, init=start, extra_trees=True),
            prior,
        )
    return {
        f"corrected labels, {name}": Candidate(model, prior, rows="corrected", encode=True, kind=KIND)
        for name, (model, prior) in models.items()
    }


class LabelModel:
    """The label model of one automatic fit. Its folds share the evidence, which holds no true label.

    Attributes
    ----------
    posterior : LabelPosterior
        Given every checked row.
    has_doubted_checks : bool
        Whether the checked rows were chosen for their doubt, and so are no sample of the rows to predict.
    """

    def __init__(self, sample: Sample, seed: int) -> None:
        self._sample = sample
        self._seed = seed
        self._evidence = gather_evidence(with_first_labels(sample), seed)
        self.posterior = self.posterior_of(sample.indices("all"))
        held_out, picked = self.posterior.held_out, picked_of(sample)
        has_only_doubted = picked is not None and (picked == "doubt").any() and not held_out.weights.any()
        is_said = picked is not None and (picked == "random").any()
        self.has_doubted_checks = bool(has_only_doubted or ("doubt" in held_out.biases and not is_said))

    def posterior_of(self, rows: Indices) -> LabelPosterior:
        """Return the posterior of `rows`, given the checks among them alone."""
        checked = np.flatnonzero(self._sample.domains.is_target[rows])
        truth = as_outputs(self._sample)[rows[checked]]
        picked = picked_of(self._sample)
        if picked is not None:
            picked = picked[rows]
        return label_posterior(self._evidence.take(rows), checked, truth, self._seed, picked=picked)

    def draw_truth(self, rows: Indices) -> Floats:
        """Return a plausible true number for each of `rows`: the corrected one, plus its likely error."""
        posterior = self.posterior
        is_corrected = (posterior.outputs != self._evidence.first) & ~posterior.held_out.is_known
        # A corrected number is an average, and so varies less than the truth. A first label does not.
        spread = (posterior.held_out.spread * is_corrected)[rows]
        noise = np.random.default_rng(self._seed).normal(size=len(rows))
        return np.asarray(posterior.outputs[rows] + noise * spread)

    def by_trust(self, relevance: Floats) -> Floats:
        """Return `relevance` with each source's total shared among its rows by the trust in their labels."""
        shared = relevance.copy()
        for rows in self._sample.sources:
            trusted = relevance[rows] * self.posterior.trust[rows]
            if trusted.any():
                shared[rows] = trusted * relevance[rows].sum() / trusted.sum()
        return shared


def fit_corrected(model: Learner, sample: Sample, posterior: LabelPosterior) -> tuple[Learner, Floats]:
    """Return `model` fitted on the corrected labels, as one domain, and each row's share of the weight."""
    rows, labels, weights = training_rows(posterior)
    corrected = attrs.evolve(
        sample.take(rows),
        y=labels if sample.classes is None else sample.classes[labels],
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
