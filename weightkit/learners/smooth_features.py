"""Features in which a linear model is a smooth function of the columns."""

from typing import Self

import attrs
import numpy as np
from sklearn.utils import gen_batches

from weightkit.core import Floats

N_WAVES = 300
_ROWS_IN_CACHE = 200


@attrs.frozen(eq=False)
class SmoothFeatures:
    """Scaled columns, and random Fourier features of them for a Matérn kernel with ν = 3/2.

    Unlike a kernel's centres, the features hold no training row. scikit-learn's `RBFSampler` has the
    Gaussian kernel only.
    """

    centre: Floats
    scales: Floats
    frequencies: Floats
    phases: Floats

    @classmethod
    def fit(cls, X: Floats, importances: Floats | None, seed: int) -> Self:
        """Scale the columns to a total variance of 1, with more of it in those of high importance."""
        scales = np.ones(X.shape[1])
        if importances is not None and importances.any():
            scales = (importances / importances.mean() + 0.1) ** 0.3
        variance = X.var(axis=0) @ scales**2
        scales /= np.sqrt(variance) if variance > 1e-20 else 1.0
        rng = np.random.default_rng(seed)
        frequencies = rng.normal(size=(X.shape[1], N_WAVES)) / np.sqrt(rng.chisquare(3, N_WAVES) / 3)
        return cls(X.mean(axis=0), scales, frequencies, rng.uniform(0, 2 * np.pi, N_WAVES))

    def transform(self, X: Floats, *, single_precision: bool = False) -> Floats:
        """Return the scaled columns, and after them `N_WAVES` waves.

        Cosines in single precision take a fraction of the time and are off by about 1e-7. That is nothing to
        a probability, but would show in a regression whose labels are large.
        """
        features = np.empty((len(X), X.shape[1] + N_WAVES))
        columns, waves = np.split(features, [X.shape[1]], axis=1)
        columns[:] = (X - self.centre) * self.scales
        for block in gen_batches(len(X), _ROWS_IN_CACHE):
            angles = columns[block] @ self.frequencies + self.phases
            if single_precision:
                # Whole turns are taken off first, so that a far-off row loses no more digits than a near one.
                angles -= 2 * np.pi * np.rint(angles * (0.5 / np.pi))
                angles = angles.astype(np.float32)
            np.multiply(np.cos(angles), np.sqrt(2 / N_WAVES), out=waves[block])
        return features
