"""A regression tree, grown by LightGBM."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from weightkit.core import (
    Features,
    Floats,
    Indices,
    Labels,
    Mask,
    RandomState,
    Sample,
    check_number,
    read_mass,
    run_seed,
)
from weightkit.learners.tree_categories import categorical_columns
from weightkit.learners.tree_growing import TreeGrower, load_lightgbm
from weightkit.learners.tree_rows import BinnedRows
from weightkit.migrations import VersionedState

_ACCEPTED: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "ensure_all_finite": "allow-nan",
}


class Tree(RegressorMixin, VersionedState, BaseEstimator):
    """A regression tree that LightGBM grows leaf by leaf, on rows that are binned once for all rounds.

    It is the default learner of gradient boosting. A leaf's value is ``−Σ gradient / (Σ curvature + l2)``.
    Under squared loss a row's curvature is its weight; under log loss it is at most a quarter of that.
    It takes missing values; in a column that had none, a later one counts as the median. It needs the
    system's OpenMP library.

    Parameters
    ----------
    max_leaves : int, at least 2
        LightGBM's ``num_leaves``.
    min_leaf_weight : float above 0
        The least total curvature of a leaf: ``min_sum_hessian_in_leaf``. There is no limit on rows.
    l2 : float, at least 0
        ``lambda_l2``.
    max_bins : int, at least 2
        ``max_bin``.
    max_features : float above 0, at most 1
        The share of the columns that each split chooses from: ``feature_fraction_bynode``.
    min_features : int, at least 1
        A split chooses from this many columns at least, since a narrow table has none to spare.
    extra_trees : bool
        Try one random threshold per column, which gives smoother sums.
    categorical_features : list of int, of str or of bool, optional
        The columns that hold category codes, as positions, names or a mask. The gradient estimators add
        those of a frame's columns that hold strings or categories. A category of under ten rows is split
        on once the small categories of some column are seen to matter.
    n_jobs : int, optional
        LightGBM's threads; one by default.
    random_state : int or generator, optional

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the gain.

    Examples
    --------
    >>> tree = Tree(min_leaf_weight=1).fit([[0], [1], [2], [3]], [1, 1, 5, 5])
    >>> tree.predict([[0.2], [2.8]]).round(6).tolist()
    [1.0, 5.0]
    """

    waiver = "prepared rows get half of their bins where the target lies, which fit cannot know"

    def __init__(
        self,
        max_leaves: int = 15,
        *,
        min_leaf_weight: float = 5.0,
        l2: float = 0.0,
        max_bins: int = 63,
        max_features: float = 1.0,
        min_features: int = 1,
        extra_trees: bool = False,
        categorical_features: Sequence[int] | Sequence[str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.max_leaves = max_leaves
        self.min_leaf_weight = min_leaf_weight
        self.l2 = l2
        self.max_bins = max_bins
        self.max_features = max_features
        self.min_features = min_features
        self.extra_trees = extra_trees
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow one tree on the weighted squared error."""
        X, y = validate_data(self, X, y, y_numeric=True, **_ACCEPTED)
        weights = read_mass(sample_weight, len(y))
        rows = np.flatnonzero(weights)
        prepared = _PreparedTree(self, X[rows], y[rows].astype(np.float64), np.ones(len(rows), dtype=bool))
        prepared.grow_into(self, np.arange(len(rows)), weights[rows], run_seed(self.random_state))
        return self

    def predict(self, X: Any) -> Floats:
        """Return the value of each row's leaf, shape (n_rows,)."""
        check_is_fitted(self)
        return _leaf_values(self, validate_data(self, X, reset=False, **_ACCEPTED))

    def apply(self, X: Any) -> Indices:
        """Return the number of each row's leaf, shape (n_rows,)."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        return np.asarray(self.forest_.leaves(X, 0)[:, 0])

    def prepare(self, sample: Sample) -> "_PreparedTree":
        """Check the sample and bin it once, for all the fits of a boosted run."""
        blank = clone(self)
        X = validate_data(blank, sample.X, **_ACCEPTED)
        return _PreparedTree(blank, X, sample.y, sample.domains.is_target)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        gains = self.forest_.importances()
        if gains is None or gains.sum() == 0:
            return np.zeros(self.n_features_in_)
        return np.asarray(gains / gains.sum())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class _PreparedTree:
    def __init__(self, blank: Tree, X: Features, y: Floats, is_target: Mask) -> None:
        load_lightgbm()
        self._blank = blank
        self._y = y
        self._settings = _settings(blank)
        self._X = sparse.csr_matrix(X) if sparse.issparse(X) else X
        categorical = categorical_columns(blank.categorical_features, blank)
        self._binned = BinnedRows(self._X, is_target, self._settings, categorical)

    def grower(self, rows: Indices, n_outputs: int, seed: int) -> TreeGrower:
        if self._blank.random_state is not None:
            seed = run_seed(self._blank.random_state)
        return self._grower(rows, n_outputs, seed)

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Tree, Any]:
        model = copy.copy(self._blank)
        # The tree's own seed serves the first round only, or every round would draw the same columns.
        if not warm and self._blank.random_state is not None:
            seed = run_seed(self._blank.random_state)
        self.grow_into(model, rows, weights, seed)
        return model, True

    def output(self, model: Tree, method: str, rows: Indices) -> Labels:
        return _leaf_values(model, self._X[rows])

    def grow_into(self, model: Tree, rows: Indices, weights: Floats, seed: int) -> None:
        mean = float(np.average(self._y[rows], weights=weights))
        residuals = self._y[rows] - mean
        scale = float(np.abs(residuals).max()) or 1.0  # LightGBM's gradients have single precision.
        grower = self._grower(rows, 1, seed)
        grower.grow((-weights * residuals / scale)[:, np.newaxis], weights[:, np.newaxis])
        model.intercept_ = mean
        model.scale_ = scale
        model.forest_ = grower.finish()

    def _grower(self, rows: Indices, n_outputs: int, seed: int) -> TreeGrower:
        return TreeGrower(self._binned.of(rows), self._settings, n_outputs, seed)


def _leaf_values(model: Tree, X: Features) -> Floats:
    return np.asarray(model.intercept_ + model.scale_ * model.forest_.total(X, 0, 1)[:, 0])


def _settings(tree: Tree) -> dict[str, Any]:
    check_number("Tree's max_leaves", tree.max_leaves, low=2, high=131072, whole=True)
    check_number("Tree's min_leaf_weight", tree.min_leaf_weight, above=0)
    check_number("Tree's l2", tree.l2, low=0)
    check_number("Tree's max_bins", tree.max_bins, low=2, whole=True)
    check_number("Tree's max_features", tree.max_features, above=0, high=1)
    check_number("Tree's min_features", tree.min_features, low=1, whole=True)
    return {
        "num_leaves": tree.max_leaves,
        "min_sum_hessian_in_leaf": tree.min_leaf_weight,
        "lambda_l2": tree.l2,
        "max_bin": tree.max_bins,
        "feature_fraction_bynode": min(max(tree.max_features, tree.min_features / tree.n_features_in_), 1.0),
        "extra_trees": bool(tree.extra_trees),
        "num_threads": joblib.effective_n_jobs(tree.n_jobs or 1),
        # LightGBM infers rows from curvatures, so its limits on rows would bar a small, heavy target.
        "min_data_in_leaf": 0,
        "min_data_in_bin": 1,
        "min_data_per_group": 10,
        "feature_pre_filter": False,
        "objective": "none",
        "metric": "none",
        "learning_rate": 1.0,
        "force_row_wise": True,  # Otherwise the layout is chosen by a timing, and the last bits with it.
        "deterministic": True,
        "verbose": -1,
    }
