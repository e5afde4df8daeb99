"""One domain's rows, in a form that does not depend on their order or on how repeats were written."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from weightkit.core import Features, Floats, Indices

N_FOLDS = 5


@attrs.frozen(eq=False)
class Cloud:
    """Distinct rows, each with its mass dealt out to the folds.

    Attributes
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
    folds : ndarray of shape (n_rows, N_FOLDS)
        Each row's mass in each fold. A row of mass 3 lies in three folds, as three rows would.
    """

    X: Features
    folds: Floats

    @classmethod
    def deal(cls, X: Features, mass: Floats, rng: np.random.Generator) -> "Cloud":
        """Shuffle the rows, and deal their whole units of mass to the folds in turn."""
        units = np.maximum(mass.round(), 1)
        order = rng.permutation(len(mass))
        first = np.empty(len(mass))
        first[order] = units[order].cumsum() - units[order]
        turn = (np.arange(N_FOLDS) - first[:, np.newaxis]) % N_FOLDS
        dealt = np.ceil((units[:, np.newaxis] - turn) / N_FOLDS)
        return cls(X, dealt * (mass / units)[:, np.newaxis])

    @property
    def mass(self) -> Floats:
        """Each row's mass."""
        mass: Floats = self.folds.sum(axis=1)
        return mass

    @property
    def shares(self) -> Floats:
        """Each row's mass, summing to 1."""
        return self.mass / float(self.folds.sum())

    def outside(self, fold: int) -> Floats:
        """Return each row's mass in all the other folds."""
        mass: Floats = np.delete(self.folds, fold, axis=1).sum(axis=1)
        return mass

    def thinned(self, n_rows: int, rng: np.random.Generator) -> "Cloud":
        """Return at most `n_rows` rows, drawn by priority sampling so that weighted sums stay unbiased."""
        mass = self.mass
        if len(mass) <= n_rows:
            return self
        priority = mass / (1 - rng.random(len(mass)))
        order = np.argsort(-priority)
        kept, threshold = order[:n_rows], priority[order[n_rows]]
        return Cloud(self.X[kept], self.folds[kept] * np.maximum(1, threshold / mass[kept, np.newaxis]))


def shared_folds(source: Cloud, target: Cloud) -> list[int]:
    """Return the folds that hold rows of both domains, or none if that leaves nothing to train on."""
    folds: list[int] = np.flatnonzero(source.folds.any(axis=0) & target.folds.any(axis=0)).tolist()
    return folds if len(folds) > 1 else []


def distinct(X: Features, mass: Floats) -> tuple[Features, Floats, Indices]:
    """Return the distinct rows in a fixed order, their masses, and where among them each row of `X` is."""
    if sparse.issparse(X):
        X = X.sorted_indices()
        rows = zip(np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1]), strict=True)
        keys = np.array([columns.tobytes() + values.tobytes() for columns, values in rows], dtype=object)
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    else:
        _, first, place = np.unique(X, axis=0, return_index=True, return_inverse=True)
    place = place.ravel()
    return X[first], np.bincount(place, mass).astype(np.float64), place


def stack(blocks: list[Any]) -> Features:
    """Put blocks of rows one under another."""
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.vstack(blocks)
