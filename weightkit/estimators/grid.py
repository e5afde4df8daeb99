"""Reaching into a frozen scheme with scikit-learn's ``a__b__c`` parameter names."""

from collections.abc import Mapping
from typing import Any, Self

import attrs
from sklearn.base import BaseEstimator, clone

from weightkit.core import SchemeError
from weightkit.core.errors import choices
from weightkit.estimators.resolve import resolve_scheme
from weightkit.scheme import Scheme


class SchemeMixin(BaseEstimator):
    """For an estimator whose `scheme` parameter is any scheme, or its registered name."""

    scheme: Scheme | str

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; with `deep`, also those inside the learner and a `Scheme` object."""
        params: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.scheme, Scheme):
            params.update({f"scheme__{path}": value for path, value in nested_params(self.scheme).items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A name such as ``scheme__clip__cap`` rebuilds the frozen scheme.

        ``scheme__clip="drop"`` removes that rule, whatever settings the same call gives it.
        """
        inner = {
            key.removeprefix("scheme__"): params.pop(key)
            for key in list(params)
            if key.startswith("scheme__")
        }
        if inner:
            params["scheme"] = with_params(resolve_scheme(params.get("scheme", self.scheme)), inner, "scheme")
        super().set_params(**params)
        return self

    def get_scheme(self) -> Scheme:
        """Return the scheme that `fit` would run."""
        return resolve_scheme(self.scheme)

    def with_scheme(self, scheme: Scheme | str) -> Self:
        """Return an unfitted copy that runs `scheme`."""
        copy: Self = clone(self)
        return copy.set_params(scheme=scheme)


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
    dropped = []
    if isinstance(component, Scheme):
        dropped = _dropped_rules(component, changed, path)
    for name in dropped:
        del changed[name]
        deeper.pop(name, None)  # A grid crosses "drop" with each of the rule's settings.
    for name, inner in deeper.items():
        changed[name] = with_params(changed.get(name, children[name]), inner, f"{path}__{name}")
    if isinstance(component, Scheme):
        rules = {name: changed.pop(name, rule) for name, rule in component.without(*dropped).rules.items()}
        changed = {"rules": rules, **{name.removesuffix("_slot"): part for name, part in changed.items()}}
    return attrs.evolve(component, **changed)


def _dropped_rules(scheme: Scheme, values: Mapping[str, Any], path: str) -> list[str]:
    """Return the rules whose new value is "drop". Refuse that word for a slot, and any other for a rule."""
    dropped = []
    for name, value in values.items():
        is_drop = isinstance(value, str) and value == "drop"
        if name not in scheme.rules:
            if is_drop:
                raise SchemeError(
                    f"{path}__{name} is a slot, which always holds a part. Only a rule can be dropped, and "
                    f"the scheme has: {', '.join(scheme.rules) or 'none'}."
                )
        elif is_drop:
            dropped.append(name)
        elif value is None or isinstance(value, str):
            raise SchemeError(f"{path}__{name} takes a rule, or 'drop' to remove it; got {value!r:.80}.")
    return dropped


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
