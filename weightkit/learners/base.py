"""Base classes of the built-in learners: `fit` and a fit within a boosted run take the same path."""

from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from weightkit.core import Features, Floats, Indices, Labels, Learner, Task, read_mass
from weightkit.core.outputs import add_to_message
from weightkit.core.validation import read_labels
from weightkit.migrations import VersionedState

_Subset = TypeVar("_Subset")
_SPARE_VALUES = 2**22  # The cache of subsets may hold so many values more than twice the data.


class PreparedLearner(Generic[_Subset]):
    """A learner with its validated training data. It caches its work on the subsets of rows used last."""

    order: ClassVar[str | None] = None

    def __init__(self, learner: "ReusingLearner", X: Features, y: Any, *, check_y: bool = False) -> None:
        self.unfitted = clone(learner)
        try:
            self.X = validate_data(
                self.unfitted, X, accept_sparse="csr", dtype=learner._dtypes, order=self.order
            )
        except (TypeError, ValueError) as error:
            name = type(learner).__name__
            add_to_message(
                error,
                f"{name} needs a table of numbers. If X has text, dates or blanks, encode it first, or pass "
                f"estimator=make_pipeline(wk.tables.TableEncoder('linear'), wk.learners.{name}()).",
            )
            raise
        task: Task = "classification" if is_classifier(learner) else "regression"
        self.y = read_labels(y, self.X.shape[0], task) if check_y else y
        self._recent: dict[tuple[int, int], tuple[Indices, _Subset]] = {}
        # Enough for all rows and for each domain, and on small data for folds as well.
        self._max_cached_rows = 2 * len(self.y) + _SPARE_VALUES // max(self.X.size // len(self.y), 64)

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        fitted, warm = self.solve(self._cached_subset(rows), weights, warm)
        # A shallow copy of the learner, without the cost of `clone` or `copy` in every round.
        model = object.__new__(type(self.unfitted))
        vars(model).update(vars(self.unfitted), **fitted)
        return model, warm

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        if 4 * len(rows) < len(self.y):
            return np.asarray(model._outputs([model], method, self.X[rows])[0])
        # Copying many rows out of X costs more than predicting them all.
        [output] = model._outputs([model], method, self.X)
        return self.select(output, rows)

    def select(self, values: Labels, rows: Indices) -> Labels:
        """Return ``values[rows]``, without a copy if those are all of many rows, in order."""
        is_worth_testing = len(rows) == len(values) and len(rows) > 4096
        if is_worth_testing and (rows[1:] > rows[:-1]).all():
            return values
        return values.take(rows, axis=0)

    def subset(self, rows: Indices) -> _Subset:
        """Do the work on some rows that does not depend on their weights."""
        raise NotImplementedError

    def solve(self, subset: _Subset, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        """Return the fitted attributes, and the next warm start."""
        raise NotImplementedError

    def _cached_subset(self, rows: Indices) -> _Subset:
        key = len(rows), int(rows.sum())  # Far cheaper than a hash of the rows, and seldom ambiguous.
        recent = self._recent
        if key in recent and (recent[key][0] == rows).all():
            return recent[key][1]
        rows = rows.copy()
        subset = self.subset(rows)
        newest_first = [(key, (rows, subset)), *(item for item in recent.items() if item[0] != key)]
        # The oldest are dropped. Each counts as 64 rows more than it has, so that tiny ones cannot pile up.
        taken = np.cumsum([n_rows + 64 for (n_rows, _), _ in newest_first])
        self._recent = dict(newest_first[: np.searchsorted(taken, self._max_cached_rows, "right")])
        return subset


def checked_outputs(models: list[Any], method: str, X: Any) -> list[Labels]:
    """Check `X` once, and return what `method` gives on it for models fitted on the same columns."""
    first = models[0]
    check_is_fitted(first)
    X = validate_data(first, X, reset=False, accept_sparse="csr", dtype=first._dtypes)
    return list(first._outputs(models, method, X))


class ReusingLearner(VersionedState, BaseEstimator):
    """An estimator that fits by preparing its data and then solving once."""

    _dtypes: ClassVar[tuple[type, ...]] = (np.float64, np.float32)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on weighted rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 3 counts as three rows.

        Returns
        -------
        self
        """
        prepared = self._prepare(X, y, check_y=True)
        weights = read_mass(sample_weight, len(prepared.y))
        counted = weights > 0
        if is_classifier(self) and not counted.all():
            # As in scikit-learn, a class without weight stays in classes_, so one of its rows stays too.
            classes, first = np.unique(prepared.y, return_index=True)
            counted[first[~np.isin(classes, prepared.y[counted])]] = True
        model, _ = prepared.fit(np.flatnonzero(counted), weights[counted], warm=None, seed=0)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: value for name, value in vars(model).items() if name.endswith("_")})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare(self, X: Any, y: Any, *, check_y: bool) -> PreparedLearner[Any]:
        raise NotImplementedError
