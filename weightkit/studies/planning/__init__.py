"""Deciding what a study will fit: its methods, baselines, splits and scorer."""
