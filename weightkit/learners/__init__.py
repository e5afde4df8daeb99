"""Base learners that reuse work between rounds."""

from weightkit.learners.linear import Logistic, Ridge

__all__ = ["Logistic", "Ridge"]
