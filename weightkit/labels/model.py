"""Conditioning the evidence on the checked rows."""

import numpy as np

from weightkit.core import Floats, Indices
from weightkit.labels.classes import class_posterior
from weightkit.labels.design import Design
from weightkit.labels.evidence import Evidence
from weightkit.labels.numbers import number_posterior, trust_in_numbers
from weightkit.labels.posterior import LabelPosterior


def label_posterior(evidence: Evidence, checked: Indices, truth: Floats, seed: int) -> LabelPosterior:
    """Return each row's posterior, given the `truth` (numbers, or one-hot) of the `checked` rows.

    The model is of the true label given the first, so it holds even if the rows were picked for their doubt.
    A check settles every answer for its item. A checked row that has no first label teaches nothing.
    """
    # The answers for one item share their truth, so one of them stands for all.
    pairs = np.flatnonzero(evidence.has_first[checked])
    pairs = pairs[np.unique(evidence.items[checked[pairs]], return_index=True)[1]]
    infer = number_posterior if evidence.first.ndim == 1 else class_posterior
    posterior = infer(evidence, Design.of(evidence, checked[pairs], seed), truth[pairs], seed)
    settle(posterior, evidence, checked, truth)
    return posterior


def settle(posterior: LabelPosterior, evidence: Evidence, checked: Indices, truth: Floats) -> None:
    """Write in what is known: the truth of the checked rows and of the other answers for their items."""
    check_of_item = np.full(evidence.items.max() + 1, -1)
    check_of_item[evidence.items[checked]] = np.arange(len(checked))
    check = check_of_item[evidence.items]
    check[checked] = np.arange(len(checked))
    rows = np.flatnonzero(check >= 0)
    known, first = truth[check[rows]], evidence.first[rows]
    is_number = first.ndim == 1
    errors = (np.abs(known - first) if is_number else 1 - (known * first).sum(axis=1)) * evidence.has_first[
        rows
    ]
    posterior.outputs[rows] = known
    posterior.suggested[rows] = known if is_number else known.argmax(axis=1)
    posterior.doubt[rows] = errors
    posterior.trust[rows] = trust_in_numbers(evidence, errors) if is_number else 1 - errors
    posterior.precision[rows] = 1.0
    posterior.losses[rows] = errors[:, np.newaxis] ** 2
