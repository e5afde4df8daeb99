"""What holds for every plugin here. They must be installed."""

# ruff: noqa: D103

import ast
import importlib
import re
from inspect import signature
from pathlib import Path

import numpy as np
import pytest

import weightkit as wk

PACKAGES = sorted(Path(__file__).parent.glob("weightkit-*"))
SUBMODULES = (
    "core",
    "datasets",
    "integrations",
    "learners",
    "model_selection",
    "parts",
    "rules",
    "schemes",
    "tables",
    "testing",
)
PUBLIC = {
    module: set(importlib.import_module(module).__all__)
    for module in ("weightkit", *(f"weightkit.{name}" for name in SUBMODULES))
}

each_package = pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)


def is_public(dotted):
    """Follow a name through the public modules, until it reaches something that one of them exports."""
    module, *rest = dotted.split(".")
    for name in rest:
        if f"{module}.{name}" not in PUBLIC:
            return name in PUBLIC[module]
        module = f"{module}.{name}"
    return True


def private_names(source):
    """Return what the code imports from weightkit, or reaches through an import, that is not public."""
    nodes, imported, used = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            used |= {alias.name for alias in node.names}
            for alias in node.names:
                root = alias.name.partition(".")[0]
                imported[alias.asname or root] = alias.name if alias.asname else root
        elif isinstance(node, ast.ImportFrom):
            names = {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            used |= set(names.values())
            imported |= names
    for node in nodes:
        if isinstance(node, ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            if root in imported and re.fullmatch(r"[\w.]+", rest):
                used.add(f"{imported[root]}.{rest}")
    return {name for name in used if name.split(".")[0] == "weightkit" and not is_public(name)}


@pytest.mark.parametrize(
    "source",
    [
        "from weightkit.core.errors import choices",
        "from weightkit.core import fitter",
        "import weightkit.engine",
        "import weightkit as wk; wk.core.seeds.derive_seed(0)",
        "from weightkit import rules as r; r.balance._lift_to_fill",
    ],
)
def test_a_private_name_is_found(source):
    assert private_names(source)


@each_package
def test_only_public_names_are_used(package):
    files = [
        package.parent / "real_data.py",
        package.parent / "cost.py",
        *package.glob("*.py"),
        *package.glob("src/*/*.py"),
        *package.glob("tests/*.py"),
    ]
    assert files
    found = {file.name: private_names(file.read_text(encoding="utf-8")) for file in files}
    assert {name: private for name, private in found.items() if private} == {}


@each_package
def test_everything_exported_is_registered_and_in_the_readme(package):
    name = package.name.removeprefix("weightkit-")
    module = importlib.import_module(f"weightkit_{name}")
    components = [component for component in wk.Registry().components() if component.plugin == name]
    exported = {x: getattr(module, x) for x in module.__all__}
    scorers = [x for x, value in exported.items() if list(signature(value).parameters)[:1] == ["model"]]
    assert {each.factory for each in components} == {exported[x] for x in exported if x not in scorers}
    readme = (package / "README.md").read_text(encoding="utf-8")
    assert [x for x in [*scorers, *(each.name for each in components)] if x not in readme] == []


def test_the_manual_lists_every_rule():
    page = (Path(__file__).parents[1] / "docs" / "rules.md").read_text(encoding="utf-8")
    ours = {"weightkit", *(package.name.removeprefix("weightkit-") for package in PACKAGES)}
    rules = [rule for rule in wk.Registry().components("rule") if rule.plugin in ours]
    assert {rule.plugin for rule in rules} >= {"weightkit", "fair", "noise", "robust"}
    assert [rule.name for rule in rules if f"\n| `{rule.name}` |" not in page] == []


@each_package
def test_the_readme_runs(package, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(
        r"```python\n(.*?)```", (package / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    exec("\n".join(blocks), {})


def test_the_example_on_subgroups_in_the_manual_runs():
    page = (Path(__file__).parents[1] / "docs" / "fairness.md").read_text(encoding="utf-8")
    (block,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    X = np.random.default_rng(0).normal(size=(300, 3))
    names = {"X": X, "y": X.sum(axis=1) > 0, "sex": np.where(X[:, 0] > 0, "f", "m")}
    exec(block.replace("repeats=10", "repeats=2"), names)
    assert names["loop"].n_updates == 100
