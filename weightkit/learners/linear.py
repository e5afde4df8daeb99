"""Logistic and ridge regression."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from weightkit.core import DataError, Features, Floats, Indices, Labels, Learner, Sample, check_number
from weightkit.learners.bound import Bound, ReusingLearner, checked_outputs
from weightkit.learners.curvature import PrecisionError
from weightkit.learners.design import DenseDesign, Design, Reals, SparseDesign
from weightkit.learners.losses import BinaryLoss, Loss, MultinomialLoss, SquaredLoss
from weightkit.learners.solver import MAX_ITERATIONS, Descent

_SMALL = 2**14
_TIGHT, _FIRST, _LATER = 1e-9, 1e-5, 1e-3


class _Solution(NamedTuple):
    coef: Floats
    intercept: Floats
    n_iterations: int


class _Rows:
    """Some rows, as a design of either precision."""

    def __init__(self, X: Features, rows: Indices) -> None:
        self.X, self.rows = X, rows

    @cached_property
    def single(self) -> DenseDesign:
        return DenseDesign(self.X, self.rows, np.float32)

    @property
    def has_single(self) -> bool:
        """Whether `single` is built, and serves any model: one rotated into its own rows' space does not."""
        return "single" in vars(self) and self.single.width > self.X.shape[1]

    @cached_property
    def double(self) -> Design:
        return (
            SparseDesign(self.X[self.rows])
            if sparse.issparse(self.X)
            else DenseDesign(self.X, self.rows, np.float64)
        )

    def minimise(
        self,
        loss_for: Callable[[Reals], Loss],
        weights: Floats,
        penalty: float,
        tolerance: float,
        guess: _Solution | None,
        *,
        single: bool,
    ) -> _Solution:
        with np.errstate(all="ignore"):
            for precision in ("single", "double")[not single :]:
                design = getattr(self, precision)
                descent = Descent(
                    design, loss_for(weights.astype(design.dtype, copy=False)), penalty, len(weights)
                )
                try:
                    if guess is not None:
                        descent.approach(design.encode(guess.coef, guess.intercept))
                    converged = descent.run(tolerance)
                except PrecisionError:
                    continue
                if not converged:
                    warnings.warn(
                        f"The fit had not converged after {MAX_ITERATIONS} iterations. "
                        "Scale the columns, or penalise more.",
                        ConvergenceWarning,
                        stacklevel=2,
                    )
                coef, intercept = design.decode(descent.parameters)
                return _Solution(coef, intercept, descent.n_iterations)
        raise DataError("X holds values too large to square. Scale its columns.")


class _LabelledRows(_Rows):
    def __init__(self, X: Features, rows: Indices, y: Labels) -> None:
        super().__init__(X, rows)
        self.classes = np.unique(y)
        self.codes = np.searchsorted(self.classes, y)
        self.signs = (2 * self.codes - 1).astype(np.float32)

    def class_totals(self, weights: Floats) -> Floats:
        if len(self.classes) == 2:  # Two products are several times quicker than counting.
            return np.asarray(self._in_class @ weights)
        return np.bincount(self.codes, weights).astype(np.float64)

    @cached_property
    def _in_class(self) -> Floats:
        return np.array([1 - self.codes, self.codes], dtype=np.float64)


def _relative(weights: Floats, penalty: float) -> tuple[Floats, float]:
    """Divide the objective by the largest weight, and keep every term clear of underflow."""
    largest = float(weights.max())
    return np.maximum(weights / largest, 1e-30), min(penalty / largest, 1e100)


class _BoundLogistic(Bound[_LabelledRows]):
    def part(self, rows: Indices) -> _LabelledRows:
        part = _LabelledRows(self.X, rows, self.y[rows])
        if len(part.classes) < 2:
            raise DataError(
                f"y holds one class only, {part.classes.tolist()[0]!r}. Pass rows of at least two classes."
            )
        return part

    def solve(self, part: _LabelledRows, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        weights, penalty = _relative(weights, 1 / self.blank.C)
        class_weights = part.class_totals(weights)
        tolerance = self.blank.tol or (
            _TIGHT if len(weights) * self.X.shape[1] <= _SMALL else _LATER if warm else _FIRST
        )
        single = (
            tolerance >= _FIRST
            and not sparse.issparse(part.X)
            and class_weights.min() > 1e-5 * class_weights.max()
        )

        def loss_for(weights: Reals) -> Loss:
            if len(part.classes) == 2:
                return BinaryLoss(part.signs.astype(weights.dtype, copy=False), weights, class_weights)
            return MultinomialLoss(part.codes, weights, class_weights)

        guess = (
            warm[1] if warm and (warm[0] is part.classes or np.array_equal(warm[0], part.classes)) else None
        )
        solution = part.minimise(loss_for, weights, penalty, tolerance, guess, single=single)
        intercept = solution.intercept - (solution.intercept.mean() if len(part.classes) > 2 else 0)
        fitted = {
            "classes_": part.classes.copy(),
            "coef_": solution.coef.astype(self.X.dtype),
            "intercept_": intercept,
            "n_iter_": solution.n_iterations,
        }
        return fitted, (part.classes, solution)

    def output(self, model: Learner, method: str, rows: Indices) -> Labels:
        if method != "predict" or len(rows) < len(self.y) or len(model.coef_) > 1:
            return super().output(model, method, rows)
        whole = next((part for known, part in self._recent.values() if len(known) == len(self.y)), None)
        if not (whole and whole.has_single and self.X.dtype == np.float64):
            return super().output(model, method, rows)
        # Single precision settles all but the rows next to the boundary, and reads half as much memory.
        design = whole.single
        with np.errstate(all="ignore"):
            parameters = design.encode(model.coef_, model.intercept_)
            scores = design.remembered_scores(parameters)[0]
            doubt = 2e-7 * design.width * design.largest * np.abs(parameters).sum() + 1e-30
            unsure = np.flatnonzero(~(np.abs(scores) > np.float32(doubt)))
        labels: Labels = model.classes_.take(scores > 0)
        labels[unsure] = super().output(model, method, unsure)
        return labels.take(rows)


class _BoundRidge(Bound[_Rows]):
    def part(self, rows: Indices) -> _Rows:
        return _Rows(self.X, rows)

    def solve(self, part: _Rows, weights: Floats, warm: Any) -> tuple[dict[str, Any], Any]:
        weights, penalty = _relative(weights, self.blank.alpha)
        y = self.y[part.rows]
        centre = y[weights.argmax()]
        y -= centre
        scale = np.abs(y).max() or 1.0
        guess = warm and _Solution(warm.coef / scale, (warm.intercept - centre) / scale, 0)
        coef, intercept, n_iterations = part.minimise(
            lambda weights: SquaredLoss(y / scale, weights), weights, penalty, _TIGHT, guess, single=False
        )
        solution = _Solution(coef * scale, intercept * scale + centre, n_iterations)
        return {
            "coef_": solution.coef[0].astype(self.X.dtype),
            "intercept_": float(solution.intercept[0]),
        }, solution


def _scores(models: list[Any], X: Features) -> list[Floats]:
    """Return each model's scores, shape (n_scores, n_rows), from one matrix product."""
    coefs = [model.coef_.reshape(-1, X.shape[1]) for model in models]
    product = (coefs[0] if len(models) == 1 else np.concatenate(coefs)) @ X.T
    scores, start = [], 0
    for model, coef in zip(models, coefs, strict=True):
        scores.append(product[start : start + len(coef)] + np.asarray(model.intercept_).reshape(-1, 1))
        start += len(coef)
    return scores


class Logistic(ClassifierMixin, ReusingLearner):
    """L2 logistic regression, for two classes or many, that reuses its work between rounds.

    It minimises ``Σ w·logloss + ‖coef‖² / (2C)``, as scikit-learn's `LogisticRegression` does. The
    intercept is not penalised, and three or more classes share one softmax.

    Parameters
    ----------
    C : float, above 0
        The inverse of the penalty's strength.
    tol : float, optional
        Stop when the scores (the log-odds) are estimated to be this near the optimum, in root mean square.
        The default is 1e-9 when X has at most 16,384 values. Otherwise it is 1e-5, and 1e-3 for the
        warm-started fits of a boosted run. From 1e-5 up, well-conditioned dense data is solved in single
        precision.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) with more than two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : int

    Examples
    --------
    >>> model = Logistic().fit([[0.0], [1.0], [2.0], [3.0]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[1.5], [3.0]]).round(2)
    array([[0.5 , 0.5 ],
           [0.19, 0.81]])
    """

    def __init__(self, C: float = 1.0, *, tol: float | None = None) -> None:
        self.C, self.tol = C, tol

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class of each row, shape (n_rows,)."""
        return checked_outputs([self], "predict", X)[0]

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, shape (n_rows, n_classes)."""
        return checked_outputs([self], "predict_proba", X)[0]

    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithms of `predict_proba`, which stay finite where that rounds to 0."""
        return checked_outputs([self], "predict_log_proba", X)[0]

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class; with more than two classes, a score for each."""
        return checked_outputs([self], "decision_function", X)[0]

    def prepare(self, sample: Sample) -> Bound[Any]:
        """Check the sample once, for all the fits of a boosted run."""
        return self._bind(sample.X, sample.y, check_y=False)

    output_together = staticmethod(checked_outputs)

    def _bind(self, X: Any, y: Any, *, check_y: bool) -> Bound[Any]:
        check_number("Logistic's C", self.C, above=0)
        if self.tol is not None:
            check_number("Logistic's tol", self.tol, above=0)
        return _BoundLogistic(self, X, y, check_y=check_y)

    @staticmethod
    def _outputs(models: list[Any], method: str, X: Features) -> list[Labels]:
        return [model._read(scores, method) for model, scores in zip(models, _scores(models, X), strict=True)]

    def _read(self, scores: Floats, method: str) -> Any:
        binary = len(scores) == 1
        if method == "predict":
            return self.classes_.take(scores[0] > 0 if binary else scores.argmax(axis=0))
        if method == "decision_function":
            return scores[0] if binary else scores.T
        if not binary:
            return (softmax if method == "predict_proba" else log_softmax)(scores, axis=0).T
        against = np.concatenate([scores, -scores]).T
        if method == "predict_log_proba":
            return log_expit(-against)
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(against))  # Several times faster than SciPy's expit.


class Ridge(RegressorMixin, ReusingLearner):
    """Ridge regression that reuses its work between rounds.

    It minimises ``Σ w·(y − prediction)² + alpha·‖coef‖²``, as scikit-learn's `Ridge` does for one output.
    The intercept is not penalised.

    Parameters
    ----------
    alpha : float, at least 0
        The penalty's strength. At 0, collinear columns give one of the many best fits.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float

    Examples
    --------
    >>> Ridge(alpha=2.0).fit([[0.0], [1.0], [2.0]], [0.0, 2.0, 4.0]).predict([[3.0]]).round(6)
    array([4.])
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def predict(self, X: Any) -> Floats:
        """Return the predicted number for each row, shape (n_rows,)."""
        return checked_outputs([self], "predict", X)[0]

    def prepare(self, sample: Sample) -> Bound[Any]:
        """Check the sample once, for all the fits of a boosted run."""
        return self._bind(sample.X, sample.y, check_y=False)

    output_together = staticmethod(checked_outputs)

    def _bind(self, X: Any, y: Any, *, check_y: bool) -> Bound[Any]:
        check_number("Ridge's alpha", self.alpha, low=0)
        return _BoundRidge(self, X, y, check_y=check_y)

    @staticmethod
    def _outputs(models: list[Any], method: str, X: Features) -> list[Labels]:
        return [scores[0] for scores in _scores(models, X)]
