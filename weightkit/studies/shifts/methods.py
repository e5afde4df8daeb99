"""The methods of a shift map: the scheme, its variants, and the schemes that it is compared with."""

from collections.abc import Iterable, Mapping
from typing import Any

import attrs

from weightkit.core import Learner, SchemeError, Task
from weightkit.estimators.boosting import scheme_estimator
from weightkit.estimators.resolve import resolve_scheme
from weightkit.scheme import Scheme
from weightkit.studies.planning.methods import unused

ALL_RULES = "all rules"
PUBLISHED = {
    "classification": (
        "adaboost",
        "tradaboost",
        "dynamic_tradaboost",
        "multisource_tradaboost",
        "transferboost",
        "gapboost",
    ),
    # two_stage_tradaboost_r2 costs more than all the other methods together, so it runs only if named.
    "regression": ("adaboost_r2", "tradaboost_r2", "gapboost_r"),
}
_GRADIENT_ROUNDS = 25


@attrs.frozen
class BenchSetup:
    """What one run of `bench` compared, and on which tables.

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


def estimator_for(scheme: Any, task: Task) -> Learner:
    """Return the estimator that runs a scheme or a registered name. An estimator is checked and returned."""
    if not isinstance(scheme, Scheme | str):
        if not all(hasattr(scheme, method) for method in ("get_scheme", "with_scheme", "baselines")):
            raise SchemeError(f"bench takes a scheme, or an estimator that runs one; got {scheme!r:.80}.")
        return scheme
    scheme = resolve_scheme(scheme)
    scheme.check_task(task)
    return shortened(scheme_estimator(scheme, task))


def shortened(model: Learner) -> Learner:
    """Cut a gradient estimator's rounds for speed, and raise its learning rate in proportion."""
    if not model.get_scheme().is_stagewise:
        return model
    rate = model.learning_rate * model.n_estimators / _GRADIENT_ROUNDS
    return model.set_params(n_estimators=_GRADIENT_ROUNDS, learning_rate=rate)


def add_variants(models: dict[str, Learner], model: Learner) -> dict[str, str]:
    """Add the model without each rule and without any, and return each one's name by the rule it lacks."""
    scheme = model.get_scheme()
    variants = {rule: (f"without {rule}", scheme.without(rule)) for rule in scheme.rules}
    if len(variants) > 1:
        variants.setdefault(ALL_RULES, ("no rules", scheme.without(*scheme.rules)))
    # A gradient scheme without its rules is the pooled baseline, which need not be fitted twice.
    pooled = models["pooled"].get_scheme() if scheme.is_stagewise else None
    return {
        lacks: "pooled" if variant == pooled else add(models, {name: model.with_scheme(variant)})[0]
        for lacks, (name, variant) in variants.items()
    }


def others(
    against: Iterable[str] | Mapping[str, Any] | None, model: Learner, task: Task
) -> dict[str, Learner]:
    """Return the models to compare with. A scheme that `model` could run gets its learner and rounds."""
    own = model.get_scheme()
    if against is None:
        against = [name for name in PUBLISHED[task] if resolve_scheme(name) != own]
    if not isinstance(against, Mapping):
        against = {name: name for name in ([against] if isinstance(against, str) else against)}

    def build(other: Any) -> Learner:
        if not isinstance(other, Scheme | str):
            return other
        scheme = resolve_scheme(other)
        scheme.check_task(task)
        is_alike = scheme.is_stagewise == own.is_stagewise
        return model.with_scheme(scheme) if is_alike else estimator_for(scheme, task)

    return {name: build(other) for name, other in against.items()}


def add(models: dict[str, Learner], new: Mapping[str, Learner]) -> list[str]:
    """Add models under names that are not yet taken, and return those names."""
    for name, model in new.items():
        models[unused(name, models, "again")] = model
    return list(models)[len(models) - len(new) :]
