"""Transfer tasks: a bundled one, a generator, and those of the gapBoost paper."""

from weightkit.datasets.dataset import Dataset, each_target
from weightkit.datasets.demo import load_demo
from weightkit.datasets.published import (
    NEWSGROUPS_TASKS,
    OFFICE_DOMAINS,
    load_newsgroups,
    load_office_caltech,
)
from weightkit.datasets.synthetic import make_shift

__all__ = [
    "NEWSGROUPS_TASKS",
    "OFFICE_DOMAINS",
    "Dataset",
    "each_target",
    "load_demo",
    "load_newsgroups",
    "load_office_caltech",
    "make_shift",
]
