"""A dictionary learnt without labels, and the sparse codes of rows in it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import attrs
import numpy as np
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso

from weightkit.core import Floats

_MOST_PASSES = 10


@attrs.frozen(eq=False)
class Dictionary:
    """Basis vectors for rows that are centred, and scaled to a mean squared length of 1."""

    atoms: Floats
    centre: Floats
    scale: float
    beta: float

    @classmethod
    def learn(
        cls, X: Floats, mass: Floats, *, n_atoms: int, beta: float, n_draws: int, seed: int
    ) -> "Dictionary":
        """Learn from one pass over `n_draws` rows drawn by `mass`, since scikit-learn takes no weights."""
        # Merging repeats makes the draw depend neither on the rows' order nor on how a weight was written.
        X, place = np.unique(X, axis=0, return_inverse=True)
        shares = np.bincount(place.ravel(), mass) / mass.sum()
        centre = shares @ X
        scale = float(np.sqrt(shares @ ((X - centre) ** 2).sum(axis=1))) or 1.0
        rng = np.random.default_rng(seed)
        n_draws = min(n_draws, _MOST_PASSES * len(X))
        evenly = np.searchsorted(shares.cumsum(), (np.arange(n_draws) + 0.5) / n_draws)
        drawn = (X[rng.permutation(evenly)] - centre) / scale
        learner = MiniBatchDictionaryLearning(
            n_atoms,
            alpha=beta / 2,
            max_iter=1,
            fit_algorithm="cd",
            batch_size=64,
            max_no_improvement=None,
            tol=0,
            random_state=int(rng.integers(2**31)),
        )
        with _inexact_codes(), _global_generator_kept():
            return cls(learner.fit(drawn).components_, centre, scale, beta)

    def encode(self, X: Floats) -> Floats:
        """Return the codes, shape (n_rows, n_atoms), in the units of `X`."""
        lasso = Lasso(self.beta / 2 / X.shape[1], fit_intercept=False, precompute=True, random_state=0)
        with _inexact_codes():
            lasso.fit(self.atoms.T, (X - self.centre).T / self.scale)
        codes: Floats = lasso.coef_.reshape(len(X), len(self.atoms))
        return codes * self.scale


@contextmanager
def _inexact_codes() -> Iterator[None]:
    """Accept codes that miss scikit-learn's fixed tolerance, as they do where two atoms nearly coincide."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


@contextmanager
def _global_generator_kept() -> Iterator[None]:
    """Undo the draws that the dictionary's inner lasso makes from NumPy's global generator and never uses."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
