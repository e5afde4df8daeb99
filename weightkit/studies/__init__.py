"""Studies on the same splits: which rule earns its place, which model is best, and how sure that is."""

from weightkit.studies.api import ablate, ablate_tasks, compare, compare_tasks, sweep
from weightkit.studies.multi_task import MultiTaskStudy
from weightkit.studies.shifts import ShiftMap, bench
from weightkit.studies.statistics.analysis import Verdict
from weightkit.studies.study import Study

__all__ = [
    "MultiTaskStudy",
    "ShiftMap",
    "Study",
    "Verdict",
    "ablate",
    "ablate_tasks",
    "bench",
    "compare",
    "compare_tasks",
    "sweep",
]
