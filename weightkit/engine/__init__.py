"""The generic boosting engine."""

from weightkit.engine.ensemble import Ensemble
from weightkit.engine.history import History
from weightkit.engine.loop import Run, boost
from weightkit.engine.nesting import Boosted
from weightkit.engine.step import Step, apply_rules

__all__ = ["Boosted", "Ensemble", "History", "Run", "Step", "apply_rules", "boost"]
