"""Logistic and ridge regression.

Precision has two limits. A weight below 1e-30 of the largest counts as that much. And when column scales,
weights and a weak penalty together span more than double precision, the coefficients that only nearly
weightless rows determine are inexact.
"""

from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from weightkit.core import Features, Floats, Labels, Sample, check_number
from weightkit.learners.base import PreparedLearner, ReusingLearner, checked_outputs
from weightkit.learners.logistic_fit import PreparedLogistic
from weightkit.learners.ridge_fit import PreparedRidge


def _scores(models: list[Any], X: Features) -> list[Floats]:
    """Return each model's scores, shape (n_scores, n_rows), from one matrix product."""
    coefs = [model.coef_.reshape(-1, X.shape[1]) for model in models]
    stacked = coefs[0]
    if len(models) > 1:
        stacked = np.concatenate(coefs)
    product = stacked @ X.T
    scores = []
    start = 0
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
        self.C = C
        self.tol = tol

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

    def prepare(self, sample: Sample) -> PreparedLearner[Any]:
        """Check the sample once, for all the fits of a boosted run."""
        return self._prepare(sample.X, sample.y, check_y=False)

    output_together = staticmethod(checked_outputs)

    def _prepare(self, X: Any, y: Any, *, check_y: bool) -> PreparedLearner[Any]:
        check_number("Logistic's C", self.C, above=0)
        if self.tol is not None:
            check_number("Logistic's tol", self.tol, above=0)
        return PreparedLogistic(self, X, y, check_y=check_y)

    @staticmethod
    def _outputs(models: list[Any], method: str, X: Features) -> list[Labels]:
        return [model._read(scores, method) for model, scores in zip(models, _scores(models, X), strict=True)]

    def _read(self, scores: Floats, method: str) -> Any:
        if len(scores) == 1:
            return self._read_two_classes(scores, method)
        if method == "predict":
            return self.classes_.take(scores.argmax(axis=0))
        if method == "decision_function":
            return scores.T
        if method == "predict_log_proba":
            return log_softmax(scores, axis=0).T
        return softmax(scores, axis=0).T

    def _read_two_classes(self, scores: Floats, method: str) -> Any:
        if method == "predict":
            return self.classes_.take(scores[0] > 0)
        if method == "decision_function":
            return scores[0]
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
        """Return the prediction for each row, shape (n_rows,)."""
        return checked_outputs([self], "predict", X)[0]

    def prepare(self, sample: Sample) -> PreparedLearner[Any]:
        """Check the sample once, for all the fits of a boosted run."""
        return self._prepare(sample.X, sample.y, check_y=False)

    output_together = staticmethod(checked_outputs)

    def _prepare(self, X: Any, y: Any, *, check_y: bool) -> PreparedLearner[Any]:
        check_number("Ridge's alpha", self.alpha, low=0)
        return PreparedRidge(self, X, y, check_y=check_y)

    @staticmethod
    def _outputs(models: list[Any], method: str, X: Features) -> list[Labels]:
        return [scores[0] for scores in _scores(models, X)]
