"""Base learners that reuse work between rounds."""

from weightkit.learners.linear import Logistic, Ridge
from weightkit.learners.stump import Stump
from weightkit.learners.tree import Tree

__all__ = ["Logistic", "Ridge", "Stump", "Tree"]
