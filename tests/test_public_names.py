"""The public names are those that the API reference lists."""

import importlib
import re
from pathlib import Path

import pytest

import weightkit as wk

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
LISTED = {
    module: re.findall(r"\w+", members)
    for module, members in re.findall(r"^::: (\S+)\n +options:\n +members: \[(.*?)\]", PAGE, re.M | re.S)
}
DOCUMENTED = {*re.findall(r"^::: weightkit\.([A-Z]\w+)$", PAGE, re.M)}.union(*LISTED.values())
PUBLIC_MODULES = [name for name in wk.__all__ if isinstance(getattr(wk, name), type(wk))]


@pytest.mark.parametrize("module", ["weightkit", *(f"weightkit.{name}" for name in PUBLIC_MODULES)])
def test_every_export_is_listed(module):
    assert set(importlib.import_module(module).__all__) - DOCUMENTED - set(PUBLIC_MODULES) == set()


@pytest.mark.parametrize("module", LISTED)
def test_every_listed_name_is_exported(module):
    assert set(LISTED[module]) - set(importlib.import_module(module).__all__) == set()
