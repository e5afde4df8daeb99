"""Showing a result in a terminal, in a notebook and as a self-contained web page.

A result puts what it found into `Findings`. Its ``__repr__`` is then `as_text`, its ``_repr_html_`` is
`as_html`, and its ``report`` passes `as_page` to `write_page`. All three keep a user's text as text.
jinja2 loads with the first HTML, and matplotlib only with `pictures`, so import that where it is used.
"""

from weightkit.reporting.findings import Findings, Section
from weightkit.reporting.pages import render, write_page

__all__ = ["Findings", "Section", "render", "write_page"]
