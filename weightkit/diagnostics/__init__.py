"""The theory behind gapBoost as tools, and practical checks of a source."""

from weightkit.diagnostics.bounds import Bound, Bounds, ensemble_bound, linear_bounds
from weightkit.diagnostics.discrepancy import y_discrepancy
from weightkit.diagnostics.gap import Gap, gap_by_round, performance_gap
from weightkit.diagnostics.labelling import suggest_labels
from weightkit.diagnostics.sources import overlapping_rows, rank_sources

__all__ = [
    "Bound",
    "Bounds",
    "Gap",
    "ensemble_bound",
    "gap_by_round",
    "linear_bounds",
    "overlapping_rows",
    "performance_gap",
    "rank_sources",
    "suggest_labels",
    "y_discrepancy",
]
