"""Writing a new plugin package from the templates beside this file."""

import re
from importlib import resources
from pathlib import Path
from string import Template

import attrs

from weightkit import __version__
from weightkit.core import FormatError, RegistryError
from weightkit.core.writing import write_together
from weightkit.registry.component import BUILT_IN

_LONGEST_NAME = 40
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "init.py": "src/$module/__init__.py",
    "rules.py": "src/$module/rules.py",
    "schemes.py": "src/$module/schemes.py",
    "py.typed": "src/$module/py.typed",
    "test.py": "tests/test_$stem.py",
}


@attrs.frozen
class Names:
    """What a new plugin is called in each place.

    The package and the module begin with ``weightkit``, so that no name can shadow another library.
    """

    folder: str
    plugin: str
    stem: str
    package: str
    module: str


def names_for(name: str) -> Names:
    """Derive every name from the one that the user typed, or raise a `RegistryError`."""
    plugin = re.sub(rf"^{BUILT_IN}[-_]", "", name, flags=re.IGNORECASE)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", plugin) or len(plugin) > _LONGEST_NAME:
        raise RegistryError(
            f"{name!r} cannot name a plugin. Start with a letter, and use at most {_LONGEST_NAME} ASCII "
            "letters and digits, with single '-' or '_' between them, as in my-rules."
        )
    stem = plugin.lower().replace("-", "_")
    if stem == BUILT_IN:
        raise RegistryError(f"The plugin name {BUILT_IN!r} is reserved. Choose another, such as my-rules.")
    return Names(name, plugin, stem, f"{BUILT_IN}-{stem.replace('_', '-')}", f"{BUILT_IN}_{stem}")


def write_plugin(names: Names) -> None:
    """Write the package into a new folder of the current one: all of it, or nothing."""
    folder = Path(names.folder)
    if folder.exists() or folder.is_symlink():
        raise FormatError(
            f"./{folder} already exists, and was left as it is. Choose another name, or move it."
        )
    values = {**attrs.asdict(names), "version": __version__}
    contents = {}
    for template, place in _FILES.items():
        text = (resources.files(__name__) / "templates" / f"{template}.in").read_text("utf-8")
        contents[f"{folder}/{Template(place).substitute(values)}"] = Template(text).substitute(values)
    try:
        write_together(Path(), contents)
    except OSError as error:
        raise FormatError(
            f"Cannot write ./{folder}: {error.strerror}. Run this in a folder of yours."
        ) from error
