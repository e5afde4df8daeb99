"""Filling HTML templates, and writing the page."""

from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weightkit.core.writing import write_atomically

if TYPE_CHECKING:
    import jinja2


def render(template: str, **context: Any) -> str:
    """Fill a template, escaping every value. Name one of another layer by its path within the package."""
    return _environment().get_template(template).render(context)


def write_page(path: str | PathLike[str], page: str) -> Path:
    """Write a page to a file, or to ``report.html`` if `path` is a folder, and return the file."""
    file = Path(path) / "report.html" if Path(path).is_dir() else Path(path)
    write_atomically(file, page.encode(errors="backslashreplace"))
    return file


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    loaders = [jinja2.PackageLoader("weightkit.reporting"), jinja2.PackageLoader("weightkit", ".")]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
