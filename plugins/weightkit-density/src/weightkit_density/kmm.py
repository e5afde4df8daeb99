"""Kernel mean matching, in memory that grows only linearly with the rows."""

import warnings

import attrs
import numpy as np
from scipy.optimize import minimize

from weightkit.core import Features, Floats, TransferWarning, number
from weightkit_density.kernel import chunks, gaussian, median_distance
from weightkit_density.ratio import DensityRatio
from weightkit_density.rows import FoldedRows, stack


@attrs.frozen
class KMM(DensityRatio):
    """Weight the source so that its mean in a kernel's feature space matches the target's (KMM).

    It minimises ``‖mean_S(w·φ) − mean_T(φ)‖² + λ·mean_S((w − 1)²)``, with ``0 ≤ w ≤ bound`` and a mean of
    1. At ``λ = 0`` that is the quadratic programme of Huang et al. (2007), whose solution follows the noise
    of the sample. φ is Nyström's approximation, which is exact when every row is a centre.

    Parameters
    ----------
    bound : float above 1
        The largest weight.
    penalty : float above 0, optional
        λ. The default, ``1/n_S + 1/n_T``, is the size of the sampling noise in the first term.
    bandwidth : float above 0, optional
        The Gaussian kernel's σ, in standardised units. The default is the median distance between rows.
    n_centres : int
        At most this many rows of each domain become centres. The features take ``16·n_centres`` bytes a row.
    standardise, target_share
        As in `KLIEP`.

    Examples
    --------
    >>> import numpy as np
    >>> source = np.linspace(-3, 3, 61)[:, np.newaxis]
    >>> weights = KMM(bound=2.5).weights(source, source[40:])
    >>> round(float(weights.min()), 3), round(float(weights.max()), 3)
    (0.0, 2.5)
    """

    bound: float = attrs.field(default=1000.0, validator=number(above=1))
    penalty: float | None = attrs.field(default=None, validator=number(above=0, optional=True))
    bandwidth: float | None = attrs.field(
        default=None, kw_only=True, validator=number(above=0, optional=True)
    )
    n_centres: int = attrs.field(default=100, kw_only=True, validator=number(low=1, whole=True))

    def _ratio(self, source: FoldedRows, target: FoldedRows, rng: np.random.Generator) -> Floats:
        bandwidth = self.bandwidth or median_distance(source, target, rng)
        centres = stack([domain.thinned(self.n_centres, rng).X for domain in (source, target)])
        variances, axes = np.linalg.eigh(gaussian(centres, centres, bandwidth))
        kept = variances > 1e-9 * variances.max()
        whitening = axes[:, kept] / np.sqrt(variances[kept])

        def embed(X: Features) -> Floats:
            """Return φ, and a last column of ones whose matching is the constraint on the mean."""
            features = np.ones((X.shape[0], whitening.shape[1] + 1))
            for chunk in chunks(len(features)):
                features[chunk, :-1] = gaussian(X[chunk], centres, bandwidth) @ whitening
            return features

        goal = target.shares @ embed(target.X)
        penalty = self.penalty or float(1 / source.mass.sum() + 1 / target.mass.sum())
        return self._match(embed(source.X), source.shares, goal, penalty)

    def _match(self, features: Floats, shares: Floats, goal: Floats, penalty: float) -> Floats:
        """Solve the dual, which has one unknown ν for each feature: ``w = clip(1 + ν·φ, 0, bound)``."""
        ridge = np.append(np.full(len(goal) - 1, penalty), 0.0)

        def objective(nu: Floats) -> tuple[float, Floats]:
            unclipped = 1 + features @ nu
            weights = unclipped.clip(0, self.bound)
            value = shares @ (weights * (unclipped - weights / 2)) + nu @ (ridge * nu / 2 - goal)
            return float(value), (shares * weights) @ features + ridge * nu - goal

        def hessian(nu: Floats) -> Floats:
            unclipped = 1 + features @ nu
            free = shares * ((unclipped > 0) & (unclipped < self.bound))
            curvature: Floats = np.diag(ridge)
            for chunk in chunks(len(free)):
                curvature += (features[chunk].T * free[chunk]) @ features[chunk]
            return curvature

        options = {"gtol": 1e-9, "maxiter": 500, "initial_trust_radius": 100.0, "max_trust_radius": np.inf}
        solution = minimize(
            objective, np.zeros(len(goal)), jac=True, hess=hessian, method="trust-exact", options=options
        )
        if np.abs(solution.jac).max() > 1e-5:
            message = f"KMM did not converge with a penalty of {penalty:g}. Use a larger one."
            warnings.warn(message, TransferWarning, stacklevel=5)
        weights: Floats = (1 + features @ solution.x).clip(0, self.bound)
        return weights
