"""No layer touches another's private names. import-linter checks which layer may import which."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "weightkit"
# Named tuples', typing's and scikit-learn's, and the way to LightGBM's C API.
OF_OTHER_LIBRARIES = {
    "_asdict",
    "_field_defaults",
    "_fields",
    "_make",
    "_replace",
    "_is_protocol",
    "_is_runtime_protocol",
    "_estimator_type",
    "_LIB",
    "_handle",
    "_safe_call",
}
BY_STRING = {"getattr", "hasattr", "setattr", "attrgetter"}


def is_private(name):
    return isinstance(name, str) and name.startswith("_") and not name.endswith("__")


def foreign_names(layers):
    """The private names that a layer uses without defining them, given each layer's sources."""
    found = set()
    for layer, sources in layers.items():
        defined, used = set(OF_OTHER_LIBRARIES), set()
        for node in (node for source in sources for node in ast.walk(ast.parse(source))):
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                    defined.add(name)
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    defined.add(name)
                case ast.Attribute(_, name):
                    used.add(name)
                case ast.Call(ast.Name(function), arguments) if function in BY_STRING:
                    used.update(each.value for each in arguments if isinstance(each, ast.Constant))
                case ast.ImportFrom(module, names) if not f"{module}.".startswith(f"weightkit.{layer}."):
                    found.update((layer, name.name) for name in names if is_private(name.name))
        found.update((layer, name) for name in used - defined if is_private(name))
    return found


def test_no_layer_uses_a_private_name_of_another():
    layers = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        layers[path.relative_to(PACKAGE).parts[0].removesuffix(".py")].append(path.read_text("utf-8"))
    assert foreign_names(layers) == set()


@pytest.mark.parametrize(
    "source",
    ["model._hidden", "model._hidden = 1", "getattr(model, '_hidden')", "from weightkit.core import _hidden"],
)
def test_the_check_finds_each_way_of_reaching_in(source):
    assert foreign_names({"core": ["_hidden = 1"], "studies": [source]}) == {("studies", "_hidden")}


def test_the_public_names_load_together_and_without_the_heavy_libraries():
    script = "import sys, weightkit; weightkit.Scheme; print(*vars(weightkit), *sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert {"Boosted", "bench", "load_model"} <= loaded
    assert not loaded & {"matplotlib", "jinja2", "typer", "lightgbm", "skops", "dask", "pytest"}
