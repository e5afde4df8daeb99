"""Relative unconstrained least-squares importance fitting."""

import attrs
import numpy as np

from weightkit.core import Floats, number
from weightkit_density.kernel import KernelExpansion, KernelValues

_PENALTIES = (10.0, 1.0, 0.1, 0.01, 0.001)


@attrs.frozen
class RuLSIF(KernelExpansion):
    """Weight the source by a least-squares fit of the relative density ratio (RuLSIF).

    It estimates ``p_T / (α·p_T + (1 − α)·p_S)`` as ``θ·φ(x)``, where φ holds kernels centred on target
    rows, ``θ = max(0, (H + λI)⁻¹·mean_T(φ))`` and ``H = α·mean_T(φφ') + (1 − α)·mean_S(φφ')``.
    Yamada et al. (2013).

    Parameters
    ----------
    alpha : float between 0 and 1
        The relative ratio is at most ``1/alpha``, so larger values give flatter, steadier weights.
        0 is uLSIF, which estimates the plain ratio.
    penalty : float above 0, optional
        λ. By default the held-out squared error chooses it.
    bandwidth : float above 0, optional
        The Gaussian kernel's σ, in standardised units. By default it is chosen together with λ.
    n_centres, standardise, target_share
        As in `KLIEP`.

    Examples
    --------
    >>> import numpy as np
    >>> source = np.linspace(-3, 3, 61)[:, np.newaxis]
    >>> weights = RuLSIF().weights(source, source[40:])
    >>> bool(weights[:30].mean() < 0.2 < 2 < weights[40:].mean())
    True
    """

    alpha: float = attrs.field(default=0.1, validator=number(0, 1))
    penalty: float | None = attrs.field(default=None, validator=number(above=0, optional=True))

    def _solve(self, kernels: KernelValues) -> list[Floats]:
        second_moment = self.alpha * (kernels.target.T * kernels.target_shares) @ kernels.target
        second_moment += (1 - self.alpha) * (kernels.source.T * kernels.source_shares) @ kernels.source
        mean = kernels.target_shares @ kernels.target
        thetas = []
        for penalty in [self.penalty] if self.penalty else _PENALTIES:
            theta = np.linalg.solve(second_moment + penalty * np.eye(len(mean)), mean).clip(min=0)
            # The weights are rescaled in the end, so a candidate must not be judged by its scale.
            size = theta @ second_moment @ theta
            thetas.append(theta * (mean @ theta / size) if size > 1e-30 else theta)
        return thetas

    def _loss(self, theta: Floats, kernels: KernelValues) -> float:
        on_source, on_target = kernels.source @ theta, kernels.target @ theta
        return float(
            kernels.target_shares @ (self.alpha / 2 * on_target**2 - on_target)
            + kernels.source_shares @ ((1 - self.alpha) / 2 * on_source**2)
        )
