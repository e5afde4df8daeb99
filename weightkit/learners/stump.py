"""A decision stump."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin

from weightkit.core import Features, Floats, Indices, Labels, Sample, check_number
from weightkit.learners.base import PreparedLearner, ReusingLearner, checked_outputs
from weightkit.learners.bins import Bins, cut
from weightkit.learners.tree_categories import column_of

_EPSILON = float(np.finfo(np.float64).eps)


class _BinnedSubset(NamedTuple):
    rows: Indices
    classes: Labels
    codes: Indices
    bins: Bins


class _PreparedStump(PreparedLearner[_BinnedSubset]):
    order = "F"

    def subset(self, rows: Indices) -> _BinnedSubset:
        return self._binned(rows, np.unique(self.y[rows]))

    def solve(self, subset: _BinnedSubset, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        if not weights.all():
            subset = self._binned(subset.rows[weights > 0], subset.classes)
            weights = weights[weights > 0]
        shares = weights / weights.sum()
        totals = np.bincount(subset.codes, shares, len(subset.classes)).astype(np.float64)
        histogram = subset.bins.histogram(shares, totals)
        ends = subset.bins.ends
        feature = 0
        threshold = np.inf
        leaves = np.array([totals, totals])
        has_split = len(ends) < histogram.shape[1]  # Some column has two bins.
        if has_split and 1 - totals @ totals > _EPSILON:  # The Gini impurity is not yet 0.
            best = _best_bin(histogram, totals, ends)
            feature = int(ends.searchsorted(best))
            threshold = float(subset.bins.thresholds[best])
            first = 0
            if feature > 0:
                first = ends[feature - 1] + 1
            sides = slice(first, best + 1), slice(best + 1, ends[feature] + 1)
            for leaf, bins in zip(leaves, sides, strict=True):
                if histogram[:, bins].any():
                    leaf[:] = histogram[:, bins].sum(axis=1)
        leaves /= leaves.sum(axis=1, keepdims=True)
        return {
            "classes_": subset.classes.copy(),
            "feature_": feature,
            "threshold_": threshold,
            "probabilities_": leaves,
        }, None

    def _binned(self, rows: Indices, classes: Labels) -> _BinnedSubset:
        codes = classes.searchsorted(self.y[rows])
        bins = cut(self.X, rows, codes, len(classes), self.unfitted.max_bins)
        return _BinnedSubset(rows, classes, codes, bins)


def _best_bin(histogram: Floats, totals: Floats, ends: Indices) -> int:
    """Return the bin after which a split lowers the Gini impurity most; of equals, the first."""
    left = histogram.sum(axis=0)
    # A class's excess is its weight left of the split, less what an even mix would put there.
    excess = np.cumsum(histogram - totals[:, np.newaxis] * left, axis=1)
    left[ends] -= 1  # Each column holds all the weight, so the running sum starts afresh.
    np.cumsum(left, out=left)
    gains = np.einsum("kb,kb->b", excess, excess) / np.maximum(left * (1 - left), 1e-13)
    gains[ends] = -1
    return int(np.argmax(gains >= gains.max() * (1 - 1e-10) - _EPSILON**1.5))


class Stump(ClassifierMixin, ReusingLearner):
    """A classifier with one split, which bins its rows once for all rounds.

    It is scikit-learn's ``DecisionTreeClassifier(max_depth=1)``: the split lowers the weighted Gini
    impurity most, lies halfway between two values, and reads X in single precision. Of equally good splits
    it takes the first, where the tree draws one at random. It does not do regression.

    Parameters
    ----------
    max_bins : int, at least 2
        A dense column with more distinct values than this is split only at this many quantiles. Other
        columns, and all sparse ones, are searched exactly.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    feature_ : int
    threshold_ : float
        Rows with ``X[:, feature_] <= threshold_`` go left. It is infinite if there was nothing to split.
    probabilities_ : ndarray of shape (2, n_classes)
        The classes' shares of the weight on the left, then on the right.

    Examples
    --------
    >>> model = Stump().fit([[5, 0], [3, 1], [4, 2], [6, 3]], ["no", "no", "yes", "yes"])
    >>> model.feature_, model.threshold_
    (1, 1.5)
    """

    _dtypes = (np.float32,)

    def __init__(self, max_bins: int = 1024) -> None:
        self.max_bins = max_bins

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class of each row, shape (n_rows,)."""
        return checked_outputs([self], "predict", X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's share of the weight on the row's side, shape (n_rows, n_classes)."""
        return checked_outputs([self], "predict_proba", X)[0]

    def apply(self, X: Any) -> Indices:
        """Return each row's side, 0 for the left and 1 for the right, shape (n_rows,)."""
        return checked_outputs([self], "apply", X)[0]

    def prepare(self, sample: Sample) -> PreparedLearner[Any]:
        """Check the sample once, for all the fits of a boosted run."""
        return self._prepare(sample.X, sample.y, check_y=False)

    output_together = staticmethod(checked_outputs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

    def _prepare(self, X: Any, y: Any, *, check_y: bool) -> PreparedLearner[Any]:
        check_number("Stump's max_bins", self.max_bins, low=2, whole=True)
        return _PreparedStump(self, X, y, check_y=check_y)

    @staticmethod
    def _outputs(models: list[Any], method: str, X: Features) -> list[Labels]:
        return [model._read(X, method) for model in models]

    def _read(self, X: Features, method: str) -> Any:
        by_side = self.probabilities_
        if method == "apply":
            by_side = np.arange(2)
        elif method == "predict":
            by_side = self.classes_[by_side.argmax(axis=1)]
        column = column_of(X, self.feature_)
        return by_side.take(column > np.float64(self.threshold_), axis=0)
