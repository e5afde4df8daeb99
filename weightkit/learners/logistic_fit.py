"""Fitting `Logistic` on weighted subsets of one sample."""

from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from weightkit.core import DataError, Features, Floats, Indices, Labels, Learner
from weightkit.learners.base import PreparedLearner
from weightkit.learners.losses import BinaryLoss, MultinomialLoss, SmoothLoss
from weightkit.learners.matrices import DenseMatrix, Reals
from weightkit.learners.subsets import Solution, Subset, rescaled

_SMALL = 2**14  # Values in X. A fit on so few is quick at any tolerance.
_SMALL_TOLERANCE = 1e-9
_COLD_TOLERANCE = 1e-5
_WARM_TOLERANCE = 1e-3
_LEAST_SINGLE_TOLERANCE = 1e-5  # Single precision reaches no finer one.
_LEAST_SINGLE_CLASS = 1e-5  # Of the heaviest class's weight. Single precision would lose a lighter class.
_SINGLE_ROUNDING = 2e-7  # A little more than single precision's epsilon.

_WarmStart: TypeAlias = tuple[Labels, Solution]
"""An earlier fit's classes, and its solution."""


class _LabelledSubset(Subset):
    """A subset with the `classes` that its rows hold, and each row's position among them, in `codes`."""

    def __init__(self, X: Features, rows: Indices, whole: Subset, classes: Labels, codes: Indices) -> None:
        super().__init__(X, rows, whole)
        self.classes = classes
        self.codes = codes

    def class_totals(self, weights: Floats) -> Floats:
        if len(self.classes) == 2:  # Two products are several times quicker than counting.
            return np.asarray(self._in_class @ weights)
        return np.bincount(self.codes, weights).astype(np.float64)

    def loss(self, weights: Reals, class_weights: Floats) -> SmoothLoss:
        if len(self.classes) == 2:
            return BinaryLoss(self._signs.astype(weights.dtype, copy=False), weights, class_weights)
        return MultinomialLoss(self.codes, weights, class_weights)

    @cached_property
    def _signs(self) -> Reals:
        return 2 * self.codes.astype(np.float32) - 1

    @cached_property
    def _in_class(self) -> Floats:
        return np.array([1 - self.codes, self.codes], dtype=np.float64)


class PreparedLogistic(PreparedLearner[_LabelledSubset]):
    """`Logistic` with its training data."""

    @cached_property
    def _whole(self) -> Subset:
        return Subset(self.X, np.arange(len(self.y)))

    @cached_property
    def _classes_and_codes(self) -> tuple[Labels, Indices]:
        classes = np.unique(self.y)
        return classes, classes.searchsorted(self.y)

    def subset(self, rows: Indices) -> _LabelledSubset:
        classes, codes = self._classes_and_codes
        codes = codes.take(rows)
        is_present = np.bincount(codes, minlength=len(classes)) > 0
        if not is_present.all():
            classes = classes[is_present]
            codes = (np.cumsum(is_present) - 1)[codes]
        if len(classes) < 2:
            raise DataError(
                f"y holds one class only, {classes.tolist()[0]!r}. Pass rows of at least two classes."
            )
        return _LabelledSubset(self.X, rows, self._whole, classes, codes)

    def solve(
        self, subset: _LabelledSubset, weights: Floats, warm: _WarmStart | None
    ) -> tuple[dict[str, Any], _WarmStart]:
        weights, penalty = rescaled(weights, 1 / self.unfitted.C)
        classes = subset.classes
        class_weights = subset.class_totals(weights)
        tolerance = self._tolerance(len(weights), is_warm=warm is not None)
        try_single = (
            tolerance >= _LEAST_SINGLE_TOLERANCE
            and not sparse.issparse(self.X)
            and class_weights.min() > _LEAST_SINGLE_CLASS * class_weights.max()
        )
        guess = None
        if warm is not None:
            earlier_classes, earlier_solution = warm
            if earlier_classes is classes or np.array_equal(earlier_classes, classes):
                guess = earlier_solution
        loss_for = partial(subset.loss, class_weights=class_weights)
        solution = subset.minimise(loss_for, weights, penalty, tolerance, guess, try_single=try_single)

        intercept = solution.intercept.copy()
        if len(classes) > 2:
            intercept -= intercept.mean()  # A softmax leaves their mean free.
        fitted = {
            "classes_": classes.copy(),
            "coef_": solution.coef.astype(self.X.dtype),
            "intercept_": intercept,
            "n_iter_": solution.n_iterations,
        }
        return fitted, (classes, solution)

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        matrix = self._whole.single_if_built()
        predicts_two_classes = method == "predict" and len(model.coef_) == 1
        if matrix is None or not predicts_two_classes or len(rows) < len(self.y):
            return super().output(model, method, rows)
        # A matrix that is rotated into the span of its own rows cannot score another subset's model.
        if matrix.is_rotated or self.X.dtype != np.float64:
            return super().output(model, method, rows)
        return self.select(self._predict_all(model, matrix), rows)

    def _predict_all(self, model: Learner, matrix: DenseMatrix) -> Labels:
        """Predict in single precision, which reads half as much, and again in double near the boundary."""
        with np.errstate(all="ignore"):
            parameters = matrix.encode(model.coef_, model.intercept_)
            scores = matrix.cached_scores(parameters)[0]
            error_bound = _SINGLE_ROUNDING * matrix.width * matrix.largest * np.abs(parameters).sum() + 1e-30
            is_sure = np.abs(scores) > np.float32(error_bound)  # False after an overflow, too.
        unsure = np.flatnonzero(~is_sure)
        labels: Labels = model.classes_.take(scores > 0)
        labels[unsure] = super().output(model, "predict", unsure)
        return labels

    def _tolerance(self, n_rows: int, *, is_warm: bool) -> float:
        if self.unfitted.tol is not None:
            return float(self.unfitted.tol)
        if n_rows * self.X.shape[1] <= _SMALL:
            return _SMALL_TOLERANCE
        if is_warm:
            return _WARM_TOLERANCE
        return _COLD_TOLERANCE
