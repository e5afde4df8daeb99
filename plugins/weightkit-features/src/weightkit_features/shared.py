"""Linear models on features that the domains share (Argyriou, Evgeniou and Pontil)."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from weightkit.core import Features, Floats, Indices, Labels, check_number
from weightkit_features.base import DomainLearner
from weightkit_features.trace_norm import Loss, Problem, Solution, solve


class _SharedFeatures(DomainLearner):
    tol: float
    max_iter: int

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _solve(
        self, X: Features, goals: Floats, mass: Floats, domain: Indices, loss: Loss, penalty: float
    ) -> Solution:
        """Fit one model for each domain, the target's first. With no target, the sources are pooled."""
        check_number(f"{type(self).__name__}'s tol", self.tol, above=0)
        check_number(f"{type(self).__name__}'s max_iter", self.max_iter, low=1, whole=True)
        problem = Problem(X, goals, mass, domain if domain.min() < 0 else 0 * domain, loss, penalty)
        solution = solve(problem, tol=self.tol, max_iter=self.max_iter)
        self.n_iter_ = solution.n_iterations
        return solution

    def _keep(self, coef: Floats) -> None:
        self.domain_coef_ = coef
        columns = coef.reshape(-1, coef.shape[-1])
        _, self.singular_values_, self.components_ = np.linalg.svd(columns, full_matrices=False)


class SharedFeaturesClassifier(ClassifierMixin, _SharedFeatures):
    """A logistic regression for each domain, all on a few shared features; the target's predicts.

    It minimises ``Σ_t Σ_i w·logloss(y, a_t·U'x) + ‖A‖²_{2,1} / (2C)`` over the coefficients A and an
    orthogonal U: equation 1 of Pan and Yang's survey, with a column of A for each source. The penalty equals
    the squared trace norm of ``U·A``. On one domain and two classes it is plain L2 logistic regression.

    Parameters
    ----------
    C : float above 0
        The inverse of the penalty's strength. The smaller it is, the more the domains share.
    tol : float
        Stop when no entry of the scaled gradient is above this.
    max_iter : int
    target_domain : hashable, optional
        The target's value in `sample_domain`. Inside a booster, set it on the booster and not here.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_outputs, n_features)
        The target's coefficients. Two classes have one output, and more have one each.
    intercept_ : ndarray of shape (n_outputs,)
    domain_coef_ : ndarray of shape (n_domains, n_outputs, n_features)
        The target's coefficients, then each source's in sorted order.
    components_ : ndarray of shape (n_components, n_features)
        The shared features: the columns of U that can be in use, the strongest first.
    singular_values_ : ndarray of shape (n_components,)
        The length of each one's row of A, which is near 0 for a feature that no domain uses.
    n_iter_ : int

    Examples
    --------
    A source whose labels are all wrong still tells the target which direction matters:

    >>> from weightkit.datasets import make_shift
    >>> data = make_shift(500, 520, n_features=30, concept_shift=0, flip=1, random_state=0)
    >>> X, y, domain = data.X, data.y, data.sample_domain
    >>> model = SharedFeaturesClassifier().fit(X[:520], y[:520], sample_domain=domain[:520])
    >>> model.score(X[520:], y[520:]) > 0.8
    True
    """

    def __init__(
        self, C: float = 1.0, *, tol: float = 1e-5, max_iter: int = 5000, target_domain: Hashable = None
    ) -> None:
        self.C, self.tol, self.max_iter, self.target_domain = C, tol, max_iter, target_domain

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Fit on the rows of all domains.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight 3 counts as three rows.
        sample_domain : array-like of shape (n_rows,), optional
            Negative integers, or `target_domain`, or the name ``"target"``, mark the target. Each other
            value is one source. Without it, or with integers that mark no target, the rows are pooled.

        Returns
        -------
        self
        """
        check_number(f"{type(self).__name__}'s C", self.C, above=0)
        X, y, mass, domain = self._read(X, y, sample_weight, sample_domain)
        classes = np.unique(y)
        goals = np.asarray(y[:, np.newaxis] == classes, dtype=np.float64)
        goals, loss = (goals[:, 1:], _logistic) if len(classes) == 2 else (goals, _multinomial)
        coef, intercept, _ = self._solve(X, goals, mass, domain, loss, 1 / self.C)
        self.classes_, self.coef_, self.intercept_ = classes, coef[0], intercept[0]
        self._keep(coef)
        return self

    def decision_function(self, X: Any) -> Floats:
        """Return the log-odds of the second class; with more than two classes, a score for each."""
        scores: Floats = self._checked(X) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability in the target domain, shape (n_rows, n_classes)."""
        scores = self.decision_function(X)
        return np.asarray(expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1))

    def predict(self, X: Any) -> Labels:
        """Return the likeliest class of each row in the target domain, shape (n_rows,)."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class SharedFeaturesRegressor(RegressorMixin, _SharedFeatures):
    """A least-squares fit for each domain, all on a few shared features; the target's predicts.

    It minimises ``Σ_t Σ_i w·(y − a_t·U'x)² + alpha·‖A‖²_{2,1}``. On one domain it is ridge regression.

    Parameters
    ----------
    alpha : float above 0
        The penalty's strength. The larger it is, the more the domains share.
    tol, max_iter, target_domain
        As in `SharedFeaturesClassifier`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    domain_coef_ : ndarray of shape (n_domains, n_features)
    components_, singular_values_, n_iter_
        As in `SharedFeaturesClassifier`.

    Examples
    --------
    >>> model = SharedFeaturesRegressor(alpha=2.0).fit([[0.0], [1.0], [2.0]], [0.0, 2.0, 4.0])
    >>> model.predict([[3.0]]).round(3)
    array([4.])
    """

    def __init__(
        self, alpha: float = 1.0, *, tol: float = 1e-5, max_iter: int = 5000, target_domain: Hashable = None
    ) -> None:
        self.alpha, self.tol, self.max_iter, self.target_domain = alpha, tol, max_iter, target_domain

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sample_domain: Any = None) -> Self:
        """Fit on the rows of all domains. The arguments are those of `SharedFeaturesClassifier.fit`."""
        check_number(f"{type(self).__name__}'s alpha", self.alpha, above=0)
        X, y, mass, domain = self._read(X, y, sample_weight, sample_domain)
        # The solution scales with y, so standardising it only makes `tol` mean the same on any data.
        centre = np.average(y, weights=mass)
        spread = np.sqrt(np.average((y - centre) ** 2, weights=mass)) or 1.0
        goals = (y[:, np.newaxis] - centre) / spread
        coef, intercept, _ = self._solve(X, goals, mass, domain, _squared, self.alpha)
        self.coef_, self.intercept_ = spread * coef[0, 0], float(spread * intercept[0, 0] + centre)
        self._keep(spread * coef[:, 0])
        return self

    def predict(self, X: Any) -> Floats:
        """Return the prediction for each row in the target domain, shape (n_rows,)."""
        return np.asarray(self._checked(X) @ self.coef_ + self.intercept_)


def _logistic(scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
    return (np.log1p(np.exp(-np.abs(scores))) + scores.clip(min=0) - goals * scores)[:, 0], expit(
        scores
    ) - goals


def _multinomial(scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
    log_probabilities = log_softmax(scores, axis=1)
    return -(goals * log_probabilities).sum(axis=1), np.exp(log_probabilities) - goals


def _squared(scores: Floats, goals: Floats) -> tuple[Floats, Floats]:
    residuals = scores - goals
    return residuals[:, 0] ** 2 / 2, residuals
