"""What a result has to say, and its layout for a terminal, a notebook and a page."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import pandas as pd

from weightkit.reporting.pages import render
from weightkit.reporting.wording import printable

_LINE_WIDTH = 100


@attrs.frozen
class Section:
    """The sentences that answer one question, the most important first, and what stands behind them.

    Attributes
    ----------
    tables : frames of text
        The index is the first column, so give it a name.
    shares : mapping from a title to pairs of a name and its share of 1
    bullets : mapping from a title, which may be empty, to sentences
    """

    answer: Sequence[str] = ()
    tables: Sequence[pd.DataFrame] = ()
    shares: Mapping[str, Sequence[tuple[str, float]]] = attrs.Factory(dict)
    bullets: Mapping[str, Sequence[str]] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class Findings:
    """All that a result shows: what was run, the answers, what may mislead, and what went wrong.

    `legend` says how to read the numbers. Whatever is empty is left out.
    """

    setting: str = ""
    sections: Sequence[Section]
    caveats: Sequence[str] = ()
    legend: str = ""
    troubles: Sequence[str] = ()

    def as_text(self) -> str:
        """Return wrapped paragraphs and aligned tables."""
        blocks = [_paragraph(self.setting)]
        for section in self.sections:
            blocks += [_prose(section), *map(_aligned, section.tables)]
        notes = [f"Note: {caveat}" for caveat in self.caveats]
        blocks += map(_paragraph, [*notes, self.legend, *self.troubles])
        return "\n\n".join(filter(None, blocks))

    def as_html(self) -> str:
        """Return a fragment for a notebook."""
        return render("notebook.html", findings=self)

    def as_page(self, template: str = "findings.html", **context: Any) -> str:
        """Return a page headed by the first answer. For pictures, extend the default `template`."""
        return render(template, findings=self, **context)


def _prose(section: Section) -> str:
    lines = [_paragraph(" ".join(section.answer))]
    for title, shares in section.shares.items():
        named = ", ".join(f"{name} ({share:.0%})" for name, share in shares)
        lines.append(_paragraph(f"{title}: {named}.", indent="  "))
    for title, sentences in section.bullets.items():
        bullet = "  - " if title else "- "
        lines.append(_paragraph(title))
        lines += [_paragraph(each, bullet, indent=" " * len(bullet)) for each in sentences]
    return "\n".join(filter(None, lines))


def _paragraph(text: str, bullet: str = "", indent: str = "") -> str:
    text = printable(" ".join(text.split()))
    return textwrap.fill(
        text, _LINE_WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )


def _aligned(table: pd.DataFrame) -> str:
    rows = [[table.index.name, *table.columns], *table.itertuples()]
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
