"""The gradient boosting estimators."""
