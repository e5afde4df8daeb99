"""What one run of `bench` compares."""

import attrs

from weightkit.core import Task

ALL_RULES = "all rules"


@attrs.frozen
class Plan:
    """The methods and the data of a shift map.

    Attributes
    ----------
    name : str
        The method under study.
    description : str
        Its scheme and its estimator.
    baselines, others : tuple of str
        The plain fits of its learner, and the schemes that it is compared with.
    variants : dict
        For each rule, and for `ALL_RULES`, the name of the method that lacks it.
    """

    name: str
    description: str
    baselines: tuple[str, ...]
    others: tuple[str, ...]
    variants: dict[str, str]
    task: Task
    scoring: str
    tables: tuple[str, ...]
    repeats: int
    seed: int

    @property
    def ranked(self) -> list[str]:
        """Every method but the variants."""
        return [self.name, *self.baselines, *self.others]
