"""Every `python` block of the README and the manual runs, page by page.

The manual's build finds broken links and anchors. The other tests here find what it passes over.
"""

import pkgutil
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    for block in BLOCK.findall(page.read_text("utf-8")):
        exec(compile(block, str(page), "exec"), vars(module))


def test_the_index_links_to_every_page():
    linked = set(re.findall(r"\(([\w-]+\.md)", (ROOT / "docs" / "index.md").read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]} - {"index.md"}


def test_the_navigation_lists_every_page():
    listed = re.findall(r"- ([\w-]+\.md)", (ROOT / ".mkdocs.yml").read_text("utf-8"))
    assert sorted(listed) == sorted(page.name for page in PAGES[1:])


def test_every_member_that_the_api_reference_lists_exists():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    listed = []
    for path, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page, re.MULTILINE):
        # A YAML list is either in brackets, or has a line for each item.
        for members in re.findall(r" members:\s*(\[[^]]*\]|(?:- \w+\s*)+)", options):
            listed += [(path, name) for name in re.findall(r"\w+", members)]
    assert listed
    assert [f"{path}.{name}" for path, name in listed if not hasattr(pkgutil.resolve_name(path), name)] == []
