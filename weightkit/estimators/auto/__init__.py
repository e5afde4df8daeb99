"""Estimators that choose for the user, by averaging candidate models on held-out target rows."""
