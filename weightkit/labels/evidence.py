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

MAX_COLUMNS = 100
_SHARE_OF_ANSWERS = 0.25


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
        Codes from 0. Several answers for one item share theirs.
    """

    first: Floats
    has_first: Mask
    outputs: Floats
    features: Floats
    annotators: Indices
    groups: Indices
    items: Indices

    @classmethod
    def of(cls, sample: Sample, outputs: Floats, features: Features | None, seed: int) -> Self:
        """Read the side columns ``first_label`` and, if there is one, ``annotator``.

        `features` are finite numbers on comparable scales, dense or sparse, or None if there are none.
        """
        labels, has_first = first_labels(sample)
        if sample.classes is None:
            first = np.where(has_first, labels, outputs)
        else:
            likeliest = sample.classes[outputs.argmax(axis=1)]
            first = one_hot(np.where(has_first, labels, likeliest), sample.classes)
        nobody = np.full(sample.n_rows, -1)
        annotators = pd.factorize(sample.side["annotator"])[0] if "annotator" in sample.side else nobody
        return cls(
            first=first,
            has_first=has_first,
            outputs=outputs,
            features=np.zeros((sample.n_rows, 1)) if features is None else few_columns(features, seed),
            annotators=np.where(has_first, annotators, -1),
            groups=nobody if sample.groups is None else sample.groups,
            items=items_of(sample),
        )

    def take(self, rows: Indices) -> "Evidence":
        """Return the evidence of the given rows."""
        return Evidence(*(values[rows] for values in attrs.astuple(self, recurse=False)))

    def item_sums(self, values: Floats) -> Floats:
        """Return for each row the sum of `values` over the answers for its item."""
        sums = np.zeros((self.items.max() + 1, *values.shape[1:]))
        np.add.at(sums, self.items[self.has_first], values[self.has_first])
        return sums[self.items]


def first_labels(sample: Sample) -> tuple[Labels, Mask]:
    """Return the first labels, written as ``sample.y`` is, and the mask of those that are no mere filler."""
    given = sample.side["first_label"]
    has_first = np.asarray(pd.notna(given))
    if sample.classes is None:
        labels = np.where(has_first, pd.to_numeric(given, errors="coerce"), 0.0)
        is_known = np.isfinite(labels)
    else:
        positions = pd.Series(given, dtype=object).map({name: k for k, name in enumerate(sample.classes)})
        labels, is_known = sample.classes[positions.fillna(0).to_numpy(np.intp)], positions.notna().to_numpy()
        # A class of the first labels that every check has overruled is no longer among the sample's.
        if is_known.any():
            has_first &= is_known | ~sample.domains.is_target
    if (strange := np.flatnonzero(has_first & ~is_known)).size:
        wanted = "a finite number" if sample.classes is None else f"one of {sample.classes.tolist()!r:.80}"
        raise DataError(
            f"first_label is {given[strange[:1]].tolist()[0]!r:.40} in row {strange[0]}, which is not "
            f"{wanted}. Write the first labels as y is written."
        )
    return labels, has_first


def items_of(sample: Sample) -> Indices:
    """Return a code for each row's item. Rows of one group with equal features are answers for one item."""
    return np.arange(sample.n_rows) if sample.groups is None else find_items(sample.X, sample.groups)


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
        f"Two checks disagree about one item: rows {row_names[earlier]} and {row_names[later]} are of one "
        f"group and have equal features, but are checked as {one!r} and {other!r}."
    )
    if np.mean(np.bincount(items)[items] > 1) > _SHARE_OF_ANSWERS:
        raise DataError(f"{cause} Correct one, or give the rows different groups if they are two things.")
    return [f"{cause} Each keeps its own check."]


def few_columns(X: Features, seed: int) -> Floats:
    """Return `X` as a dense matrix; if it is wide, its leading singular directions."""
    if X.shape[1] <= MAX_COLUMNS:
        return np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=np.float64)
    directions, lengths, _ = randomized_svd(X.astype(np.float64), MAX_COLUMNS, n_iter=2, random_state=seed)
    return np.asarray(directions * lengths)


def tamed(numbers: Floats, has_first: Mask) -> Floats:
    """Return the numbers with the wild ones clipped. One slip such as 99999 would spoil every fit."""
    low, high = np.quantile(
        numbers[has_first] if has_first.any() else numbers, [0.02, 0.98], method="nearest"
    )
    reach = 3 * (high - low) or np.inf
    is_wild = (numbers < low - reach) | (numbers > high + reach)
    return np.where(is_wild, numbers.clip(low, high), numbers)


def shrunken_means(values: Floats, codes: Indices) -> Floats:
    """Return how far the mean of each row's code lies from the overall mean, less the part that is chance.

    This is the empirical Bayes estimate of a random effect. A code of -1 gives 0.
    """
    is_coded = codes >= 0
    if not is_coded.any():
        return np.zeros(len(codes))
    own = pd.factorize(codes[is_coded])[0]
    centred = values[is_coded] - values[is_coded].mean()
    counts = np.bincount(own)
    means = np.bincount(own, centred) / counts
    within = np.sum((centred - means[own]) ** 2) / max(len(own) - len(counts), 1) or centred.var()
    between = max(counts @ means**2 - len(counts) * within, 0.0) / len(own)
    effects = np.zeros(len(codes))
    if between:
        effects[is_coded] = (means * between / (between + within / counts))[own]
    return effects
