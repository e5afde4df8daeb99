"""``weightkit plugins``, ``show``, ``check`` and ``new-plugin``."""

from pathlib import Path
from typing import Annotated

import typer

from weightkit.cli.deployment import show_model
from weightkit.cli.flags import Trust, option


def plugins() -> None:
    """List every scheme, rule, part and learner, and the plugins that failed to load."""
    from weightkit.cli.components import list_components

    list_components()


def show(
    name: Annotated[str, typer.Argument(help="A model file, a scheme file, or a registered name.")],
    trust: Trust = None,
) -> None:
    """Describe a saved model, a scheme's rules and slots, or a component's parameters."""
    from weightkit.registry import default_registry
    from weightkit.registry.files import SUFFIXES

    path = Path(name)
    # A registered name wins over a file that happens to share it.
    is_path = (bool(path.suffix) and ":" not in name) or path.name != name
    if not is_path and path.is_file():
        is_path = all(name not in (one.name, one.full_name) for one in default_registry().components())
    if is_path and path.suffix.lower() not in SUFFIXES:
        show_model(path, trust or ())
    else:
        from weightkit.cli.components import show_component

        show_component(name)


def check(
    name: Annotated[str, typer.Argument(help="An installed plugin, or its package.")],
    side: Annotated[
        list[str] | None,
        option("COL=A,B", "The values to draw a side column from, in place of 1 to 4. May be repeated."),
    ] = None,
) -> None:
    """Run the conformance checks on each component of an installed plugin, with its default settings."""
    from weightkit.cli.components import check_plugin

    check_plugin(name, side or [])


def new_plugin(name: Annotated[str, typer.Argument(help="The new folder, such as my-rules.")]) -> None:
    """Write a plugin package into ./NAME, with a working rule, a scheme and tests."""
    from weightkit.cli.scaffold import names_for, write_plugin

    names = names_for(name)
    write_plugin(names)
    typer.echo(
        f"Wrote the package {names.package} into ./{name}. Its rule is in "
        f"{name}/src/{names.module}/rules.py. Next:\n\n"
        f'  pip install -e "./{name}[test]"\n'
        f"  pytest {name}\n"
        f"  weightkit check {names.plugin}"
    )
