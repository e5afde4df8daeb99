"""The conformance kit: laws that a component or transfer estimator must obey, and rounds for unit tests.

The checks need neither pytest nor hypothesis. Hypothesis strategies are in `weightkit.testing.strategies`.
"""

from weightkit.testing.checks import (
    check_learner,
    check_part,
    check_rule,
    check_scheme,
    check_transfer_estimator,
    parametrize_with_checks,
)
from weightkit.testing.fakes import fake_round, level_after, weights_after

__all__ = [
    "check_learner",
    "check_part",
    "check_rule",
    "check_scheme",
    "check_transfer_estimator",
    "fake_round",
    "level_after",
    "parametrize_with_checks",
    "weights_after",
]
