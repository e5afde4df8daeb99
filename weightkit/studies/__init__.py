"""Studies on the same splits: which rule earns its place, which model is best, and how sure that is."""

from weightkit.studies.analysis import Verdict
from weightkit.studies.questions import ablate, compare, sweep
from weightkit.studies.study import Study

__all__ = ["Study", "Verdict", "ablate", "compare", "sweep"]
