"""The public names, signatures and flags are promises, which later releases may only add to."""

import ast
import importlib
import inspect
from pathlib import Path

import attrs
import pytest
import typer.main

from weightkit.cli import app

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("surface*.txt"))
MODULES = """core rules parts schemes learners registry estimators model_selection datasets diagnostics
    studies testing tables deployment"""
# Only weightkit builds these, so their constructors may change.
HANDED_OUT = """Audit Bound Bounds Component Domains Failure Fit FitRequest Gap LossRatio MemberOutputs Round
    Sample MultiTaskStudy ShiftMap Study Trained TransferReport Verdict"""
# Each has its step in docs/changelog.md.
RETIRED = {"weightkit.rules.TargetUpweight.log_factor"}


def call(function):
    """The signature without annotations, which may be sharpened freely."""
    try:
        signature = inspect.signature(function)
    except ValueError:
        return ""
    bare = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty))


def describe(path, thing):
    if not (inspect.isclass(thing) or inspect.isfunction(thing)) or not thing.__module__.startswith(
        "weightkit"
    ):
        yield path
        return
    if inspect.isfunction(thing):
        yield path + call(thing)
        return
    ours = [ancestor for ancestor in thing.__mro__ if ancestor.__module__.startswith("weightkit")]
    is_built = not getattr(thing, "_is_protocol", False) and not issubclass(thing, BaseException)
    yield path + (call(thing) if is_built and thing.__name__ not in HANDED_OUT.split() else "")
    fields = attrs.fields_dict(thing) if attrs.has(thing) else {}
    for name in sorted({name for ancestor in ours for name in vars(ancestor)} | fields.keys()):
        if not name.startswith("_") and not name.endswith("_request"):
            member = getattr(thing, name, None)
            yield f"{path}.{name}{call(member) if inspect.isroutine(member) and callable(member) else ''}"


def flags(path, command):
    yield path
    for parameter in command.params:
        yield f"{path} {' '.join(parameter.opts)}"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from flags(f"{path} {name}", subcommand)


def surface():
    for suffix in ["", *(f".{name}" for name in MODULES.split()), ".testing.strategies"]:
        module = importlib.import_module(f"weightkit{suffix}")
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            yield from describe(path, thing)
    yield from flags("$ weightkit", typer.main.get_command(app))


def split(line):
    """A line's name, and its signature if it has one."""
    name, bracket, rest = line.partition("(")
    return name, bracket + rest


def parameters(signature):
    """The positional names in order, every name's default (None if required), and the catch-alls."""
    arguments = ast.parse(f"def f{signature}: ...").body[0].args
    positional = [argument.arg for argument in arguments.posonlyargs + arguments.args]
    defaults = (
        [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults + arguments.kw_defaults
    )
    names = positional + [argument.arg for argument in arguments.kwonlyargs]
    written = {name: default and ast.unparse(default) for name, default in zip(names, defaults, strict=True)}
    return positional, written, {kind for kind in ("vararg", "kwarg") if getattr(arguments, kind)}


def accepts_every_call(today, released):
    if today == released or not released:
        return True
    if not today:
        return False
    (positional, defaults, extras), (old_positional, old_defaults, old_extras) = map(
        parameters, (today, released)
    )
    return (
        positional[: len(old_positional)] == old_positional
        and old_extras <= extras
        and all(name in defaults and old in (None, defaults[name]) for name, old in old_defaults.items())
        and all(default is not None for name, default in defaults.items() if name not in old_defaults)
    )


@pytest.mark.parametrize("pinned", RELEASES, ids=lambda path: path.name)
def test_the_surface_is_a_compatible_superset_of_each_released_one(pinned):
    today = dict(map(split, surface()))
    broken = [
        f"{name}{released} is now {today.get(name, 'missing')}"
        for name, released in map(split, pinned.read_text("utf-8").splitlines())
        if name not in RETIRED and (name not in today or not accepts_every_call(today[name], released))
    ]
    assert broken == []


@pytest.mark.parametrize(
    ("today", "is_compatible"),
    [
        ("(a, b=1, c=None, *, d=2, e=3)", True),
        ("(a=0, b=1, d=2)", True),
        ("(a, c=None, b=1, *, d=2)", False),
        ("(a, b=5, *, d=2)", False),
        ("(a, b=1, *, d=2, e)", False),
        ("(a, *, b=1, d=2)", False),
        ("(a, b=1)", False),
        ("", False),
    ],
)
def test_only_additions_with_defaults_count_as_compatible(today, is_compatible):
    assert accepts_every_call(today, "(a, b=1, *, d=2)") is is_compatible


if __name__ == "__main__":
    print("\n".join(sorted(surface())))
