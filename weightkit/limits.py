"""The sizes beyond which a job is refused at once, since it is a slip or would never end.

The manual's page of limits has these, and those that stand beside the readers of files.
This module is outside `core`, which loads NumPy, because ``weightkit --help`` shows some of them.
"""

MAX_CLASSES = 2_000
MAX_SOURCES = 10_000
MAX_ROUNDS = 100_000
MAX_SPLITS = 10_000
"""Folds, random splits or repeats."""
MAX_DRAWS = 100_000
MAX_JOBS = 1_024
MAX_TARGETS = 1_000
"""The domains of one table that are each the target in turn."""

# In the user's own loop weightkit fits no model, a round may be a few batches, and a class a word.
MAX_LOOP_CLASSES = 1_000_000
MAX_LOOP_ROUNDS = 100_000_000
