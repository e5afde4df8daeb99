"""Estimators that choose for the user, by averaging candidate schemes on held-out target rows."""
