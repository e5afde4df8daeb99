"""The scheme that uses a density ratio and nothing else."""

import attrs

from weightkit import Scheme, schemes
from weightkit.core import Initial
from weightkit_density.discriminator import Discriminator


def importance_weighted(ratio: Initial | None = None) -> Scheme:
    """One fit on all rows, with the source weighted by a density ratio. It suits both kinds of task.

    Parameters
    ----------
    ratio : Discriminator, KMM, KLIEP or RuLSIF, optional
        The default is ``Discriminator()``.

    Examples
    --------
    >>> from weightkit_density import KMM
    >>> importance_weighted(KMM()).initial == KMM()
    True
    """
    return attrs.evolve(schemes.pooled(), initial=Discriminator() if ratio is None else ratio)
