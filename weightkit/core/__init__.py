"""What rules, parts and learners are written against: the sample, the round and the protocols."""

from weightkit.core.arrays import Features, Floats, Indices, Labels, Learner, Mask
from weightkit.core.domains import Domains, read_domains
from weightkit.core.errors import (
    DataError,
    DependencyError,
    EmptyFitError,
    FormatError,
    RegistryError,
    SchemeError,
    TransferWarning,
    WeightError,
    WeightkitError,
)
from weightkit.core.fit import Fit, FitRequest, Trained
from weightkit.core.level import Level
from weightkit.core.logweights import effective_size, log_total, normalise, to_log, to_weights, with_share
from weightkit.core.outputs import MemberOutputs
from weightkit.core.prepared import Grower, Preparable, Prepared, Steps
from weightkit.core.round import Round
from weightkit.core.rule import Constraint, Factor, Principle, Rule, needs_of, tasks_of
from weightkit.core.sample import CLASSIFICATION, REGRESSION, RowName, Rows, Sample, Task, read_mass
from weightkit.core.seeds import RandomState, run_seed
from weightkit.core.settings import check_number, number, one_of
from weightkit.core.slots import Combiner, Error, Halt, Initial, Loss, Member, Stop, Trainer, Vote, fills

__all__ = [
    "CLASSIFICATION",
    "REGRESSION",
    "Combiner",
    "Constraint",
    "DataError",
    "DependencyError",
    "Domains",
    "EmptyFitError",
    "Error",
    "Factor",
    "Features",
    "Fit",
    "FitRequest",
    "Floats",
    "FormatError",
    "Grower",
    "Halt",
    "Indices",
    "Initial",
    "Labels",
    "Learner",
    "Level",
    "Loss",
    "Mask",
    "Member",
    "MemberOutputs",
    "Preparable",
    "Prepared",
    "Principle",
    "RandomState",
    "RegistryError",
    "Round",
    "RowName",
    "Rows",
    "Rule",
    "Sample",
    "SchemeError",
    "Steps",
    "Stop",
    "Task",
    "Trained",
    "Trainer",
    "TransferWarning",
    "Vote",
    "WeightError",
    "WeightkitError",
    "check_number",
    "effective_size",
    "fills",
    "log_total",
    "needs_of",
    "normalise",
    "number",
    "one_of",
    "read_domains",
    "read_mass",
    "run_seed",
    "tasks_of",
    "to_log",
    "to_weights",
    "with_share",
]
