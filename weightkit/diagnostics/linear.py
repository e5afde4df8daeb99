"""The linear problem that the theory is about: a convex loss on weighted rows, plus ``λ‖h‖²``."""

import math
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.utils.extmath import row_norms

from weightkit.core import Floats, Mask, Sample, SchemeError, Task, check_number, read_mass
from weightkit.core.errors import choices
from weightkit.diagnostics.inputs import as_numbers

ConvexLoss: TypeAlias = Literal["logistic", "hinge", "squared", "absolute"]

_TASKS: dict[str, Task] = {
    "logistic": "classification",
    "hinge": "classification",
    "squared": "regression",
    "absolute": "regression",
}


@attrs.frozen(eq=False)
class LinearProblem:
    """The rows, with a constant column for the intercept, which is penalised like any other weight."""

    sample: Sample
    X: Any
    loss: ConvexLoss
    penalty: float
    eta: float

    @classmethod
    def of(
        cls, sample: Sample, loss: ConvexLoss | None, penalty: float | None, eta: float
    ) -> "LinearProblem":
        """Check the settings. The default penalty is that of the default learners."""
        loss = loss or ("logistic" if sample.task == "classification" else "squared")
        if _TASKS.get(loss) != sample.task:
            suited = (name for name, task in _TASKS.items() if task == sample.task)
            raise SchemeError(
                f"loss={loss!r} does not suit {sample.task}. {choices(loss, suited)} Or pass task=."
            )
        if loss == "hinge" and sample.classes is not None and len(sample.classes) > 2:
            raise SchemeError("The hinge loss is for two classes. Use loss='logistic'.")
        if penalty is None:
            penalty = (1 if loss == "squared" else 0.5) / sample.n_rows
        check_number("penalty", penalty, above=0)
        check_number("eta", eta, high=math.nextafter(0.5, 0), above=0)
        sample = attrs.evolve(sample, X=as_numbers(sample.X))
        X, ones = sample.X.astype(np.float64, copy=False), np.ones((sample.n_rows, 1))
        X = sparse.csr_matrix(sparse.hstack([X, ones])) if sparse.issparse(X) else np.hstack([X, ones])
        return cls(sample, X, loss, penalty, eta)

    @property
    def radius(self) -> float:
        """R, the largest norm of a row."""
        return float(row_norms(self.X).max())

    def shares(self, weights: Any) -> Floats:
        """Return checked weights that sum to 1; uniform ones for None."""
        mass = read_mass(weights, self.sample.n_rows)
        return np.asarray(mass / mass.sum())

    def solve(self, weights: Floats, rows: Mask, penalty: float) -> Floats:
        """Return the h, shape (n_columns, n_outputs), that minimises the loss on `rows` plus the penalty."""
        classes = self.sample.classes
        if not weights[rows].any():
            return np.zeros((self.X.shape[1], 1 if classes is None or len(classes) == 2 else len(classes)))
        X, y, weights = self.X[rows], self._targets[rows], weights[rows] / (2 * penalty)
        if classes is not None:
            # A row of zeros has the same loss under every h; one for each class lets a domain lack classes.
            zeros = np.zeros((len(classes), X.shape[1]))
            X = sparse.vstack([X, zeros], format="csr") if sparse.issparse(X) else np.vstack([X, zeros])
            y, weights = np.r_[y, np.arange(len(classes))], np.r_[weights, np.ones(len(classes))]
        by_dual = {"fit_intercept": False, "tol": 1e-6, "max_iter": 1_000_000, "random_state": 0}
        solver = {
            "logistic": LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-8, max_iter=1000),
            "hinge": LinearSVC(loss="hinge", **by_dual),
            "squared": Ridge(0.5, fit_intercept=False, tol=1e-10),
            "absolute": LinearSVR(**by_dual),
        }[self.loss]
        return np.atleast_2d(solver.fit(X, y, sample_weight=weights).coef_).T

    def losses(self, h: Floats) -> Floats:
        """Return the loss of h on every row."""
        scores, y = np.asarray(self.X @ h), self._targets
        if scores.shape[1] > 1:
            return np.asarray(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
        if self.sample.classes is None:
            return np.asarray(np.abs(scores[:, 0] - y) ** (2 if self.loss == "squared" else 1))
        margins = (2 * y - 1) * scores[:, 0]
        return np.asarray(np.maximum(1 - margins, 0) if self.loss == "hinge" else np.logaddexp(0, -margins))

    def loss_bound(self, norm: float) -> tuple[float, float]:
        """Return B, the largest loss of any h within `norm` (Corollary 1), and ρ, its Lipschitz constant."""
        reach, classes = self.radius * norm, self.sample.classes
        if classes is None:
            residual = float(np.abs(self.sample.y).max()) + reach
            return (residual**2, 2 * residual) if self.loss == "squared" else (residual, 1.0)
        if self.loss == "hinge":
            return 1 + reach, 1.0
        lipschitz = 1.0 if len(classes) == 2 else math.sqrt(2)
        return float(np.logaddexp(0, math.log(len(classes) - 1) + lipschitz * reach)), lipschitz

    @property
    def _targets(self) -> Any:
        classes = self.sample.classes
        return self.sample.y if classes is None else np.searchsorted(classes, self.sample.y)
