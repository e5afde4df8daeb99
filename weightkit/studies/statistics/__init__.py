"""From scores to estimates, intervals, ranks and tests."""
