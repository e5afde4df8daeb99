"""Tables of text as LaTeX and as Markdown, in which every name stays text."""

import html
import re
from collections.abc import Callable

import pandas as pd

from weightkit.reporting.wording import printable

_LATEX = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    **{each: f"{{{each}}}" for each in "[]*"},  # After a row's end, these would be options of it.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def latex(table: pd.DataFrame, bold: pd.DataFrame | None = None, n_summary_rows: int = 0) -> str:
    """Return a ``tabular`` that needs no package, with a line above its last `n_summary_rows` rows."""

    def escaped(text: str) -> str:
        text = printable(text).translate(str.maketrans(_LATEX))
        return re.sub(r"(?<![\w.])-(?=\d)", "$-$", re.sub("-(?=-)", "-{}", text))

    header, *rows = (" & ".join(row) + r" \\" for row in _cells(table, bold, escaped, r"\textbf{{{}}}"))
    if n_summary_rows:
        rows.insert(-n_summary_rows, r"\hline")
    begin = rf"\begin{{tabular}}{{l{'r' * table.shape[1]}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def markdown(table: pd.DataFrame, bold: pd.DataFrame | None = None) -> str:
    """Return a pipe table."""

    def escaped(text: str) -> str:
        return re.sub(r"[\\`*_|~$]|\](?=[(\[])", r"\\\g<0>", html.escape(printable(text), quote=False))

    header, *rows = _cells(table, bold, escaped, "**{}**")
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, [":--", *["--:"] * table.shape[1]], *rows))


def _cells(
    table: pd.DataFrame, bold: pd.DataFrame | None, escaped: Callable[[str], str], emphasis: str
) -> list[list[str]]:
    cells = table.map(escaped)
    if bold is not None:
        cells = cells.mask(bold.to_numpy(), cells.map(emphasis.format))
    header = [escaped(str(name)) for name in (table.index.name, *table.columns)]
    return [header, *([escaped(name), *row] for name, *row in cells.itertuples())]
