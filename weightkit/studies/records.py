"""What a study planned and what each fit gave, as plain values that can be stored."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs

from weightkit.core import Task

BASELINES = ("target_only", "pooled", "balanced")

LARGEST_NUMBER = 1e100  # Its square, in a variance, is still a float.

Setting: TypeAlias = bool | int | float | str | None


class Key(NamedTuple):
    """Names one fit of a study."""

    n_labelled: int
    repeat: int
    method: str


@attrs.frozen
class Method:
    """One estimator of a study.

    Attributes
    ----------
    role : {"model", "variant", "baseline"}
        What the user passed, that model with some of its rules removed, or a plain baseline.
    description : str
        The estimator, in words.
    scheme : dict, str or None
        A booster's scheme: its document if every component is registered, else its description.
    baselines : tuple of str
        The names of the methods that are `BASELINES` with this method's learner.
    rules : tuple of str, optional
        In an ablation, the rules that are on.
    family, params
        In a sweep, the name of the model and the values set on it.
    """

    name: str
    role: Literal["model", "variant", "baseline"]
    description: str = ""
    scheme: Any = None
    baselines: tuple[str, ...] = ()
    rules: tuple[str, ...] | None = None
    family: str = ""
    params: dict[str, Setting] = attrs.field(factory=dict)


@attrs.frozen
class Design:
    """Everything about a study but its results.

    Attributes
    ----------
    seeds : tuple of int
        For each repeat, the seed of every estimator.
    n_groups : int
        The number of groups of target rows that are left out of the score in turn.
    rules, orders
        In an ablation, the scheme's rules, and the sampled orders of them if there are too many to try all.
    fingerprints : dict
        Of the data, models and scorer, so that a study is only ever resumed as it began.
    """

    kind: Literal["ablation", "comparison", "sweep"]
    task: Task
    scoring: str
    seed: int
    seeds: tuple[int, ...]
    n_labelled: tuple[int, ...]
    target: str
    sources: tuple[str, ...]
    n_target: int
    n_source: int
    n_groups: int
    methods: tuple[Method, ...]
    rules: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...]
    fingerprints: dict[str, str]
    versions: dict[str, str]

    @property
    def n_fits(self) -> int:
        """The number of fits planned."""
        return len(self.n_labelled) * len(self.seeds) * len(self.methods)

    @property
    def models(self) -> list[Method]:
        """The methods that the user asked about."""
        return [method for method in self.methods if method.role == "model"]

    def plan(self) -> Iterator[Key]:
        """Yield every fit, split by split, so that neighbours can share work."""
        for n_labelled in self.n_labelled:
            for repeat in range(len(self.seeds)):
                yield from (Key(n_labelled, repeat, method.name) for method in self.methods)


@attrs.frozen
class Outcome:
    """What one fit gave: a score, or an error.

    Attributes
    ----------
    left_out : tuple of float
        The score with each group of target rows left out.
    moved : dict
        For each rule, the mean share of the weight that it moved in a round.
    shares : tuple
        For each round, the share of the weight held by the target and by each source.
    gap : tuple of float
        The source's and the target's half of the performance gap: in the first round, then in the last.
    """

    method: str
    n_labelled: int
    repeat: int
    score: float | None = None
    left_out: tuple[float, ...] = ()
    error: str | None = None
    warnings: tuple[str, ...] = ()
    moved: dict[str, float] = attrs.field(factory=dict)
    shares: tuple[tuple[float, ...], ...] = ()
    gap: tuple[float, ...] = ()

    @property
    def key(self) -> Key:
        """The fit's name."""
        return Key(self.n_labelled, self.repeat, self.method)
