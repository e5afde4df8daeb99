"""What a study must satisfy, whether it is about to run or was read from a folder."""

import re
from itertools import chain

from weightkit.core import WeightkitError
from weightkit.estimators.protocol import BASELINES
from weightkit.studies import shapley
from weightkit.studies.planning.records import LARGEST_NUMBER, Outcome, Plan, StudyKind, TaskPlan
from weightkit.studies.planning.splits import MOST_BLOCKS

MOST_FITS = 200_000
MOST_SIZES = 100


def check_plan(plan: Plan) -> None:
    """Raise a `WeightkitError` unless the plan is one that a study could have made."""
    names = [task.name for task in plan.tasks]
    _require(0 < plan.n_fits <= MOST_FITS, f"A study takes 1 to {MOST_FITS:,} fits, not {plan.n_fits:,}")
    _require(len(set(names)) == len(names) and (all(names) or names == [""]), "its tasks need distinct names")
    _require(
        len({task.has_source for task in plan.tasks}) == 1,
        "Some tasks have a sample_domain and some have none. Run one study for each kind",
    )
    for task in plan.tasks:
        _check_task(task, plan.kind)


def _check_task(task: TaskPlan, kind: StudyKind) -> None:
    names = {method.name for method in task.methods}
    baselines = {method.name for method in task.methods if method.role == "baseline"}
    sizes, models = task.n_labelled, task.models
    _require(bool(sizes and task.seeds), "each task needs a number of labels and a repeat")
    _require(len(sizes) <= MOST_SIZES, f"A study takes at most {MOST_SIZES} values of n_labelled")
    _require(len(names) == len(task.methods) and bool(models), "it needs a model, and distinct names")
    _require(
        task.has_source == (task.n_source > 0) and 2 <= task.n_blocks <= MOST_BLOCKS,
        "its sources or groups are wrong",
    )
    _require(len(set(task.scorers)) == len(task.scorers), "its scorers need distinct names")
    _require(
        list(sizes) == sorted(set(sizes)) and 0 < sizes[0] <= sizes[-1] < task.n_target < 2**63,
        "n_labelled must ascend, below the number of target rows",
    )
    n_baselines = len(BASELINES) if task.has_source else 1
    for method in task.methods:
        is_linked = len(method.baselines) in (0, n_baselines) and baselines.issuperset(method.baselines)
        _require(is_linked, "every method needs all its baselines, or none")
    _require(
        task.dependence.n_units is None or 2 <= task.dependence.n_units <= task.n_target,
        "its number of groups is wrong",
    )
    grids = {tuple(method.params) for method in models}
    _require(
        len(grids) == 1 and len(grids.pop()) in ((1, 2) if kind == "sweep" else (0,)),
        "a sweep, and only a sweep, sets one or two parameters on every model",
    )
    settings = [each for method in task.methods for pair in method.params.items() for each in pair]
    _require(
        all(abs(each) <= LARGEST_NUMBER for each in settings if isinstance(each, int | float)),
        "a parameter's value is out of range",
    )
    _check_text(
        task.name, task.collection, task.target, *task.sources, *task.rules, *names, *map(str, settings)
    )
    _check_text(*task.scorers, *task.kept)
    _check_variants(task, kind)


def check_outcome(outcome: Outcome, task: TaskPlan | None) -> None:
    """Raise a `WeightkitError` unless the outcome suits `task`, the plan that holds its key."""
    fit = f"the fit of {outcome.method!r:.60} in repeat {outcome.repeat}"
    if task is None:
        raise WeightkitError(f"{fit} is not in the manifest")
    _require((outcome.score is None) != (outcome.error is None), f"{fit} needs either a score or an error")
    _require(
        len(outcome.left_out) == (0 if outcome.score is None else task.n_blocks)
        and len(outcome.other_scores) == (0 if outcome.score is None else len(task.other_scorers))
        and all(len(other.left_out) == task.n_blocks for other in outcome.other_scores)
        and len(outcome.gap) in (0, 4)
        and all(len(shares) == 1 + len(task.sources) for shares in outcome.shares),
        f"{fit} has too many or too few numbers",
    )
    numbers = chain(
        [outcome.score or 0],
        outcome.left_out,
        outcome.checksums,
        outcome.gap,
        outcome.moved.values(),
        *outcome.shares,
        *((other.score, *other.left_out) for other in outcome.other_scores),
    )
    _require(all(abs(number) <= LARGEST_NUMBER for number in numbers), f"{fit} has a number out of range")
    _check_text(outcome.error or "", *outcome.warnings)
    _check_text(*(f"{name}={value}" for name, value in (outcome.choice or {}).items()))


def _check_text(*texts: str) -> None:
    _require(not re.search("[\ud800-\udfff]", "".join(texts)), "a name or a message is not valid Unicode")


def _check_variants(task: TaskPlan, kind: StudyKind) -> None:
    rules, orders = task.rules, task.orders
    _require(bool(rules) == (kind == "ablation"), "an ablation, and only an ablation, has rules")
    _require(not rules or task.models[0].rules == rules, "its first model must have all the rules")
    _require(
        len(set(rules)) == len(rules) <= shapley.MOST_RULES,
        f"it takes {shapley.MOST_RULES} distinct rules at most",
    )
    _require(
        len(orders) == (shapley.SAMPLED_ORDERS if len(rules) > shapley.MOST_EXACT_RULES else 0)
        and all(sorted(order) == sorted(rules) for order in orders),
        "its orders are not orders of its rules",
    )
    tried = {frozenset(method.rules) for method in task.methods if method.rules is not None}
    _require(
        not rules or tried == set(shapley.coalitions(rules, orders)), "its variants do not match its rules"
    )


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise WeightkitError(complaint)
