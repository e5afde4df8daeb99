"""Every `python` block of the README and the manual runs, page by page.

The manual's build finds broken links and anchors. The other tests here find what it passes over.
"""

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
