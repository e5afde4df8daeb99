"""The audit itself."""

import warnings
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from weightkit.auditing.caveats import caveats
from weightkit.auditing.conditions import Conditions
from weightkit.auditing.inputs import input_warnings, read_audit
from weightkit.auditing.result import Audit
from weightkit.auditing.rows import UserRows
from weightkit.auditing.summaries import Summaries
from weightkit.auditing.tallies import Truths
from weightkit.core import RandomState, Sample, Task, TransferWarning, run_seed
from weightkit.core.metrics import as_outputs
from weightkit.core.validation import sliceable
from weightkit.estimators.auto.first_labels import gather_evidence
from weightkit.estimators.residual.source_ensemble import why_no_trees
from weightkit.labels import label_posterior
from weightkit.labels.arrays import first_rows
from weightkit.labels.checks import picked_of


def audit(
    X: Any,
    y: Any,
    *,
    checked: Any = None,
    picked: Any = None,
    annotator: Any = None,
    item: Any = None,
    confidence: Any = None,
    groups: Any = None,
    sample_domain: Any = None,
    target_domain: Hashable = None,
    task: Task | None = None,
    random_state: RandomState = None,
) -> Audit:
    """Find the wrong ones among cheap labels, with the help of the few that were checked.

    A model ranks the labels and proposes others, and the checks judge. Every estimate comes from the random
    checks, and a label changes only as far as held-out checks or its item's other answers bear out. With no
    checks there is a ranking and no estimate.

    Parameters
    ----------
    X : data frame, array, sparse matrix or list of texts, with n_rows rows
    y : array-like of shape (n_rows,) or (n_rows, n_annotators)
        The first labels. Only a checked row may lack one. A frame has a column for each annotator, blank
        where there is no answer. Here and below, a series is matched with X by its index.
    checked : array-like of shape (n_rows,), optional
        The true label where it is known, even if the first was right, and a missing value elsewhere.
    picked : array-like of shape (n_rows,), optional
        Why each row was checked, as in `Audit.next_checks`: "random" or "doubt", and missing elsewhere.
        Checks that it says nothing about count as random, unless they are unlike a random sample.
    annotator : array-like of shape (n_rows,), optional
        Who or what gave each first label.
    item : array-like of shape (n_rows,), optional
        Rows of one item are answers for one thing, whatever their other columns hold. An annotator has one
        vote an item, and a check of one answer settles them all.
    confidence : array-like of shape (n_rows,), optional
        The labeller's own confidence in each label, on any scale. It is evidence, and no feature.
    groups : array-like of shape (n_rows,), optional
        Rows of one group are held out together, and if the checks gather in groups, those count and not rows.
        Without `item`, rows of one group that have equal features are one item.
    sample_domain, target_domain : optional
        In place of `checked`: the target rows are trusted, and have no first label.
    task : {"classification", "regression"}, optional
        By default it is guessed from the labels.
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
    given = read_audit(
        X,
        y,
        checked=checked,
        picked=picked,
        annotator=annotator,
        item=item,
        confidence=confidence,
        groups=groups,
        sample_domain=sample_domain,
        target_domain=target_domain,
        task=task,
    )
    troubles = [*input_warnings(given), *filter(None, [why_no_trees()])]
    for message in troubles:
        warnings.warn(message, TransferWarning, stacklevel=2)

    sample, seed = _without_strays(given), run_seed(random_state)
    evidence = gather_evidence(sample, seed, progress=None, is_silent=False)
    conditions, known = Conditions.of(sample.X), sample.indices("target")
    posterior = label_posterior(
        evidence,
        known,
        as_outputs(sample)[known],
        seed,
        picked=picked_of(sample),
        regions=conditions.take(first_rows(evidence.items)).regions,
        may_lack_confirmations=True,
    )
    summaries = Summaries(sample, evidence, posterior)
    rows = UserRows.of(X, given, sample.classes, evidence, posterior)
    return Audit(
        rows=rows.frame(),
        error=summaries.error(),
        error_left=summaries.error_left(),
        segments=summaries.segments(conditions),
        annotators=summaries.annotators(),
        confusions=summaries.confusions(),
        task=sample.task,
        caveats=(*caveats(sample, evidence, posterior.held_out), *troubles),
        X=sliceable(X),
        side=rows.side(),
        items=rows.items(),
        training=rows.training(favours_trusted=sample_domain is not None),
        truths=Truths.of(evidence, posterior, sample.classes),
        queue=rows.queue(seed),
        row_of_answers=rows.row_of_answers,
    )


def _without_strays(sample: Sample) -> Sample:
    """Return the sample in which a stray label, such as an error message, is no label and no class."""
    if "is_stray" not in sample.side:
        return sample
    first = sample.side["first_label"].astype(object)
    first[sample.side["is_stray"]] = None
    is_kept = sample.domains.is_target | ~sample.side["is_stray"]
    assert sample.classes is not None
    classes = sample.classes[pd.Index(sample.classes).isin([*pd.unique(first), *sample.y[is_kept]])]
    y = np.where(is_kept, sample.y, classes[0])
    return attrs.evolve(sample, y=y, classes=classes, side={**sample.side, "first_label": first})
