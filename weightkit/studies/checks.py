"""What a study must satisfy, whether it is about to run or was read from a folder."""

import re
from collections.abc import Container
from itertools import chain

from weightkit.core import WeightkitError
from weightkit.studies import shapley
from weightkit.studies.records import BASELINES, LARGEST_NUMBER, Design, Key, Outcome
from weightkit.studies.splits import MOST_GROUPS

MOST_FITS = 200_000
MOST_SIZES = 100


def check_design(design: Design) -> None:
    """Raise a `WeightkitError` unless the design is one that a study could have made."""
    names = {method.name for method in design.methods}
    baselines = {method.name for method in design.methods if method.role == "baseline"}
    sizes, models = design.n_labelled, design.models
    _require(0 < design.n_fits <= MOST_FITS, f"A study takes 1 to {MOST_FITS:,} fits, not {design.n_fits:,}")
    _require(len(sizes) <= MOST_SIZES, f"A study takes at most {MOST_SIZES} values of n_labelled")
    _require(len(names) == len(design.methods) and bool(models), "it needs a model, and distinct names")
    _require(bool(design.sources) and 2 <= design.n_groups <= MOST_GROUPS, "its sources or groups are wrong")
    _require(
        list(sizes) == sorted(set(sizes)) and 0 < sizes[0] <= sizes[-1] < design.n_target < 2**63,
        "n_labelled must ascend, below the number of target rows",
    )
    _require(
        all(
            len(each.baselines) == len(BASELINES) and baselines >= {*each.baselines}
            for each in design.methods
        ),
        "every method needs its three baselines",
    )
    grids = {tuple(method.params) for method in models}
    _require(
        len(grids) == 1 and len(grids.pop()) in ((1, 2) if design.kind == "sweep" else (0,)),
        "a sweep, and only a sweep, sets one or two parameters on every model",
    )
    settings = [each for method in design.methods for pair in method.params.items() for each in pair]
    _require(
        all(abs(each) <= LARGEST_NUMBER for each in settings if isinstance(each, int | float)),
        "a parameter's value is out of range",
    )
    _check_text(design.target, *design.sources, *design.rules, *names, *map(str, settings))
    _check_variants(design)


def check_outcome(outcome: Outcome, design: Design, planned: Container[Key]) -> None:
    """Raise a `WeightkitError` unless the outcome is that of a planned fit."""
    fit = f"the fit of {outcome.method!r:.60} in repeat {outcome.repeat}"
    _require(outcome.key in planned, f"{fit} is not in the manifest")
    _require((outcome.score is None) != (outcome.error is None), f"{fit} needs either a score or an error")
    _require(
        len(outcome.left_out) == (0 if outcome.score is None else design.n_groups)
        and len(outcome.gap) in (0, 4)
        and all(len(shares) == 1 + len(design.sources) for shares in outcome.shares),
        f"{fit} has too many or too few numbers",
    )
    numbers = chain(
        [outcome.score or 0], outcome.left_out, outcome.gap, outcome.moved.values(), *outcome.shares
    )
    _require(all(abs(number) <= LARGEST_NUMBER for number in numbers), f"{fit} has a number out of range")
    _check_text(outcome.error or "", *outcome.warnings)


def _check_text(*texts: str) -> None:
    _require(not re.search("[\ud800-\udfff]", "".join(texts)), "a name or a message is not valid Unicode")


def _check_variants(design: Design) -> None:
    rules, orders = design.rules, design.orders
    _require(bool(rules) == (design.kind == "ablation"), "an ablation, and only an ablation, has rules")
    _require(
        len(set(rules)) == len(rules) <= shapley.MOST_RULES,
        f"it takes {shapley.MOST_RULES} distinct rules at most",
    )
    _require(
        len(orders) == (shapley.SAMPLED_ORDERS if len(rules) > shapley.MOST_EXACT_RULES else 0)
        and all(sorted(order) == sorted(rules) for order in orders),
        "its orders are not orders of its rules",
    )
    tried = {frozenset(method.rules) for method in design.methods if method.rules is not None}
    _require(
        not rules or tried == set(shapley.coalitions(rules, orders)), "its variants do not match its rules"
    )


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise WeightkitError(complaint)
