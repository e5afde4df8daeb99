"""Gradient boosting: the same loop and rules, with members that add up instead of voting."""

from weightkit.engine.stagewise.building import Stagewise
from weightkit.engine.stagewise.inputs import Inputs
from weightkit.engine.stagewise.model import Sum
from weightkit.engine.stagewise.objectives import LogLoss, Objective, PinballLoss, SquaredError

__all__ = ["Inputs", "LogLoss", "Objective", "PinballLoss", "SquaredError", "Stagewise", "Sum"]
