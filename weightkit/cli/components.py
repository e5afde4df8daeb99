"""Listing, describing and checking components, for the commands in `weightkit.cli.plugins`."""

import inspect
import pickle
import textwrap
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import typer
from numpy.typing import ArrayLike

from weightkit.cli.printing import printing_warnings, section
from weightkit.core import DataError, WeightkitError
from weightkit.core.rule import PRINCIPLES, tasks_of
from weightkit.registry import Component, default_registry, load_scheme, scheme_to_dict
from weightkit.registry.component import KINDS, slots_of
from weightkit.registry.files import SUFFIXES
from weightkit.registry.settings import declared_type, parameters
from weightkit.registry.typed import type_name
from weightkit.scheme import Scheme, describe
from weightkit.testing.checks import check_component
from weightkit.testing.columns import Pools
from weightkit.testing.copies import components_in


def list_components() -> None:
    """List every scheme, rule, part and learner, and the plugins that failed to load."""
    registry = default_registry()
    for kind in KINDS:
        rows = [(one.full_name, _origin(one), one.summary) for one in registry.components(kind)]
        section(f"{kind.capitalize()}s", rows)
    section("Failures", [(failure.plugin, failure.cause) for failure in registry.failures])


def show_component(name: str) -> None:
    """Print a scheme's composition and which of the four rules it follows, or a component's parameters."""
    if Path(name).suffix.lower() in SUFFIXES:
        _show_scheme(load_scheme(name))
        return
    component = default_registry().get(name)
    typer.echo(f"{component.full_name}: a {component.kind} from {_origin(component)}\n")
    factory = component.factory
    typer.echo(f"{inspect.cleandoc(factory.__doc__ or component.summary)}\n")
    section("Settings", list(_settings(component)))
    if component.kind == "scheme":
        _show_scheme(component.build())
    elif component.kind == "rule":
        section("Claims", [("principle", _claim(factory)), ("tasks", _tasks(factory))])
    elif isinstance(factory, type) and (slots := slots_of(factory)):
        section("Fills", [("slot", " or ".join(slots))])


def check_plugin(name: str, side: list[str]) -> None:
    """Run the conformance kit on each component of an installed plugin, with its default settings."""
    pools = dict(map(_read_pool, side))
    if len(pools) < len(side):
        raise DataError("--side gives one column twice. List all its values at once, as in site=north,south.")
    components, failures = default_registry().of_plugin(name)
    verdicts = [_report("FAILED", f"plugin {failure.plugin}", failure.cause) for failure in failures]
    verdicts += [_check_one(component, pools) for component in components]
    passed, skipped, failed = map(verdicts.count, ("ok", "skipped", "FAILED"))
    typer.echo(f"{passed} passed, {failed} failed, {skipped} skipped.")
    if failed or not passed:
        raise typer.Exit(1)


def _read_pool(text: str) -> tuple[str, ArrayLike]:
    """Return the column and the values of one ``--side``: numbers if all are, or else text."""
    column, _, listed = text.partition("=")
    if not column or not listed:
        raise DataError(f"--side takes a column and its values, as in --side site=north,south; got {text!r}.")
    values = [value.strip() for value in listed.split(",")]
    try:
        return column, pd.to_numeric(values)
    except ValueError:
        return column, values


def _check_one(component: Component, pools: Pools) -> str:
    label = f"{component.kind} {component.full_name}"
    required = [name for name, one in parameters(component.factory).items() if one.default is one.empty]
    if required:
        return _report("skipped", label, f"It has no default for {', '.join(required)}.")
    try:
        built = component.build()
        with printing_warnings():
            check_component(built, pools)
        # The kit excuses what a notebook cannot give, and a published plugin must: importable, named classes.
        _check_importable(built)
        if isinstance(built, Scheme):
            scheme_to_dict(built)
    except (AssertionError, WeightkitError) as error:
        return _report("FAILED", label, str(error))
    return _report("ok", label)


def _check_importable(built: object) -> None:
    for kind in map(type, components_in(built)):
        try:
            pickle.dumps(kind)
        except (pickle.PicklingError, AttributeError) as error:
            raise AssertionError(
                f"{kind.__name__} cannot be pickled. Define it at the top level of a module."
            ) from error


def _report(verdict: str, label: str, detail: str = "") -> str:
    colour = {"ok": "green", "skipped": "yellow", "FAILED": "red"}[verdict]
    typer.echo(f"{typer.style(verdict.ljust(7), fg=colour)} {label}")
    if detail:
        typer.echo(textwrap.indent(detail, " " * 8))
    return verdict


def _show_scheme(scheme: Scheme) -> None:
    section("Rules, in order", [(name, describe(rule)) for name, rule in scheme.rules.items()])
    section("Slots", [(slot, describe(part)) for slot, part in scheme.slots.items()])
    followed = []
    for number, (principle, aim) in enumerate(PRINCIPLES.items(), start=1):
        serving = [one for one in components_in(scheme) if getattr(one, "principle", None) == principle]
        names = [type(one).__name__ + _waived(one) for one in serving]
        followed.append((f"{number}. {aim}", f"yes: {', '.join(names)}" if names else "no"))
    section("The four rules of Wang et al. (2019)", followed)
    typer.echo(f"Suits {_tasks(scheme)}.")


def _settings(component: Component) -> Iterator[tuple[str, str, str]]:
    for name, parameter in parameters(component.factory).items():
        default = "(required)" if parameter.default is parameter.empty else describe(parameter.default)
        yield name, default, type_name(declared_type(component.factory, name))


def _claim(rule: object) -> str:
    for number, (principle, aim) in enumerate(PRINCIPLES.items(), start=1):
        if getattr(rule, "principle", None) == principle:
            return f"{principle}: rule {number} of Wang et al. (2019), {aim}{_waived(rule)}"
    return "none"


def _waived(rule: object) -> str:
    waiver = getattr(rule, "waiver", None)
    return f" (its law is waived: {waiver})" if waiver else ""


def _tasks(component: object) -> str:
    if isinstance(getattr(component, "tasks", None), property):
        return "depend on its settings"
    return " and ".join(sorted(tasks_of(component))) or "no task"


def _origin(component: Component) -> str:
    return f"{component.package or component.plugin} {component.version}".strip()
