"""Where a scheme and each of its rules helps or hurts, by kind of shift: what ``weightkit bench`` runs."""

from weightkit.studies.shifts.result import ShiftMap
from weightkit.studies.shifts.run import bench

__all__ = ["ShiftMap", "bench"]
