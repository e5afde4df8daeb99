"""What the learners share: a fit on its own and a fit within a boosted run take the same path."""

from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from weightkit.core import Features, Floats, Indices, Labels, Learner, Task
from weightkit.utils.validation import read_labels, read_mass

_Part = TypeVar("_Part")
_SPARE_VALUES = 2**22


class Bound(Generic[_Part]):
    """A learner bound to checked rows. It remembers its work on the sets of rows that it saw last."""

    order: ClassVar[str | None] = None

    def __init__(self, learner: "ReusingLearner", X: Features, y: Any, *, check_y: bool = False) -> None:
        self.blank = clone(learner)
        self.X = validate_data(self.blank, X, accept_sparse="csr", dtype=learner._dtypes, order=self.order)
        task: Task = "classification" if is_classifier(learner) else "regression"
        self.y = read_labels(y, self.X.shape[0], task) if check_y else y
        self._recent: dict[tuple[int, int], tuple[Indices, _Part]] = {}
        # Room for all rows and for each domain, and on small data for folds as well.
        self._room = 2 * len(self.y) + _SPARE_VALUES // max(self.X.size // len(self.y), 64)

    def fit(self, rows: Indices, weights: Floats, *, warm: Any, seed: int) -> tuple[Learner, Any]:
        fitted, warm = self.solve(self._part_for(rows), weights, warm)
        model = object.__new__(type(self.blank))
        vars(model).update(vars(self.blank), **fitted)
        return model, warm

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        few = 4 * len(rows) < len(self.y)  # Copying many rows out of X costs more than predicting them all.
        output: Labels = model._outputs([model], method, self.X[rows] if few else self.X)[0]
        return output if few else output.take(rows, axis=0)

    def part(self, rows: Indices) -> _Part:
        """Do the work on some rows that does not depend on their weights."""
        raise NotImplementedError

    def solve(self, part: _Part, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        """Return the fitted attributes, and the next warm start."""
        raise NotImplementedError

    def _part_for(self, rows: Indices) -> _Part:
        key = len(rows), int(rows.sum())  # Far cheaper than a hash of the rows, and nearly as telling.
        recent = self._recent
        if key in recent and (recent[key][0] == rows).all():
            return recent[key][1]
        rows = rows.copy()
        part = self.part(rows)
        newest_first = [(key, (rows, part)), *(item for item in recent.items() if item[0] != key)]
        taken = np.cumsum([n_rows + 64 for (n_rows, _), _ in newest_first])
        self._recent = dict(newest_first[: np.searchsorted(taken, self._room, "right")])
        return part


class ReusingLearner(BaseEstimator):
    """A learner whose `fit` is one fit of its prepared form."""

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
        bound = self._bind(X, y, check_y=True)
        weights = read_mass(sample_weight, len(bound.y))
        counted = weights > 0
        if is_classifier(self) and not counted.all():
            # As in scikit-learn, a class without weight stays in classes_, so one of its rows stays too.
            classes, first = np.unique(bound.y, return_index=True)
            counted[first[~np.isin(classes, bound.y[counted])]] = True
        model, _ = bound.fit(np.flatnonzero(counted), weights[counted], warm=None, seed=0)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: value for name, value in vars(model).items() if name.endswith("_")})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _bind(self, X: Any, y: Any, *, check_y: bool) -> Bound[Any]:
        raise NotImplementedError


def checked_outputs(models: list[Any], method: str, X: Any) -> list[Labels]:
    """Check `X` once, and return what `method` gives on it for models fitted on the same columns."""
    first = models[0]
    check_is_fitted(first)
    return list(
        first._outputs(
            models, method, validate_data(first, X, reset=False, accept_sparse="csr", dtype=first._dtypes)
        )
    )
