"""The audit itself."""

import warnings
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from weightkit.auditing.conditions import Conditions
from weightkit.auditing.inputs import input_warnings, read_audit
from weightkit.auditing.result import Audit
from weightkit.auditing.summaries import Summaries
from weightkit.auditing.unpaired import MIN_TRUSTED, unpaired_posterior
from weightkit.core import Floats, Indices, Labels, RandomState, Sample, Task, TransferWarning, run_seed
from weightkit.estimators.first_labels import gather_evidence
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.labels import Evidence, LabelPosterior, first_labels, label_posterior
from weightkit.labels.posterior import training_rows
from weightkit.reporting.wording import counted, listed
from weightkit.utils.metrics import as_outputs
from weightkit.utils.validation import sliceable

_WEIGHT_OF_TRUSTED = (2.0, 10.0)
_FEW_CHECKS = 20


def audit(
    X: Any,
    y: Any,
    *,
    checked: Any = None,
    annotator: Any = None,
    groups: Any = None,
    sample_domain: Any = None,
    target_domain: Hashable = None,
    task: Task | None = None,
    random_state: RandomState = None,
) -> Audit:
    """Find the wrong ones among cheap labels, with the help of the few that were checked.

    Out-of-fold models of the cheap labels say which look out of place. The checked rows say how far that,
    the annotator, other answers and the features foretell the truth. They may be picked at random or by an
    earlier audit's doubt, but not by whether they turned out wrong: pass the confirmed ones too.

    Parameters
    ----------
    X : data frame, array, sparse matrix or list of texts, with n_rows rows
    y : array-like of shape (n_rows,)
        The first labels. Only a checked row may lack one. Here and below, rows count by position.
    checked : array-like of shape (n_rows,), optional
        The true label where it is known, and a missing value elsewhere.
    annotator : array-like of shape (n_rows,), optional
        Who or what gave each first label.
    groups : array-like of shape (n_rows,), optional
        Rows of one group are held out together. Those that also have equal features are several answers
        for one item, and a check of one settles them all.
    sample_domain, target_domain : optional
        In place of `checked`: the target rows are trusted, and have no first label.
    task : {"classification", "regression"}, optional
        By default text, booleans and up to 20 different integers are classes.
    random_state : int or generator, optional

    Returns
    -------
    Audit

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2))
    >>> truth = (X[:, 0] > 0).astype(int)
    >>> y = np.where(rng.random(500) < 0.15, 1 - truth, truth)
    >>> found = audit(X, y, checked=np.where(np.arange(500) < 50, truth, np.nan), random_state=0)
    >>> int((y != truth).sum()) > 3 * int((found.rows["suggested"] != truth).sum())
    True
    """
    sample = read_audit(
        X,
        y,
        checked=checked,
        annotator=annotator,
        groups=groups,
        sample_domain=sample_domain,
        target_domain=target_domain,
        task=task,
    )
    troubles = [
        *input_warnings(sample),
        *filter(None, [why_no_trees()]),
    ]
    for message in troubles:
        warnings.warn(message, TransferWarning, stacklevel=2)
    seed, known = run_seed(random_state), sample.indices("target")
    evidence = gather_evidence(sample, seed, progress=None)
    posterior = label_posterior(evidence, known, as_outputs(sample)[known], seed)
    conditions = Conditions.of(sample.X)
    if len(known) >= MIN_TRUSTED and not evidence.has_first[known].any():
        posterior, is_contradicted = unpaired_posterior(sample, evidence, conditions, posterior, seed)
        summaries = Summaries(sample, evidence, posterior)
        segments = summaries.segments(conditions, lambda rows, rest: is_contradicted[rows].mean() > 0.9)
    else:
        summaries = Summaries(sample, evidence, posterior)
        segments = summaries.segments(conditions, summaries.checks_bear_out)
    return Audit(
        rows=_rows(sample, posterior, X.index if isinstance(X, pd.DataFrame | pd.Series) else None),
        error=summaries.error(),
        segments=segments,
        annotators=summaries.annotators(),
        confusions=summaries.confusions(),
        task=sample.task,
        caveats=(*_caveats(sample, evidence), *troubles),
        X=sliceable(X),
        side=sample.side,
        items=evidence.items,
        training=_training_rows(sample, posterior, favours_trusted=sample_domain is not None),
    )


def _rows(sample: Sample, posterior: LabelPosterior, index: pd.Index | None) -> pd.DataFrame:
    """Return `Audit.rows`. A trusted row's only label is its label."""
    labels, has_first = first_labels(sample)
    is_checked = sample.domains.is_target
    columns = {
        "label": np.where(has_first, labels, sample.y),
        "suggested": posterior.suggested if sample.classes is None else sample.classes[posterior.suggested],
        "doubt": posterior.doubt,
        "weight": np.where(is_checked, 1.0, posterior.trust),
        "checked": is_checked,
    }
    return pd.DataFrame(columns, index=index)


def _training_rows(
    sample: Sample, posterior: LabelPosterior, *, favours_trusted: bool
) -> tuple[Indices, Labels, Floats]:
    """Return the row numbers, labels and weights of the training set."""
    rows, labels, weights = training_rows(posterior)
    if favours_trusted:
        is_trusted = sample.domains.is_target
        favour = np.clip(np.sqrt((~is_trusted).sum() / is_trusted.sum()), *_WEIGHT_OF_TRUSTED)
        weights = np.where(is_trusted[rows], favour, weights)
    return rows, labels if sample.classes is None else sample.classes[labels], weights


def _caveats(sample: Sample, evidence: Evidence) -> Iterator[str]:
    is_checked = sample.domains.is_target
    n_pairs = int((is_checked & evidence.has_first).sum())
    if not n_pairs and is_checked.sum() >= MIN_TRUSTED:
        yield (
            "The trusted rows have no first label, so a model of them stands in for the truth. Only errors "
            "that show against that model are counted. Checking rows that have a first label says more."
        )
    elif not n_pairs:
        yield (
            "No first label was checked, so an error that the whole source shares cannot be seen: only "
            "labels that disagree with the others are doubted. Check 50 random rows, and audit again."
        )
    elif n_pairs < _FEW_CHECKS and not is_checked.all():
        yield f"With {counted(n_pairs, 'checked row')} the estimates are rough. Check some more."
    if sample.classes is not None:
        unseen = sample.classes[~evidence.first[evidence.has_first].any(axis=0)].tolist()
        if unseen:
            yield f"No first label is {listed(map(repr, unseen), 'or', most=5)}; only checked rows are."
