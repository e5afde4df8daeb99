"""The Kullback-Leibler importance estimation procedure."""

import attrs
import numpy as np
from scipy.optimize import minimize

from weightkit.core import Floats
from weightkit_density.kernel import KernelExpansion, KernelValues

_TINY = 1e-12
# The optimum is flat. At SciPy's default tolerances, rounding errors in X can move a weight by 0.2%.
_TOLERANCES = {"ftol": 1e-15, "gtol": 1e-10}


@attrs.frozen
class KLIEP(KernelExpansion):
    """Weight the source by the kernel ratio under which the target rows are likeliest (KLIEP).

    With ``w = Σ θ_l·k(x, c_l)``, ``θ ≥ 0`` and centres from the target, it maximises the mean of ``ln w``
    on the target, with a mean of 1 on the source. Sugiyama et al. (2008).

    Parameters
    ----------
    bandwidth : float above 0, optional
        The Gaussian kernel's σ, in standardised units. By default the held-out likelihood chooses it.
    n_centres : int
        At most this many target rows become centres.
    standardise : bool
        Give every column a variance of 1 first. Switch it off for embeddings, whose scales mean something.
    target_share : float between 0 and 1, optional
        Where target rows get weights too, their share of the total. By default it is their share of the rows.

    Examples
    --------
    >>> import numpy as np
    >>> source = np.linspace(-3, 3, 61)[:, np.newaxis]
    >>> weights = KLIEP().weights(source, source[40:])
    >>> bool(weights[:30].mean() < 0.1 < 2 < weights[40:].mean())
    True
    """

    def _solve(self, kernels: KernelValues) -> list[Floats]:
        # Each kernel, divided by its mean on the source, is a density ratio by itself, and θ mixes them.
        means = kernels.source_shares @ kernels.source + _TINY
        ratios = kernels.target / means
        # Scaling a row leaves the maximum where it is.
        ratios /= ratios.max(axis=1, keepdims=True).clip(min=_TINY**2)

        def objective(mixture: Floats) -> tuple[float, Floats]:
            """The Lagrangian. Its multiplier is known to be 1, so the optimum sums to 1 unconstrained."""
            likelihood = ratios @ mixture + _TINY
            loss = mixture.sum() - kernels.target_shares @ np.log(likelihood)
            return float(loss), 1 - (kernels.target_shares / likelihood) @ ratios

        start = np.full(len(means), 1 / len(means))
        bounds = [(0, None)] * len(start)
        solution = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_TOLERANCES)
        return [solution.x / means]

    def _loss(self, theta: Floats, kernels: KernelValues) -> float:
        on_source, on_target = kernels.source @ theta + _TINY, kernels.target @ theta + _TINY
        return float(np.log(kernels.source_shares @ on_source) - kernels.target_shares @ np.log(on_target))
