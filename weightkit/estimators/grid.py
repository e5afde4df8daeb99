"""Reaching into a frozen scheme with scikit-learn's ``a__b__c`` parameter names."""

from collections.abc import Mapping
from typing import Any

import attrs
from sklearn.base import clone

from weightkit.core import SchemeError
from weightkit.core.errors import choices
from weightkit.scheme import Scheme


def nested_params(component: Any) -> dict[str, Any]:
    """Return everything that a grid can reach inside a scheme, rule or part, by its path."""
    params = {}
    for name, child in _children(component).items():
        params[name] = child
        params.update({f"{name}__{path}": value for path, value in nested_params(child).items()})
    return params


def with_params(component: Any, params: Mapping[str, Any], path: str) -> Any:
    """Return a copy of `component` with the values at these paths replaced. `path` leads to it."""
    if hasattr(component, "set_params"):
        return clone(component).set_params(**params)
    children = _children(component)
    changed = {key: value for key, value in params.items() if "__" not in key}
    deeper: dict[str, dict[str, Any]] = {}
    for key, value in params.items():
        name, _, rest = key.partition("__")
        if name not in children:
            valid = (f"{path}__{child}" for child in children)
            raise SchemeError(f"There is no parameter {path}__{name}. {choices(f'{path}__{name}', valid)}")
        if rest:
            deeper.setdefault(name, {})[rest] = value
    for name, inner in deeper.items():
        changed[name] = with_params(changed.get(name, children[name]), inner, f"{path}__{name}")
    if isinstance(component, Scheme):
        rules = {name: changed.pop(name, rule) for name, rule in component.rules.items()}
        changed = {"rules": rules, **{name.removesuffix("_slot"): part for name, part in changed.items()}}
    return attrs.evolve(component, **changed)


def _children(component: Any) -> dict[str, Any]:
    if isinstance(component, Scheme):
        # A rule may share its name with a slot, as "error" does. The slot is then "error_slot".
        slots = {
            f"{slot}_slot" if slot in component.rules else slot: part
            for slot, part in component.slots.items()
        }
        return {**slots, **component.rules}
    if attrs.has(type(component)):
        return {
            field.alias: getattr(component, field.name)
            for field in attrs.fields(type(component))
            if field.init
        }
    return dict(component.get_params(deep=False)) if hasattr(component, "get_params") else {}
