"""Tables of text as LaTeX and as Markdown, in which every name stays text."""

import html
import re
import unicodedata
import warnings
from collections.abc import Callable

import pandas as pd

from weightkit.core import TransferWarning
from weightkit.reporting.wording import listed, printable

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
_COMMANDS = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho ςvarsigma σsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ∆Delta ≤leq ≥geq ⩽leq ⩾geq ≦leq ≧geq ≠neq ≈approx ≡equiv ∼sim ≪ll ≫gg "
    "±pm ∓mp ×times ⋅cdot ∞infty √surd ∈in ∉notin ⊂subset ⊆subseteq ∩cap ∪cup ∧wedge ∨vee ∅emptyset ∑sum "
    "∂partial ∇nabla ∝propto ℓell →rightarrow ←leftarrow ↔leftrightarrow ⇒Rightarrow ↑uparrow ↓downarrow"
)
_LATEX |= {each[0]: f"$\\{each[1:]}$" for each in _COMMANDS.split()} | {"−": "$-$", "′": "$'$"}
_LATEX |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # TeX sets these as Latin letters.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327\u0328\u0331",
        "`'^~=u.\"rHvdckb",
        strict=True,
    )
)
_READ_BY_PDFLATEX = re.compile(r"(?![ĦħĸĿŀŉŦŧſ])[ -~¡-žȘ-ț‐-—‘’‚“”„†‡•…‰‹›€№™]")


def latex(table: pd.DataFrame, bold: pd.DataFrame | None = None, n_summary_rows: int = 0) -> str:
    """Return a ``tabular`` with a line above its last `n_summary_rows` rows.

    It needs the T1 font encoding, and warns of the characters that pdfLaTeX cannot set even then.
    """
    unknown: set[str] = set()

    def escaped(text: str) -> str:
        text = "".join(_spelt(each, unknown) for each in printable(unicodedata.normalize("NFC", text)))
        text = re.sub(r"([-,])(?=\1)|[!?](?=`)", r"\g<0>{}", text)  # These pairs would become one sign.
        return re.sub(r"(?<![\w.$])-(?=\d)", "$-$", text)

    header, *rows = (" & ".join(row) + r" \\" for row in _cells(table, bold, escaped, r"\textbf{{{}}}"))
    if unknown:
        warnings.warn(
            f"pdfLaTeX cannot set {listed(sorted(unknown), most=8)}. Compile the table with LuaLaTeX or "
            "XeLaTeX and a font that has them, or rename the tasks and methods.",
            TransferWarning,
            stacklevel=3,
        )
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


def _spelt(character: str, unknown: set[str]) -> str:
    """Return the LaTeX for a character. If there is none, add it to `unknown` and return it as it is."""
    if character in _LATEX or _READ_BY_PDFLATEX.match(character):
        return _LATEX.get(character, character)
    kind, *_ = unicodedata.decomposition(character).split() or [""]
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if kind.startswith("<"):  # A variant of other characters, such as a subscript or a ligature.
        plain = "".join(_spelt(each, unknown) for each in unicodedata.normalize("NFKC", character))
        return rf"\text{kind[1:-1]}script{{{plain}}}" if kind in ("<sub>", "<super>") else plain
    if marks and set(marks) <= set(_ACCENTS):
        spelt = _spelt(letter, unknown)
        for mark in marks:
            spelt = rf"\{_ACCENTS[mark]}{{{spelt}}}"
        return spelt
    unknown.add(character)
    return character


def _cells(
    table: pd.DataFrame, bold: pd.DataFrame | None, escaped: Callable[[str], str], emphasis: str
) -> list[list[str]]:
    cells = table.map(escaped)
    if bold is not None:
        cells = cells.mask(bold.to_numpy(), cells.map(emphasis.format))
    header = [escaped(str(name)) for name in (table.index.name, *table.columns)]
    return [header, *([escaped(name), *row] for name, *row in cells.itertuples())]
