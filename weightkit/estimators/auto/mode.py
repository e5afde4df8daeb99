"""Which models an automatic fit tries. That is chosen once, and every later step reads it."""

from enum import Enum, auto

from weightkit.core import Sample
from weightkit.core.folds import count_units
from weightkit.estimators.auto.defaults import MIN_LONE_UNITS
from weightkit.estimators.residual.estimators import is_table


class Mode(Enum):
    """Where the candidates come from. Extra candidates and a source model join them in every mode."""

    OWN = auto()
    """The user's ``candidates``."""
    MIXED = auto()
    """The default mix of boosted trees, linear models, corrected source models and target-only models."""
    ONE_LEARNER = auto()
    """Single fits of the learner, from target-only to pooled, at several penalties."""
    PLAIN = auto()
    """The learner, fitted once."""


def choose_mode(
    sample: Sample, *, has_own_candidates: bool, has_own_learner: bool, has_source_model: bool
) -> Mode:
    """Return the mode for these rows and for what the user gave."""
    if has_own_candidates:
        return Mode.OWN
    has_source = bool(sample.domains.source_names) or has_source_model
    if not has_source and (has_own_learner or count_units(sample) < MIN_LONE_UNITS):
        return Mode.PLAIN
    if has_own_learner or not is_table(sample.X):
        return Mode.ONE_LEARNER
    return Mode.MIXED
