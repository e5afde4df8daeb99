"""The variants of a model that an ablation tries."""

from collections.abc import Iterable
from typing import Any

import attrs

from weightkit.core import Learner, SchemeError, Task
from weightkit.core.errors import choices
from weightkit.core.seeds import derive_seed
from weightkit.estimators.protocol import final_step, with_final_step
from weightkit.scheme import Scheme
from weightkit.studies.planning.methods import MethodSpec, method_spec, unused
from weightkit.studies.planning.records import Role
from weightkit.studies.shapley import MOST_RULES, Orders, coalitions, sample_orders

NO_RULES = "no rules"


@attrs.frozen
class Ablation:
    """A model's variants, the sampled orders of rules that chose them, and the rules that they all keep."""

    variants: list[MethodSpec]
    orders: Orders
    kept: tuple[str, ...]


def plan_variants(model: Learner, task: Task, seed: int, keep: Iterable[str]) -> Ablation:
    """Return the model with each set of its rules that an ablation tries. Those in `keep` stay on."""
    scheme = final_step(model).get_scheme()
    scheme.check_task(task)
    kept = _read_kept(keep, scheme)
    switched = [rule for rule in scheme.rules if rule not in kept]
    if not 1 <= len(switched) <= MOST_RULES:
        raise SchemeError(
            f"ablate takes 1 to {MOST_RULES} rules, and this scheme has {len(switched)}. Use compare."
        )
    orders = sample_orders(switched, derive_seed(seed, "orders"))
    found: dict[str, MethodSpec] = {}
    for coalition in coalitions(switched, orders):
        off = [rule for rule in switched if rule not in coalition]
        role: Role = "variant"
        if off:
            name = "+".join(scheme.without(*off).rules) or NO_RULES
        else:
            name = "all rules"
            role = "model"
        name = unused(name, found, "variant")  # A rule may itself be called "no rules".
        on = tuple(rule for rule in switched if rule in coalition)
        found[name] = method_spec(without_rules(model, off), name, role=role, rules=on)
    return Ablation(list(found.values()), orders, kept)


def without_rules(model: Learner, rules: Iterable[str]) -> Learner:
    """Return an unfitted copy of the model, whose scheme lacks these rules."""
    final = final_step(model)
    return with_final_step(model, final.with_scheme(final.get_scheme().without(*rules)))


def _read_kept(keep: Any, scheme: Scheme) -> tuple[str, ...]:
    """Return the names in `keep`, in the scheme's order."""
    if keep is None:
        return ()
    names = [keep]
    if isinstance(keep, Iterable) and not isinstance(keep, str):
        names = list(keep)
    for name in names:
        if not isinstance(name, str) or name not in scheme.rules:
            cure = choices(str(name), scheme.rules)
            raise SchemeError(f"keep takes the names of the scheme's rules, and none is {name!r:.60}. {cure}")
    if names and set(names) == set(scheme.rules):
        raise SchemeError(
            "keep names every rule, which leaves none to switch off. Keep fewer, or use compare."
        )
    return tuple(rule for rule in scheme.rules if rule in names)


def check_ablatable(model: Learner) -> None:
    """Refuse a model that cannot run another scheme."""
    final = final_step(model)
    if isinstance(final, type) or not (hasattr(final, "get_scheme") and hasattr(final, "with_scheme")):
        raise SchemeError(
            "ablate needs an estimator that runs a scheme, such as BoostingClassifier(scheme); got "
            f"{model!r:.80}. For other estimators, use compare."
        )
