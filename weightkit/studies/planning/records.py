"""What a study planned and what each fit gave, as values that can be stored as JSON."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import attrs
import pandas as pd

from weightkit.core import FormatError, Task

LARGEST_NUMBER = 1e100  # Its square, in a variance, is still a float.

Role: TypeAlias = Literal["model", "variant", "baseline"]
Setting: TypeAlias = bool | int | float | str | None
StudyKind: TypeAlias = Literal["ablation", "comparison", "sweep"]


class Key(NamedTuple):
    """Names one fit of a study."""

    task: str
    n_labelled: int
    repeat: int
    method: str


@attrs.frozen
class Method:
    """The record of one estimator of a study.

    Attributes
    ----------
    role : {"model", "variant", "baseline"}
        What the user passed, that model with some of its rules removed, or a baseline that the study added.
    description : str
        The estimator, in words.
    scheme : dict, str or None
        The estimator's scheme: its document if every component is registered, else its description.
    baselines : tuple of str
        The names of target-only, pooled and balanced on this method's learner, if the study has baselines.
        With no source there is one, the learner with no rules, and none for a model that runs no scheme.
    rules : tuple of str, optional
        In an ablation, the rules that are on, of those that it switches.
    family, params
        In a sweep, the name of the model and the values set on it.
    own_scheme : dict, optional
        The document of a scheme that has unregistered classes, which it names by module and class.
    """

    name: str
    role: Role
    description: str = ""
    scheme: Any = None
    baselines: tuple[str, ...] = ()
    rules: tuple[str, ...] | None = None
    family: str = ""
    params: dict[str, Setting] = attrs.field(factory=dict)
    own_scheme: Any = None

    @property
    def reference(self) -> str | None:
        """The name of the baseline that this method's gain is measured from."""
        return self.baselines[0] if self.baselines else None

    @property
    def param_columns(self) -> dict[str, Setting]:
        """A sweep's settings, named as in scikit-learn's search results."""
        return {f"param_{path}": value for path, value in self.params.items()}

    @property
    def complexity(self) -> tuple[bool, int]:
        """Orders methods that tie: baselines first, and then by the number of rules."""
        listed = self.scheme.get("rules") if isinstance(self.scheme, dict) else None
        n_listed = len(listed) if isinstance(listed, list) else 0
        return self.role != "baseline", len(self.rules) if self.rules else n_listed


@attrs.frozen
class Dependence:
    """How a task's rows depend on each other, and how they are split.

    Attributes
    ----------
    split : {"random", "time", "given"}
        Random draws of labels, earlier rows against later ones, or the user's own splits.
    has_groups : bool
        Whether the user gave `groups`.
    n_units : int or None
        The independent units of the target, which are groups or sets of exact copies. None if rows are.
    n_overlapping : int
        The source rows that are copies of target rows, or in a group with some.
    n_leaking : int
        The test rows, over all of the user's own splits, that have such a relative among the training rows.
    n_unscored : int
        The target rows that are only trained on, not being checked at random. `n_target` omits them.
    """

    split: Literal["random", "time", "given"] = "random"
    has_groups: bool = False
    n_units: int | None = None
    n_overlapping: int = 0
    n_leaking: int = 0
    n_unscored: int = 0


@attrs.frozen
class Constant:
    """The best score that one prediction for every target row reaches, and that prediction in words."""

    score: float
    prediction: str
    metric: str = ""  # scikit-learn's name for the scorer, whatever the user calls it.


@attrs.frozen
class Criterion:
    """The record of a scorer that does not lead. Its fields are those that a `TaskPlan` has for the first."""

    scoring: str
    pos_label: str | None = None
    constant: Constant | None = None


@attrs.frozen
class TaskPlan:
    """What a study does on one task.

    Attributes
    ----------
    sources : tuple of str
        Empty in a study of one data set, all of whose rows count as the target's.
    seeds : tuple of int
        For each repeat, the seed of every estimator.
    n_blocks : int
        The number of blocks of target rows that the jackknife leaves out of the score in turn.
    rules, orders
        In an ablation, the scheme's rules, and the sampled orders of them if there are too many to try all.
    fingerprints : dict
        Of the data, models and scorer, so that a study is only ever resumed as it began.
    fingerprint_version : int
        In version 1, those of the models, the scorer and the preprocessing also covered their bytecode.
    pos_label : str, optional
        The positive class as it is printed, if the scorer has one.
    other_scorers : tuple of Criterion
        The scorers after the first, which is `scoring`.
    kept : tuple of str
        In an ablation, the rules that are on in every variant. `rules` omits them.
    """

    task: Task
    scoring: str
    seeds: tuple[int, ...]
    n_labelled: tuple[int, ...]
    target: str
    sources: tuple[str, ...]
    n_target: int
    n_source: int
    n_blocks: int
    methods: tuple[Method, ...]
    rules: tuple[str, ...]
    orders: tuple[tuple[str, ...], ...]
    fingerprints: dict[str, str]
    name: str = ""
    collection: str = ""
    dependence: Dependence = Dependence()
    n_classes: int = 0
    pos_label: str | None = None
    constant: Constant | None = None
    fingerprint_version: int = 1
    other_scorers: tuple[Criterion, ...] = ()
    kept: tuple[str, ...] = ()

    @property
    def has_source(self) -> bool:
        """Whether the study is of transfer, and not of the rules on one data set."""
        return bool(self.sources)

    @property
    def scorers(self) -> list[str]:
        """The names of the scorers, the leading one first."""
        return [self.scoring, *(each.scoring for each in self.other_scorers)]

    @property
    def models(self) -> list[Method]:
        """The methods that the user asked about."""
        return [method for method in self.methods if method.role == "model"]

    def count_tested(self, n_labelled: int) -> int:
        """Return the number of independent units that a split leaves to test on."""
        n_units = self.dependence.n_units or self.n_target
        return max(n_units - units_to_label(n_labelled, self.n_target, n_units), 1)

    def most_freedom(self, n_labelled: int) -> float:
        """Return the degrees of freedom that the tested groups allow, however many repeats reuse them."""
        if not self.dependence.has_groups:
            return math.inf
        n_units = self.dependence.n_units or self.n_target
        # Over the repeats every group is tested, so half of them count even if a split tests fewer.
        return max(self.count_tested(n_labelled) - 1, n_units // 2 - 1, 1)

    def label_overlap(self, n_labelled: int) -> tuple[float, int]:
        """Return the share of labels that two repeats have in common, and how many in a row share none."""
        if self.dependence.split == "time":
            return 2 * n_labelled / (self.n_target + n_labelled), 1
        n_units = self.dependence.n_units or self.n_target
        n_drawn = units_to_label(n_labelled, self.n_target, n_units)
        return n_drawn / n_units, n_units // n_drawn if self.dependence.split == "random" else 1


@attrs.frozen
class Plan:
    """Everything about a study but its results. A study of one task leaves that task unnamed."""

    kind: StudyKind
    seed: int
    tasks: tuple[TaskPlan, ...]
    versions: dict[str, str]

    @property
    def is_multi_task(self) -> bool:
        """Whether the study came from `compare_tasks` or `ablate_tasks`."""
        return bool(self.tasks[0].name)

    @property
    def has_source(self) -> bool:
        """Whether the tasks have sources. All do, or none."""
        return self.tasks[0].has_source

    @property
    def scorers(self) -> list[str]:
        """The names of all the tasks' scorers."""
        return list(dict.fromkeys(name for task in self.tasks for name in task.scorers))

    @property
    def descriptions(self) -> list[tuple[str, str]]:
        """The name and description of each distinct model and baseline."""
        methods = (method for task in self.tasks for method in task.methods if method.role != "variant")
        return list(dict.fromkeys((method.name, method.description) for method in methods))

    @property
    def n_fits(self) -> int:
        """The number of fits planned."""
        return sum(len(task.n_labelled) * len(task.seeds) * len(task.methods) for task in self.tasks)

    def fits(self) -> Iterator[Key]:
        """Yield every fit, split by split, so that neighbours can share work."""
        for task in self.tasks:
            for n_labelled in task.n_labelled:
                for repeat in range(len(task.seeds)):
                    yield from (Key(task.name, n_labelled, repeat, method.name) for method in task.methods)


@attrs.frozen
class Score:
    """What one scorer gave a fit. Its fields are those that an `Outcome` has for the first scorer."""

    score: float
    left_out: tuple[float, ...]
    scored_votes: bool = False


@attrs.frozen
class Outcome:
    """What one fit gave: a score, or an error.

    Attributes
    ----------
    left_out : tuple of float
        The score with each block of target rows left out.
    moved : dict
        For each rule, the mean share of the weight that it moved in a round.
    shares : tuple
        For each round, the share of the weight held by the target and by each source.
    gap : tuple of float
        The source's and the target's half of the performance gap: in the first round, then in the last.
    checksums : tuple of float
        Weighted means of the test outputs, which show a change that a score hides. Before format 3, only
        the first repeat had them.
    is_constant : bool
        Whether the fit is a target-only baseline that gave every test row the same output.
    scored_votes : bool
        Whether the scorer read shares of a hard vote as probabilities.
    fit_time, score_time : float, optional
        CPU seconds.
    other_scores : tuple of Score
        One for each of the task's `other_scorers`.
    predictions : str
        A digest of what the fit predicted for the test rows. Empty if that is not known.
    first_prevails : bool
        Whether the first member of a hard vote, or of a median, outvotes all the rest.
    choice : dict, optional
        The model's ``best_params_``, or nothing if it is not tuned. None before format 3.
    """

    method: str
    n_labelled: int
    repeat: int
    task: str = ""
    score: float | None = None
    left_out: tuple[float, ...] = ()
    error: str | None = None
    warnings: tuple[str, ...] = ()
    moved: dict[str, float] = attrs.field(factory=dict)
    shares: tuple[tuple[float, ...], ...] = ()
    gap: tuple[float, ...] = ()
    checksums: tuple[float, ...] = ()
    is_constant: bool = False
    scored_votes: bool = False
    fit_time: float | None = None
    score_time: float | None = None
    other_scores: tuple[Score, ...] = ()
    predictions: str = ""
    first_prevails: bool = False
    choice: dict[str, Setting] | None = None

    @property
    def key(self) -> Key:
        """The fit's name."""
        return Key(self.task, self.n_labelled, self.repeat, self.method)


def fit_table(plan: Plan, outcomes: Iterable[Outcome], *fields: str) -> pd.DataFrame:
    """Return these fields of each fit, after its task if the study has several."""
    columns = ["task", *fields] if plan.is_multi_task else list(fields)
    return pd.DataFrame([[getattr(each, name) for name in columns] for each in outcomes], columns=columns)


def score_table(plan: Plan, outcomes: Iterable[Outcome]) -> pd.DataFrame:
    """Return one row per fit, with its score and in a sweep its settings."""
    scores = fit_table(plan, outcomes, "method", "repeat", "score", "n_labelled").astype({"score": float})
    params = {method.name: method.param_columns for task in plan.tasks for method in task.methods}
    return scores.join(pd.DataFrame([params[name] for name in scores["method"]]))


def choice_table(plan: Plan, outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Return one row for each fit of a tuned model, with the parameters that it chose."""
    tuned = [each for each in outcomes if each.choice]
    predates_choices = any(each.score is not None and each.choice is None for each in outcomes)
    if not tuned and predates_choices and any("SearchCV(" in text for _, text in plan.descriptions):
        raise FormatError(
            "This study was stored before tuned models' choices were kept. Run it again in a new folder."
        )
    levels = ["method", "repeat"]
    if any(len(task.n_labelled) > 1 for task in plan.tasks):
        levels.insert(0, "n_labelled")
    index = pd.MultiIndex.from_frame(fit_table(plan, tuned, *levels))
    table = pd.DataFrame([each.choice for each in tuned], index, dtype=object)
    # A chosen None must stay apart from the NaN of a parameter that a fit's grid did not have.
    for name, column in table.items():
        if not any(value is None for value in column):
            table[name] = column.infer_objects()
    return table.sort_index()


def units_to_label(n_labelled: int, n_rows: int, n_units: int) -> int:
    """Return how many independent units of the average size hold `n_labelled` rows."""
    return math.ceil(n_labelled * n_units / n_rows)
