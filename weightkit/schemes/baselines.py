"""One fit of the learner and no boosting: what any transfer method has to beat. They suit both tasks."""

import attrs

from weightkit import parts
from weightkit.scheme import Scheme


def pooled() -> Scheme:
    """One fit on all rows, as if they came from one domain."""
    return Scheme(
        loss=parts.NaturalLoss(),
        vote=parts.EqualVote(),
        stop=parts.AfterRounds(1),
        combiner=parts.WeightedMean(),
    )


def fixed_share(share: float = 0.5) -> Scheme:
    """One fit on all rows, with the target holding a fixed share of the weight.

    With `SVC` as the learner this is the SVM with auxiliary data of Wu and Dietterich (2004).

    Parameters
    ----------
    share : float between 0 and 1
    """
    return attrs.evolve(pooled(), initial=parts.TargetShare(share))


def balanced() -> Scheme:
    """One fit on all rows, with the source and the target weighted equally."""
    return fixed_share(0.5)


def target_only() -> Scheme:
    """One fit on the target rows alone."""
    return fixed_share(1.0)
