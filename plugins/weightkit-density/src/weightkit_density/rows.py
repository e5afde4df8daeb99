"""One domain's rows, in a form that does not depend on their order or on how repeats were written."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from weightkit.core import Features, Floats, Indices

N_FOLDS = 5


@attrs.frozen(eq=False)
class FoldedRows:
    """Distinct rows, each with its mass divided among the cross-validation folds.

    Attributes
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
    folds : ndarray of shape (n_rows, N_FOLDS)
        Each row's mass in each fold. A row of mass 3 lies in three folds, as three rows would.
    """

    X: Features
    folds: Floats

    @classmethod
    def split(cls, X: Features, mass: Floats, rng: np.random.Generator) -> "FoldedRows":
        """Shuffle the rows, and assign their whole units of mass to the folds in turn."""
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

    def thinned(self, n_rows: int, rng: np.random.Generator) -> "FoldedRows":
        """Return at most `n_rows` rows, drawn by priority sampling so that weighted sums stay unbiased."""
        mass = self.mass
        if len(mass) <= n_rows:
            return self
        priority = mass / (1 - rng.random(len(mass)))
        order = np.argsort(-priority)
        kept, threshold = order[:n_rows], priority[order[n_rows]]
        return FoldedRows(self.X[kept], self.folds[kept] * np.maximum(1, threshold / mass[kept, np.newaxis]))


def shared_folds(source: FoldedRows, target: FoldedRows) -> list[int]:
    """Return the folds that hold rows of both domains, or none if that leaves nothing to train on."""
    folds: list[int] = np.flatnonzero(source.folds.any(axis=0) & target.folds.any(axis=0)).tolist()
    return folds if len(folds) > 1 else []


def distinct(X: Features, mass: Floats) -> tuple[Features, Floats, Indices]:
    """Return the distinct rows, their masses, and where among them each row of `X` is.

    The rows are sorted, dense or sparse, so that what is drawn from them depends on their values alone.
    """
    if sparse.issparse(X):
        _, first, place = np.unique(_sort_keys(X), return_index=True, return_inverse=True)
    else:
        _, first, place = np.unique(X, axis=0, return_index=True, return_inverse=True)
    place = place.ravel()
    return X[first], np.bincount(place, mass).astype(np.float64), place


def _sort_keys(X: Features) -> NDArray[np.object_]:
    """Return bytes for each sparse row that sort as its dense form does, column by column."""
    X = X.copy()
    X.sum_duplicates()
    X.eliminate_zeros()
    entries = np.empty((X.nnz, 2), dtype=">u8")
    # Of two rows that agree so far, one whose next entry comes first is below the other if it is negative.
    is_negative, middle = X.data < 0, X.shape[1]
    entries[:, 0] = np.where(is_negative, X.indices, 2 * middle - X.indices.astype(np.int64))
    bits = X.data.view(np.uint64)
    entries[:, 1] = np.where(is_negative, ~bits, bits)
    only_zeros_follow = middle.to_bytes(8)
    keys = [row.tobytes() + only_zeros_follow for row in np.split(entries, X.indptr[1:-1])]
    return np.array(keys, dtype=object)


def stack(blocks: list[Any]) -> Features:
    """Put blocks of rows one under another."""
    if any(map(sparse.issparse, blocks)):
        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.vstack(blocks)
