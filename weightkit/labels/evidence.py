"""What is known of the first labels before any of them is checked."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from weightkit.core import DataError, Features, Floats, Indices, Labels, Mask, Sample
from weightkit.core.copies import find_items
from weightkit.core.outputs import one_hot
from weightkit.labels.arrays import first_rows

MAX_COLUMNS = 100  # Of the features, since the regressions on the checks are dense.
_SHARE_OF_ANSWERS = 0.25  # If more of the rows share their item, the table is one of repeated answers.
_CHANCE_OF_CONSTANT = 1e-3  # The level of the test that an annotator gives one answer to everything.


@attrs.frozen(eq=False)
class Evidence:
    """The first labels, and all that bears on them except the checks. It holds no true label.

    Attributes
    ----------
    first : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The first labels, as numbers or one-hot. Where there is none, the likeliest stands in.
    has_first : ndarray of shape (n_rows,)
    outputs : ndarray, shaped as `first`
        The out-of-fold numbers or probabilities of a model of the first labels.
    features : ndarray of shape (n_rows, n_columns)
        Dense, finite and scaled.
    annotators, groups : ndarray of shape (n_rows,)
        Codes from 0; -1 where there is none.
    items : ndarray of shape (n_rows,)
        Codes from 0, in order of appearance. Several answers for one item share theirs.
    votes : ndarray of shape (n_rows,)
        From 0 to 1: how much of a vote each answer has. See `count_votes`.
    confidence : ndarray of shape (n_rows,)
        The labeller's own, as ranks of mean 0 and variance 1; 0 where there is none.
    """

    first: Floats
    has_first: Mask
    outputs: Floats
    features: Floats
    annotators: Indices
    groups: Indices
    items: Indices
    votes: Floats
    confidence: Floats

    @classmethod
    def of(cls, sample: Sample, outputs: Floats, features: Features | None, seed: int) -> Self:
        """Read the side columns ``first_label`` and, if there, ``annotator``, ``item`` and ``confidence``.

        `features` are finite numbers on comparable scales, dense or sparse, or None if there are none.
        """
        labels, has_first = first_labels(sample)
        if sample.classes is None:
            first = np.where(has_first, labels, outputs)
        else:
            likeliest = sample.classes[outputs.argmax(axis=1)]
            first = one_hot(np.where(has_first, labels, likeliest), sample.classes)
        annotators, items = annotators_of(sample, has_first), items_of(sample)
        groups = np.full(sample.n_rows, -1)
        if sample.groups is not None:
            groups = sample.groups[first_rows(items)][items]
        if features is None:
            features = np.zeros((sample.n_rows, 1))
        return cls(
            first=first,
            has_first=has_first,
            outputs=outputs,
            features=few_columns(features, seed),
            annotators=annotators,
            groups=groups,
            items=items,
            votes=count_votes(labels, has_first, annotators, items),
            confidence=_confidence(sample),
        )

    @property
    def is_number(self) -> bool:
        """Whether the labels are numbers, and not classes."""
        return self.first.ndim == 1

    def take(self, rows: Indices) -> "Evidence":
        """Return the evidence of the given rows."""
        taken = Evidence(*(values[rows] for values in attrs.astuple(self, recurse=False)))
        return attrs.evolve(taken, items=pd.factorize(taken.items)[0])


def first_labels(sample: Sample) -> tuple[Labels, Mask]:
    """Return the first labels, written as ``sample.y`` is, and the mask of those that are no mere filler."""
    given = sample.side["first_label"]
    has_first = np.asarray(pd.notna(given))
    if sample.classes is None:
        labels = np.where(has_first, pd.to_numeric(given, errors="coerce"), 0.0)
        is_known = np.isfinite(labels)
    else:
        positions = pd.Series(given, dtype=object).map({name: k for k, name in enumerate(sample.classes)})
        labels = sample.classes[positions.fillna(0).to_numpy(np.intp)]
        is_known = positions.notna().to_numpy()
        # A class of the first labels that every check has overruled is no longer among the sample's.
        if is_known.any():
            has_first &= is_known | ~sample.domains.is_target
    strange = np.flatnonzero(has_first & ~is_known)
    if len(strange) > 0:
        wanted = "a finite number"
        if sample.classes is not None:
            wanted = f"one of {sample.classes.tolist()!r:.80}"
        raise DataError(
            f"first_label is {given[strange[:1]].tolist()[0]!r:.40} in row {strange[0]}, which is not "
            f"{wanted}. Write the first labels as y is written."
        )
    return labels, has_first


def items_of(sample: Sample) -> Indices:
    """Return a code for each row's item, in order of appearance.

    Without the side column ``item``, rows of one group with equal features are answers for one item.
    """
    if "item" in sample.side:
        codes = pd.factorize(sample.side["item"])[0]
        # A row whose item is missing is an item of its own.
        return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0])
    if sample.groups is None:
        return np.arange(sample.n_rows)
    return find_items(sample.X, sample.groups)


def annotators_of(sample: Sample, has_first: Mask) -> Indices:
    """Return a code for who gave each first label; -1 where that is not known."""
    if "annotator" not in sample.side:
        return np.full(sample.n_rows, -1)
    return np.where(has_first, pd.factorize(sample.side["annotator"])[0], -1)


def count_votes(labels: Labels, has_first: Mask, annotators: Indices, items: Indices) -> Floats:
    """Return how much of a vote each answer has.

    An annotator's answers for one item share one vote. A constant annotator has none, unless nobody else
    answered for the item.
    """
    is_named = annotators >= 0
    pairs = pd.factorize(items * (annotators.max() + 2) + annotators + 1)[0]  # Of an item and an annotator.
    n_repeats = np.where(is_named, np.bincount(pairs)[pairs], 1)
    votes = np.where(has_first, 1 / n_repeats, 0.0)
    is_constant = _is_constant(pd.factorize(labels)[0], votes, annotators)
    has_other_voter = np.bincount(items, np.where(is_constant, 0.0, votes))[items] > 0
    return np.where(is_constant & has_other_voter, 0.0, votes)


def _is_constant(answers: Indices, votes: Floats, annotators: Indices) -> Mask:
    """Return the rows of those who always give one answer, too often for how common others find it."""
    n_different = pd.Series(answers).groupby(annotators).transform("nunique").to_numpy()
    n_own = np.bincount(annotators + 1, votes)[annotators + 1]
    n_alike = np.bincount(answers, votes)[answers]
    share_among_others = np.clip((n_alike - n_own + 1) / (votes.sum() - n_own + 1), 0, 1)
    is_beyond_chance = share_among_others**n_own < _CHANCE_OF_CONSTANT
    return np.asarray((annotators >= 0) & (n_different == 1) & is_beyond_chance)


def _confidence(sample: Sample) -> Floats:
    if "confidence" not in sample.side:
        return np.zeros(sample.n_rows)
    given = pd.Series(sample.side["confidence"])
    numbers = pd.to_numeric(given, errors="coerce")
    if (is_text := numbers.isna() & given.notna()).any():
        raise DataError(
            f"confidence is {given[is_text].iloc[0]!r:.40} in row {is_text.argmax()}. Give numbers, higher "
            "where the labeller was surer, and a missing value where there is none."
        )
    ranks = numbers.astype(np.float64).rank()
    return np.asarray(((ranks - ranks.mean()) / ranks.std()).fillna(0.0))


def disagreeing_checks(items: Indices, checked: Indices, y: Labels, row_names: Sequence[object]) -> list[str]:
    """Refuse two checks that disagree about one item.

    Where equal rows are rare they may well be two things that look alike, so then return a warning.
    """
    differing = pd.Series(y[checked]).groupby(items[checked]).transform("first") != y[checked]
    if not differing.any():
        return []
    later = checked[differing.argmax()]
    earlier = checked[items[checked] == items[later]][0]
    one, other = y[[earlier, later]].tolist()
    cause = (
        f"Two checks disagree about one item: rows {row_names[earlier]} and {row_names[later]} are "
        f"one item, or of one group with equal features, but are checked as {one!r} and {other!r}."
    )
    if np.mean(np.bincount(items)[items] > 1) > _SHARE_OF_ANSWERS:
        raise DataError(
            f"{cause} Correct one, or give the rows different items or groups if they are two things."
        )
    return [f"{cause} Each keeps its own check."]


def few_columns(X: Features, seed: int) -> Floats:
    """Return `X` as a dense matrix; if it is wide, its leading singular directions."""
    if X.shape[1] <= MAX_COLUMNS:
        if sparse.issparse(X):
            X = X.toarray()
        return np.asarray(X, dtype=np.float64)
    directions, lengths, _ = randomized_svd(X.astype(np.float64), MAX_COLUMNS, n_iter=2, random_state=seed)
    return np.asarray(directions * lengths)
