"""Features in which a linear model is a smooth function of the columns."""

from typing import Self

import attrs
import numpy as np

from weightkit.core import Floats

_N_WAVES = 300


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
        frequencies = rng.normal(size=(X.shape[1], _N_WAVES)) / np.sqrt(rng.chisquare(3, _N_WAVES) / 3)
        return cls(X.mean(axis=0), scales, frequencies, rng.uniform(0, 2 * np.pi, _N_WAVES))

    def transform(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the scaled columns and the waves."""
        columns = (X - self.centre) * self.scales
        return columns, np.sqrt(2 / _N_WAVES) * np.cos(columns @ self.frequencies + self.phases)
