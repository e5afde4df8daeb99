"""Class balance within each domain: as a rule for every round, and as a start for the first."""

from typing import ClassVar

import attrs
import numpy as np

from weightkit.core import (
    CLASSIFICATION,
    Constraint,
    Floats,
    Initial,
    Round,
    Sample,
    Task,
    fills,
    log_total,
    number,
)
from weightkit.parts import Uniform


@attrs.frozen
class ClassBalance(Constraint):
    """Give the classes equal weight within the target and within each source.

    Each domain keeps its share, and the rows of one class in one domain keep their proportions. The rule
    raises rare rows on purpose, so it does not serve the principle of balanced weights, and claims none.
    Rules act after a round's member is fitted: start from `BalancedClasses` to balance the first one too.

    Parameters
    ----------
    strength : float between 0 and 1
        A class's share s becomes proportional to ``s^(1 − strength)``.

    Examples
    --------
    >>> import weightkit as wk
    >>> list(wk.schemes.gapboost().with_rule("classes", ClassBalance(), before="clip").rules)
    ['error', 'gap', 'target', 'classes', 'clip']
    """

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION
    default_name: ClassVar[str] = "classes"

    strength: float = attrs.field(default=1.0, validator=number(0, 1))

    def project(self, log_weights: Floats, round: Round) -> Floats:
        return _balanced(log_weights, round.sample, self.strength)


@attrs.frozen
class BalancedClasses:
    """Start with the classes weighted equally within the target and within each source.

    Parameters
    ----------
    of : Initial
        The start whose classes are then balanced. It settles each domain's share.

    Examples
    --------
    >>> import attrs, weightkit as wk
    >>> scheme = attrs.evolve(wk.schemes.pooled(), initial=BalancedClasses(wk.parts.TargetShare(0.5)))
    """

    tasks: ClassVar[frozenset[Task]] = CLASSIFICATION

    of: Initial = attrs.field(default=Uniform(), validator=fills("initial"))

    def log_weights(self, sample: Sample, seed: int) -> Floats:
        return _balanced(self.of.log_weights(sample, seed), sample, 1.0)


def _balanced(log_weights: Floats, sample: Sample, strength: float) -> Floats:
    balanced = log_weights.copy()
    for domain in (sample.indices("target"), *sample.sources):
        rows = domain[log_weights[domain] > -np.inf]
        if not len(rows):
            continue
        labels = sample.y[rows]
        for label in np.unique(labels):
            members = rows[labels == label]
            balanced[members] -= strength * log_total(log_weights[members])
        balanced[rows] += log_total(log_weights[rows]) - log_total(balanced[rows])
    return balanced
