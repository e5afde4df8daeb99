"""The public names, signatures and flags are promises. Run this module to pin additions."""

import importlib
import inspect
from pathlib import Path

import attrs
import typer.main

from weightkit.cli import app

PINNED = Path(__file__).parent / "fixtures" / "surface.txt"
MODULES = """core rules parts schemes learners registry estimators model_selection datasets diagnostics
    studies testing"""
# Only weightkit builds these, so their constructors may change.
HANDED_OUT = """Bound Bounds Component Domains Failure Fit FitRequest Gap LossRatio MemberOutputs Round Sample
    Study Trained TransferReport Verdict"""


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
    seen = set()
    for suffix in ["", *(f".{name}" for name in MODULES.split()), ".testing.strategies"]:
        module = importlib.import_module(f"weightkit{suffix}")
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}.{name}"
            yield from [path] if id(thing) in seen else describe(path, thing)
            seen.add(id(thing))
    yield from flags("$ weightkit", typer.main.get_command(app))


def test_the_surface_is_the_pinned_one():
    assert sorted(surface()) == PINNED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(surface())) + "\n", "utf-8")
