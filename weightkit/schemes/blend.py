"""weightkit's own composition, which is in no paper."""

import attrs

from weightkit import parts
from weightkit.scheme import Scheme
from weightkit.schemes.baselines import fixed_share


def weightkit_blend(share: float = 0.7) -> Scheme:
    """Ours, from no paper: one fit that leans on the target, penalised for its effective size.

    It suits both kinds of task. It cannot drop a misleading source; the automatic estimators can.

    Parameters
    ----------
    share : float between 0 and 1
        The target's share of the weight.

    Examples
    --------
    >>> weightkit_blend().trainer
    Weighted(effective_size=True, scale=1.0)
    """
    return attrs.evolve(fixed_share(share), trainer=parts.Weighted(effective_size=True))
