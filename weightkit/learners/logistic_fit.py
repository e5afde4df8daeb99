"""Fitting `Logistic` on weighted subsets of one sample."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from weightkit.core import DataError, Features, Floats, Indices, Labels, Learner
from weightkit.learners.base import PreparedLearner
from weightkit.learners.losses import BinaryLoss, MultinomialLoss, SmoothLoss
from weightkit.learners.matrices import Reals
from weightkit.learners.subsets import Subset, rescaled

_SMALL = 2**14
_SMALL_TOLERANCE = 1e-9
_COLD_TOLERANCE = 1e-5
_WARM_TOLERANCE = 1e-3


def _default_tolerance(n_values: int, *, warm: bool) -> float:
    if n_values <= _SMALL:
        return _SMALL_TOLERANCE
    return _WARM_TOLERANCE if warm else _COLD_TOLERANCE


class _LabelledSubset(Subset):
    def __init__(self, X: Features, rows: Indices, whole: Subset, classes: Labels, codes: Indices) -> None:
        super().__init__(X, rows, whole)
        is_present = np.bincount(codes, minlength=len(classes)) > 0
        self.classes = classes[is_present]
        self.codes = codes if is_present.all() else (np.cumsum(is_present) - 1)[codes]
        self.signs = 2 * self.codes.astype(np.float32) - 1

    def class_totals(self, weights: Floats) -> Floats:
        if len(self.classes) == 2:  # Two products are several times quicker than counting.
            return np.asarray(self._in_class @ weights)
        return np.bincount(self.codes, weights).astype(np.float64)

    @cached_property
    def _in_class(self) -> Floats:
        return np.array([1 - self.codes, self.codes], dtype=np.float64)


class PreparedLogistic(PreparedLearner[_LabelledSubset]):
    """`Logistic` with its training data. A warm start is the pair of the classes and a solution."""

    @cached_property
    def _whole(self) -> Subset:
        return Subset(self.X, np.arange(len(self.y)))

    @cached_property
    def _classes_and_codes(self) -> tuple[Labels, Indices]:
        classes = np.unique(self.y)
        return classes, classes.searchsorted(self.y)

    def subset(self, rows: Indices) -> _LabelledSubset:
        classes, codes = self._classes_and_codes
        subset = _LabelledSubset(self.X, rows, self._whole, classes, codes.take(rows))
        if len(subset.classes) < 2:
            raise DataError(
                f"y holds one class only, {subset.classes.tolist()[0]!r}. Pass rows of at least two classes."
            )
        return subset

    def solve(self, subset: _LabelledSubset, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        weights, penalty = rescaled(weights, 1 / self.unfitted.C)
        classes = subset.classes
        class_weights = subset.class_totals(weights)
        tolerance = self.unfitted.tol or _default_tolerance(len(weights) * self.X.shape[1], warm=bool(warm))
        single = (
            tolerance >= _COLD_TOLERANCE
            and not sparse.issparse(self.X)
            and class_weights.min() > 1e-5 * class_weights.max()
        )

        def loss_for(weights: Reals) -> SmoothLoss:
            if len(classes) == 2:
                return BinaryLoss(subset.signs.astype(weights.dtype, copy=False), weights, class_weights)
            return MultinomialLoss(subset.codes, weights, class_weights)

        guess = warm[1] if warm and (warm[0] is classes or np.array_equal(warm[0], classes)) else None
        solution = subset.minimise(loss_for, weights, penalty, tolerance, guess, single=single)
        fitted = {
            "classes_": classes.copy(),
            "coef_": solution.coef.astype(self.X.dtype),
            "intercept_": solution.intercept - (solution.intercept.mean() if len(classes) > 2 else 0),
            "n_iter_": solution.n_iterations,
        }
        return fitted, (classes, solution)

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        matrix: Any = vars(self._whole).get("single")
        # A matrix that is rotated into the span of its own rows cannot score another subset's model.
        is_usable = matrix and matrix.width > self.X.shape[1] and self.X.dtype == np.float64
        if not is_usable or method != "predict" or len(rows) < len(self.y) or len(model.coef_) > 1:
            return super().output(model, method, rows)
        # Single precision settles all but the rows next to the boundary, and reads half as much memory.
        with np.errstate(all="ignore"):
            parameters = matrix.encode(model.coef_, model.intercept_)
            scores = matrix.cached_scores(parameters)[0]
            rounding = 2e-7 * matrix.width * matrix.largest * np.abs(parameters).sum() + 1e-30
            unsure = np.flatnonzero(~(np.abs(scores) > np.float32(rounding)))
        labels: Labels = model.classes_.take(scores > 0)
        labels[unsure] = super().output(model, method, unsure)
        return self.select(labels, rows)
