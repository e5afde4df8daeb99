"""Gaussian kernels on a bounded number of centres."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from weightkit.core import Features, Floats, number
from weightkit_density.ratio import DensityRatio
from weightkit_density.rows import FoldedRows, shared_folds, stack
from weightkit_density.selection import simplest_good

_CHUNK_ROWS = 8192
_MEDIAN_ROWS = 250
_FITTING_ROWS = 10_000
_WIDTHS = 2.0 ** np.arange(2, -3.5, -0.5)
"""The bandwidths tried, widest first, as multiples of the median distance."""


def chunks(n_rows: int) -> Iterator[slice]:
    """Cut the rows into pieces whose kernel values take little memory."""
    yield from gen_batches(n_rows, _CHUNK_ROWS)


def gaussian(X: Features, centres: Features, bandwidth: float) -> Floats:
    """Return ``exp(−‖x − c‖² / 2σ²)``, shape (n_rows, n_centres)."""
    exponent = euclidean_distances(X, centres, squared=True) / (-2 * bandwidth**2)
    # Flushed to 0 well before the subnormal numbers, which are slow and whose reciprocals overflow.
    kernel: Floats = np.exp(exponent, out=np.zeros_like(exponent), where=exponent > -200)
    return kernel


def median_distance(source: FoldedRows, target: FoldedRows, rng: np.random.Generator) -> float:
    """Return the median distance between two different rows, from a draw of both domains."""
    distances = euclidean_distances(
        stack([domain.thinned(_MEDIAN_ROWS, rng).X for domain in (source, target)])
    )
    apart = distances[distances > 1e-6 * distances.max()]
    return float(np.median(apart)) if len(apart) else 1.0


@attrs.frozen(eq=False)
class KernelValues:
    """The kernel values of source and target rows, and the rows' shares of their own domain."""

    source: Floats
    source_shares: Floats
    target: Floats
    target_shares: Floats

    @classmethod
    def of(cls, source: Floats, source_mass: Floats, target: Floats, target_mass: Floats) -> "KernelValues":
        """Keep the rows that have mass."""
        in_source, in_target = source_mass > 0, target_mass > 0
        return cls(
            source[in_source],
            source_mass[in_source] / source_mass.sum(),
            target[in_target],
            target_mass[in_target] / target_mass.sum(),
        )


@attrs.frozen
class KernelExpansion(DensityRatio):
    """A ratio of the form ``Σ θ_l·k(x, c_l)``, with ``θ ≥ 0`` and the centres drawn from the target."""

    bandwidth: float | None = attrs.field(
        default=None, kw_only=True, validator=number(above=0, optional=True)
    )
    n_centres: int = attrs.field(default=100, kw_only=True, validator=number(low=1, whole=True))

    @abstractmethod
    def _solve(self, kernels: KernelValues) -> Sequence[Floats]:
        """Return θ for each of the method's candidate settings, the simplest first."""

    @abstractmethod
    def _loss(self, theta: Floats, kernels: KernelValues) -> float:
        """Return the method's loss on held-out rows."""

    def _ratio(self, source: FoldedRows, target: FoldedRows, rng: np.random.Generator) -> Floats:
        centres = target.thinned(self.n_centres, rng)
        widths = [self.bandwidth] if self.bandwidth else list(median_distance(source, target, rng) * _WIDTHS)
        some_source, some_target = source.thinned(_FITTING_ROWS, rng), target.thinned(_FITTING_ROWS, rng)
        width, setting = self._select(some_source, some_target, centres, widths)
        on_source, on_target = (gaussian(domain.X, centres.X, width) for domain in (some_source, some_target))
        theta = self._solve(KernelValues.of(on_source, some_source.mass, on_target, some_target.mass))[
            setting
        ]
        rows = chunks(source.X.shape[0])
        return np.concatenate([gaussian(source.X[chunk], centres.X, width) @ theta for chunk in rows])

    def _select(
        self, source: FoldedRows, target: FoldedRows, centres: FoldedRows, widths: list[float]
    ) -> tuple[float, int]:
        """Return the bandwidth, and the position of `_solve`'s best candidate, by cross-validation."""
        # A held-out row that is also a centre would favour the narrowest kernel.
        folds = [fold for fold in shared_folds(source, target) if centres.outside(fold).any()]
        if len(folds) < 2:
            return widths[0], 0
        candidates, losses = [], []
        for width in widths:
            on_source, on_target = gaussian(source.X, centres.X, width), gaussian(target.X, centres.X, width)
            by_fold = []
            for fold in folds:
                usable = centres.outside(fold) > 0
                of_source, of_target = on_source[:, usable], on_target[:, usable]
                train = KernelValues.of(of_source, source.outside(fold), of_target, target.outside(fold))
                test = KernelValues.of(of_source, source.folds[:, fold], of_target, target.folds[:, fold])
                by_fold.append([self._loss(theta, test) for theta in self._solve(train)])
            candidates += [(width, setting) for setting in range(len(by_fold[0]))]
            losses += list(zip(*by_fold, strict=True))
        return candidates[simplest_good(losses)]
