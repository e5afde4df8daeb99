"""Base learners that reuse work between rounds."""

from sklearn.linear_model import LogisticRegression as Logistic
from sklearn.linear_model import Ridge

__all__ = ["Logistic", "Ridge"]
